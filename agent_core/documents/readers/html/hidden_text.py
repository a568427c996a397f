"""Deals with the text that a page holds but does not show."""

import json
import re
from contextlib import suppress

from agent_core.documents.readers import markers
from agent_core.documents.readers.html.styles import is_hidden
from agent_core.documents.readers.html.tabs import LABEL
from agent_core.documents.readers.html.tree import HEADINGS, Element, replace_with, words

_LITTLE_TEXT = 200  # characters. A page that shows no more may be waiting for its scripts.
_ALWAYS_KEPT = 5_000  # characters of hidden text. A longer page may have half as much as it shows.
# The classes of what a click or a wider window shows. The last two are Tailwind's and Bootstrap's.
_FOLDED = re.compile(
    r"collaps|accordion|expand|spoiler|\b(?:sm|md|lg|xl):(?:block|flex|grid|inline|table)|\bd-(?:sm|md|lg|xl)-(?!none)"
)
_DATA = re.compile(r'[\[{]+ ?"|<\w|[!-~]{200}')  # JSON, markup or base64, kept for a script
_ARTICLE = re.compile(r'"articleBody"\s*:\s*("(?:[^"\\]|\\.)*+")')


def hidden_parts(root: Element) -> list[Element]:
    """The elements that are hidden, and that no tab or button shows."""
    unfoldable = {name for names in root.xpath(".//@aria-controls") for name in names.split()}
    return [
        each
        for each in root.xpath(".//*[@hidden or @style]")
        if is_hidden(each)
        and not (each.get(LABEL) or each.get("id") in unfoldable or _FOLDED.search(each.get("class", "")))
    ]


def show_late_text(tree: Element) -> None:
    """Show the text that a page has, but leaves to its scripts to put in place."""
    slots = {
        each.get("id")[1:]: each for each in tree.xpath("//template[starts-with(@id, 'B:') or starts-with(@id, 'P:')]")
    }
    for part in tree.xpath("//div[@hidden][starts-with(@id, 'S:')]"):  # React sends the slow parts of a page last
        del part.attrib["hidden"]
        if (slot := slots.get(part.get("id")[1:])) is not None and part not in slot.iterancestors():
            slot.addprevious(part)
    shown = tree.xpath("//text()[not(ancestor::*[self::script or self::style or self::noscript or self::a])]")
    if sum(len(text.strip()) for text in shown) > _LITTLE_TEXT:
        return
    for stand_in in tree.iter("noscript"):
        if len(words(stand_in)) > 2 * _LITTLE_TEXT:  # and so is more than the advice to turn on JavaScript
            stand_in.tag = "main"
            return
    for article in _ARTICLE.findall(" ".join(tree.xpath("//script[@type='application/ld+json']/text()")))[:1]:
        with suppress(ValueError):
            main = tree.makeelement("main")
            main.text = json.loads(article, strict=False)
            tree.append(main)


def limit_hidden_text(root: Element) -> None:
    """Leave out hidden menus, data and copies, and keep the other hidden text from burying what the page shows."""
    parts = set(found := hidden_parts(root))
    texts = {each: words(each) for each in found if parts.isdisjoint(each.iterancestors())}
    shown = len(words(root)) - sum(map(len, texts.values()))
    room, seen, is_cut = max(_ALWAYS_KEPT, shown // 2), set(), False
    for part, text in texts.items():
        in_links = sum(len(words(link)) for link in part.iter("a"))
        if _DATA.match(text) and part.find(".//pre") is None:
            replace_with(part, "")
        elif part.tag in ("td", "th") or shown <= _LITTLE_TEXT or _is_an_answer(part):
            continue
        elif in_links > len(text) / 2 or (len(text) > _LITTLE_TEXT and text in seen):
            replace_with(part, "")
        elif len(text) > room:
            replace_with(part, "" if is_cut else f" {markers.not_read('hidden text')} ")
            is_cut = True
        else:
            room -= len(text)
            seen.add(text)


def _is_an_answer(part: Element) -> bool:
    """Whether it follows a question or a heading, a click on which is likely to show it."""
    before = part.getprevious()
    return before is not None and (before.tag in (*HEADINGS[1:], "dt") or words(before).endswith("?"))
