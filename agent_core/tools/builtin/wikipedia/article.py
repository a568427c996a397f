"""Converts an article's HTML into sections of plain text, including infoboxes and tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_UNWANTED_TAGS = frozenset(("style", "script", "figure", "link", "meta"))
_UNWANTED = re.compile(
    r"(?<!\S)(?:reference|references|reflist|mw-ref|mw-references-wrap|mw-editsection|navbox|navbar|vertical-navbox"
    r"|sidebar|side-box|metadata|ambox|toc|thumb|gallery|shortdescription|sortkey|infobox-image|IPA|ext-phonos"
    r"|noprint(?! ForceAgeToShow))(?!\S)"
)
_HIDDEN = re.compile(r"display:\s*none")
_BLOCKS = frozenset(("p", "div", "section", "ul", "ol", "dl", "dt", "dd", "li", "blockquote", "pre", "br", "caption"))
_HEADING = "\0"  # marks a heading's line, and cannot occur in parsed HTML
_WIDEST = 50


@dataclass(frozen=True, slots=True)
class Section:
    title: str  # empty for the lead
    level: int
    text: str


@dataclass(frozen=True, slots=True)
class Article:
    title: str
    url: str
    sections: tuple[Section, ...]
    meanings: tuple[str, ...] = ()  # the titles that a disambiguation page offers
    redirected_to: str = ""  # the section that the requested title stands for

    def text_of(self, index: int) -> str:
        """A section with its subsections."""
        section, parts = self.sections[index], [self.sections[index].text]
        for later in self.sections[index + 1 :] if index else ():
            if later.level <= section.level:
                break
            parts += [f"{'#' * later.level} {later.title}", later.text]
        return "\n".join(filter(None, parts))


def parse(html: str) -> tuple[tuple[Section, ...], tuple[str, ...]]:
    """The sections that hold any text, and the titles that the page's lists link to."""
    from lxml import etree

    root = etree.fromstring(f"<div>{html}</div>", etree.HTMLParser(remove_comments=True))
    for element in [element for element in root.iter() if _is_unwanted(element)]:
        element.clear(keep_tail=True)  # type: ignore[call-arg]
    lead, *rest = _text(root).split(_HEADING)
    # The infobox stands first in the HTML, but the opening sentence says more.
    first = next((tidy(_text(p)) for p in root.iter("p") if not list(p.iterancestors("table")) and tidy(_text(p))), "")
    before, opening, after = tidy(lead).partition(first) if first else ("", "", tidy(lead))
    sections = [Section("", 1, tidy(f"{opening}{after}\n{before}"))]
    for part in rest:
        heading, _, text = part.partition("\n")
        sections.append(Section(heading[1:], int(heading[0]), tidy(text)))
    levels_after = [section.level for section in sections[1:]] + [0]
    kept = (s for s, level in zip(sections, levels_after, strict=True) if s.text or level > s.level or s.level == 1)
    links = (next((a for a in item.iter("a") if "/" in a.get("href", "")), None) for item in root.iter("li"))
    titles = (a.get("title") for a in links if a is not None and "redlink" not in a.get("href", ""))
    return tuple(kept), tuple(dict.fromkeys(filter(None, titles)))


def _is_unwanted(element: "Element") -> bool:
    return bool(
        element.tag in _UNWANTED_TAGS
        or _UNWANTED.search(element.get("class", ""))
        or _HIDDEN.search(element.get("style", ""))
    )


def tidy(text: str) -> str:
    lines = (re.sub(r"(?<=\()[ ;,/]+| \([ ;,/]*\)", "", " ".join(line.split())) for line in text.split("\n"))
    return "\n".join(line for line in lines if line not in ("", "-"))


def _text(element: "Element") -> str:
    tag = element.tag
    if tag == "table":
        return "\n" + "\n".join(_table(element)) + "\n"
    if tag == "img":  # formulas and star ratings
        alt = element.get("alt", "")
        return alt if "mwe-math" in element.get("class", "") or re.match(r"[\d.]+/\d", alt) else ""
    parts = [_flowed(element.text, tag)]
    for child in element:
        parts += [_text(child), _flowed(child.tail, tag)]
    text = "".join(parts)
    if tag in ("h2", "h3", "h4", "h5", "h6"):
        return f"\n{_HEADING}{tag[1]}{' '.join(text.replace(_HEADING, '').split())}\n"
    if tag == "sup" and re.fullmatch(r"[-−]?\d+", text):
        return f"^{text}"
    return f"\n{'- ' if tag == 'li' else ''}{text}\n" if tag in _BLOCKS else text


def _flowed(text: str | None, tag: str) -> str:
    return (text or "") if tag == "pre" else (text or "").replace("\n", " ").replace("\u200b", "")


def _table(table: "Element") -> Iterator[str]:
    """Yield one line for each row. A cell that spans rows is repeated in each, so that every line can be read alone."""
    is_infobox = "infobox" in table.get("class", "")
    yield from map(_cell, table.iterfind("caption"))
    spanning: dict[int, tuple[str, int]] = {}  # column: its text, and the last row that it covers
    for number, row in enumerate(row for group in (table, *table) for row in group.iterfind("tr")):
        own = list(row.iterchildren("th", "td"))
        if (len(own) == 1 and own[0].find(".//table") is not None) or "presentation" in table.get("role", ""):
            yield from map(_text, own)  # a table that only lays out the page
            continue
        cells = {column: text for column, (text, last) in spanning.items() if last >= number}
        column = 0
        for cell in own:
            text = _cell(cell)
            for _ in range(1 if is_infobox or (len(own) == 1 and not cells) else _span(cell, "colspan", _WIDEST)):
                while column in cells:
                    column += 1
                if column >= _WIDEST:
                    break
                cells[column] = text
                spanning[column] = (text, number + _span(cell, "rowspan", 1_000) - 1)
        texts = [cells[column] for column in sorted(cells)]
        if any(texts):
            yield ": ".join(text.rstrip(":") for text in texts if text) if is_infobox else " | ".join(texts)


def _span(cell: "Element", name: str, most: int) -> int:
    digits = re.match(r"[1-9]\d{0,3}", cell.get(name, ""))
    return min(int(digits[0]), most) if digits else 1


def _cell(cell: "Element") -> str:
    lines = tidy(re.sub(f"{_HEADING}.", "", _text(cell))).split("\n")
    return ", ".join(line.removeprefix("- ").rstrip(",") for line in lines)
