"""The draft that shows while an answer is being written."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Self

from agent_core.conversation import (
    AnswerText,
    Button,
    Display,
    Observation,
    PlatformError,
    Reply,
    Retraction,
    Step,
    ToolCall,
    TraceStep,
    TurnLost,
)
from agent_core.grounding.citations import safe_draft
from agent_core.offload import in_background, threaded

log = logging.getLogger(__name__)

LATE_SECONDS = 0.05
MOST_SKIPPED = 4
SHORT_CHARS = 2_000  # checking a draft up to this long is too quick to be worth a thread

_long_draft = threaded(4)(safe_draft)


@dataclass(frozen=True, slots=True)
class DraftProgress:
    """What a draft shows in place of the answer's text, for a turn whose text is not fit to be seen yet."""

    text: str
    status: str
    when_stopped: str  # the text that stays if the turn is stopped


class Draft:
    """The agent's steps so far, as a reply."""

    def __init__(self, turn: str, redact: Callable[[str], str]) -> None:
        self.trace: list[TraceStep] = []
        self.traced = False
        self.source_numbers: set[int] = set()
        self.changed = asyncio.Event()
        self.revealed = asyncio.Event()  # until then nothing shows, since Footnote may yet stay silent
        self._stop = Button("stop", "Stop", turn)
        self._redact = redact
        self._pieces: list[str] = []
        self._doing: dict[str, str] = {}
        self._waiting: dict[str, str] = {}  # by id, the status of each call that waits for approval
        self._progress: DraftProgress | None = None

    def add(self, step: Step) -> None:
        match step:
            case AnswerText():
                self._pieces.append(step.text)
                self._doing.clear()
            case Retraction():
                self._pieces.clear()
            case ToolCall():
                if self.trace and not isinstance(self.trace[-1], ToolCall):
                    self._doing.clear()
                self._doing[step.id] = step.status
            case Observation():
                self.source_numbers.update(source.number for source in step.sources)
        if isinstance(step, TraceStep):
            self.trace.append(step)
        self.changed.set()

    def show_status(self, status: str) -> None:
        self._doing = {"": status}
        self.changed.set()

    def show_progress(self, progress: DraftProgress) -> None:
        if progress != self._progress:
            self._progress = progress
            self.changed.set()

    @contextmanager
    def awaiting_approval(self, call: ToolCall) -> Iterator[None]:
        """Within this block, say that the call waits, since its own status would say that it is running."""
        self._waiting[call.id] = f"Waiting for approval to run {call.tool}"
        self.changed.set()
        try:
            yield
        finally:
            self._waiting.pop(call.id, None)
            self.changed.set()

    @property
    def text(self) -> str:
        """What stays on screen if the turn is stopped now."""
        if self._progress:
            return self._progress.when_stopped
        return safe_draft(self._redact("".join(self._pieces)), self.source_numbers)

    async def _written(self) -> str:
        """The answer so far, checked off the event loop if it is long."""
        text, numbers = self._redact("".join(self._pieces)), frozenset(self.source_numbers)
        is_quick = len(text) <= SHORT_CHARS and "\\" not in text  # a formula is slow to read
        return safe_draft(text, numbers) if is_quick else await _long_draft(text, numbers)

    async def reply(self) -> Reply:
        if self._progress:
            text, status = self._progress.text, self._progress.status
        else:
            status = " · ".join(filter(None, self._doing.values()))
            text = await self._written()
        status = next(iter(self._waiting.values()), status)
        trace = tuple(map(self._as_shown, self.trace)) if self.traced else ()
        return Reply(text, draft=True, status=status, trace=trace, buttons=(self._stop,))

    def _as_shown(self, step: TraceStep) -> TraceStep:
        if isinstance(step, ToolCall) and step.id in self._waiting:
            return replace(step, status=self._waiting[step.id])
        return step


class DraftUpdater:
    """Within this block, the screen follows the draft at the platform's pace, from the moment that it is revealed."""

    def __init__(self, display: Display, draft: Draft, seconds: float) -> None:
        self._display = display
        self._draft = draft
        self._seconds = seconds
        self._sending = asyncio.Lock()

    async def __aenter__(self) -> Self:
        self._task = in_background(self._show_drafts())
        return self

    async def __aexit__(self, kind: object, *_: object) -> None:
        try:
            if kind is not asyncio.CancelledError:
                await self._sending.acquire()  # a draft cut off in flight could land after the final reply
        finally:
            self._task.cancel()
            del self._task  # its traceback leads back here, and that cycle would keep the whole turn in memory

    async def _show_drafts(self) -> None:
        await self._draft.revealed.wait()
        with suppress(TurnLost):
            while True:
                self._draft.changed.clear()
                reply = await self._draft.reply()
                async with self._sending:
                    try:
                        await self._display.update(reply)
                    except PlatformError as error:
                        log.debug("A draft was dropped: %s", error)
                await self._pause()
                await self._draft.changed.wait()

    async def _pause(self) -> None:
        """Wait between drafts, and wait longer if the sleep overran.

        That means that the process is overloaded, and final answers need its time more than drafts do.
        """
        for _ in range(MOST_SKIPPED + 1):
            due = time.monotonic() + self._seconds
            await asyncio.sleep(self._seconds)
            if time.monotonic() < due + LATE_SECONDS:
                return
