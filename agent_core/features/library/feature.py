"""What the library feature adds to Footnote."""

import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial

from agent_core.access import Readers
from agent_core.conversation import Answer, Message, ToolCall, TurnKind
from agent_core.features.library.commands.command import COMMANDS
from agent_core.features.library.commands.overview import failing_syncs
from agent_core.features.library.commands.removal import REMOVALS
from agent_core.features.library.commands.work import WorkPolicy
from agent_core.features.library.consistency import keep_consistent
from agent_core.features.library.rechecks.job import RecheckJob
from agent_core.features.library.rechecks.records import RECHECK_KINDS
from agent_core.features.library.rechecks.watch import watch_answer
from agent_core.features.library.tools import library_tools
from agent_core.features.library.view import UNREACHABLE
from agent_core.models import uses_builtin
from agent_core.retrieval import Extract, Library, LibraryError, keep_current, keep_permissions_current
from agent_core.retrieval.checks import check_at_start
from agent_core.runtime.context import TurnContext
from agent_core.runtime.events import FeatureEvent, Started
from agent_core.runtime.feature import Feature, Job
from agent_core.runtime.private_answers import private_offer
from agent_core.runtime.records.library_collections import COLLECTIONS, MissingCollections
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.settings import Settings
from agent_core.text.passages import terms
from agent_core.tools import Tool

log = logging.getLogger(__name__)

PARTLY_UNREACHABLE = "I could not reach part of the team's library, so this answer may lack something."
_MOST_QUERIES = 3
_BEST_HITS = 3
_NEAR = 0.32  # a cosine. Sound matches in a collection of scientific abstracts go down to this.


class LibraryFeature(Feature):
    commands = COMMANDS
    kinds = (COLLECTIONS, REMOVALS, *RECHECK_KINDS)
    turn_tools = {
        "search_library": "I search the team's library of documents.",
        "read_library": "",
        "query_library": "",
    }

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        self._missing = MissingCollections(services.records)

    @classmethod
    @asynccontextmanager
    async def open_tools(cls, settings: Settings) -> AsyncIterator[Sequence[Tool]]:
        with Library(settings) as library:
            yield await library_tools(library, Readers(is_operator=True), with_sql=not uses_builtin(settings))

    def jobs(self) -> Sequence[Job]:
        records, library = self.services.records, self.services.library
        syncs = [Job(partial(keep, library)) for keep in (keep_current, keep_permissions_current)]
        rechecks = [Job(RecheckJob(self.services, model).run)] if (model := self.services.model) else []
        return *syncs, Job(partial(keep_consistent, records, library)), *rechecks

    async def on_event(self, event: FeatureEvent) -> None:
        if isinstance(event, Started):
            for warning in await check_at_start(self.services.library):
                log.warning("%s", warning)

    def turn_policy(self, turn: Turn) -> TurnPolicy:
        return WorkPolicy(turn) if turn.message.kind is TurnKind.LIBRARY_WORK else LibraryPolicy(turn, self._missing)

    async def digest_section(self, admin: Message, days: int) -> str:
        return await failing_syncs(self.services, admin)


class LibraryPolicy(TurnPolicy):
    def __init__(self, turn: Turn, missing: MissingCollections) -> None:
        super().__init__(turn)
        self._library, self._missing = turn.services.library, missing
        self._is_switched_on = turn.services.offers("search_library", turn.message.thread)
        self._tools: Sequence[Tool] | None = None

    async def prepare(self, context: TurnContext) -> None:
        """Warn the asker if this machine lacks a collection, or one is withheld. A search would not notice either."""
        with suppress(LibraryError):
            listing = await self._library.listing()
            is_withheld = any(each.is_stale(time.time()) for each in listing.collections if each.name in listing.filled)
            if (await self._missing.of(listing) or is_withheld) and self._is_switched_on:
                context.notes.append(PARTLY_UNREACHABLE if listing.filled else UNREACHABLE)

    async def tools(self, context: TurnContext) -> Sequence[Tool]:
        turn = self.turn
        # A small model writes SQL only by a grammar, which cannot be made before it has chosen a spreadsheet.
        with_sql = (
            turn.services.offers("query_library", turn.message.thread) and not turn.agent.model.profile.needs_guidance
        )
        self._tools = await library_tools(self._library, context.readers, with_sql=with_sql)
        return self._tools

    async def is_available(self) -> bool:
        if self._tools is None:
            self._tools = await library_tools(self._library, await self.turn.services.readers_of(self.turn.message))
        return bool(self._tools)

    async def on_stored(self, answer: Answer) -> None:
        await watch_answer(self.turn, answer)

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        """Offer a private answer if a document that the asker alone may read bears on the question."""
        if outcome.offer or not (context.may_offer_private_answer and self._is_switched_on):
            return outcome
        message, trace = context.message, self.turn.draft.trace
        searches = [step for step in trace if isinstance(step, ToolCall) and step.tool == "search_library"]
        queries = [message.text, *(str(call.arguments.get("query", "")) for call in searches)][:_MOST_QUERIES]
        asker = await self.turn.services.readers_of(message, private=True)
        if await would_find_more(self._library, context.readers, asker, queries):
            return replace(outcome, offer=private_offer(message))
        return outcome


async def would_find_more(library: Library, readers: Readers, asker: Readers, queries: Sequence[str]) -> bool:
    """Whether one of the asker's best hits is in a document that the others may not be shown."""
    with suppress(LibraryError):
        listing = await library.listing()
        shared = await listing.scope(readers)
        if not (shared.hidden or shared.by_source) and listing.filled <= {*shared.collections}:
            return False
        own = await listing.scope(asker)
        for query in queries if own != shared else ():
            hits = await library.search(query, own, _BEST_HITS)
            hidden = [hit for hit in hits if not shared.covers(hit.collection, hit.document, hit.permissions)]
            if any(_bears_on(query, hit) for hit in hidden):
                return True
    return False


def _bears_on(query: str, hit: Extract) -> bool:
    """Whether a hit is relevant: near in meaning, or with most of the query's words. A search always returns some."""
    wanted = terms(query)
    return hit.cosine >= _NEAR or len(wanted & terms(f"{hit.title} {hit.place} {hit.text}")) > len(wanted) / 2
