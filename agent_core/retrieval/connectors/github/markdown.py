"""Writes an issue or a discussion as one Markdown document, with a heading for each comment."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from agent_core.offload import threaded

if TYPE_CHECKING:
    from markdown_it.token import Token

DELETED_ACCOUNT = "ghost"  # as GitHub shows it

_CODE_OR_COMMENT = re.compile(r"`++[^`]*+`++|(?P<comment><!--.*?(?:(?P<closed>-->)|\Z))", re.DOTALL)
_HTML_STRUCTURE = re.compile(r"<(?:table|ol|ul)\b", re.IGNORECASE)  # the reader looks for its end in later comments too


@dataclass(frozen=True, slots=True)
class Opening:
    """The first post, with the facts about the whole thread."""

    title: str
    summary: str  # the thread's kind, number and state, in one line
    labels: Sequence[str]
    author: str
    created_at: datetime
    body: str


@dataclass(frozen=True, slots=True)
class Post:
    kind: str  # such as "Comment" or "Accepted answer"
    author: str
    created_at: datetime
    url: str
    body: str


def state_of(is_closed: bool, reason: str | None) -> str:
    if not is_closed:
        return "open"
    return f"closed as {reason.lower().replace('_', ' ')}" if reason else "closed"


def digest_of(*parts: object) -> str:
    """A version that changes with any of these."""
    return hashlib.sha256(" ".join(map(str, parts)).encode(errors="replace")).hexdigest()[:24]


@threaded(1)
def thread_markdown(opening: Opening, posts: Sequence[Post]) -> bytes:
    """The `{#id}` after a heading is what the reader adds to a citation's link."""
    facts = f"{opening.summary}. Opened by {opening.author} on {opening.created_at.date()}."
    if opening.labels:
        facts += f" Labels: {', '.join(opening.labels)}."
    blocks = [_heading(1, opening.title, "top"), " ".join(facts.split()), _contained(opening.body)]
    for post in posts:
        if body := _contained(post.body):
            words = f"{post.kind} by {post.author} on {post.created_at.date()}"
            blocks += [_heading(2, words, post.url.partition("#")[2]), body]
    return "\n\n".join(filter(None, blocks)).replace("\0", "").encode(errors="replace")


def _heading(level: int, words: str, anchor: str) -> str:
    escaped = re.sub(r"[\\`*_{}\[\]<>#~&]", r"\\\g<0>", " ".join(words.split()))
    return f"{'#' * level} {escaped} {{#{anchor if re.fullmatch(r'[A-Za-z0-9-]+', anchor) else 'top'}}}"


def _contained(body: str) -> str:
    """A post's text, changed so that it can neither begin a section nor run on into the next one.

    If anything is left open, such as a code fence, it is set as a quotation, whose end closes all that it holds.
    """
    body = _as_shown(re.sub(r"\r\n?", "\n", body.replace("\0", ""))).strip("\n").rstrip()
    headings = [token.map[0] for token in _blocks(f"{body}\n\n# Next") if _is_heading(token) and token.map]
    if headings == [body.count("\n") + 2] and not _HTML_STRUCTURE.search(body):
        return body
    return "\n".join(f"> {line}" for line in body.split("\n"))


def _as_shown(body: str) -> str:
    """Drop the HTML comments, in which templates give their instructions, and turn headings into bold text."""
    lines, tokens = body.split("\n"), _blocks(body)
    for at, token in reversed([*enumerate(tokens)]):  # from the end, so that earlier lines keep their numbers
        if not token.map:
            continue
        start, end = token.map
        if _is_heading(token):
            words = " ".join(_without_comments(tokens[at + 1].content, is_html=False).split())
            lines[start:end] = [words and f"**{words}**", ""]
        elif token.type in ("paragraph_open", "html_block"):
            lines[start:end] = [_without_comments("\n".join(lines[start:end]), is_html=token.type == "html_block")]
    return "\n".join(lines)


def _without_comments(text: str, *, is_html: bool) -> str:
    """A comment that is never closed hides the rest of a block of HTML. In a paragraph it is plain text."""
    return _CODE_OR_COMMENT.sub(lambda found: "" if found["comment" if is_html else "closed"] else found[0], text)


def _is_heading(token: "Token") -> bool:
    return token.type == "heading_open" and not token.level


def _blocks(text: str) -> list["Token"]:
    """As the Markdown reader will see them."""
    from markdown_it import MarkdownIt

    return MarkdownIt().enable("table").disable("inline").parse(text)
