"""Exporting and importing backups."""

import fcntl
import gzip
import random
import signal
import time
from dataclasses import replace

import pytest

from agent_core.settings import Settings, SetupError
from agent_core.store import Admission, open_storage
from agent_core.store.backup import BackupCounts, export_backup, import_backup
from tests.standins.loopback import until
from tests.standins.process import footnote, output_of
from tests.store.messages import LANE, drain, message, next_ticket


@pytest.fixture
async def backup(tmp_path):
    settings = Settings(data_dir=tmp_path / "source", discord_token="a-pasted-token")
    async with open_storage(settings) as (store, inbox):
        await store.put("memory", {"1": "é\u2028😀\r\n", "2": ""}, 6000)
        await store.add("quota", "n", 7, 600)
        await inbox.put(LANE, message("done"))
        await drain(inbox, 1)
        for name in ("z", "y", "x"):
            await inbox.put(LANE, message(name, "t", route="an-interaction-token", text="use a-pasted-token"))
        await next_ticket(inbox)
    assert await export_backup(settings, tmp_path / "backup") == BackupCounts(records=2, messages=3)
    return tmp_path / "backup"


async def test_everything_moves_to_redis_and_back(backup, redis_server, tmp_path, opened):
    on_redis = Settings(redis_url=redis_server.url)
    await import_backup(on_redis, backup)
    await export_backup(on_redis, backup)
    await import_backup(Settings(), backup)
    for store, inbox in (await opened(), await opened(redis_url=redis_server.url)):
        assert await store.read("memory") == {"1": "é\u2028😀\r\n", "2": ""}
        assert time.time() + 5000 < await store.expiry("memory") < time.time() + 6000
        assert await store.add("quota", "n", 1, 600) == 8
        assert await inbox.put(LANE, message("done")) is Admission.REPEATED
        assert await drain(inbox, 3) == ["z", "y", "x"]


async def test_importing_again_undoes_nothing(backup, store, inbox):
    await import_backup(Settings(), backup)
    await store.add("quota", "n", 1, 60_000)
    await drain(inbox, 1)
    assert await import_backup(Settings(), backup) == BackupCounts(0, 0)
    assert await store.get("quota", "n") == "8"
    assert await store.expiry("quota") > time.time() + 50_000
    assert await inbox.waiting() == 2


async def test_what_has_expired_since_is_left_out(backup, monkeypatch):
    later = time.time() + 1000
    monkeypatch.setattr(time, "time", lambda: later)
    assert await import_backup(Settings(), backup) == BackupCounts(records=1, messages=3)


async def test_a_large_store_moves_whole(store, inbox, tmp_path):
    for n in range(450):
        await inbox.put(LANE, message(f"m{n}", thread=f"t{n % 7}"))
    await export_backup(Settings(), tmp_path / "backup")
    target = Settings(redis_url=None, data_dir=tmp_path / "target")
    await import_backup(target, tmp_path / "backup")

    async def threads(inbox):
        messages = [replace(waiting, expires=0) for waiting in await inbox.messages()]
        return sorted(messages, key=lambda waiting: waiting.message.thread.key)

    async with open_storage(target) as (_, moved):
        assert await moved.waiting() == 450
        assert await threads(moved) == await threads(inbox)


def test_a_backup_is_private_and_holds_no_secret(backup):
    assert backup.stat().st_mode & 0o777 == 0o600
    assert "-token" not in backup.read_text()


async def test_a_backup_resaved_on_windows_still_imports(backup):
    backup.write_bytes(b"\xef\xbb\xbf" + backup.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    assert await import_backup(Settings(), backup) == BackupCounts(records=2, messages=3)


async def test_any_damage_is_refused_before_anything_changes(backup):
    whole, chance = backup.read_bytes(), random.Random(1)
    lines = whole.splitlines(keepends=True)
    places = chance.sample(range(len(lines[0]), len(whole) - 1), 40)
    for damaged in (
        *(whole[:place] for place in places),
        *(whole[:place] + bytes([whole[place] ^ 1 << place % 8]) + whole[place + 1 :] for place in places),
        *(b"".join(lines[:n] + lines[n + 1 :]) for n in range(1, len(lines))),
        whole + whole,
    ):
        backup.write_bytes(damaged)
        with pytest.raises(SetupError, match="damaged or cut short"):
            await import_backup(Settings(), backup)
    assert not Settings().data_dir.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"footnote_backup": 2}\n', "format 2.*Upgrade Footnote"),
        (b"", "not a file that"),
        (b"[1]", "not a file that"),
        (gzip.compress(b"{}", mtime=0), "unpack it"),
        (None, "No such file"),
    ],
)
async def test_another_kind_of_file_is_refused_with_the_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    with pytest.raises(SetupError, match=cause):
        await import_backup(Settings(), tmp_path / "file")


async def test_export_replaces_nothing_but_a_backup(tmp_path):
    (tmp_path / ".env").write_text("A=1")
    for path in (tmp_path / ".env", tmp_path, Settings().data_dir / "footnote.db"):
        with pytest.raises(SetupError, match="left alone"):
            await export_backup(Settings(), path)
    with pytest.raises(SetupError, match="cannot be written"):
        await export_backup(Settings(), tmp_path / "missing" / "backup")
    assert (tmp_path / ".env").read_text() == "A=1"


async def test_a_failed_export_leaves_the_last_backup(backup, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = backup.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(SetupError, match="No space left"):
        await export_backup(Settings(), backup)
    assert backup.read_bytes() == before
    assert not list(backup.parent.glob(".*"))


async def test_what_a_killed_export_left_goes_at_the_next_and_a_running_one_keeps_its_file(backup):
    left, running = backup.with_name(".footnote-export-1"), backup.with_name(".footnote-export-2")
    left.write_text("half")
    with running.open("wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        await export_backup(Settings(), backup.with_name("another day"))
    assert list(backup.parent.glob(".*")) == [running]


async def test_sigterm_leaves_no_part_of_an_export(tmp_path, redis_server):
    fill = "for i = 1, 50000 do redis.call('HSET', KEYS[1] .. i, 'a', 1) end"
    redis_server.command("EVAL", fill, 1, "{footnote}:record:")
    async with footnote("export", str(tmp_path / "out"), env={"REDIS_URL": redis_server.url}) as running:
        await until(lambda: list(tmp_path.glob(".footnote-export-*")), timeout=60)
        running.signal(signal.SIGTERM)
        assert await running.wait() != 0
    assert [file.name for file in tmp_path.iterdir() if file.is_file()] == []


async def test_the_commands_say_what_they_did(backup, tmp_path):
    env = {"FOOTNOTE_DATA_DIR": tmp_path / "target"}
    assert "New waiting messages: 3" in await output_of("import", str(backup), env=env, forked=True)
    assert "Records: 2" in await output_of("export", str(backup), env=env, forked=True)
    async with footnote("import", "missing", env=env, forked=True) as running:
        assert await running.wait() == 1
        assert running.log == "missing cannot be read: No such file or directory.\n"
