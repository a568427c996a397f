"""Formats the report for the chat, as a summary with the whole in a file, and shortens it for the thread's memory."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent_core.agent import Exchange, PastTurn, Question
from agent_core.conversation import Reply, ToolCall, TraceStep
from agent_core.features.research.evidence import INVESTIGATE
from agent_core.features.research.plan import Plan, progress_of
from agent_core.runtime.memory import condense, condense_question, drop_oldest_calls, exchanges_in
from agent_core.runtime.replies.long_answers import REPORT, abridged, as_markdown, lead_of
from agent_core.text.markdown import literal
from agent_core.text.passages import best_passages, shorten
from agent_core.tools import ToolResult

MOST_LISTED = 8  # with more sources than this, the chat lists only the summary's

_HEADING = re.compile(r"^ {0,3}#{1,6} .*$", re.MULTILINE)


def as_report(reply: Reply, topic: str, plan: Plan, *, hints: bool) -> Reply:
    """Turn the answer into a summary with the report attached.

    A reply that rests on no research, such as a question back to the asker, is returned unchanged.
    """
    if not (plan.sub_questions or reply.sources):
        return reply
    title = "" if reply.text.startswith("# ") else f"# {literal(shorten(topic, 200))}"
    questions = [f"{literal(each.question)} ({progress_of(each)})" for each in plan.sub_questions]
    doubted = [literal(sentence.replace("**", "")) for sentence in reply.unsupported if hints]
    parts = [title, reply.text, _section("Worth checking", doubted), _section("Questions researched", questions)]
    whole = as_markdown(replace(reply, text="\n\n".join(filter(None, parts))))

    summary = lead_of(next(filter(str.strip, _HEADING.split(reply.text)), "").strip())
    few = len(reply.sources) <= MOST_LISTED
    sources = tuple(source for source in reply.sources if few or f"[{source.number}]" in summary)
    return abridged(replace(reply, sources=sources), summary, REPORT, whole)


def _section(heading: str, lines: list[str]) -> str:
    return f"## {heading}\n\n" + "\n".join(f"- {line}" for line in lines) if lines else ""


def condense_report(question: Question, trace: Sequence[TraceStep], report: str, budget: int) -> PastTurn:
    """Shorten a research turn for the thread's memory.

    Follow-up questions are about the report, so it gets half of `budget`, and an eighth is left free for them.
    """
    if not any(isinstance(step, ToolCall) and step.tool == INVESTIGATE for step in trace):
        return condense(question, trace, report, budget)
    exchanges = _cited(exchanges_in(trace, report), report, budget // 8)
    past = PastTurn(condense_question(question, report, budget), exchanges, shorten(report, budget // 2))
    return drop_oldest_calls(past, budget * 7 // 8)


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
