"""Removes the readers' markers that would show as differences although the wording is the same."""

import re
from collections.abc import Sequence
from dataclasses import replace

from agent_core.documents.comparison.sentences import Rules
from agent_core.documents.readers import Passage, markers

_FOOTNOTE = r"\[footnote [^\]\n]{1,20}\]"  # one new footnote renumbers all the later ones
_NOT_READ = r'\[[a-z -]{1,41}(?: "[^\n\]]*")?: not read\]'
_ALWAYS = re.compile(rf"(?m)^(?:(?:{_FOOTNOTE}|{_NOT_READ}) ?)+| ?(?:{_FOOTNOTE}|{_NOT_READ})|{re.escape(markers.OCR)}")
_ADDRESS = re.compile(r" <(?:[a-z]+://|mailto:)[^\s<>]+>")
_DASH_AS_BULLET = re.compile(r"^ *- ", re.MULTILINE)
_RAISED = re.compile(r"\^\(([^()]*)\)|\^|_\(([^()]*)\)")
_LOWERED = str.maketrans("₀₁₂₃₄₅₆₇₈₉₊₋", "0123456789+-")


def without_marks(passages: Sequence[Passage], rules: Rules) -> list[Passage]:
    return [each if rules.is_code else replace(each, text=_plain(each.text, rules)) for each in passages]


def on_unread(passages: Sequence[Passage], rules: Rules) -> list[str]:
    """A remark on what the removed markers stood for, since a change may hide there."""
    things = dict.fromkeys(thing for each in passages for thing in markers.things_not_read(each.text))
    return [f"Not read, and so not compared: {', '.join(things)}."] if things and not rules.is_code else []


def _plain(text: str, rules: Rules) -> str:
    """Formats differ in their bullets and in giving links' addresses, and a PDF may not show a raised figure."""
    text = _ALWAYS.sub("", text)
    if rules.is_across_formats:
        text = _DASH_AS_BULLET.sub("• ", _ADDRESS.sub("", text))
    if rules.is_across_formats and rules.has_pdf:
        text = _RAISED.sub(r"\1\2", text).translate(_LOWERED)
    return text
