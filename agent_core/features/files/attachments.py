"""What the model is shown of a thread's files along with a question."""

import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace

from agent_core.agent import Material
from agent_core.conversation import Message, Picture
from agent_core.documents.readers import Unreadable
from agent_core.documents.readers.excerpts import Excerpt
from agent_core.features.files.extraction import image_of, overview_of, tokens_of
from agent_core.features.files.kinds import TABLES, kind_of
from agent_core.features.files.reader import FileReader, unreadable_note
from agent_core.features.files.records import StoredFile
from agent_core.features.files.thread_files import MOST_KEPT, OCR_SECONDS, ThreadFiles
from agent_core.features.files.thread_tables import ThreadTables
from agent_core.grounding.citations import Sources
from agent_core.models.profile import CHARS_PER_TOKEN
from agent_core.settings import Settings
from agent_core.tools.reading import left_out

MOST_FILES = 5  # new ones, with one question
WHOLE = "(All of its text follows.)"
OUTLINE = "Outline of {}, which is not shown whole. Some passages follow, and read_file gives the rest or any section"
UNSEEN = "Files of this thread that are not shown in full here. Earlier turns keep only excerpts; read_file has more"
UNSEEN_SMALL = "Files of this thread that are not shown in full here; read_file searches them"
REPLACED = "Earlier versions of this thread's files, for compare_files"
LISTS_OF_NAMES = (UNSEEN, UNSEEN_SMALL, REPLACED)
LARGE_TABLE = 200_000  # bytes. Such a table is for SQL, and is cut into passages only if `read_file` is called.


