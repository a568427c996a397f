"""Runs git as a child process, with a time limit."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from agent_core.retrieval.connectors.base import OriginDown

CLONE_SECONDS = 600


class GitFailed(Exception):
    """The text is what git said, which may hold the address's password."""


async def git(
    *arguments: str, inside: Path | None = None, seconds: float = CLONE_SECONDS, env: Mapping[str, str] = os.environ
) -> str:
    """Run git and return its output. Raises `GitFailed` or `OriginDown`.

    It is given no terminal, so it cannot wait for a password.
    """
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *(["-C", str(inside)] if inside else []),
            *arguments,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            env={**env, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
            start_new_session=True,
        )
    except FileNotFoundError:
        on_heroku = "Add the buildpack heroku-community/apt, and a file named Aptfile that holds the line git."
        fix = on_heroku if "DYNO" in os.environ else "Install it."
        raise OriginDown(f"git is not installed on this machine. {fix}") from None
    try:
        async with asyncio.timeout(seconds):
            printed, said = await process.communicate()
    except TimeoutError:
        raise OriginDown(f"git could not clone it: it took more than {seconds} s.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            await process.wait()
    if process.returncode:
        raise GitFailed(said.decode(errors="replace"))
    return printed.decode(errors="replace")
