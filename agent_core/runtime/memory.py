"""Cutting a turn down to what a thread's memory keeps of it."""

import asyncio
import re
import time
from collections.abc import Sequence
from dataclasses import replace

from agent_core.agent import Exchange, Material, PastTurn, Question
from agent_core.conversation import Answer, Observation, ToolCall, TraceStep
from agent_core.features.feedback.remarks import may_be_rating
from agent_core.features.research import INVESTIGATE
from agent_core.retrieval.listing import ORIGINS
from agent_core.runtime.context import Preparation
from agent_core.runtime.records import Records
from agent_core.runtime.records.answers import ANSWERS, StoredAnswer
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.memory import remember
from agent_core.runtime.records.origins import record_uses, revised_since, turn_origin
from agent_core.runtime.records.profiles import ADVICE, Advice
from agent_core.runtime.records.revisions import ERASED, Revision, erase_answer, revise, revise_question
from agent_core.runtime.records.threads import expect_complaint, memory_threads, update_thread
from agent_core.runtime.services import Services
from agent_core.runtime.team_sources import READ_AGAIN, address_only
from agent_core.text.passages import best_passages, relevance, shorten
from agent_core.tools import Conditions, ToolResult

RESULT_CHARS = 1_000
UNCITED_PASSAGES = 3


def condense(question: Question, trace: Sequence[TraceStep], answer: str, budget: int) -> PastTurn:
    """A turn cut to fit the budget. It loses the asker's lessons, since other people's turns will read it."""
    kept = _worth_keeping(question.material, answer)
    share = budget // 2 // max(len(kept), 1)
    material = tuple(replace(item, text=_cut(item, answer, share)) for item in kept)
    question = replace(question, text=shorten(question.text, budget // 8), material=material, pictures=(), lessons=())
    calls = [step for step in trace if isinstance(step, ToolCall)]
    results = [_shortened(step, answer) for step in trace if isinstance(step, Observation)]
    exchanges = tuple(Exchange(replace(call, status=""), result) for call, result in zip(calls, results, strict=True))
    turn = PastTurn(question, exchanges, shorten(answer, budget // 4))
    if any(call.tool == INVESTIGATE for call in calls):
        # A report is what its follow-ups are about, and leaves them room so that the first does not push it out.
        turn = PastTurn(question, _cited(exchanges, answer, budget // 8), shorten(answer, budget // 2))
        budget = budget * 7 // 8
    while turn.exchanges and turn.size > budget:
        turn = replace(turn, exchanges=turn.exchanges[1:])
    return turn


def _cited(exchanges: Sequence[Exchange], report: str, room: int) -> tuple[Exchange, ...]:
    """The sub-agents' calls that found a report's sources, with each source once."""
    wanted, kept = set(map(int, re.findall(r"\[(\d{1,9})\]", report))), []
    share = room // max(len(wanted), 1)
    for exchange in (exchange for exchange in exchanges if exchange.call.tool != INVESTIGATE):
        found = [source for source in exchange.observation.sources if source.number in wanted]
        if sources := tuple(replace(source, text=best_passages(source.text, report, share)) for source in found):
            wanted -= {source.number for source in sources}
            text = ToolResult(sources=sources).render(addresses=True)
            kept.append(replace(exchange, observation=replace(exchange.observation, text=text, sources=sources)))
    return tuple(kept)


def _worth_keeping(material: Sequence[Material], answer: str) -> list[Material]:
    """`read_file` can bring any passage back, so only those stay that were cited, or a few that match the answer."""
    passages = [item for item in material if item.number]
    chosen = [item for item in passages if f"[{item.number}]" in answer]
    if passages and not chosen:
        scores = dict(zip(passages, relevance([item.text for item in passages], answer), strict=True))
        chosen = sorted(passages, key=lambda item: -scores[item])[:UNCITED_PASSAGES]
    return [item for item in material if item in chosen or not (item.number or item.renewed)]


def _cut(item: Material, answer: str, share: int) -> str:
    return best_passages(item.text, answer, share) if item.number else shorten(item.text, share)


def _shortened(observation: Observation, answer: str) -> Observation:
    """Each source keeps its number, and the passages on which the answer drew."""
    if len(observation.text) <= RESULT_CHARS:
        return observation
    if any(source.team for source in observation.sources):  # they are only addresses, of which the cited ones matter
        cited = tuple(source for source in observation.sources if f"[{source.number}]" in answer)
        return replace(observation, text=ToolResult(READ_AGAIN, cited).render(addresses=True), sources=cited)
    rest = observation.text.removeprefix(ToolResult(sources=observation.sources).render(addresses=True)).strip()
    share = RESULT_CHARS // (len(observation.sources) + bool(rest))
    sources = tuple(replace(source, text=best_passages(source.text, answer, share)) for source in observation.sources)
    return replace(observation, text=ToolResult(shorten(rest, share), sources).render(addresses=True), sources=sources)


async def save_turn(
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
    personal, restricted = prepared.profile.personal, prepared.outbound.restricted
    previous = prepared.remembered[-1].id if prepared.remembered else ""
    kept = StoredAnswer(asked, bare, tuple(trace), time.time(), personal, restricted, passages, previous)
    threads = [thread.key for thread in memory_threads(message)]
    used = {*origins, turn_origin(previous)} if previous else origins
    await record_uses(records, message.turn, threads, used - {message.key})  # a question finds its own turn
    writes = [records.of(ANSWERS, message.turn).put({"answer": kept})]
    if services.settings.memory_k > 1:
        writes.append(remember(records, message, _as_past(prepared, trace, answer.text, budget), origins))
    # "You are welcome" is not what the next rating or `why` is about.
    if kept.tools or answer.sources or not (prepared.follows_on and may_be_rating(message.text)):
        writes += [update_thread(records, thread, last_answer=message.turn) for thread in memory_threads(message)]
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
    threads = [thread.key for thread in memory_threads(message)]
    messages = [origin for origin in seen if not origin.startswith(ORIGINS)]
    for origin, edited_at in (await revised_since(records, prepared.started_at, messages)).items():
        if origin not in origins:
            await erase_answer(records, message.turn, threads)
        elif origin != message.key:
            await revise(records, Revision(origin))
        elif edited_at > message.edited_at:
            await revise_question(records, Revision(origin), message.turn, threads)


async def save_stopped_turn(
    services: Services, prepared: Preparation, trace: Sequence[TraceStep], shown: str, budget: int
) -> None:
    """What the person saw, so that "go on" can be understood and `remove answer` finds it."""
    finished = list(trace)
    while finished and isinstance(finished[-1], ToolCall):
        finished.pop()
    await save_turn(services, prepared, finished, Answer(shown), (), budget)


def _as_past(prepared: Preparation, trace: Sequence[TraceStep], answer: str, budget: int) -> PastTurn:
    outbound, past = prepared.outbound, condense(prepared.question, trace, answer, budget)
    return replace(past, restricted=outbound.restricted, private=tuple(sorted(outbound.private)))
