"""Stores a finished turn: its answer for `why` and ratings, and a shortened copy as the thread's memory."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from agent_core.agent import Exchange, Material, PastTurn, Question
from agent_core.agent.question import pair_steps
from agent_core.conversation import Answer, Author, Message, Observation, ToolCall, TraceStep
from agent_core.offload import threaded
from agent_core.retrieval.listing import ORIGINS
from agent_core.runtime.context import TurnContext
from agent_core.runtime.records import Records
from agent_core.runtime.records.answers import ANSWERS, StoredAnswer, without_text_of
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.memory import MEMORY, remember
from agent_core.runtime.records.origins import record_uses, revised_since, turn_origin
from agent_core.runtime.records.revisions import (
    ERASED,
    Revision,
    erase_answer,
    find_intact_answer,
    revise,
    revise_question,
)
from agent_core.runtime.records.threads import expect_complaint, memory_threads, update_thread
from agent_core.runtime.team_sources import READ_AGAIN, link_only
from agent_core.runtime.turn import Turn
from agent_core.text.passages import best_passages, relevance, shorten
from agent_core.tools import ToolResult

RESULT_CHARS = 1_000
UNCITED_PASSAGES = 3
MANY_SOURCES = 12
EXCERPTS = "(Only excerpts of this result were kept.)"
LONG_TURN_CHARS = 50_000  # shortening more than this would hold up the event loop


async def save_turn(turn: Turn, context: TurnContext, trace: Sequence[TraceStep], answer: Answer) -> None:
    """Store the answer, and add the turn to the thread's memory. Saving a turn twice changes nothing."""
    records, message, outbound, stored = turn.records, context.message, context.outbound, context.stored_memory
    if await was_erased_since(records, message):
        return
    origins = _origins(turn, context, trace, answer)
    in_view = [each for each, past in zip(stored, context.memory, strict=True) if past.answer != ERASED]
    shown = origins.union(*(each.origins for each in in_view))
    previous = context.previous_turn
    stored_answer = StoredAnswer(
        _message_as_stored(message),
        _answer_as_stored(answer),
        tuple(trace),
        time.time(),
        context.personal,
        outbound.restricted,
        tuple(sorted(origin for origin in shown if origin.startswith(ORIGINS))),
        previous,
    )
    threads = memory_threads(message)
    used = {*origins, turn_origin(previous)} if previous else origins
    # The question itself needs no entry, since its key gives its turn.
    await record_uses(records, message.turn, [thread.key for thread in threads], used - {message.key})
    writes = [records.of(ANSWERS, message.turn).put({"answer": stored_answer})]
    if turn.settings.memory_k > 1:
        condenser = context.condense or condense
        shorten_turn = partial(condenser, context.question, trace, answer.text, turn.agent.model.profile.memory_chars)
        read = [*context.question.texts, *(step.text for step in trace if isinstance(step, Observation))]
        past = await _in_thread(shorten_turn) if sum(map(len, read)) > LONG_TURN_CHARS else shorten_turn()
        past = replace(past, restricted=outbound.restricted, private=tuple(sorted(outbound.private)))
        writes.append(remember(records, message, past, origins, missed_remarks=context.missed_remarks))
    if stored_answer.tools or answer.sources or not context.is_acknowledgement:
        writes += [update_thread(records, thread, last_answer=message.turn) for thread in threads]
    if context.is_complaint:
        writes.append(expect_complaint(records, message.own_thread, message.author.id, None))
    await asyncio.gather(*writes)
    await _apply_late_revisions(records, context, origins, origins.union(*(each.origins for each in stored)))


@threaded(4)
def _in_thread(shorten_turn: Callable[[], PastTurn]) -> PastTurn:
    return shorten_turn()


async def amend_turn(turn: Turn, context: TurnContext, answer: Answer) -> None:
    """Put a checked answer in place of the stored one.

    Nothing else is written again, so that whatever was edited, deleted or forgotten during the check stays so.
    """
    records, message = turn.records, context.message
    if not (stored := await find_intact_answer(records, message.turn)):
        return
    stored = replace(stored, answer=_answer_as_stored(answer))
    sources = (*answer.sources, *answer.quotations)
    for author in {source.author for source in sources} - {""}:
        if await was_erased_since(records, replace(message, author=Author(author))):
            stored = without_text_of(stored, author)
    origins = {source.origin for source in sources} - {""}
    await record_uses(records, message.turn, [thread.key for thread in memory_threads(message)], origins)
    await records.of(ANSWERS, message.turn).put({"answer": stored})
    await remember_answer(turn, answer.text)
    await _apply_late_revisions(records, context, origins, origins)


