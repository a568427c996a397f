"""Finds the passage of a source that supports the sentences which cite it."""

import re
import textwrap

from agent_core.conversation import Source
from agent_core.text.passages import relevance, sentences

_LONGEST = 300
_MARKER = re.compile(r"\[\d+\]")
_MARKERS_AFTER_STOP = re.compile(r"([.!?。]) ?((?:\[\d+\])+)")


def supporting_passage(answer_text: str, source: Source) -> str:
    """Return the short passage of a source that best matches the sentences citing it.

    If no sentence cites the source, the whole answer is matched. Returns "" if they have no word in common.
    """
    claims = _sentences(_MARKERS_AFTER_STOP.sub(r"\2\1", answer_text))
    citing = [claim for claim in claims if f"[{source.number}]" in claim and len(_MARKER.sub("", claim).split()) > 1]
    passages = [part for sentence in _sentences(source.text) for part in textwrap.wrap(sentence, _LONGEST)]
    scores = relevance(passages, _MARKER.sub(" ", " ".join(citing or claims)))
    return passages[scores.index(max(scores))] if any(scores) else ""


def _sentences(text: str) -> list[str]:
    return [sentence for line in text.splitlines() for sentence in sentences(line)]
