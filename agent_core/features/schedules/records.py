"""The stored briefings and reminders."""

from dataclasses import dataclass, replace

from agent_core.conversation import Author, Message, ThreadId, TurnKind
from agent_core.features.schedules.parser import Schedule
from agent_core.runtime.records.kinds import YEAR, ErasureTarget, Kind, Record, Records


@dataclass(frozen=True, slots=True)
class Briefing:
    """A briefing or a reminder."""

    id: str
    platform: str
    space: str
    author: Author
    question: str
    schedule: Schedule
    created_at: float
    place: ThreadId | None = None  # where it is posted; by direct message without one
    place_name: str = ""  # as its owner put it
    reminder: bool = False
    turns: tuple[str, ...] = ()  # the turns that set it up: the request, and any clarifying answers

    @property
    def field(self) -> str:
        return f"{self.platform}:{self.space}:{self.author.id} {self.id}"

    def was_asked_in(self, turn: str) -> bool:
        return turn in (self.id, *self.turns)  # one with no `turns` has its request's turn as its id

    def message(self, after: float) -> Message:
        """Build the inbox message for its first occurrence after the time `after`."""
        due = self.schedule.next_after(max(after, self.created_at))
        id = f"{self.id}-{int(self.schedule.once) or due.date()}"
        return Message(
            id,
            self.place or ThreadId(self.platform, self.space, f"briefing-{self.author.id}", id),
            replace(self.author, timezone=self.schedule.timezone),
            self.question,
            due.timestamp(),
            opens_thread=not self.place,
            direct=not self.place,
            kind=TurnKind.REMINDER if self.reminder else TurnKind.BRIEFING,
        )


async def _erase(record: Record[Briefing], target: ErasureTarget) -> int:
    return await record.remove(*(field for field in await record.read(target.author) if target.owns(field.split()[0])))


BRIEFINGS = Kind(
    "briefings", Briefing, YEAR, "Each briefing and reminder, for a year after you set it", _erase, "briefing"
)


async def briefings_of(records: Records, person: str) -> list[Briefing]:
    found = await records.of(BRIEFINGS).read(person)
    return sorted((found[field] for field in found if field.split()[0] == person), key=lambda each: each.created_at)


async def save_briefing(records: Records, briefing: Briefing) -> None:
    await records.of(BRIEFINGS).put({briefing.field: briefing})
