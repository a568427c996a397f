"""`feedback`: shows an admin the latest badly rated and disputed answers, of those that they may read."""

from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from agent_core.access import AudienceGate, Readers
from agent_core.conversation import Audience, Message, PlatformError, Reply
from agent_core.conversation.team import Team
from agent_core.runtime.admins import in_each_space, is_follow_up, unless_admin
from agent_core.runtime.command_parser import CommandSpec, Slash
from agent_core.runtime.records import Records
from agent_core.runtime.records.answers import StoredAnswer, find_answer, find_posted_reply, last_dates
from agent_core.runtime.records.disputes import DISPUTES
from agent_core.runtime.records.origins import turn_origin, uses_of
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.revisions import ERASED
from agent_core.runtime.records.totals import RATINGS
from agent_core.runtime.services import Services
from agent_core.runtime.statistics.ratings import Rating, verdicts
from agent_core.runtime.turn import Turn
from agent_core.runtime.visibility import may_see_trace
from agent_core.text.markdown import literal, plain
from agent_core.text.passages import shorten

MOST_SHOWN = 10
MOST_EXAMINED = 200  # each may cost a look-up on the platform
_MOST_FOLLOW_UPS = 5


@dataclass(frozen=True, slots=True)
class _Flagged:
    """An answer that was rated as bad, or disputed."""

    turn: str
    at: float  # when it was last rated
    ratings: Sequence[Rating]
    is_disputed: bool


async def feedback(turn: Turn, argument: str) -> Outcome | None:
    if await is_follow_up(turn):
        return None
    if refusal := unless_admin(turn, "see the feedback", in_terminal="footnote feedback"):
        return refusal
    services, admin, days = turn.services, turn.message, turn.settings.retention_days
    scopes = [each.thread.scope for each in await in_each_space(services, admin)]
    check = _AudienceCheck(services, admin)
    found: list[tuple[StoredAnswer, _Flagged]] = []
    examined, has_more = 0, False
    async with aclosing(_latest_flagged(turn.records, days, scopes)) as latest:
        async for flagged in latest:
            if has_more := len(found) == MOST_SHOWN or examined == MOST_EXAMINED:
                break
            examined += 1
            if (stored := await find_answer(turn.records, flagged.turn)) and await check.may_open(stored):
                found.append((stored, flagged))
    found.sort(key=lambda pair: -pair[0].at)
    zone = ZoneInfo((await turn.profile()).timezone)
    lines = [
        f"{number}. {await _line(services, stored, flagged, zone, quotes_answer=await check.may_quote(stored))}"
        for number, (stored, flagged) in enumerate(found, 1)
    ]
    text = "\n".join(["**Badly rated and disputed answers**\n", *lines])
    nothing = "I found no badly rated or disputed answer that you may read."
    notes = ("These are only the latest. The operator sees them all with: footnote feedback",) if has_more else ()
    # An answer may quote team messages, so this is not stored a second time.
    return Outcome(Reply(text if lines else nothing, notes=notes), Audience.PRIVATE, storable=False)


async def _latest_flagged(records: Records, days: int, scopes: Sequence[str]) -> AsyncGenerator[_Flagged]:
    """Ratings are stored by the day of their answer, so this reads only as many days as its caller needs."""
    for day in last_dates(days + 1):
        by_turn: dict[str, list[Rating]] = {}
        disputed: dict[str, float] = {}
        for scope in scopes:
            disputed |= await records.of(DISPUTES, day, scope).read()
            async for page in records.of(RATINGS, day, scope).pages():
                for rating in page.values():
                    by_turn.setdefault(rating.turn, []).append(rating)
        flagged = [
            _Flagged(turn, max([disputed.get(turn, 0), *(each.at for each in ratings)]), ratings, turn in disputed)
            for turn, ratings in ({turn: list[Rating]() for turn in disputed} | by_turn).items()
            if turn in disputed or not all(verdicts(ratings)[turn])
        ]
        for each in sorted(flagged, key=lambda each: -each.at):
            yield each


