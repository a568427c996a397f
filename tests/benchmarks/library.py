"""The library's ranking and costs. Each function yields rows of the work, what was measured, and if that is enough.

Embedding the two collections takes minutes. FOOTNOTE_BENCH_KEEP names a folder that keeps the indexes between runs.
"""

import gzip
import json
import math
import os
import sqlite3
import time
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np

from agent_core.documents.readers import parse
from agent_core.retrieval import Collection, Library, Scope
from agent_core.retrieval.ranking import ranked
from agent_core.retrieval.sync import writing
from agent_core.settings import Settings
from agent_core.text.words import query_terms
from tests.benchmarks.rig import ANSWER, rig
from tests.standins.model import Use
from tests.standins.postgres_server import PostgresServer

TARGETS = {"scifact": 0.72, "aws-docs": 0.84}
PASSAGES = 100_000


def rows_of(name, file):
    path = Path(os.environ["FOOTNOTE_TEST_DATA"], "retrieval", name, file)
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def files_of(name):
    return {
        row["id"] if "title" not in row else f"{row['id']}.md": f"# {row['title']}\n\n{row['text']}"
        if "title" in row
        else row["text"]
        for row in rows_of(name, "corpus.jsonl.gz")
    }


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return Collection(folder.name, "folder", str(folder))


@contextmanager
def workspace():
    kept = os.environ.get("FOOTNOTE_BENCH_KEEP")
    with nullcontext(kept) if kept else TemporaryDirectory() as folder:
        yield Path(folder)


async def synced(library, collection):
    """The seconds that it took, on one thread."""
    started = time.perf_counter()
    async with writing(library) as sync:
        await sync.add(collection)
        await sync.embed()
    return time.perf_counter() - started


def quality(library, encoder, name):
    """nDCG@10 and recall@5, with each document ranked by its best passage."""
    gains, recalls = [], []
    for question in rows_of(name, "questions.jsonl"):
        found = ranked(library.index, encoder, question["question"], Scope((name,)), 100)
        relevant = {str(each).removesuffix(".md") for each in question["relevant"]}
        hits = [each.removesuffix(".md") in relevant for each in dict.fromkeys(each.document for each in found)]
        worth = [1 / math.log2(rank + 2) for rank in range(10)]
        gains.append(sum(gain for gain, hit in zip(worth, hits, strict=False) if hit) / sum(worth[: len(relevant)]))
        recalls.append(sum(hits[:5]) / len(relevant))
    return mean(gains), mean(recalls)


def copy_vectors(source, target):
    """So that nothing is embedded twice."""
    with source.index.transaction() as sql:
        models, digests, blobs = zip(*sql("SELECT model, digest, vector FROM library_vectors"), strict=True)
    vectors = [np.frombuffer(blob[4:], np.int8) * np.frombuffer(blob[:4], "<f4") for blob in blobs]
    target.index.keep_vectors(models[0], digests, vectors)


async def rankings():
    def row(library, name, where):
        both, alone = quality(library, library.embedder.load_now(), name), quality(library, None, name)
        found = f"**{both[0]:.3f}** / {both[1]:.3f}; keywords alone {alone[0]:.3f} / {alone[1]:.3f}"
        return f"nDCG@10 / recall@5, {name}, {where}", found, both[0] >= TARGETS[name]

    with workspace() as folder:
        for name in TARGETS:
            collection = written(folder / name, files_of(name))
            with Library(Settings(data_dir=folder / f"{name}-index", library_url=None)) as library:
                await synced(library, collection)
                yield row(library, name, "SQLite")
                if PostgresServer.programs():
                    with PostgresServer() as server, Library(Settings(library_url=server.new_database())) as shared:
                        copy_vectors(library, shared)
                        await synced(shared, collection)
                        server.run("ANALYZE", shared.settings.library_url.get_secret_value())
                        yield row(shared, name, "Postgres")


