"""Wrappers for the agent, the model and tools, which record a span around each call and change nothing else."""

import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from typing import Any

from opentelemetry.trace import Span, SpanKind

from agent_core.agent import Agent, PastTurn, Question
from agent_core.conversation import Answer, AnswerText, Observation, Retraction, Step, ToolCall, TraceStep, Usage
from agent_core.models import Completion, Model, ModelEntry, ModelProfile, Request, ToolSpec, UserEntry
from agent_core.telemetry import conventions
from agent_core.telemetry.redaction import brings_messages, holds_messages
from agent_core.telemetry.spans import current, made_current, mark_failed, recorded
from agent_core.tools import Context, Tool, ToolResult

_in_tool: ContextVar[bool] = ContextVar("in_tool", default=False)  # an agent inside a tool is a sub-agent


def instrument(agent: Agent) -> Agent:
    parts = {field.name: getattr(agent, field.name) for field in fields(agent)}
    return replace(TracedAgent(**parts), model=TracedModel(agent.model))


@dataclass(frozen=True)
class TracedAgent(Agent):
    async def run(
        self, question: str | Question, *, memory: Sequence[PastTurn] = (), **more: Any
    ) -> AsyncGenerator[Step]:
        turn, name = current.get(), "researcher" if _in_tool.get() else "footnote"
        question = Question(question) if isinstance(question, str) else question
        turn.shows_text = turn.shows_text and not holds_messages(question, memory)
        about = {"gen_ai.agent.name": name, "gen_ai.request.model": self.model.name}
        provider = conventions.server_of(self.model.name, turn.settings)["gen_ai.provider.name"]
        waiting: list[ToolCall] = []  # asked for, and not yet run
        equipped = replace(self, tools=[TracedTool(tool, waiting) for tool in self.tools])
        with recorded(turn.start("invoke_agent", name, about | {"gen_ai.provider.name": provider})) as span:
            turn.add_text(span, {"gen_ai.input.messages": [conventions.message_of(UserEntry(question.text))]})
            async with aclosing(Agent.run(equipped, question, memory=memory, **more)) as steps:
                while True:
                    with made_current(span):
                        if (step := await anext(steps, None)) is None:
                            return
                        self._note(step, span, waiting)
                    yield step

    async def check(
        self, answer: Answer, question: Question, memory: Sequence[PastTurn], trace: Sequence[TraceStep], *more: Any
    ) -> Answer:
        """The run may have been in another process, so what it read is looked at again."""
        turn, tools = current.get(), {tool.name: tool for tool in self.tools}
        results = [step for step in trace if isinstance(step, Observation) and (step.tool in tools or not step.failed)]
        read = any(brings_messages(tools.get(step.tool), step.sources) for step in results)
        turn.shows_text = turn.shows_text and not (read or holds_messages(question, memory))
        return await Agent.check(self, answer, question, memory, trace, *more)

    async def correct(self, answer: Answer, *more: Any) -> Answer:
        with recorded(current.get().tracer.start_span("checks")) as span, made_current(span):
            checked = await Agent.correct(self, answer, *more)
            found = {
                "footnote.claims": len(checked.claims),
                "footnote.unsupported_claims": len(checked.unsupported),
                "footnote.unchecked_claims": sum(claim.verdict == "unchecked" for claim in checked.claims),
                "footnote.corrected": checked.corrected,
            }
            span.set_attributes(found)
        return checked

    def _note(self, step: Step, span: Span, waiting: list[ToolCall]) -> None:
        turn = current.get()
        if isinstance(step, ToolCall):
            waiting.append(step)
        elif isinstance(step, Observation) and (call := next((c for c in waiting if c.id == step.id), None)):
            waiting.remove(call)
            # The name of a tool that does not exist is the model's own text.
            name = call.tool if any(tool.name == call.tool for tool in self.tools) else "unknown"
            with recorded(_tool_span(name, call.id)) as unrun:
                if step.failed:  # if it did not fail, an earlier attempt at the turn ran it
                    mark_failed(unrun, "not_run")
        elif isinstance(step, Answer):
            span.set_attributes({"footnote.sources": len(step.sources), "footnote.cited": step.cited})
            said = conventions.message_of(ModelEntry(step.text)) | {"finish_reason": "stop"}
            turn.add_text(span, {"gen_ai.output.messages": [said]})


