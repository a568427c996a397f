"""What Footnote knows of one person in one workspace or server. Only that person's own words change it."""

from dataclasses import dataclass, replace

from agent_core.conversation import Message
from agent_core.conversation.codec import decode, encode
from agent_core.runtime.lessons import Lesson, home_in, make_room, units_in
from agent_core.runtime.records.kinds import DAY, YEAR, Kind, Records, erase_own
from agent_core.tools import Comfort, Conditions, Preferences


@dataclass(frozen=True, slots=True)
class Advice:
    threads: tuple[str, ...]
    conditions: Conditions


LESSONS = Kind("lessons:{}", Lesson, YEAR, "Your lessons", erase_own)
PREFERENCES = Kind("person:{}", str, YEAR, "Your comfort thresholds and time zone", erase_own)
# What Footnote has put to a person and may yet hear back about, in the field "text".
ADVICE = Kind("pending:{}:advice", Advice, 2 * DAY, "The weather that you were last told about", erase_own)
OFFERS = Kind("pending:{}:lesson", str, DAY, "A lesson that you were offered", erase_own)
ERASURE_ASKED = Kind("pending:{}:erasure", str, 600, "That you said `forget me`", erase_own)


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


async def profile_of(records: Records, message: Message, default_timezone: str) -> Profile:
    chosen = await records.of(PREFERENCES, message.person).read()
    return Profile(
        lessons=tuple(await lessons_of(records, message.person)),
        # With no workspace or server there is no group that an admin could speak for.
        shared_lessons=tuple(await lessons_of(records, message.thread.scope)) if message.thread.space else (),
        comfort=decode(Comfort, chosen["comfort"]) if "comfort" in chosen else Comfort(),
        timezone=chosen.get("timezone") or message.author.timezone or default_timezone,
    )


async def save_comfort(records: Records, person: str, comfort: Comfort) -> None:
    await records.of(PREFERENCES, person).put({"comfort": encode(comfort)})


async def save_timezone(records: Records, person: str, timezone: str) -> None:
    await records.of(PREFERENCES, person).put({"timezone": timezone})


async def lessons_of(records: Records, owner: str) -> list[Lesson]:
    """Oldest first. The owner is a person, or a whole workspace or server."""
    return sorted((await records.of(LESSONS, owner).read()).values(), key=lambda lesson: lesson.at)


async def learn(records: Records, owner: str, text: str, origin: str = "") -> str:
    """Keep a lesson in place of any that it contradicts, and say what was noted. Raises `LessonRefused`."""
    lesson, replaced = make_room(text, await lessons_of(records, owner))
    await records.of(LESSONS, owner).put({lesson.id: replace(lesson, origin=origin)})
    await records.of(LESSONS, owner).remove(*(other.id for other in replaced))
    # The older lesson is not quoted, since this may be said in front of others.
    return f"Noted: {lesson.text}." + (" It replaces an earlier lesson." if replaced else "")
