"""Finds the part of a page that is its own text, among the menus, banners and sidebars that a site puts round it.

trafilatura says which words are the main text, but its output loses numbers, spans, strikes and tabs. So its answer is
used only to choose among the page's own elements.
"""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise, takewhile

from agent_core.documents.readers import markers
from agent_core.documents.readers.html.controls import BOXES
from agent_core.documents.readers.html.tree import HEADINGS, Element, replace_with, words

LARGEST_PAGE = 3_000_000  # the most characters of markup that are searched for the main text
_FEW_LINKS = 0.1  # If links are a larger share of a page's text, the page has menus that must be removed.
_MOSTLY_LINKS = 0.6
_MANY_LINKS = 0.3
_LONGEST_LABEL = 200  # characters
_CORE = 0.8  # the share of the main text that lies in the element that holds its prose
_FEWEST_IN_MENU = 3
# The last two are how Notion's and Confluence's exports mark it.
_MARKED = (
    ".//*[self::main or @role='main' or self::article[div/@class='page-body']"
    " or (@id='main' and @class='aui-page-panel')]"
)
_CONTAINERS = ("body", "article", "section", "div", "form", "td")
_PARTS = ("div", "section", "article", "header", "footer", "aside", "ul", "ol", "table", "center", "form", "dialog")
_MENU_NAME = re.compile(r"(?<![a-z])(?:menu|dropdown|breadcrumbs?|sidebar|toolbar|navbar|nav|toc|pagination)(?![a-z])")
_ASIDE_NAME = re.compile(
    r"(?<![a-z])(?:sidebar|footer|cookies?|consent|newsletter|shar(?:e|ing)|social|ads?|advert\w*|promo|related"
    r"|recommended|popular|trending|comments?|modal|popup|login|signup|subscribe)(?![a-z])"
)
_COMMENTS = re.compile(r"(?<![a-z])comments(?![a-z])")
_WORD = re.compile(r"[^\W\u0e00-\uffff]+|\w")  # in scripts without spaces, each character is a word

_Phrase = tuple[tuple[str, str], tuple[str, str]]


def main_part(tree: Element) -> Element:
    """The element that holds the main text, with its menus removed. This changes the tree."""
    import lxml.etree

    for landmark in tree.xpath("//*[self::nav or @role='navigation' or @role='search' or @role='contentinfo']"):
        if not landmark.xpath(_MARKED):  # as it may, if its end tag is missing
            replace_with(landmark, "")
    marked = tree.xpath(_MARKED)
    root = max(marked, key=lambda each: len(each.text_content()), default=tree)
    _remove(root, partial(_is_widget, size=len(words(root))))
    if marked:
        # Beside the article that has the page's heading stand teasers, but maybe replies too.
        if articles := root.xpath("(.//h1)[1]/ancestor::article[1]"):
            own = {*articles[0].iter(), *articles[0].iterancestors()}
            _remove(root, lambda part: part not in own and _is_menu(part, _MANY_LINKS))
        return root
    has_comments = any(_COMMENTS.search(part.get("class", "").lower()) for part in tree.iter(*_PARTS))
    is_plain = _link_share(tree) <= _FEW_LINKS and not has_comments
    if is_plain or len(lxml.etree.tostring(tree, encoding="unicode")) > LARGEST_PAGE:
        return tree
    return _found_by_trafilatura(tree)


def _found_by_trafilatura(tree: Element) -> Element:
    import trafilatura

    main = _phrases(trafilatura.extract(tree, include_comments=False) or "")
    if not (pieces := _pieces(tree, main)):
        return tree
    core = _core(tree, pieces)
    # A sentence outside the core counts only if it is no repeat, as a teaser's or a share button's is.
    inside, rest = set(core.iter()), main - _phrases(" ".join(core.itertext()))
    holders = [holder for holder, text in pieces if holder in inside or _is_in(text, rest)]
    root = _widened(_common_ancestor(holders[0], holders[-1]))
    if len(_phrases(" ".join(root.itertext())) & main) < len(main) / 2:  # the main text is links, as in an index
        return tree
    headings = (each for each in takewhile(lambda each: each is not holders[-1], root.iter()) if each.tag == "h1")
    kept = {each for holder in {*holders, *headings} for each in (holder, *holder.iterancestors())}

    def is_foreign(part: Element) -> bool:
        if part in kept:
            return False
        is_aside = _is_menu(part) if part in inside else _is_aside(part) or _is_menu(part, _FEW_LINKS)
        return is_aside and not _is_in(" ".join(part.itertext()), main)

    _remove(root, is_foreign)
    return root


def _remove(root: Element, is_foreign: Callable[[Element], bool]) -> None:
    """Remove parts of the site. People's comments are no part of the page's own text, but may be what is asked for."""
    for part in [*root.iterdescendants(*_PARTS)]:
        if is_foreign(part):
            is_comments = _COMMENTS.search(_names(part)) and len(words(part)) > _LONGEST_LABEL
            is_missed = is_comments and _link_share(part) < _MOSTLY_LINKS
            part.clear(keep_tail=True)
            part.text = markers.not_read("comments") if is_missed else ""


def _is_widget(part: Element, size: int) -> bool:
    """Whether it is a menu, or a box of teasers or share buttons. An id may be made of a heading, such as "Cookies"."""
    if _MENU_NAME.search(_names(part)) and _is_menu(part):
        return True
    if not _ASIDE_NAME.search(part.get("class", "").lower()) or _link_share(part) < _MANY_LINKS:
        return False
    return not part.xpath(".//h1 | .//pre") and "comment" not in _names(part) and len(words(part)) < size / 2


def _pieces(root: Element, main: set[_Phrase]) -> list[tuple[Element, str]]:
    """Each piece of the main text, with the element that it stands in."""
    texts = (text for text in root.xpath(".//text()[not(ancestor::a)]") if _is_in(text, main))
    return [(text.getparent().getparent() if text.is_tail else text.getparent(), text) for text in texts]


def _core(root: Element, pieces: list[tuple[Element, str]]) -> Element:
    """The innermost container that holds most of the main text."""
    sizes = Counter[Element]()
    for holder, text in pieces:
        sizes.update(dict.fromkeys((holder, *holder.iterancestors()), len(text)))
    return [root, *(each for each in root.iter(*_CONTAINERS) if sizes[each] >= _CORE * sizes[root])][-1]


def _is_aside(part: Element) -> bool:
    if part.tag in ("footer", "dialog") or part.get("role") == "dialog":
        return True
    is_section = part.tag == "section" or "section" in part.get("class", "").split()  # whose id is its heading
    return bool(_ASIDE_NAME.search(part.get("class", "").lower() if is_section else _names(part)))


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


def _is_menu(element: Element, share: float = _MOSTLY_LINKS) -> bool:
    """Whether it is little but links. A table with headers, a checklist and numbered steps are content even so."""
    if element.find(".//a") is None or _link_share(element) < share:
        return False
    if _MENU_NAME.search(_names(element)):
        return element.find(".//h1") is None
    if len(element.findall(".//a")) < _FEWEST_IN_MENU:
        return False
    is_content = element.xpath(".//th | .//h1 | .//ol | .//pre | ancestor::ol | ancestor::table[.//th]")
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
