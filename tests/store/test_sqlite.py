"""What is particular to SQLite: its file, locks, erasure and flushes."""

import asyncio
import errno
import math
import os
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from agent_core.conversation import codec
from agent_core.settings import Settings, SetupError
from agent_core.store import Admission, StoreError, check_storage, sqlite
from tests.standins.loopback import until
from tests.store.messages import LANE, drain, message


@pytest.fixture
def path():
    Settings().data_dir.mkdir()
    return sqlite.database_path(Settings())


def outsider(path):
    return closing(sqlite3.connect(path, isolation_level=None))


async def test_its_files_are_private(path, opened):
    await opened()
    assert [file.stat().st_mode & 0o777 for file in path.parent.iterdir()] == [0o600] * 3


async def test_expired_and_deleted_text_leaves_the_disk(path, opened, monkeypatch):
    monkeypatch.setattr(sqlite, "SWEEP_SECONDS", 0.01)
    store, inbox = await opened()
    await store.put("kept", {"a": "still here"}, 600)
    for n in range(450):
        await store.put(f"erase-me{n}", {"a": "erase-me " * n}, 0)
    await store.put("deleted", {"a": "erase-me"}, 600)
    await inbox.put(LANE, message("a", text="erase-me"), lifetime=0)

    def on_disk():
        return path.read_bytes() + path.with_name("footnote.db-wal").read_bytes()

    assert b"erase-me" in on_disk()
    await store.delete("deleted")
    await until(lambda: b"erase-me" not in on_disk())
    assert b"still here" in on_disk()


async def test_calls_wait_in_order_for_another_process_without_blocking_the_loop(path, opened):
    _, inbox = await opened()
    with outsider(path) as other:
        other.execute("BEGIN IMMEDIATE")
        puts = []
        for name in "abcdef":
            puts.append(asyncio.create_task(inbox.put(LANE, message(name, "t"))))
            await asyncio.sleep(0.001)
        assert not any(put.done() for put in puts)
    await asyncio.gather(*puts)
    assert await drain(inbox, 6) == list("abcdef")


async def test_a_file_that_stays_locked_is_reported(path, opened, monkeypatch):
    store, _ = await opened()
    monkeypatch.setattr(sqlite.database, "LOCK_SECONDS", 0.01)
    with outsider(path) as other, pytest.raises(StoreError, match="Another process"):
        other.execute("BEGIN IMMEDIATE")
        await store.put("key", {"a": "1"}, 600)


async def test_a_full_disk_is_named_and_loses_nothing(opened):
    store, inbox = await opened()
    long = message("a", text="x" * 100_000)
    await store._database.rows("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match=r"full\. Free some space"):
        await inbox.put(LANE, long)
    await store._database.rows("PRAGMA max_page_count = 100000")
    assert await inbox.put(LANE, long) is Admission.STORED


@pytest.fixture
def flushes(monkeypatch):
    """The content of each file as it is flushed. A flush ends only while `flushes.allowed` is set."""

    class Flushes(list):
        allowed = threading.Event()

    def fsync(descriptor):
        flushes.append(os.pread(descriptor, 1 << 26, 0))
        flushes.allowed.wait(60)

    flushes = Flushes()
    monkeypatch.setattr(os, "fsync", fsync)
    yield flushes
    flushes.allowed.set()


async def test_a_burst_of_questions_is_on_disk_before_any_is_confirmed_in_two_flushes(opened, flushes, monkeypatch):
    monkeypatch.setattr(sqlite.fsync, "FLUSH_DELAY_SECONDS", 600)
    store, inbox = await opened()
    first = asyncio.create_task(inbox.put(LANE, message("a", text="the first")))
    await until(lambda: flushes)
    burst = [asyncio.create_task(inbox.put(LANE, message(f"m{n}", text=f"burst {n}."))) for n in range(200)]
    while await inbox.waiting() < 201:
        await asyncio.sleep(0)
    await store.put("others", {"go": "on"}, 600)
    assert not any(put.done() for put in [first, *burst])
    flushes.allowed.set()
    assert set(await asyncio.gather(first, *burst)) == {Admission.STORED}
    before, after = flushes
    assert b"the first" in before and b"burst" not in before
    assert all(f"burst {n}.".encode() in after for n in range(200))


async def test_other_writes_reach_the_disk_without_being_waited_for(opened, flushes):
    store, _ = await opened()
    await store.put("key", {"a": "a reminder"}, 600)
    await until(lambda: any(b"a reminder" in content for content in flushes))
    flushes.allowed.set()


async def test_a_question_is_not_confirmed_if_the_disk_fails(opened, monkeypatch):
    def fsync(descriptor):
        raise OSError(errno.EIO, "Input/output error")

    _, inbox = await opened()
    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(StoreError, match=r"Input/output error\. Check that its disk"):
        await inbox.put(LANE, message("a"))


async def test_work_does_not_grow_with_what_is_stored(opened):
    store, inbox = await opened()

    async def instructions_for_a_turn(name):
        steps = []
        store._database._connection.set_progress_handler(lambda: steps.append(1), 1)
        await inbox.put(LANE, message(name))
        await store.put(name, {"a": "1"}, 600)
        await store.read(name)
        await store.remove(name, "a")
        await drain(inbox, 1)
        store._database._connection.set_progress_handler(None, 1)
        return len(steps)

    empty = await instructions_for_a_turn("a")
    await asyncio.gather(*(inbox.put(LANE, message(f"m{n}")) for n in range(1000)))
    assert await instructions_for_a_turn("b") < 3 * empty


async def test_a_newer_format_is_refused_untouched(path, opened):
    with outsider(path) as other:
        other.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(SetupError, match=r"format 2.*Upgrade Footnote"):
        await opened()
    assert path.read_bytes() == before


async def test_a_damaged_file_fails_the_check_with_its_fix(path):
    path.write_text("not a database" * 100)
    [check] = await check_storage(Settings())
    assert not check.ok
    assert "footnote import" in check.detail


async def test_a_folder_that_cannot_be_made_names_the_setting(tmp_path, opened):
    (tmp_path / "file").touch()
    with pytest.raises(SetupError, match="FOOTNOTE_DATA_DIR"):
        await opened(data_dir=tmp_path / "file" / "data")


def test_an_infinite_number_is_stored_and_read_back():
    endless = replace(message("1"), sent_at=math.inf)
    assert codec.decode(type(endless), codec.encode(endless)) == endless
