"""Works out the number that a browser shows before each item of a list."""

import re

from agent_core.documents.readers.html.styles import is_hidden, style_of
from agent_core.documents.readers.html.tree import Element, integer

BULLET = "-"
_TYPES = {"a": "lower-alpha", "A": "upper-alpha", "i": "lower-roman", "I": "upper-roman"}
_STYLE = re.compile(r"(?:lower|upper)-(?:alpha|latin|roman)|decimal")
_CONTENT = re.compile(r"""(counters?)\(\s*([\w-]+)([^()]*)\)|"([^"]*)"|'([^']*)'""")
_CANVAS_STYLES = ("decimal", "lower-alpha", "lower-roman")  # by depth
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def item_labels(root: Element) -> dict[Element, str]:
    """The label of every item of a numbered list, such as "3." or "b."."""
    items: dict[Element, list[Element]] = {}
    for item in root.iter("li"):
        if not is_hidden(item):
            items.setdefault(next(item.iterancestors("ol", "ul", "menu"), None), []).append(item)
    numbers = {}
    for parent, own in items.items():
        if parent is not None and (parent.tag == "ol" or _canvas_depth(parent)):
            step = -1 if parent.get("reversed") is not None else 1
            number = integer(parent, "start", 1 if step > 0 else len(own))
            for item in own:
                numbers[item] = (number := integer(item, "value", number)), parent
                number += step
    counters: dict[str, int] = {}
    return {item: _label(item, numbers, counters) for item in root.iter("li") if item in numbers}


def _canvas_depth(parent: Element) -> int:
    """Slack's canvases write a numbered list as `ul`, in a `div` of style 6. This is 0 for any other list."""
    if not parent.xpath("ancestor::div[@data-section-style='6']"):
        return 0
    return 1 + sum(1 for _ in parent.iterancestors("ul"))


def _label(item: Element, numbers: dict[Element, tuple[int, Element]], counters: dict[str, int]) -> str:
    (number, parent), style = numbers[item], style_of(item)
    if "counter" in (content := style.get("content", "")):
        above = [numbers[each][0] for each in item.iterancestors("li") if each in numbers]
        return _from_counters(content, [*reversed(above), number], counters)
    if style.get("list-style-type") == "none" and not (item.text or "").strip() and item.xpath("*[1][self::ol]"):
        return ""  # editors wrap an indented list in an empty item
    for element in (item, parent):
        style = style_of(element)
        if named := _STYLE.search(style.get("list-style-type") or style.get("list-style", "")):
            return f"{_numeral(number, named[0])}."
        if element.get("type") in _TYPES:
            return f"{_numeral(number, _TYPES[element.get('type')])}."
    # Sphinx names the style in a class, whose rule is in another file.
    if named := re.search(r"(lower|upper)(alpha|roman)", parent.get("class", "")):
        return f"{_numeral(number, f'{named[1]}-{named[2]}')}."
    return f"{_numeral(number, _CANVAS_STYLES[max(_canvas_depth(parent) - 1, 0) % 3])}."


def _from_counters(content: str, path: list[int], counters: dict[str, int]) -> str:
    """Fill in a label that a style sheet builds, as Google Docs does. Its last counter is the item's own."""
    parts = _CONTENT.findall(content)
    counters |= dict.fromkeys([name for _, name, *_ in parts if name][-1:], path[-1])
    label = ""
    for function, name, arguments, *literal in parts:
        if function:
            shown = path if function == "counters" else [counters.get(name, 1)]
            label += ".".join(_numeral(number, arguments) for number in shown)
        label += re.sub(r"\\[\da-f]{1,6} ?", " ", "".join(literal))
    return label.strip()


def _numeral(number: int, style: str) -> str:
    text = ""
    if "roman" in style and 0 < number < 4000:
        for letters, value in _ROMAN.items():
            count, number = divmod(number, value)
            text += letters * count
    elif "alpha" in style or "latin" in style:
        while number > 0:
            number, letter = divmod(number - 1, 26)
            text = chr(ord("a") + letter) + text
    return (text.upper() if "upper" in style else text) or str(number)
