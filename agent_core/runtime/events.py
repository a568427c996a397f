"""What the runtime tells features through `Feature.on_event`."""

from collections.abc import Collection
from dataclasses import dataclass

from agent_core.conversation import Author, Message, Reaction, ThreadId
from agent_core.conversation.events import PlaceDeleted
from agent_core.runtime.records.answers import StoredAnswer


@dataclass(frozen=True, slots=True)
class Started:
    """The process is about to listen or work. A `SetupError` stops it."""


@dataclass(frozen=True, slots=True)
class MessageIgnored:
    """A message that was not for Footnote, in a thread that Footnote takes part in."""

    message: Message


@dataclass(frozen=True, slots=True)
class MessageRevised:
    """Any message was edited or deleted. Memory and stored answers have not been changed yet."""

    message: Message
    answer: StoredAnswer | None  # Footnote's answer to the earlier version, if there is one


@dataclass(frozen=True, slots=True)
class QuestionDeleted:
    """A question was deleted, and its turn has now ended and been taken out of memory."""

    message: Message


@dataclass(frozen=True, slots=True)
class MessageDropped:
    """The inbox had no room for a message. It did not address Footnote, so its author has not been told."""

    message: Message


@dataclass(frozen=True, slots=True)
class AnswerRated:
    """Someone rated an answer with a button or a reaction."""

    answer: StoredAnswer
    by: Author
    good: bool


@dataclass(frozen=True, slots=True)
class CommandRan:
    """The message was a command, and has been carried out or refused."""

    message: Message


@dataclass(frozen=True, slots=True)
class ThreadsReset:
    """Someone said `reset`."""

    threads: Collection[ThreadId]


@dataclass(frozen=True, slots=True)
class TimezoneChanged:
    person: str  # as in `Message.person`
    former: str
    timezone: str


@dataclass(frozen=True, slots=True)
class PersonErased:
    """`forget me` has erased someone from every stored kind. What a feature keeps outside the store must follow."""


FeatureEvent = (
    Started
    | Reaction
    | MessageIgnored
    | MessageRevised
    | QuestionDeleted
    | PlaceDeleted
    | MessageDropped
    | AnswerRated
    | CommandRan
    | ThreadsReset
    | TimezoneChanged
    | PersonErased
)
