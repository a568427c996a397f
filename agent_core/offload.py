"""Runs blocking work off the event loop: in a thread if it is short, or in a killable process for untrusted input.

Use this instead of `asyncio.to_thread`, whose few threads all callers share, and which waits for a hung one at exit.
"""

import asyncio
import contextvars
import faulthandler
import functools
import logging
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, ParamSpec, TypeVar, cast

log = logging.getLogger(__name__)

P = ParamSpec("P")
R = TypeVar("R")

asker: contextvars.ContextVar[str] = contextvars.ContextVar("asker", default="")  # whose work it is, for fair queuing

IDLE_SECONDS = 60  # a process with no work for so long ends, and gives its memory back
LINGER_SECONDS = 1  # an idle thread is kept this long, since starting one blocks the event loop until it is scheduled

# The variables that a child process inherits. Whole names only: the prefix LANG would also pass LANGCHAIN_API_KEY.
_INHERITED = re.compile(
    "PATH|HOME|TMPDIR|TMP|TEMP|XDG_[A-Z]+_(HOME|DIRS?)|LANG|LANGUAGE|LC_[A-Z]+|LOCALE_ARCHIVE|TZ|TZDIR|"
    "PYTHON(PATH|HOME|USERBASE|NOUSERSITE|PLATLIBDIR|DONTWRITEBYTECODE|PYCACHEPREFIX|UTF8|TZPATH|HASHSEED)|"
    "LD_LIBRARY_PATH|LD_PRELOAD|DYLD_(FALLBACK_)?(LIBRARY|FRAMEWORK)_PATH|NIX_LD|NIX_LD_LIBRARY_PATH|GLIBC_TUNABLES|"
    "MPLCONFIGDIR|FONTCONFIG_(FILE|PATH)|SYSTEMROOT|WINDIR|USERPROFILE|(LOCAL)?APPDATA"
)
# These libraries would start a thread for each core, and every thread's stack counts towards the limit on memory.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "RAYON_NUM_THREADS"), "1")
_STARTED = "<started>"  # a child writes this to stderr once it is running, to separate start-up errors from later ones
_EXIT_MEMORY, _EXIT_IMPORT = 71, 72


class Overrun(Exception):
    """A child process ran out of time or memory, or crashed. The text completes "It …", as in "took more than 20 s"."""


class StartFailure(Overrun):
    """The process or one of its libraries could not be loaded, so the host is at fault and not the input."""

    def __str__(self) -> str:
        return "failed because of a fault on my server, which is in its log"


def in_background(work: Coroutine[Any, Any, R]) -> asyncio.Task[R]:
    """Start a task that logs its exception if it fails. The caller must keep a reference to it."""

    def ended(task: asyncio.Task[R]) -> None:
        if not task.cancelled() and (error := task.exception()):
            log.error("Background work failed.", exc_info=error)

    task = asyncio.create_task(work)
    task.add_done_callback(ended)
    return task


class _FairThreadPool:
    """Up to `width` daemon threads, which end soon after they become idle.

    Jobs are queued by `asker` and served round-robin, and one asker can occupy at most half of the threads.
    """

    def __init__(self, width: int) -> None:
        self._idle, self._share = width, (width + 1) // 2
        self._resting = 0
        self._lock = threading.Condition()
        self._waiting: dict[str, deque[tuple[Future[Any], Callable[[], Any]]]] = {}
        self._running = Counter[str]()

    async def run(self, work: Callable[[], R]) -> R:
        future: Future[R] = Future()
        with self._lock:
            queue = self._waiting.setdefault(asker.get(), deque())
            while queue and queue[0][0].cancelled():  # cancelled jobs would otherwise pile up behind hung threads
                queue.popleft()
            queue.append((future, functools.partial(contextvars.copy_context().run, work)))
            self._lock.notify()
            if self._idle and self._resting < sum(map(len, self._waiting.values())):
                threading.Thread(target=self._drain, daemon=True).start()
                self._idle -= 1
        return await asyncio.wrap_future(future)

    def _next(self) -> list[str]:
        """The asker to serve next, in a list that is empty if there is none. The asker "" has no limit."""
        return next(([each] for each in self._waiting if not each or self._running[each] < self._share), [])

    def _drain(self) -> None:
        while True:
            with self._lock:
                self._resting += 1
                turn = self._lock.wait_for(self._next, LINGER_SECONDS)
                self._resting -= 1
                if not turn:
                    self._idle += 1
                    return
                [whose] = turn
                future, work = self._waiting[whose].popleft()
                self._running[whose] += 1
                if not self._waiting[whose]:
                    del self._waiting[whose]
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except StopIteration as error:  # which an asyncio future refuses to hold
                    future.set_exception(RuntimeError(error))
                except BaseException as error:
                    future.set_exception(error)
            with self._lock:
                self._running -= Counter([whose])
                if whose in self._waiting:  # to the back of the line
                    self._waiting[whose] = self._waiting.pop(whose)
            del future, work  # an idle thread would otherwise keep a file's bytes in memory


def threaded(width: int) -> Callable[[Callable[P, R]], Callable[P, Coroutine[Any, Any, R]]]:
    """Make a blocking function awaitable, on threads of its own, at most `width` calls at once."""
    pool = _FairThreadPool(width)

    def decorate(function: Callable[P, R]) -> Callable[P, Coroutine[Any, Any, R]]:
        @functools.wraps(function)
        async def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return await pool.run(functools.partial(function, *args, **kwargs))

        return call

    return decorate


