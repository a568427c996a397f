"""Search under permissions: its cost, its ranking, and how it grows on Postgres. Rows are as in `library`.

Building the libraries takes about half an hour and 10 GB of disk. FOOTNOTE_BENCH_KEEP keeps them between runs.
"""

import os
import random
import shutil
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

import numpy as np
import psycopg

from agent_core.access import ACL, SOURCE, Readers
from agent_core.access.document_permissions import Group, Permissions
from agent_core.access.gate import ChannelGate
from agent_core.conversation import ThreadId
from agent_core.conversation.access import Reader
from agent_core.documents.readers import parse
from agent_core.retrieval import Collection, Library, Scope
from agent_core.retrieval.ranking import DEPTH, ranked
from agent_core.retrieval.sync import writing
from agent_core.settings import Settings
from agent_core.text.words import indexed_words, query_terms
from tests.benchmarks.library import PASSAGES, copy_vectors, files_of, rows_of, synced, workspace, written
from tests.standins.postgres_server import PostgresServer

NAME = "drive"
CORPORA = ("aws-docs", "scifact")
EVERYTHING = Scope((NAME,))
SETS, STAFF, CHANNEL = 5000, 2400, 2000
# A channel's last member decides how much all of them may read.
LAST_MEMBERS = {"80%": "p2399@example.com", "10%": "partner@other.example", "1%": "guest@other.example"}
MODEL, WIDTH = "synthetic", 384
FIELDS, TOPICS, PER_DOCUMENT = 40, 1000, 10
SERVER = {"shared_buffers": "4GB", "maintenance_work_mem": "3GB"}


class KeptServer(PostgresServer):
    """A server with the settings above, whose databases stay in a folder. Its user must be able to reach that."""

    def __init__(self, folder):
        super().__init__()
        self._kept = folder

    def __enter__(self):
        if not self._kept.exists():
            super().__enter__()
            for name, value in SERVER.items():
                self.run(f"ALTER SYSTEM SET {name} = '{value}'")
            self.stop()
            self._kept.parent.mkdir(parents=True, exist_ok=True)
            self._kept.parent.chmod(self._kept.parent.stat().st_mode | 0o011)
            shutil.move(self._folder, self._kept)
        self._programs, self._folder, self._user = self.programs(), self._kept, None if os.geteuid() else "nobody"
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def database(self, name):
        with suppress(psycopg.errors.DuplicateDatabase):
            self.run(f"CREATE DATABASE {name}")
        return self.url(name)


def company():
    """Distinct permissions that name people and nested groups, of which a third have a second layer, and the groups."""
    rng, people = random.Random(0), [f"email:p{n}@example.com" for n in range(STAFF)]
    teams = [Group(f"group:team-{n}", frozenset(people[n::200])) for n in range(200)]
    departments = [Group(f"group:department-{n}", frozenset(each.name for each in teams[n::20])) for n in range(20)]
    groups = [
        *teams,
        *departments,
        Group("group:staff", frozenset(each.name for each in departments)),
        Group("group:guests", frozenset([f"email:{LAST_MEMBERS['1%']}"])),
        Group("group:partners", frozenset([f"email:{LAST_MEMBERS['10%']}"])),
        Group("group:everyone", frozenset(["group:staff", "group:guests", "group:partners"])),
    ]
    sets = []
    for rank in rng.sample(range(SETS), SETS):
        layer = rng.sample(people, rng.randint(2, 6))
        layer += [each.name for each in rng.sample(teams + departments, rng.randint(0, 3))]
        wide = {rng.choice(["group:staff", "domain:example.com"]): 0.8, "group:partners": 0.1, "group:guests": 0.01}
        layer += [name for name, share in wide.items() if rank < share * SETS]
        sets.append(Permissions.of(layer, *([["group:everyone"]] if rank % 3 == 0 else [])))
    assert len({*sets}) == SETS
    return sets, groups


