"""What the readers of a posted answer may be shown now, and whether a refusal is certain enough to act on."""

import time
from dataclasses import dataclass, replace
from typing import Self

from agent_core.access import Readers
from agent_core.access.gate import ChannelGate
from agent_core.conversation import Message
from agent_core.features.library.view import LibraryView
from agent_core.retrieval.index.changes import DocumentState
from agent_core.runtime.records.watches import WatchedClaim
from agent_core.runtime.services import Services


@dataclass(frozen=True, slots=True)
class PostAudience:
    view: LibraryView
    readers: Readers

    @classmethod
    async def of(cls, services: Services, asked: Message) -> Self:
        """Raises `LibraryError` or `PlatformError`.

        The asker may have left the team since, so it is enough that everyone who can read the channel has access.
        """
        readers, team = await services.readers_of(asked), services.team_of(asked)
        if team and readers.gates and not asked.is_private_reply:
            readers = replace(readers, gates=[*readers.gates, ChannelGate(team, asked.thread)])
        return cls(await LibraryView.of(services.library, readers), readers)

    def may_read(self, claim: WatchedClaim, state: DocumentState) -> bool:
        return bool(state.fingerprint) and self.view.scope.covers(claim.collection, claim.document, state.permissions)

    def is_in_doubt(self, claim: WatchedClaim, state: DocumentState) -> bool:
        """Whether the document may be withheld only because Footnote cannot tell, for now, who may read it."""
        listing, now = self.view.listing, time.time()
        collection = next((each for each in listing.collections if each.name == claim.collection), None)
        if self.readers.unsure or not collection or not collection.audience.entries:
            return True
        if not collection.audience.is_source:
            return False
        permissions = listing.permissions[collection.name].permissions.get(state.permissions)
        is_known = permissions and not (permissions.problem or permissions.has_expired(now))
        return not (is_known and listing.people) or collection.is_stale(now)
