"""Passages that are searched with the library but kept outside its index, such as the team's own answers."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

from agent_core.access import Readers
from agent_core.conversation import Source
from agent_core.retrieval.types import Extract

_HITS_BEFORE_LOOSE = 2


@dataclass(frozen=True, slots=True)
class Addition:
    """A supplement's passage. Its origin begins with `ORIGINS`, so that memory and traces treat it as the library's."""

    source: Source
    date: str
    is_close: bool = False  # it is clearly about what was searched for
    overrides: tuple[Extract, ...] = ()  # those of the library's hits that it corrects


@dataclass(frozen=True, slots=True)
class PageToMend:
    """A document that still says what the team has corrected."""

    handle: str
    title: str
    url: str
    corrections: tuple[Source, ...]


class Supplement(Protocol):
    """A method that takes readers gives only what they may see. With None, it gives the operator everything."""

    async def has_any(self, readers: Readers) -> bool: ...

    async def search(self, query: str, hits: Sequence[Extract], readers: Readers | None) -> list[Addition]:
        """A few passages that bear on the query, if there is one, and those that correct the hits. Best first."""

    async def held(self, origins: Collection[str], readers: Readers) -> set[str]:
        """Those of the origins that are this supplement's, and still there."""

    async def pages_to_mend(self, readers: Readers | None) -> list[PageToMend]: ...

    async def questions_answered(self) -> set[str]:
        """The `Message.key` of each question in the chat that one of its passages was written to answer."""


async def additions_to(
    hits: Sequence[Extract], query: str, supplements: Sequence[Supplement], readers: Readers | None
) -> list[Addition]:
    return [each for supplement in supplements for each in await supplement.search(query, hits, readers)]


def merged(hits: Sequence[Extract], additions: Sequence[Addition]) -> list[Extract | Addition]:
    """One ranking. A close addition leads, a correction precedes what it corrects, and the rest follow the best hits.

    So wherever the list is cut, no passage is left without its correction.
    """

    def place(addition: Addition) -> int:
        if addition.is_close:
            return 0
        return min(map(hits.index, addition.overrides), default=_HITS_BEFORE_LOOSE)

    placed: list[tuple[int, Extract | Addition]] = [*((place(each), each) for each in additions), *enumerate(hits)]
    return [each for _, each in sorted(placed, key=lambda pair: pair[0])]
