"""The input loops that can be given to `Terminal` as `talk`: an interactive prompt, piped lines, or one question."""

import asyncio
import re
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress

from prompt_toolkit import ANSI, PromptSession
from prompt_toolkit.patch_stdout import patch_stdout

from agent_core.offload import in_background, threaded
from bots.terminal.platform import Terminal

GREETING = "Ask anything, /attach a file, or type help. + and - rate an answer, Ctrl-C stops it, and Ctrl-D leaves."
_LEAVE = re.compile(r"\s*/?(exit|quit)[.!]?\s*", re.IGNORECASE)


class _Interrupt(Exception):
    """Ctrl-C at the prompt. A KeyboardInterrupt would end the event loop."""


async def typed(terminal: Terminal) -> None:
    """Read from an interactive prompt.

    The prompt stays up under the draft, so that a follow-up, `stop` or `approve` can be typed in mid-turn.
    """
    screen = terminal.screen
    screen.say(GREETING + "\n", "dim")

    def draft_and_prompt() -> ANSI:
        with screen.console.capture() as capture:
            screen.console.print(screen.drawing())
        return ANSI(capture.get() + "\x1b[1m> \x1b[0m")

    session = PromptSession[str](draft_and_prompt, erase_when_done=True, interrupt_exception=_Interrupt)
    screen.redraw = session.app.invalidate
    unfinished = ""
    with patch_stdout(raw=True):
        while True:
            try:
                default, unfinished = unfinished, ""
                line = await session.prompt_async(default=default, set_exception_handler=False)
            except _Interrupt:
                if terminal.replies.awaited:
                    unfinished = session.default_buffer.text
                    await terminal.stop()
                elif not session.default_buffer.text:
                    screen.say("Ctrl-D leaves.", "dim")
            except EOFError:
                break
            else:
                if _LEAVE.fullmatch(line):
                    break
                screen.say(f"> {line}", "bold")
                await terminal.enter(line)
    if terminal.replies.awaited:
        screen.say("Leaving after this answer.", "dim")
        await _answered(terminal)


async def piped(terminal: Terminal) -> None:
    """Read lines from standard input. Each line waits for the answer to the line before."""
    async for line in _lines():
        if _LEAVE.fullmatch(line):
            return
        if line.strip() and terminal.screen.console.is_terminal:
            terminal.screen.say(f"> {line.strip()}", "bold")
        await terminal.enter(line)
        await _answered(terminal)
        if terminal.interrupted or terminal.screen.closed:
            return


async def once(question: str, terminal: Terminal) -> None:
    await terminal.ask(question)
    await _answered(terminal)


async def _answered(terminal: Terminal) -> None:
    """Wait for the replies, with no prompt up. Ctrl-C stops the turn, and a second Ctrl-C does not wait for that."""
    replies, reader = terminal.replies, None
    with terminal.screen.live(), _noting_interrupt(terminal):
        stopped = False
        try:
            while replies.awaited:
                replies.changed.clear()
                if terminal.interrupted and not stopped:
                    stopped = True
                    await terminal.stop()
                elif replies.offering("approve") and not (sys.stdin.isatty() and terminal.screen.console.is_terminal):
                    terminal.screen.say("No one is at the keyboard, so it is denied.", "dim")
                    await terminal.press("deny")
                else:
                    # The keyboard is left alone unless it is needed: what is typed ahead belongs to the shell.
                    if replies.offering("approve") and not reader:
                        reader = in_background(_read_approvals(terminal))
                    await replies.changed.wait()
        finally:
            if reader:
                reader.cancel()


async def _read_approvals(terminal: Terminal) -> None:
    async for line in _lines():
        if not await terminal.press(line):
            terminal.screen.say("Type approve or deny.", "bold")
    await terminal.press("deny")


@contextmanager
def _noting_interrupt(terminal: Terminal) -> Iterator[None]:
    loop = asyncio.get_running_loop()

    def note(*_: object) -> None:
        signal.signal(signal.SIGINT, earlier)
        terminal.interrupted = True
        loop.call_soon_threadsafe(terminal.replies.changed.set)

    earlier = signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, earlier)


async def _lines() -> AsyncIterator[str]:
    """Standard input, until it ends or the terminal has gone."""
    stdin = open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: SIM115, ASYNC230

    with suppress(OSError):
        while line := await threaded(1)(stdin.readline)():
            yield line
