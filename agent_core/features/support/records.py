"""What was asked in support channels, for the report on gaps."""

import asyncio
import time

from agent_core.conversation import Message
from agent_core.features.feedback.emoji import verdicts
from agent_core.features.support.gaps import SupportPost, SupportQuestion
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.kinds import DAY, RETENTION, Kind, Record, Records, Subject
from agent_core.runtime.records.ratings import recent_ratings
from agent_core.runtime.records.threads import thread_state


async def _erase(record: Record[SupportQuestion], subject: Subject) -> int:
    found = await record.read(subject.author) if record.parts[0].startswith(f"{subject.platform}:") else {}
    return await record.remove(*(turn for turn, question in found.items() if question.author == subject.author))


ASKED = Kind("support:{}", SupportQuestion, RETENTION, "Questions in support channels, with links to them", _erase)


async def save_question(records: Records, message: Message, url: str, *, answered: bool) -> None:
    if not await was_erased_since(records, message):
        text = message.text[:500]
        question = SupportQuestion(message.thread, message.author.id, text, url, message.sent_at, answered)
        await records.of(ASKED, message.thread.key).put({message.turn: question})


async def support_posts(records: Records, scope: str = "") -> list[SupportPost]:
    """Of one workspace or server, or else of all."""
    votes = verdicts(await recent_ratings(records, int(records.retention // DAY) + 1, scope))
    posts, oldest = [], time.time() - records.retention
    for record in await records.all(ASKED):
        found = await record.read() if record.parts[0].startswith(scope and f"{scope}:") else {}
        if asked := sorted((turn for turn in found if found[turn].at > oldest), key=lambda turn: found[turn].at):
            first = found[asked[0]]
            state = await thread_state(records, first.thread)
            unmet = tuple(found[turn] for turn in asked if not (found[turn].answered and all(votes.get(turn, ()))))
            posts.append(SupportPost(first.thread, first.answered, state.solved, bool(state.called), unmet))
        await asyncio.sleep(0)  # SQLite answers without letting turns run
    return posts
