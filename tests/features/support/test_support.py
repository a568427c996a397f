import asyncio
import json

import pytest

from agent_core.models import ModelProfile
from agent_core.models.profile import BUILTIN_PROFILE
from agent_core.models.retry import RetryingModel
from agent_core.settings import Settings, SetupError
from agent_core.settings.channels import read_channels
from tests.bots.cli.command import run
from tests.retrieval.conftest import embedder, model_folder  # noqa: F401
from tests.standins.discord import world as w
from tests.standins.loopback import until
from tests.standins.model import Fail, Use

SURE = "The VPN needs a hardware key [1]."
NOTE = '''
from agent_core import Source, tool

@tool(local=True)
def manual(query: str):
    """Search the manual."""
    return Source("VPN", "https://example.com/vpn", "The VPN needs a hardware key.")
'''


def answering(text):
    return lambda asked: text if asked.results else Use("manual", query="vpn key")


async def staffed(bot, folder, handover=True, **more):
    """Returns the id of the group that is called."""
    (folder / "manual.py").write_text(NOTE)
    group = bot.chat.role("helper")
    rules = "support = true\n" + (f'handover = "{group}"' if handover else "")
    bot.channel = await bot.with_channel(folder, "help", rules, FOOTNOTE_TOOL_MODULES=folder / "manual.py", **more)
    bot.script = answering(SURE)
    return group


def post(bot, text="How do I use the VPN?", **more):
    return bot.does(bot.chat.say(text, channel="help", **more))


def pings(bot):
    """Taken off the stand-in's list, on which any other fails the test."""
    found, bot.chat.pings[:] = {*map(str, bot.chat.pings)}, []
    return " ".join(found)


async def test_a_post_gets_a_sure_answer_in_its_thread_and_can_be_marked_solved(bot, tmp_path):
    await staffed(bot, tmp_path)
    question = await post(bot)
    [answer] = bot.chat.posts(question.thread)
    assert "hardware key" in answer.text and answer.buttons == ["good", "bad", "solved", "person"]
    await bot.does(bot.chat.press(answer, "solved", "bob"))
    assert "Marked as solved." not in bot.texts(question)
    await bot.follow(question, "Solved, thanks!")
    assert bot.texts(question)[-1] == "Marked as solved."
    await bot.does(bot.chat.say("How do I use the VPN?", channel="general"))
    assert len(bot.asked) == 2


@pytest.mark.parametrize(
    "script",
    [
        answering("Perhaps restart it."),
        answering("The VPN needs a hardware key [1]. It costs 4,500 euros [1]."),
        answering("Managers in Lisbon approve satellite modems on alternate quarters [1]."),
        answering("The manual does not say [1]."),
        lambda asked: "Perhaps restart it.",
        lambda asked: Fail(400, "No."),
    ],
    ids=["no citation", "a new figure", "an invention", "not found", "no look-up", "a failure"],
)
async def test_anything_less_is_handed_over_once_and_no_guess_is_shown(bot, tmp_path, script):
    group = await staffed(bot, tmp_path)
    bot.script = script
    question = await post(bot)
    await bot.follow(question, "Hello? Anyone?")
    [call] = bot.texts(question)
    assert group in pings(bot) and "Can you help?" in call
    assert not any(word in str(bot.chat.calls) for word in ("restart", "euros", "Lisbon", "does not say"))
    await bot.follow(question, "I need a person")
    assert "called someone already" in bot.told("ann", question) and not pings(bot)


async def test_the_call_says_what_was_looked_for_and_pings_nobody_else(bot, tmp_path):
    group = await staffed(bot, tmp_path)
    bob = bot.chat.mention_of("bob")
    bot.script = lambda asked: "No idea." if asked.results else Use("manual", query=f"vpn @everyone {bob}")
    [call] = bot.texts(await post(bot))
    assert "I looked for “vpn" in call and group in (called := pings(bot))
    assert "everyone" not in called and bot.chat.user_id("bob") not in called


