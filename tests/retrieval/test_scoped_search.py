"""A search sees all of its scope and nothing else, on both indexes."""

import asyncio
import random
from types import SimpleNamespace

import numpy as np
import pytest

from agent_core.access.document_permissions import Permissions
from agent_core.documents.readers import Document, Passage
from agent_core.retrieval import Collection, Library, LibraryError, Scope
from agent_core.retrieval.index import postgres_vectors, postgres_words, vector_matrix
from agent_core.retrieval.index.postgres_scope import MeasuredScope
from agent_core.retrieval.index.sqlite import SqliteIndex
from agent_core.retrieval.ranking import ranked
from agent_core.retrieval.spreadsheets import Spreadsheet
from agent_core.settings import Settings
from tests.retrieval.handbook import add, embed
from tests.standins.loopback import until

MODEL, WIDTH = "made-up", 8
COLLECTIONS = ("drive", "wiki", "files")
FOLDERS = ("a", "a/b", "ab", "c%")
WORDS = ["apple", "river", "stone", "cloud", "tiger", "violin", "garden", "copper", "window", "planet"]
WITHHELD = Permissions.unreadable("The service refused.")


def readable_by(name):
    return Permissions.of([f"email:{name}@example.com"])


def document_of(texts):
    return Document("Title", tuple(map(Passage, texts)))


def random_text(rng):
    return " ".join(["common", *rng.choices(WORDS, range(len(WORDS), 0, -1), k=rng.randint(0, 6))])


def unit_vectors(count, width=WIDTH, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, width)).astype(np.float32)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def give_vectors(index, model=MODEL, width=WIDTH):
    digests = sorted(index.texts(index.unembedded(model)))
    index.keep_vectors(model, digests, unit_vectors(len(digests), width, seed=len(digests)))


def names_in(index, scores):
    found = index.extracts([*scores], MODEL, Scope(COLLECTIONS))
    return [(found[key][0].document, found[key][0].position) for key in scores]


def drive_scope(index, *people):
    """The documents that any of these people own."""
    owned, ids = {*map(readable_by, people)}, {name: each.permissions for name, each in index.versions("drive").items()}
    permitted = frozenset(ids[name] for name, each in index.permissions.current("drive")[0].items() if each in owned)
    return Scope(("drive",), by_source=("drive",), permitted=permitted)


def fill_drive(index, texts_by_owner):
    index.save(Collection("drive", "drive", "nowhere"))
    for owner, texts in texts_by_owner.items():
        index.put("drive", owner, "", "read", document_of(texts))
    index.permissions.save("drive", {owner: readable_by(owner) for owner in texts_by_owner}, ())


def change_one(index, rng, documents):
    """`documents` has the digest of each one's spreadsheet, by its collection and name."""
    place = rng.choice(COLLECTIONS), f"{rng.choice(FOLDERS)}{rng.choice(['', '?page=2', '/x', '/y', 'z'])}"
    if (draw := rng.random()) < 0.1:
        index.drop(*place)
        documents.pop(place, None)
        return
    if draw < 0.7 or place not in documents:
        sheet = Spreadsheet((), f"sheet {rng.randrange(9)}", b"rows")
        index.put(*place, "", "read", document_of([random_text(rng) for _ in range(rng.randint(1, 2))]), sheet)
        documents[place] = sheet.digest
    if draw > 0.2:
        index.permissions.save(place[0], {place[1]: readable_by(rng.randrange(4))}, ())


def random_scope(rng):
    hidden = tuple((rng.choice(COLLECTIONS), rng.choice(FOLDERS)) for _ in range(rng.randint(0, 3)))
    searched, by_source = (tuple(rng.sample(COLLECTIONS, rng.randint(0, 3))) for _ in range(2))
    return Scope(searched, hidden, by_source, frozenset(rng.sample(range(1, 13), rng.randint(0, 12))))


def is_inside(extract, scope):
    paths = [path for collection, path in scope.hidden if collection == extract.collection]
    parts = extract.document.partition("?")[0].split("/")
    return (
        extract.collection in scope.collections
        and (extract.collection not in scope.by_source or extract.permissions in scope.permitted)
        and not any(parts[: path.count("/") + 1] == path.split("/") for path in paths)
    )


