"""Removes a list of sources that the model wrote itself, because readers could take it for the real list."""

import re
from collections.abc import Collection

from agent_core.grounding.citations.links import holds_link
from agent_core.grounding.citations.markers import MARKER, is_year_or_figure
from agent_core.grounding.citations.prose import Line

_TITLE = (
    r"[#*_ ]{0,9}(?:sources?|references?|citations?|footnotes?|bibliography|works cited|quellen?|références?|fuentes?"
    r"|referencias|fontes?|fonti|bronnen|źródła|источники?|出典|来源|参考文献|출처)(?: used| consulted)?[*_:： ]{0,9}"
)
_HEADING = re.compile(_TITLE, re.I)
_ENTRY = re.compile(
    rf"(?P<heading>{_TITLE})?[-*+•_ ]{{0,9}}(?:\d{{1,3}}\. )?"
    rf"(?P<markers>(?:{MARKER}[, ]{{0,2}})++)(?P<rest>.*)",
    re.I,
)
_ITEM = re.compile(r" {0,3}(?:(?P<number>\d{1,3}[.)])|[-*+•]) ")


def split_source_lists(lines: list[Line], valid: Collection[int]) -> tuple[list[Line], list[str]]:
    """The lines to keep, and the markers of the entries that were taken out."""
    kept: list[Line] = []
    listed: list[str] = []
    heading: int | None = None  # its place in `kept`, while nothing but blank lines stand under it
    listing = answered = False
    for line in lines:
        text = line.text.rstrip()
        entry = _ENTRY.fullmatch(text) if line.kind == "prose" and (answered or listing) else None
        if entry and _names_a_source(entry, listing) and not is_year_or_figure(entry["markers"], valid):
            listed.append(entry["markers"])
            if heading is not None:
                del kept[heading:]
                heading = None
            continue
        if line.kind == "prose" and _HEADING.fullmatch(text):
            heading, listing = len(kept), True
        elif listing and not line.is_code and (item := _ITEM.match(text)):
            # It may be a reading list that was asked for, so it stays, but with no numbers that a marker could name.
            line, heading = Line(f"- {line.text[item.end() :]}") if item["number"] else line, None
        elif text:
            heading, listing, answered = None, False, True
        kept.append(line)
    return kept, listed


def without_opening_of_list(draft: list[Line]) -> list[Line]:
    """Drop the lines at the end of a draft that could still turn out to be part of a list of sources."""
    lines = list(draft)
    if len(lines) > 1 and not lines[-1].is_code and _ENTRY.match(lines[-1].text):
        lines.pop()
    while lines and not lines[-1].is_code and (not (text := lines[-1].text.strip()) or _HEADING.fullmatch(text)):
        lines.pop()
    return lines


def _names_a_source(entry: re.Match[str], listing: bool) -> bool:
    rest = entry["rest"]
    if not any(character.isalpha() for character in rest):
        return False
    if listing or entry["heading"] or rest.startswith(":"):
        return True
    if rest[0].islower() and not holds_link(rest.split()[0]):
        return False  # "[1] says that…"
    return holds_link(rest) or not rest.rstrip('*_"”').endswith((".", "!", "?", "。"))
