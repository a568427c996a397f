"""Separates a document's own text from what its layout repeats: headers, footers, page numbers and table headers."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise

from agent_core.documents.readers import Passage

_MARGINS = ("Page header", "Page footer")  # the places that the Word reader gives them
_DEPTH = 4  # lines at each end of a page that may be in its margin
_FEW_PAGES = 5
_FRONT_MATTER = 20  # pages by which a printed number may differ from the page's place in the file
_NUMBER = re.compile(r"(?<!\d)(?<!\d[.,])\d{1,6}(?![.,]?\d)")
_PAGE_MARK = "\0"  # stands for the number of the page
_PAGE_NUMBER = re.compile(
    rf"(?:\bpage [\d{_PAGE_MARK}]+|{_PAGE_MARK}|^\W*\d{{1,3}}(?=(?: ?(?:of|/) ?\d+)?\W*$))(?: ?(?:of|/) ?\d+)?", re.I
)
_LAST_WORDS = re.compile(r"(?:[a-z].*|[^\W\d]+)[.,;:]")  # of a sentence. These may end several pages by chance.

_Pattern = tuple[int, str, int]  # a line's distance from the page's edge, its text, and its number less the page's
_Pages = dict[int, list[str]]  # the lines of each page
_Divided = tuple[list[Passage], list[str]]  # a text, and the different lines in its margins without their page numbers


def without_margins(first: Sequence[Passage], second: Sequence[Passage]) -> tuple[_Divided, _Divided]:
    """Divide two versions of a document. Each helps to tell what is in the other's margins."""
    old, new = _pages(first), _pages(second)
    (in_old, old_fields), (in_new, new_fields) = _recurring(old), _recurring(new)
    in_old, in_new = (each - old_fields - new_fields for each in (in_old, in_new))
    known = [*_divided(first, old, in_old)[1], *_divided(second, new, in_new)[1]]
    return _divided(first, old, in_old, known), _divided(second, new, in_new, known)


def _divided(
    passages: Sequence[Passage], pages: _Pages, recurring: set[_Pattern], known: Collection[str] = ()
) -> _Divided:
    """`known` are the margins of both versions. They help where a PDF has too few pages to show what recurs."""
    if pages:
        body, margins = _split_pages(pages, recurring, known)
    else:
        body = [*_without_repeated_headers([each for each in passages if each.place not in _MARGINS])]
        lines = (line for each in passages if each.place in _MARGINS for line in each.text.splitlines())
        margins = [*map(_bare, lines)]
    return body, [*filter(None, dict.fromkeys(margins))]


def _bare(line: str) -> str:
    return " ".join(_PAGE_NUMBER.sub("", line).split()).strip(" -–—|·")


def _pages(passages: Sequence[Passage]) -> _Pages:
    """Only a PDF has any."""
    if not all(re.fullmatch(r"page \d+", each.place) for each in passages):
        return {}
    return {
        int(place.removeprefix("page ")): [
            line.strip() for each in _without_repeated_headers([*group]) for line in each.text.splitlines()
        ]
        for place, group in groupby(passages, key=lambda passage: passage.place)
    }


def _recurring(pages: _Pages) -> tuple[set[_Pattern], set[_Pattern]]:
    """The lines that recur near the edges of the pages, and those of them that are the fields of a form.

    A margin has one value, or one each for odd and even pages. A field, such as "Status: approved", has others too.
    """
    found = defaultdict[_Pattern, set[int]](set)
    for page, lines in pages.items():
        for at in range(-min(_DEPTH, len(lines)), min(_DEPTH, len(lines))):
            for pattern in () if _LAST_WORDS.fullmatch(lines[at]) else _patterns(lines[at], at, page):
                if len(pages) > _FEW_PAGES or pattern[2] in (0, -1) or _is_named(pattern[1]):
                    found[pattern].add(page)
    repeated = {pattern: on for pattern, on in found.items() if len(on) > 1}

    def has_rival(pattern: _Pattern) -> bool:
        sides = {page % 2 for page in repeated[pattern]}
        others = (
            on - repeated[pattern] for (at, text, _), on in repeated.items() if at == pattern[0] and text != pattern[1]
        )
        return any(len(on) > 1 and sides & {page % 2 for page in on} for on in others)

    # A title page often has no header, and odd and even pages may have different ones.
    enough = max(len(pages) - 1, 2) if len(pages) <= _FEW_PAGES else max(len(pages) * 2 // 5, 3)
    recurring = {pattern for pattern, on in repeated.items() if len(on) >= enough}
    return recurring, {*filter(has_rival, recurring)}


def _split_pages(pages: _Pages, recurring: set[_Pattern], known: Collection[str]) -> _Divided:
    body, margins = [], []
    for page, lines in pages.items():
        in_margin: set[int] = set()
        for edge in (range(min(_DEPTH, len(lines))), range(-1, -min(_DEPTH, len(lines)) - 1, -1)):
            for at in edge:
                pattern = next((each for each in _patterns(lines[at], at, page) if each in recurring), None)
                text = _wording(pattern) if pattern else _bare(lines[at])
                if not (
                    pattern
                    or (len(pages) < 3 and text in known)
                    or (not text and lines[at].lower().startswith(f"page {page}"))
                ):
                    break
                in_margin.add(at % len(lines))
                margins.append(text)
        body.append(Passage("\n".join(line for at, line in enumerate(lines) if at not in in_margin), f"page {page}"))
    return body, margins


def _patterns(line: str, at: int, page: int) -> Iterator[_Pattern]:
    """The line as it is, and with each of its numbers taken for the page's. No other number may vary."""
    yield at, line, 0
    for number in list(_NUMBER.finditer(line))[:8]:
        if abs(int(number[0]) - page) <= _FRONT_MATTER:
            yield at, line[: number.start()] + _PAGE_MARK + line[number.end() :], int(number[0]) - page


def _is_named(line: str) -> bool:
    return f"page {_PAGE_MARK}" in line.lower()


def _wording(pattern: _Pattern) -> str:
    """A margin's line as it is compared. A number that rises with the pages but may be something else stays in it."""
    _, line, offset = pattern
    if offset and _bare(line) and not _is_named(line):
        return line.replace(_PAGE_MARK, f"(the page's number {offset:+})")
    return _bare(line) if _PAGE_MARK in line else line


def _without_repeated_headers(passages: Sequence[Passage]) -> Iterator[Passage]:
    """The readers begin each passage of a long table with its header."""
    headers: set[str] = set()  # the lines that may have begun a table in the passage before
    for passage in passages:
        lines = [line.strip() for line in passage.text.split("\n")]
        yield Passage(passage.text.partition("\n")[2], passage.place) if lines[0] in headers else passage
        headers = {line for above, line in pairwise(["", *lines]) if " | " in line and " | " not in above}