async def remember_answer(turn: Turn, text: str) -> None:
    """Change what the thread's memory holds as a turn's answer."""
    id, text = turn.message.turn, shorten(text, turn.agent.model.profile.memory_chars // 4)
    for memory in (turn.records.of(MEMORY, thread.key) for thread in memory_threads(turn.message)):
        if (kept := await memory.get(id)) and kept.turn.answer not in (text, ERASED):
            await memory.put({id: replace(kept, turn=replace(kept.turn, answer=text))})


async def save_bare_answer(records: Records, message: Message, answer: Answer) -> None:
    """Store the answer of a turn that read nothing, so that `why` finds it. It must quote no other message."""
    if not await was_erased_since(records, message):
        stored = StoredAnswer(_message_as_stored(message), answer, (), time.time(), personal=False)
        await records.of(ANSWERS, message.turn).put({"answer": stored})
        await update_thread(records, message.thread, last_answer=message.turn)


def _answer_as_stored(answer: Answer) -> Answer:
    return replace(answer, pictures=(), files=()).with_sources(link_only)


def _message_as_stored(message: Message) -> Message:
    return replace(message, route="", quoted="", attachments=())


async def save_stopped_turn(turn: Turn, context: TurnContext, shown: str) -> None:
    """Save what the person saw, so that "go on" can be understood and `remove answer` finds it."""
    finished = list(turn.draft.trace)
    while finished and isinstance(finished[-1], ToolCall):
        finished.pop()
    await save_turn(turn, context, finished, Answer(shown))


def _origins(turn: Turn, context: TurnContext, trace: Sequence[TraceStep], answer: Answer) -> set[str]:
    """The names of the messages, files and passages that this turn read, beyond what it had in memory."""
    sources = [*answer.sources, *answer.quotations]
    sources += [source for step in trace if isinstance(step, Observation) for source in step.sources]
    origins = {context.message.key, *(each.origin for each in sources)}
    origins.update(item.origin for item in context.question.material)
    return origins.union(*(policy.origins(context, sources) for policy in turn.policies)) - {""}


async def _apply_late_revisions(records: Records, context: TurnContext, origins: set[str], seen: set[str]) -> None:
    """Apply the edits and deletions that arrived while the turn ran, when it was not yet stored.

    The new text is not known here, so an edit is treated as a deletion.
    """
    message = context.message
    threads = [thread.key for thread in memory_threads(message)]
    messages = [origin for origin in seen if not origin.startswith(ORIGINS)]
    for origin, edited_at in (await revised_since(records, context.started_at, messages)).items():
        if origin not in origins:
            await erase_answer(records, message.turn, threads)
        elif origin != message.key:
            await revise(records, Revision(origin))
        elif edited_at > message.edited_at:
            await revise_question(records, Revision(origin), message.turn, threads)


def condense(question: Question, trace: Sequence[TraceStep], answer: str, budget: int) -> PastTurn:
    """A turn cut down to `budget` characters, for the thread's memory."""
    past = PastTurn(
        condense_question(question, answer, budget), exchanges_in(trace, answer), shorten(answer, budget // 4)
    )
    return drop_oldest_calls(past, budget)


def condense_question(question: Question, answer: str, budget: int) -> Question:
    """Shorten a question for memory. The asker's lessons are dropped, since other people's turns will read it."""
    kept = _worth_keeping(question.material, answer)
    share = budget // 2 // max(len(kept), 1)
    material = tuple(replace(item, text=_cut(item, answer, share)) for item in kept)
    return replace(question, text=shorten(question.text, budget // 8), material=material, pictures=(), lessons=())


def exchanges_in(trace: Sequence[TraceStep], answer: str) -> tuple[Exchange, ...]:
    """Each tool call with its result, shortened to what the answer drew on."""
    return tuple(replace(each, observation=_shortened(each.observation, answer)) for each in pair_steps(trace))


def drop_oldest_calls(past: PastTurn, budget: int) -> PastTurn:
    while past.exchanges and past.size > budget:
        past = replace(past, exchanges=past.exchanges[1:])
    return past


def _worth_keeping(material: Sequence[Material], answer: str) -> list[Material]:
    """Choose the material to keep in memory.

    `read_file` can fetch any passage again, so only the cited passages stay or, if none was cited, a few that match the
    answer.
    """
    passages = [item for item in material if item.is_passage]
    chosen = [item for item in passages if f"[{item.number}]" in answer]
    if passages and not chosen:
        scores = dict(zip(passages, relevance([item.text for item in passages], answer), strict=True))
        chosen = sorted(passages, key=lambda item: -scores[item])[:UNCITED_PASSAGES]
    return [item for item in material if item in chosen or not (item.is_passage or item.renewed)]


def _cut(item: Material, answer: str, share: int) -> str:
    return best_passages(item.text, answer, share) if item.is_passage else shorten(item.text, share)


def _shortened(observation: Observation, answer: str) -> Observation:
    """Shorten a tool's result for memory. Each source keeps its number, and the passages that the answer drew on."""
    if len(observation.text) <= RESULT_CHARS:
        return observation
    if any(source.team for source in observation.sources):  # these are only links, so keep the cited ones
        cited = tuple(source for source in observation.sources if f"[{source.number}]" in answer)
        return replace(observation, text=ToolResult(READ_AGAIN, cited).render(addresses=True), sources=cited)
    sources, room, rest = observation.sources, RESULT_CHARS, observation.text
    if sources and (last := ToolResult(sources=sources[-1:]).render(addresses=True)) in rest:
        rest = rest.rpartition(last)[2].strip()
        if len(sources) > MANY_SOURCES:  # such as all the pages of a file
            cited = tuple(source for source in sources if f"[{source.number}]" in answer)
            sources, room, rest = cited or sources[:UNCITED_PASSAGES], 4 * RESULT_CHARS, EXCERPTS
    share = room // (len(sources) + bool(rest))
    sources = tuple(replace(source, text=best_passages(source.text, answer, share)) for source in sources)
    return replace(observation, text=ToolResult(shorten(rest, share), sources).render(addresses=True), sources=sources)
