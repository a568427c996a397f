"""Helpers for putting other people's text into Footnote's own Markdown safely."""

import re
from collections.abc import Iterable

_TARGET = r"\]\((?:[^()\s]|\([^()\s]*\)){0,2000}+(?: \"[^\"]{0,200}\")?(?:\)|…?$)"
# A link that is whole, or whose start was cut off. A word before the bracket makes it code, as in `calls[0](x)`.
_LINK = re.compile(rf"(?<!\w)!?\[([^\[\]]{{0,500}}+){_TARGET}|(?=\]\((?:https?:|[/#.])){_TARGET}")


def without_link_targets(passage: str) -> str:
    """Return Markdown as its reader sees it: links and images become their labels, and bold marks are removed."""
    once = _LINK.sub(lambda link: link[1] or "", passage)
    twice = _LINK.sub(lambda link: link[1] or "", once)  # an image may stand inside a link
    return re.sub(r"(?<!\w)\*\*(?=\S)([^*]{1,500})(?<=\S)\*\*", r"\1", twice)


def plain(passage: str) -> str:
    """Like `without_link_targets`, and also without the backslashes that escape punctuation."""
    return re.sub(r"\\([!-/:-@\[-`{-~])", r"\1", without_link_targets(passage))


def literal(text: str) -> str:
    """Escape text so that Markdown shows exactly those words, on one line, with no clickable link."""
    marked = re.sub(r"[\\`*_\[\]<>|~]|&(?=#?\w+;)", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?<!\S)\S*?(?:://|www\.)\S*", lambda link: "`" + re.sub(r"[\\`]", "", link[0]) + "`", marked)


def numbered(lines: Iterable[str]) -> str:
    return "\n".join(f"{number}. {literal(line)}" for number, line in enumerate(lines, 1))
