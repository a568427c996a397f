"""Formats a reply for the terminal, or as JSON. Only the answer is read as Markdown, and nothing as Rich's markup."""

import re
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Scanned
from rich.console import Console, ConsoleOptions, RenderResult
from rich.markdown import Markdown, TableElement
from rich.table import Table

from agent_core.conversation import Button, Reply
from bots.printable import printable

KEYS = {"good": "+", "bad": "-"}
_UNSPACED = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af\uff00-\uffef]")  # Chinese, Japanese and Korean


class _WholeTable(TableElement):
    """A table that wraps a word that is wider than its column, where Rich would cut it short."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for part in super().__rich_console__(console, options):
            if isinstance(part, Table):
                for column in part.columns:
                    column.overflow = "fold"
            yield part


class _Markdown(Markdown):
    elements: ClassVar = Markdown.elements | {"table_open": _WholeTable}


def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default").disable("image")
    parser.inline.ruler.before("strikethrough", "unspaced", _allow_unspaced)
    return parser


def _allow_unspaced(state: StateInline, silent: bool) -> bool:
    """Let `**` mark emphasis in text that has no spaces, such as Chinese and Japanese.

    CommonMark wants a space beside a `**` that has punctuation on its other side.
    """

    def scan(start: int, splits_words: bool) -> Scanned:
        found = StateInline.scanDelims(state, start, splits_words)
        before, after = state.src[start - 1 : start], state.src[start + found.length :][:1]
        if splits_words and before.strip() and after.strip() and _UNSPACED.search(before + after):
            return Scanned(True, True, found.length)
        return found

    state.scanDelims = scan  # type: ignore[assignment,method-assign]
    return False


def markdown(text: str) -> Markdown:
    """Render Markdown, showing each link's address, and keeping line ends and `<tags>` as they were written."""
    shown = _Markdown("", hyperlinks=False)
    shown.parsed = _parser().parse(printable(text))
    for block in shown.parsed:
        for token in block.children or ():
            token.content = printable(token.content)  # again, since entities and addresses have been decoded
            if token.type == "softbreak":
                token.type = "hardbreak"
    return shown


def small_print(reply: Reply) -> list[str]:
    """The lines under an answer: its sources, then its notes."""
    lines = ["Sources:" if reply.cited else "Consulted:"] if reply.sources else []
    for source in reply.sources:
        credit = f" ({source.credit})" if source.credit else ""
        lines.append(" ".join(f"[{source.number}] {source.title}{credit} {source.url}".split()))
    return [*lines, *reply.notes]


def hint(buttons: Iterable[Button]) -> str:
    """A line that says which words press these buttons. Rating and stopping have keys, which the greeting names."""
    words = [
        button.action if button.label.lower() == button.action else f"{button.action} ({button.label})"
        for button in buttons
        if button.action not in (*KEYS, "stop")
    ]
    return f"Type {' or '.join(words)}." if words else ""


def as_json(reply: Reply, files: Iterable[Path] = ()) -> dict[str, Any]:
    return {
        "answer": reply.text,
        "sources": [{"number": source.number, "title": source.title, "url": source.url} for source in reply.sources],
        "cited": reply.cited,
        "notes": reply.notes,
        "unsupported": reply.unsupported,
        "steps": [asdict(step) for step in reply.trace],
        "usage": asdict(reply.usage),
        "failed": reply.failed,
        "files": [str(path) for path in files],
    }
