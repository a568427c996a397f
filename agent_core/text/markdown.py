"""People's words inside Footnote's own Markdown."""

import re
from collections.abc import Iterable

_TARGET = r"\]\((?:[^()\s]|\([^()\s]*\)){0,2000}+(?: \"[^\"]{0,200}\")?(?:\)|…?$)"
# A link that is whole, or whose start was cut off. A word before the bracket makes it code, as in `calls[0](x)`.
_LINK = re.compile(rf"(?<!\w)!?\[([^\[\]]{{0,500}}+){_TARGET}|(?=\]\((?:https?:|[/#.])){_TARGET}")


def unlinked(passage: str) -> str:
    """A passage of Markdown as its reader sees it: links and images are their words, and bold is plain."""
    once = _LINK.sub(lambda link: link[1] or "", passage)
    twice = _LINK.sub(lambda link: link[1] or "", once)  # an image may stand inside a link
    return re.sub(r"(?<!\w)\*\*(?=\S)([^*]{1,500})(?<=\S)\*\*", r"\1", twice)


def literal(text: str) -> str:
    """Someone's words as Markdown that shows just those words, and links nowhere."""
    marked = re.sub(r"[\\`*_\[\]<>|~]|&(?=#?\w+;)", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?<!\S)\S*?(?:://|www\.)\S*", lambda link: "`" + re.sub(r"[\\`]", "", link[0]) + "`", marked)


def numbered(lines: Iterable[str]) -> str:
    return "\n".join(f"{number}. {literal(line)}" for number, line in enumerate(lines, 1))
