"""`correct: TEXT`, and what an accepted correction does to its thread: a mark on the answer, and a turn in memory."""

import logging
import time
from dataclasses import replace

from agent_core.agent import Exchange, PastTurn, Question
from agent_core.conversation import Mark, Observation, PlatformBusy, Source, ToolCall
from agent_core.features.answers.answer import AnswerRefused, TeamAnswer
from agent_core.features.answers.edits import reword, with_names
from agent_core.features.answers.provenance import (
    answers_up_to,
    as_correction_of,
    blank_answer,
    link_to,
    question_of,
    with_quoted_pages,
)
from agent_core.features.answers.search import team_answers
from agent_core.features.answers.suggestions import as_suggestion, submit, tell_team
from agent_core.features.answers.wording import check_length, needs_library
from agent_core.runtime.command_parser import say
from agent_core.runtime.records.answers import POSTS, find_answer
from agent_core.runtime.records.memory import MEMORY, StoredTurn
from agent_core.runtime.records.origins import record_uses, turn_origin
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import memory_threads, thread_state
from agent_core.runtime.replies.marks import mark_answer
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.tools import ToolResult
from agent_core.tools.outbound_guard import TEAM_TEXT

log = logging.getLogger(__name__)

# One sentence that ends in a question mark, as in "Correct: but what about Spain?", is a follow-up and no correction.
_ONLY_A_QUESTION = r"(?:[^.!。\n?？]|\.(?!\s))*+[?？][\s?？!`*_]*+\Z"
_FORMS = (  # the word, or all of it, may be in bold or in code, as it is in `help`
    r"/?correct ?[:：](.*)",
    r"[`*_]{1,2}correct(?::[`*_]{1,2}|[`*_]{1,2}:)(.*)",
    r"`correct:([^`]+)`",
    r"[*_]{1,2}correct:([^*_]+)[*_]{1,2}",
)
PATTERN = f"(?s)(?!{_ONLY_A_QUESTION})(?:{'|'.join(_FORMS)})"
NOTHING_TO_CORRECT = (
    "I have no answer here to correct. Say that in the thread of the answer, or ask your question without `correct:`."
)
LABEL = "Corrected"


@needs_library
async def correct(turn: Turn, text: str) -> Outcome:
    services, message = turn.services, turn.message
    if not text:
        raise AnswerRefused("What is the right answer? For example: `correct: Leave is 30 days a year.`")
    check_length(text)
    text = await with_names(services, message, text)
    earlier = (await team_answers(services).store.all()).get(message.turn)
    answer = earlier and await reword(services, earlier, message, text)
    answer = answer or await submit(turn, await _new_correction(turn, text))
    if not answer.is_accepted:
        is_new = not (message.edited_at and earlier and answer.suggested_by)
        if not answer.suggested_by:  # it had been accepted, and its edit has undone that
            await team_answers(services).store.save(replace(answer, suggested_by=message.author.id))
        return Outcome(await tell_team(turn, answer) if is_new else as_suggestion(answer))
    await apply_to_thread(services, answer)
    outcome = say(f"Thank you. That is now team answer {answer.number}, and I will use it {_where(answer)}.")
    if message.attachments or (message.quoted and not message.quoted_id):
        outcome = outcome.with_note("I saved only your own words, without any file or quoted text.")
    if (other := await _other_correction(services, answer)) and other.at < answer.at:
        outcome = outcome.with_note(
            f"Team answer {other.number} corrects the same answer. "
            f"If this one takes its place, say “forget answer {other.number}”."
        )
    return outcome


def _where(answer: TeamAnswer) -> str:
    return (
        "only when I answer you alone" if answer.owner else "for those who may read this conversation and its sources"
    )


