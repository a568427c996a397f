"""What is particular to Redis: outages, eviction, durability and its configuration."""

import asyncio
import subprocess

import pytest

from agent_core.settings import Settings, SetupError
from agent_core.store import Admission, StoreError, check_storage, inbox_rules
from agent_core.store.redis import fsync, script_runner
from tests.standins.loopback import until
from tests.standins.redis_server import RedisServer, free_port
from tests.store.messages import LANE, drain, message, names, next_ticket


@pytest.fixture
async def storage(redis_server, opened):
    return await opened(redis_url=redis_server.url, lease_seconds=600)


async def test_a_restart_keeps_records_messages_and_leases(redis_server, storage):
    store, inbox = storage
    await store.add("key", "n", 1, 600)
    await inbox.put(LANE, message("a1", "a"))
    await inbox.put(LANE, message("a2", "a"))
    ticket = await next_ticket(inbox)
    redis_server.stop()
    adding = asyncio.create_task(store.add("key", "n", 1, 600))
    await asyncio.to_thread(redis_server.start)
    assert await adding == 2
    assert await inbox.take([LANE], 9) == []
    assert await inbox.renew([ticket]) == [True]
    await inbox.finish(ticket)
    assert await drain(inbox, 1) == ["a2"]


async def test_an_outage_is_an_error_with_its_fix_and_then_passes(redis_server, storage, monkeypatch):
    store, _ = storage
    monkeypatch.setattr(script_runner, "RETRY_SECONDS", 0)
    redis_server.kill()
    with pytest.raises(StoreError, match="Check that it is running"):
        await store.read("key")
    redis_server.start()
    assert await store.read("key") == {}


