"""What people do in the chat, as an adapter reports it: messages, reactions and button presses."""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from hashlib import sha256

from pydantic import model_validator


@dataclass(frozen=True, slots=True)
class ThreadId:
    """One conversation. `thread` is empty where a whole channel is the conversation, as in a direct message."""

    platform: str
    space: str  # the workspace or server; empty where there is none
    channel: str  # for a Discord thread, its parent channel
    thread: str = ""

    @property
    def key(self) -> str:
        return f"{self.scope}:{self.channel}:{self.thread}"

    @property
    def scope(self) -> str:
        """Names the workspace or server across all platforms."""
        return f"{self.platform}:{self.space}"


@dataclass(frozen=True, slots=True)
class Author:
    id: str
    name: str = ""
    timezone: str = ""  # an IANA name, where the platform tells it
    is_bot: bool = False
    space: str = ""  # their own workspace, if they write from another through a shared channel
    guest: bool = False  # the event itself says that they are not a full member


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    media_type: str
    size: int
    locator: str  # whatever the adapter needs to fetch it; opaque to the core
    # The id of the message that holds it, if that is a replied-to or asked-about message in this channel.
    message_id: str = ""


class TurnKind(StrEnum):
    """Why Footnote is taking a turn. The runtime reads only the properties, and leaves the rest to the features."""

    QUESTION = "question"  # or a command
    RESEARCH = "research"
    SUPPORT_POST = "support post"
    APPROVED_DRAFT = "approved draft"  # someone from the team has chosen to post an earlier turn's answer
    DISPUTE = "dispute"  # someone from the team has rated an earlier turn's answer as bad
    REVIEW = "review"  # a page has changed, so the author of a team answer is asked whether that still holds
    BRIEFING = "briefing"
    REMINDER = "reminder"
    DIGEST = "digest"  # an admin's weekly one
    LIBRARY_WORK = "library work"  # an admin has asked for a collection to be added or synced

    @property
    def is_scheduled(self) -> bool:
        """Whether Footnote queued it itself, so that nobody wrote the message just now."""
        return self in (TurnKind.BRIEFING, TurnKind.REMINDER, TurnKind.DIGEST, TurnKind.LIBRARY_WORK)

    @property
    def is_unprompted(self) -> bool:
        """Whether Footnote answers although the message does not address it."""
        return self in (TurnKind.SUPPORT_POST, TurnKind.APPROVED_DRAFT, TurnKind.DISPUTE, TurnKind.REVIEW)

    @property
    def may_be_command(self) -> bool:
        """Whether someone has just written the message's text."""
        return self in (TurnKind.QUESTION, TurnKind.RESEARCH, TurnKind.SUPPORT_POST)

    @property
    def asker_is_waiting(self) -> bool:
        """Whether someone has just asked Footnote, and so is there to watch drafts and approve calls."""
        return not (self.is_scheduled or self.is_unprompted)

    @property
    def is_long_running(self) -> bool:
        """Whether the turn takes minutes, and so does not count towards a worker's limit on concurrent turns."""
        return self in (TurnKind.RESEARCH, TurnKind.LIBRARY_WORK)

    @property
    def uses_model(self) -> bool:
        return self in (TurnKind.QUESTION, TurnKind.RESEARCH, TurnKind.SUPPORT_POST, TurnKind.BRIEFING)


