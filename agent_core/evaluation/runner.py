"""Asks the questions, and saves each attempt in a file so that an interrupted run can resume."""

import hashlib
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol

from agent_core.agent.correction import REVISE, REVISE_SMALL
from agent_core.agent.loop import Agent
from agent_core.agent.prompt import system_prompt
from agent_core.conversation import Answer, Observation, Step, Thought, ToolCall, TraceStep, Usage
from agent_core.conversation.codec import decode, encode
from agent_core.evaluation.cases import Case
from agent_core.evaluation.short_answers import EXAMPLES, PROMPT, short_answer
from agent_core.grounding import verifier
from agent_core.models import ModelError, ModelProfile
from agent_core.models.providers import providers
from agent_core.settings import SetupError

Arm = Literal["with_tools", "without_tools"]

# The usual prompt forbids answering from memory, which would make the comparison unfair.
NO_TOOLS = "No tools are available this time, so give your best answer from your own knowledge, in a sentence or two."
MOST_FAILURES_IN_A_ROW = 3


@dataclass(frozen=True, slots=True)
class Attempt:
    case: Case
    answer: Answer  # empty but for its usage, if the model failed
    trace: tuple[TraceStep, ...]
    steps: int  # replies from the model, and one more if the answer was checked
    seconds: float
    error: str = ""
    short: str = ""  # the answer in a few words, if that was asked for


class Researcher(Protocol):
    """A wrapper that answers in place of an agent, such as deep research."""

    @property
    def setup(self) -> object:
        """The settings and prompts that affect its answers, beyond those of the agent."""

    def run(self, question: str, *, on_usage: Callable[[Usage], None]) -> AsyncGenerator[Step]: ...


@dataclass(frozen=True, slots=True)
class Evaluation:
    agent: Agent
    cases: Sequence[Case]
    out: Path
    name: str  # of the set of questions
    fresh: bool = False  # ask again what was already answered
    short: bool = True  # ask for a short final answer to each question that is scored
    deep: Callable[[Agent], Researcher] | None = None  # answers in place of the agent that has tools
    _profile: ModelProfile = field(init=False)  # as at the start, so that learning the window moves no results

    def __post_init__(self) -> None:
        object.__setattr__(self, "_profile", self.agent.model.profile)

    @property
    def folder(self) -> Path:
        """The folder for results. Its name has a hash of all that affects the answers, so that set-ups never mix."""
        agent, settings = self.agent, self.agent.settings
        address = providers(settings)[0].url if settings.uses_claude else settings.openai_base_url
        setup = _digest(
            [agent.model.name, address, settings.uses_claude, settings.model_api, settings.reasoning_effort],
            [system_prompt(self._profile, agent.instructions), self._profile],
            [[tool.spec for tool in agent.tools], settings.max_steps, agent.turn_seconds],
            [NO_TOOLS, PROMPT, EXAMPLES],
            [settings.verify, settings.verify_model, verifier.PROMPT, REVISE, REVISE_SMALL],
            *([self.deep(agent).setup] if self.deep else []),
        )
        return self.out / f"{_slug(self.name)}-{_slug(agent.model.name)}-{setup}"

    def file(self, arm: Arm, case: Case) -> Path:
        return self.folder / arm / f"{_slug(case.id)}-{_digest(case.id, case.question)}.json"

    async def run(self) -> AsyncIterator[tuple[Arm, Attempt, bool]]:
        """Yield each attempt, and whether it is an earlier run's. Raises `ModelError` if the model keeps failing.

        All questions go with tools before any goes without, so that a local model's cached prompt stays good.
        """
        bare = replace(self.agent, tools=(), instructions=f"{self.agent.instructions}\n\n{NO_TOOLS}".strip())
        arms: dict[Arm, Agent] = {"with_tools": self.agent, "without_tools": bare}
        if self.fresh:  # all at once, or resuming an interrupted fresh run would bring old answers back
            for file in (self.file(arm, case) for arm in arms for case in self.cases):
                self._write(file, None)
        for arm, agent in arms.items():
            failures = 0
            for case in self.cases:
                file = self.file(arm, case)
                if earlier := _recall(file):
                    attempt, error = replace(earlier, case=case, short=earlier.short if self.short else ""), None
                else:
                    self._write(file, None)  # so that a folder that cannot be written costs no tokens
                    attempt, error = await _ask(self.deep(agent) if self.deep and arm == "with_tools" else agent, case)
                    self._write(file, attempt)
                if self.short and case.expected and not attempt.short and not error:
                    attempt, error = await _shortened(agent, attempt)
                    if not error:  # otherwise the answer stays on file, and the next run has only to shorten it
                        self._write(file, attempt)
                yield arm, attempt, bool(earlier)
                failures = failures + 1 if error else 0
                if error and failures >= min(MOST_FAILURES_IN_A_ROW, len(self.cases)):
                    raise error

    def _write(self, file: Path, attempt: Attempt | None) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # the questions may be a team's own
            file.parent.mkdir(exist_ok=True)
            file.write_text(self.agent.settings.redact(encode(attempt)) if attempt else "", encoding="utf-8")
            if not attempt:
                file.unlink()
        except OSError as error:
            raise SetupError(f"{file} cannot be written: {error.strerror}. Name another folder with --out.") from None


async def _ask(agent: Agent | Researcher, case: Case) -> tuple[Attempt, ModelError | None]:
    trace: list[TraceStep] = []
    usages: list[Usage] = []
    answer, error, started = Answer(""), None, time.monotonic()
    try:
        async for step in agent.run(case.question, on_usage=usages.append):
            if isinstance(step, Answer):
                answer = step
            elif isinstance(step, Thought | ToolCall | Observation):
                trace.append(step)
    except ModelError as failure:
        error = failure
    answer = replace(answer, pictures=(), usage=sum(usages, Usage()))
    return Attempt(case, answer, tuple(trace), len(usages), time.monotonic() - started, str(error or "")), error


async def _shortened(agent: Agent, attempt: Attempt) -> tuple[Attempt, ModelError | None]:
    try:
        short = await short_answer(agent.model, attempt.case.question, attempt.answer.text, agent.turn_seconds)
    except ModelError as failure:
        return replace(attempt, answer=Answer("", usage=attempt.answer.usage), error=str(failure)), failure
    return replace(attempt, short=short or attempt.answer.text), None


def _recall(file: Path) -> Attempt | None:
    """An earlier attempt, unless it failed or its file is missing or cut short."""
    with suppress(OSError, ValueError):
        attempt = decode(Attempt, file.read_text(encoding="utf-8"))
        return attempt if attempt and not attempt.error else None
    return None


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text).strip("-")[:40] or "x"


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:8]
