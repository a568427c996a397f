"""One sub-agent: the ordinary loop, on one question, in a fresh context."""

import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing
from dataclasses import dataclass, replace

from agent_core.agent import Agent, Approver, Material, Question
from agent_core.agent.evidence import Evidence
from agent_core.conversation import Answer, Observation, Source, ToolCall, TurnLost, Usage
from agent_core.models import ModelError
from agent_core.offload import threaded
from agent_core.text.passages import relevance
from agent_core.tools import Context, ToolResult

log = logging.getLogger(__name__)

THOROUGH = """\
This question is one part of a larger research, and your answer goes to the agent that writes the report. Open the \
best sources instead of trusting snippets, and look for a second one where a fact may be disputed. Give every finding \
that bears on the question, with its figures, dates and source numbers, in 300 words at most. Say where sources \
disagree and what you could not find. Nobody can answer a question of yours."""
BROKE = "Something went wrong inside Footnote."
SMALL_STEPS = 4  # more results than this would crowd the lead's out of a small model's context


@dataclass(frozen=True, slots=True)
class RecordedCall:
    call: ToolCall
    result: ToolResult
    seconds: float


@dataclass(frozen=True, slots=True)
class Finding:
    """What a sub-agent brings back. Its source numbers are its own."""

    answer: Answer
    lookups: tuple[RecordedCall, ...] = ()
    notes: tuple[str, ...] = ()  # for the asker
    fault: str = ""  # why there is no answer; what was looked up until then still counts

    @property
    def read(self) -> list[Source]:
        return [source for lookup in self.lookups for source in lookup.result.sources]


class _RecordedEvidence(Evidence):
    """Evidence that also keeps each tool result whole, so that the report can be checked against those results."""

    def __init__(self, question: Question, known_urls: set[str], instructions: str) -> None:
        given = set(known_urls)
        super().__init__(question, (), known_urls, instructions)
        known_urls &= given  # the lead wrote the question, and must not make an address known by naming it
        self.lookups: list[RecordedCall] = []

    def observe(self, call: ToolCall, result: ToolResult, seconds: float) -> Observation:
        self.lookups.append(RecordedCall(call, result, seconds))
        return super().observe(call, result, seconds)


async def run_subagent(
    agent: Agent, question: Question, context: Context, approver: Approver | None, on_call: Callable[[ToolCall], None]
) -> Finding:
    """Run one sub-agent. If it fails, the finding's `fault` says why."""
    context = replace(context, question=question.text, notes=[], known_urls=set(context.known_urls))
    evidence = _RecordedEvidence(question, context.known_urls, agent.instructions)
    answer, fault, usages = Answer(""), "", list[Usage]()
    run = _with_subagent_prompt(agent).run(
        question, context=context, approver=approver, on_usage=usages.append, evidence=evidence, verify=False
    )
    try:
        async with aclosing(run) as steps:
            async for step in steps:
                if isinstance(step, ToolCall):
                    on_call(step)
                elif isinstance(step, Answer):
                    answer = step
    except ModelError as error:
        log.warning("A sub-agent gave no answer: %s %s", error, error.fix)
        fault = str(error)
    except TurnLost:
        raise
    except Exception:
        log.exception("A sub-agent failed. This is a fault in Footnote: please report it with this traceback.")
        fault = BROKE
    sources = tuple(replace(source, text="") for source in answer.sources)  # the lookups already hold the text
    answer = replace(answer, sources=sources, pictures=(), files=(), usage=sum(usages, Usage()))
    return Finding(answer, tuple(evidence.lookups), tuple(context.notes), fault)


def _with_subagent_prompt(agent: Agent) -> Agent:
    if agent.model.profile.needs_short_prompts:
        steps = min(agent.settings.max_steps, SMALL_STEPS)
        return replace(agent, settings=agent.settings.model_copy(update={"max_steps": steps}))
    return replace(agent, instructions=f"{agent.instructions}\n\n{THOROUGH}".strip())


@threaded(4)
def relevant_material(question: str, material: Sequence[Material], room: int) -> tuple[Material, ...]:
    """Choose the topic's material for one sub-question: every table's outline, and the best matches that fit."""
    scores = relevance([item.text for item in material], question)
    chosen = set()
    for place in sorted(range(len(material)), key=lambda place: -scores[place]):
        if (size := 0 if material[place].renewed else len(material[place].text)) <= room:
            chosen.add(place)
            room -= size
    return tuple(material[place] for place in sorted(chosen))
