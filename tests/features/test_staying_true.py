"""The team teaches Footnote, and its answers follow their sources: the whole story, on each platform."""

from agent_core.features.library.consistency import reconcile
from agent_core.grounding.notes import CHECKED
from tests.features.answers.conftest import *  # noqa: F403
from tests.features.answers.story import a_wrong_page_is_corrected
from tests.features.library.rechecks import comparer, mark_on, quick_rechecks, reader, rechecked  # noqa: F401
from tests.features.library.test_rechecks import LEAVE, PAGES, VACATION, changed
from tests.features.support.desk import post, staffed
from tests.retrieval.handbook import add, resync, write


async def test_a_correction_reaches_another_channel_and_a_changed_page_marks_the_answer_that_quoted_it(
    bot, one_library, tmp_path
):
    corrected, elsewhere = await a_wrong_page_is_corrected(bot, one_library, tmp_path)

    bot.provider.verifier = comparer
    await bot.chat.set_up("office", ["carol"])
    parking = await bot.ask("When does the garage open?", user="carol", channel="office")
    [answer] = bot.texts(parking)
    assert "opens at seven" in answer and "Checked against its sources" in answer

    write(tmp_path / "handbook", {"parking.md": "# Parking\n\nThe garage opens at 9 in the morning."})
    await resync(one_library)
    await reconcile(bot.services.records, one_library)
    await rechecked(bot, one_library)
    [marked] = bot.texts(parking)
    assert "The source now says: “The garage opens at 9 in the morning”" in mark_on(bot, parking)
    assert marked.endswith(answer.removesuffix(CHECKED).rstrip("-# \n"))
    assert not mark_on(bot, corrected) and not mark_on(bot, elsewhere)


async def test_an_answer_is_marked_as_disputed_even_after_an_edit_to_its_page(one_bot, one_library, tmp_path):
    bot = one_bot
    await add(one_library, wiki := write(tmp_path / "wiki", PAGES), base_url="https://wiki.example")
    await staffed(bot, tmp_path)
    bot.script, bot.provider.verifier = reader, comparer
    [answer] = bot.answers(question := await post(bot, VACATION))
    await changed(bot, one_library, wiki, {"leave.md": f"{LEAVE} Ask HR for the form."})
    await bot.does(bot.chat.press(answer, "bad", "helper"))
    assert "Disputed" in (marked := bot.texts(question)[0]) and "27 days" in marked and CHECKED not in marked
