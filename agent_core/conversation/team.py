"""`Team`, the protocol for searching and reading other channels, and the values that it returns.

It is optional: an adapter offers it by implementing `TeamPlatform` as well as `Platform`.
"""

import re
import unicodedata
from dataclasses import dataclass
from typing import Protocol, TypeGuard, runtime_checkable

from agent_core.conversation.access import Access, TeamChannel
from agent_core.conversation.events import Author, Message
from agent_core.conversation.platform import Platform, PlatformError


class Unavailable(PlatformError):
    """The platform will not search or read just now. The text tells the asker why, and `fix` is for the operator."""

    def __init__(self, reason: str, fix: str = "") -> None:
        super().__init__(reason)
        self.fix = fix


@dataclass(frozen=True, slots=True)
class Permalink:
    """The message that a link points to. Anyone can make up a link, so having one gives no right to read it."""

    channel: str  # as in `TeamChannel.id`
    message: str
    thread: str = ""  # the message that it is a reply to, if the link says so


@dataclass(frozen=True, slots=True)
class TeamMessage:
    id: str
    channel: str  # as in `TeamChannel.id`
    author: Author
    text: str
    sent_at: float
    url: str
    thread: str = ""  # for a reply, the id of the message that opened its thread
    mentions: frozenset[str] = frozenset()  # ids of people and roles


@dataclass(frozen=True, slots=True)
class TeamQuery:
    words: str
    author: str = ""  # an id
    channel: TeamChannel | None = None
    after: float = 0
    before: float = 0


@dataclass(frozen=True, slots=True)
class MessageBatch:
    """Messages that were read or found."""

    messages: tuple[TeamMessage, ...]
    gaps: tuple[str, ...] = ()  # sentences that tell the asker what is missing


class Team(Access, Protocol):
    """Searches and reads one workspace or server.

    It reads with Footnote's own permissions, which are wider than most people's, so everything that it returns must
    pass an `AudienceGate`. Its methods raise `Unavailable` or another `PlatformError`.
    """

    def locate(self, link: str) -> Permalink | None:
        """Parse a link, without calling the platform. None unless it is a link to a message on this platform."""

    async def link(self, message: Message) -> str:
        """The permalink of the message that opens a thread, or of one in it."""

    async def people_named(self, name: str) -> list[Author]:
        """The people with this name or id. If nobody's whole name matches, those whose name partly does."""

    async def knows_id(self, id: str) -> bool:
        """Whether the id names a person, channel, user group or role here. `footnote doctor` asks this."""

    async def search(self, query: TeamQuery) -> MessageBatch:
        """The best matches first, without Footnote's own messages."""

    async def since(self, channel: TeamChannel, time: float, most: int) -> MessageBatch:
        """The latest `most` messages after a time, with the replies in public threads, without Footnote's own."""

    async def message(self, channel: TeamChannel, link: Permalink) -> TeamMessage | None:
        """The linked message, or None if it is not found."""

    async def thread(self, channel: TeamChannel, message: TeamMessage) -> MessageBatch:
        """The thread that a message opens or is in. Empty if there is none."""


@runtime_checkable
class TeamPlatform(Protocol):
    def team(self, message: Message) -> Team:
        """The workspace or server of a message, for the turn that answers it. Nothing is looked up until it is used."""

    async def space_of(self, channel: str) -> str:
        """The id of the workspace or server that a channel is in. Empty if there is none. Raises `PlatformError`."""


def has_teams(platform: Platform) -> TypeGuard[TeamPlatform]:
    """Python caches this test, whereas `isinstance` inspects the protocol again on each call."""
    return issubclass(type(platform), TeamPlatform)


def team_of(platform: Platform, message: Message) -> Team | None:
    """The `Team` for a message's workspace or server. None if it has neither, or the platform offers no `Team`."""
    return platform.team(message) if message.thread.space and has_teams(platform) else None


def normalise_name(name: str) -> str:
    """A name without its case, spacing, punctuation and emoji, so that different ways of typing it compare equal."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def full_text(message: Message) -> str:
    """A message's text, what it quotes and the names of its files, as one string."""
    quoted = f"(Quoting: {message.quoted})" if message.quoted else ""
    files = (f"(File: {attachment.name})" for attachment in message.attachments)
    return "\n".join(filter(None, (message.text, quoted, *files)))
