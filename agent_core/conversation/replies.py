"""What Footnote shows in the chat: a reply, its buttons, and who may see it."""

from dataclasses import dataclass
from enum import Enum

from agent_core.conversation.steps import File, Picture, Source, TraceStep, Usage


class Audience(Enum):
    """Where a reply is shown, and so who sees it.

    The manual's "audience" is another thing: who may read a collection. For that, see `ACL` and `AudienceGate`.
    """

    THREAD = "thread"  # everyone in the thread
    ASIDE = "aside"  # only the author, where the platform can do that in place; otherwise quietly in the thread
    PRIVATE = "private"  # only the author, in place or else by direct message; never anyone else
    DIRECT = "direct"  # the author, by direct message
    HOME = "home"  # the author's home tab


@dataclass(frozen=True, slots=True)
class Button:
    action: str  # a key of some command's `buttons`
    label: str
    value: str  # at most 80 characters


@dataclass(frozen=True, slots=True)
class Ping:
    """Whom to notify. It comes from the operator's file, and never from anyone's text."""

    id: str
    role: bool = False  # on a platform whose ids do not tell a role from a person


@dataclass(frozen=True, slots=True)
class Mark:
    """A lasting note above a posted answer. Its strings are plain text, and are shown on one line."""

    label: str  # a word or two, such as "Corrected". An answer has at most one mark with each label.
    text: str  # what follows the label, such as "by Ann on 3 May 2027: …". It is cut at `LONGEST_MARK`.
    source: Source | None = None  # linked by its title, after the text
    removes: tuple[str, ...] = ()  # those of `Reply.notes` to take off the answer, since they contradict the mark


LONGEST_MARK = 700  # characters


@dataclass(frozen=True, slots=True)
class Reply:
    """The whole of a reply as it now stands. Only `text` is Markdown; every other string is plain text."""

    text: str = ""
    draft: bool = False
    status: str = ""  # in a draft: what Footnote is doing
    trace: tuple[TraceStep, ...] = ()  # empty unless it is to be shown
    sources: tuple[Source, ...] = ()
    cited: bool = True  # False: label the sources as consulted
    notes: tuple[str, ...] = ()  # small print
    pictures: tuple[Picture, ...] = ()
    buttons: tuple[Button, ...] = ()
    usage: Usage = Usage()
    failed: bool = False  # an apology or a refusal, not an answer
    files: tuple[File, ...] = ()
    unsupported: tuple[str, ...] = ()  # for programs: the sentences that the verifier doubts. People get a note.
    ping: Ping | None = None
    amends: bool = False  # it changes a final reply that was shown, and must not be posted again if that is deleted
