"""What a sync remembers of a page's blocks, so that the next finds its subpages without downloading it again."""

import hashlib
from collections.abc import Container
from typing import Self

from pydantic import Field, ValidationError

from agent_core.retrieval.connectors.notion.blocks import SUBPAGES, BlockTree
from agent_core.retrieval.connectors.notion.objects import Block, Id, Model

# An edit time is rounded down to the minute, so it does not show a second edit that soon follows. Another minute is
# allowed for Notion's servers to agree.
SETTLING_SECONDS = 120
# Some changes leave the edit time alone, such as a few that are made through the API. They are found this late.
TRUSTED_SECONDS = 7 * 86_400


class Outline(Model):
    edited_at: float  # the page's edit time when it was read
    read_at: float
    digest: str  # of the text of its blocks
    pages: dict[Id, Id] = Field(default_factory=dict)  # each subpage, with the page or block that holds it
    databases: dict[Id, Id] = Field(default_factory=dict)
    containers: dict[Id, Id] = Field(default_factory=dict)  # likewise each toggle, column or other such block

    @classmethod
    def of(cls, tree: BlockTree, body: str, edited_at: float, read_at: float) -> Self:
        placed = [(block, parent) for parent, blocks in tree.items() for block in blocks if block.id != parent]
        return cls(
            edited_at=edited_at,
            read_at=read_at,
            digest=digest_of(body),
            pages={block.id: parent for block, parent in placed if block.type == "child_page"},
            databases={block.id: parent for block, parent in placed if block.type == "child_database"},
            containers={block.id: parent for block, parent in placed if _is_container(block)},
        )

    @classmethod
    def parse(cls, stored: str) -> Self | None:
        try:
            return cls.model_validate_json(stored)
        except ValidationError:
            return None

    def __str__(self) -> str:
        return self.model_dump_json(exclude_defaults=True)

    def is_current(self, edited_at: float, now: float) -> bool:
        was_settled = self.read_at >= edited_at + SETTLING_SECONDS
        return edited_at == self.edited_at and was_settled and now < self.read_at + TRUSTED_SECONDS

    def containers_in_use(self, also: Container[str]) -> dict[str, str]:
        """Those that hold a subpage or a database, or are in `also`, and all that lie between them and the page."""
        used = {}
        waiting = [*self.pages.values(), *self.databases.values(), *(id for id in self.containers if id in also)]
        while waiting:
            if (block := waiting.pop()) in self.containers and block not in used:
                used[block] = self.containers[block]
                waiting.append(used[block])
        return used


def digest_of(*texts: str) -> str:
    return hashlib.sha256("\0".join(texts).encode(errors="replace")).hexdigest()[:32]


def _is_container(block: Block) -> bool:
    may_hold = block.has_children or block.content.is_toggleable or block.type in ("toggle", "callout", "column")
    return may_hold and block.type not in (*SUBPAGES, "table") and not block.content.synced_from