@dataclass(frozen=True, slots=True)
class Message:
    """Something that a person said. Each delivery of it has the same `id` and `thread`.

    The platform reports every field but `kind` and `asked_in`, which adapters leave alone.
    """

    id: str
    thread: ThreadId
    author: Author
    text: str  # the author's own words as plain text, without the mention of Footnote
    sent_at: float
    quoted: str = ""  # quoted, replied-to and forwarded text: never the author's own words
    attachments: tuple[Attachment, ...] = ()
    mentioned: bool = False  # it mentions Footnote, replies to it, or came through one of its commands or menus
    direct: bool = False  # in a one-to-one conversation with Footnote
    opens_thread: bool = False  # nothing comes before it in `thread`
    is_forum_post: bool = False  # it opens a thread that is there already, and that no reply needs to start
    addresses_other: bool = False  # it opens with a mention of, or replies to, someone else
    private: bool = False  # only its author saw it, and only they may see the reply
    trace: bool | None = None  # whether to show the trace of this one answer; None leaves it to the thread
    # A new thread that the answer starts under this message; it remembers the turn too.
    offshoot: ThreadId | None = None
    # The adapter's note on how to reply. It may hold a secret, and differ from one delivery to the next.
    route: str = field(default="", repr=False, compare=False)
    follows_gap: bool = False  # in a history: messages before it were left out
    edited_at: float = 0  # when the message was edited or deleted; 0 for the original version
    deleted: bool = False  # if True, only its id and thread are sure to be known
    threadable: bool = False  # it is at the top level of a channel, and a thread could be started from it
    # The id of the message that `quoted` shows, if that is a replied-to or asked-about message in this channel.
    quoted_id: str = ""
    asked_in: ThreadId | None = None  # where it was first asked, if it is now asked again in a direct message
    kind: TurnKind = TurnKind.QUESTION

    @model_validator(mode="before")
    @classmethod
    def _migrate_flags(cls, stored: object) -> object:
        """Release 0.2.0 stored the kind as four flags, and marked a forum's post in its route."""
        if not isinstance(stored, dict) or "kind" in stored:
            return stored
        stored = stored | {"is_forum_post": '"in_thread": true' in stored.get("route", "")}
        if stored.get("scheduled"):
            kind = TurnKind.REMINDER if stored.get("reminder") else TurnKind.BRIEFING
            return stored | {"kind": kind, "direct": not stored.get("to_channel")}
        return stored | {"kind": TurnKind.SUPPORT_POST} if stored.get("support") else stored

    @property
    def key(self) -> str:
        """Names this message across all platforms."""
        return f"{self.thread.platform}:{self.thread.channel}:{self.id}"

    @property
    def quoted_key(self) -> str:
        """The `key` of the message that `quoted` comes from. For pasted or forwarded text, it is this message's key."""
        return replace(self, id=self.quoted_id or self.id).key

    @property
    def version(self) -> str:
        """Names this edit of the message. All its edits share one turn, and each enters the inbox once."""
        return f"{self.key}~{self.edited_at}" if self.edited_at else self.key

    @property
    def turn(self) -> str:
        """A short name for the turn that answers it, which fits a button or a log line."""
        return _short_hash(self.key)

    @property
    def is_private_reply(self) -> bool:
        """Whether only its author sees the reply."""
        return self.direct or self.private

    @property
    def own_thread(self) -> ThreadId:
        """The thread whose memory holds this turn.

        A private question in a shared place gets a separate thread for its author, so that nobody else's answer can
        draw on it.
        """
        if self.private and not self.direct:
            return replace(self.thread, thread=f"{self.thread.thread}/{self.author.id}")
        return self.thread

    @property
    def account(self) -> str:
        """Names the author across all workspaces or servers of their platform."""
        return f"{self.thread.platform}:{self.author.id}"

    @property
    def person(self) -> str:
        """Names the author within their workspace or server."""
        return f"{self.thread.scope}:{self.author.id}"


@lru_cache(4096)  # a running turn is named dozens of times
def _short_hash(key: str) -> str:
    return sha256(key.encode()).hexdigest()[:20]


def in_new_thread(message: Message, anchor: str) -> Message:
    """The same message as the first of a new thread, whose id is that of the post `anchor`."""
    return replace(message, thread=replace(message.thread, thread=anchor), opens_thread=True, threadable=False)


@dataclass(frozen=True, slots=True)
class Reaction:
    """An emoji added to a post or removed from it.

    If `author` is None, everyone's reactions with that emoji were removed. If `emoji` is empty too, all reactions were
    removed.
    """

    platform: str
    post: str  # as in `Receipt.posts`
    author: Author | None
    emoji: str  # a character or a short name, with any skin tone
    added: bool


def bare_emoji(emoji: str) -> str:
    """An emoji without its skin tone, gender or variation selector."""
    return re.split("::|[\U0001f3fb-\U0001f3ff\ufe0f\u200d]", emoji)[0].strip(":")


@dataclass(frozen=True, slots=True)
class Action:
    """A pressed button, a platform's own Stop, or an opened home tab."""

    name: str  # as in `Button.action`; "stop" for a platform's own Stop, and "home" for the home tab
    value: str  # the button's value; empty for a platform's own Stop and for the home tab
    origin: Message  # the press itself: its own id, who pressed, in which thread, and the route for a reply


@dataclass(frozen=True, slots=True)
class PlaceDeleted:
    """A thread, or a channel with all its threads, was deleted. No separate event comes for each of its messages."""

    place: ThreadId


Event = Message | Reaction | Action | PlaceDeleted
