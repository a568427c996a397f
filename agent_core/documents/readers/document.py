"""The result of reading a file: a `Document` made of `Passage`s, or an `Unreadable` error."""

import datetime
from dataclasses import dataclass, field


class Unreadable(Exception):
    """A file cannot be read. The message says why, in one sentence."""


class Unfinished(Unreadable):
    """Reading stopped for want of time, memory or disk, so another try may succeed."""


class Illegible(Unreadable):
    """The file is a scan or an image in which OCR found no text, so another try would not help."""


@dataclass(frozen=True, slots=True)
class Passage:
    text: str  # about 1,000 characters at most
    place: str = ""  # "page 2", "slide 3", "Setup > Keys", "sheet other, rows 5-15", "lines 1-40"
    anchor: str = ""  # a URL's fragment that leads there: "page=2", or a heading's id
    scan: bytes = field(default=b"", repr=False)  # a picture, whose text OCR is to put in place of this passage


@dataclass(frozen=True, slots=True)
class Document:
    title: str
    passages: tuple[Passage, ...]
    notes: tuple[str, ...] = ()  # a sentence on each thing that was left out
    kind: str = ""  # as `file_types.identify` gives it, such as "pdf", "word" or "mail"
    date: datetime.date | None = None  # when it was written or last changed, if it says so itself
    is_unfinished: bool = False  # OCR lacked the time or memory for some of its scans, so another try may read more

    @property
    def text(self) -> str:
        return "\n".join(passage.text for passage in self.passages)
