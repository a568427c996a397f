"""`Terminal`, the adapter's entry point. It implements `Platform`, and turns typed input into events."""

import getpass
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self
from uuid import uuid4

from tzlocal import get_localzone_name

from agent_core.conversation import (
    Action,
    Attachment,
    Audience,
    Author,
    Check,
    Display,
    Message,
    NotStored,
    Receipt,
    Receiver,
    ThreadId,
)
from bots.terminal import attachments
from bots.terminal.display import Replies, TerminalDisplay
from bots.terminal.render import KEYS
from bots.terminal.screen import Screen

_APPROVALS = {"y": "approve", "yes": "approve", "n": "deny", "no": "deny"}


def _local_user() -> Author:
    user, timezone = "you", ""
    with suppress(KeyError, OSError):  # a container's user may have no name
        user = getpass.getuser()
    with suppress(LookupError, ValueError):
        timezone = get_localzone_name() or ""
    return Author(user, user, timezone)


class Terminal:
    """A platform with one person on it.

    `talk` reads that person's input and calls `enter`, `ask`, `press` and `stop`. Listening ends when it returns. With
    `withhold`, a turn's answer is not printed, but left in `replies.answer`.
    """

    name = "terminal"
    draft_seconds = 0.05
    longest_answer = sys.maxsize
    open_to_strangers = False
    person_ids = ""  # no admin is reached here, since the operator has the log

    def __init__(
        self,
        screen: Screen,
        talk: Callable[["Terminal"], Awaitable[None]],
        *,
        thread: str = "",
        trace: bool | None = None,
        withhold: bool = False,
        files: Sequence[Path] = (),
    ) -> None:
        self.lane = f"terminal-{uuid4().hex}"
        self.screen = screen
        self.replies = Replies()
        self.interrupted = False  # by Ctrl-C, with no prompt to return to
        self._talk = talk
        self._thread = ThreadId(self.name, "", thread or uuid4().hex)
        self._author = _local_user()
        self._trace = trace
        self._withhold = withhold
        self._attached = [attachments.from_path(path) for path in files]  # for the next question
        self._receiver: Receiver

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        pass

    async def listen(self, receiver: Receiver) -> None:
        self._receiver = receiver
        receiver.connected(self.name)
        await self._talk(self)

    async def describe(self, message: Message) -> Message:
        return message

    async def history(self, thread: ThreadId, after: float = 0) -> list[Message]:
        return []

    async def fetch(self, attachment: Attachment, limit: int) -> bytes:
        return await attachments.read(attachment, limit)

    def show(self, message: Message, audience: Audience, receipt: Receipt) -> Display:
        is_turn = receipt.key == message.key
        return TerminalDisplay(self.screen, self.replies, receipt.key, is_turn, withheld=is_turn and self._withhold)

    async def check(self) -> list[Check]:
        return []

    async def enter(self, line: str) -> None:
        """Handle a typed line: a word that presses a button, a file to attach, or else a message."""
        if not line.strip() or await self.press(line) or self._attach(line.strip()):
            return
        if line.strip() in KEYS.values():
            self.screen.say("There is no answer to rate yet.", "dim")
        else:
            await self.ask(line.strip())

    async def ask(self, text: str) -> None:
        files, self._attached = tuple(self._attached), []
        await self._send(replace(self._message(text), trace=self._trace, attachments=files))

    async def stop(self) -> None:
        await self._send(Action("stop", "", self._message("")))

    async def press(self, word: str) -> bool:
        """Press the button that a word stands for, and say whether there was one."""
        word = word.strip().lower().rstrip(".!")
        if not (offer := self.replies.offering(_APPROVALS.get(word, word))):
            return False
        key, button = offer
        self.replies.withdraw(key)
        unanswered = f"Rated {button.action}." if button.action in KEYS else ""
        await self._send(Action(button.action, button.value, self._message("")), unanswered)
        return True

    def _attach(self, line: str) -> bool:
        try:
            if not (path := attachments.file_named_by(line)):
                return False
            self._attached.append(attachments.from_path(path))
            self.screen.say(f"{path.name} goes with your next question.", "dim")
        except OSError as error:
            self.screen.say(str(error), "dim")
        return True

    def _message(self, text: str) -> Message:
        return Message(uuid4().hex, self._thread, self._author, text, time.time(), direct=True)

    async def _send(self, event: Message | Action, unanswered: str = "") -> None:
        """Report an event, and say `unanswered` if no reply will come."""
        key = (event.origin if isinstance(event, Action) else event).key
        self.replies.awaited.add(key)
        try:
            if await self._receiver.receive(event):
                return
        except NotStored:
            unanswered = "That could not be stored, so it was not taken. Please try again."
        self.replies.finish(key)
        if unanswered:
            self.screen.say(unanswered, "dim")
