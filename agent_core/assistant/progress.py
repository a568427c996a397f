"""How far a turn has come. It is stored, so that whoever takes the turn up next carries on instead of repeating."""

import json
from collections.abc import Awaitable, Callable

from agent_core.assistant.services import Services
from agent_core.conversation import Message
from agent_core.learning.answers import DAY, link_post

LIFETIME = 2 * DAY
ANSWER = ""  # the name of a turn's main reply


def progress_key(turn: str) -> str:
    return f"turn:{turn}"


class Progress:
    def __init__(
        self, services: Services, message: Message, fields: dict[str, str], confirm: Callable[[], Awaitable[None]]
    ) -> None:
        self.services = services
        self.message = message
        self.confirm = confirm  # raises `TurnLost` unless the turn is still this worker's
        self.resumed = bool(fields)
        self.attempts = int(fields.get("attempts") or 0)  # earlier ones that ended in a crash or a freeze
        self._fields = fields

    def get(self, name: str) -> str:
        return self._fields.get(name, "")

    async def save(self, **fields: str) -> None:
        await self.confirm()
        await self.services.store.put(progress_key(self.message.turn), fields, LIFETIME)
        self._fields |= fields

    async def begin(self) -> None:
        await self.save(attempts=str(self.attempts + 1))

    async def hand_back(self) -> None:
        """An orderly shutdown does not count against the question."""
        await self.save(attempts=str(self.attempts))

    async def settle(self, name: str, value: str) -> str:
        """The value that the first attempt chose, for a choice that would come out differently a second time."""
        if name not in self._fields:
            await self.save(**{name: value})
        return self._fields[name]

    async def finish(self) -> None:
        """Drop all that the turn held, and leave a mark in case the inbox hands the message out again."""
        await self.save(**dict.fromkeys(self._fields.keys() - {"done"}, ""), done="yes")


class StoredReceipt:
    """The `Receipt` of one of a turn's replies."""

    def __init__(self, progress: Progress, name: str) -> None:
        self._progress = progress
        self._name = name
        self.key = f"{progress.message.key}:{name}" if name else progress.message.key
        self.resumed = progress.resumed
        posts, self.state = json.loads(progress.get(f"receipt {name}") or '[[], ""]')
        self.posts: tuple[str, ...] = tuple(posts)

    async def confirm(self) -> None:
        await self._progress.confirm()

    async def record(self, posts: tuple[str, ...], state: str = "") -> None:
        services, message = self._progress.services, self._progress.message
        if self._name == ANSWER:
            for post in {*posts} - {*self.posts}:
                await link_post(
                    services.store, message.thread.platform, post, message.turn, services.settings.retention
                )
        await self._progress.save(**{f"receipt {self._name}": json.dumps([posts, state])})
        self.posts, self.state = posts, state


class PassingReceipt:
    """The `Receipt` of a remark that no other process would take up, such as a refusal."""

    resumed = False

    def __init__(self, key: str) -> None:
        self.key = key
        self.posts: tuple[str, ...] = ()
        self.state = ""

    async def confirm(self) -> None:
        """There is no lease to lose."""

    async def record(self, posts: tuple[str, ...], state: str = "") -> None:
        self.posts, self.state = posts, state