@dataclass
class Attachments:
    """The text of the new files, the names of the others, and a sentence on each thing that was left out."""

    reader: FileReader
    message: Message
    settings: Settings
    sources: Sources  # the sources of earlier turns, whose numbers are taken
    computes: bool  # `query_table` may be used here
    tables: ThreadTables
    material: list[Material] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def files(self) -> ThreadFiles:
        return self.reader.files

    async def new_files(self, remarks: Sequence[Message]) -> list[StoredFile]:
        """Return the files to open: the question's own, then the latest that were posted since Footnote last looked."""
        files = self.files
        if self.settings.memory_k < 2:
            await files.forget(files.with_earlier_versions)
        known = files.with_earlier_versions
        opened = {file.id: file for file in known if file.kind}
        posted = [file for remark in remarks for file in StoredFile.all_of(remark) if file.id not in opened]
        noticed = [file for file in known if not file.kind and file.sent_at < self.message.sent_at]
        files.with_earlier_versions = [*opened.values()]
        earlier = sorted([*posted, *noticed], key=lambda file: -file.sent_at)
        own = [opened.get(file.id, file) for file in StoredFile.all_of(self.message)]  # a turn may be run again
        new = list({file.id: file for file in [*own, *earlier]}.values())
        if excess := new[MOST_FILES:]:
            self.notes.append(f"I read {MOST_FILES} files at most, so I left out {len(excess)}.")
            await files.forget(excess)
        return new[:MOST_FILES]

    async def show(self, new: Sequence[StoredFile], room: int) -> None:
        """Read the new files, and fill in `material`, `pictures` and `notes`. The files share `room` tokens."""
        sizes: dict[str, int] = {}
        ocr_ends = time.monotonic() + self.reader.profile.turn_seconds / 2
        for count, file in enumerate(sorted(new, key=lambda file: file.sent_at), 1):
            # A long scan must leave time for the files after it, and for the answer.
            self.files.ocr_seconds = (ocr_ends - time.monotonic()) / (1 if count == len(new) else 2)
            async with self._reporting_faults(file):
                if size := await self._open(file, room):
                    sizes[file.id] = size
        self.files.ocr_seconds = OCR_SECONDS
        await self._forget_oldest()
        shown = [file for file in self.files.all if file.id in sizes]
        # Of a file that does not fit, a large model needs only enough to choose what to read.
        glimpse = room if self.reader.profile.needs_guidance else room // 4
        for file, share in zip(shown, shares_of(room, [sizes[file.id] for file in shown], glimpse), strict=True):
            if share >= sizes[file.id] or not self._is_for_sql(file):  # some rows would invite a guess at the total
                async with self._reporting_faults(file):
                    found = await self._overview(file, share)
                    self.notes += [f"{file.title}: {note}" for note in found.notes]
                    self._add(file, found)
        if self.reader.profile.needs_guidance and not new:
            await self._remind()
        if self.computes:
            self.notes += await self.tables.load(new)
            self.material += self.tables.material()
        self._name_the_others()

    @asynccontextmanager
    async def _reporting_faults(self, file: StoredFile) -> AsyncIterator[None]:
        try:
            yield
        except Unreadable as fault:
            await self.files.forget([file])
            self.notes.append(unreadable_note(file, fault))
            self.material.append(Material(f"File {file.name}", f"(Not read. {fault})", file.author))

    async def _open(self, file: StoredFile, room: int) -> int:
        """Add a file to the thread, and return its size in tokens. That is 0 if its text is not to be shown."""
        files, size = self.files, 0
        await files.note(file)
        file = replace(file, kind=await files.open(file, kind_of, file.name))
        if file.kind == "image":
            return await self._open_image(file, room)
        if not (self._is_for_sql(file) and (await files.path(file)).stat().st_size > LARGE_TABLE):
            size = await self._size(file, room)
        await files.take(file)
        return size

    async def _open_image(self, file: StoredFile, room: int) -> int:
        """A model that can see gets the text too, so that it can cite it, and the verifier has something to quote."""
        if sees := self.reader.profile.sees_images:
            data, media_type = await self.files.open(file, image_of)
            self.pictures.append(Picture(file.name, data, media_type=media_type))
        try:
            size = await self._size(file, room)
        except Unreadable:
            if not sees:
                raise
            await self.files.forget([file])
            return 0
        await self.files.take(file)
        return size

    async def _size(self, file: StoredFile, room: int) -> int:
        # The title may yet get a version's number, and the size must allow for it.
        return await self.files.open(file, tokens_of, file.name, self.reader.room(replace(file, version=99), room))

    def _is_for_sql(self, file: StoredFile) -> bool:
        return self.computes and file.kind in TABLES

    async def _forget_oldest(self) -> None:
        """Keep to the limit on a thread's files. Versions that were replaced go first."""
        current = self.files.all
        if oldest := sorted(self.files.with_earlier_versions, key=current.__contains__)[:-MOST_KEPT]:
            names = ", ".join(file.title for file in oldest)
            self.notes.append(f"I keep {MOST_KEPT} files in a thread, so I have let go of {names}.")
            await self.files.forget(oldest)

    async def _overview(self, file: StoredFile, tokens: int) -> Excerpt:
        return await self.files.open(file, overview_of, file.name, self.message.text, self.reader.room(file, tokens))

    async def _remind(self) -> None:
        """Show what matches in the latest earlier file, for a model that is poor with tools."""
        for file in [file for file in self.files.all if file.kind not in TABLES][-1:]:
            with suppress(Unreadable):  # the question may have nothing to do with it
                if (found := await self._overview(file, self.reader.profile.result_chars // CHARS_PER_TOKEN)).matched:
                    self._add(file, found)

    def _add(self, file: StoredFile, found: Excerpt) -> None:
        """Only the file's own text is numbered, so nothing else can be cited or quoted as evidence."""

        def say(label: str, text: str) -> None:
            self.material.append(Material(label, self.settings.redact(text), file.author, renewed=True, is_guide=True))

        self.reader.with_question += found.tokens
        if found.outline:
            say(OUTLINE.format(file.title), found.outline)
        elif found.whole and len(found.passages) > 1 and not (found.notes or self.reader.profile.needs_guidance):
            say(file.title, WHOLE)
        for note in () if self.reader.profile.needs_guidance else found.notes:
            say(file.title, f"({note})")
        for at, source in enumerate(self.reader.show(file, found)):
            if at in found.gaps:
                say(file.title, left_out(found.gaps[at]))
            number = self.sources.add(source).number
            self.material.append(Material(source.title, self.settings.redact(source.text), file.author, number))
        if last := found.gaps.get(len(found.passages)):
            say(file.title, left_out(last))

    def _name_the_others(self) -> None:
        current, is_small = self.files.all, self.reader.profile.needs_guidance
        replaced = [file for file in self.files.with_earlier_versions if file not in current]
        unseen = [file for file in self.tables.to_read if file.id not in self.reader.whole]
        for label, files in ((UNSEEN_SMALL if is_small else UNSEEN, unseen), (REPLACED, replaced)):
            for author in dict.fromkeys(file.author for file in files):
                titles = "\n".join(file.title for file in files if file.author == author)
                self.material.append(Material(label, titles, author, renewed=True))


def shares_of(room: int, sizes: Sequence[int], glimpse: int) -> list[int]:
    """Divide the room so that as many files as possible fit whole. Each of the others gets `glimpse` at most.

    The shortest are served first and, of two that are about as long, the later.
    """
    least = min(room // max(2 * len(sizes), 1), glimpse)  # is kept back for each file
    shares = [min(size, least) for size in sizes]
    for at in sorted(range(len(sizes)), key=lambda at: sizes[at] * (1 - at / 10)):
        if sum(shares) - shares[at] + sizes[at] <= room:
            shares[at] = sizes[at]
    long = [at for at, size in enumerate(sizes) if shares[at] < size]
    spare = (room - sum(shares)) // max(len(long), 1)
    return [min(share + spare, glimpse) if at in long else share for at, share in enumerate(shares)]
