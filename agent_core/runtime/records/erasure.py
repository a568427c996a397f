"""Taking a person, or one turn, out of the store."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from agent_core.conversation import Message, ThreadId
from agent_core.runtime.records.answers import ANSWERS
from agent_core.runtime.records.idempotency import ERASED
from agent_core.runtime.records.kinds import ErasureTarget, Kind, Records
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.threads import memory_threads, thread_state, update_thread
from agent_core.runtime.records.watches import drop_watch


async def erase_person(records: Records, kinds: Sequence[Kind[Any]], message: Message) -> Counter[Kind[Any]]:
    """Erase a message's author, and say how many things of each kind went."""
    target, erased = ErasureTarget(message.thread.platform, message.author.id), Counter[Kind[Any]]()
    await records.of(ERASED, message.account).put({"at": time.time()})
    for kind in kinds:
        if kind.erase:
            erased[kind] = sum([await kind.erase(record, target) for record in await records.all(kind)])
    await records.of(ERASED, message.account).put({"finished": time.time()})
    return erased


async def was_erased_lately(records: Records, message: Message) -> bool:
    """Whether an erasure of the message's author has been completed in the last day."""
    return await records.of(ERASED, message.account).get("finished") is not None


async def erase_turn(records: Records, message: Message, also: Sequence[ThreadId] = ()) -> None:
    """Erase the answer to a message, and its memory in its threads and in `also`. Its cost and ratings still count."""
    await records.of(ANSWERS, message.turn).delete()
    await drop_watch(records, message.turn)
    for thread in (*memory_threads(message), *also):
        await records.of(MEMORY, thread.key).remove(message.turn)
        if (await thread_state(records, thread)).last_answer == message.turn:
            await update_thread(records, thread, last_answer="")
