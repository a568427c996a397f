"""Extracts all that an incoming message shows, as plain text: its markup, embeds, components, poll and stickers."""

import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from bots.discord.manifest import Payload

_CODE_OR_QUOTE = re.compile(r"```(?s:.*?)```|^>>> (?P<rest>(?s:.*))|^>(?: (?P<line>.*)|$)\n?", re.MULTILINE)
_TOKEN = re.compile(
    r"```(?s:.*?)```|`[^`\n]+`"
    r"|<(?P<sign>@[!&]?|#)(?P<id>\d{1,20})>"
    r"|<a?(?P<emoji>:\w+:)\d+>"
    r"|<(?P<command>/[-\w ]+):\d+>"
    r"|<t:(?P<time>-?\d{1,10})(?::\w)?>"
    r"|\[(?P<label>[^\[\]\n]+)\]\(<?(?P<target>https?://(?:[^\s()<>]|\([^\s()]*+\))++)>?\)"
    r"|<(?P<link>https?://[^\s<>]+)>"
)

_BUTTON = 2


def split_quotes(content: str) -> tuple[str, str]:
    """The author's own words, and what they put in block quotes."""
    quotes = []

    def lift(found: re.Match[str]) -> str:
        if found[0].startswith("```"):
            return found[0]
        quotes.append(found["rest"] or found["line"] or "")
        return ""

    return _CODE_OR_QUOTE.sub(lift, content), "\n".join(quotes)


def plain_text(content: str, name_of: Callable[[str], str | None]) -> str:
    """The text with its tokens spelled out. `name_of` names a person, role or channel by its id."""

    def spell(found: re.Match[str]) -> str:
        if sign := found["sign"]:
            unnamed = {"#": found["id"], "@&": "role"}.get(sign, "someone")  # a channel can be read by its id
            return sign[0] + (name_of(found["id"]) or unnamed)
        if found["time"]:
            return f"{datetime.fromtimestamp(int(found['time']), UTC):%Y-%m-%d %H:%M} UTC"
        if found["label"]:
            return f"{found['label']} ({found['target']})"
        return found["emoji"] or found["command"] or found["link"] or found[0]

    return _TOKEN.sub(spell, content).strip()


def embedded_text(message: Payload) -> str:
    """The text of a message's embeds, components, poll and stickers."""
    poll = message.get("poll") or {}
    lines = [
        *(line for embed in message.get("embeds") or () for line in _embed(embed)),
        *(_component(part) for part in _components(message)),
        poll.get("question", {}).get("text"),
        *(answer["poll_media"].get("text") for answer in poll.get("answers", ())),
        *(f"Sticker: {sticker['name']}" for sticker in message.get("sticker_items") or ()),
    ]
    return "\n".join(filter(None, lines))


def attached_files(message: Payload) -> list[Payload]:
    """A message's files, including any that a component shows and that its list of attachments leaves out."""
    found = {file.get("id") or file["url"]: file for file in message.get("attachments") or ()}
    for part in _components(message):
        media = part.get("file") or part.get("media") or {}
        if name := media.get("attachment_id"):
            filename = part.get("name") or media["url"].partition("?")[0].rpartition("/")[2]
            found.setdefault(name, media | {"filename": filename, "size": part.get("size") or 0})
    return list(found.values())


def _embed(embed: Payload) -> Iterator[str | None]:
    yield embed.get("author", {}).get("name")
    yield f"{embed['title']} ({embed['url']})" if embed.get("title") and embed.get("url") else embed.get("title")
    yield embed.get("description")
    yield from (f"{field['name']}: {field['value']}" for field in embed.get("fields") or ())
    yield embed.get("footer", {}).get("text")


def _components(holder: Payload) -> Iterator[Payload]:
    for part in filter(
        None, [*(holder.get("components") or ()), *(holder.get("items") or ()), holder.get("accessory")]
    ):
        yield part
        yield from _components(part)


def _component(part: Payload) -> str | None:
    if part.get("type") == _BUTTON:  # a button without a link is a control, not content
        return f"{part.get('label', '')} ({part['url']})" if part.get("url") else None
    return part.get("content") or part.get("description")
