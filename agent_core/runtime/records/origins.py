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
    """Return the origin that stands for a turn. The thread's next turn records a use of it, which chains the turns."""
    return f"turn:{turn}"


async def record_uses(records: Records, turn: str, threads: Iterable[str], origins: Iterable[str]) -> None:
    """Record that a turn drew on these origins. `threads` are the keys of the threads whose memory holds it."""
    fields = {f"{turn} {thread}": time.time() for thread in threads}
    await asyncio.gather(*(records.of(USES, origin).put(fields) for origin in origins))


async def uses_of(records: Records, origin: str) -> dict[str, list[str]]:
    """Return the turns that drew on an origin, each with the keys of the threads whose memory holds it."""
    uses = defaultdict(list)
    for name in await records.of(USES, origin).read():
        turn, _, thread = name.partition(" ")
        uses[turn].append(thread)
    return uses


async def record_revision(records: Records, message: Message, origin: str) -> None:
    """Record an edit or a deletion for turns that are still running, and have not yet stored what they read.

    If the event is repeated, the time of its first arrival is kept.
    """
    await records.of(REVISED, origin).claim(str(message.edited_at), time.time())


async def revised_since(records: Records, since: float, origins: Iterable[str]) -> dict[str, float]:
    """Return the origins for which an edit or a deletion arrived after `since`, each with its latest `edited_at`."""
    wanted, found = list(origins), {}
    noted = await asyncio.gather(*(records.of(REVISED, origin).read() for origin in wanted))
    for origin, heard in zip(wanted, noted, strict=True):
        if edits := [float(edited_at) for edited_at, heard_at in heard.items() if heard_at >= since]:
            found[origin] = max(edits)
    return found
