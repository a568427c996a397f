"""Reads a thread's files for the model, and keeps track of how much of each it has seen."""

from collections import defaultdict
from collections.abc import Sequence

from agent_core.conversation import Source
from agent_core.documents.readers import Unreadable
from agent_core.documents.readers.excerpts import Excerpt, Room
from agent_core.features.files.extraction import part_seen
from agent_core.features.files.records import StoredFile
from agent_core.features.files.thread_files import ThreadFiles
from agent_core.models import ModelProfile
from agent_core.models.token_estimates import tokens_in
from agent_core.tools.reading import partly_read

_HEADING = "<data>\n[999] {}, :\n\n</data>\n\n"  # what goes round each passage
_SMALL_HEADING = "[99] {}, : \n"


class FileReader:
    """The reading of one turn."""

    def __init__(self, files: ThreadFiles, profile: ModelProfile) -> None:
        self.files, self.profile = files, profile
        self.whole: set[str] = set()  # ids of the files that were shown in full at once
        self.compared: set[str] = set()  # ids of those that code has compared, and so has read in full
        self.with_question = 0  # the tokens of files that came with the question
        self._shown: dict[str, list[Source]] = defaultdict(list)  # by the file's id

    def room(self, file: StoredFile, tokens: int) -> Room:
        """A small model is told of no gaps and gets no outline, since it would only be confused by them."""
        is_small = self.profile.needs_guidance
        heading = (_SMALL_HEADING if is_small else _HEADING).format(file.title)
        return Room(tokens, tokens_in(heading) + 1, marks_gaps=not is_small)

    def show(self, file: StoredFile, found: Excerpt) -> tuple[Source, ...]:
        """Return an excerpt as sources, and record that the model sees them."""
        sources = tuple(
            Source(f"{file.title}, {passage.place}".removesuffix(", "), "", passage.text, author=file.author)
            for passage in found.passages
        )
        self._shown[file.id] += sources
        if found.whole:
            self.whole.add(file.id)
        return sources

    def has_shown(self, file: StoredFile) -> bool:
        return file.id in self._shown

    async def notes(self, cited: Sequence[Source], remembered: Sequence[Source]) -> list[str]:
        """Tell the asker of each file that an answer draws on, if the model has not seen all of it."""
        notes = []
        for file in self.files.with_earlier_versions:
            was_read = self.has_shown(file) and file.id not in self.compared
            if file.id not in self.whole and (was_read or _by_place(file, cited)):
                seen = _by_place(file, [*remembered, *self._shown.get(file.id, ())])
                try:
                    part = await self.files.open(file, part_seen, file.name, seen)
                except Unreadable:
                    part = ""
                if part is not None:
                    notes.append(partly_read(file.title, part))
        return notes


def unreadable_note(file: StoredFile, fault: Unreadable) -> str:
    """The asker's note on a file that could not be read."""
    return could_not(f"read {file.title}", str(fault))


def could_not(action: str, why: str) -> str:
    """Join what failed and the sentence that says why."""
    return f"I could not {action}: {why if why.startswith('I ') else why[0].lower() + why[1:]}"


def _by_place(file: StoredFile, sources: Sequence[Source]) -> dict[str, str]:
    """The text of those sources that are passages of this file. A first version was once cited by its bare name."""
    texts = defaultdict[str, str](str)
    for title in {file.title, file.name} if file.version == 1 else {file.title}:
        for source in sources:
            if source.author == file.author and not source.sql and f"{source.title}, ".startswith(f"{title}, "):
                texts[source.title[len(title) + 2 :]] += f"{source.text}\n"
    return dict(texts)