@pytest.mark.parametrize("small", [False, True])
async def test_a_small_model_cannot_keep_out_of_a_question(one_bot, tmp_path, monkeypatch, small):
    monkeypatch.setattr(RetryingModel, "profile", BUILTIN_PROFILE if small else ModelProfile())
    await staffed(one_bot, tmp_path)
    one_bot.script = lambda asked: Use("stay_silent") if "stay_silent" in asked.tools else answering(SURE)(asked)
    question, chatter = await post(one_bot, "Is anyone on the VPN?"), await post(one_bot, "cake in the kitchen")
    assert (len(one_bot.texts(question)), one_bot.texts(chatter)) == (small, [])
    assert "silent" in {each.labels["outcome"] for each in one_bot.services.metrics.turns.collect()[0].samples}


async def test_with_nobody_to_call_it_stays_silent(bot, tmp_path):
    await staffed(bot, tmp_path, handover=False)
    bot.script = answering("Perhaps restart it.")
    assert bot.texts(await post(bot)) == []


async def test_the_asker_can_call_a_person(bot, tmp_path):
    group = await staffed(bot, tmp_path)
    question = await post(bot)
    await bot.does(bot.chat.press(bot.answers(question)[0], "person"))
    assert group in pings(bot) and "A person is needed" in bot.texts(question)[-1]


async def test_announcements_chatter_and_the_teams_own_posts_get_nothing(bot, tmp_path):
    await staffed(bot, tmp_path)
    quiet = [await post(bot, "@everyone version 2 is out"), await post(bot, "🎉"), await post(bot, user="helper")]
    assert not bot.asked
    for reply in (Use("stay_silent"), "Good morning to you!"):
        bot.script = lambda asked, reply=reply: reply
        quiet.append(await post(bot, "good morning all"))
    assert [bot.texts(each) for each in quiet] == [[]] * 5


async def test_it_follows_the_asker_until_someone_from_the_team_replies(bot, tmp_path):
    await staffed(bot, tmp_path)
    question = await post(bot)
    await bot.follow(question, "same here", user="bob")
    await bot.follow(question, "And which key?")
    await bot.follow(question, "I will take this", user="helper")
    await bot.follow(question, "Which key, then?")
    assert len(bot.texts(question)) == 2
    await bot.ask("which key?", thread=question.thread)
    assert len(bot.texts(question)) == 3


async def test_it_steps_back_even_from_an_answer_that_it_is_writing(one_bot, tmp_path):
    await staffed(one_bot, tmp_path)
    replied = asyncio.Event()

    async def slow(asked):
        await replied.wait()
        return answering(SURE)(asked)

    one_bot.script = slow
    question = await one_bot.hears(one_bot.chat.say("How do I use the VPN?", channel="help"))
    await until(lambda: one_bot.asked)
    await one_bot.hears(one_bot.chat.say("I will take this", question.thread, "helper"))
    replied.set()
    await one_bot.idle()
    assert one_bot.texts(question) == []


async def test_a_forum_post_is_answered_from_its_title_and_text(discord_bot, tmp_path):
    await staffed(discord_bot, tmp_path, flags={"kind": w.FORUM})
    question = await discord_bot.does(
        discord_bot.chat.forum_post(discord_bot.channel, "VPN trouble", "It asks for more")
    )
    assert "VPN trouble" in discord_bot.asked[0].prompt and "hardware key" in discord_bot.texts(question)[0]


async def test_limits_apply_and_are_not_announced(one_bot, tmp_path):
    await staffed(one_bot, tmp_path, FOOTNOTE_DAILY_TOKENS=200)
    assert [len(one_bot.texts(await post(one_bot))) for _ in range(2)] == [1, 0] and len(one_bot.asked) == 2


