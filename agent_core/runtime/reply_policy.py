"""When Footnote replies to a message that does not mention it, and when it stays out of people's own talk."""

import asyncio
import re
from contextlib import suppress
from dataclasses import dataclass

from agent_core.access.permissions import may_moderate
from agent_core.conversation import Message, PlatformError
from agent_core.conversation.team import Team, normalise_name
from agent_core.runtime.records.profiles import erasure_request
from agent_core.runtime.records.threads import EVERYONE, ThreadState, ThreadUpdate, update_thread
from agent_core.runtime.services import Services
from agent_core.settings import Settings
from agent_core.tools import tool

CHANNEL_FOLLOW_SECONDS = 600  # how long Footnote listens for follow-ups in a channel that cannot have threads
LOOK_UP_SECONDS = 3
# A colleague's name that was typed instead of picked, or mere laughter.
_NOT_FOR_US = re.compile(r"\s*(?:@(?!footnote)\w|(?:lol|lmao|(?:ha){2,}h?|😂)\W*$)", re.I)
_ONLY_EMOJI = re.compile(r"(?::[\w+'-]{1,60}:|[^\w?？])++\Z")
# "bob, can you check?" or "can you check, Bob?"
_CALLS = re.compile(
    r"^\W*(?:(?:hey|hi|thanks)\W+)?([^\W\d]{2,20}) ?[,:] .*\b(?:you|your|u)\b|\byou\b.*, ([^\W\d]{2,20})\W*$", re.I
)
_ITS_NAME = re.compile(r"^\W*(?:(?:hey|hi|ok)\W+)?footnote\b|, footnote\W*$", re.I)
_NO_NAMES = """ok okay so and but also thanks please hmm great cool nice well now no yes yeah wait sorry right good
perfect actually interesting then too though hi hey hello oh sure fine again btw first next may will mark"""
_ASKS = re.compile(
    r"[?？؟¿]|^\W*(?:how|what|where|when|why|which|who|is there|does|can)\b"
    r"|\b(?:help|any ?one|how (?:do|to|can)|errors?|fail\w*|broke\w*|crash\w*|stuck|unable|cannot|can['’]?t|won['’]?t"
    r"|does ?n[o'’]t|not work\w*|problem|trouble|need|please|wondering)\b",
    re.I,
)


@dataclass(frozen=True)
class ReplyPolicy:
    """Decides on one new message, by its wording and its thread's state. A feature may subclass it.

    In each method, `command` is the name of the command that the message gives, or empty.
    """

    services: Services
    message: Message
    state: ThreadState

    async def is_for_footnote(self, command: str = "") -> bool:
        message = self.message
        if message.direct or message.mentioned:
            return True
        return (not self._is_chatter() and self.is_followed()) or await self.was_offered(command)

    def is_followed(self) -> bool:
        """Whether Footnote listens to this author here without a mention."""
        message, state = self.message, self.state
        if not message.thread.thread and message.sent_at > state.since + CHANNEL_FOLLOW_SECONDS:
            return False
        was_asked = bool(state.complaint_of(message)) and state.complaints[message.author.id][1] > state.since
        return was_asked or state.follows in (EVERYONE, message.author.id)

    async def was_offered(self, command: str) -> bool:
        """A command that Footnote has offered needs no mention, even in a thread that it does not follow."""
        if any(spec.name == command and spec.in_answered_threads for spec in self.services.registry.commands):
            return bool(self.message.thread.thread and self.state.last_answer) and not self.message.addresses_other
        return command == "confirm" and bool(await erasure_request(self.services.records, self.message).read())

    async def follows_after(self, command: str) -> str:
        """Whom Footnote listens to without a mention after this message, as in `ThreadState.follows`."""
        message, state = self.message, self.state
        if message.direct or message.sent_at < state.since:
            return state.follows
        if command == "mute":
            return ""
        if message.mentioned and message.opens_thread and message.thread.thread and not message.private:
            return EVERYONE
        if state.follows == EVERYONE or message.private or command not in ("", "greet"):
            return state.follows
        if message.mentioned:
            return message.author.id
        return state.follows if state.follows == message.author.id else ""

    async def update_thread(self, command: str, *, for_footnote: bool) -> None:
        """Store what this message changes about who is in the thread, and whom Footnote listens to there."""
        services, message, state = self.services, self.message, self.state
        if command == "mute" and not await may_control_thread(
            services.settings, services.team_of(message), message, state
        ):
            return
        follows = await self.follows_after(command)
        renewed = message.mentioned and follows == message.author.id and message.sent_at > state.since
        notes = ThreadUpdate()
        if follows != state.follows or renewed or (command == "mute" and message.sent_at > state.since):
            notes |= ThreadUpdate(follows=follows, since=message.sent_at)
        if (follows or command == "mute") and not state.since:
            notes |= ThreadUpdate(
                starter=message.author.id, company=not message.opens_thread, unprompted=message.kind.is_unprompted
            )
        elif follows and not state.company and (message.author.id != state.starter or not for_footnote):
            notes["company"] = True
        if follows and not for_footnote:
            notes["missed_at"] = message.sent_at
        if notes:
            await update_thread(services.records, message.thread, **notes)

    def _is_chatter(self) -> bool:
        message, state = self.message, self.state
        if message.addresses_other or _NOT_FOR_US.match(message.text) or message.sent_at < state.since:
            return True
        if not (message.text or message.attachments or message.quoted):
            return True
        return others_are_present(message, state) and bool(_ONLY_EMOJI.match(message.text)) and not message.attachments


@tool(local=True)
def stay_silent() -> None:
    """Say nothing. Call it at once if the last message is people talking to each other: a remark, a plan, an announcement, or a question for a colleague. Never call it for a question or request that you could answer."""  # noqa: E501


def others_are_present(message: Message, state: ThreadState) -> bool:
    """Whether its author may be speaking to someone else."""
    return state.company or message.kind.is_unprompted or message.author.id != state.starter


def addresses_footnote(message: Message) -> bool:
    return message.mentioned or message.direct or message.kind.is_scheduled or bool(_ITS_NAME.search(message.text))


def is_meant_for_footnote(message: Message, state: ThreadState) -> bool:
    """Whether it addresses Footnote, or there is nobody else whom its author could be speaking to."""
    return addresses_footnote(message) or not others_are_present(message, state)


def seems_a_question(message: Message) -> bool:
    """A guess from its wording, for when the model has given no sign of how it took the message."""
    return bool(_ASKS.search(message.text))


async def addresses_a_colleague(message: Message, team: Team | None) -> bool:
    """Whether it names someone without a mention. Only the platform can tell "Bob," from "Honestly,"."""
    found = _CALLS.search(message.text[:300])
    if not (team and found) or (name := normalise_name(found[1] or found[2])) in _NO_NAMES.split():
        return False
    with suppress(PlatformError, TimeoutError):
        async with asyncio.timeout(LOOK_UP_SECONDS):
            people = await team.people_named(name)
        return any(name in map(normalise_name, each.name.split()) for each in people if each.id != message.author.id)
    return False


async def may_control_thread(settings: Settings, team: Team | None, message: Message, state: ThreadState) -> bool:
    """Whether the author may mute or reset a thread for everyone. Anyone but its starter must do so publicly."""
    if is_own_thread(message, state):
        return True
    return not message.private and (settings.thread_control == "anyone" or await may_moderate(settings, team, message))


def is_own_thread(message: Message, state: ThreadState) -> bool:
    return message.direct or not state.since or message.author.id == state.starter
