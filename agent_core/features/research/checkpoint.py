"""What research saves so that it can resume after a crash: its questions, and the findings of those finished."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

from agent_core.conversation.codec import decode, encode
from agent_core.features.research.plan import Inquiry, Plan
from agent_core.offload import threaded


async def _nowhere(page: str, text: str) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A page for each question. Whoever has a store gives an earlier attempt's pages, and a way to write one."""

    pages: Mapping[str, str] = field(default_factory=dict)
    write: Callable[[str, str], Awaitable[None]] = _nowhere

    async def plan(self) -> Plan:
        return await _plan_in(dict(self.pages))

    async def keep(self, place: int, inquiry: Inquiry) -> None:
        """A failure is not kept, since it deserves another try."""
        if not (inquiry.finding and inquiry.finding.fault):
            await self.write(str(place), await _encoded(replace(inquiry, doing="")))


_encoded = threaded(4)(encode)


@threaded(4)
def _plan_in(pages: Mapping[str, str]) -> Plan:
    return Plan(tuple(decode(Inquiry, pages[page]) for page in sorted(pages, key=int)))
