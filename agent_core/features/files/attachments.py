"""What the model is shown of a thread's files along with a question."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from agent_core.agent import Material
from agent_core.conversation import Message, Picture
from agent_core.documents.readers import Unreadable
from agent_core.documents.readers.excerpts import Excerpt
from agent_core.features.files.extraction import image_of, kind_of
from agent_core.features.files.read_file import read_excerpt, sources_of, unread
from agent_core.features.files.records import StoredFile
from agent_core.features.files.thread_files import MOST_KEPT, ThreadFiles
from agent_core.features.files.thread_tables import TABLES, ThreadTables
from agent_core.grounding.citations import Sources
from agent_core.settings import Settings

MOST_FILES = 5  # new ones, with one question
UNSEEN = "Files of this thread that are not shown in full here; read_file searches them"
LARGE_TABLE = 200_000  # bytes. Such a table is for SQL, and is cut into passages only if `read_file` is called.


@dataclass
class Attachments:
    """Passages of the new files, the names of the others, and a sentence on each thing that was left out."""

    files: ThreadFiles
    message: Message
    settings: Settings
    sources: Sources  # the sources of earlier turns, whose numbers are taken
    computes: bool  # `query_table` may be used here
    tables: ThreadTables
    material: list[Material] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # How many characters of the latest earlier file to show without a call, for a model that is poor with tools.
    reminder: int = 0
    _whole: set[str] = field(default_factory=set)  # ids of the files that are shown in full

    async def new_files(self, remarks: Sequence[Message]) -> list[StoredFile]:
        """Return the files to open: the question's own, then the latest that were posted since Footnote last looked."""
        files = self.files
        await files.recall()
        if self.settings.memory_k < 2:
            await files.forget(files.all)
        opened = {file.id for file in files.all if file.kind}
        posted = [file for remark in remarks for file in StoredFile.all_of(remark) if file.id not in opened]
        noticed = [file for file in files.all if not file.kind and file.sent_at < self.message.sent_at]
        files.all = [file for file in files.all if file.kind]
        earlier = sorted([*posted, *noticed], key=lambda file: -file.sent_at)
        new = list({file.id: file for file in [*StoredFile.all_of(self.message), *earlier]}.values())
        if left_out := new[MOST_FILES:]:
            self.notes.append(f"I read {MOST_FILES} files at most, so I left out {len(left_out)}.")
            await files.forget(left_out)
        return new[:MOST_FILES]

    async def show(self, new: Sequence[StoredFile], room: int) -> None:
        """Read the new files, and fill in `material`, `pictures` and `notes`. Each file gets `room` characters."""
        for file in new:
            try:
                await self._show(file, room)
            except Unreadable as fault:
                await self.files.forget([file])
                self.notes.append(unread(file, fault))
                self.material.append(Material(f"File {file.name}", f"(Not read. {fault})", file.author))
        if self.reminder and not new:
            await self._remind()
        if oldest := self.files.all[:-MOST_KEPT]:
            names = ", ".join(file.name for file in oldest)
            self.notes.append(f"I keep {MOST_KEPT} files in a thread, so I have let go of {names}.")
            await self.files.forget(oldest)
        if self.computes:
            self.notes += await self.tables.load(new)
            self.material += self.tables.material()
        unseen = [file for file in self.tables.to_read if file.id not in self._whole]
        for author in dict.fromkeys(file.author for file in unseen):
            self.material.append(Material(UNSEEN, "\n".join(f.name for f in unseen if f.author == author), author))

    async def _show(self, file: StoredFile, room: int) -> None:
        files = self.files
        await files.note(file)
        file = replace(file, kind=await files.open(file, kind_of, file.name))
        if file.kind == "image":
            data, media_type = await files.open(file, image_of)
            self.pictures.append(Picture(file.name, data, media_type=media_type))
            await files.forget([file])
            return
        for_sql = self.computes and file.kind in TABLES
        # A small model that can see the rows adds them up itself, and wrongly.
        if for_sql and (self.tables.profile.needs_guidance or (await files.path(file)).stat().st_size > LARGE_TABLE):
            await files.take(file)
            return
        found = await read_excerpt(files, file, self.message.text, room)
        file = await files.take(file)
        self.notes += [f"{file.name}: {note}" for note in found.notes]
        if found.whole:
            self._whole.add(file.id)
        elif for_sql:
            return  # some of the rows would only invite a guess at the total
        else:
            self.notes.append(
                f"{file.name} is long, so I searched all of it and read the parts that bear most on this."
            )
        self._add(file, found)

    async def _remind(self) -> None:
        for file in [file for file in self.files.all if file.kind not in TABLES][-1:]:
            with suppress(Unreadable):  # the question may have nothing to do with it
                if (found := await read_excerpt(self.files, file, self.message.text, self.reminder)).matched:
                    self._add(file, found)

    def _add(self, file: StoredFile, found: Excerpt) -> None:
        for source in sources_of(file, found):
            number = self.sources.add(source).number
            self.material.append(Material(source.title, self.settings.redact(source.text), file.author, number))
