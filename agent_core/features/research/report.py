"""A report of deep research as the thread gets it: a short summary, and the whole as a Markdown file."""

import re
from dataclasses import replace

from agent_core.conversation import Reply
from agent_core.features.research import Plan
from agent_core.features.research.progress import progress_of
from agent_core.runtime.replies.long_answers import REPORT, abridged, as_markdown, lead_of
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten

MOST_LISTED = 8  # with more sources than this, the chat lists only the summary's

_HEADING = re.compile(r"^ {0,3}#{1,6} .*$", re.MULTILINE)


def as_report(reply: Reply, topic: str, plan: Plan, *, hints: bool) -> Reply:
    """A reply that rests on no research, such as a question back to the asker, stays as it is."""
    if not (plan.inquiries or reply.sources):
        return reply
    title = "" if reply.text.startswith("# ") else f"# {literal(shorten(topic, 200))}"
    questions = [f"{literal(each.question)} ({progress_of(each)})" for each in plan.inquiries]
    doubted = [literal(sentence.replace("**", "")) for sentence in reply.unsupported if hints]
    parts = [title, reply.text, _section("Worth checking", doubted), _section("Questions researched", questions)]
    whole = as_markdown(replace(reply, text="\n\n".join(filter(None, parts))))

    summary = lead_of(next(filter(str.strip, _HEADING.split(reply.text)), "").strip())
    few = len(reply.sources) <= MOST_LISTED
    sources = tuple(source for source in reply.sources if few or f"[{source.number}]" in summary)
    return abridged(replace(reply, sources=sources), summary, REPORT, whole)


def _section(heading: str, lines: list[str]) -> str:
    return f"## {heading}\n\n" + "\n".join(f"- {line}" for line in lines) if lines else ""
