"""`TeamAnswer`, and how one is named and cited."""

from dataclasses import dataclass
from hashlib import sha256

from agent_core.access import ACL
from agent_core.conversation import Audience, Author, Source, ThreadId
from agent_core.conversation.refusals import RequestRefused
from agent_core.retrieval import Extract
from agent_core.retrieval.citations import handle_of
from agent_core.retrieval.listing import ORIGINS
from agent_core.runtime.statistics.tally import day_of

LONGEST_TEXT = 3_000  # characters
LONGEST_QUESTION = 500
ANSWER_ORIGINS = f"{ORIGINS}answers:"  # followed by a team answer's id


def digest_of(*texts: str) -> str:
    return sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:12]


@dataclass(frozen=True, slots=True)
class SourceDocument:
    """A document of the library that a team answer draws on. Only those who may read it get the answer."""

    collection: str
    name: str  # empty if the passage that was read had gone by the time of saving
    # Its collection's, for a library that lacks that collection. None if more than this list decides who may read it.
    audience: ACL | None = None
    is_corrected: bool = False
    is_quoted: bool = False  # the answer repeats its words or, being Footnote's own, rests on them
    passages: tuple[str, ...] = ()  # the digests of those that are corrected or quoted
    places: tuple[str, ...] = ()  # their headings, which outlast an edit
    version: str = ""  # of its text when the answer was last confirmed. Empty if it had gone by then.

    @property
    def key(self) -> tuple[str, str]:
        return self.collection, self.name

    @property
    def handle(self) -> str:
        return handle_of(*self.key)

    @property
    def is_watched(self) -> bool:
        return self.is_corrected or self.is_quoted

    def is_corrected_at(self, hit: Extract) -> bool:
        is_there = hit.digest in self.passages or hit.place in self.places
        return self.is_corrected and (hit.collection, hit.document) == self.key and is_there


@dataclass(frozen=True, slots=True)
class TeamAnswer:
    id: str  # the turn of the command that saved it and, for `save answer`, which of its choices
    asked: tuple[tuple[str, str], ...]  # the parts of its question, each after the key of the message that it is from
    text: str
    author: Author | None  # who is credited. None once they have said `forget me`.
    thread: ThreadId
    url: str
    at: float
    # Readers must be able to read each of these: the channel where it was written, and those that it draws on.
    channels: tuple[str, ...] = ()
    owner: str = ""  # if it was written in a private conversation, the only person who may read it
    is_open: bool = False  # every member can see those channels. The terminal cannot ask the platform, and uses this.
    pages: tuple[SourceDocument, ...] = ()
    tools: tuple[str, ...] = ()  # those of the operator's own that it draws on. A channel may be denied them.
    is_accepted: bool = False  # until then it is only a suggestion
    suggested_by: str = ""  # while it waits
    accepted_by: str = ""
    corrects: str = ""  # the turn of Footnote's answer, if it is a correction
    replaces: tuple[str, ...] = ()  # the team answers that it corrects
    is_footnotes: bool = False  # the text is an answer by Footnote, which its author saved
    message_key: str = ""  # as in `Message.key`: the message that holds its text or, for Footnote's, asked for it
    cited_ids: tuple[str, ...] = ()  # of the messages that Footnote's text cites
    edited_at: float = 0
    number: int = 0  # it is stored apart, and filled in on reading

    @property
    def question(self) -> str:
        return " ".join(text for _, text in self.asked if text)

    @property
    def wording(self) -> str:
        """A button carries this, so that it cannot approve words that its presser has not seen."""
        return digest_of(self.question, self.text)

    @property
    def origin(self) -> str:
        """It changes with all that a citation shows, so that memory drops an earlier text or an erased name."""
        return f"{ANSWER_ORIGINS}{self.id}:{digest_of(self.wording, self.credit)}"

    @property
    def credit(self) -> str:
        return (self.author and self.author.name) or "someone from the team"

    @property
    def date(self) -> str:
        return day_of(self.at)

    @property
    def title(self) -> str:
        kind = "Correction by" if self.corrects else "Saved by" if self.is_footnotes else "Answer by"
        return f"{kind} {self.credit}, dated {self.date} (team answer {self.number})"

    def is_by(self, person: str) -> bool:
        return self.author is not None and self.author.id == person

    def source(self, remark: str = "") -> Source:
        """Return it as a source. Only the team's own words are evidence, since a question may hold the very error.

        `Source.author` stays empty, since that would make it a remark in the thread or someone's file.
        """
        asked = self.question and f"(In reply to: {self.question})"
        context = "\n".join(filter(None, [remark, asked]))
        return Source(self.title, self.url, self.text, restricted=True, origin=self.origin, context=context)


class AnswerRefused(RequestRefused):
    """A team answer cannot be saved or changed."""

    audience = Audience.ASIDE
