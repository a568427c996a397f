"""A document's outline, and finding the section or the pages that a reader names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from agent_core.documents.readers.document import Passage
from agent_core.documents.readers.places import span_of, stretch
from agent_core.models.token_estimates import tokens_in
from agent_core.text.passages import fold, shorten

_PART = re.compile(r", part \d+$")
_RANGE = re.compile(r"(\d{1,9})(?: ?(?:-|–|to) ?(\d{1,9}))?")
_RANGES = re.compile(rf"(?:(.*), )??(?:(page|slide|cell|row|line|part)s? ?)?((?:{_RANGE.pattern}(?:,? and |, ?)?)++)")
_SHORT_PAGE = re.compile(r"^pp?\.? ?(?=\d)")
_REPEATED_UNIT = re.compile(r"(?<=\d to )(?:page|slide|cell|row|line|part) (?=\d+$)")
_PREFIX = re.compile(r"^(?:section|clause|chapter|article|§) ?")
# A line of a PDF that looks like a heading: "4. Payment", "4.2 Late fees", "Schedule B" or "TERMS OF USE".
_HEADING = re.compile(
    r"(?:(?P<number>\d{1,3}(?:\.\d{1,3})*)\.? +[^\W\d_a-z]"
    r"|(?i:chapter|part|section|article|schedule|annex|appendix|exhibit) [\dA-Z]+\b"
    r"|[A-Z]{3}(?=[^a-z]*$))"
    r"(?:[^.;,]*[^.;,:])?"
)
_LONGEST_HEADING = 60
_FEWEST_HEADINGS = 4  # an outline with fewer says too little


@dataclass(frozen=True, slots=True)
class _Heading:
    text: str
    level: int
    passage: int  # the index of the passage in which it stands


def outline_of(passages: Sequence[Passage], room: int) -> str:
    """List a document's headings with their places, within `room` tokens.

    The deepest headings are left out first. If that is not enough, evenly spaced ones are kept.
    """
    headings = every = _headings(passages)
    lines = [_line(heading, passages) for heading in headings]
    while (size := tokens_in("\n".join(lines))) > room and len(lines) > 1:
        deepest = max(heading.level for heading in headings)
        if len(kept := [at for at, heading in enumerate(headings) if heading.level < deepest]) < _FEWEST_HEADINGS:
            kept = [*range(0, len(lines), size // max(room, 1) + 1)]
        headings, lines = [headings[at] for at in kept], [lines[at] for at in kept]
    if len(headings) < len(every):
        lines.append(f"(These are {len(headings):,} of its {len(every):,} headings.)")
    return "\n".join([f"Its extent: {stretch(passages, 0, len(passages))}", *lines])


def _line(heading: _Heading, passages: Sequence[Passage]) -> str:
    place = passages[heading.passage].place
    return "  " * (heading.level - 1) + heading.text + (f" ({place})" if span_of(place) else "")


def find_section(passages: Sequence[Passage], name: str) -> list[int]:
    """Return the indexes of the passages that a name means, or none.

    It may be "pages 3-7, 12", a heading, two headings with "to" between them, or the number of a clause.
    """
    wanted = _REPEATED_UNIT.sub("", _SHORT_PAGE.sub("page ", _plain(name)))
    if found := _at_numbers(passages, wanted, bare=False):
        return found
    headings = _headings(passages)
    if found := _under(passages, headings, wanted) or _at_numbers(passages, wanted, bare=True):
        return found
    for joint in list(re.finditer(r" to | ?[-–] ?", wanted))[:5]:
        first, last = (
            _under(passages, headings, _plain(end)) for end in (wanted[: joint.start()], wanted[joint.end() :])
        )
        if first and last and first[0] <= last[-1]:
            return [*range(first[0], last[-1] + 1)]
    return []


def is_numbered_place(text: str) -> bool:
    """Whether a text is only a place such as "pages 3-7"."""
    found = _RANGES.fullmatch(_plain(text))
    return bool(found and found[2] and not found[1])


def _plain(text: str) -> str:
    return " ".join(fold(text[:300]).split()).strip("\"'“”#: ")


def _at_numbers(passages: Sequence[Passage], wanted: str, *, bare: bool) -> list[int]:
    """The passages at "pages 3-7" or "sheet Q1, rows 5-9". With `bare`, "3-7" will do."""
    if not (found := _RANGES.fullmatch(wanted)) or not (found[2] or bare):
        return []
    ranges = [(int(first), int(last or first)) for first, last in _RANGE.findall(found[3])]
    return [
        at
        for at, passage in enumerate(passages)
        if (span := span_of(passage.place))
        and found[2] in (None, span.unit)
        and (not span.within or (found[1] or "") in _plain(span.within))
        and any(first <= span.last and span.first <= last for first, last in ranges)
    ]


def _under(passages: Sequence[Passage], headings: Sequence[_Heading], wanted: str) -> list[int]:
    """The passages of the sections with this heading or number. An exact match is preferred."""
    if not (bare := _PREFIX.sub("", wanted).rstrip(".")):
        return []
    if _PART.search(wanted) or " > " in wanted:
        path = re.compile(rf"(?:^| > ){re.escape(wanted)}(?:$| > |, part )")
        return [at for at, passage in enumerate(passages) if path.search(_plain(passage.place))]
    titles, word = [_plain(heading.text) for heading in headings], re.escape(bare)
    starting = rf"^(?:[a-z§]+ )?{word}(?!\w|\.\d)"
    is_number = bool(re.fullmatch(r"[\d.]+", bare))
    patterns = [starting] if is_number else [rf"^(?:[\d.]+ )?{re.escape(wanted)}$", starting, rf"\b{word}\b"]
    for pattern in patterns:
        if matches := [at for at, title in enumerate(titles) if re.search(pattern, title)]:
            return sorted({index for at in matches for index in _extent(passages, headings, at)})
    return _clause(passages, word) if is_number and "." in bare else []


def _extent(passages: Sequence[Passage], headings: Sequence[_Heading], at: int) -> range:
    start = headings[at]
    following = (headings[later] for later in range(at + 1, len(headings)))
    if not (end := next((heading for heading in following if heading.level <= start.level), None)):
        return range(start.passage, len(passages))
    after = passages[end.passage]
    shares_passage = after.place.startswith("page ") and not after.text.startswith(end.text)
    return range(start.passage, max(end.passage + shares_passage, start.passage + 1))


def _clause(passages: Sequence[Passage], number: str) -> list[int]:
    """The passages in which a line begins with this number, and the next after each, into which the clause may run."""
    begins = re.compile(rf"^{number}(?!\d)", re.MULTILINE)
    found = [at for at, passage in enumerate(passages) if begins.search(passage.text)]
    return sorted({*found, *(at + 1 for at in found if at + 1 < len(passages))})


def _headings(passages: Sequence[Passage]) -> list[_Heading]:
    found = _headings_on_pages(passages) if passages[0].place.startswith("page ") else []
    return found if len({heading.text for heading in found}) > 1 else list(_headings_in_places(passages))


def _headings_in_places(passages: Sequence[Passage]) -> Iterator[_Heading]:
    """Real headings, sheets and attachments. A page, slide, cell or part has its first words in place of one."""
    above: list[str] = []
    for place, group in groupby(range(len(passages)), key=lambda at: passages[at].place):
        at, span = next(group), span_of(place)
        if span and not span.within and span.unit not in ("row", "line"):
            yield _Heading(shorten(passages[at].text.partition("\n")[0], _LONGEST_HEADING), 1, at)
            continue
        name = span.within.removesuffix(", ") if span else _PART.sub("", place)
        path = name.split(" > ") if name else []
        for level, text in enumerate(path, 1):
            if path[:level] != above[:level]:
                yield _Heading(text, level, at)
        above = path


def _headings_on_pages(passages: Sequence[Passage]) -> list[_Heading]:
    """A PDF does not mark its headings, so they are told by their looks. One that recurs is a running header."""
    found: dict[str, list[_Heading]] = {}
    for at, passage in enumerate(passages):
        for line in map(str.strip, passage.text.splitlines()):
            if len(line) <= _LONGEST_HEADING and (heading := _HEADING.fullmatch(line)):
                found.setdefault(line, []).append(_Heading(line, (heading["number"] or "").count(".") + 1, at))
    return sorted((each for same in found.values() if len(same) < 3 for each in same), key=lambda each: each.passage)
