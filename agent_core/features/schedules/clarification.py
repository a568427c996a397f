"""Asks the author to clarify a request for a schedule, and finds that request again when they answer.

The request's text is kept only in the thread's memory, so edits, `reset` and `forget me` apply to it. A separate mark
on the turn records that Footnote asked such a question, since an ordinary answer could be made to look like one.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent_core.agent import PastTurn, Question
from agent_core.conversation import Answer, Message
from agent_core.features.schedules.parser import Said, ScheduleRequest, read_request
from agent_core.features.schedules.parser.requests import may_be_an_answer
from agent_core.runtime.records import DAY, Records
from agent_core.runtime.records.answers import ANSWERS, StoredAnswer
from agent_core.runtime.records.idempotency import ONCE, was_erased_since
from agent_core.runtime.records.memory import MEMORY, remember
from agent_core.runtime.records.threads import EVERYONE, thread_state, update_thread
from agent_core.settings import Settings

NOT_YET = "I have set nothing yet."
MOST_QUESTIONS = 4
_MARK = "asked about a schedule"
_FIRST, _FURTHER = "first", "further"


@dataclass(frozen=True, slots=True)
class EarlierTurn:
    """One of the asker's earlier turns in this thread, which may be part of a request for a schedule."""

    turn: str
    said: Said
    past: PastTurn


async def own_turns(records: Records, message: Message) -> list[EarlierTurn]:
    """Return the turns of the message's author in this thread within the last day, oldest first."""
    stored = await records.of(MEMORY, message.own_thread.key).read(message.author.id)
    return [
        EarlierTurn(turn, Said(entry.turn.question.text, entry.sent_at), entry.turn)
        for turn, entry in sorted(stored.items(), key=lambda each: each[1].kept_at)
        if entry.author == message.author.id and turn != message.turn and 0 <= message.sent_at - entry.sent_at < DAY
    ]


async def open_request(records: Records, message: Message) -> list[EarlierTurn]:
    """Return the turns of the author's unfinished request: the request itself, and their answers so far.

    The list is empty if there is none, or if they have since asked something else.
    """
    found: list[EarlierTurn] = []
    for each in (await own_turns(records, message))[: -MOST_QUESTIONS - 1 : -1]:
        if not (each.past.answer.startswith(NOT_YET) and (mark := await records.of(ONCE, each.turn).get(_MARK))):
            break
        found.insert(0, each)
        if mark == _FIRST:
            return found
    return []


def answered(request: Sequence[EarlierTurn], message: Message) -> Sequence[EarlierTurn]:
    """Return the open request if the message may answer Footnote's question about it, and otherwise nothing."""
    return request if may_be_an_answer(message.text) else ()


def words_of(request: Sequence[EarlierTurn], message: Message) -> list[Said]:
    return [*(each.said for each in request), Said(message.text, message.sent_at)]


def read(request: Sequence[EarlierTurn], message: Message, timezone: str) -> ScheduleRequest | None:
    """Parse the message with `read_request`, as an answer that completes `request` if that is not empty."""
    first, *answers = words_of(request, message)
    return read_request(first.text, timezone, first.at, answers)


async def ask_back(records: Records, settings: Settings, message: Message, question: str, *, further: bool) -> str:
    """Get ready to hear the answer, and return the words to reply with. The caller must remember the turn."""
    if settings.memory_k <= 1:
        return f"{NOT_YET} {question} Please send the whole request again, as I keep no memory here."
    await records.of(ONCE, message.turn).put({_MARK: _FURTHER if further else _FIRST})
    state = await thread_state(records, message.thread)
    is_called_in = message.mentioned and not (message.direct or message.private or state.unprompted)
    if is_called_in and state.follows != EVERYONE and message.sent_at >= state.since:
        # A command does not make Footnote stay in someone else's thread, but a question needs its answer heard.
        await update_thread(records, message.thread, follows=message.author.id, since=message.sent_at)
        if not state.since:
            await update_thread(records, message.thread, starter=message.author.id, company=not message.opens_thread)
    return f"{NOT_YET} {question}"


async def forget_question(records: Records, message: Message) -> None:
    """Remove the mark from a turn that asked for clarification before its message was edited, and now does not."""
    await records.of(ONCE, message.turn).remove(_MARK)


async def remember_reply(records: Records, settings: Settings, message: Message, reply: str) -> None:
    """Store a command's turn in memory, which commands otherwise skip. Its answer is stored so that edits find it."""
    if settings.memory_k <= 1 or await was_erased_since(records, message):
        return
    asked = replace(message, route="", quoted="", attachments=())
    await records.of(ANSWERS, message.turn).put({"answer": StoredAnswer(asked, Answer(reply), (), time.time(), False)})
    await remember(records, message, PastTurn(Question(message.text, message.author.name), (), reply), [message.key])
