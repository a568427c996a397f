"""What research saves so that it can resume after a crash: its questions, and the findings of those finished."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace

from agent_core.conversation.codec import decode, encode
from agent_core.features.research.plan import Plan, SubQuestion
from agent_core.offload import threaded


async def _discard(page: str, text: str) -> None:
    pass


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A page for each question. Whoever has a store gives an earlier attempt's pages, and a way to write one."""

    pages: Mapping[str, str] = field(default_factory=dict)
    write: Callable[[str, str], Awaitable[None]] = _discard

    async def plan(self) -> Plan:
        return await _decode_plan(dict(self.pages))

    async def save(self, place: int, sub_question: SubQuestion) -> None:
        """A failure is not kept, since it deserves another try."""
        if not (sub_question.finding and sub_question.finding.fault):
            await self.write(str(place), await _encode(replace(sub_question, doing="")))


_encode = threaded(4)(encode)


@threaded(4)
def _decode_plan(pages: Mapping[str, str]) -> Plan:
    return Plan(tuple(decode(SubQuestion, pages[page]) for page in sorted(pages, key=int)))
