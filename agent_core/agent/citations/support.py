"""Finds where a source says what an answer cites it for."""

import re
from collections import Counter

from agent_core.agent.citations.links import UNSPACED
from agent_core.conversation import Source

_LONGEST = 300
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)\s+(?![\sa-z\[])|(?<=[.!?]\[\d\])\s+|(?<=。)(?!\[)|\n")
_TERM = re.compile(rf"\d+(?:[.,]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+")
_MARKER = re.compile(r"\[\d+\]")
_STEM = 5  # letters; enough for "founded" to meet "founder"


def supporting_passage(answer_text: str, source: Source) -> str:
    """The short passage of the source that best supports the sentences citing it, or the whole answer if none does.

    It is empty if they have no word in common.
    """
    citing = [sentence for sentence in _SENTENCE_END.split(answer_text) if f"[{source.number}]" in sentence]
    claim = _terms(_MARKER.sub(" ", " ".join(citing))) or _terms(_MARKER.sub(" ", answer_text))
    passages = [passage for sentence in _SENTENCE_END.split(source.text) for passage in _windows(sentence)]
    shared = [_terms(passage) & claim for passage in passages]
    spread = Counter(term for terms in shared for term in terms)
    scores = [sum(_weight(term) / spread[term] for term in terms) for terms in shared]
    return passages[scores.index(max(scores))] if any(scores) else ""


def _weight(term: str) -> float:
    """Figures are what people come to check, and the shortest words say least."""
    return 3 if term[0].isdigit() else 0.3 if len(term) <= 3 else 1


def _terms(text: str) -> set[str]:
    return {term.replace(",", "") if term[0].isdigit() else term[:_STEM] for term in _TERM.findall(text.casefold())}


def _windows(sentence: str) -> list[str]:
    """The sentence, or overlapping parts of one that is too long to quote."""
    text = " ".join(sentence.split())
    if len(text) <= _LONGEST:
        return [text]
    windows = []
    for start in range(0, len(text) - _LONGEST // 2, _LONGEST // 2):
        end = start + _LONGEST - 2
        window = text[start:end]
        if start:
            window = "…" + window.split(" ", 1)[-1]
        windows.append(window.rsplit(" ", 1)[0] + "…" if end < len(text) else window)
    return windows