def test_every_way_in_gives_all_of_a_random_scope_and_nothing_else_through_random_changes(library):
    index, rng, documents = library.index, random.Random(7), {}
    encoder = SimpleNamespace(key=MODEL, encode=lambda texts: unit_vectors(1))

    for name in COLLECTIONS:
        index.save(Collection(name, "folder", f"/{name}"))
    scopes, sizes = [random_scope(rng) for _ in range(8)], set()  # the same ones each time, so a stale cache would show
    for changes in (40, 8):
        for _ in range(changes):
            change_one(index, rng, documents)
        give_vectors(index)
        stored = {key: each for key, (each, _) in index.extracts(range(200), MODEL, Scope(COLLECTIONS)).items()}
        assert {(each.collection, each.document) for each in stored.values()} == documents.keys()

        def digests(extracts):
            return {(e.collection, d) for e in extracts for d in (e.digest, documents[e.collection, e.document])}

        for scope in scopes:
            inside = {key: each for key, each in stored.items() if is_inside(each, scope)}
            places, word = {(each.collection, each.document) for each in inside.values()}, rng.choice(WORDS)
            assert index.by_words([word], scope, 200).keys() == {key for key in inside if word in inside[key].text}
            assert index.by_vector(MODEL, unit_vectors(1)[0], scope, 200).keys() == inside.keys()
            assert index.extracts([*stored], MODEL, scope).keys() == inside.keys()
            found = ranked(index, encoder, "common", scope, 200)
            assert {(each.collection, each.document) for each in found} == places and len(found) == len(inside)
            assert index.held(digests(stored.values()), scope) == digests(inside.values())
            for place in rng.sample([*documents], 8):
                assert bool(index.spreadsheet(*place, scope, with_data=True)) == (place in places)
            sizes.add(len(inside))
    assert 0 in sizes and len(sizes) > 5


def test_hidden_documents_do_not_change_a_score(library):
    index, rng = library.index, random.Random(1)
    fill_drive(index, {"ann": [random_text(rng) for _ in range(30)]})
    terms = ["window", "garden", "apple", "river stone"]
    alone = index.by_words(terms, Scope(("drive",)), 10)
    fill_drive(index, {"bob": [f"window {'and more words ' * 20}{n}" for n in range(30)]})
    among_others = index.by_words(terms, drive_scope(index, "ann"), 10)
    assert [*among_others] == [*alone] and among_others == pytest.approx(alone) and len(alone) == 10


def test_a_change_of_permissions_reaches_another_process_at_once_and_loads_no_vector(library, monkeypatch):
    fill_drive(library.index, {"ann": ["apple"], "bob": ["apple pie"]})
    give_vectors(library.index)
    scope = drive_scope(library.index, "ann")
    with Library(Settings()) as other:

        def seen():
            by_words = other.index.by_words(["apple"], scope, 9)
            assert other.index.by_vector(MODEL, unit_vectors(1)[0], scope, 9).keys() == by_words.keys()
            return {name for name, _ in names_in(other.index, by_words)}

        assert seen() == {"ann"}
        monkeypatch.delattr(vector_matrix.VectorMatrix, "__init__")
        library.index.permissions.save("drive", {"ann": WITHHELD, "bob": readable_by("ann")}, ())
        assert seen() == {"bob"}
        library.index.permissions.complete("drive", 1, ["bob"], (), ())
        assert seen() == set()


def test_sqlite_scores_a_whole_library_as_fts5_does(tmp_path):
    index, rng = SqliteIndex(tmp_path / "library.db"), random.Random(2)
    extras = ["running runs", "猫 猫が", "a long passage " * 60, "apple apple apple", ""]
    for _ in range(2):  # the second edition leaves deleted rows behind
        fill_drive(index, {f"p{n}": [f"{random_text(rng)} {rng.choice(extras)}" for _ in range(9)] for n in range(9)})
    for terms in (["run", "common"], ["apple river", "planets"], ["apple apple"], ["猫", "long"], ["absent", "tiger"]):
        match = " OR ".join(f'"{term}"{"*" * (term == "猫")}' for term in terms)
        with index.transaction() as sql:
            expected = dict(sql("SELECT rowid, -bm25(library_words) FROM library_words(?)", match))
        assert expected and index.by_words(terms, Scope(("drive",)), 99) == pytest.approx(expected)
    index.close()


def test_a_large_scope_on_postgres_is_led_by_its_rare_words_and_still_fills_the_page(
    on_postgres, one_library, monkeypatch
):
    index, everything = one_library.index, Scope(("drive",))
    fill_drive(index, {"ann": ["violin", "violin apple", "violin stone", *(f"apple {n}" for n in range(40))]})
    expected = {limit: index.by_words(["violin", "apple"], everything, limit) for limit in (3, 20)}
    monkeypatch.setattr(postgres_words, "MOST_SCORED", 10)
    monkeypatch.setattr(postgres_words, "SAMPLED", 43)
    for limit, scores in expected.items():
        assert index.by_words(["violin", "apple"], everything, limit) == pytest.approx(scores) and len(scores) == limit


