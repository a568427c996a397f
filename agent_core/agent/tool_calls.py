"""Running the tools that the model asks for."""

import asyncio
import json
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from agent_core.agent.evidence import Evidence
from agent_core.agent.question import UNTRACED_TOOLS, PastTurn, Question
from agent_core.conversation import Observation, Source, ToolCall
from agent_core.grounding.citations.sources import CALCULATORS
from agent_core.models import Call
from agent_core.text.passages import shorten
from agent_core.tools import Context, Tool, ToolResult
from agent_core.tools.outbound_guard import TEAM_TEXT, Privacy

# Asks for approval of a call that changes something. It is given the call and a function that runs it, and awaits that
# function only if the call is approved.
Approver = Callable[[ToolCall, Callable[[], Awaitable[ToolResult]]], Awaitable[ToolResult]]

MOST_CALLS_A_STEP = 16
MOST_REPEATS = 3
WORDS_NOT_APPROVED = (
    "Not run: this thread holds private text, and the asker did not approve sending these words out: {}. Call it"
    " again with only words from the question or from public results, or answer from what you have."
)


def signature(call: ToolCall | Call) -> str:
    """Return a string that is equal for calls with the same tool and arguments."""
    return json.dumps([call.tool, call.arguments], sort_keys=True)


class ToolCalls:
    """The calls of one run, and the deadline that they share."""

    def __init__(
        self, tools: Sequence[Tool], context: Context, evidence: Evidence, approver: Approver | None, seconds: float
    ):
        self._tools = {tool.name: tool for tool in tools}
        self._context = context
        self._evidence = evidence
        self._approver = approver
        # Both hold the signatures of calls since anything last changed.
        self._tried: set[str] = set()
        self._made: set[str] = set()  # not those that failed, which may be made again
        self._changes: set[str] = set()  # the calls of this step that may have changed something
        self._repeats = 0
        self._clock = asyncio.get_running_loop().time
        self.deadline = self._clock() + seconds

    def note_prompt(self, question: Question, memory: Sequence[PastTurn]) -> None:
        """Take note of the private and the public text that the model starts with."""
        outbound = self._context.outbound
        outbound.note(question.sources)
        outbound.titles = " ".join(tool.spec.private_text for tool in self._tools.values() if tool.spec.private_text)
        if question.pictures or any(item.renewed for item in question.material):  # an image, or a table's outline
            outbound.private.add(TEAM_TEXT)
        for turn in memory:
            outbound.restricted |= turn.restricted
            outbound.private.update(turn.private or ())
            outbound.note(turn.question.sources)
            # The result of a tool that is no longer on offer counts as private, unless the turn recorded what was.
            if_gone: Privacy = "private" if turn.private is None else "derived"
            for exchange in turn.exchanges:
                seen = exchange.observation
                if seen.tool in UNTRACED_TOOLS and not all(source.origin for source in seen.sources):
                    outbound.private.add(TEAM_TEXT)
                privacy = self._tools[seen.tool].privacy if seen.tool in self._tools else if_gone
                self._note(exchange.call, ToolResult(seen.text, seen.sources, failed=seen.failed), privacy)

    @property
    def exhausted(self) -> bool:
        """Whether time is up, or the model is going round in circles."""
        return self._clock() >= self.deadline or self._repeats >= MOST_REPEATS

    def announce(self, call: Call) -> ToolCall:
        tool = self._tools.get(call.tool)
        return ToolCall(call.id, call.tool, call.arguments, tool.status(call.arguments) if tool else "")

    async def run(self, calls: Sequence[Call]) -> list[Observation]:
        """Run one step's calls side by side. Whatever goes wrong becomes an observation."""
        if all(signature(call) in self._tried for call in calls):
            self._repeats += 1
        before = set(self._made)
        outcomes = await asyncio.gather(*(self._timed(call, place) for place, call in enumerate(calls)))
        if self._changes:  # what was read before is stale
            self._tried, self._made, self._changes = set(self._changes), self._changes, set()
        self._made &= before | {signature(call) for call, result, _ in outcomes if not result.failed}
        return [self._evidence.observe(*outcome) for outcome in outcomes]

    async def _timed(self, call: Call, place: int) -> tuple[ToolCall, ToolResult, float]:
        started, action = self._clock(), self.announce(call)
        if objection := self._reason_not_to_run(call, place):
            return action, ToolResult(objection, failed=True), 0
        self._tried.add(signature(call))
        self._made.add(signature(call))
        result = await self._result(self._tools[call.tool], action)
        self._note(action, result, self._tools[call.tool].privacy)
        return action, _citable(self._tools[call.tool], result), self._clock() - started

    def _note(self, call: ToolCall, result: ToolResult, privacy: Privacy) -> None:
        self._context.outbound.note(result.sources)
        if not result.failed:
            self._context.outbound.note_result(call, self._service(call.tool), result.render(addresses=True), privacy)

    def _service(self, name: str) -> str:
        """Name the service that a tool belongs to.

        The tools of one MCP server, or of one file of the team's own tools, share a service. Each other tool is its
        own.
        """
        if name not in self._tools or self._tools[name].is_built_in:
            return name
        return re.sub(r":\d+$", "", self._tools[name].origin)

    def _reason_not_to_run(self, call: Call, place: int) -> str:
        if call.tool not in self._tools:
            return f"There is no tool named {call.tool[:80]!r}. The tools are: {', '.join(self._tools) or 'none'}."
        if call.fault:
            return f"The arguments could not be read ({call.fault}). Call it again with a complete JSON object."
        if signature(call) in self._made:
            return "You already made this exact call, so it was not run again. Use its result, or try something else."
        if place >= MOST_CALLS_A_STEP:
            return f"Not run: one step takes {MOST_CALLS_A_STEP} calls at most. Make it again if you still need it."
        return ""

    async def _unapproved_words(self, tool: Tool, call: ToolCall) -> list[str]:
        """Return the call's words that may be private and that the asker has not approved. With none, it may run."""
        outbound, schema = self._context.outbound, [tool.spec.description, tool.spec.parameters]
        if not tool.sends_out(call.arguments, self._context):
            return []
        if not (words := await outbound.words_to_approve(call, self._service(tool.name), schema)):
            return []
        left = self.deadline - self._clock()
        approved = outbound.approve is not None and await outbound.approve(call)
        self.deadline = max(self.deadline, self._clock() + left)
        if approved:
            return []
        why = "you did not approve them" if outbound.approve else "nobody was here to approve them"
        self._context.notes.append(f"I held back a use of {tool.name}, as its words may be private and {why}.")
        return words

    async def _result(self, tool: Tool, call: ToolCall) -> ToolResult:
        if not tool.changes:
            if words := await self._unapproved_words(tool, call):
                return ToolResult(WORDS_NOT_APPROVED.format(shorten(", ".join(words), 200)), failed=True)
            try:
                async with asyncio.timeout_at(self.deadline):
                    return await tool.run(call.arguments, self._context)
            except TimeoutError:
                return ToolResult("Time ran out before this call finished.", failed=True)
        if not self._approver:
            return ToolResult("Not run: it changes something, and nobody is here to approve that.", failed=True)

        async def change() -> ToolResult:
            self._changes.add(signature(call))
            return await tool.run(call.arguments, self._context)

        left = self.deadline - self._clock()
        result = await self._approver(call, change)
        if not result.failed:  # the approver may answer with what an earlier attempt did
            self._changes.add(signature(call))
        self.deadline = max(self.deadline, self._clock() + left)  # waiting for approval does not use up the turn's time
        return result


def _citable(tool: Tool, result: ToolResult) -> ToolResult:
    """Make a source of a tool's plain text. That of most built-in tools is only advice to the model, so it stays."""
    if result.failed or not result.text or (tool.is_built_in and tool.name not in CALCULATORS):
        return result
    return replace(result, text="", sources=(*result.sources, Source(tool.name, "", result.text, is_result=True)))
