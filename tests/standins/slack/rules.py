"""What Slack refuses, what it shows, and what makes it notify people."""

import html
import re

from markdown_it import MarkdownIt

MARKDOWN = MarkdownIt("commonmark").enable("table")
TOKEN = re.compile(r"<(?:@[UW]\w+|!(?:channel|here|everyone|group|subteam\^\w+))(?:\|[^>]*)?>", re.I)
BARE = re.compile(r"(?<!\w)@(?:channel|here|everyone)\b", re.I)
TARGET = re.compile(r"\][(:]\s*<?\\?(?:@[UW]\w+|!(?:channel|here|everyone|group|subteam))", re.I)


class Refused(Exception):
    """Slack's `error`, for a request that was well formed."""


class Malformed(Refused):
    """Slack's `error`, and what was wrong with the request."""


def require(condition, error, why=""):
    if not condition:
        raise Malformed(error, why)


def expanded(text):
    """How many blocks Slack makes of one Markdown block: each heading, table and rule, and each run between."""
    if not re.search(r"[#|]|---|===|\*\*\*|___", text):
        return 1
    count, in_run = 0, False
    for token in MARKDOWN.parse(text):
        if token.level == 0 and token.nesting >= 0:
            alone = token.type in ("heading_open", "table_open", "hr")
            count += alone or not in_run
            in_run = not alone
    return count


def check_text(text, limit):
    require(text["type"] in ("mrkdwn", "plain_text") and 0 < len(text["text"]) <= limit, "invalid_blocks", "text")


def check_button(button):
    check_text(button["text"], 75)
    require(0 < len(button.get("value", "x")) <= 2000, "invalid_blocks", "button value")


def check_block(block, surface):
    kind, elements = block["type"], block.get("elements", [])
    if kind == "markdown":
        require(surface == "message" and block["text"].strip(), "invalid_blocks", "markdown")
    elif kind == "section":
        check_text(block["text"], 3000)
    elif kind == "context":
        require(0 < len(elements) <= 10, "invalid_blocks", "context elements")
        for element in elements:
            check_text(element, 3000)
    elif kind == "actions":
        require(0 < len({element["action_id"] for element in elements}) == len(elements) <= 25, "invalid_blocks", kind)
        for element in elements:
            check_button(element)
    elif kind == "context_actions":
        require(surface == "message" and 0 < len(elements) <= 5, "invalid_blocks", kind)
        for element in elements:
            check_button(element["positive_button"])
            check_button(element["negative_button"])
    else:
        require(kind == "divider", "invalid_blocks", f"unknown block {kind}")


def check_blocks(blocks, surface="message"):
    for block in blocks:
        check_block(block, surface)
    markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
    require(sum(map(len, markdown)) <= 12_000, "msg_blocks_too_long")
    count = len(blocks) - len(markdown) + sum(map(expanded, markdown))
    require(count <= (50 if surface == "message" else 100), "invalid_blocks", f"{count} blocks")


def check_chunks(chunks):
    for chunk in chunks:
        if chunk["type"] == "markdown_text":
            require(0 < len(chunk["text"]) <= 12_000, "invalid_chunks", "text")
        else:
            require(chunk["type"] == "task_update" and chunk["id"] and chunk["title"], "invalid_chunks", "task")
            require(chunk["status"] in ("pending", "in_progress", "complete", "error"), "invalid_chunks", "status")
            require(all(len(value) <= 256 for value in chunk.values()), "invalid_chunks", "a task field is too long")


def texts(blocks):
    """Each text object in some blocks, with Markdown blocks as they are."""
    for block in blocks:
        if block["type"] == "markdown":
            yield block
        elif block["type"] == "section":
            yield block["text"]
        elif block["type"] == "context":
            yield from block["elements"]


def visible(blocks):
    return [html.unescape(text["text"]) if text["type"] == "mrkdwn" else text["text"] for text in texts(blocks)]


def buttons(blocks):
    """The payload of a press on each button, by the action that it stands for."""
    found = {}
    for block in blocks:
        for element in block["elements"] if block["type"] in ("actions", "context_actions") else ():
            press = {"type": element["type"], "action_id": element["action_id"]}
            if element["type"] == "feedback_buttons":
                found["good"] = press | {"value": element["positive_button"]["value"]}
                found["bad"] = press | {"value": element["negative_button"]["value"]}
            else:
                found[element["action_id"]] = press | {"value": element.get("value")}
    return found


def pings(fallback, blocks):
    """Whatever might notify someone. Where Slack's documentation is silent, this assumes that it does."""
    found = TOKEN.findall(fallback)
    for text in texts(blocks):
        found += TOKEN.findall(text["text"])
        if text["type"] == "markdown":
            found += TARGET.findall(html.unescape(text["text"]))
        if text["type"] != "plain_text" and not text.get("verbatim"):
            found += BARE.findall(text["text"])
    return found
