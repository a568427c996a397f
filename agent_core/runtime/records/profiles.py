"""What Footnote knows of one person in one workspace or server. Only that person's own words change it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from agent_core.conversation import Message
from agent_core.runtime.lessons import Lesson, new_lesson
from agent_core.runtime.records.kinds import YEAR, Kind, Record, Records, erase_own

LESSONS = Kind("lessons:{}", Lesson, YEAR, "Your lessons", erase_own)
PREFERENCES = Kind("person:{}", str, YEAR, "Your time zone and other preferences", erase_own)
ERASURE_ASKED = Kind("pending:{}:erasure", str, 600, "That you said `forget me`", erase_own)


@dataclass(frozen=True, slots=True)
class Profile:
    lessons: tuple[Lesson, ...]
    shared_lessons: tuple[Lesson, ...]  # an admin's, for everyone in the workspace or server
    timezone: str
    chosen: Mapping[str, str]  # the fields of their `PREFERENCES` record, where features may keep their own


async def profile_of(records: Records, message: Message, default_timezone: str) -> Profile:
    chosen = await records.of(PREFERENCES, message.person).read()
    return Profile(
        lessons=tuple(await lessons_of(records, message.person)),
        # With no workspace or server there is no group that an admin could speak for.
        shared_lessons=tuple(await lessons_of(records, message.thread.scope)) if message.thread.space else (),
        chosen=chosen,
        timezone=chosen.get("timezone") or message.author.timezone or default_timezone,
    )


def erasure_request(records: Records, message: Message) -> Record[str]:
    """The record that a message's author has said `forget me`. It holds across all workspaces and servers."""
    return records.of(ERASURE_ASKED, f"{message.thread.platform}::{message.author.id}")


async def lessons_of(records: Records, owner: str) -> list[Lesson]:
    """Return the lessons of a person, or of a whole workspace or server, oldest first."""
    return sorted((await records.of(LESSONS, owner).read()).values(), key=lambda lesson: lesson.at)


async def learn(records: Records, owner: str, text: str, origin: str = "") -> str:
    """Keep a lesson in place of any that it contradicts, and say what was noted. Raises `LessonRefused`."""
    lesson, replaced = new_lesson(text, await lessons_of(records, owner))
    await records.of(LESSONS, owner).put({lesson.id: replace(lesson, origin=origin)})
    await records.of(LESSONS, owner).remove(*(other.id for other in replaced))
    # The older lesson is not quoted, since this may be said in front of others.
    return f"Noted: {lesson.text}." + (" It replaces an earlier lesson." if replaced else "")
