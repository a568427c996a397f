"""What people do, as an adapter reports it."""

from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Literal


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
    guest: bool = False  # the event itself says that they are no full member


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    media_type: str
    size: int
    locator: str  # whatever the adapter needs to fetch it; opaque to the core
    message_id: str = ""  # of the message in this channel that holds it, if that is one replied to or asked about


@dataclass(frozen=True, slots=True)
class Message:
    """Something that a person said. Each delivery of it has the same `id` and `thread`."""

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
    addresses_other: bool = False  # it opens with a mention of, or replies to, someone else
    private: bool = False  # only its author saw it, and only they may see the reply
    scheduled: bool = False  # a briefing that has come due: nobody said it just now
    trace: bool | None = None  # a wish for this one answer
    offshoot: ThreadId | None = None  # a thread that the answer starts beneath it, which also remembers the turn
    # The adapter's note on how to reply. It may hold a secret, and differ from one delivery to the next.
    route: str = field(default="", repr=False, compare=False)
    follows_gap: bool = False  # in a history: messages before it were left out
    edited_at: float = 0  # if this is a later version: when its author changed it, or it was deleted
    deleted: bool = False  # then only its id and thread are sure to be known
    threadable: bool = False  # it stands in a channel, and a thread could be started from it
    support: bool = False  # in a support channel, without a mention: only an answer that passes the checks is shown
    to_channel: bool = False  # it is scheduled, and is for everyone in `thread` instead of its author
    reminder: bool = False  # it is scheduled, and its text is to be passed on instead of answered
    quoted_id: str = ""  # of the message in this channel that `quoted` shows, if it replies to or was asked about one
    asked_in: ThreadId | None = None  # where it was first asked, if it is now asked again in a direct message

    @property
    def key(self) -> str:
        """Names this message across all platforms."""
        return f"{self.thread.platform}:{self.thread.channel}:{self.id}"

    @property
    def quoted_key(self) -> str:
        """The `key` of the message that `quoted` comes from. What was pasted or forwarded is this message's own."""
        return replace(self, id=self.quoted_id or self.id).key

    @property
    def version(self) -> str:
        """Names it as it now reads. All its versions share one turn, and each enters the inbox once."""
        return f"{self.key}~{self.edited_at}" if self.edited_at else self.key

    @property
    def turn(self) -> str:
        """A short name for the turn that answers it, which fits a button or a log line."""
        return sha256(self.key.encode()).hexdigest()[:20]

    @property
    def is_private_reply(self) -> bool:
        """Whether only its author sees the reply."""
        return self.direct or self.private or (self.scheduled and not self.to_channel)

    @property
    def own_thread(self) -> ThreadId:
        """Where its turn is remembered. A private one has a thread of its own, so that nobody else can draw on it."""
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


def in_new_thread(message: Message, anchor: str) -> Message:
    """The message as the opening of a thread, which takes the id of the post that it hangs from."""
    return replace(message, thread=replace(message.thread, thread=anchor), opens_thread=True, threadable=False)


@dataclass(frozen=True, slots=True)
class Reaction:
    """An emoji put on a post or taken off it. No `author` means everyone's, and then no `emoji` means all."""

    platform: str
    post: str  # as in `Receipt.posts`
    author: Author | None
    emoji: str  # a character or a short name, with any skin tone
    added: bool


ActionName = Literal[
    "good", "bad", "stop", "approve", "deny", "retry", "keep", "erase", "home", "solved", "person", "private", "server"
]


@dataclass(frozen=True, slots=True)
class Action:
    """A pressed button, a platform's own Stop, or an opened home tab."""

    name: ActionName
    value: str  # the button's value; empty for a platform's own Stop and for the home tab
    origin: Message  # the press itself: its own id, who pressed, in which thread, and the route for a reply


@dataclass(frozen=True, slots=True)
class PlaceDeleted:
    """A thread, or a channel with all its threads, is gone. No event tells of each message that went with it."""

    place: ThreadId


Event = Message | Reaction | Action | PlaceDeleted
