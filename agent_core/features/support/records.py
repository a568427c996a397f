"""What is stored of support threads: their questions, for the report on gaps, and how each one ended."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from agent_core.access import channel_at
from agent_core.conversation import Message, PlatformError
from agent_core.features.support.gaps import SupportPost, SupportQuestion
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.kinds import DAY, RETENTION, ErasureTarget, Kind, Record, Records
from agent_core.runtime.records.ratings import recent_ratings
from agent_core.runtime.records.threads import ThreadState, thread_state, update_thread
from agent_core.runtime.services import Services
from agent_core.runtime.statistics.ratings import verdicts


async def _erase(record: Record[SupportQuestion], target: ErasureTarget) -> int:
    found = await record.read(target.author) if record.parts[0].startswith(f"{target.platform}:") else {}
    return await record.remove(*(turn for turn, question in found.items() if question.author == target.author))


ASKED = Kind("support:{}", SupportQuestion, RETENTION, "Questions in support channels, with links to them", _erase)


# Fields in a thread's own record.
CALLED, IS_SOLVED, _REQUESTS = "called", "solved", "details"


def called_by(state: ThreadState) -> str:
    """The turn that handed the thread over to a person, if one has."""
    return state.fields.get(CALLED, "")


def requests_for_details(state: ThreadState) -> list[str]:
    """The turns in which Footnote asked for details, oldest first."""
    return state.fields.get(_REQUESTS, "").split()


async def note_request(records: Records, message: Message) -> None:
    turns = dict.fromkeys([*requests_for_details(await thread_state(records, message.thread)), message.turn])
    await update_thread(records, message.thread, {_REQUESTS: " ".join(turns)})


async def record_question(services: Services, message: Message, *, answered: bool) -> None:
    """Store a question for the report on gaps, unless it was asked in a private thread.

    A reply to a request for details is no new question: it only changes how the earlier one ended.
    """
    records, url = services.records, ""
    record, state = records.of(ASKED, message.thread.key), await thread_state(records, message.thread)
    requests = [turn for turn in requests_for_details(state) if turn != message.turn]
    for turn in reversed(requests):
        if (earlier := await record.get(turn)) and earlier.answered_in in ("", message.turn):
            ended = replace(earlier, answered=answered, answered_in=message.turn if answered else "")
            return await record.put({turn: ended})
    if team := services.team_of(message):
        place = None if message.opens_thread else await channel_at(team, message.thread)
        if not message.opens_thread and (not place or (place.parent and place.entry != "open")):
            return None
        with suppress(PlatformError):
            url = await team.link(message)
    if not await was_erased_since(records, message):
        text, author = message.text[:500], message.author.id
        question = SupportQuestion(message.thread, author, text, url, message.sent_at, answered, key=message.key)
        await record.put({message.turn: question})
    return None


async def update_question(records: Records, message: Message) -> None:
    """Update or remove a stored question after its message is edited or deleted."""
    record = records.of(ASKED, message.thread.key)
    if message.deleted:
        await record.remove(message.turn)
    elif question := await record.get(message.turn):
        await record.put({message.turn: replace(question, text=message.text[:500])})


async def support_posts(records: Records, scope: str = "", since: float = 0) -> list[SupportPost]:
    """The support threads of one workspace or server, or else of all, with their questions after `since`."""
    votes = verdicts(await recent_ratings(records, int(records.retention // DAY) + 1, scope))
    posts, oldest = [], max(since, time.time() - records.retention)
    for record in await records.all(ASKED):
        found = await record.read() if record.parts[0].startswith(scope and f"{scope}:") else {}
        if asked := sorted((turn for turn in found if found[turn].at > oldest), key=lambda turn: found[turn].at):
            first = found[asked[0]]
            state = await thread_state(records, first.thread)
            is_met = {
                turn: all(votes.get(found[turn].answered_in or turn, ())) for turn in asked if found[turn].answered
            }
            unmet = tuple(found[turn] for turn in asked if not is_met.get(turn))
            posts.append(
                SupportPost(first.thread, first.answered, IS_SOLVED in state.fields, bool(called_by(state)), unmet)
            )
        await asyncio.sleep(0)  # SQLite answers without letting turns run
    return posts
