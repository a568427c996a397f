"""Formats the steps of a trace as lines of plain text."""

import json
from collections.abc import Sequence

from agent_core.conversation import Observation, Thought, ToolCall, TraceStep
from bots.markdown.plain import clip


def trace_lines(steps: Sequence[TraceStep], width: int = 200) -> list[str]:
    """Plain text, a line for each step, with each result under its call. What a step says is cut to `width`."""
    lines: list[list[str]] = []
    calls: dict[str, list[str]] = {}
    for step in steps:
        match step:
            case Thought() if step.text.strip():
                lines.append([f"Thought: {clip(step.text, width)}"])
            case ToolCall():
                given = ", ".join(f"{name}={json.dumps(v, ensure_ascii=False)}" for name, v in step.arguments.items())
                calls[step.id] = [f"{clip(step.tool, width)}({clip(given, width)})"]
                lines.append(calls[step.id])
            case Observation():
                result = f"→ {'Failed: ' if step.failed else ''}{clip(_found(step), width)} ({step.seconds:.1f} s)"
                if step.id in calls:
                    calls.pop(step.id).append(result)
                else:
                    lines.append([result])
    return [line for group in lines for line in group]


def _found(step: Observation) -> str:
    """A result up to the end of its last source. What follows that is the tool's advice to the model."""
    last = step.sources[-1].text if step.sources else ""
    start = step.text.rfind(last) if last else -1
    end = step.text.find("\n", start + len(last)) if start >= 0 else -1  # the source's address is on the same line
    return step.text if end < 0 else step.text[:end]
