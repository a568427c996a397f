import pytest

from agent_core.runtime.lessons import MOST_LESSONS, LessonRefused
from agent_core.runtime.records import Records
from agent_core.runtime.records.profiles import learn, lessons_of
from agent_core.settings import Settings
from agent_core.store import open_storage


async def test_lessons_are_few_and_short_and_a_refusal_loses_none():
    async with open_storage(Settings()) as (store, _):
        records = Records(store, 60)
        texts = [f"fact number {number}" for number in range(MOST_LESSONS)]
        for text in [*texts, texts[-1]]:
            await learn(records, "ann", text)
        for text, reason in (("one more", "12 lessons"), ("x" * 201, "200 characters")):
            with pytest.raises(LessonRefused, match=reason):
                await learn(records, "ann", text)
        assert [lesson.text for lesson in await lessons_of(records, "ann")] == texts
