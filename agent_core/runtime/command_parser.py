"""What a command is, and what it is given."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

from agent_core.access import Readers
from agent_core.conversation import Action, ActionName, Audience, Message, Platform, Reply
from agent_core.conversation.team import Team, team_of
from agent_core.retrieval import Library
from agent_core.runtime.records import Records
from agent_core.runtime.records.profiles import Profile, profile_of
from agent_core.runtime.records.progress import Outcome, Progress
from agent_core.runtime.services import Services
from agent_core.settings import Settings
from agent_core.settings.channels import ChannelRules
from agent_core.store import Inbox


@dataclass(frozen=True)
class Invocation:
    """A command's turn."""

    message: Message
    progress: Progress
    records: Records
    settings: Settings
    platform: Platform
    inbox: Inbox
    rules: ChannelRules
    library: Library
    abilities: Callable[[], Awaitable[frozenset[str]]]  # which of `ABILITIES` are switched on here
    readers: Callable[[], Awaitable[Readers]]  # of a reply where the message was said

    @cached_property
    def team(self) -> Team | None:
        return team_of(self.platform, self.message)

    async def profile(self) -> Profile:
        """With the time zone that the platform knows."""
        return await profile_of(self.records, await self.platform.describe(self.message), self.settings.timezone)


FollowUp = (
    Reply | Message | None
)  # of something that skips the inbox: a reply to tell at once, or a message to put in it


class Who(Enum):
    """Who may give a command, or press its buttons."""

    SERVED = "those whom the allow-lists let in"
    ANYONE = "even those whom they keep out"


@dataclass(frozen=True, slots=True)
class Slash:
    description: str
    option: tuple[str, ...] = ()  # its name, its description, and any choices
    private: bool = False


@dataclass(frozen=True, slots=True)
class CommandSpec:
    """One command. It either has a turn (`run`), or concerns the running turn and so skips the inbox (`at_once`)."""

    name: str
    words: str  # a pattern for the whole message, whose group is the argument; empty for one that is only pressed
    run: Callable[[Invocation, str], Awaitable[Outcome | None]] | None = None  # None from it: a question after all
    at_once: Callable[[Services, Message], Awaitable[Reply | None]] | None = None
    idle: str = ""  # with `at_once`: the reply when there is nothing for it to act on
    buttons: Mapping[ActionName, Callable[[Services, Action], Awaitable[FollowUp]]] = field(default_factory=dict)
    help: tuple[str, str] | None = None  # a topic of `help`, and its words there
    needs: str = ""  # the tool without which `help` leaves it out
    slash: Slash | None = None
    askable: bool = True  # False: with a question mark it is an ordinary question, as "why?" is
    who: Who = Who.SERVED
    follows_edits: float = 0  # for so many seconds after it is sent, it is run again after every edit


def say(text: str, audience: Audience = Audience.THREAD) -> Outcome:
    return Outcome(Reply(text), audience)