async def _new_correction(turn: Turn, text: str) -> TeamAnswer:
    services, message = turn.services, turn.message
    history = await answers_up_to(turn.records, await _turn_meant(turn))
    # After an edit, the thread may have gone on.
    history = [each for each in history if each.message.sent_at <= message.sent_at and each.message.key != message.key]
    if not (history and await turn.may_read_from(each.message.author.id for each in history)):
        raise AnswerRefused(NOTHING_TO_CORRECT)
    wrong = history[0]
    answer = replace(
        await blank_answer(turn, history, is_private=message.is_private_reply),
        asked=question_of(history),
        text=text,
        url=await link_to(turn.team, message),
        corrects=wrong.message.turn,
        message_key=message.key,
        edited_at=message.edited_at,
    )
    return await with_quoted_pages(services.library, await as_correction_of(services, answer, wrong.answer))


async def _turn_meant(turn: Turn) -> str:
    """The answer that the message replies to, where the platform has such replies, or else the thread's last."""
    records, message = turn.records, turn.message
    replied_to = message.quoted_id and await records.of(POSTS, message.thread.platform, message.quoted_id).get("turn")
    stored = await find_answer(records, replied_to) if replied_to else None
    if stored and message.own_thread in memory_threads(stored.message):
        return stored.message.turn
    return (await thread_state(records, message.own_thread)).last_answer


async def apply_to_thread(services: Services, answer: TeamAnswer) -> None:
    """Mark the corrected answer, and add the correction to the thread's memory. Doing it twice changes nothing."""
    if answer.corrects:
        await _remember(services, answer)
        await _mark(services, answer.corrects, _mark_of(answer))


async def take_back(services: Services, answer: TeamAnswer) -> None:
    """A correction is no longer in use, so the mark shows another one, or says that there is none."""
    if answer.corrects and answer.is_accepted:
        other = await _other_correction(services, answer)
        withdrawn = Mark(LABEL, f"on {answer.date}, but the correction has been withdrawn.")
        await _mark(services, answer.corrects, _mark_of(other) if other else withdrawn)


async def _other_correction(services: Services, answer: TeamAnswer) -> TeamAnswer | None:
    """The latest other correction of the same answer that is in use."""
    others = (each for each in (await team_answers(services).store.all()).values() if each.id != answer.id)
    return next((each for each in others if each.corrects == answer.corrects and each.is_accepted), None)


def _mark_of(answer: TeamAnswer) -> Mark:
    link = Source(f"Team answer {answer.number}", answer.url) if answer.url else None
    return Mark(LABEL, f"by {answer.credit} on {answer.date}: {answer.text}", link)


async def _mark(services: Services, turn: str, mark: Mark) -> None:
    try:
        await mark_answer(services, turn, mark)
    except PlatformBusy as error:
        log.warning("A corrected answer could not be marked, since the platform stayed busy. %s", error)


async def _remember(services: Services, answer: TeamAnswer) -> None:
    """Add the correction to the thread's memory as a search that found it.

    A later answer can then cite it, and it leaves memory like any passage when it is forgotten or hidden.
    """
    records = services.records
    wrong = await find_answer(records, answer.corrects)
    for thread in memory_threads(wrong.message) if wrong else ():
        memory = records.of(MEMORY, thread.key)
        others = {id: each for id, each in (await memory.read()).items() if id != answer.id}
        if answer.corrects not in others:
            continue
        number = 1 + max((source.number for each in others.values() for source in each.turn.sources), default=0)
        past = _as_turn(replace(answer.source("This overrides the answer before it."), number=number), answer.id)
        # With a later time, Footnote would skip the thread's remarks that it has not read yet.
        sent_at = others[answer.corrects].sent_at
        await record_uses(records, answer.id, [thread.key], [answer.origin, turn_origin(answer.corrects)])
        await memory.put({answer.id: StoredTurn("", sent_at, time.time(), past, (answer.origin,))})


def _as_turn(source: Source, id: str) -> PastTurn:
    call = ToolCall(f"c{id[:8]}", "search_library", {"query": "correction"})
    found = Observation(call.id, call.tool, ToolResult(sources=(source,)).render(addresses=True), sources=(source,))
    said = f"That answer was wrong, and the team's correction holds in its place [{source.number}]."
    question = Question("Has the team corrected your answer?")
    return PastTurn(question, (Exchange(call, found),), said, restricted=True, private=(TEAM_TEXT,))
