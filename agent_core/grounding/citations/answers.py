"""Checks the citations and links in a finished answer or a draft, before anyone sees it."""

import re
from collections.abc import Collection
from functools import cache
from itertools import groupby
from operator import itemgetter

from agent_core.conversation import Answer
from agent_core.grounding.citations.links import UNSPACED, IsKnown, defuse_links, never
from agent_core.grounding.citations.markers import MARKER, check_markers
from agent_core.grounding.citations.prose import Line, lines_of
from agent_core.grounding.citations.source_lists import split_source_lists, without_opening_of_list
from agent_core.grounding.citations.sources import Sources
from agent_core.text.maths import plain_maths, without_open_formula
from agent_core.text.urls import UrlSet

NOTHING_LEFT = "The model answered only with a source that does not exist, so please ask again."

_LAST_WORD_REVERSED = re.compile(rf"[^\s{UNSPACED}]*")
_UNFINISHED = re.compile(
    rf"(?:(?:\(?{MARKER},? ?)+\(?)?"
    r"(?:!?\[[^\[\]]*(?:\]\([^)]*)?|[【［〔][^】］〕]*|\(sources? [^)]*|<[^\s<>][^<>]*)?\Z",
    re.I,
)
_OPENING = re.compile(r"[\[(<【［〔]")  # whatever is unfinished has one, and this is far quicker to look for
_STRAY_TICK = re.compile(r"(?<!\\)`")
_LONGEST_TOKEN = 300  # a bracket that has stayed open for longer is only a bracket


def cite(text: str, sources: Sources, known_urls: set[str]) -> Answer:
    """The answer with only real citations and known links, and the sources to list under it."""
    urls = known_urls | {source.url for source in sources.values() if source.url}
    sites, given = set(map(_site, urls)), UrlSet(urls)

    @cache
    def was_given(link: str) -> bool:
        site = _site(link)
        return site in sites and (link.lower() == site or link in given)  # "on wikipedia.org" names a known site

    checked, cited = _checked(lines_of(_with_plain_maths(text.strip())), sources, was_given)
    checked = checked or "".join(f"[{number}]" for number in sorted(cited)) or NOTHING_LEFT
    if cited or not sources.consulted:
        return Answer(checked, tuple(sources[number] for number in sorted(cited)))
    return Answer(checked, sources.consulted, cited=False)


def safe_draft(text: str, numbers: Collection[int] = ()) -> str:
    """Return the part of a half-written answer that may be shown. Only `numbers` may be cited; no link is clickable.

    Whatever could still change is held back, so later drafts only add to this one.
    """
    *lines, last = lines_of(_with_plain_maths(text.lstrip(), unfinished=True))
    lines.append(Line(_settled(last), last.kind))
    return _checked(without_opening_of_list(lines), numbers, never)[0]


def _with_plain_maths(text: str, unfinished: bool = False) -> str:
    """Convert LaTeX outside code to plain text. A formula may run over several lines, but never into code."""
    if "\\" not in text and "$" not in text:
        return text
    pieces = [
        piece
        for line in lines_of(text)
        for piece in [("\n", line.is_code), *([(line.text, True)] if line.is_code else line.pieces())]
    ]
    runs = [("".join(piece for piece, _ in run), code) for code, run in groupby(pieces, key=itemgetter(1))]
    shown = [run if code else plain_maths(run) for run, code in runs]
    if unfinished and not runs[-1][1]:
        shown[-1] = without_open_formula(shown[-1])
    return "".join(shown)[1:]


def _checked(lines: list[Line], valid: Collection[int], was_given: IsKnown) -> tuple[str, set[int]]:
    cited: set[int] = set()
    kept, listed = split_source_lists(lines, valid)
    marked = "\n".join(
        line.text
        if line.is_code
        else "".join(piece if code else check_markers(piece, valid, cited) for piece, code in line.pieces())
        for line in kept
    )
    for markers in () if cited else listed:  # with no markers in the text, use those of the source list
        check_markers(markers, valid, cited)
    # Links are checked last, on freshly parsed lines, because removing a marker can join two halves of a link.
    return "\n".join(defuse_links(line, was_given) for line in lines_of(marked.strip())), cited


def _settled(line: Line) -> str:
    """The part of a line still being written that no further text can change."""
    last_word = _LAST_WORD_REVERSED.match(line.text[::-1])
    text = line.text[: len(line.text) - (last_word.end() if last_word else 0)]
    if line.is_code:
        return text
    position = 0
    for piece, code in Line(text, line.kind).pieces():
        if not code and (stray := _STRAY_TICK.search(piece)):
            text = text[: position + stray.start()]
            break
        position += len(piece)
    tail = max(0, len(text) - _LONGEST_TOKEN)
    if _OPENING.search(text, tail) and (unfinished := _UNFINISHED.search(text, tail)):
        text = text[: unfinished.start()]
    return text if any(character.isalpha() for character in text) else ""  # a bare bullet may open a source list


def _site(url: str) -> str:
    return re.split(r"[/?#]", url.split("://", 1)[-1])[0].lower().removeprefix("www.")
