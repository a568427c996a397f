"""What Footnote knows of one person in one workspace or server. Only that person's own words change it."""

from dataclasses import dataclass
from typing import Literal

from agent_core.conversation import Message
from agent_core.conversation.codec import decode, encode
from agent_core.learning.answers import DAY
from agent_core.learning.lessons import LIFETIME, Lesson, home_in, lessons_of, units_in
from agent_core.store import Store
from agent_core.tools import Comfort, Preferences

# What Footnote has put to a person and may yet hear back about, and for how many seconds.
Matter = Literal["advice", "lesson", "erasure"]
PATIENCE: dict[Matter, float] = {"advice": 2 * DAY, "lesson": DAY, "erasure": 600}


@dataclass(frozen=True, slots=True)
class Profile:
    lessons: tuple[Lesson, ...]
    shared_lessons: tuple[Lesson, ...]
    comfort: Comfort
    timezone: str

    @property
    def preferences(self) -> Preferences:
        """Home and units are read from lessons, so that stating them, setting them and forgetting them all agree."""
        lessons = self.shared_lessons + self.lessons
        return Preferences(home_in(lessons), units_in(lessons) or "metric", self.comfort)

    @property
    def personal(self) -> bool:
        return bool(self.lessons) or self.comfort != Comfort()


async def profile_of(store: Store, message: Message, default_timezone: str) -> Profile:
    record = await store.read(f"person:{message.person}")
    return Profile(
        lessons=tuple(await lessons_of(store, message.person)),
        # With no workspace or server there is no group that an admin could speak for.
        shared_lessons=tuple(await lessons_of(store, message.thread.scope)) if message.thread.space else (),
        comfort=decode(Comfort, record["comfort"]) if "comfort" in record else Comfort(),
        timezone=record.get("timezone") or message.author.timezone or default_timezone,
    )


async def keep_comfort(store: Store, person: str, comfort: Comfort) -> None:
    await store.put(f"person:{person}", {"comfort": encode(comfort)}, LIFETIME)


async def keep_timezone(store: Store, person: str, timezone: str) -> None:
    await store.put(f"person:{person}", {"timezone": timezone}, LIFETIME)


async def open_matter(store: Store, person: str, matter: Matter, text: str) -> None:
    await store.put(f"pending:{person}:{matter}", {"text": text}, PATIENCE[matter])


async def find_matter(store: Store, person: str, matter: Matter) -> str | None:
    return await store.get(f"pending:{person}:{matter}", "text")


async def close_matter(store: Store, person: str, matter: Matter) -> None:
    await store.delete(f"pending:{person}:{matter}")