class Processes:
    """Up to `width` processes with no secret in their environment, each limited to `megabytes` (on Linux)."""

    def __init__(self, width: int, megabytes: int) -> None:
        self._pool, self._megabytes = _FairThreadPool(width), megabytes
        self._resting: list[tuple[subprocess.Popen[bytes], float]] = []

    async def run(self, seconds: float, function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        """Call a module-level function. Raises what it raises, or `Overrun`. Cancelling this kills the process."""
        cancelled: Future[None] = Future()
        try:
            job = functools.partial(function, *args, **kwargs)
            return cast(R, await self._pool.run(lambda: self._call(job, seconds, cancelled)))
        except asyncio.CancelledError:
            cancelled.set_result(None)
            raise

    def _call(self, job: functools.partial[Any], seconds: float, cancelled: Future[None]) -> object:
        process, started = self._process(), time.monotonic()
        busy = True
        cancelled.add_done_callback(lambda _: process.kill() if busy else None)
        assert process.stdin and process.stdout
        try:
            pickle.dump((seconds, job), process.stdin)
            process.stdin.flush()
            value, error = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            late = time.monotonic() >= started + seconds
            report = _kill_and_read_stderr(process)
            if cancelled.done():
                return None
            raise self._failure(job, process.returncode, report, seconds if late else None) from None
        busy = False
        self._resting.append((process, time.monotonic() + IDLE_SECONDS - 5))
        if error:
            raise error
        return value

    def _process(self) -> subprocess.Popen[bytes]:
        with suppress(IndexError):
            while True:
                process, until = self._resting.pop()
                if time.monotonic() < until and process.poll() is None:
                    return process
                _end(process)
        env = {name: value for name, value in os.environ.items() if _INHERITED.fullmatch(name)}
        program = f"import sys; sys.path += sys.argv[1:]; import {__name__} as o; o._serve({self._megabytes})"
        try:
            return subprocess.Popen(
                [sys.executable, "-P", "-c", program, *sys.path],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=env | _ONE_THREAD,
                start_new_session=True,  # out of reach of the terminal's Ctrl-C
            )
        except OSError as error:
            log.error("No child process could be started (%s). Check the host's limits on processes and memory.", error)
            raise StartFailure from None

    def _failure(self, job: functools.partial[Any], status: int, report: str, timeout: float | None) -> Overrun:
        """Log why a process ended in the middle of a job, and return the error for the caller."""
        name = getattr(job.func, "__qualname__", "a job")  # never its arguments, which hold people's text
        before, started, after = report.partition(_STARTED)
        cause = (after if started else before).strip()[-4000:]
        if not started or status == _EXIT_IMPORT:
            fix = f"Check that {sys.executable} runs and has Footnote's libraries, and reinstall them if not."
            log.error("A child process could not start %s (%s). %s\n%s", name, _describe_exit(status), fix, cause)
            return StartFailure()
        if timeout is not None:
            log.warning("A child process was stopped, since %s took more than %g s.", name, timeout)
            return Overrun(f"took more than {timeout:g} s")
        if status == _EXIT_MEMORY:
            log.warning("A child process was stopped, since %s needed more than %d MB.", name, self._megabytes)
            return Overrun("needed too much memory")
        log.error("A child process crashed in %s (%s).\n%s", name, _describe_exit(status), cause)
        return Overrun("crashed, or needed too much memory")


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


def _kill_and_read_stderr(process: subprocess.Popen[bytes]) -> str:
    """End a process that has stopped answering, and return what it wrote to stderr."""
    assert process.stderr
    with suppress(subprocess.TimeoutExpired):
        process.wait(1)  # for its own exit status, which killing it could replace
    process.kill()
    report = process.stderr.read().decode(errors="replace")
    _end(process)
    return report


def _describe_exit(status: int) -> str:
    if status >= 0:
        return f"exit status {status}"
    hint = ", which is how the host ends a process when memory runs out" if -status == signal.SIGKILL else ""
    return f"signal {-status}, {signal.strsignal(-status)}{hint}"


def _serve(megabytes: int) -> None:
    """The child's main loop. Parsers' warnings and errors may quote the file, so stderr gets only code locations."""
    _limit(megabytes)
    replies, report = os.fdopen(os.dup(1), "wb"), os.fdopen(os.dup(2), "w")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    faulthandler.enable(report, all_threads=False)
    print(_STARTED, file=report, flush=True)
    try:
        while True:
            replies.write(_next_reply())
            replies.flush()
    except MemoryError:
        os._exit(_EXIT_MEMORY)
    except ImportError as error:
        print(f"{type(error).__name__}: {error}", file=report, flush=True)
        os._exit(_EXIT_IMPORT)
    except BaseException as error:  # such as a panic in a library that is written in Rust
        print(*traceback.format_tb(error.__traceback__, -10), type(error).__name__, sep="", file=report, flush=True)
        os._exit(1)


def _limit(megabytes: int) -> None:
    threading.stack_size(2**20)  # for faulthandler's watchdog thread, whose stack `ulimit -s` would otherwise size
    if sys.platform == "linux":
        import resource

        limits = (megabytes << 20, *resource.getrlimit(resource.RLIMIT_DATA))
        lowest = min(limit for limit in limits if limit != resource.RLIM_INFINITY)  # a host's limit is final
        resource.setrlimit(resource.RLIMIT_DATA, (lowest, lowest))
        os.nice(5)


def _next_reply() -> bytes:
    """Wait for a job and run it. faulthandler enforces the deadlines even inside C code, or if the parent is killed."""
    faulthandler.dump_traceback_later(IDLE_SECONDS, exit=True)
    seconds, job = pickle.load(sys.stdin.buffer)
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        return pickle.dumps((job(), None))
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        return pickle.dumps((None, error))


parsers = Processes(4, 1000)  # for files and pages
