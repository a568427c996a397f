"""The background job that checks queued answers again: newest first, under the caps, and at a pace.

One worker at a time does it for a library, under a lock that a killed worker gives up at once.
"""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from agent_core.conversation import Author, Message, PlatformBusy, PlatformError, ThreadId
from agent_core.conversation.platform import Marking
from agent_core.features.library.rechecks.changes import erase_withdrawn, follow_changes, has_changes, sift
from agent_core.features.library.rechecks.documents import Documents
from agent_core.features.library.rechecks.recheck import Recheck, Result
from agent_core.features.library.rechecks.records import DUE, RECHECKED, WITHDRAWN, Due
from agent_core.grounding.verifier import Verifier
from agent_core.models import Model
from agent_core.retrieval import LibraryError
from agent_core.retrieval.locks import locked
from agent_core.runtime.limits import Refusal, daily_cap_refusal, report
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.kinds import HOUR, Record
from agent_core.runtime.services import Services
from agent_core.runtime.statistics.tally import day_of
from agent_core.runtime.usage import MeteredModel, count_background_work

log = logging.getLogger(__name__)

POLL_SECONDS = 2
FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 4, 6 * HOUR
PROMPT_ATTEMPTS = 2  # after these, an answer waits behind the others, or its retries could use up the daily cap
MARKS_A_MINUTE = 20  # Slack allows 50 edits, and live answers need the rest
SPENDER = Author("rechecks", "Rechecks of posted answers")  # so that no asker's allowance pays for them
_AT_ONCE = 4
_ROUND_SECONDS = 10  # after this, the queue is read again, since newer answers may have joined it
LOCK = "rechecks of answers"  # no collection's name has a space
_FAULT = "A recheck failed. This is a fault in Footnote: please report it with this traceback."


