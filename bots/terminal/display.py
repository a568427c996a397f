"""Shows replies on the terminal, and tracks which are still awaited and which buttons can be pressed."""

import asyncio
from dataclasses import dataclass, field, replace

from agent_core.conversation import Button, Reply
from bots.terminal.render import KEYS
from bots.terminal.screen import Screen


@dataclass(slots=True)
class Replies:
    awaited: set[str] = field(default_factory=set)  # the keys of messages whose replies are still to come
    offers: dict[str, Reply] = field(default_factory=dict)  # replies that have buttons, oldest first
    answer: Reply | None = None  # the last turn's
    changed: asyncio.Event = field(default_factory=asyncio.Event)

    def offering(self, word: str) -> tuple[str, Button] | None:
        """The newest button that a typed word presses, with its reply's key."""
        offered = ((key, button) for key, reply in reversed(self.offers.items()) for button in reply.buttons)
        return next(((key, button) for key, button in offered if KEYS.get(button.action, button.action) == word), None)

    def offer(self, key: str, reply: Reply) -> None:
        if reply.buttons:
            self.offers[key] = replace(reply, pictures=(), files=(), trace=())
        else:
            self.offers.pop(key, None)
        self.changed.set()

    def withdraw(self, key: str) -> None:
        """Remove a reply's buttons, except the rating buttons, since a rating can be changed."""
        reply = self.offers[key]
        self.offer(key, replace(reply, buttons=tuple(button for button in reply.buttons if button.action in KEYS)))

    def finish(self, key: str) -> None:
        self.awaited.discard(key)
        self.changed.set()


@dataclass(slots=True)
class TerminalDisplay:
    """Shows one reply. What has been printed cannot be edited, so each update prints only what is new."""

    screen: Screen
    replies: Replies
    key: str
    is_turn: bool
    withheld: bool  # the finished reply is left for the caller to show
    can_amend: bool = False
    _steps: int = 0
    _shown: Reply | None = None

    async def update(self, reply: Reply) -> None:
        self.screen.trace(reply.trace[self._steps :])
        self._steps = max(self._steps, len(reply.trace))
        self.screen.draft(self.key, reply if reply.draft else None)
        if reply.draft:
            return
        if self.is_turn:
            self.replies.answer = reply
        if not self.withheld:
            self._write(reply)
        self.replies.offer(self.key, reply)

    def _write(self, reply: Reply) -> None:
        earlier, self._shown = self._shown, reply
        if earlier and earlier.text == reply.text:
            if reply.notes != earlier.notes:
                for note in reply.notes:
                    self.screen.say(note, "dim")
        else:
            self.screen.reply(reply)
            self.screen.say("")

    async def close(self) -> None:
        self.screen.draft(self.key, None)
        self.replies.finish(self.key)
