"""Taking one turn out of all that is stored. Its cost and ratings still count."""

from collections.abc import Sequence

from agent_core.conversation import Message, ThreadId
from agent_core.features.files.records import forget_files
from agent_core.features.support.records import ASKED
from agent_core.runtime.records.answers import ANSWERS
from agent_core.runtime.records.kinds import Records
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.threads import memory_threads, thread_state, update_thread


async def retract(records: Records, message: Message, also: Sequence[ThreadId] = ()) -> None:
    """`also` are further threads that remember it."""
    await records.of(ANSWERS, message.turn).delete()
    for thread in (*memory_threads(message), *also):
        await records.of(MEMORY, thread.key).remove(message.turn)
        if message.deleted:
            await records.of(ASKED, thread.key).remove(message.turn)
            await forget_files(records, thread, message)
        if (await thread_state(records, thread)).last_answer == message.turn:
            await update_thread(records, thread, last_answer="")
