"""What is stored of support threads: their questions, for the report on gaps, and how each one ended."""

import asyncio
import time
from dataclasses import replace

from agent_core.conversation import Message
from agent_core.features.support.gaps import SupportPost, SupportQuestion
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.kinds import DAY, RETENTION, ErasureTarget, Kind, Record, Records
from agent_core.runtime.records.ratings import recent_ratings
from agent_core.runtime.records.threads import ThreadState, thread_state
from agent_core.runtime.statistics.ratings import verdicts


async def _erase(record: Record[SupportQuestion], target: ErasureTarget) -> int:
    found = await record.read(target.author) if record.parts[0].startswith(f"{target.platform}:") else {}
    return await record.remove(*(turn for turn, question in found.items() if question.author == target.author))


ASKED = Kind("support:{}", SupportQuestion, RETENTION, "Questions in support channels, with links to them", _erase)


# Fields in a thread's own record.
CALLED, IS_SOLVED = "called", "solved"


def called_by(state: ThreadState) -> str:
    """The turn that handed the thread over to a person, if one has."""
    return state.fields.get(CALLED, "")


async def save_question(records: Records, message: Message, url: str, *, answered: bool) -> None:
    if not await was_erased_since(records, message):
        text = message.text[:500]
        question = SupportQuestion(message.thread, message.author.id, text, url, message.sent_at, answered)
        await records.of(ASKED, message.thread.key).put({message.turn: question})


async def update_question(records: Records, message: Message) -> None:
    """Update or remove a stored question after its message is edited or deleted."""
    record = records.of(ASKED, message.thread.key)
    if message.deleted:
        await record.remove(message.turn)
    elif question := await record.get(message.turn):
        await record.put({message.turn: replace(question, text=message.text[:500])})


async def support_posts(records: Records, scope: str = "") -> list[SupportPost]:
    """The support threads of one workspace or server, or else of all."""
    votes = verdicts(await recent_ratings(records, int(records.retention // DAY) + 1, scope))
    posts, oldest = [], time.time() - records.retention
    for record in await records.all(ASKED):
        found = await record.read() if record.parts[0].startswith(scope and f"{scope}:") else {}
        if asked := sorted((turn for turn in found if found[turn].at > oldest), key=lambda turn: found[turn].at):
            first = found[asked[0]]
            state = await thread_state(records, first.thread)
            unmet = tuple(found[turn] for turn in asked if not (found[turn].answered and all(votes.get(turn, ()))))
            posts.append(
                SupportPost(first.thread, first.answered, IS_SOLVED in state.fields, bool(called_by(state)), unmet)
            )
        await asyncio.sleep(0)  # SQLite answers without letting turns run
    return posts
