"""A scope as the searches in Postgres need it: in SQL, and with a size by which they choose their method.

The planner cannot tell how much a scope holds, so these queries fix the order of their joins. `OFFSET 0` keeps it from
merging a subquery into the rest.
"""

from dataclasses import dataclass
from typing import Self

from agent_core.retrieval.index.scopes import scope_condition
from agent_core.retrieval.index.sql import Query
from agent_core.retrieval.types import Scope

_NUMBERS = "SELECT unnest(string_to_array(?, ',')::bigint[])"  # the planner would weigh a plain list item by item


@dataclass(frozen=True, slots=True)
class MeasuredScope:
    condition: str  # on a document `d`
    parameters: list[object]  # of the condition, and so of `listing` and of `holds`
    passages: int
    share: float  # of the library's passages

    @classmethod
    def of(cls, sql: Query, scope: Scope) -> Self:
        condition, parameters = scope_condition(scope, _NUMBERS)
        query = f"SELECT coalesce(sum(passages) FILTER (WHERE {condition}), 0), sum(passages) FROM library_documents d"
        [(inside, total)] = sql(query, *parameters)
        return cls(condition, parameters, inside, inside / total if inside else 0)

    @property
    def listing(self) -> str:
        """What follows FROM to go through all its passages, as `p`."""
        documents = f"SELECT id FROM library_documents d WHERE {self.condition} OFFSET 0"
        return f"({documents}) d, LATERAL (SELECT id, digest FROM library_passages WHERE document = d.id OFFSET 0) p"

    def holds(self, document: str) -> str:
        """The condition that it holds the document whose id this expression gives."""
        return f"(SELECT {self.condition} FROM library_documents d WHERE d.id = {document})"
