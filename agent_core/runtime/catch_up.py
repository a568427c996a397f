"""Finds the messages that were sent while Footnote was not listening.

The store holds a watermark: the time up to which every message was received. Each new connection reads the platform's
history from there. The watermark advances only once nothing is left to read, so a crash or a second outage while
catching up loses nothing. What is found is admitted like any message, and repeats are dropped.

A "place" is a thread, or the top level of a channel or direct conversation.
"""

import asyncio
import logging
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice

from agent_core.conversation import Message, PlatformBusy, PlatformError, ThreadId
from agent_core.conversation.backlog import Backlog, BacklogPlatform, MissedMessages
from agent_core.runtime.records import DAY, HOUR, Records
from agent_core.runtime.records.activity import ActivityLog, Watermark
from agent_core.runtime.records.idempotency import is_first, was_handled
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.services import Services
from agent_core.store import StoreError

log = logging.getLogger(__name__)

LOOK_BACK = 28 * DAY  # less than the time for which the inbox recognises a repeat
MARGIN = 60  # seconds by which one event may overtake another on its way into the store
MOST_REVISITED = 500  # threads with no new message that are read for edits and deletions
HISTORY_SECONDS = 10  # for reading history while a new message waits. Slack resends it after 3 s, which is harmless.
ORDER_SECONDS = 120  # how long a thread's new messages are held back while its history cannot be read
LATE_SECONDS = 30  # a message that comes later than this was sent again, so replies to it may have come first
PAUSE_SECONDS = 2
_GIVE_UP_SECONDS = 6 * HOUR
_NOTE_SECONDS = 10  # between writes of the watermark
_HELD_BACK = "Its thread's earlier messages cannot be read yet, so it waits for them, and will be taken from history."


async def mark_active(records: Records, message: Message) -> None:
    if message.thread.channel and not message.kind.is_scheduled:
        await ActivityLog(records, message.thread.platform).note(message)


@dataclass(slots=True)
class _Unread:
    """A place that is still to be read."""

    after: float
    last_message_at: float  # when its last message was sent, as far as is known
    again_after: float = math.inf  # something happened there while it was being read, so a read from this time is due
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    failing_since: float = math.inf  # this and the next are on the monotonic clock
    not_before: float = 0


