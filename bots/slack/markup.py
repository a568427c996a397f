"""Escapes outgoing text, and converts Markdown to Slack's mrkdwn.

Slack has no option that stops a message from notifying people, so mentions are broken up here.
"""

import re
from collections.abc import Iterator
from functools import cache
from urllib.parse import quote

from markdown_it import MarkdownIt
from markdown_it.token import Token

from bots.markdown import tables_as_text

# A zero-width space is put after each match. That is done in code too, since Slack may disagree on what is code.
_PING = re.compile(
    r"""(?=[<&@\]])(?:  # which spares trying each branch at each letter
        (?:<|&lt;)(?=\\?@\w|\\?!(?:channel|here|everyone|group|subteam|date))
      | (?<![^\W_])@(?=(?:channel|here|everyone)(?!_?[^\W_]))
      | \][(:]\s*+<?(?=\\?[!@]|&\#?\w+;)  # a link's target, which may become <target|label>
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_MAY_PING = re.compile(r"[@!&]")  # far quicker to look for
_MARKS = {"strong": "*", "heading": "*", "em": "_", "s": "~"}


def without_pings(text: str) -> str:
    """The text, looking the same but unable to notify anyone."""
    return _PING.sub("\\g<0>\u200b", text) if _MAY_PING.search(text) else text


def escape(text: str) -> str:
    """Plain text for a field that Slack reads as mrkdwn."""
    return without_pings(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def link(url: str, label: str) -> str:
    """A link in mrkdwn, or just its label if it does not lead to the web."""
    return f"<{_target(url)}|{escape(label)}>" if _is_web(url) else escape(label)


def to_mrkdwn(markdown: str) -> str:
    """Markdown in Slack's older dialect, for places that take no Markdown block."""
    return "".join(_converted(_parser().parse(tables_as_text(markdown)))).strip()


def _is_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _target(url: str) -> str:
    return quote(url, safe="%/:?#[]@!$&'()*+,;=").replace("&", "&amp;")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default").disable("table")
    parser.parse("*a*")  # its first use builds its tables, which two threads must not do at once
    return parser


def _converted(tokens: list[Token]) -> Iterator[str]:
    linking = False
    for token in tokens:
        kind = token.type.rpartition("_")[0]
        if token.type == "inline":
            yield from _converted(token.children or [])
        elif token.type in ("fence", "code_block"):
            yield f"```\n{escape(token.content)}```\n"
        elif token.type == "code_inline":
            yield f"`{escape(token.content)}`"
        elif token.type == "list_item_open":
            yield "  " * (token.level - 1) + (f"{token.info}. " if token.info else "• ")
        elif token.type == "link_open" and _is_web(url := str(token.attrs["href"])):
            linking = True
            yield f"<{_target(url)}|"
        elif token.type == "link_close" and linking:
            linking = False
            yield ">"
        else:
            yield _MARKS.get(kind, "") + escape(token.content)
        if token.type in ("softbreak", "hardbreak") or (token.nesting < 0 and kind in ("paragraph", "heading")):
            yield "\n"
        if token.block and token.nesting < 0 and token.level == 0:
            yield "\n"
