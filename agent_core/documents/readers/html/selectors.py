"""Finds the elements that a CSS selector selects.

As XPath, each rule would be a search of the whole page, and one such as `div ~ div` a search from every element.
"""

from collections import defaultdict
from typing import Any

from agent_core.documents.readers.html.tree import Element, classes


class Selectors:
    def __init__(self, tree: Element) -> None:
        self._tree = tree
        self._by_xpath: dict[str, set[Element]] = {}
        self.by_name: dict[str, set[Element]] = defaultdict(set)  # by ".class" and "#id"
        for element in tree.xpath("//*[@class or @id]"):
            for name in (f"#{element.get('id', '')}", *(f".{each}" for each in classes(element))):
                self.by_name[name].add(element)

    def select(self, selector: Any) -> set[Element]:
        """The selector is a tree that cssselect has parsed."""
        from cssselect import HTMLTranslator, parser

        match selector:
            case parser.Class():
                return self.select(selector.selector) & self.by_name.get(f".{selector.class_name}", set())
            case parser.Hash():
                return self.select(selector.selector) & self.by_name.get(f"#{selector.id}", set())
            case parser.Negation():
                return self.select(selector.selector) - self.select(selector.subselector)
            case parser.CombinedSelector():
                return _combined(self.select(selector.selector), selector.combinator, self.select(selector.subselector))
        if (xpath := f"//{HTMLTranslator().xpath(selector)}") not in self._by_xpath:
            self._by_xpath[xpath] = set(self._tree.xpath(xpath))
        return self._by_xpath[xpath]


def _combined(left: set[Element], combinator: str, right: set[Element]) -> set[Element]:
    if combinator == ">":
        return right & {child for each in left for child in each}
    if combinator == "+":
        return right & {each.getnext() for each in left}
    reached: set[Element] = set()
    waiting = [*left]
    while waiting:
        each = waiting.pop()
        new = {*(each if combinator == " " else [each.getnext()])} - {None} - reached
        reached |= new
        waiting += new
    return right & reached