def hnsw_indexes(index):
    with index.transaction() as sql:
        return sql(f"SELECT relname, indisvalid {postgres_vectors._OUR_INDEXES}")


@pytest.fixture
def small_counts_as_large(monkeypatch):
    for name, value in {"FEWEST_INDEXED": 3, "_LEAST_REACH": 10, "_STEP_COST": 1, "_RETRY_COST": 1}.items():
        monkeypatch.setattr(postgres_vectors, name, value)


@pytest.mark.parametrize("version", [[0, 8], [0, 5]])
def test_hnsw_gives_a_full_and_right_page_even_if_all_that_is_near_is_hidden(
    on_postgres, one_library, small_counts_as_large, monkeypatch, version
):
    index, [query] = one_library.index, unit_vectors(1)
    installed = postgres_vectors._pgvector_version
    monkeypatch.setattr(postgres_vectors, "_pgvector_version", lambda sql: min(installed(sql), version))
    fill_drive(index, {name: [f"{name} {n}" for n in range(count)] for name, count in [("near", 99), ("far", 99)]})
    fill_drive(index, {"few": ["one", "two"]})
    for name, pull in {"near": 3, "far": -3, "few": 0}.items():
        digests = [each.digest for each in index.document("drive", name)]
        index.keep_vectors(MODEL, digests, unit_vectors(len(digests), seed=1) + pull * query)
    scopes = [drive_scope(index, *owners) for owners in (["near", "far"], ["far"], ["far", "few"], ["few"])]
    exact = [[*index.by_vector(MODEL, query, scope, 5)] for scope in scopes]
    index.index_vectors(MODEL)
    assert [[*index.by_vector(MODEL, query, scope, 5)] for scope in scopes] == exact
    with index.transaction() as sql:
        sql("SET LOCAL enable_seqscan = off")  # which is quickest for so few
        postgres_vectors.nearest(sql, MODEL, str(query.tolist()), MeasuredScope.of(sql, scopes[0]), 5)
        assert sql(f"SELECT pg_stat_get_xact_numscans(indexrelid) > 0 {postgres_vectors._OUR_INDEXES}") == [(True,)]
    assert [*map(len, exact)] == [5, 5, 5, 2] and [valid for _, valid in hnsw_indexes(index)] == [True]


async def test_embedding_gives_a_library_its_index_and_another_model_replaces_it(
    on_postgres, one_library, handbook, request
):
    index = one_library.index
    await add(one_library, handbook, embed=True)
    assert hnsw_indexes(index) == []
    request.getfixturevalue("small_counts_as_large")
    assert await embed(one_library) == 0
    [first] = hnsw_indexes(index)
    give_vectors(index)  # of another width, beside the indexed ones
    index.index_vectors(MODEL)
    [second] = hnsw_indexes(index)
    assert first != second
    give_vectors(index, "too wide", 2001)
    index.index_vectors("too wide")
    assert hnsw_indexes(index) == []
    assert len(index.by_vector("too wide", unit_vectors(1, 2001)[0], index.listing().everything, 3)) == 3


async def test_a_build_holds_up_nobody_and_one_that_breaks_off_is_begun_again(
    on_postgres, one_library, small_counts_as_large
):
    index = one_library.index
    fill_drive(index, {"ann": [f"apple {n}" for n in range(30)]})
    give_vectors(index)
    with index.transaction(writing=True) as sql:
        sql("DELETE FROM library_vectors WHERE false")  # a build waits for writers, so it stays half done
        building = asyncio.create_task(asyncio.to_thread(index.index_vectors, MODEL))
        await until(lambda: hnsw_indexes(index))
        with Library(Settings()) as other:
            other.index.index_vectors(MODEL)
            fill_drive(other.index, {"bob": ["apple"]})
            give_vectors(other.index)
            assert len(other.index.by_vector(MODEL, unit_vectors(1)[0], Scope(("drive",)), 5)) == 5
        on_postgres.run("SELECT pg_cancel_backend(pid) FROM pg_stat_progress_create_index")
        with pytest.raises(LibraryError):
            await building
    assert [valid for _, valid in hnsw_indexes(index)] == [False]
    index.index_vectors(MODEL)
    assert [valid for _, valid in hnsw_indexes(index)] == [True]