class _AudienceCheck:
    """What one admin may be shown of each answer."""

    def __init__(self, services: Services, admin: Message) -> None:
        self._services, self._admin = services, admin
        self._gates: dict[str, AudienceGate] = {}

    async def may_open(self, stored: StoredAnswer) -> bool:
        """Whether they may read the place where it was asked."""
        asked = stored.message
        if not (team := self._services.team_of(there := self._beside(asked))):
            return False
        if asked.is_private_reply:
            return asked.account == there.account
        return bool(await self._gate(team, there).admit_place(asked.thread))

    async def may_quote(self, stored: StoredAnswer) -> bool:
        """Whether every passage and team message behind it is still there for them to read."""
        answer, there = stored.answer, self._beside(stored.message)
        if answer.text == ERASED or answer.withheld or not (team := self._services.team_of(there)):
            return False
        gate = self._gate(team, there)
        for source in answer.sources:
            if source.team and not ((link := team.locate(source.url)) and await gate.admit(link.channel)):
                return False
        return await may_see_trace(self._services.library, Readers([gate], stored.message.thread.channel), stored)

    def _beside(self, asked: Message) -> Message:
        """The admin's command, as if it had been given in the question's workspace or server."""
        return replace(self._admin, thread=replace(self._admin.thread, space=asked.thread.space))

    def _gate(self, team: Team, admin: Message) -> AudienceGate:
        return self._gates.setdefault(admin.thread.space, AudienceGate(team, admin, private=True))


async def _line(
    services: Services, stored: StoredAnswer, flagged: _Flagged, zone: ZoneInfo, *, quotes_answer: bool
) -> str:
    votes, at = verdicts(flagged.ratings).get(flagged.turn, []), datetime.fromtimestamp(stored.at, zone)
    facts = [f"{at.day} {at:%b}", *(["disputed by the team"] if flagged.is_disputed else [])]
    facts += [f"{votes.count(good)} {mark}" for good, mark in ((False, "👎"), (True, "👍")) if good in votes]
    parts = [f"**{_brief(stored.message.text) or 'A question'}** ({', '.join(facts)})"]
    if quotes_answer:
        parts.append(f"I said: “{_brief(plain(stored.answer.text[:2000]))}”")
    if comment := await _open_comment(services.records, flagged):
        parts.append(f"Comment: “{_brief(comment)}”")
    if link := await _link(services, stored.message):
        parts.append(f"[Open it]({link})")
    return " ".join(parts)


async def _open_comment(records: Records, flagged: _Flagged) -> str:
    """A complaint that was made in the answer's own thread. One that was made privately is not passed on."""
    comments = {each.comment for each in flagged.ratings if each.comment and not each.good}
    for turn in [*await uses_of(records, turn_origin(flagged.turn))][:_MOST_FOLLOW_UPS] if comments else ():
        if (later := await find_answer(records, turn)) and not later.message.private and later.message.text in comments:
            return later.message.text
    return ""


async def _link(services: Services, asked: Message) -> str:
    """The link leads to the answer's post if that is known, since a slash command or a briefing has no other."""
    if asked.private or (asked.direct and asked.kind.is_scheduled) or not (team := services.team_of(asked)):
        return ""
    if (shown := await find_posted_reply(services.records, asked.turn)) and not asked.opens_thread:
        asked = replace(asked, id=shown.posts[0].rpartition(":")[2])
    with suppress(PlatformError):
        return await team.link(asked)
    return ""


def _brief(text: str) -> str:
    return literal(shorten(text, 140))


FEEDBACK = CommandSpec(
    "feedback", "feedback", feedback, askable=False,
    help=("admins", "`feedback`: the latest badly rated and disputed answers"),
    slash=Slash("For admins: see badly rated and disputed answers", private=True),
)  # fmt: skip
