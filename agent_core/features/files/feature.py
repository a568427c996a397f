"""What the files feature adds to Footnote."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from agent_core.conversation import Answer, Source
from agent_core.conversation.events import PlaceDeleted
from agent_core.features.files.attachments import LISTS_OF_NAMES, Attachments
from agent_core.features.files.cache import FileCache
from agent_core.features.files.compare_files import compare_files_tool
from agent_core.features.files.deletions import forget_files_of, forget_removed_files
from agent_core.features.files.read_file import read_file_tool
from agent_core.features.files.reader import FileReader
from agent_core.features.files.records import FILES, notice_files
from agent_core.features.files.table_tools import table_tools
from agent_core.features.files.thread_files import ThreadFiles
from agent_core.features.files.thread_tables import ThreadTables
from agent_core.grounding.citations import Sources
from agent_core.models.profile import CHARS_PER_TOKEN
from agent_core.runtime.context import TurnContext
from agent_core.runtime.events import (
    FeatureEvent,
    MessageIgnored,
    MessageRevised,
    PersonErased,
    QuestionDeleted,
    ThreadsReset,
)
from agent_core.runtime.feature import Feature, Job
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.tools import Tool
from agent_core.tools.outbound_guard import TEAM_TEXT

_LABEL_CHARS = 80  # an earlier message's author and date


class FilesFeature(Feature):
    kinds = (FILES,)
    turn_tools = {
        "read_file": "Attach a PDF, document, slides or a spreadsheet to ask about it.",
        "compare_files": "I can list what changed between two files.",
        "query_table": "I can total, chart and export a table's rows.",
        "draw_chart": "",
        "save_table": "",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._cache = FileCache(services.settings)

    def jobs(self) -> Sequence[Job]:
        return [Job(partial(self._cache.keep_swept, self.services.records), in_one_shot=True)]

    async def on_event(self, event: FeatureEvent) -> None:
        records = self.services.records
        match event:
            case MessageIgnored(message) if message.attachments:
                await notice_files(records, message)
            case MessageRevised(message):
                if await forget_removed_files(self.services, message):
                    await self._cache.sweep(records)
            case QuestionDeleted(message):
                await forget_files_of(records, message)
                await self._cache.sweep(records)
            case PlaceDeleted(place):
                for record in await records.all(FILES, place.key):
                    await record.delete()
                await self._cache.sweep(records)
            case ThreadsReset(threads):
                for thread in threads:
                    await records.of(FILES, thread.key).delete()
                await self._cache.sweep(records)
            case PersonErased():
                await self._cache.sweep(records)

    def turn_policy(self, turn: Turn) -> TurnPolicy:
        return FilesPolicy(turn, self._cache)


class FilesPolicy(TurnPolicy):
    """Shows the model the thread's files, and gives it tools to read them and compute on them."""

    _tables: ThreadTables  # set by `prepare`

    def __init__(self, turn: Turn, cache: FileCache) -> None:
        super().__init__(turn)
        self._files = ThreadFiles(turn.records, cache, turn.platform, turn.message)
        self._reader = FileReader(self._files, turn.agent.model.profile)

    async def prepare(self, context: TurnContext) -> None:
        turn, message, profile = self.turn, context.message, self.turn.agent.model.profile
        earlier = [source for past in context.memory for source in past.sources]
        self._tables = ThreadTables(self._files, earlier, profile)
        computes = turn.services.offers("query_table", message.thread)
        sources = Sources(earlier, context.question.numbers_taken)
        attachments = Attachments(self._reader, message, turn.settings, sources, computes, self._tables)
        async with context.until_deadline():
            await self._files.recall(turn.may_read_from)
            new = await attachments.new_files(context.remarks)
            context.further_items += len(new)
            await attachments.show(new, _room_for_files(context))
        context.add_material(*attachments.material)
        context.question = replace(context.question, pictures=tuple(attachments.pictures))
        context.notes += attachments.notes
        if self._files.all:
            context.outbound.private.add(TEAM_TEXT)

    async def tools(self, context: TurnContext) -> Sequence[Tool]:
        tools = [read_file_tool(self._reader)] if self._tables.to_read else []
        if len(self._files.with_earlier_versions) > 1:
            tools.append(compare_files_tool(self._reader))
        return tools + table_tools(self._tables) if self._tables.found else tools

    async def review(self, context: TurnContext, answer: Answer) -> Outcome | None:
        remembered = [source for past in context.memory for source in past.sources]
        context.notes += await self._reader.notes(answer.sources if answer.cited else (), remembered)
        return None

    def origins(self, context: TurnContext, sources: Sequence[Source]) -> Collection[str]:
        """Return the origins of the files that the turn may have read.

        A passage records only who sent its file, so all of that person's files count.
        """
        senders = {source.author for source in sources if not source.is_remark}
        read = (item for item in context.question.material if item.is_passage or item.renewed)
        senders.update(item.author for item in read if item.label not in LISTS_OF_NAMES)
        files = self._files.with_earlier_versions
        return {file.origin for file in files if file.author in senders} | self._files.opened


def _room_for_files(context: TurnContext) -> int:
    """The tokens for the question's files: all the room that earlier messages and a quotation will not use."""
    said = sum(len(remark.text) + len(remark.quoted) + _LABEL_CHARS for remark in context.remarks)
    taken = sum(min(size, context.chars_per_item) for size in (said, len(context.message.quoted)))
    return (context.material_chars - taken) // CHARS_PER_TOKEN
