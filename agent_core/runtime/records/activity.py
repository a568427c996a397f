"""The records that catching up needs: up to when every message was received, and where Footnote was spoken to."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from agent_core.conversation import Author, Message, ThreadId
from agent_core.conversation.codec import decode, encode
from agent_core.runtime.records.kinds import DAY, HOUR, YEAR, ErasureTarget, Kind, Record, Records
from agent_core.runtime.records.memory import MEMORY

THREAD_LIFETIME = 30 * DAY  # direct conversations are kept as long as `ACTIVE` lasts, as Discord cannot list them
_ROUTED = "routed"
_READ = "read "


@dataclass(frozen=True, slots=True)
class Activity:
    """When Footnote was last spoken to in a thread."""

    thread: ThreadId
    at: float
    person: str = ""  # whose direct conversation it is, if it is one


async def _erase_activity(record: Record[str], target: ErasureTarget) -> int:
    found = await record.read(target.author) if record.parts == ("threads", target.platform) else {}
    own = [key for key, text in found.items() if decode(Activity, text).person == target.author]
    for key in own:
        await record.records.of(ACTIVE, "asked", key).delete()
    return await record.remove(*own)


_TO_CATCH_UP = (
    "For catching up after downtime: ids of direct conversations, of the last 30 days' threads, and of their questions"
)


# Its three sorts of record are "heard", "threads" and "asked".
ACTIVE: Kind[str] = Kind("active:{}:{}", str, YEAR, _TO_CATCH_UP, _erase_activity)


@dataclass(frozen=True, slots=True)
class Watermark:
    """Up to when Footnote is known to have received every message."""

    since: float  # every earlier message was received, or is older than this installation
    first: float  # what `since` was at the first start
    read_at: dict[str, float] = field(default_factory=dict)  # by key, the places that an unfinished catch-up has read


class ActivityLog:
    """Reads and writes the records of one platform."""

    def __init__(self, records: Records, platform: str) -> None:
        self._records = records
        self._platform = platform
        self._watermark = records.of(ACTIVE, "heard", platform)  # it is in `inbox_rules.NOT_BACKED_UP`
        self._threads = records.of(ACTIVE, "threads", platform)

    async def note(self, message: Message) -> None:
        """Record that Footnote was spoken to."""
        thread = message.thread
        person = message.author.id if message.direct and not thread.thread else ""
        await asyncio.gather(
            self._threads.put({thread.key: encode(Activity(thread, time.time(), person))}),
            self._records.of(ACTIVE, "asked", thread.key).put({message.id: _ROUTED if message.route else ""}),
        )

    async def knows(self, thread: ThreadId) -> bool:
        return await self._threads.get(thread.key) is not None

    async def threads(self) -> dict[ThreadId, float]:
        """When Footnote was last spoken to in each thread, the latest first. Those past their lifetime are deleted."""
        kept: list[Activity] = []
        lapsed: list[str] = []
        async for page in self._threads.pages():
            for key, text in page.items():
                found = decode(Activity, text)
                if time.time() < found.at + (self._threads.lifetime if found.person else THREAD_LIFETIME):
                    kept.append(found)
                else:
                    lapsed.append(key)
        for key in lapsed:
            await asyncio.gather(self._records.of(ACTIVE, "asked", key).delete(), self._threads.remove(key))
        return {each.thread: each.at for each in sorted(kept, key=lambda each: -each.at)}

    async def asked(self, thread: ThreadId) -> list[Message]:
        """The messages that were sent to Footnote in a thread. Each has only its id, and whether it had a route."""
        routes = await self._records.of(ACTIVE, "asked", thread.key).read()
        return [Message(id, thread, Author(""), "", 0, route=route) for id, route in routes.items()]

    async def remarks(self, thread: ThreadId) -> set[str]:
        """The ids of the thread's other messages that are in its memory, since Footnote read them from history."""
        turns = (await self._records.of(MEMORY, thread.key).read()).values()
        keys = (item.origin for each in turns for item in each.turn.question.material if item.author)
        prefix = f"{thread.platform}:{thread.channel}:"
        return {key.removeprefix(prefix) for key in keys if key.startswith(prefix)}

    async def forget_asked(self, thread: ThreadId, ids: Sequence[str]) -> None:
        await self._records.of(ACTIVE, "asked", thread.key).remove(*ids)

    async def watermark(self, now: float) -> Watermark:
        """Read the watermark, creating it if there is none. On a new installation, nothing before `now` was missed."""
        fields = await self._watermark.read()
        if "since" not in fields:
            await self._watermark.put(fields := dict.fromkeys(("since", "first"), str(await self._first_start(now))))
        read_at = {name.removeprefix(_READ): float(at) for name, at in fields.items() if name.startswith(_READ)}
        return Watermark(float(fields["since"]), float(fields.get("first", fields["since"])), read_at)

    async def note_read(self, place: ThreadId, at: float) -> None:
        await self._watermark.put({_READ + place.key: str(at)})

    async def advance_watermark(self, since: float) -> None:
        await self._watermark.put({"since": str(since)})

    async def forget_read(self) -> None:
        await self._watermark.remove(*(name for name in await self._watermark.read() if name.startswith(_READ)))

    async def _first_start(self, now: float) -> float:
        """Choose the first watermark: `now` for a new store, and at most an hour earlier for one that has been used.

        Such a store was upgraded or restored. Going further back would answer again the questions that were answered
        after the backup was made.
        """
        for hour in range(int(now // HOUR) - 24, int(now // HOUR) + 1):  # up to release 0.2.0, each had a record
            texts = (await self._records.of(ACTIVE, self._platform, hour).read()).values()
            if threads := {decode(ThreadId, text) for text in texts}:
                await self._threads.put({thread.key: encode(Activity(thread, hour * HOUR)) for thread in threads})
        last = next(iter((await self.threads()).values()), now)
        return min(max(last, now - HOUR), now)
