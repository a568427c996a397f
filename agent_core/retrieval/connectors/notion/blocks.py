"""Fetches the blocks of one page, and none that belong to another.

Notion can also give a page as Markdown in one call, but with the titles of its subpages and the text of blocks that
are synced from other pages, which may have fewer readers.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from agent_core.retrieval.connectors.notion.client import NotionApi, Unavailable, Unsupported
from agent_core.retrieval.connectors.notion.objects import Block

BlockTree: TypeAlias = Mapping[str, Sequence[Block]]  # the blocks directly in the page and in each block, by its id

SUBPAGES = ("child_page", "child_database")


async def fetch_blocks(api: NotionApi, page: str) -> BlockTree:
    """Raises `Unavailable` if the page is gone. A part that Notion withholds ends in an unsupported block."""
    tree: dict[str, list[Block]] = {}
    waiting = [page]
    while waiting:
        tree[parent := waiting.pop()] = blocks = []
        try:
            async for block in api.children(parent):
                if not block.in_trash:
                    blocks.append(block)
        except Unavailable as refusal:
            if parent == page and not isinstance(refusal, Unsupported):
                raise
            blocks.append(Block(id=parent))
        waiting += [block.id for block in blocks if has_own_children(block) and block.id not in tree]
    return tree


def has_own_children(block: Block) -> bool:
    """Whether the block holds others that are part of the same page."""
    return block.has_children and block.type not in (*SUBPAGES, "unsupported") and not block.content.synced_from
