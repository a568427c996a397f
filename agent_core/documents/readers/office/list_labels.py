"""Writes the bullets and numbers of lists. Office files do not hold them as text."""

import re
from string import ascii_lowercase

from agent_core.documents.readers import markers

BULLET = "•"
_ROMAN = tuple(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ("m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"),
        strict=True,
    )
)
_ALPHABETS = {
    letters[0]: letters
    for alphabet in (
        ascii_lowercase,
        "абвгдежзиклмнопрстуфхцчшщыэюя",
        "甲乙丙丁戊己庚辛壬癸",
        "アイウエオカキクケコサシスセソタチツテトナニヌネノハヒフヘホマミムメモヤユヨラリルレロワヲン",
        "가나다라마바사아자차카타파하",
    )
    for letters in (alphabet, alphabet.upper())
}
_DEEPEST = 9


def numeral(count: int, first: str) -> str:
    """Write a number in the series that begins with `first`, such as "1", "01", "a", "I" or "甲"."""
    if (letters := _ALPHABETS.get(first)) and 0 < count < 800:
        rounds, at = divmod(count - 1, len(letters))
        return letters[at] * (rounds + 1)  # z is followed by aa, then bb
    if first in ("i", "I") and 0 < count < 4000:
        text = ""
        for worth, letters in _ROMAN:
            times, count = divmod(count, worth)
            text += letters * times
        return text.upper() if first == "I" else text
    return f"{count:02}" if first == "01" else str(count)


def bullet(sign: str) -> str:
    """All bullets are written alike, except for the boxes of a checklist."""
    return markers.checkbox(sign in "☑☒") if sign in ("☐", "□", "☑", "☒") else BULLET


def with_label(text: str, label: str, depth: int) -> str:
    """Put a label before an item, and indent it, unless a number such as 4.2 shows its depth already."""
    if not (label and text):
        return text
    return f"{'' if re.search(r'[0-9][.][0-9]', label) else '  ' * min(depth, _DEEPEST)}{label} {text}"


class SlideNumbering:
    """Counts the numbered paragraphs of one shape as PowerPoint does. Give it each paragraph that has text."""

    def __init__(self) -> None:
        self._runs: dict[int, tuple[str, int, int]] = {}  # for each depth: the scheme, its start, and the last number

    def label(self, depth: int, scheme: str, start: int) -> str:
        """`scheme` is a name such as "alphaLcParenR", or "" for a paragraph without a number."""
        earlier = self._runs.get(depth)
        self._runs = {above: run for above, run in self._runs.items() if above < depth}
        if not scheme:
            return ""
        count = earlier[2] + 1 if earlier and earlier[:2] == (scheme, start) else start
        self._runs[depth] = (scheme, start, count)
        text = numeral(count, {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}.get(scheme[:7], "1"))
        if "Paren" in scheme:
            return f"({text})" if scheme.endswith("Both") else f"{text})"
        return text if scheme.endswith("Plain") else f"{text}."
