"""Rewrites the Markdown whose meaning is in its looks, such as strikes and images. The rest stays as it was typed."""

import re

from agent_core.documents.readers import markers
from agent_core.documents.readers.html import read_fragment
from agent_core.documents.readers.html.media import image_text

_BRACKETED = r"\[((?:\\.|[^\[\]\\]|\[[^\[\]]{0,200}\]){0,1000}+)\]"
_ADDRESS = r"\(((?:[^()\n]|\([^()\n]*+\))*+)\)"
_CODE = r"(?P<ticks>(?<!`)`++).{1,2000}?(?<!`)(?P=ticks)(?!`)"
_MARKUP = re.compile(
    rf"\\.|{_CODE}|<!--.{{0,2000}}?-->"  # matched only to be passed over
    rf"|(?P<image>!{_BRACKETED}(?:{_ADDRESS}|\[[^\[\]]*+\]))"
    r"|(?<!~)~~(?P<tildes>[^\s~](?:(?!~~).){0,5000}+)(?<!\s)~~(?!~)"
    r"|<(?P<strike>del|s|strike)(?:\s[^<>]*+)?>(?P<struck>.{0,5000}?)</(?P=strike)>"
    r"|<sup>\[(?P<footnote>\w{1,3})\]\(#[^()]*+\)</sup>"
    r"|(?P<html><(?P<tag>sup|sub|math|svg|video|iframe|span(?=[^<>]*line-through))\b[^<>]*+>.{0,5000}?</(?P=tag)>"
    r"|<(?:img|input(?=[^<>]*checkbox))\s[^<>]*+>)",
    re.DOTALL,
)
_IMAGE = re.compile(rf"!{_BRACKETED}(?:{_ADDRESS})?", re.DOTALL)
_TASK = re.compile(r"\A([\s>]*+(?:[-*+]|\d{1,9}[.)])\s++)\[([ xX])\](?=\s)")


def with_markers(text: str, *, is_in_table: bool = False) -> str:
    """Rewrite one paragraph, heading or row, which is not a block of code."""

    def rewritten(found: re.Match[str]) -> str:
        if found["image"] and (image := _IMAGE.match(found["image"])):
            return _image(re.sub(r"\\(.)", r"\1", image[1]), image[2] or "", is_in_table)
        if inside := found["tildes"] or found["struck"]:
            return markers.struck(with_markers(inside, is_in_table=is_in_table))
        if found["footnote"]:
            return markers.footnote(found["footnote"])
        if found["html"]:
            shown = " ".join(block.text for block in read_fragment(found["html"]))
            return f" {shown}" if shown.startswith("[footnote ") else shown
        return found[0]

    text = _TASK.sub(lambda task: task[1] + markers.checkbox(task[2] != " "), text)
    return _MARKUP.sub(rewritten, text)


def _image(description: str, address: str, is_in_table: bool) -> str:
    """A web address stays, as those of links do. Its words often say what the picture shows, and so help a search."""
    text = image_text(description, address, is_in_table=is_in_table)
    return markers.link(text, address) if address.startswith("http") else text
