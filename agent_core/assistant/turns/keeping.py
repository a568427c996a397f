"""What a turn leaves for the next: its answer, and the thread's memory of it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from agent_core.agent import PastTurn
from agent_core.assistant.services import Services
from agent_core.assistant.team.citing import address_only
from agent_core.assistant.turns.condensing import condense
from agent_core.assistant.turns.preparation import Preparation
from agent_core.conversation import Answer, Observation, ToolCall, TraceStep
from agent_core.learning.remarks import may_be_rating
from agent_core.library.listing import ORIGINS
from agent_core.records import Records
from agent_core.records.answers import ANSWERS, KeptAnswer
from agent_core.records.marks import was_erased_since
from agent_core.records.memory import remember
from agent_core.records.origins import note_uses, revised_since, turn_origin
from agent_core.records.people import ADVICE, Advice
from agent_core.records.revisions import ERASED, Revision, erase_answer, revise, revise_question
from agent_core.records.threads import expect_complaint, note, remembering_threads
from agent_core.tools import Conditions


async def keep_turn(
    services: Services,
    prepared: Preparation,
    trace: Sequence[TraceStep],
    answer: Answer,
    weather: Sequence[Conditions],
    budget: int,
) -> None:
    """For follow-ups, `why` and feedback. Keeping a turn twice changes nothing."""
    records, message = services.records, prepared.message
    if await was_erased_since(records, message):
        return
    asked = replace(message, route="", quoted="", attachments=())
    bare = replace(answer, pictures=(), files=(), sources=tuple(map(address_only, answer.sources)))
    origins = _origins(prepared, trace, answer)
    seen = origins.union(*(each.origins for each in prepared.remembered))
    in_view = [each for each, past in zip(prepared.remembered, prepared.memory, strict=True) if past.answer != ERASED]
    shown = origins.union(*(each.origins for each in in_view))
    passages = tuple(sorted(origin for origin in shown if origin.startswith(ORIGINS)))
    personal, restricted = prepared.profile.personal, prepared.exposure.restricted
    previous = prepared.remembered[-1].id if prepared.remembered else ""
    kept = KeptAnswer(asked, bare, tuple(trace), time.time(), personal, restricted, passages, previous)
    threads = [thread.key for thread in remembering_threads(message)]
    used = {*origins, turn_origin(previous)} if previous else origins
    await note_uses(records, message.turn, threads, used - {message.key})  # a question finds its own turn
    writes = [records.of(ANSWERS, message.turn).put({"answer": kept})]
    if services.settings.memory_k > 1:
        writes.append(remember(records, message, _as_past(prepared, trace, answer.text, budget), origins))
    # "You are welcome" is not what the next rating or `why` is about.
    if kept.tools or answer.sources or not (prepared.follows_on and may_be_rating(message.text)):
        writes += [note(records, thread, last_answer=message.turn) for thread in remembering_threads(message)]
    if prepared.complaining:
        writes.append(expect_complaint(records, message.own_thread, message.author.id, None))
    if weather:
        advice = Advice(tuple(thread.key for thread in (message.thread, message.offshoot) if thread), weather[0])
        writes.append(records.of(ADVICE, message.person).put({"text": advice}))
    await asyncio.gather(*writes)
    await _follow_late_revisions(records, prepared, origins, seen)


def _origins(prepared: Preparation, trace: Sequence[TraceStep], answer: Answer) -> set[str]:
    """Of the messages, files and passages that this turn read, beyond what it had in memory."""
    message, material = prepared.message, prepared.question.material
    sources = [*answer.sources, *(source for step in trace if isinstance(step, Observation) for source in step.sources)]
    origins = {message.key, *(source.origin for source in sources), *(item.origin for item in material)}
    # A file's text names only its sender, so it may be from any of theirs.
    senders = {source.author for source in sources} | {item.author for item in material if item.number or item.renewed}
    origins |= {file.origin for file in prepared.files.all if file.author in senders}
    return origins.union(prepared.files.opened) - {""}


async def _follow_late_revisions(records: Records, prepared: Preparation, origins: set[str], seen: set[str]) -> None:
    """What was edited or deleted while the turn ran could not reach it then. Its new text is not known here."""
    message = prepared.message
    threads = [thread.key for thread in remembering_threads(message)]
    messages = [origin for origin in seen if not origin.startswith(ORIGINS)]
    for origin, edited_at in (await revised_since(records, prepared.started_at, messages)).items():
        if origin not in origins:
            await erase_answer(records, message.turn, threads)
        elif origin != message.key:
            await revise(records, Revision(origin))
        elif edited_at > message.edited_at:
            await revise_question(records, Revision(origin), message.turn, threads)


async def keep_stopped(
    services: Services, prepared: Preparation, trace: Sequence[TraceStep], shown: str, budget: int
) -> None:
    """What the person saw, so that "go on" can be understood and `remove answer` finds it."""
    finished = list(trace)
    while finished and isinstance(finished[-1], ToolCall):
        finished.pop()
    await keep_turn(services, prepared, finished, Answer(shown), (), budget)


def _as_past(prepared: Preparation, trace: Sequence[TraceStep], answer: str, budget: int) -> PastTurn:
    exposure, past = prepared.exposure, condense(prepared.question, trace, answer, budget)
    return replace(past, restricted=exposure.restricted, private=tuple(sorted(exposure.private)))
