"""`feedback`, through the whole product."""

from agent_core.access import ACL
from agent_core.features.feedback import command as feedback
from agent_core.retrieval.admin import set_audience
from tests.features.admin import command, privately, with_admins
from tests.features.library.test_audiences import PAY, librarian
from tests.features.support.desk import post, staffed
from tests.retrieval.conftest import embedder, local_model, model_folder, one_library  # noqa: F401
from tests.retrieval.handbook import SALARIES, add, resync, write


async def rated_bad(bot, happening, user="bob"):
    sent = await bot.does(happening)
    answer = [each for each in bot.seen_by(user, sent) if "bad" in each.buttons][-1]
    await bot.does(bot.chat.press(answer, "bad", user))
    return sent


async def test_it_lists_only_what_the_admin_may_read_newest_first_with_links(bot):
    chat = bot.chat
    await chat.set_up("board", ["bob"], private=True)
    await with_admins(bot)
    assert "I found no" in await command(bot, "feedback")
    await bot.ask("Fine question")
    first = await rated_bad(bot, chat.mention("First <!channel> [x](https://evil.example)", "bob"))
    await rated_bad(bot, chat.mention("Second question", "bob"))
    await rated_bad(bot, chat.mention("Board secret", "bob", channel="board"))
    await rated_bad(bot, chat.direct("Direct secret", "bob"))

    told = await command(bot, "feedback")
    assert told.index("Second question") < told.index("First") and "1 👎" in told
    assert "secret" not in told and "Fine" not in told
    assert str(first.id).replace(".", "") in told and told.count("Open it") == 2
    assert "Second question" in await privately(bot, chat.direct("feedback"))


async def test_a_private_thread_and_a_private_question_stay_hidden(discord_bot):
    bot, chat = discord_bot, discord_bot.chat
    await with_admins(bot)
    await rated_bad(bot, chat.mention("Thread secret", "bob", thread=chat.private_thread("ours", ["bob"])))
    await rated_bad(bot, chat.slash("ask", "bob", question="Slash secret", private=True))
    assert "I found no" in await privately(bot, chat.slash("feedback"))
    await with_admins(bot, "bob")
    assert (await command(bot, "feedback", "bob")).count("secret**") == 2


async def test_an_answer_keeps_only_its_question_and_link_once_its_source_is_restricted_or_changed(
    one_bot,
    one_library,  # noqa: F811
    tmp_path,
):
    bot, pay = one_bot, write(tmp_path / "pay", SALARIES)
    await add(one_library, pay)
    await with_admins(bot)
    bot.script = librarian
    await rated_bad(bot, bot.chat.mention(PAY, "bob"))
    assert "I said" in await command(bot, "feedback")
    await set_audience(one_library, "pay", ACL.of(bot.chat.user_id("bob")))
    told = await command(bot, "feedback")
    assert PAY in told and "Open it" in told and "I said" not in told

    await set_audience(one_library, "pay", ACL.of("team"))
    write(pay, dict.fromkeys(SALARIES, "Ask your manager."))
    await resync(one_library)
    assert await command(bot, "feedback") == told


async def test_a_dispute_stays_listed_after_its_rating_is_taken_back(one_bot, tmp_path):
    bot = one_bot
    await staffed(bot, tmp_path, FOOTNOTE_ADMINS=bot.chat.user_id("bob"))
    [answer] = bot.answers(await post(bot))
    await bot.does(bot.chat.react(answer, "-1", "helper"))
    await bot.does(bot.chat.react(answer, "-1", "helper", added=False))
    told = await command(bot, "feedback", "bob")
    assert "disputed by the team" in told and "👎" not in told


async def test_it_shows_a_complaint_says_when_there_is_more_and_scans_no_keys(one_bot, monkeypatch):
    bot = one_bot
    await with_admins(bot)
    await rated_bad(bot, bot.chat.mention("Older question", "bob"))
    bot.judgement = {"sentiment": "negative", "lesson": "", "stated": False}
    await bot.follow(await bot.ask("Newer question", user="bob"), "That is wrong, it is 28", user="bob")
    with monkeypatch.context() as patch:
        patch.setattr(feedback, "MOST_SHOWN", 1)
        patch.delattr(type(bot.services.store), "keys")
        told = await command(bot, "feedback")
    assert "it is 28" in told and "Older" not in told
    assert "only the latest" in str(bot.chat.private_posts("ann")[-1])
