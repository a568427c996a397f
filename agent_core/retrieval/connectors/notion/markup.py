"""Writes a page as HTML for the usual reader. In HTML, unlike Markdown, one call keeps any text from being markup."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby

from agent_core.documents.readers import markers
from agent_core.retrieval.connectors.notion.blocks import SUBPAGES, BlockTree, has_own_children
from agent_core.retrieval.connectors.notion.objects import Block
from agent_core.retrieval.connectors.notion.text import LINKED_PAGE, text_of

_LISTS = {"bulleted_list_item": "ul", "to_do": "ul", "numbered_list_item": "ol"}
_HEADINGS = {"heading_1": "h2", "heading_2": "h3", "heading_3": "h4", "heading_4": "h5"}  # the title is h1
_MEDIA = {"image": "image", "video": "video", "audio": "audio", "file": "file", "pdf": "file", "embed": "embedded page"}
_WITHOUT_TEXT = (*SUBPAGES, "divider", "breadcrumb", "table_of_contents", "column_list", "column", "tab")
_DEEPEST_LIST = 20  # Deeper items are written as paragraphs, since the reader limits nesting.


def document_html(title: str, lines: Iterable[str], body: str) -> bytes:
    """`lines` are a row's properties or a database's description, and `body` is from `blocks_html`."""
    opening = _element("h1", title) + "".join(_element("p", line) for line in lines)
    return f'<!doctype html><meta charset="utf-8"><main>{opening}{body}</main>'.encode(errors="replace")


def blocks_html(tree: BlockTree, page: str) -> str:
    """This keeps its own stack, since blocks can nest deeper than Python can."""
    parts, stack = [], [_siblings(tree, page, 0)]
    while stack:
        match next(stack[-1], None):
            case None:
                stack.pop()
            case str(markup):
                parts.append(markup)
            case Block(id=parent):
                stack.append(_siblings(tree, parent, len(stack)))
    return "".join(parts)


def _siblings(tree: BlockTree, parent: str, depth: int) -> Iterator[str | Block]:
    """The markup of a parent's blocks, with a block itself at the place where its children belong."""
    for tag, run in groupby(tree[parent], key=lambda block: _LISTS.get(block.type) if depth < _DEEPEST_LIST else None):
        blocks = [*run]
        if tag:
            yield f'<{tag} start="{blocks[0].content.list_start_index or 1}">'
        for block in blocks:
            yield "<li>" * bool(tag) + _own_html(block, tree)
            if has_own_children(block) and block.type != "table":
                yield block
            yield "</li>" * bool(tag)
        if tag:
            yield f"</{tag}>"


def _own_html(block: Block, tree: BlockTree) -> str:
    content = block.content
    text, caption = text_of(content.rich_text), _element("p", text_of(content.caption))
    if tag := _HEADINGS.get(block.type):
        return f'<{tag} id="{block.id}">{escape(text)}</{tag}>'  # Notion opens a page at the block that `#id` names
    if block.type == "code":
        return f"<pre>{escape(text)}</pre>{caption}"
    if block.type == "table":
        return _table(tree.get(block.id, ()), content.has_column_header)
    return _element("p", _line(block, text, tree)) + caption


def _line(block: Block, text: str, tree: BlockTree) -> str:
    content = block.content
    if thing := _MEDIA.get(block.type):
        # A file that Notion stores has a signed address, which would open it to anyone. That is never kept.
        address = content.external.url if content.external else content.url
        return markers.link(markers.not_read(thing, content.name or ""), address or "")
    match block.type:
        case "to_do":
            return f"{markers.checkbox(content.checked)} {text}"
        case "equation":
            return f"$${content.expression}$$"
        case "bookmark" | "link_preview":
            return content.url or ""
        case "link_to_page":
            return LINKED_PAGE
        case "meeting_notes":
            return content.title if isinstance(content.title, str) else text_of(content.title)
        case "synced_block":  # Only those who may open the original's page see a copy. It is read as part of that page.
            is_from_elsewhere = content.synced_from and content.synced_from.id not in tree
            return markers.not_read("block synced from another page") if is_from_elsewhere else ""
    if block.type in _WITHOUT_TEXT or "rich_text" in content.model_fields_set:
        return text
    return markers.not_read("block")


def _table(rows: Sequence[Block], has_header: bool) -> str:
    lines = []
    for number, row in enumerate(rows):
        tag = "th" if has_header and not number else "td"
        cells = [text_of(cell) for cell in row.content.cells] or [markers.not_read("table")]
        lines.append("".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in cells))
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{_escaped(text)}</{tag}>" if text.strip() else ""


def _escaped(text: str) -> str:
    return escape(text).replace("\n", "<br>")
