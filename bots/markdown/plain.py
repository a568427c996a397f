"""Measuring, shortening and escaping plain text."""

import re
from collections.abc import Callable

from wcwidth import iter_graphemes

Measure = Callable[[str], int]  # a measure of text must add up over pieces, and give at least 1 for each code point

_MARKUP = re.compile(r"[\\`*_~|\[\]<>]|&(?=#?\w+;)")
_LINE_MARKER = re.compile(r"^( *+(?:\d++(?=[.)](?:\s|$))|(?=[-+=#])))", re.MULTILINE)
_JOINT = re.compile(r":(?=//)|(?<=\w)\.(?=[^\W\d_]{2})")


def utf16(text: str) -> int:
    """The length in UTF-16 units, in which most emoji count twice."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def clip(text: str, limit: int, measure: Measure = len) -> str:
    """The text on one line, cut between characters and ended with an ellipsis if it is over `limit`."""
    line = " ".join(text.split())
    if measure(line) <= limit:
        return line
    room, end = limit - measure("…"), 0
    for character in iter_graphemes(line[: limit + 1]):
        room -= measure(character)
        if room < 0:
            break
        end += len(character)
    return line[:end].rstrip() + "…"


def unlinked(text: str) -> str:
    """The text, looking the same but with no address that a platform would make a link of."""
    return _JOINT.sub("\\g<0>\u200b", text)


def escape(text: str) -> str:
    """Escape plain text, so that Markdown shows it as it is."""
    return _LINE_MARKER.sub(r"\1\\", _MARKUP.sub(r"\\\g<0>", text))
