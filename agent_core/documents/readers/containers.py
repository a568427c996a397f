"""Reads the files inside an e-mail or an archive, within one budget for all that is nested in the outermost file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from agent_core.documents.readers import markers
from agent_core.documents.readers.document import Document, Passage, Unreadable
from agent_core.documents.readers.file_types import check_unpacked_size
from agent_core.documents.readers.places import span_of
from agent_core.documents.secret_files import holds_private_key, secret_files
from agent_core.text.passages import shorten

MOST_MEMBERS = 5_000
DEEPEST = 5  # levels of files within files
SECRET = "It looks like a hidden file or a secret."
_MOST_NOTES = 5


class OverBudget(Unreadable):
    """The outermost file holds too much, so none of it is read."""


@dataclass(slots=True)
class _Spent:
    unpacked: int = 0  # bytes
    members: int = 0


@dataclass(frozen=True, slots=True)
class Nest:
    """A level in a file's nest of files. All levels share what has been spent."""

    parse: Callable[[str, bytes, "Nest"], Document]
    depth: int = 0
    spent: _Spent = field(default_factory=_Spent)

    def unpack(self, size: int) -> None:
        self.spent.unpacked += size
        try:
            check_unpacked_size(self.spent.unpacked)
        except Unreadable as fault:
            raise OverBudget(str(fault)) from None

    def member(self) -> "Nest":
        """Count a file on this level, and return the level inside it."""
        self.spent.members += 1
        if self.spent.members > MOST_MEMBERS:
            raise OverBudget(f"The file holds more than the limit of {MOST_MEMBERS:,} files.")
        if self.depth >= DEEPEST:
            raise Unreadable(f"It lies more than {DEEPEST} files deep.")
        return replace(self, depth=self.depth + 1)

    def read(self, path: str, content: Callable[[], bytes]) -> Document:
        """Read a file on this level with its usual reader. Raises `Unreadable`."""
        inside = self.member()
        if is_secret(path) or holds_private_key(data := content()):
            raise Unreadable(SECRET)
        return self.parse(path, data, inside)


def is_secret(path: str) -> bool:
    return secret_files().match_file(path.lower())


def placed(document: Document, name: str) -> Document:
    """Put a member's name before its places and notes: "attachment quote.csv, rows 1-3", or "Guide > Setup"."""

    def within(place: str) -> str:
        return f"{name}{', ' if span_of(place) else ' > '}{place}" if place else name

    passages = tuple(replace(passage, place=within(passage.place), anchor="") for passage in document.passages)
    return replace(document, passages=passages, notes=tuple(f"In {name}: {note}" for note in document.notes))


def unread(thing: str, name: str, place: str, fault: Unreadable) -> Document:
    """The marker and the note for a member that cannot be read. Running over the budget is no fault of one member."""
    if isinstance(fault, OverBudget):
        raise fault
    return Document(
        "", (Passage(markers.not_read(thing, name), place),), (f"The {thing} {name} was not read. {fault}",)
    )


def joined(documents: Iterable[Document]) -> Document:
    parts = [*documents]
    notes = [*dict.fromkeys(note for part in parts for note in part.notes)]
    if len(notes) > _MOST_NOTES + 1:
        notes[_MOST_NOTES:] = [f"There are {len(notes) - _MOST_NOTES:,} more such notes on the files in it."]
    return Document("", tuple(passage for part in parts for passage in part.passages), tuple(notes))


def shown_name(name: str) -> str:
    """A name from inside a file, made fit for a place or a note."""
    return shorten(" ".join("".join(each if each.isprintable() else " " for each in name).split()), 120)
