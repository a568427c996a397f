"""Finds the styles that change what text means: strikes, raised and lowered text, list numbering, and hiding."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from agent_core.documents.readers.html.selectors import Selectors
from agent_core.documents.readers.html.tree import Element

_MOST_RULES = 2_000
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_NAME = re.compile(r"[.#][\w-]+")
_DECORATION = re.compile(r"text-decoration(?:-line)?\s*:", re.IGNORECASE)
_TELLING = re.compile(
    r"line-through|vertical-align\s*:\s*su|list-style[^;]*(?:alpha|latin|roman|decimal)|counters?\(", re.IGNORECASE
)
_HIDING = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_SHOWING = re.compile(r"display\s*:\s*+(?!none)", re.IGNORECASE)


def style_of(element: Element) -> dict[str, str]:
    """The declarations in an element's `style`. Call `inline_styles` first to have the page's style sheets count."""
    return _declarations(element.get("style", ""))


@lru_cache(256)
def _declarations(style: str) -> dict[str, str]:
    declarations = (each.partition(":") for each in style.lower().split(";"))
    return {
        name.strip().replace("decoration-line", "decoration"): value.removesuffix("!important").strip()
        for name, colon, value in declarations
        if colon
    }


def is_hidden(element: Element) -> bool:
    style = style_of(element)
    by_attribute = element.get("hidden") not in (None, "until-found")
    return by_attribute or style.get("display") == "none" or style.get("visibility") == "hidden"


def inline_styles(tree: Element) -> None:
    """Copy the rules that matter from the page's own style sheets to the elements that they select."""
    import cssselect
    import lxml.etree

    sheets = (sheet.text or "" for sheet in tree.iter("style") if sheet.get("media") != "print")
    if not (rules := [*_rules(_COMMENT.sub("", "\n".join(sheets)))]):
        return
    page, selectors = Selectors(tree), list[tuple[Any, str]]()
    last_first = dict.fromkeys(reversed([*_telling_rules(rules, set(page.by_name))]))  # e-mails repeat their sheets
    for selector, declarations in reversed([*last_first][:_MOST_RULES]):
        with suppress(cssselect.SelectorError):  # a browser too passes over a rule that it does not understand
            selectors += [(parsed, declarations) for parsed in cssselect.parse(selector)]
    selectors.sort(key=lambda each: each[0].specificity())
    styles: dict[Element, dict[str, str]] = {}
    for parsed, declarations in selectors:
        if parsed.pseudo_element:
            content = re.search(r"(?<![\w-])content\s*:[^;]*", declarations)
            if parsed.pseudo_element not in ("before", "marker") or not content:
                continue
            declarations = content[0]
        with suppress(cssselect.SelectorError, lxml.etree.XPathError):
            for element in page.select(parsed.parsed_tree):
                styles.setdefault(element, {}).update(_declarations(declarations))
    for element, style in styles.items():
        element.set("style", ";".join([*map(":".join, style.items()), element.get("style", "")]))


def _telling_rules(rules: list[tuple[str, str, bool]], present: set[str]) -> Iterator[tuple[str, str]]:
    has_strikes = any("line-through" in declarations for _, declarations, _ in rules)
    # What one rule hides and another shows is a click, or a wider window, away.
    toggled = {name for selector, body, _ in rules if _SHOWING.search(body) for name in _NAME.findall(selector)}
    for selector, body, is_conditional in rules:
        names = set(_NAME.findall(selector.partition(":not")[0]))
        if is_conditional or not names <= present:
            continue
        if _TELLING.search(body) or (has_strikes and _DECORATION.search(body)):
            yield selector, _HIDING.sub("", body)
        if _HIDING.search(body) and names and not names & toggled:
            yield selector, "display:none"


def _rules(css: str) -> Iterator[tuple[str, str, bool]]:
    """Each selector with its declarations, and whether it holds only under a condition such as `@media print`."""
    conditions: list[bool] = []
    for piece in css.split("}"):
        *openings, body = piece.split("{")
        if not openings:
            del conditions[-1:]
            continue
        *around, selectors = (opening.rpartition(";")[2].strip() for opening in openings)
        conditions += [not re.fullmatch(r"@layer.*|@media (?:only )?(?:all|screen)", each) for each in around]
        for selector in re.split(r",(?![^(]{0,200}\))", selectors):
            yield selector, body, any(conditions)
