"""Running work in threads and child processes: limits, cancellation and failures."""

import asyncio
import importlib
import os
import sys
import threading
import time

import pytest

from agent_core.offload import Overrun, Processes, StartFailure, asker, in_background, threaded
from tests.standins.loopback import until


def by(person, work):
    async def run():
        asker.set(person)
        return await work

    return asyncio.create_task(run())


async def test_one_askers_hung_work_leaves_a_thread_for_another():
    release, lane = threading.Event(), threaded(2)
    hung = [by("ann", lane(release.wait)()) for _ in range(5)]
    assert await by("bob", lane(abs)(-1)) == 1
    release.set()
    assert await asyncio.gather(*hung) == [True] * 5


async def test_askers_take_turns():
    release, lane, order = threading.Event(), threaded(1), []
    work = [by("ann", lane(release.wait)()), *(by(name, lane(order.append)(name)) for name in ("ann", "ann", "bob"))]
    await asyncio.sleep(0)
    release.set()
    await asyncio.gather(*work)
    assert order == ["bob", "ann", "ann"]


async def test_a_process_is_used_again_passes_on_errors_and_holds_no_secret(monkeypatch):
    secrets = "OPENAI_API_KEY LANGCHAIN_API_KEY TEMPORAL_API_KEY HOMEBREW_GITHUB_API_TOKEN LD_SDK_KEY PYTHON_TOKEN"
    for name in secrets.split():
        monkeypatch.setenv(name, "sk-secret")
    pool = Processes(1, 200)
    first = await pool.run(30, os.getpid)
    with pytest.raises(ValueError, match="invalid literal"):
        await pool.run(30, int, "x")
    assert [name for name in secrets.split() if await pool.run(30, os.getenv, name)] == []
    assert await pool.run(30, os.getpid) == first != os.getpid()


@pytest.mark.parametrize(
    ("job", "cause"), [((0.2, pow, 9, 9**9), "took more than 0.2 s"), ((30, bytearray, 10**9), "too much memory")]
)
async def test_work_past_a_limit_is_ended_and_the_next_runs(job, cause):
    pool = Processes(1, 200)
    with pytest.raises(Overrun, match=cause):
        await pool.run(*job)
    assert await pool.run(30, abs, -1) == 1


async def test_cancelling_kills_the_process_and_is_no_crash(caplog):
    pool = Processes(1, 200)
    first = await pool.run(30, os.getpid)
    work = asyncio.create_task(pool.run(600, time.sleep, 600))
    await until(lambda: not pool._resting)
    work.cancel()
    assert await pool.run(30, os.getpid) != first
    assert not caplog.text


def python_behind(script, folder, monkeypatch):
    """Make child processes start through a shell script."""
    (path := folder / "python").write_text(f'#!/bin/sh\n{script}\nexec "{sys.executable}" "$@"\n')
    path.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(path))


async def test_a_python_that_needs_its_library_path_starts_or_the_log_says_why(tmp_path, monkeypatch, caplog):
    complaint = "libpython3.so: cannot open shared object file"
    python_behind(f'[ -n "$LD_LIBRARY_PATH" ] || {{ echo {complaint} >&2; exit 127; }}', tmp_path, monkeypatch)
    libraries = os.environ.get("LD_LIBRARY_PATH") or str(tmp_path)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    with pytest.raises(StartFailure, match="a fault on my server"):
        await Processes(1, 200).run(30, len, bytes(10**6))
    assert complaint in caplog.text and "exit status 127" in caplog.text
    monkeypatch.setenv("LD_LIBRARY_PATH", libraries)
    assert await Processes(1, 200).run(30, abs, -1) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
async def test_a_process_starts_within_the_hosts_own_limits(tmp_path, monkeypatch):
    import resource

    python_behind("ulimit -d 150000; ulimit -s 1000000", tmp_path, monkeypatch)
    assert await Processes(1, 200).run(30, resource.getrlimit, resource.RLIMIT_DATA) == (150_000 * 1024,) * 2


async def test_a_process_finds_the_modules_that_its_parent_finds(tmp_path, monkeypatch):
    (tmp_path / "vendored.py").write_text("def answer(): return 42")
    monkeypatch.syspath_prepend(tmp_path)
    assert await Processes(1, 200).run(30, importlib.import_module("vendored").answer) == 42


async def test_a_missing_python_or_library_is_logged_and_not_blamed_on_the_input(tmp_path, monkeypatch, caplog):
    with pytest.raises(StartFailure):
        await Processes(1, 200).run(30, importlib.import_module, "no_such_parser")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    with pytest.raises(StartFailure):
        await Processes(1, 200).run(30, abs, -1)
    assert "No module named 'no_such_parser'" in caplog.text and "No such file" in caplog.text


@pytest.mark.parametrize(
    ("end", "cause"),
    [("os.abort()", "signal 6, Abort"), ("raise SystemExit(text)", "SystemExit"), ("os._exit(3)", "exit status 3")],
)
async def test_a_crash_is_logged_with_its_cause_and_none_of_the_input(caplog, end, cause):
    parser = f"import os, sys; print(text, flush=True); print(text * 10**5, file=sys.stderr); {end}"
    with pytest.raises(Overrun, match="crashed"):
        await Processes(1, 200).run(30, exec, parser, {"text": "Ann's salary"})
    assert "crashed in exec" in caplog.text and cause in caplog.text and "salary" not in caplog.text


async def test_a_background_task_that_dies_is_logged(caplog):
    async def fail():
        raise KeyError("lost")

    await asyncio.wait([in_background(fail())])
    assert "Background work failed" in caplog.text and "KeyError" in caplog.text
