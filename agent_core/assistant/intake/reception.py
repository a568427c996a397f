"""The core's front door: every event that an adapter reports comes in here."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from weakref import WeakValueDictionary

from agent_core.assistant.commands import press
from agent_core.assistant.commands.removal import remove_by_reaction
from agent_core.assistant.feedback.rating import rate_by_reaction
from agent_core.assistant.intake.admission import admit, enqueue, tell_within_rate
from agent_core.assistant.intake.catch_up import CatchUp
from agent_core.assistant.intake.edits import admit_edit
from agent_core.assistant.intake.forgetting import follow_revision, forget_place
from agent_core.assistant.intake.homes import note_joined, note_start
from agent_core.assistant.services import TERMINAL, Services
from agent_core.conversation import Action, Event, Message, NotStored, Reaction
from agent_core.conversation.events import PlaceDeleted
from agent_core.store import StoreError

log = logging.getLogger(__name__)


class Reception:
    """A `Receiver`."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._catch_ups: dict[str, tuple[CatchUp, asyncio.Task[None]]] = {}

    async def receive(self, event: Event) -> bool:
        with _storing():
            match event:
                case Message():
                    async with self._in_order(event.thread.key):
                        return await self._admit_after_missed(event)
                case Reaction():
                    async with self._in_order(event.post):
                        await rate_by_reaction(self._services, event)
                        await remove_by_reaction(self._services, event)
                    return False
                case Action():
                    return await self._act(event)
                case PlaceDeleted():
                    await forget_place(self._services, event.place)
                    return False

    async def started_in(self, servers: Sequence[str]) -> None:
        with _storing():
            await note_start(self._services, servers)

    async def joined(self, server: str, name: str) -> None:
        with _storing():
            await note_joined(self._services, server, name)

    def connected(self, platform: str) -> None:
        if platform == TERMINAL:
            return
        if platform in self._catch_ups:
            self._catch_ups[platform][1].cancel()
        catch_up = CatchUp(self._services, platform, self._admit)
        self._catch_ups[platform] = catch_up, self._services.background.start(catch_up.run())

    def close(self) -> None:
        for _, task in self._catch_ups.values():
            task.cancel()

    def _in_order(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    async def _admit_after_missed(self, message: Message) -> bool:
        if message.thread.platform not in self._catch_ups:
            return await self._admit(message)
        catch_up, _ = self._catch_ups[message.thread.platform]
        try:
            await catch_up.ahead_of(message)
            return await self._admit(message)
        except StoreError:
            catch_up.missed(message)
            raise

    async def _admit(self, message: Message) -> bool:
        if not message.author.is_bot:
            return await (admit_edit if message.edited_at else admit)(self._services, message)
        if message.edited_at:  # a bot is never answered, but what it said may have been read
            await follow_revision(self._services, message)
        return False

    async def _act(self, action: Action) -> bool:
        sequel = await press(self._services, action)
        if isinstance(sequel, Message):
            return await enqueue(self._services, sequel)
        return await tell_within_rate(self._services, action.origin, sequel)


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        log.error("An event could not be stored, so it is not acknowledged. %s", error)
        raise NotStored(str(error)) from None