class RecheckJob:
    def __init__(self, services: Services, model: Model) -> None:
        self._services, self._records, self._model = services, services.records, model
        self._platforms = [name for name, platform in services.platforms.items() if isinstance(platform, Marking)]

    async def run(self) -> None:
        while self._platforms:
            try:
                await self.run_once()
            except LibraryError as error:
                log.debug("Posted answers could not be compared with the library. %s", error)
            except Exception:
                log.exception(_FAULT)
            await asyncio.sleep(POLL_SECONDS)

    async def run_once(self) -> None:
        """Do one round, unless another worker is doing one. Raises `LibraryError`."""
        library, records = self._services.library, self._records
        if not (listing := await library.listing()).id or not await self._has_work(Documents(library, listing)):
            return
        async with locked(library.index, LOCK, None) as is_held:
            if is_held:
                await follow_changes(records, documents := await Documents.of(library))
                await erase_withdrawn(records, documents)
                if await self._may_recheck(documents):
                    await self._work_through(await self._settled(documents))

    async def _has_work(self, documents: Documents) -> bool:
        records = self._records
        if await has_changes(records, documents) or await records.of(WITHDRAWN, documents.listing.id).read():
            return True
        return await self._may_recheck(documents)

    async def _may_recheck(self, documents: Documents) -> bool:
        """A long queue that waits for the cap is not read at every poll."""
        is_empty = not any([await anext(queue.pages()) for queue in self._queues(documents)])
        return not is_empty and bool(await self._room() and await self._waiting(documents))

    async def _settled(self, documents: Documents) -> list[tuple[Record[Due], Due]]:
        """The waiting answers whose sync is over, with all that it changed queued, so that the newest are known."""
        being_synced = await documents.being_synced()
        await follow_changes(self._records, documents)
        being_synced |= await documents.being_synced()  # one may have begun meanwhile
        return [(queue, due) for queue, due in await self._waiting(documents) if due.has_settled(being_synced)]

    def _queues(self, documents: Documents) -> list[Record[Due]]:
        return [self._records.of(DUE, documents.listing.id, platform) for platform in self._platforms]

    async def _waiting(self, documents: Documents) -> list[tuple[Record[Due], Due]]:
        """The answers whose time has come, newest first, each with its queue."""
        found = {
            turn: (queue, due)
            for queue in self._queues(documents)
            async for page in queue.pages()
            for turn, due in page.items()
            if due.not_before <= time.time()
        }
        return sorted(found.values(), key=lambda each: (each[1].attempts >= PROMPT_ATTEMPTS, -each[1].answered_at))

    async def _work_through(self, waiting: Sequence[tuple[Record[Due], Due]]) -> None:
        ends = time.monotonic() + _ROUND_SECONDS
        while waiting and time.monotonic() < ends and (room := await self._room()):
            documents = await Documents.of(self._services.library)
            batch, waiting = waiting[:room], waiting[room:]
            async with asyncio.TaskGroup() as group:
                for queue, due in batch:
                    group.create_task(self._take(documents, queue, due))

    async def _room(self) -> int:
        """How many answers may be checked now. A model that serves one request at a time is left to live questions."""
        services, today = self._services, day_of(time.time())
        cap, is_parallel = services.settings.daily_rechecks, self._model.profile.parallel_requests
        done = self._records.of(RECHECKED, today)
        if (left := cap - (await done.get("answers") or 0)) <= 0:
            cause = f"FOOTNOTE_DAILY_RECHECKS ({cap:,}) is reached. Raise it, or the rest wait for midnight UTC."
            await report(services, Refusal("rechecks", "", today, cause if cap else ""))
            return 0
        if await daily_cap_refusal(services, _spending(ThreadId(self._platforms[0], "", ""))):
            return 0
        if not is_parallel and await services.inbox.waiting():
            return 0
        recent = await done.get(_this_minute()) or 0
        return max(min(left, MARKS_A_MINUTE - recent, _AT_ONCE if is_parallel else 1), 0)

    async def _take(self, documents: Documents, queue: Record[Due], due: Due) -> None:
        """Check one answer, and take it off the queue or put it back. No failure of one holds up the others."""
        retry_after = 0.0
        try:
            if await self._recheck(documents, due) is not Result.UNDECIDED:
                await queue.remove(due.turn)
                await sift(self._records, documents, due.turn)  # a document may have changed again meanwhile
                return
        except (LibraryError, PlatformError) as error:
            log.warning("A posted answer will be checked again later. %s", error)
            retry_after = error.retry_after if isinstance(error, PlatformBusy) else 0
        except Exception:
            log.exception(_FAULT)
        if await queue.get(due.turn) in (due, None):
            pause = max(min(FIRST_RETRY_SECONDS * 2 ** min(due.attempts, 20), LAST_RETRY_SECONDS), retry_after)
            await queue.put({due.turn: replace(due, attempts=due.attempts + 1, not_before=time.time() + pause)})

    async def _recheck(self, documents: Documents, due: Due) -> Result:
        """It counts towards the daily cap if it used the model or marked the answer."""
        services, settings, result = self._services, self._services.settings, Result.UNDECIDED
        stored = await find_answer(self._records, due.turn)
        spender = replace(stored.message, author=SPENDER) if stored else _spending(ThreadId("", "", ""))
        meter = MeteredModel(self._model, services, spender)
        verifier = Verifier(meter, settings.verify_model, settings.turn_seconds or meter.profile.turn_seconds)
        try:
            result = await Recheck(services, documents, verifier, due).run()
        finally:
            await count_background_work(services, spender, meter, "recheck")
            if (is_marked := result is Result.MARKED) or any(charge.tokens for charge in meter.charges):
                counts = {"answers": 1, _this_minute(): int(is_marked)}
                await self._records.of(RECHECKED, day_of(time.time())).add_all(counts)
        return result


def _this_minute() -> str:
    return f"marks {time.time() // 60:.0f}"


def _spending(thread: ThreadId) -> Message:
    """The caps are looked up by a message."""
    return Message("", thread, SPENDER, "", time.time())