async def test_gaps_are_grouped_by_meaning_without_private_questions_and_go_with_their_asker(
    one_bot,
    tmp_path,
    model_folder,  # noqa: F811
):
    bot, chat = one_bot, one_bot.chat
    await staffed(bot, tmp_path, FOOTNOTE_ADMINS=chat.user_id("root"), FOOTNOTE_EMBEDDING_MODEL=model_folder)
    solved, rated = await post(bot), await post(bot, "Where is the office printer?")
    await bot.follow(solved, "solved")
    await bot.does(chat.react(bot.answers(rated)[0], "down"))
    bot.script = answering("No idea.")
    refunds = [await post(bot, "How do I get a refund?"), await post(bot, "Can I have my money back?", user="bob")]
    await bot.does(chat.direct("Is my salary wrong?"))
    await bot.does(chat.command("Is my bonus wrong?", channel="help"))
    pings(bot)
    assert "Only an admin" in bot.told("ann", await bot.ask("gaps"))
    await bot.ask("gaps", user="root")
    report = chat.private_posts("root")[-1].text
    assert "**4 support posts**: 50% answered, 25% solved, 50% handed over" in report
    assert report.index("2×** Can I have my money") < report.index("1×** Where is") and chat.link(refunds[0]) in report
    await bot.follow(await bot.ask("forget me", user="bob"), "confirm", user="bob")
    printed = await run("gaps", "--json", cwd=tmp_path)
    found = [(group["count"], group["questions"]) for group in json.loads(printed.out)]
    assert found == [(1, ["How do I get a refund?"]), (1, ["Where is the office printer?"])]


@pytest.mark.parametrize(
    ("typed", "id"),
    [
        ('" U012AB "', "U012AB"),
        ('"<!subteam^S01AB|@it>"', "S01AB"),
        ('"<@&123>"', "123"),
        ("123", "123"),
        ('"@it"', None),
    ],
)
def test_a_handover_is_an_id_however_it_was_pasted(tmp_path, typed, id):
    (file := tmp_path / "channels.toml").write_text(f"[C1]\nsupport = true\nhandover = {typed}")
    if id:
        assert read_channels(Settings(channels_file=file))["C1"].handover == id
    else:
        with pytest.raises(SetupError, match="id of one person, user group or role"):
            read_channels(Settings(channels_file=file))


async def test_once_it_is_left_to_people_an_edit_changes_nothing(bot, tmp_path):
    await staffed(bot, tmp_path)
    bot.script = answering("Perhaps.")
    question = await post(bot)
    bot.script, asked = answering(SURE), len(bot.asked)
    await bot.does(bot.chat.edit(question, "How do I use the VPN at home?", mention=False))
    assert pings(bot) and len(bot.asked) == asked and not bot.answers(question)


async def test_a_cap_that_is_reached_in_mid_turn_calls_nobody(one_bot, tmp_path):
    await staffed(one_bot, tmp_path, FOOTNOTE_DAILY_TOKENS=50)
    assert one_bot.texts(await post(one_bot)) == [] and len(one_bot.asked) == 1


async def test_a_private_thread_stays_out_of_the_gaps_and_an_admins_list(discord_bot, tmp_path):
    bot = discord_bot
    await staffed(bot, tmp_path, FOOTNOTE_ADMINS=bot.chat.user_id("admin"))
    bot.script = answering("Perhaps.")
    ticket = bot.chat.private_thread("ticket", ["ann"], channel="help")
    await bot.ask("Why was my salary cut?", channel=ticket)
    await bot.ask("remind us to discuss my salary in 2 hours", channel=ticket)
    await bot.ask("Where is the canteen?", channel="help")
    for command in ("gaps", "briefings"):
        await bot.does(bot.chat.slash("ask", "admin", question=command, private=True))
    seen = " ".join(post.text for post in bot.chat.private_posts("admin"))
    assert "canteen" in seen and "None yet" in seen and "salary" not in seen


async def test_it_is_understood_as_people_say_it(one_bot, tmp_path):
    await staffed(one_bot, tmp_path)
    await one_bot.follow(question := await post(one_bot), "thx that fixed it")
    assert one_bot.texts(question)[-1] == "Marked as solved."
    await one_bot.follow(await post(one_bot), "that didnt work, can i talk to a human")
    assert pings(one_bot)


def test_a_channel_may_be_a_pasted_mention_and_a_name_is_warned_of(tmp_path, caplog):
    (file := tmp_path / "channels.toml").write_text('["<#c01|help>"]\nhandover = "s0group0"\n[help]\nsupport = true')
    assert read_channels(Settings(channels_file=file))["C01"].handover == "S0GROUP0"
    assert "[help] is no channel's id" in caplog.text
