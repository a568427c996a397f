"""Calls a person from the team, with a summary of the thread."""

import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace
from secrets import token_hex

from agent_core.access.permissions import is_role
from agent_core.agent.evidence import Evidence
from agent_core.agent.question import pair_steps
from agent_core.conversation import (
    Answer,
    Button,
    Message,
    Observation,
    Ping,
    Reply,
    Source,
    ToolCall,
    TraceStep,
)
from agent_core.features.support.records import CALLED, called_by, record_question
from agent_core.features.support.tools import ask_for_details
from agent_core.runtime.memory import save_bare_answer
from agent_core.runtime.records.counters import RATE
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.revisions import ERASED
from agent_core.runtime.records.threads import thread_state, update_thread
from agent_core.runtime.replies.explanation import quoted
from agent_core.runtime.services import Services
from agent_core.runtime.turn_policy import AgentRun
from agent_core.text.markdown import literal
from agent_core.text.passages import best_passages, shorten

SOLVED = Button("solved", "Solved", "solved")
NEED_A_PERSON = Button("person", "I need a person", "person")

CALL = "Can you help? "
# Why a thread is handed over. The model's own reason is not verified, so only `why` shows it.
NO_ANSWER = "I have no answer that I could verify."
NEEDS_A_PERSON = "A person is needed here."
UNAVAILABLE = "I could not look this up just now."
ONLY_QUOTES = "I can only quote passages here, and they may not answer this."

UNREAD_A_MINUTE = 10  # handovers of one person's posts that were not even looked up. Later ones are only counted.
_SEARCH_CHARS = 500
_MOST_LISTED = 3  # of details, of searches and of passages
_PROBLEM_CHARS, _DETAIL_CHARS, _QUERY_CHARS, _PASSAGE_CHARS = 300, 200, 80, 400


async def summary(
    services: Services, message: Message, opening: str, trace: Sequence[TraceStep] = (), *, with_message: bool = True
) -> Answer:
    """Sum the thread up for the team. Code writes it, from the asker's words and the sources' own.

    Without `with_message`, the message is only a request for a person, and says nothing of the problem.
    """
    problem, *details = await _conversation(services, message, with_message=with_message) or [("", "")]
    queries = [step.arguments.get("query") for step in trace if isinstance(step, ToolCall)]
    searches = [*dict.fromkeys(each for each in queries if isinstance(each, str) and each.strip("… "))]
    about = " ".join([problem[1], *(said for _, said in details), *searches])
    passages = [_excerpt(source, about) for source in _passages_in(trace)]

    parts = [opening]
    if problem[1]:
        parts.append(f"**Problem:** {_brief(problem[1], _PROBLEM_CHARS)}")
    if details:
        lines = [f"- {asked} {_brief(said, _DETAIL_CHARS)}" for asked, said in details[-_MOST_LISTED:]]
        parts.append("\n".join(["**Details so far:**", *(" ".join(line.split()) for line in lines)]))
    whole_post = shorten(problem[1], _SEARCH_CHARS).casefold()  # a search for this would only repeat the problem
    if searches := [each for each in searches if each.casefold() != whole_post][:_MOST_LISTED]:
        parts.append("I looked for " + ", ".join(f"“{_brief(each, _QUERY_CHARS)}”" for each in searches) + ".")
    if passages:  # their titles and links are in the list of sources, as under any answer
        parts += ["**Nearest passages:**", *(f"> {quoted(each.text)} [{each.number}]" for each in passages)]
    return Answer("\n\n".join(parts), tuple(passages), withheld=True)


async def _conversation(services: Services, message: Message, *, with_message: bool) -> list[tuple[str, str]]:
    """What the asker has said in the thread, each after Footnote's request for details if it replies to one."""
    stored = await services.records.of(MEMORY, message.thread.key).read()
    starter = (await thread_state(services.records, message.thread)).starter or message.author.id
    turns = sorted((each for id, each in stored.items() if id != message.turn), key=lambda each: each.sent_at)
    said, asked = [], ""
    for past in (each.turn for each in turns if each.author == starter):
        said.append((asked, past.question.text))
        is_request = any(each.call.tool == ask_for_details.name for each in past.exchanges)
        asked = past.answer if is_request and past.answer.endswith(("?", "？")) else ""
    return [each for each in (*said, *[(asked, message.text)] * with_message) if each[1] not in ("", ERASED)]


def _passages_in(trace: Sequence[TraceStep]) -> list[Source]:
    """The first passages that were found, the library's before any others.

    A team message may not be stored, the asker knows their own files, and a tool's raw result was not made to be shown.
    """
    found = [source for step in trace if isinstance(step, Observation) for source in step.sources]
    fit = [each for each in found if each.text and not (each.team or each.author or each.is_result)]
    by_number = {each.number: each for each in reversed([each for each in fit if each.origin] or fit)}
    return sorted(by_number.values(), key=fit.index)[:_MOST_LISTED]


def _excerpt(source: Source, about: str) -> Source:
    """The part of a passage that is closest to the problem, without the headings that its title repeats."""
    lines = [line for line in source.text.splitlines() if line.strip("# ") not in source.title]
    return replace(source, text=best_passages("\n".join(lines) or source.text, about, _PASSAGE_CHARS))


async def search_library(run: AgentRun, query: str) -> AsyncGenerator[TraceStep]:
    """Search without the model, if the run has found no passages to quote."""
    search = next((tool for tool in run.agent.tools if tool.name == "search_library"), None)
    if not search or _passages_in(run.trace):
        return
    call, started = (
        ToolCall(f"s{token_hex(4)}", search.name, {"query": shorten(query, _SEARCH_CHARS)}),
        time.monotonic(),
    )
    result = await search.run(call.arguments, run.tool_context)
    run.tool_context.outbound.note(result.sources)
    evidence = Evidence(run.question, run.memory, set())
    evidence.restore(pair_steps(run.trace))
    yield call
    yield evidence.observe(call, result, time.monotonic() - started)


def _brief(text: str, most: int) -> str:
    return literal(shorten(text, most))


async def leave_to_team(services: Services, message: Message) -> bool:
    """Stop following the thread until a mention. False if another turn has handed it over already."""
    if called_by(await thread_state(services.records, message.thread)) not in ("", message.turn):
        return False
    called = {CALLED: message.turn} if services.channel_of(message.thread).handover else {}
    await update_thread(services.records, message.thread, called, follows="", since=message.sent_at)
    return True


async def with_ping(services: Services, message: Message, reply: Reply) -> Reply:
    """Return the reply with a ping for the channel's `handover`, if it has one."""
    if not (whom := services.channel_of(message.thread).handover):
        return reply
    return replace(reply, ping=Ping(whom, role=await is_role(services.team_of(message), whom)))


async def hand_over_unread(services: Services, message: Message) -> Reply | None:
    """Hand over a post for which nothing could be looked up. None if nobody is to be called."""
    await record_question(services, message, answered=False)
    if not (services.channel_of(message.thread).handover and await leave_to_team(services, message)):
        return None
    if await services.records.of(RATE, int(message.sent_at // 60)).add(f"{message.person} unread", 1) > UNREAD_A_MINUTE:
        return None
    await save_bare_answer(services.records, message, Answer(UNAVAILABLE, withheld=True))
    return Reply((await summary(services, message, CALL + UNAVAILABLE)).text, buttons=(SOLVED,))
