"""Keeps the library's passages in memory and stored traces from readers who may no longer see them."""

from collections.abc import Sequence
from dataclasses import replace

from agent_core.access import Readers
from agent_core.agent import PastTurn
from agent_core.retrieval import Library
from agent_core.retrieval.citations import untraced_in, withheld_passages
from agent_core.runtime.records.answers import StoredAnswer
from agent_core.runtime.records.memory import StoredTurn
from agent_core.runtime.records.revisions import memory_without


async def readable_memory(library: Library, readers: Readers, memory: Sequence[StoredTurn]) -> list[PastTurn]:
    """Memory without the passages that are gone or hidden from these readers, or anything that restates them."""
    traced = [
        replace(each, origins=(*each.origins, *untraced_in(exchange.observation for exchange in each.turn.exchanges)))
        for each in memory
    ]
    return memory_without(
        traced, await withheld_passages(library, readers, {origin for each in traced for origin in each.origins})
    )


async def may_see_trace(library: Library, readers: Readers, stored: StoredAnswer) -> bool:
    return not await withheld_passages(library, readers, {*stored.origins, *untraced_in(stored.trace)})