def share_out(index, names):
    """Give each document one of the company's sets. Those whose places are equal modulo `FIELDS` draw from one pool."""
    (sets, groups), rounds = company(), -(-len(names) // FIELDS)
    order = random.Random(0).sample(range(rounds), rounds)
    documents = {name: sets[(order[n // FIELDS] * FIELDS + n % FIELDS) % SETS] for n, name in enumerate(names)}
    assert len({*documents.values()}) == SETS
    stored, _ = index.permissions.current(NAME)
    index.permissions.save(NAME, {name: each for name, each in documents.items() if stored.get(name) != each}, groups)
    index.permissions.complete(NAME, time.time(), (), (), ())


def channel_of(addresses):
    """The readers of a channel, whose members the platform has already listed."""
    members = [Reader(f"U{n}", "", address) for n, address in enumerate(addresses)]

    async def readers_of(channel):
        return members

    return Readers([ChannelGate(SimpleNamespace(readers_of=readers_of), ThreadId("slack", "T1", "C1"))], "C1")


def crowd(share):
    return channel_of([*(f"p{n}@example.com" for n in range(CHANNEL - 1)), LAST_MEMBERS[share]])


def questions(*corpora):
    return [row["question"] for corpus in corpora for row in rows_of(corpus, "questions.jsonl")]


def real_documents():
    files = {name: text for corpus in CORPORA for name, text in files_of(corpus).items() if text.strip()}
    return {name: parse(name, text.encode()) for name, text in files.items()}


def repeated(documents):
    """The documents over and over, up to `PASSAGES`. A name's host is not embedded, so copies share their vectors."""
    copies, left = {}, PASSAGES
    for copy in range(1 + PASSAGES // sum(len(each.passages) for each in documents.values())):
        for name, document in documents.items():
            if passages := document.passages[:left]:
                copies[f"https://{copy}/{name}"] = replace(document, passages=passages)
                left -= len(passages)
    return copies


def add_collection(index):
    index.save(Collection(NAME, "drive", "nowhere", synced_at=time.time() + 1e9, audience=ACL.of(SOURCE)))


def settle(library):
    """Do what Postgres does by itself some time after a load."""
    if url := library.settings.library_url:
        with psycopg.connect(url.get_secret_value(), autocommit=True) as session:
            session.execute("VACUUM ANALYZE")


def put_all(index, documents):
    if not index.collections():
        add_collection(index)
    stored = index.versions(NAME)
    for name, document in documents.items():
        if name not in stored:
            index.put(NAME, name, "", "read", document)


async def fill(library, documents, folder):
    """Store documents with the real model's vectors, which are shared with the `ranking` benchmark."""
    put_all(library.index, documents)
    if library.index.has_vectors():
        return
    for corpus in CORPORA:
        with Library(Settings(data_dir=folder / f"{corpus}-index", library_url=None)) as source:
            if not source.index.collections():
                await synced(source, written(folder / corpus, files_of(corpus)))
            copy_vectors(source, library)
    async with writing(library) as sync:
        await sync.embed()
    settle(library)


def cpu_seconds(index):
    """Of this process and of those that serve it in Postgres. Unlike the clock, it is not swayed by other work."""
    servers = [each.info.backend_pid for each in index._idle if isinstance(each, psycopg.Connection)]
    return (
        time.process_time() + sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in servers) / 1e9
    )


@contextmanager
def timed(index, seconds):
    started = cpu_seconds(index)
    yield
    seconds.append(cpu_seconds(index) - started)


async def overhead(library, where):
    """From listing the collections to the results. Each time is set against the same question, unrestricted."""
    seconds, floors, shares = defaultdict(list), defaultdict(list), [*LAST_MEMBERS]
    unrestricted = seconds["unrestricted", None]

    async def ask(question, label, share=None):
        readers = share and crowd(share)
        with timed(library.index, seconds[label, share]):
            listing = await library.listing()
            assert await library.search(question, await listing.scope(readers) if readers else EVERYTHING)
        floors[label, share] += unrestricted[-1:]

    for number, question in enumerate(questions("aws-docs")):
        await ask(question, "to warm up")
        await ask(question, "unrestricted")
        library.index.permissions.save(NAME, {}, [Group("group:new", frozenset([f"email:p{number}@example.com"]))])
        shares.append(shares.pop(0))
        for share, label in zip(shares, ("changed", "first", "first"), strict=True):
            await ask(question, label, share)
        for share in shares:
            await ask(question, "later", share)
    floor = mean(unrestricted)
    for share in LAST_MEMBERS:
        later, first, changed = (
            sum(seconds[label, share]) / sum(floors[label, share]) for label in ("later", "first", "changed")
        )
        found = (
            f"**{later:.2f}x** an unrestricted search ({floor * 1000:.0f} ms); **{first:.2f}x** for their first; "
            f"{changed:.2f}x for the first in the process after permissions change"
        )
        yield f"{CHANNEL:,} people who may read {share}, {where}", found, max(later, first) <= 1.5


def one_percent(documents, topical):
    """Distinct documents: a run of one manual's pages, or a draw from both corpora."""
    names, chosen, left = [name for name in documents if name.startswith("https://0/")], {}, PASSAGES // 100
    for name in sorted(name for name in names if "sagemaker" in name) if topical else shuffled(names):
        if len(documents[name].passages) <= left:
            chosen[name] = documents[name]
            left -= len(documents[name].passages)
    assert not left
    return {name: documents[name] for name in names if name in chosen}


def shuffled(values):
    return random.Random(0).sample(values, len(values))


async def agreement(library, alone, chosen):
    """The share of the top ten from a library of only the chosen documents that a person who may read those gets."""
    library.index.permissions.save(NAME, dict.fromkeys(chosen, Permissions.of(["email:ann@other.example"])), ())
    scope = await (await library.listing()).scope(channel_of(["ann@other.example"]))
    same = total = 0
    for question in questions(*CORPORA):
        ours, theirs = (
            {(each.document, each.position) for each in found}
            for found in (await library.search(question, scope), await alone.search(question, EVERYTHING))
        )
        same, total = same + len(ours & theirs), total + len(theirs)
    return same / total


@contextmanager
def opened(server, folder, name):
    settings = Settings(data_dir=folder / name, library_url=server and server.database(name))
    with Library(settings) as library:
        yield library


async def rows_on(server, folder):
    where, documents = "Postgres" if server else "SQLite", repeated(real_documents())
    with opened(server, folder, "permissions") as library:
        await fill(library, documents, folder)
        for label in ("random", "topical"):
            share_out(library.index, [*documents])
            chosen = one_percent(documents, topical=label == "topical")
            with opened(server, folder, f"only_{label}") as alone:
                await fill(alone, chosen, folder)
                same = await agreement(library, alone, chosen)
            yield (
                f"A {label} 1% against a library of only that, {where}",
                f"**{same:.1%}** of the top ten",
                same >= 0.95,
            )
        share_out(library.index, [*documents])
        settle(library)
        async for row in overhead(library, where):
            yield row


async def costs():
    with workspace() as folder:
        async for row in rows_on(None, folder):
            yield row
        if PostgresServer.programs():
            with KeptServer(folder / "postgres") as server:
                async for row in rows_on(server, folder):
                    yield row


def clustered(topics, each, seed):
    """`each` vectors for a document on each of these topics. A field, a topic, a document and a passage add equally.

    The variance falls off along the dimensions, as it does along a real model's principal components.
    """
    centres, random = np.random.default_rng(0), np.random.default_rng(seed)
    fields, subjects = centres.normal(size=(FIELDS, WIDTH)), centres.normal(size=(TOPICS, WIDTH))
    documents = fields[topics % FIELDS] + subjects[topics] + random.normal(size=(len(topics), WIDTH))
    vectors = np.repeat(documents, each, axis=0) + random.normal(size=(len(topics) * each, WIDTH))
    vectors *= np.exp(-np.arange(WIDTH) / 128)
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)


def synthetic_vectors(count):
    """In batches. Document n is on topic n modulo `TOPICS`."""
    for batch in range(count // (TOPICS * PER_DOCUMENT)):
        yield clustered(np.arange(TOPICS), PER_DOCUMENT, seed=batch + 1)


def digest_of(number):
    return sha256(b"%d" % number).hexdigest()[:24]


def load_vectors(session, count):
    header = np.array([WIDTH, 0], ">i2").tobytes()
    with session.cursor().copy("COPY library_vectors FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types(["text", "text", "bytea"])
        for number, vector in enumerate(row for batch in synthetic_vectors(count) for row in batch.astype(">f4")):
            copy.write_row((MODEL, digest_of(number), header + vector.tobytes()))


def load_passages(session, count):
    """The real passages over and over, in bulk, since `Index.put` would take an hour."""
    texts = [(each.place, each.text) for document in real_documents().values() for each in document.passages]
    session.execute("CREATE TEMP TABLE texts (number INTEGER PRIMARY KEY, place TEXT, text TEXT, typed TEXT)")
    with session.cursor().copy("COPY texts FROM STDIN") as copy:
        for number, (place, text) in enumerate(texts):
            copy.write_row((number, place, text, indexed_words(f"{place} {text}")))
    session.execute(f"""
        ALTER TABLE texts ADD COLUMN words tsvector GENERATED ALWAYS AS (to_tsvector('english', typed)) STORED;
        ANALYZE texts;
        INSERT INTO library_documents (collection, name, title, passages)
        SELECT '{NAME}', n, 'Document ' || n, {PER_DOCUMENT} FROM generate_series(0, {count // PER_DOCUMENT - 1}) n;
        INSERT INTO library_passages (document, collection, position, digest, place, anchor, lead, text)
        SELECT n / {PER_DOCUMENT} + 1, '{NAME}', n % {PER_DOCUMENT} + 1,
            left(encode(sha256(n::text::bytea), 'hex'), 24), place, '', '', text
        FROM generate_series(0, {count - 1}) n JOIN texts ON number = n % {len(texts)} ORDER BY n;
        DROP INDEX library_words_by_word;
        INSERT INTO library_words
        SELECT n + 1, words FROM generate_series(0, {count - 1}) n JOIN texts ON number = n % {len(texts)} ORDER BY n;
        CREATE INDEX library_words_by_word ON library_words USING gin (words);
    """)


def fill_synthetic(library, count):
    index = library.index
    if not index.collections():
        add_collection(index)
        with psycopg.connect(library.settings.library_url.get_secret_value()) as session:
            load_vectors(session, count)
            load_passages(session, count)
    share_out(index, [str(n) for n in range(count // PER_DOCUMENT)])
    index.index_vectors(MODEL)
    settle(library)


async def scopes_in(library, count):
    listing, sets = await library.listing(), company()[0]
    ids = {each: id for id, each in listing.permissions[NAME].permissions.items()}

    def of(chosen):
        return Scope((NAME,), by_source=(NAME,), permitted=frozenset(ids[each] for each in chosen))

    return {
        "everything": EVERYTHING,
        **{share: await listing.scope(crowd(share)) for share in LAST_MEMBERS},
        "1,000 passages": of(sets[: 1000 * SETS // count]),
        "90%, in 36 of 40 fields": of(each for n, each in enumerate(sets) if n % FIELDS >= 4),
        "10%, in 4 of 40 fields": of(each for n, each in enumerate(sets) if n % FIELDS < 4),
    }


def recall(index, scope, count, cosines, found):
    """Of the nearest 100 and the nearest ten, against NumPy's comparison with every vector in the scope."""
    allowed = np.zeros(count // PER_DOCUMENT, bool)
    allowed[[*map(int, index.titles(NAME, scope))]] = True
    rows = np.flatnonzero(allowed.repeat(PER_DOCUMENT))
    exact = [rows[np.argsort(-each[rows])[:DEPTH]] + 1 for each in cosines]
    pairs = [*zip(exact, found, strict=True)]
    return [mean(len({*right[:top]} & {*ours[:top]}) / top for right, ours in pairs) for top in (DEPTH, 10)]


async def growth_of(libraries):
    """`libraries` are the small and the large one, by their sizes. They take turns, so that noise hits both."""
    asked = questions("aws-docs")
    vectors = clustered(np.random.default_rng(0).integers(TOPICS, size=len(asked)), 1, seed=10**6)
    cosines = {count: np.hstack([vectors @ batch.T for batch in synthetic_vectors(count)]) for count in libraries}
    scopes = {count: await scopes_in(library, count) for count, library in libraries.items()}
    for label in scopes[PASSAGES]:
        seconds, found = defaultdict(list), defaultdict(list)
        for question, vector in zip(asked, vectors, strict=True):
            encoder = SimpleNamespace(key=MODEL, encode=lambda texts, vector=vector: [vector])
            for count, library in libraries.items():
                index, scope = library.index, scopes[count][label]
                with timed(index, seconds["vectors", count]):
                    found[count].append([*index.by_vector(MODEL, vector, scope, DEPTH)])
                with timed(index, seconds["keywords", count]):
                    index.by_words(query_terms(question), scope, DEPTH)
                with timed(index, seconds["whole search", count]):
                    ranked(index, encoder, question, scope, 10)
        recalls = [recall(libraries[n].index, scopes[n][label], n, cosines[n], found[n]) for n in libraries]
        for part in ("vectors", "keywords", "whole search"):
            small, large = (mean(seconds[part, count]) * 1000 for count in libraries)
            told, met = f"**{large / small:.1f}x** ({large:.0f} ms against {small:.0f})", large <= 3 * small
            if part == "vectors":
                told += "; recall of 100 and of ten " + " against ".join(f"{a:.3f}, {b:.3f}" for a, b in recalls[::-1])
                met = met and min(map(min, recalls)) >= 0.95
            yield f"A million passages against {PASSAGES:,}, reading {label}: {part}", told, met


async def growth():
    if not PostgresServer.programs():
        return
    with workspace() as folder, KeptServer(folder / "postgres") as server, ExitStack() as stack:
        libraries = {n: stack.enter_context(opened(server, folder, f"passages{n}")) for n in (PASSAGES, 10 * PASSAGES)}
        for count, library in libraries.items():
            fill_synthetic(library, count)
        async for row in growth_of(libraries):
            yield row
