"""Each thread's last questions and answers, kept and dropped in whole turns."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace

from agent_core.agent import PastTurn
from agent_core.conversation import Message
from agent_core.models.profile import MOST_MEMORY_CHARS
from agent_core.runtime.records.answers import draws_on
from agent_core.runtime.records.kinds import RETENTION, ErasureTarget, Kind, Record, Records
from agent_core.runtime.records.threads import memory_threads


@dataclass(frozen=True, slots=True)
class StoredTurn:
    author: str
    sent_at: float
    kept_at: float
    turn: PastTurn
    origins: tuple[str, ...] = ()  # names the messages, files and passages that it read
    id: str = ""  # as in `Message.turn`
    missed_remarks: bool = False  # the messages before it were withheld or could not be read, so they are still unseen


async def _erase(record: Record[StoredTurn], target: ErasureTarget) -> int:
    """Erase a person's turns, and remove their messages and files from other people's turns."""
    found = await record.read(target.author) if record.parts[0].startswith(f"{target.platform}:") else {}
    for turn, kept in found.items():
        past = kept.turn
        material = tuple(item for item in past.question.material if item.author != target.author)
        exchanges = tuple(each for each in past.exchanges if not draws_on(each.observation, target.author))
        rest = replace(past, question=replace(past.question, material=material), exchanges=exchanges)
        if kept.author != target.author and rest != past:
            await record.put({turn: replace(kept, turn=rest)})
    return await record.remove(*(turn for turn, kept in found.items() if kept.author == target.author))


_HOLDS = (
    "A thread's memory: the last questions and answers, who asked, and parts of files, earlier messages and results"
)
MEMORY = Kind("memory:{}", StoredTurn, RETENTION, _HOLDS, _erase)


async def recall(records: Records, message: Message, most: int, budget: int) -> list[StoredTurn]:
    """The latest turns that fit in `budget`, oldest first. Those past the limits of count, size or age are deleted.

    The budget deletes nothing, since a model's window may be smaller only for a while.
    """
    record = records.of(MEMORY, message.own_thread.key)
    stored = await record.read()
    stored.pop(message.turn, None)
    newest_first = sorted(stored, key=lambda turn: -stored[turn].kept_at)
    recalled: list[StoredTurn] = []
    kept = size = 0
    for turn in newest_first[:most]:
        size += stored[turn].turn.size
        if size > MOST_MEMORY_CHARS or stored[turn].kept_at < time.time() - record.lifetime:
            break
        kept += 1
        if size <= budget or not recalled:
            recalled.append(replace(stored[turn], id=turn))
    await record.remove(*newest_first[kept:])
    return recalled[::-1]


async def remember(
    records: Records, message: Message, turn: PastTurn, origins: Collection[str], *, missed_remarks: bool = False
) -> None:
    """Add a turn to its threads' memory. It is keyed by the turn's id, so a repeat after a crash adds nothing."""
    read = tuple(sorted(origins))
    kept = StoredTurn(message.author.id, message.sent_at, time.time(), turn, read, missed_remarks=missed_remarks)
    for thread in memory_threads(message):
        await records.of(MEMORY, thread.key).put({message.turn: kept})
