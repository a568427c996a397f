"""The inbox on Redis Streams. inbox.lua describes its keys and implements its operations."""

import asyncio
import logging
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress

from agent_core.conversation import Message, ThreadId, codec
from agent_core.store import inbox_rules
from agent_core.store.group_commit import GroupCommit
from agent_core.store.protocols import Admission, StoreError, Ticket, WaitingMessage
from agent_core.store.redis.script_runner import ScriptRunner, milliseconds

log = logging.getLogger(__name__)

IDLE_SECONDS = 2  # less than the socket's time-out


class RedisInbox:
    def __init__(self, runner: ScriptRunner, lease: float, disk: GroupCommit | None) -> None:
        """`disk` is None if Redis flushes every write itself, or offers no way to wait for a flush."""
        self._runner = runner
        self._disk = disk
        self._lease = lease
        self._taken = 0
        self._empty: tuple[list[str], dict[str, str]] | None = None  # lanes last found empty, with their streams

    async def put(self, lane: str, message: Message, lifetime: float = inbox_rules.MESSAGE_LIFETIME) -> Admission:
        facts = {
            "key": message.version,
            "seen": inbox_rules.SEEN + message.version,
            "lane": lane,
            "thread": inbox_rules.queue_of(message),
            "author": message.account,
            "space": message.thread.scope,
            "body": codec.encode(message),
        }
        limits = {
            "thread": inbox_rules.MOST_IN_THREAD,
            "author": inbox_rules.MOST_FROM_AUTHOR,
            "all": inbox_rules.MOST_IN_ALL,
            "author_crowd": inbox_rules.CROWD_FROM_AUTHOR,
            "space_crowd": inbox_rules.CROWD_IN_SPACE,
        }
        admission = Admission(await self._runner.call("admit", facts, limits, milliseconds(lifetime)))
        if self._disk and inbox_rules.waits_for_disk(message):
            await self._disk.wait()
        return admission

    async def has_seen(self, message: Message) -> bool:
        return await self._runner.call("get", inbox_rules.SEEN + message.version, "seen") is not None

    async def take(self, lanes: Sequence[str], limit: int) -> list[Ticket]:
        if not (lanes and limit):
            await asyncio.sleep(inbox_rules.TAKE_SECONDS)
            return []
        # Some hosts bill by the command. Empty lanes have no lease that could lapse, so one blocking read is enough.
        if (
            self._empty
            and self._empty[0] == [*lanes]
            and await self._runner.watch(self._empty[1], IDLE_SECONDS) is False
        ):
            return []
        self._empty = None
        tickets, ends = await self._lease_out(lanes, limit)
        if set(ends.values()) == {"0"}:
            self._empty = list(lanes), ends
        if not tickets and await self._runner.watch(ends, inbox_rules.TAKE_SECONDS):
            tickets, _ = await self._lease_out(lanes, limit)
        self._taken += len(tickets)
        return tickets

    async def renew(self, tickets: Sequence[Ticket]) -> list[bool]:
        asked = time.monotonic()
        held = list(await self._runner.call("renew", [_lease_args(ticket) for ticket in tickets]))
        # A process that was paused while the reply was on its way may have lost the leases since.
        return held if time.monotonic() - asked < self._lease or not any(held) else await self.renew(tickets)

    async def finish(self, ticket: Ticket) -> None:
        await self._runner.call("finish", *_lease_args(ticket))

    async def release(self, ticket: Ticket) -> None:
        await self._runner.call("release", *_lease_args(ticket))

    async def withdraw(self, platform: str, author_id: str) -> int:
        return int(await self._runner.call("withdraw", f"{platform}:{author_id}", milliseconds(self._lease)))

    async def first(self, lane: str, thread: ThreadId) -> Message | None:
        body = await self._runner.call("first", lane, thread.key)
        return codec.decode(Message, body) if body else None

    async def waiting(self) -> int:
        return int(await self._runner.call("waiting"))

    async def messages(self) -> list[WaitingMessage]:
        rows = await self._runner.call("messages")
        return [
            WaitingMessage(lane, codec.decode(Message, body), float(expires) / 1000)
            for lane, body, expires in rows
            if body
        ]

    async def _lease_out(self, lanes: Sequence[str], limit: int) -> tuple[list[Ticket], dict[str, str]]:
        draws = inbox_rules.plan_draws(lanes, limit, self._taken)
        reply = self._runner.call("take", list(lanes), draws, limit, milliseconds(self._lease), secrets.token_hex(8))
        try:
            rows, ends, expired = await asyncio.shield(reply)
        except asyncio.CancelledError:
            # Redis grants the leases anyway. Release them, or nobody could answer those threads until they lapsed.
            with suppress(StoreError):
                await asyncio.gather(*map(self.release, _tickets((await reply)[0])))
            raise
        if expired:
            log.error(inbox_rules.EXPIRED, expired)
        return _tickets(rows), ends


def _tickets(rows: list[list[str]]) -> list[Ticket]:
    return [Ticket(name, lane, codec.decode(Message, body), queue) for name, lane, body, queue in rows]


def _lease_args(ticket: Ticket) -> tuple[str, str, str]:
    return ticket.lane, ticket.queue, ticket.id