class CatchUp:
    """Reads the missed messages for one connection to a platform, and keeps each thread's messages in order."""

    def __init__(self, services: Services, platform: str, admit: Callable[[Message], Awaitable[bool]]) -> None:
        self._services = services
        self._admit = admit
        self._log = ActivityLog(services.records, platform)
        adapter = services.platforms[platform]
        self._backlog = adapter.backlog() if isinstance(adapter, BacklogPlatform) else None
        self._platform, self._name = platform, platform.title()
        self._connected_at = time.time()
        self._last_asked = 0.0  # when the last question before this connection was stored
        self._watermark: Watermark | None = None
        self._loading = asyncio.Lock()
        self._taking_edit = asyncio.Lock()
        self._listed = self._caught_up = False
        self._reading = True  # whether a task is at work on `_unread`, or is about to be
        self._unread: dict[ThreadId, _Unread] = {}
        self._read: set[ThreadId] = set()
        self._own_threads: dict[ThreadId, list[ThreadId]] = defaultdict(list)  # by channel
        self._changed = asyncio.Event()

    async def run(self) -> None:
        """Catch up on every place. It ends when none is left."""
        if not (backlog := self._backlog):
            return
        while not self._caught_up:
            try:
                if not self._listed:
                    await self._list(backlog)
                await self._read_all(backlog)
                await self._advance_watermark(self._connected_at)
                await self._log.forget_read()
                self._caught_up = not self._unread
            except (PlatformBusy, StoreError) as error:
                await asyncio.sleep(getattr(error, "retry_after", 0) or PAUSE_SECONDS)
        self._reading = False

    def missed(self, message: Message) -> None:
        """Note a message that could not be stored. It is taken from history, ahead of the next in its thread."""
        if self._backlog and self._backlog.is_in_history(message):
            unread = self._queue(message.thread, _just_before(message), math.inf)
            unread.again_after = min(unread.again_after, _just_before(message))

    async def ahead_of(self, message: Message) -> None:
        """Catch up on a new message's thread first, to keep its order.

        Raises `StoreError`, also when the message must wait because that is impossible just now.
        """
        if not (backlog := self._backlog) or message.author.is_bot:
            return
        if await self._is_late(message):
            self.missed(message)
        if not message.opens_thread:
            if message.direct and message.thread.thread:  # the message that opened its thread may have been missed
                await self._read_first(backlog, _channel_of(message.thread), message)
            await self._read_first(backlog, message.thread, message)
        if self._caught_up and not self._unread and backlog.is_in_history(message):
            await self._advance_watermark(message.sent_at)

    # What is to be read

    async def _load(self) -> Watermark:
        async with self._loading:
            if not self._watermark:
                watermark = await self._log.watermark(self._connected_at)
                if watermark.since < (oldest := self._connected_at - LOOK_BACK):
                    log.warning("Nothing was heard on %s for four weeks. Older messages are not read.", self._name)
                self._watermark = replace(
                    watermark, since=max(watermark.since, oldest), first=max(watermark.first, oldest)
                )
                self._listed = watermark.first >= self._connected_at  # a first start has missed nothing
        return self._watermark

    async def _list(self, backlog: Backlog) -> None:
        since = (await self._load()).since
        if self._listed:
            return
        known, homes = await self._log.threads(), await self._services.homes_of(ThreadId(self._platform, "", ""))
        places: dict[ThreadId, float] = {}
        try:
            places |= await backlog.places(since, homes)
        except PlatformBusy:
            raise
        except Exception as error:
            text = "Catching up on %s only where Footnote has been spoken to before. %s"
            log.warning(text, self._name, error, exc_info=not isinstance(error, PlatformError))
        self._last_asked = max((at for at in known.values() if at < self._connected_at), default=0)
        for thread, at in known.items():
            channel = _channel_of(thread)
            places[channel] = max(places.get(channel, 0), at)
            if thread.thread:
                self._own_threads[channel].append(thread)
        revisited = dict.fromkeys(islice((thread for thread in known if thread.thread), MOST_REVISITED), 0.0)
        for place, last_message_at in (revisited | places).items():
            if place not in self._read:
                self._queue(place, since, last_message_at)
        self._listed = True

    def _queue(self, place: ThreadId, after: float, last_message_at: float) -> _Unread:
        unread = self._unread.setdefault(place, _Unread(after, last_message_at))
        unread.last_message_at = max(unread.last_message_at, last_message_at)
        if after < unread.after:
            unread.after = unread.again_after = after
        self._changed.set()
        if self._backlog and not self._reading:
            self._reading = True
            self._services.background.start(self._read_later(self._backlog))
        return unread

    async def _is_late(self, message: Message) -> bool:
        if message.edited_at or time.time() < message.sent_at + LATE_SECONDS:
            return False
        is_asked = message.mentioned or message.direct or self._services.channel_of(message.thread).support
        return is_asked and not await self._services.inbox.has_seen(message)

    async def _unread_after(self, backlog: Backlog, place: ThreadId, message: Message) -> float | None:
        """The time after which a place may hold messages that were not heard, or None if it holds none."""
        watermark = await self._load()
        if place not in self._read:
            is_unlisted = message.direct and not backlog.lists_direct_messages and watermark.first < self._connected_at
            if is_unlisted and not await self._log.knows(place):
                return watermark.first  # their very first message may have come in any earlier gap
            if not self._listed:
                return watermark.since
            if channel := self._unread.get(_channel_of(place)):
                return channel.after
        return unread.after if (unread := self._unread.get(place)) else None

    async def _advance_watermark(self, at: float) -> None:
        watermark = await self._load()
        if at - MARGIN > watermark.since + _NOTE_SECONDS:
            self._watermark = replace(watermark, since=at - MARGIN)
            await self._log.advance_watermark(at - MARGIN)

    # Reading for a new message

    async def _read_first(self, backlog: Backlog, place: ThreadId, message: Message) -> None:
        if (after := await self._unread_after(backlog, place, message)) is None:
            return
        unread = self._queue(place, after, message.sent_at)
        unread.again_after = min(unread.again_after, _just_before(message))
        if not await self._may_be_answered(place, message):
            return  # if a missed message brings Footnote in, this one is admitted again after it
        try:
            await self._replay(backlog, place, unread, message)
        except (PlatformBusy, TimeoutError):
            unread.failing_since = min(unread.failing_since, time.monotonic())
            is_urgent = (command := self._services.parse_command(message)) and command.spec.at_once
            may_wait = backlog.is_in_history(message) and not is_urgent
            if may_wait and time.monotonic() < unread.failing_since + ORDER_SECONDS:
                raise StoreError(_HELD_BACK) from None

    async def _may_be_answered(self, place: ThreadId, message: Message) -> bool:
        """False for mere chatter, which must not use up the platform's rate limit."""
        if message.mentioned or message.direct or (await thread_state(self._services.records, place)).since:
            return True
        being_read = (self._unread.get(each) for each in (place, _channel_of(place)) if place.thread)
        return any(unread and unread.lock.locked() for unread in being_read)  # a mention may be turning up just now

    # Reading in the background

    async def _read_later(self, backlog: Backlog) -> None:
        try:
            await self._read_all(backlog)
        finally:
            self._reading = False

    async def _read_all(self, backlog: Backlog) -> None:
        """Threads and channels side by side, since a platform may limit each by itself."""
        while self._unread:
            async with asyncio.TaskGroup() as group:
                for threads in (False, True):
                    group.create_task(self._read_each(backlog, threads=threads))

    async def _read_each(self, backlog: Backlog, *, threads: bool) -> None:
        while self._unread:
            self._changed.clear()
            if place := self._next(threads=threads):
                await backlog.pace(place)
            if place := self._next(threads=threads):  # a more pressing one may have come meanwhile
                await self._try(backlog, place, self._unread[place])
            elif self._unread:
                with suppress(TimeoutError):
                    async with asyncio.timeout(PAUSE_SECONDS):
                        await self._changed.wait()

    def _next(self, *, threads: bool) -> ThreadId | None:
        """Choose the next thread or channel to read: the one with the most recent message.

        Places that an interrupted catch-up has already read come last, so that every place is reached in the end.
        """
        earlier, now = self._watermark.read_at if self._watermark else {}, time.monotonic()

        def rank(item: tuple[ThreadId, _Unread]) -> tuple[float, float]:
            read_at, last_message_at = earlier.get(item[0].key, 0), item[1].last_message_at
            return read_at if read_at > last_message_at else 0, -last_message_at

        due = [item for item in self._unread.items() if item[1].not_before <= now]
        # An unread channel may reveal threads with missed questions. To save the rate limit for those, threads with no
        # recent message wait until the channels have been read.
        cutoff = self._last_asked if threads and not all(place.thread for place, _ in due) else -math.inf
        choice = (item for item in due if bool(item[0].thread) == threads and item[1].last_message_at > cutoff)
        return min(choice, key=rank, default=(None,))[0]

    async def _try(self, backlog: Backlog, place: ThreadId, unread: _Unread) -> None:
        try:
            await self._replay(backlog, place, unread)
        except (PlatformBusy, StoreError) as error:
            now = time.monotonic()
            if isinstance(error, PlatformBusy):
                unread.failing_since = min(unread.failing_since, now)
            failing = max(now - unread.failing_since, 0)
            unread.not_before = now + (getattr(error, "retry_after", 0) or min(PAUSE_SECONDS + failing / 4, 300))
            if failing > _GIVE_UP_SECONDS:
                log.error("Giving up on what was missed in %s, after six hours of trying. %s", place.key, error)
                self._finish(place)

    # Reading one place

    async def _replay(self, backlog: Backlog, place: ThreadId, unread: _Unread, new: Message | None = None) -> None:
        """Read one place's history and admit its messages.

        With a `new` message waiting, it raises `TimeoutError` if the place cannot be read soon.
        """
        async with asyncio.timeout(HISTORY_SECONDS if new else None) as timeout, unread.lock:
            if self._unread.get(place) is not unread:
                return
            after, started, unread.again_after = unread.after, time.time(), math.inf
            found = await self._fetch(backlog, place, after)
            timeout.reschedule(None)
            for message in (*found.deleted, *found.messages):
                # Prefer the live event, which may carry more than history does, such as permission to search.
                await self._take(new if new and new.version == message.version else message, after)
            await self._log.forget_asked(place, [message.id for message in found.deleted])
            for thread, last_message_at in found.threads.items():
                if thread not in self._read:
                    self._queue(thread, after, last_message_at)
            if not self._caught_up:
                await self._log.note_read(place, started)
            if unread.again_after == math.inf:
                self._finish(place)
            unread.after, unread.failing_since = unread.again_after, math.inf

    async def _fetch(self, backlog: Backlog, place: ThreadId, after: float) -> MissedMessages:
        # These are listed before history is read, so that a message which comes meanwhile is not taken as deleted.
        ids = {message.id for message in await self._log.asked(place) if backlog.is_in_history(message)}
        ids |= await self._log.remarks(place)
        try:
            return await backlog.read(place, after, ids, self._own_threads.get(place, ()))
        except PlatformBusy:
            raise
        except PlatformError as error:
            log.info("What was missed in %s cannot be read. %s", place.key, error)
        except Exception:  # one odd message must not keep the other places from being read
            log.exception("Catching up on %s failed. This is a fault in Footnote: please report it.", place.key)
        return MissedMessages()

    async def _take(self, message: Message, after: float) -> None:
        await asyncio.sleep(0)  # a long backlog must not hold up the turns
        try:
            if message.edited_at:
                async with self._taking_edit:  # a thread's first message is found in its channel too
                    await self._take_edited(message, after)
            elif not await was_handled(self._services.records, message):
                await self._admit(message)
        except StoreError:
            raise
        except Exception:
            log.exception("A missed message could not be taken. This is a fault in Footnote: please report it.")

    async def _take_edited(self, message: Message, after: float) -> None:
        """A question that was both sent and edited in the gap is answered once, as it now reads."""
        records = self._services.records
        is_new = message.sent_at > after and not (message.deleted or await was_handled(records, message))
        if is_new and await self._admit(replace(message, edited_at=0)):
            await is_first(records, message.turn, f"edit {message.edited_at}")  # so that `admit_edit` skips this edit
        else:
            await self._admit(message)

    def _finish(self, place: ThreadId) -> None:
        self._unread.pop(place, None)
        self._read.add(place)
        self._changed.set()


def _channel_of(thread: ThreadId) -> ThreadId:
    return replace(thread, thread="")


def _just_before(message: Message) -> float:
    return (message.edited_at or message.sent_at) - 0.001
