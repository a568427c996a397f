"""Who is shown which team answer."""

from agent_core.access import ACL
from agent_core.features.answers.commands import NO_SUCH_ANSWER
from agent_core.retrieval.admin import set_audience
from agent_core.retrieval.sync import writing
from tests.features.answers.story import EXPERT, QUESTION, correct, first_hit, wrong_answer
from tests.features.answers.test_corrections import reply_to, saved, seen
from tests.features.library.test_permissions import PAY, shared  # noqa: F401
from tests.retrieval.handbook import add, write
from tests.retrieval.services.conftest import quick_retries, service  # noqa: F401
from tests.retrieval.services.test_sync import ANN, BOB
from tests.standins.loopback import until
from tests.standins.model import Use


async def finds(bot, happening, words="30 days"):
    return words in await seen(bot, happening)


async def test_one_from_a_private_channel_stays_with_its_readers(bot):
    chat, bot.script = bot.chat, first_hit
    chat.make_moderator(EXPERT)
    await chat.set_up("hr", ["ann", EXPERT], private=True)
    await correct(bot, await bot.ask(QUESTION, channel="hr"))
    assert await finds(bot, chat.mention(QUESTION, channel="hr")) and await finds(bot, chat.direct(QUESTION))
    assert bot.asked[-1].tools.count("search_library") == 1 and "read_library" not in bot.asked[-1].tools
    for happening in (chat.mention(QUESTION), chat.direct(QUESTION, "bob")):
        assert not await finds(bot, happening) and "search_library" not in bot.asked[-1].tools
    assert "30 days" not in bot.texts(await bot.ask("answers"))[0]
    await bot.start(FOOTNOTE_ADMINS=chat.user_id("boss"))
    assert NO_SUCH_ANSWER in await reply_to(bot, "forget answer 1", "boss")


async def test_one_from_a_direct_message_is_its_authors_alone(bot):
    chat = bot.chat
    await bot.start(FOOTNOTE_ADMINS=chat.user_id(EXPERT))
    bot.script = first_hit
    for user in (EXPERT, "bob"):
        await bot.does(chat.direct(QUESTION, user))
        await bot.does(chat.direct("correct: Everyone gets 30 days.", user))
    assert "say it in a channel" in str([post.text for post in chat.private_posts("bob")])
    assert len(await saved(bot)) == 1 and await finds(bot, chat.direct(QUESTION, EXPERT))
    assert "search_library" in bot.asked[-1].tools
    assert not await finds(bot, chat.mention(QUESTION, EXPERT)) and not await finds(bot, chat.direct(QUESTION, "ann"))


async def test_one_from_a_private_thread_stays_there(discord_bot):
    bot, chat = discord_bot, discord_bot.chat
    bot.script = first_hit
    chat.make_moderator(EXPERT)
    thread = chat.private_thread("quiet", ["ann", EXPERT])
    await chat.gateway.dispatch("THREAD_CREATE", chat.world.channels[thread])
    await bot.ask(QUESTION, thread=thread)
    await bot.ask("correct: Everyone gets 30 days.", user=EXPERT, thread=thread)
    assert await finds(bot, chat.direct(QUESTION, "ann"))
    assert not await finds(bot, chat.mention(QUESTION)) and not await finds(bot, chat.direct(QUESTION, "bob"))


async def test_guests_and_other_companies_get_only_those_of_their_own_channel(one_bot):
    bot, chat = one_bot, one_bot.chat
    bot.script = first_hit
    chat.make_moderator(EXPERT)
    await chat.set_up("connect", ["ann", EXPERT], is_ext_shared=True)
    await chat.set_up("visited", ["ann", "gus"])
    chat.make_guest("gus")
    await correct(bot, await bot.ask(QUESTION))
    places = [chat.mention(QUESTION, channel="connect"), chat.mention(QUESTION, channel="visited")]
    assert [await finds(bot, each) for each in (*places, chat.direct(QUESTION, "gus"))] == [False] * 3
    await correct(bot, await bot.ask(QUESTION, channel="connect"), "Partners get 12 days.")
    assert await finds(bot, chat.mention(QUESTION, channel="connect"), "12 days")


async def test_it_follows_its_pages_audience_out_of_search_lists_and_memory(one_bot, one_library, tmp_path):
    bot, chat = one_bot, one_bot.chat
    await bot.start(FOOTNOTE_ADMINS=chat.user_id("boss"))
    await correct(bot, await wrong_answer(bot, one_library, tmp_path))
    cited = await bot.ask(QUESTION)
    assert "handbook/leave.md" in await reply_to(bot, "gaps", "boss")
    async with writing(one_library):
        await set_audience(one_library, "handbook", ACL.of(chat.role("ann")))

    for happening in (chat.mention(QUESTION), chat.say("Again?", cited.thread)):
        found = await seen(bot, happening)
        assert "30 days" not in found and "leave.md" not in found
    assert "30 days" not in bot.texts(await bot.ask("answers"))[0]
    await bot.ask("gaps", user="boss")
    assert "leave" not in chat.private_posts("boss")[-1].text.lower()
    assert await finds(bot, chat.direct(QUESTION))


async def test_it_follows_a_documents_own_permissions(one_bot, shared):  # noqa: F811
    bot, chat = one_bot, one_bot.chat
    bot.script = first_hit
    chat.make_moderator("ann")
    await chat.set_up("pair", ["ann", "bob"], private=True)
    await shared(ANN, BOB)
    await correct(bot, await bot.ask(PAY, channel="pair"), "A senior engineer earns 95,000.", user="ann")
    assert await finds(bot, chat.direct(PAY, "bob"), "95,000")
    await shared(ANN)
    assert not await finds(bot, chat.direct(PAY, "bob"), "95,000") and await finds(bot, chat.direct(PAY), "95,000")


async def test_words_pasted_from_a_restricted_page_keep_its_audience(one_bot, one_library, tmp_path):
    bot, chat = one_bot, one_bot.chat
    secret = "The board has agreed to give 30 days of vacation from next spring onwards"
    await add(one_library, write(tmp_path / "board", {"minutes.md": secret}), audience=ACL.of(chat.role("ann")))
    await correct(bot, await wrong_answer(bot, one_library, tmp_path), f"Not for long. {secret}.")
    assert not await finds(bot, chat.mention(QUESTION)) and await finds(bot, chat.direct(QUESTION))


async def test_it_is_private_text_to_the_outbound_guard(one_bot):
    bot = one_bot
    bot.chat.make_moderator(EXPERT)
    await correct(bot, await bot.ask(QUESTION), "It is set by project Zanzibar.")
    steps = [Use("search_library", query=QUESTION), Use("wikipedia_search", query="Zanzibar"), "Done."]
    bot.script = lambda asked: steps[len(asked.results)]
    asked = await bot.hears(bot.chat.mention(QUESTION))
    await until(lambda: any("approve" in post.buttons for post in bot.seen_by("ann", asked)))
    await bot.follow(asked, "deny")
