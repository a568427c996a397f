"""Libraries that release 0.2.0 (commit 8d340a8) wrote, on SQLite and on Postgres, still open.

That commit's `footnote library add` gives the same schema and rows, apart from the folder's path and the times. The
folder that they were read from, /srv/docs/handbook, is gone.
"""

import asyncio
import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from agent_core.access import ACL, TEAM, Readers
from agent_core.retrieval import Library, LibraryError, ingestion
from agent_core.retrieval.index import Index
from agent_core.retrieval.sync import writing
from agent_core.settings import Settings
from tests.retrieval.handbook import HANDBOOK, documents, found, write
from tests.retrieval.test_rereading import time_out

SAMPLES = Path(__file__).parent / "samples" / "format-1"


@pytest.fixture(params=["sqlite", "postgres"])
def released(request, local_model):
    """Returns a function that runs SQL on the library without converting it."""
    if request.param == "postgres":
        server = request.getfixturevalue("on_postgres")
        server.run((SAMPLES / "postgres.sql").read_text(), os.environ["FOOTNOTE_LIBRARY_URL"])
        return lambda statement: server.run(statement, os.environ["FOOTNOTE_LIBRARY_URL"])
    Settings().data_dir.mkdir()
    path = shutil.copy(SAMPLES / "library.db", Settings().data_dir)

    def run(statement):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(statement)

    return run


async def test_it_keeps_its_passages_and_vectors_and_becomes_the_teams(released, one_library):
    with Library(Settings()) as other:
        await asyncio.gather(other.collections(), one_library.collections())
    held = await one_library.stats()
    assert [(each.collection.name, each.passages, each.embedded) for each in held] == [
        ("handbook", 5, 5),
        ("salaries", 1, 1),
    ]
    assert {each.collection.audience for each in held} == {ACL.of(TEAM)}
    assert held[0].collection.base_url == "https://wiki.example"
    assert (await found(one_library, "coffee maker"))[0] == "office.txt"
    assert not await (await one_library.listing()).scope(Readers())


async def test_a_conversion_that_breaks_off_leaves_it_whole(released, one_library, monkeypatch):
    def break_off(index, sql):
        sql("DELETE FROM library_words")
        sql("SELECT nothing")

    released("DELETE FROM library_vectors")
    with monkeypatch.context() as failing, pytest.raises(LibraryError, match="nothing"):
        failing.setattr(Index, "_refold_words", break_off)
        await one_library.collections()
    assert await found(one_library, "espresso") == ["office.txt"]


async def test_its_keywords_find_ids_and_names_without_accents_before_any_sync(released, one_library):
    released("UPDATE library_passages SET text = 'Bjørn descales the espresso machine.' WHERE text LIKE '%espresso%'")
    released("DELETE FROM library_vectors")
    for query, name in {"Bjorn": "office.txt", "espresso": "office.txt", "ERR-4471": "it/vpn.md"}.items():
        assert await found(one_library, query) == [name]


async def test_its_documents_are_read_again_and_serve_until_that_works(released, one_library, handbook, monkeypatch):
    async def sync():
        async with writing(one_library) as writer:
            return str(await writer.read(replace((await one_library.collections())[0], origin=str(handbook))))

    with monkeypatch.context() as failing:
        failing.setattr(ingestion, "read", time_out)
        await sync()
    assert await documents(one_library) >= {*HANDBOOK}
    assert [await sync(), await sync()] == ["3 documents changed", "nothing changed"]
    assert (await one_library.stats())[0].embedded == 4


async def test_its_restrictions_are_stored_and_reach_the_copies_in_another_collection(released, one_library, tmp_path):
    file = write(tmp_path, {"c.toml": "[C1]\nlibrary = ['salaries']"}) / "c.toml"
    with Library(Settings(channels_file=file)) as first:
        await first.listing()

    async def documents(channel):
        scope = await (await one_library.listing()).scope(Readers(channel=channel, is_operator=True))
        return {hit.document for hit in await one_library.search("senior engineer salary, vacation", scope)}

    assert await documents("C1") == {"bands.md"}
    assert "leave.md" in await documents("C2") and not any("bands" in name for name in await documents("C2"))


async def test_its_audience_can_be_changed_without_its_origin(released, cli):
    for target in ("handbook", "/srv/docs/handbook/salaries"):
        assert (await cli("library", "add", target, "--audience", "public")).code == 0
    assert (await cli("library", "list")).out.count("Audience: public.") == 2
