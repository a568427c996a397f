"""Extracts all that an incoming message shows, as Slack's markup: its text, blocks, tables and attachments."""

import re
from collections.abc import Iterable
from html import escape
from typing import Any

from bots.slack.api import Payload

_WORD = re.compile(r"[^\W_]+")
_PARTS = ("title", "subtitle", "label", "text", "body", "description", "details", "output", "alt_text")
_CHILDREN = ("fields", "elements", "accessory", "tasks", "child_blocks")
_TABLES = ("table", "data_table")
_TOKENS = {
    "user": ("user_id", "<@{}>"),
    "channel": ("channel_id", "<#{}>"),
    "usergroup": ("usergroup_id", "<!subteam^{}>"),
    "broadcast": ("range", "<!{}>"),
    "emoji": ("name", ":{}:"),
    "date": ("fallback", "{}"),
}


def message_text(said: Payload) -> str:
    """What the author wrote. A person's `text` field repeats their blocks, but an app's only summarises them."""
    text, blocks = said.get("text") or "", [block for block in said.get("blocks") or () if not _is_table(block)]
    shown = _read(blocks)
    if _covers(text, shown):
        return text
    if _covers(shown, text) or all(block.get("type") == "rich_text" for block in blocks):
        return max(shown, text, key=lambda markup: len(_WORD.findall(markup)))
    return _lines([text, shown])


def embedded_texts(said: Payload) -> list[str]:
    """What a message holds besides its text: pasted tables, forwarded messages, link previews and apps' cards.

    Slack's own preview of a link to a message is left out. `read_message` opens that link, through the audience gate.
    """
    tables = [_read(block) for block in said.get("blocks") or () if _is_table(block)]
    parts = [part for part in said.get("attachments") or () if part.get("is_share") or not part.get("is_msg_unfurl")]
    return [*tables, *map(_attachment, parts)]


def _attachment(part: Payload) -> str:
    forwarded = [block for each in part.get("message_blocks") or () for block in each["message"].get("blocks") or ()]
    inner = part | {"blocks": part.get("blocks") or forwarded}
    title = part.get("title") or ""
    title = f"{title} ({part['title_link']})" if title and part.get("title_link") else title
    fields = (": ".join(filter(None, map(_read, (f.get("title"), f.get("value"))))) for f in part.get("fields") or ())
    body = _lines([message_text(inner), *fields, *embedded_texts(inner)]) or part.get("fallback")
    card = ": ".join(filter(None, (part.get("author_name"), title, body)))
    return _lines([part.get("pretext") or "", card, part.get("footer") or ""])


def _read(node: Any) -> str:
    """The text of any block or element. For an unknown kind, the fields that usually hold text are read."""
    match node:
        case str() | int() | float():
            return str(node)
        case list():
            return _lines(map(_read, node))
        case {"type": "table" | "data_table", "rows": list(rows)}:
            return _lines(" | ".join(" ".join(_read(cell).split()) for cell in row) for row in rows)
        case {"type": str(kind), "elements": list()} if kind.startswith("rich_text_"):
            return _rich(node)
        case dict():
            return _inline(node) or _lines(_read(node.get(name)) for name in (*_PARTS, *_CHILDREN))
    return ""


def _rich(node: Payload) -> str:
    parts = list(map(_read, node["elements"]))
    match node["type"].removeprefix("rich_text_"):
        case "preformatted":
            return f"```{''.join(parts)}```"
        case "quote":
            return _lines(f"&gt; {line}" for line in "".join(parts).splitlines())
        case "list" if node.get("style") == "ordered":
            return _lines(f"{number}. {part}" for number, part in enumerate(parts, 1 + node.get("offset", 0)))
        case "list":
            return _lines(f"• {part}" for part in parts)
    return "".join(parts)


def _inline(node: Payload) -> str:
    match node:
        case {"type": "text" | "plain_text" | "raw_text" | "markdown", "text": str(text)}:
            return escape(text, quote=False)
        case {"type": "raw_number"}:
            return _read(node.get("text") or node.get("value"))
        case {"type": "link" | "button" | "message_mention", "url": str(url)}:
            label = escape(shown, quote=False) if isinstance(shown := node.get("text"), str) else _read(shown)
            target = escape(url, quote=False)
            return f"<{target}|{label}>" if label else f"<{target}>"
        case {"type": str(kind)} if kind in _TOKENS:
            field, markup = _TOKENS[kind]
            return markup.format(node.get(field, ""))
    return ""


def _is_table(block: Payload) -> bool:
    return block.get("type") in _TABLES


def _covers(markup: str, other: str) -> bool:
    """Whether every word of `other` is in `markup`."""
    return set(_WORD.findall(markup)) >= set(_WORD.findall(other))


def _lines(parts: Iterable[str]) -> str:
    return "\n".join(filter(None, parts))