class TracedModel:
    """A `Model`. One span covers a call with its retries, and counts the tokens of all of them."""

    def __init__(self, model: Model) -> None:
        self.name, self._model = model.name, model

    @property
    def profile(self) -> ModelProfile:
        return self._model.profile

    def warm_up(self, system: str, tools: Sequence[ToolSpec]) -> None:
        self._model.warm_up(system, tools)

    async def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        turn, started, spent = current.get(), time.monotonic(), list[Usage]()
        name = request.model or self.name
        about = {"gen_ai.request.model": name, "gen_ai.request.stream": True}
        span = turn.start("chat", name, about | conventions.server_of(name, turn.settings), SpanKind.CLIENT)

        def on_waste(model: str, usage: Usage) -> None:
            spent.append(usage)
            span.add_event("footnote.unfinished_try", {"gen_ai.request.model": model})
            request.on_waste(model, usage)

        with recorded(span):
            entries = [conventions.message_of(entry) for entry in request.entries if turn.shows_text]
            system = conventions.text_part(request.system)
            turn.add_text(span, {"gen_ai.system_instructions": system, "gen_ai.input.messages": entries})
            try:
                async with aclosing(self._model.stream(replace(request, on_waste=on_waste))) as pieces:
                    async for piece in pieces:
                        if started:
                            span.set_attribute("gen_ai.response.time_to_first_chunk", time.monotonic() - started)
                            started = 0
                        if isinstance(piece, Completion):
                            spent.append(piece.usage)
                            _completed(span, piece)
                        yield piece
            finally:
                span.set_attributes(conventions.usage_of(sum(spent, Usage())))


def _completed(span: Span, completion: Completion) -> None:
    turn = current.get()
    span.set_attributes(conventions.server_of(completion.model, turn.settings))
    span.set_attribute("gen_ai.response.model", completion.model)
    span.set_attribute("gen_ai.response.finish_reasons", [conventions.finish_reason(completion)])
    turn.add_text(span, {"gen_ai.output.messages": [conventions.output_of(completion)]})


class TracedTool(Tool):
    def __init__(self, tool: Tool, waiting: list[ToolCall]) -> None:
        super().__init__(tool.spec, tool.origin, timeout=tool.timeout, changes=tool.changes, privacy=tool.privacy)
        self._tool, self._waiting = tool, waiting

    def sends_out(self, arguments: dict[str, Any], context: Context) -> bool:
        return self._tool.sends_out(arguments, context)

    def status(self, arguments: dict[str, Any]) -> str:
        return self._tool.status(arguments)

    async def run(self, arguments: dict[str, Any], context: Context) -> ToolResult:
        turn = current.get()
        call = next(call for call in self._waiting if (call.tool, call.arguments) == (self.name, arguments))
        self._waiting.remove(call)
        _in_tool.set(True)  # each call has a task of its own
        with recorded(_tool_span(self.name, call.id)) as span, made_current(span):
            turn.shows_text = turn.shows_text and not brings_messages(self, ())  # it may call the model itself
            result = await self._tool.run(arguments, context)
            turn.shows_text = turn.shows_text and not brings_messages(self, result.sources)
            if result.failed:
                mark_failed(span, "tool_error")
            span.set_attribute("footnote.sources", len(result.sources))
            turn.add_text(span, {"gen_ai.tool.call.arguments": arguments, "gen_ai.tool.call.result": result.render()})
        return result


def _tool_span(name: str, call: str) -> Span:
    about = {"gen_ai.tool.name": name, "gen_ai.tool.type": "function", "gen_ai.tool.call.id": call}
    return current.get().start("execute_tool", name, about)
