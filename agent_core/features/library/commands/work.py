"""Adds and syncs collections for an admin, in a turn of its own.

The task goes through the inbox like a question, so another worker takes it up if this one dies. It has its own thread
and no deadline, so nobody waits for it. It reports by direct message, the only private place that can be edited.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from agent_core.conversation import Audience, Message, PlatformError, Reply, ThreadId, TurnKind, TurnLost
from agent_core.conversation.codec import decode, encode
from agent_core.features.library.commands.overview import Overview
from agent_core.features.library.commands.task import Task
from agent_core.offload import in_background
from agent_core.retrieval import LibraryError
from agent_core.retrieval.auto_sync import load_module
from agent_core.runtime.command_parser import say
from agent_core.runtime.limits import inbox_full
from agent_core.runtime.records.progress import SILENCE, Outcome
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.settings import SetupError
from agent_core.store import Admission
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten

if TYPE_CHECKING:
    from agent_core.retrieval.sync import Changes

log = logging.getLogger(__name__)

DRAFTS_APART = 3  # times the platform's pause between drafts, whose edits the answers need more
NO_DIRECT_MESSAGE = (
    "The library work that you asked for has ended, but I cannot send you a direct message. See `/library`."
)
GAVE_UP = "Sorry, I could not finish the library work that you asked for. `library` shows how far it got."


async def start(turn: Turn, task: Task, name: str = "") -> Outcome:
    """Put a task in the inbox. Its id follows from the command, so a repeated command does not start it twice."""
    asked, what = turn.message, name or ", ".join(task.names)
    message = Message(
        f"{asked.turn}-{asked.edited_at:.0f}",
        ThreadId(asked.thread.platform, asked.thread.space, f"library-{asked.author.id}", shorten(what, 60)),
        asked.author,
        encode(task),
        asked.sent_at,
        direct=True,
        asked_in=asked.thread,
        kind=TurnKind.LIBRARY_WORK,
    )
    if await turn.services.inbox.put(turn.platform.lane, message) is Admission.FULL:
        raise LibraryError(inbox_full().sentence)
    doing = f"I am {'adding' if task.address else 'syncing'} {literal(shorten(what, 300))}."
    return say(f"{doing} My direct message shows the progress, and then the result.", Audience.PRIVATE)


class WorkPolicy(TurnPolicy):
    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        self._library = turn.services.library
        self._status = "Starting"
        self._hidden: set[str] = set()  # the names of the collections that the admin does not know of

    async def intercept(self) -> Outcome:
        turn = self.turn
        if turn.message.author.id not in turn.settings.admins:  # they were one when they asked
            return SILENCE
        task = decode(Task, turn.message.text)
        try:
            async with self._showing_progress():
                await load_module("agent_core.features.library.commands.rules")
                results = await (self._add(task) if task.address else self._sync(task))
                notes = await self._embed()
                return Outcome(Reply(await self._report(results), notes=notes))
        except SetupError as error:
            cause = str(error).partition("\n")[0]  # the lines after it name documents, which the admin may not see
            return Outcome(Reply(literal(turn.settings.redact(cause)), failed=True))

    async def on_failure(self) -> Outcome:
        return Outcome(Reply(GAVE_UP, failed=True))

    async def after_delivery(self, outcome: Outcome, *, shown: bool) -> None:
        message, delivery = self.turn.message, self.turn.delivery
        if not shown and message.asked_in:
            asked = replace(message, thread=message.asked_in, direct=False, kind=TurnKind.QUESTION)
            delivery.display(Audience.ASIDE, "ended", asked)
            await delivery.show(Reply(NO_DIRECT_MESSAGE), Audience.ASIDE, "ended")

    async def _add(self, task: Task) -> list["Changes"]:
        from agent_core.features.library.commands.rules import checked_origin, plan_from_chat
        from agent_core.retrieval import admin

        progress, given = self.turn.progress, await checked_origin(task.address, self.turn.settings)
        overview = await self._overview()
        addition = plan_from_chat(given, task, overview)
        name, was_removed = addition.collection.name, any(each.root == given.root for each in overview.listing.removed)
        if progress.checkpoints("library") and was_removed and not addition.before:
            raise LibraryError(f"The collection {name} was removed while it was being read.")
        await progress.save_checkpoint("library", "begun", "yes")
        await admin.store_readers(self._library, addition, overview.listing)
        log.info("The admin %s is adding %s, for %s.", self.turn.message.account, name, addition.collection.audience)
        if addition.collection.from_chat:
            return await admin.add(self._library, addition, self._note_progress)
        return await admin.sync(self._library, [addition.collection], self._note_progress)

    async def _sync(self, task: Task) -> list["Changes"]:
        from agent_core.retrieval import admin

        results: list[Changes] = []
        for collection in [each for each in (await self._overview()).known if each.name in task.names]:
            try:
                results += await admin.sync(self._library, [collection], self._note_progress)
            except LibraryError:  # one that was removed meanwhile must not stop the rest
                if collection.name in (await self._library.listing()).names:
                    raise
        return results

    async def _embed(self) -> tuple[str, ...]:
        from agent_core.retrieval import admin

        try:
            await admin.embed(self._library, self._note_progress)
        except LibraryError as error:
            log.warning("New passages have no vectors yet. %s", error)
            return ("Only keywords find the new passages for now. The operator's log says why.",)
        return ()

    async def _report(self, results: Sequence["Changes"]) -> str:
        overview, parts = await self._overview(), []
        for name, changes in {each.collection.name: each for each in results}.items():
            if collection := overview.find(name):
                is_counted = overview.is_open(collection) and not (collection.audience.is_source or collection.failure)
                parts.append(await overview.entry(collection) + (f"\n- This time: {changes}." if is_counted else ""))
        has_failed = any(each.collection.failure for each in results if overview.find(each.collection.name))
        ending = "I have finished, but not everything could be read." if has_failed else "I have finished."
        return "\n\n".join([ending, *parts]) if parts else "It was removed meanwhile, so there was nothing to read."

    async def _overview(self) -> Overview:
        overview = await Overview.of(self.turn.services, self.turn.message)
        self._hidden = {*overview.listing.names} - {each.name for each in overview.known}
        return overview

    def _note_progress(self, doing: str, done: int, total: int) -> None:
        """A sync also reads the collections that guard a part of this one, and the admin may not know of those."""
        if doing.rpartition(" ")[2] in self._hidden:
            self._status = "Reading"
        else:
            self._status = f"{doing}: {done:,} of {total:,}" if total else f"{doing}: {done:,}" if done else doing

    @asynccontextmanager
    async def _showing_progress(self) -> AsyncIterator[None]:
        display, has_ended = self.turn.delivery.display(Audience.DIRECT), asyncio.Event()

        async def show() -> None:
            with suppress(PlatformError, TurnLost):
                while not has_ended.is_set():
                    await display.update(Reply(draft=True, status=f"{self._status}…"))
                    with suppress(TimeoutError):
                        await asyncio.wait_for(has_ended.wait(), self.turn.platform.draft_seconds * DRAFTS_APART)

        showing = in_background(show())
        try:
            yield
        except asyncio.CancelledError:
            showing.cancel()
            raise
        finally:
            has_ended.set()
            await asyncio.wait([showing])  # a draft that is cut off in flight could land after the result