def fill(library):
    """The AWS manuals over and over, with random vectors, which cost as much to compare as real ones."""
    index, key = library.index, library.embedder.load_now().key
    if not index.collections():
        index.save(Collection("large", "folder", "/nowhere", synced_at=time.time() + 1e9))
        index.save(Collection("other", "folder", "/nowhere", synced_at=time.time() + 1e9))
        documents = {name: parse(name, text.encode()) for name, text in files_of("aws-docs").items() if text.strip()}
        count = copy = 0
        while count < PASSAGES:
            copy += 1
            for name, document in documents.items():
                if passages := document.passages[: max(PASSAGES - count, 0)]:
                    index.put("large", f"{copy}/{name}", "", "", replace(document, passages=passages))
                    count += len(passages)
    waiting, random = index.unembedded(key), np.random.default_rng(0)
    for start in range(0, len(waiting), 1000):
        digests = [*index.texts(waiting[start : start + 1000])]
        vectors = random.normal(size=(len(digests), 384)).astype(np.float32)
        index.keep_vectors(key, digests, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


async def searching(library):
    questions = [row["question"] for row in rows_of("aws-docs", "questions.jsonl")]
    seconds = {"bare": [], "all": [], "some": []}
    await library.search(questions[0], Scope(("large",)))
    with closing(sqlite3.connect(library.index.location)) as bare:
        for question in questions * 3:
            started = time.perf_counter()
            match = " OR ".join(f'"{term}"' for term in query_terms(question))
            statement = (
                "SELECT rowid FROM library_words WHERE library_words MATCH ? ORDER BY bm25(library_words) LIMIT 100"
            )
            bare.execute(statement, [match]).fetchall()
            seconds["bare"].append(time.perf_counter() - started)
            for label, collections in (("all", ("large", "other")), ("some", ("large",))):
                started = time.perf_counter()
                await library.search(question, Scope(collections))
                seconds[label].append(time.perf_counter() - started)
    floor, whole, some = map(mean, seconds.values())
    found = f"**{whole / floor:.2f}x** a bare FTS5 query ({whole * 1000:.0f} ms against {floor * 1000:.0f})"
    return (
        f"A search among {PASSAGES:,} passages",
        f"{found}; {some / floor:.2f}x with a collection left out",
        whole <= 1.5 * floor,
    )


async def indexing():
    files, rates, shares = dict(list(files_of("aws-docs").items())[::16]), [], []
    for _ in range(3):
        with TemporaryDirectory() as folder, Library(Settings(data_dir=folder, library_url=None)) as library:
            collection = written(Path(folder, "sample"), files)
            encoder = await library.embedder.load()
            first, again = await synced(library, collection), await synced(library, collection)
            texts = [*library.index.texts(library.index.unembedded("no model")).values()]
            started = time.perf_counter()
            encoder.encode(texts)
            rates.append((time.perf_counter() - started) / first)
            shares.append(again / first)
    rate, share = median(rates), median(shares)
    yield (
        f"Indexing {len(texts):,} passages",
        f"**{rate:.0%}** of the bare model's rate ({len(texts) / first:.0f} a second)",
        rate >= 0.8,
    )
    yield "A sync with nothing changed", f"**{share:.1%}** of the first", share < 0.02


async def memory(data_dir):
    def script(asked):
        offered = "search_library" in str(asked.body.get("tools"))
        return Use("search_library", query="bucket policy") if offered and not asked.results else ANSWER

    async def peak(env):
        async with rig("footnote", "slack", script, env) as running:
            for _ in range(3):
                await running.ask(8)
            return running.memory("VmHWM"), any(asked.results for asked in running.provider.requests)

    off, _ = await peak({"FOOTNOTE_DISABLED_TOOLS": "search_library read_library", "FOOTNOTE_LIBRARY_SYNC_MINUTES": 0})
    (empty, _), (large, searched) = await peak({}), await peak({"FOOTNOTE_DATA_DIR": data_dir})
    found = f"**{large - empty:.0f} MB** over none ({empty:.0f} MB), which is {empty - off:+.1f} MB over switched off"
    return (
        f"A bot's peak memory, searching {PASSAGES:,} passages",
        found,
        searched and large - empty < 250 and empty - off < 1,
    )


async def costs():
    with workspace() as folder:
        with Library(Settings(data_dir=folder / "large-index", library_url=None)) as library:
            fill(library)
            yield await searching(library)
        yield await memory(folder / "large-index")
    async for row in indexing():
        yield row
