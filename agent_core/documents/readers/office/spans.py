"""Runs of text with their looks, and how those looks are written as markers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from agent_core.documents.readers import markers

INSERTED, DELETED = "proposed insertion", "proposed deletion"  # tracked changes that nobody has accepted yet


@dataclass(frozen=True, slots=True)
class Look:
    """The formatting that changes what a text means."""

    change: str = ""  # `INSERTED` or `DELETED`
    is_hidden: bool = False
    is_struck: bool = False
    address: str = ""  # of a link
    height: int = 0  # above zero for a superscript, and below for a subscript

    @property
    def script(self) -> Callable[[str], str] | None:
        return markers.raised if self.height > 0 else markers.lowered if self.height < 0 else None


PLAIN = Look()


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    look: Look = PLAIN
    is_aside: bool = False  # such as a comment or a picture, which is no part of a heading's name


_MARKS: tuple[tuple[str, Callable[[str, Any], str]], ...] = (  # the outermost comes first
    ("change", lambda text, label: markers.labelled(label, text)),
    ("is_hidden", lambda text, _: markers.hidden(text)),
    ("is_struck", lambda text, _: markers.struck(text)),
    ("address", markers.link),
    ("script", lambda text, write: write(text)),
)


def marked(spans: Sequence[Span]) -> str:
    """Join spans into text with markers. Neighbours that look alike share one marker."""
    return _marked([span for span in spans if span.text], 0).strip()


def _marked(spans: Sequence[Span], depth: int) -> str:
    if depth == len(_MARKS) or all(span.look is PLAIN for span in spans):
        return "".join(span.text for span in spans)
    (feature, mark), parts = _MARKS[depth], []
    for value, group in groupby(spans, key=lambda span: getattr(span.look, feature)):
        text = _marked([*group], depth + 1)
        parts.append(mark(text, value) if value else text)
    return "".join(parts)


def aside(text: str, look: Look = PLAIN) -> Span:
    """A marker in the run of the text. It is hidden or deleted with that text, but never raised with it."""
    return Span(text, replace(look, height=0), is_aside=True)


def comment(author: str, text: str) -> str:
    name = " ".join(re.sub(r"[:\[\]]", " ", author).split())[:60]
    return markers.labelled(f"comment by {name}" if name else "comment", text)


def has_tracked_changes(text: str) -> bool:
    return f"[{INSERTED}: " in text or f"[{DELETED}: " in text