async def test_a_call_whose_reply_is_lost_takes_effect_once(redis_server, opened):
    losing = []

    async def relay(reader, writer):
        server_reader, server_writer = await asyncio.open_connection("127.0.0.1", redis_server.port)

        async def forward():
            while data := await reader.read(65536):
                server_writer.write(data)

        forwarding = asyncio.create_task(forward())
        while (data := await server_reader.read(65536)) and not (losing and losing.pop()):
            writer.write(data)
        forwarding.cancel()
        writer.close()
        server_writer.close()

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as proxy:
        store, inbox = await opened(redis_url=f"redis://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        losing.append(True)
        calls = store.add("key", "n", 1, 600), store.claim("key", "a", "1", 600), inbox.put(LANE, message("a"))
        assert await asyncio.gather(*calls) == [1, True, Admission.STORED]
        assert not losing
        losing.append(True)
        assert names(await inbox.take([LANE], 9)) == ["a"]
        assert await store.get("key", "n") == "1"
        redis_server.kill()


async def test_calls_made_together_share_a_round_trip_and_not_a_failure(redis_server, storage):
    store, _ = storage
    await store.put("key", {"word": "one"}, 600)
    redis_server.command("CONFIG RESETSTAT")
    calls = [store.add("key", field, 1, 600) for field in ["word", *["n"] * 99]]
    failure, *totals = await asyncio.gather(*calls, return_exceptions=True)
    assert isinstance(failure, StoreError)
    assert totals == list(range(1, 100))
    assert redis_server.command("INFO", "commandstats")["cmdstat_evalsha"]["calls"] == 1


async def test_a_finished_lane_leaves_no_lasting_key(redis_server, storage):
    _, inbox = storage
    for n in range(9):
        await inbox.put(LANE, message(f"m{n}", n % 2 + 1, "ann"))
    await inbox.put("terminal:gone", message("orphan"), lifetime=0)
    await drain(inbox, 9)
    keys = redis_server.command("KEYS", "*")
    assert all(key.startswith("{footnote}:") for key in keys)
    assert [key for key in keys if redis_server.command("TTL", key) == -1] == ["{footnote}:format"]


@pytest.mark.parametrize("loss", [("FLUSHALL",), ("XGROUP", "DESTROY", "{footnote}:ready:slack", "workers")])
async def test_work_goes_on_after_the_group_is_lost(redis_server, storage, loss):
    _, inbox = storage
    await inbox.put(LANE, message("a"))
    ticket = await next_ticket(inbox)
    redis_server.command(*loss)
    assert await inbox.renew([ticket]) == [False]
    await inbox.put(LANE, message("b"))
    assert "b" in names(await inbox.take([LANE], 9))


async def test_an_evicted_message_does_not_block_its_thread(redis_server, storage, monkeypatch):
    monkeypatch.setattr(inbox_rules, "TAKE_SECONDS", 0.02)
    _, inbox = storage
    await inbox.put(LANE, message("a1", "a"))
    await inbox.put(LANE, message("a2", "a"))
    redis_server.command("DEL", "{footnote}:message:slack:C1:a1")
    assert await drain(inbox, 1) == ["a2"]


async def test_a_full_redis_refuses_a_message_whole_and_can_still_be_emptied(redis_server, storage):
    store, inbox = storage
    await store.put("key", {"a": "1"}, 600)
    await inbox.put(LANE, message("a"))
    ticket = await next_ticket(inbox)
    redis_server.command("CONFIG SET", "maxmemory", 1)
    with pytest.raises(StoreError, match="It is full"):
        await inbox.put(LANE, message("b"))
    await inbox.finish(ticket)
    await store.delete("key")
    redis_server.command("CONFIG SET", "maxmemory", 0)
    assert await inbox.put(LANE, message("b")) is Admission.STORED
    assert await inbox.waiting() == 1


async def test_a_redis_that_cannot_save_is_named(redis_server, storage):
    store, _ = storage
    (redis_server.folder / "dump.rdb").mkdir()
    redis_server.command("CONFIG SET", "save", "3600 1")
    redis_server.command("BGSAVE")
    with pytest.raises(StoreError, match="free some space on its disk"):
        while True:
            await store.put("key", {"a": "1"}, 600)


async def test_settings_that_lose_questions_are_warned_of(redis_server, opened, caplog):
    redis_server.command("CONFIG SET", "maxmemory", "1gb")
    redis_server.command("CONFIG SET", "maxmemory-policy", "volatile-lru")
    redis_server.command("CONFIG SET", "appendonly", "no")
    await opened(redis_url=redis_server.url)
    assert "maxmemory-policy noeviction" in caplog.text
    assert "appendonly yes" in caplog.text
    assert [check.ok for check in await check_storage(Settings(redis_url=redis_server.url))] == [True, False, False]


async def test_a_newer_format_is_refused(redis_server, opened):
    redis_server.command("SET", "{footnote}:format", 2)
    with pytest.raises(SetupError, match=r"format 2.*Upgrade Footnote"):
        await opened(redis_url=redis_server.url)
    assert redis_server.command("DBSIZE") == 1


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("redis://:hunter2@127.0.0.1:{port}", "Correct the user and password"),
        ("redis://127.0.0.1:{port}", "Correct the user and password"),
        ("redis://:right%2Fone@127.0.0.1:{port}/99", "Correct the number"),
        ("redis://:hunter2@127.0.0.1:{port}?sssl=1", "spelling of any option"),
    ],
)
async def test_a_wrong_address_is_told_with_its_fix_and_no_password(tmp_path, opened, url, fix):
    with RedisServer(tmp_path, "--requirepass", "right/one") as server, pytest.raises(SetupError, match=fix) as caught:
        await opened(redis_url=url.format(port=server.port))
    assert "hunter2" not in str(caught.value)


async def test_a_server_that_is_down_at_the_start_is_a_setup_error(redis_server, opened):
    redis_server.stop()
    with pytest.raises(SetupError, match="Check that it is running"):
        await opened(redis_url=redis_server.url)


