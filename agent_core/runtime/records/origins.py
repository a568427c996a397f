"""Which turns drew on which messages, files and passages, so that an edit or a deletion can find them.

An origin is a name: `Message.key`, `files_origin` of a message, or a library passage's `Source.origin`. These records
hold ids and times, and no text.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable

from agent_core.conversation import Message
from agent_core.runtime.records.kinds import HOUR, RETENTION, Kind, Records

USES = Kind("uses:{}", float, RETENTION, "Ids of the answers that drew on each message, file or passage", None)
REVISED = Kind("revised:{}", float, 3 * HOUR, "Ids of the messages that were just edited or deleted", None)


def files_origin(message: Message) -> str:
    return f"{message.key}/files"


def turn_origin(turn: str) -> str:
    """A thread's next turn counts as drawing on it, which links the turns of a thread in order."""
    return f"turn:{turn}"


async def record_uses(records: Records, turn: str, threads: Iterable[str], origins: Iterable[str]) -> None:
    """`threads` are the keys of those that remember the turn."""
    fields = {f"{turn} {thread}": time.time() for thread in threads}
    await asyncio.gather(*(records.of(USES, origin).put(fields) for origin in origins))


async def uses_of(records: Records, origin: str) -> dict[str, list[str]]:
    """By turn, the keys of the threads that remember it."""
    uses = defaultdict(list)
    for name in await records.of(USES, origin).read():
        turn, _, thread = name.partition(" ")
        uses[turn].append(thread)
    return uses


async def record_revision(records: Records, message: Message, origin: str) -> None:
    """For a turn that is running now, and has not yet stored what it read. A repeated event keeps the first time."""
    await records.of(REVISED, origin).claim(str(message.edited_at), time.time())


async def revised_since(records: Records, since: float, origins: Iterable[str]) -> dict[str, float]:
    """Those of the origins whose edit or deletion was heard of since then, each with its latest `edited_at`."""
    wanted, found = list(origins), {}
    noted = await asyncio.gather(*(records.of(REVISED, origin).read() for origin in wanted))
    for origin, heard in zip(wanted, noted, strict=True):
        if edits := [float(edited_at) for edited_at, heard_at in heard.items() if heard_at >= since]:
            found[origin] = max(edits)
    return found
