"""All that the lead and its sub-agents have read, under one numbering."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

from agent_core.agent.evidence import Evidence
from agent_core.conversation import Observation, Source, ToolCall, TraceStep
from agent_core.features.research.subagent import Finding
from agent_core.grounding.citations.prose import lines_of
from agent_core.text.passages import best_passages
from agent_core.tools import ToolResult

INVESTIGATE = "investigate"
_MOST_UNCITED = 3


@dataclass(frozen=True, slots=True)
class FindingSummary:
    """A sub-agent's finding as the lead sees it, with its sources renumbered to match the report."""

    question: str
    text: str
    sources: tuple[Source, ...]  # those that it rests on, cut to the passages that matter
    fault: str
    trace: tuple[TraceStep, ...]


class ResearchEvidence(Evidence):
    def observe(self, call: ToolCall, result: ToolResult, seconds: float) -> Observation:
        """Record a tool's result as evidence, unless it is from `investigate`.

        Findings are a model's own words. If they counted, a sub-agent's invention would pass the check of the report.
        """
        if call.tool != INVESTIGATE:
            return super().observe(call, result, seconds)
        return Observation(call.id, call.tool, result.render(addresses=True), seconds, result.failed, result.sources)

    def adopt(self, question: str, finding: Finding, room: int) -> FindingSummary:
        """Add what a sub-agent read to the evidence, and return a summary with `room` characters of its sources."""
        observations = [self.observe(each.call, each.result, each.seconds) for each in finding.lookups]
        calls = [lookup.call for lookup in finding.lookups]
        answer = finding.answer
        numbers = {source.number: self._sources.add(source).number for source in answer.sources}
        read = [source for observation in observations for source in observation.sources]
        chosen = list(numbers.values()) or list(dict.fromkeys(source.number for source in read))
        chosen = chosen if answer.sources and answer.cited else chosen[:_MOST_UNCITED]
        # Include one restricted source if any was read, so that later code knows that the finding may quote such text.
        chosen = list(dict.fromkeys([*chosen, *[source.number for source in read if source.restricted][:1]]))
        about, share = f"{question} {answer.text}", room // max(len(chosen), 1)
        whole = [self._sources[number] for number in chosen]
        return FindingSummary(
            question,
            _renumbered(answer.text, numbers),
            tuple(replace(source, text=best_passages(source.text, about, share)) for source in whole),
            finding.fault,
            tuple(step for pair in zip(calls, observations, strict=True) for step in pair),
        )


def _renumbered(text: str, numbers: Mapping[int, int]) -> str:
    def in_prose(prose: str) -> str:
        return re.sub(r"\[(\d{1,9})\]", lambda found: f"[{numbers.get(int(found[1]), found[1])}]", prose)

    return "\n".join(
        line.text if line.is_code else "".join(piece if code else in_prose(piece) for piece, code in line.pieces())
        for line in lines_of(text)
    )