async def test_a_self_signed_certificate_is_accepted_only_when_the_settings_say_so(tmp_path, opened):
    key, certificate, port = tmp_path / "key", tmp_path / "certificate", free_port()
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    tls = "--tls-port", port, "--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"
    with RedisServer(tmp_path, *tls, "--requirepass", "hunter2"):
        url = f"rediss://:hunter2@127.0.0.1:{port}"
        with pytest.raises(SetupError, match="FOOTNOTE_REDIS_VERIFY=off"):
            await opened(redis_url=url)
        with pytest.raises(SetupError, match="`rediss://` with TLS"):
            await opened(redis_url=url.replace("rediss", "redis"))
        await opened(redis_url=url, redis_verify=False)
        for n, option in enumerate(["ssl_cert_reqs=none", f"ssl_ca_certs={certificate}"]):
            _, inbox = await opened(redis_url=f"{url}?{option}")
            await inbox.put(LANE, message(f"m{n}"))
            assert await drain(inbox, 1) == [f"m{n}"]


async def test_an_idle_worker_sends_one_command_a_wait_and_wakes_for_a_message(redis_server, storage, monkeypatch):
    def commands():
        counts = redis_server.command("INFO", "commandstats")
        return sum(counts[f"cmdstat_{name}"]["calls"] for name in ("evalsha", "xread", "exists", "time"))

    _, inbox = storage
    await inbox.take([LANE], 9)
    monkeypatch.setattr("agent_core.store.redis.inbox.IDLE_SECONDS", 0.01)
    before = commands()
    assert [await inbox.take([LANE], 9) for _ in range(3)] == [[]] * 3
    assert commands() == before + 3
    monkeypatch.setattr("agent_core.store.redis.inbox.IDLE_SECONDS", 2)
    taking = asyncio.create_task(inbox.take([LANE], 9))
    await inbox.put(LANE, message("a"))
    assert names(await taking) == ["a"]


async def test_a_cluster_is_refused_at_the_start(tmp_path, opened):
    def node(name):
        return RedisServer(tmp_path / name, "--cluster-enabled", "yes", "--cluster-port", free_port())

    with node("a") as owner, node("b") as other:
        with pytest.raises(SetupError, match="It is a Redis Cluster"):
            await opened(redis_url=other.url)
        owner.command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        other.command("CLUSTER", "MEET", "127.0.0.1", owner.port, owner.options[-1])
        await until(lambda: "cluster_state:ok" in other.command("CLUSTER", "INFO"), timeout=60)
        with pytest.raises(SetupError, match=f"{owner.port}. It is a Redis Cluster"):
            await opened(redis_url=other.url)


@pytest.mark.parametrize("policy", ["always", "everysec", "no"])
async def test_the_check_fails_unless_a_question_can_be_known_to_be_on_disk(redis_server, policy):
    redis_server.command("CONFIG SET", "appendfsync", policy)
    *_, check = await check_storage(Settings(redis_url=redis_server.url))
    assert check.ok == (policy == "always" or (policy == "everysec" and has_waitaof(redis_server)))
    assert check.ok or "Set `appendfsync always`" in check.detail


def has_waitaof(server):
    return tuple(map(int, server.command("INFO")["redis_version"].split("."))) >= (7, 2)


async def test_questions_share_a_wait_for_a_redis_that_flushes_once_a_second(redis_server, opened, monkeypatch):
    if not has_waitaof(redis_server):
        pytest.skip("needs Redis 7.2")
    redis_server.command("CONFIG SET", "appendfsync", "everysec")
    _, inbox = await opened(redis_url=redis_server.url)
    redis_server.command("CONFIG RESETSTAT")
    await asyncio.gather(*(inbox.put(LANE, message(f"m{n}")) for n in range(200)))
    assert redis_server.command("INFO", "commandstats")["cmdstat_waitaof"]["calls"] == 1
    monkeypatch.setattr(fsync, "WAIT_MILLISECONDS", 10)
    redis_server.command("CONFIG SET", "appendfsync", "no")
    with pytest.raises(StoreError, match="not writing its append-only file"):
        await inbox.put(LANE, message("late"))
