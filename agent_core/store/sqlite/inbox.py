"""The inbox on SQLite. The first message of each thread is ready or leased, and the others are behind it."""

import asyncio
import logging
import secrets
import time
from collections.abc import Sequence
from contextlib import suppress

from agent_core.conversation import Message, ThreadId, codec
from agent_core.store import inbox_rules
from agent_core.store.protocols import Admission, Ticket, WaitingMessage
from agent_core.store.sqlite.database import Database, Sql
from agent_core.store.sqlite.store import SqliteStore, get_field, put_fields

log = logging.getLogger(__name__)

POLL_SECONDS = 0.05  # how often to look for messages that other processes have stored

_READY = "FROM messages WHERE state = 'ready' AND lane = ?"
_LAPSED = "FROM messages WHERE state = 'leased' AND lane = ? AND due <= ?"
_HELD = "lane = ? AND thread = ? AND ticket = ?"
_FIRST = "FROM messages WHERE lane = ? AND thread = ? ORDER BY id LIMIT 1"
_COUNTS = """SELECT (SELECT count(*) FROM messages WHERE lane = ? AND thread = ?),
                    (SELECT count(*) FROM messages WHERE author = ?),
                    (SELECT count(*) FROM messages WHERE space = ? AND crowded = 0),
                    (SELECT count(*) FROM messages)"""


class SqliteInbox:
    def __init__(self, database: Database, lease: float) -> None:
        self._database, self._store = database, SqliteStore(database)
        self._lease = lease
        self._changed = asyncio.Event()
        self._taken = 0

    async def put(self, lane: str, message: Message, lifetime: float = inbox_rules.MESSAGE_LIFETIME) -> Admission:
        admission = await self._database.write_batched(lambda sql: _admit(sql, lane, message, lifetime))
        self._changed.set()
        if inbox_rules.waits_for_disk(message):
            await self._database.disk.flush()
        return admission

    async def has_seen(self, message: Message) -> bool:
        return await self._store.get(inbox_rules.SEEN + message.version, "seen") is not None

    async def take(self, lanes: Sequence[str], limit: int) -> list[Ticket]:
        deadline = time.monotonic() + inbox_rules.TAKE_SECONDS
        while not (limit and await self._any_to_take(lanes)):
            if time.monotonic() >= deadline:
                return []
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(POLL_SECONDS):
                    await self._changed.wait()
        tickets = await self._database.write(lambda sql: self._lease_out(sql, lanes, limit))
        self._taken += len(tickets)
        return tickets

    async def renew(self, tickets: Sequence[Ticket]) -> list[bool]:
        return await self._database.write(
            lambda sql: [_set_lease(sql, ticket, ticket.id, time.time() + self._lease) for ticket in tickets]
        )

    async def finish(self, ticket: Ticket) -> None:
        await self._database.write_batched(lambda sql: _drop(sql, _HELD, ticket.lane, ticket.queue, ticket.id))
        self._changed.set()

    async def release(self, ticket: Ticket) -> None:
        await self._database.write(lambda sql: _set_lease(sql, ticket, holder=None, due=0))
        self._changed.set()

    async def withdraw(self, platform: str, author_id: str) -> int:
        unheld = "author = ? AND (state != 'leased' OR due <= ?)"
        return await self._database.write(lambda sql: _drop(sql, unheld, f"{platform}:{author_id}", time.time()))

    async def first(self, lane: str, thread: ThreadId) -> Message | None:
        rows = await self._database.rows(f"SELECT body {_FIRST}", lane, thread.key)
        return codec.decode(Message, rows[0][0]) if rows else None

    async def waiting(self) -> int:
        return int((await self._database.rows("SELECT count(*) FROM messages"))[0][0])

    async def messages(self) -> list[WaitingMessage]:
        rows = await self._database.rows("SELECT lane, body, expires FROM messages ORDER BY id")
        return [WaitingMessage(lane, codec.decode(Message, body), expires) for lane, body, expires in rows]

    async def _any_to_take(self, lanes: Sequence[str]) -> bool:
        """Looks without locking the file, so that an idle worker costs the others nothing."""
        for lane in lanes:
            if await self._database.rows(
                f"SELECT 1 {_READY} UNION ALL SELECT 1 {_LAPSED} LIMIT 1", lane, lane, time.time()
            ):
                return True
        return False

    def _lease_out(self, sql: Sql, lanes: Sequence[str], limit: int) -> list[Ticket]:
        drop_expired_messages(sql)
        now = time.time()
        tickets: list[Ticket] = []

        def lease(queue: str, lane: str, parameter: float, most: int) -> None:
            room = min(most, limit - len(tickets))
            for row, thread, body in sql(
                f"SELECT id, thread, body {queue} ORDER BY due LIMIT ?", lane, parameter, room
            ):
                ticket = Ticket(secrets.token_hex(8), lane, codec.decode(Message, body), thread)
                sql(
                    "UPDATE messages SET state = 'leased', ticket = ?, due = ? WHERE id = ?",
                    ticket.id,
                    now + self._lease,
                    row,
                )
                tickets.append(ticket)

        for lane in lanes:
            lease(_LAPSED, lane, now, limit)
        for lane, crowded, most in inbox_rules.plan_draws(lanes, limit, self._taken):
            lease(f"{_READY} AND crowded = ?", lane, crowded, most)
        return tickets


def drop_expired_messages(sql: Sql) -> None:
    if dropped := _drop(sql, "expires <= ?", time.time()):
        log.error(inbox_rules.EXPIRED, dropped)


def _admit(sql: Sql, lane: str, message: Message, lifetime: float) -> Admission:
    seen = inbox_rules.SEEN + message.version
    if get_field(sql, seen, "seen") is not None:
        return Admission.REPEATED
    place = (lane, inbox_rules.queue_of(message), message.account, message.thread.scope)
    [(in_thread, from_author, in_space, in_all)] = sql(_COUNTS, *place)
    if (
        in_thread >= inbox_rules.MOST_IN_THREAD
        or from_author >= inbox_rules.MOST_FROM_AUTHOR
        or in_all >= inbox_rules.MOST_IN_ALL
    ):
        return Admission.FULL
    crowded = from_author >= inbox_rules.CROWD_FROM_AUTHOR or in_space >= inbox_rules.CROWD_IN_SPACE
    now = time.time()
    sql(
        "INSERT INTO messages (lane, thread, author, space, crowded, expires, state, due, body) "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(*place, crowded, now + lifetime, "behind" if in_thread else "ready", now, codec.encode(message)),
    )
    put_fields(sql, seen, {"seen": ""}, lifetime)
    return Admission.STORED


def _set_lease(sql: Sql, ticket: Ticket, holder: str | None, due: float) -> bool:
    sql(f"UPDATE messages SET ticket = ?, due = ? WHERE {_HELD}", holder, due, ticket.lane, ticket.queue, ticket.id)
    return bool(sql.changed)


def _drop(sql: Sql, condition: str, *parameters: object) -> int:
    """Delete messages. Whichever is then first in its thread joins the back of the line."""
    rows = sql(f"SELECT id, lane, thread FROM messages WHERE {condition}", *parameters)
    for row, lane, thread in rows:
        sql("DELETE FROM messages WHERE id = ?", row)
        promote = f"UPDATE messages SET state = 'ready', due = ? WHERE state = 'behind' AND id = (SELECT id {_FIRST})"
        sql(promote, time.time(), lane, thread)
    return len(rows)
