"""What the digest feature adds to Footnote. Other features add their parts through `Feature.digest_section`."""

from collections.abc import Sequence
from functools import partial

from agent_core.conversation import Audience, Reply, TurnKind
from agent_core.features.digest.job import HOURS, send_digests, zone_of
from agent_core.features.digest.records import SWITCHED_OFF, is_switched_off, switch
from agent_core.features.digest.report import digest_for, is_silent, week_of
from agent_core.runtime.admins import is_follow_up, unless_admin
from agent_core.runtime.command_parser import CommandSpec, Slash, say
from agent_core.runtime.feature import Feature, Job
from agent_core.runtime.records.progress import SILENCE, Outcome
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.text.markdown import literal

HOW_TO_STOP = "You get this each week as one of my admins. To stop it, say: digest off"
HOW_TO_START = "Your weekly digest is off. To get it again, say: digest on"
_NAME = "(?:the |my )?(?:weekly )?digest"
_PATTERN = (
    f"(?:weekly )?digest(?:[ :=-]+(on|off|stop|now))?|(stop) {_NAME}"
    f"|(?:turn|switch) (?:(on|off) {_NAME}|{_NAME} (on|off))"
)


async def digest(turn: Turn, argument: str) -> Outcome | None:
    if not argument and await is_follow_up(turn):
        return None
    if refusal := unless_admin(turn, "get the digest", in_terminal="footnote stats"):
        return refusal
    services, admin = turn.services, turn.message
    match argument.lower():
        case "off" | "stop":
            await switch(turn.records, admin, on=False)
            return say("I will send you no weekly digest. `digest on` brings it back.", Audience.PRIVATE)
        case "on":
            await switch(turn.records, admin, on=True)
            when = f"on Mondays at about {HOURS[0]}:00, {literal((await zone_of(services, admin)).key)} time"
            return say(f"I will send you the digest by direct message {when}.", Audience.PRIVATE)
    text = await digest_for(services, admin, await week_of(services, admin, with_today=True))
    notes = (HOW_TO_START,) if await is_switched_off(turn.records, admin) else ()
    return Outcome(Reply(text, notes=notes), Audience.PRIVATE)


class DigestPolicy(TurnPolicy):
    """For a weekly digest that has come due."""

    async def intercept(self) -> Outcome:
        services, admin = self.turn.services, self.turn.message
        if await is_switched_off(services.records, admin):
            await switch(services.records, admin, on=False)  # so that the choice does not lapse
            return SILENCE
        week = await week_of(services, admin, with_today=False)
        if admin.author.id not in services.settings.admins or await is_silent(services, week):
            return SILENCE
        return Outcome(Reply(await digest_for(services, admin, week), notes=(HOW_TO_STOP,)))


class DigestFeature(Feature):
    commands = (
        CommandSpec(
            "digest", _PATTERN, digest, askable=False,
            help=("admins", "`digest`, `digest off`, `digest on`: the week's questions, gaps and cost"),
            slash=Slash("For admins: the weekly digest", ("set", "See or switch it", "now", "on", "off"), private=True),
        ),
    )  # fmt: skip
    kinds = (SWITCHED_OFF,)

    def jobs(self) -> Sequence[Job]:
        return (Job(partial(send_digests, self.services)),)

    def turn_policy(self, turn: Turn) -> TurnPolicy | None:
        return DigestPolicy(turn) if turn.message.kind is TurnKind.DIGEST else None
