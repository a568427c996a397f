"""Finds the part of a page that is its own text, among the menus, banners and sidebars that a site puts round it.

trafilatura says which words are the main text, but its output loses numbers, spans, strikes and tabs. So its answer is
used only to choose among the page's own elements.
"""

import re
from itertools import pairwise

from agent_core.documents.readers.html.controls import BOXES
from agent_core.documents.readers.html.tree import HEADINGS, Element, replace_with

LARGEST_PAGE = 3_000_000  # the most characters of markup that are searched for the main text
_FEW_LINKS = 0.1  # If links are a larger share of a page's text, the page has menus that must be removed.
_MOSTLY_LINKS = 0.6
_FEWEST_IN_MENU = 3
_CONTAINERS = ("body", "article", "section", "div", "form", "td")
_PARTS = ("div", "section", "header", "footer", "aside", "ul", "table", "center")
_MENU_NAME = re.compile(r"(?<![a-z])(?:menu|dropdown|breadcrumbs?|sidebar|toolbar|navbar|nav|toc|pagination)(?![a-z])")
_ASIDE_NAME = re.compile(r"(?<![a-z])(?:sidebar|footer|cookies?|consent|newsletter|share|ads?)(?![a-z])")
_WORD = re.compile(r"[^\W\u0e00-\uffff]+|\w")  # in scripts without spaces, each character is a word

_Phrase = tuple[tuple[str, str], tuple[str, str]]


def main_part(tree: Element) -> Element:
    """The element that holds the main text, with its menus removed. This changes the tree."""
    import lxml.etree

    for landmark in tree.xpath("//nav | //*[@role='navigation' or @role='search' or @role='contentinfo']"):
        replace_with(landmark, "")
    marked = tree.xpath("//main | //*[@role='main']")
    root = max(marked, key=lambda each: len(each.text_content()), default=tree)
    for part in root.xpath(".//*[self::div or self::ul or self::ol or self::aside][@class or @id]"):
        if _MENU_NAME.search(_names(part)) and _is_menu(part):
            part.clear(keep_tail=True)
    if marked or _link_share(root) <= _FEW_LINKS or len(lxml.etree.tostring(root, encoding="unicode")) > LARGEST_PAGE:
        return root
    return _found_by_trafilatura(tree)


def _found_by_trafilatura(tree: Element) -> Element:
    import trafilatura

    main = _phrases(trafilatura.extract(tree, include_comments=False) or "")
    texts = tree.xpath("//text()[not(ancestor::a)]")
    holders = [
        text.getparent().getparent() if text.is_tail else text.getparent() for text in texts if _is_in(text, main)
    ]
    if not holders:
        return tree
    root = _widened(_common_ancestor(holders[0], holders[-1]))
    if len(_phrases(" ".join(root.itertext())) & main) < len(main) / 2:  # the main text is links, as in an index
        return tree
    kept = {ancestor for holder in set(holders) for ancestor in (holder, *holder.iterancestors())}
    for part in [*root.iterdescendants(*_PARTS)]:
        is_aside = part.tag == "footer" or _ASIDE_NAME.search(_names(part))
        if part not in kept and (is_aside or _is_menu(part)) and not _is_in(" ".join(part.itertext()), main):
            part.clear(keep_tail=True)
    return root


def _common_ancestor(first: Element, last: Element) -> Element:
    above = {last, *last.iterancestors()}
    return next(each for each in (first, *first.iterancestors()) if each in above)


def _widened(element: Element) -> Element:
    """Take in the page's heading, and any short lines, forms and lists beside the prose that trafilatura left out."""
    for parent in element.iterancestors():
        is_whole = element.tag in _CONTAINERS and element.find(".//h1") is not None
        lacks_heading = next(element.iter(*HEADINGS), None) is None or parent.find(".//h1") is not None
        beside = [each for each in parent if each is not element]
        if is_whole and element.tag == "article":
            break
        if element.tag in _CONTAINERS and (is_whole or not lacks_heading) and any(map(_is_menu, beside)):
            break
        element = parent
    return element


def _is_menu(element: Element) -> bool:
    """Whether it is little but links. A table with headers, a checklist and numbered steps are content even so."""
    if element.find(".//a") is None or _link_share(element) < _MOSTLY_LINKS:
        return False
    if _MENU_NAME.search(_names(element)):
        return element.find(".//h1") is None
    if len(element.findall(".//a")) < _FEWEST_IN_MENU:
        return False
    is_content = element.xpath(".//th | .//h1 | .//ol | ancestor::ol | ancestor::table[.//th]")
    return not is_content and not any(box in element.text_content() for box in BOXES)


def _link_share(element: Element) -> float:
    in_links = sum(len("".join(link.text_content().split())) for link in element.iter("a") if link.get("href"))
    return in_links / (len("".join(element.text_content().split())) or 1)


def _names(element: Element) -> str:
    return f"{element.get('class', '')} {element.get('id', '')}".lower()


def _phrases(text: str) -> set[_Phrase]:
    """Every run of three words."""
    return set(pairwise(pairwise(_WORD.findall(text))))


def _is_in(text: str, main: set[_Phrase]) -> bool:
    phrases = _phrases(text)
    return len(phrases) > 1 and len(phrases & main) > 0.7 * len(phrases)
