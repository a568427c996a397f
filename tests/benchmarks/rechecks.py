"""How long it takes to find the answers that a changed document affects, among few stored answers and among many."""

import asyncio
import time
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from agent_core.conversation import Answer, Author, Message, ThreadId
from agent_core.documents.readers import Document, Passage
from agent_core.features.library.rechecks.changes import follow_changes, index_watch
from agent_core.features.library.rechecks.documents import Documents
from agent_core.features.library.rechecks.records import DUE
from agent_core.retrieval import Collection, Library
from agent_core.runtime.records.answers import ANSWERS, StoredAnswer
from agent_core.runtime.records.kinds import Records
from agent_core.runtime.records.watches import Watch, WatchedClaim, save_watch
from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.standins.redis_server import RedisServer

FEW, MANY = 1_000, 100_000
ANSWERS_A_PAGE = 10  # so the library grows with the answers, as it would
CHANGES = 41


def publish(library, page, days):
    text = f"Team {page} has {days} days of paid vacation a year."
    library.index.put("wiki", f"{page}.md", "", f"version {days}", Document("Leave", (Passage(text),)))
    return text


async def store_answer(records, library_id, number, page, text):
    message = Message(str(number), ThreadId("slack", "T1", "C1", str(number)), Author("U1"), "How long?", time.time())
    stored = StoredAnswer(message, Answer(text), (), time.time(), personal=False)
    await records.of(ANSWERS, message.turn).put({"answer": stored})
    claim = WatchedClaim(text, text, "wiki", f"{page}.md", "version 27", library_id, stored.at)
    await index_watch(records, watch := Watch(message.turn, message.person, stored.at, (claim,)))
    await save_watch(records, watch)


@asynccontextmanager
async def installation(store, answers):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        redis_url = stack.enter_context(RedisServer(folder / "redis")).url if store == "Redis" else None
        settings = Settings(data_dir=folder, redis_url=redis_url, library_url=None)
        records = Records((await stack.enter_async_context(open_storage(settings)))[0], settings.retention)
        library = stack.enter_context(Library(settings))
        library.index.save(Collection("wiki", "folder", str(folder)))
        texts, id = (
            [publish(library, page, 27) for page in range(answers // ANSWERS_A_PAGE)],
            library.index.listing().id,
        )
        await follow_changes(records, await Documents.of(library))
        for first in range(0, answers, 500):
            pages = {number: number // ANSWERS_A_PAGE for number in range(first, first + 500)}
            await asyncio.gather(*(store_answer(records, id, n, page, texts[page]) for n, page in pages.items()))
        yield records, library


async def seconds_to_find(records, library, page):
    """From a changed page to its answers being queued, with their quotations looked for."""
    publish(library, page, 31)
    started = time.perf_counter()
    await follow_changes(records, documents := await Documents.of(library))
    seconds, queue = time.perf_counter() - started, records.of(DUE, documents.listing.id, "slack")
    assert await queue.remove(*await queue.read()) == ANSWERS_A_PAGE
    return seconds


async def main():
    print("| Work | Measured | Target met |\n|---|---|---|")
    for store in ("SQLite", "Redis"):
        async with installation(store, FEW) as small, installation(store, MANY) as large:
            runs = [[await seconds_to_find(*each, page) for each in (small, large)] for page in range(CHANGES)]
        few, many = (median(times) * 1000 for times in zip(*runs, strict=True))
        found = f"**{many / few:.2f}x** the time among {FEW:,} ({many:.1f} ms against {few:.1f})"
        print(f"| {MANY:,} answers, {store} | {found} | {'yes' if many <= 2 * few else 'NO'} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
