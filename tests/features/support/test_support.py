import asyncio
import json
import logging

import pytest

from agent_core.features.support import handover
from agent_core.grounding.notes import CHECKED
from agent_core.models import ModelProfile
from agent_core.models.profile import BUILTIN_PROFILE
from agent_core.models.retry import RetryingModel
from agent_core.retrieval import Library
from agent_core.settings import Settings, SetupError
from agent_core.settings.channels import read_channels
from agent_core.store import inbox_rules
from tests.bots.cli.command import run_forked
from tests.features.support.desk import SURE, answering, pings, post, staffed
from tests.retrieval.conftest import embedder, model_folder  # noqa: F401
from tests.retrieval.handbook import HANDBOOK, add, write
from tests.standins.discord import world as w
from tests.standins.loopback import until
from tests.standins.model import Fail, Say, Use, verdicts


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
        answering("The manual does not say [1]."),
        lambda asked: "Perhaps restart it.",
        lambda asked: Fail(400, "No."),
    ],
    ids=["no citation", "a new figure", "not found", "no look-up", "a failure"],
)
async def test_anything_less_is_handed_over_once_and_no_guess_is_shown(bot, tmp_path, script):
    group = await staffed(bot, tmp_path)
    bot.script = script
    question = await post(bot)
    await bot.follow(question, "Hello? Anyone?")
    [call] = bot.texts(question)
    assert group in pings(bot) and "Can you help?" in call
    assert not any(word in str(bot.chat.calls) for word in ("restart", "euros", "does not say"))
    await bot.follow(question, "I need a person")
    assert "called someone already" in bot.told("ann", question) and not pings(bot)


async def test_the_call_says_what_was_looked_for_and_pings_nobody_else(bot, tmp_path):
    group = await staffed(bot, tmp_path)
    bob = bot.chat.mention_of("bob")
    bot.script = lambda asked: "No idea." if asked.results else Use("manual", query=f"vpn @everyone {bob}")
    [call] = bot.texts(await post(bot))
    assert "I looked for “vpn" in call and group in (called := pings(bot))
    assert "everyone" not in called and bot.chat.user_id("bob") not in called


async def test_the_call_names_each_source_once_and_a_search_for_part_of_the_post(bot, tmp_path):
    await staffed(bot, tmp_path)
    bot.script = lambda asked: "No idea." if asked.results else Use("manual", query="use the VPN")
    [call] = bot.texts(await post(bot))
    assert pings(bot) and "I looked for “use the VPN”" in call
    assert "> The VPN needs a hardware key." in call and "**VPN**" not in call


async def test_a_forum_posts_title_stays_apart_from_its_text(discord_bot, tmp_path):
    bot = discord_bot
    await staffed(bot, tmp_path, flags={"kind": w.FORUM})
    bot.script = answering("No idea.")
    for title, problem in (("Refund", "Refund — Can I get one?"), ("A refund?", "A refund? Can I get one?")):
        [call] = bot.texts(await bot.does(bot.chat.forum_post(bot.channel, title, "Can I get one?")))
        assert pings(bot) and f"**Problem:** {problem}" in call


async def test_the_log_says_why_a_post_got_no_reply_and_that_an_outage_is_a_failure(one_bot, tmp_path, caplog):
    caplog.set_level(logging.INFO, "agent_core")
    await staffed(one_bot, tmp_path)
    await post(one_bot, user="helper")
    assert "no reply, because its author is on the channel's staff" in caplog.text
    one_bot.script = lambda asked: Fail(400)
    assert handover.UNAVAILABLE in one_bot.texts(await post(one_bot))[0] and pings(one_bot)
    assert "Turn failed" in caplog.text and "Turn answered" not in caplog.text


async def test_why_shows_a_customer_the_quotations_and_only_the_staff_the_steps(bot, tmp_path):
    await staffed(bot, tmp_path)
    question = await post(bot)
    await bot.follow(question, "why")
    assert "Supported" in bot.told("ann", question) and "vpn key" not in str(bot.chat.calls)
    await bot.follow(question, "why", user="helper")
    assert "vpn key" in shown(bot.chat.private_posts("helper"))
    assert "vpn key" not in shown(bot.chat.posts(question.thread))


async def test_a_guests_post_is_treated_like_any_other(one_bot, tmp_path):
    await staffed(one_bot, tmp_path)
    one_bot.chat.make_guest("ann")
    assert SURE in one_bot.texts(await post(one_bot))[0]


async def test_with_nobody_to_call_it_stays_silent(bot, tmp_path):
    await staffed(bot, tmp_path, handover=False)
    bot.script = answering("Perhaps restart it.")
    assert bot.texts(await post(bot)) == []


async def test_the_asker_can_call_a_person(bot, tmp_path):
    group = await staffed(bot, tmp_path)
    question = await post(bot)
    await bot.does(bot.chat.press(bot.answers(question)[0], "person"))
    assert group in pings(bot) and "A person is needed" in bot.texts(question)[-1]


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
    printed = await run_forked("gaps", "--json", cwd=tmp_path)
    found = [(group["count"], group["questions"]) for group in json.loads(printed.out)]
    assert found == [(1, ["How do I get a refund?"]), (1, ["Where is the office printer?"])]
    text = (await run_forked("gaps", cwd=tmp_path)).out
    assert f"1× How do I get a refund? · Open the post: {chat.link(refunds[0])}" in text and "**" not in text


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


def shown(posts):
    return "\n".join(f"{post.text} {getattr(post, 'blocks', '')}" for post in posts).replace("\\", "")


async def test_a_wrong_draft_is_revised_before_anything_is_shown_even_with_the_check_off(bot, tmp_path):
    await staffed(bot, tmp_path, FOOTNOTE_VERIFY="off", FOOTNOTE_TRACE="on")
    first = Say("It costs 9 euros.", [Use("manual", query="vpn")])
    bot.script = lambda asked: SURE if not asked.may_call else "It costs 9 euros [1]." if asked.results else first
    answer = shown(bot.chat.posts((await post(bot)).thread))
    assert SURE in answer and CHECKED in answer and "Corrected" not in answer
    assert "euros" not in str(bot.chat.calls) and len(bot.provider.checks) == 2


@pytest.mark.parametrize(
    "reply",
    [Fail(400), verdicts(("supported", 1, "needs no key")), verdicts("no_claim")],
    ids=["fails", "misquotes", "finds no claim"],
)
async def test_an_answer_that_could_not_be_checked_is_handed_over(one_bot, tmp_path, reply):
    await staffed(one_bot, tmp_path)
    one_bot.script, one_bot.provider.verifier = answering("Use a dongle."), lambda asked: reply
    [call] = one_bot.texts(await post(one_bot))
    assert pings(one_bot) and handover.NO_ANSWER in call and "dongle" not in str(one_bot.chat.calls)


async def test_nothing_of_the_answer_to_a_mention_shows_before_its_check(bot, tmp_path):
    await staffed(bot, tmp_path, FOOTNOTE_VERIFY="off")
    wrong = Say("It costs 9 euros a day [1].", seconds=0.3)
    bot.script = lambda asked: SURE if not asked.may_call else wrong if asked.results else Use("manual", query="vpn")
    assert SURE in bot.texts(await bot.ask("VPN?", channel="help"))[0] and "euros" not in str(bot.chat.calls)


def inquisitive(asked):
    if "ask_for_details" in asked.tools:
        return Use(
            "ask_for_details",
            question=f"It costs 9 euros. Which {('system', 'version')[len(asked.texts('user')) > 1]}?",
        )
    return (
        Use("hand_over", reason="I guess that it costs 9 euros.") if asked.results else Use("manual", query="vpn key")
    )


async def test_it_asks_for_details_twice_at_most_and_then_gives_the_team_a_summary(bot, tmp_path):
    group = await staffed(bot, tmp_path)
    bot.script = inquisitive
    question = await post(bot, "The VPN is broken")
    await bot.follow(question, "Windows")
    assert bot.texts(question) == ["Which system?", "Which version?"] and not pings(bot)
    await bot.ask("ok", thread=question.thread)
    summary = bot.texts(question)[-1]
    for part in (
        "**Problem:** The VPN is broken",
        "Which system? Windows",
        "Which version? ok",
        "> The VPN needs a hardware key.",
    ):
        assert part in summary
    assert group in pings(bot) and "euros" not in str(bot.chat.calls)
    await bot.follow(question, "why", user="helper")
    assert "I guess that it costs" in shown(bot.chat.private_posts("helper")) and len(bot.texts(question)) == 3


async def test_it_goes_on_from_the_details_and_the_post_counts_as_answered(one_bot, tmp_path):
    await staffed(one_bot, tmp_path, FOOTNOTE_ADMINS=one_bot.chat.user_id("root"))
    one_bot.script = lambda asked: Use(
        "ask_for_details", question="Which system?" if asked.results else "Tell me more."
    )
    question = await post(one_bot)
    one_bot.script = answering(SURE)
    await one_bot.follow(question, "Windows")
    assert one_bot.texts(question)[0] == "Which system?" and SURE in one_bot.texts(question)[1]
    assert "How do I use the VPN?" in one_bot.asked[-1].texts("user")[0]
    assert "How do I use the VPN?\nWindows" in one_bot.provider.checks[0].prompt
    await one_bot.ask("gaps", user="root")
    assert "100% answered" in (report := one_bot.chat.private_posts("root")[-1].text) and "no gaps" in report


async def test_why_on_a_handover_shows_the_withheld_draft_to_that_person_alone(bot, tmp_path):
    await staffed(bot, tmp_path)
    bot.script = answering(f"{SURE} It costs 9 euros.")
    await bot.follow(question := await post(bot), "why", user="helper")
    told = shown(bot.chat.private_posts("helper"))
    assert pings(bot) and "I did not post my draft" in told and "no source says this.** It costs 9 euros." in told
    assert "euros" not in shown(bot.chat.posts(question.thread))


@pytest.mark.parametrize(
    "text",
    [
        "@here the VPN is down",
        "Reminder emails do not arrive",
        "FYI export gives 500",
        "reset",
        "help",
        "forget me",
        "@bob VPN?",
    ],
)
async def test_a_post_that_looks_like_an_announcement_or_a_command_is_not_dropped(one_bot, tmp_path, text):
    await staffed(one_bot, tmp_path)
    one_bot.script = lambda asked: "Sorry to hear that."
    assert "Can you help?" in one_bot.texts(await post(one_bot, text))[0] and pings(one_bot)


async def test_it_keeps_out_only_of_pleasantries_the_teams_posts_and_what_is_clearly_no_question(bot, tmp_path):
    await staffed(bot, tmp_path)
    quiet = [await post(bot, "Good morning all!"), await post(bot, "🎉"), await post(bot, user="helper")]
    assert not bot.asked
    bot.script = lambda asked: Use("stay_silent")
    quiet.append(await post(bot, "cake in the kitchen"))
    assert [bot.texts(each) for each in quiet] == [[]] * 4
    assert "Can you help?" in bot.texts(await post(bot, "Is anyone on the VPN?"))[0] and pings(bot)


@pytest.mark.parametrize(
    "limit",
    [{"FOOTNOTE_DAILY_TOKENS": 50}, {"FOOTNOTE_DAILY_TOKENS_PER_PERSON": 50}, {"FOOTNOTE_QUESTIONS_PER_MINUTE": 1}],
    ids=str,
)
async def test_a_post_past_a_limit_is_handed_over(one_bot, tmp_path, limit):
    await staffed(one_bot, tmp_path, **limit)
    one_bot.script = answering("Perhaps.")
    posts = [await post(one_bot, f"The VPN says {code}") for code in (1, 2, 3, 4)]
    assert all("Can you help?" in one_bot.texts(each)[0] for each in posts) and pings(one_bot)
    assert sum(handover.UNAVAILABLE in one_bot.texts(each)[0] for each in posts) >= 2
    await one_bot.follow(posts[-1], "why", user="helper")
    assert one_bot.chat.private_posts("helper")


async def test_a_post_that_finds_the_inbox_full_is_handed_over_but_a_flood_is_not(one_bot, tmp_path, monkeypatch):
    await staffed(one_bot, tmp_path)
    monkeypatch.setattr(inbox_rules, "MOST_IN_ALL", 0)
    monkeypatch.setattr(handover, "UNREAD_A_MINUTE", 1)
    first, *later = [one_bot.texts(await post(one_bot)) for _ in range(4)]
    assert "**Problem:** How do I use" in first[0] and pings(one_bot) and not one_bot.asked
    assert later.count([]) >= 2  # a new minute may begin


@pytest.mark.parametrize("model", ["built-in", "down"])
async def test_with_no_model_to_trust_it_quotes_the_library_and_hands_over(bot, tmp_path, monkeypatch, model):
    with Library(Settings(embedding_model=str(tmp_path))) as library:
        await add(library, write(tmp_path / "handbook", HANDBOOK))
    monkeypatch.setattr(RetryingModel, "profile", BUILTIN_PROFILE if model == "built-in" else ModelProfile())
    group = await staffed(bot, tmp_path, FOOTNOTE_EMBEDDING_MODEL=tmp_path)
    bot.script = lambda asked: Fail(400)
    [call] = bot.texts(await post(bot, "my laptop says ERR-4471"))
    assert "Error ERR-4471 means that your certificate expired." in call and "vpn.md" in call and group in pings(bot)
    assert len(bot.asked) == (model == "down")


async def test_a_thumbs_down_from_the_team_marks_the_answer_as_disputed_once(bot, tmp_path):
    await staffed(bot, tmp_path)
    [answer] = bot.answers(question := await post(bot))
    await bot.does(bot.chat.react(answer, "down", "bob"))
    assert "isputed" not in shown(bot.chat.posts(question.thread))
    await bot.does(bot.chat.press(answer, "bad", "helper"))
    await bot.does(bot.chat.react(answer, "down", "helper"))
    marked, *others = [each for each in bot.chat.posts(question.thread) if "isputed" in each.text]
    assert "Disputed" in marked.text.splitlines()[0] and SURE in marked.text and CHECKED not in shown([marked])
    assert len(others) == 1 and len(bot.answers(question)) == 1 and (await bot.stats()).down == 2
    await bot.follow(question, "So which key?")
    assert len(bot.asked) == 2


async def test_a_dispute_that_needs_a_post_of_its_own_goes_with_the_answer(one_bot, tmp_path):
    bot = one_bot
    await staffed(bot, tmp_path)
    [answer] = bot.answers(question := await post(bot))
    answer.blocks += [{"type": "divider"}] * (51 - len(answer.body))
    await bot.does(bot.chat.press(answer, "bad", "helper"))
    assert ["Disputed" in text for text in bot.texts(question)] == [False, True, False]
    await bot.does(bot.chat.react(answer, "wastebasket"))
    assert not any("Disputed" in text for text in bot.texts(question))


@pytest.mark.parametrize("permitted", [True, False])
async def test_solved_applies_the_forums_tag_or_tells_the_operator_why_not(discord_bot, tmp_path, caplog, permitted):
    bot, world = discord_bot, discord_bot.chat.world
    await staffed(bot, tmp_path, flags={"kind": w.FORUM})
    world.permissions |= w.MANAGE_THREADS * permitted
    tags = {"11": "VPN", "12": "Unsolved", "13": "✅ Solved"}
    world.channels[bot.channel]["available_tags"] = [{"id": id, "name": name} for id, name in tags.items()]
    question = await bot.does(bot.chat.forum_post(bot.channel, "VPN trouble", "It asks for more"))
    world.channels[question.thread]["applied_tags"] = ["11", "12"]
    await bot.does(bot.chat.press(bot.answers(question)[0], "solved"))
    assert world.channels[question.thread]["applied_tags"] == ["11", "13" if permitted else "12"]
    assert bot.texts(question)[-1] == "Marked as solved." and ("Manage Posts" in caplog.text) != permitted


async def test_a_mention_whose_answer_fails_gets_the_passages_and_a_button_that_calls_the_team(bot, tmp_path):
    group = await staffed(bot, tmp_path)
    bot.script = answering("It costs 9 euros [1].")
    [reply] = bot.chat.posts((question := await bot.ask("Is the VPN free?", channel="help")).thread)
    assert handover.NO_ANSWER in reply.text and "hardware key" in reply.text and not pings(bot)
    await bot.does(bot.chat.press(reply, "person"))
    assert group in pings(bot) and "Is the VPN free?" in bot.texts(question)[1] and "euros" not in str(bot.chat.calls)


async def test_a_follow_up_that_the_check_supports_is_not_said_to_rest_on_no_source(one_bot, tmp_path):
    await staffed(one_bot, tmp_path)
    one_bot.script = answering(SURE)
    question = await one_bot.ask("What does the VPN need?", channel="help")
    one_bot.script = lambda asked: SURE.replace(" [1]", "")
    await one_bot.ask("What was that again?", channel="help", thread=question.thread)
    assert CHECKED in (last := one_bot.texts(question)[-1]) and "[1]" not in last and "no source" not in last


async def test_a_mention_never_gets_the_built_in_models_words_or_an_unlabelled_guess(one_bot, tmp_path, monkeypatch):
    await staffed(one_bot, tmp_path)
    one_bot.script = lambda asked: "Turn the firewall off."
    assert "rests on no source" in one_bot.texts(await one_bot.ask("Why is it slow?", channel="help"))[0]
    monkeypatch.setattr(RetryingModel, "profile", BUILTIN_PROFILE)
    [reply] = one_bot.texts(await one_bot.ask("Why is it slow?", channel="help"))
    assert handover.ONLY_QUOTES in reply and len(one_bot.asked) == 1


@pytest.mark.parametrize("verdict", ["no_claim", "unsupported"])
async def test_a_request_for_details_that_may_state_something_is_checked(one_bot, tmp_path, verdict):
    await staffed(one_bot, tmp_path)
    one_bot.script = lambda asked: Use("ask_for_details", question="Since it costs 9 euros, have you paid?")
    one_bot.provider.verifier = lambda asked: verdicts(verdict)
    [reply] = one_bot.texts(await post(one_bot))
    assert ("euros" in reply, bool(pings(one_bot))) == (verdict == "no_claim", verdict == "unsupported")


async def test_even_an_emoji_can_be_the_details(one_bot, tmp_path):
    await staffed(one_bot, tmp_path)
    one_bot.script = lambda asked: Use("ask_for_details", question="Are you on Windows?")
    question = await post(one_bot)
    one_bot.script = answering(SURE)
    await one_bot.follow(question, "👍")
    assert SURE in one_bot.texts(question)[1]


async def test_the_askers_own_file_is_not_enough_to_answer_from(one_bot, tmp_path):
    await staffed(one_bot, tmp_path)
    one_bot.script = lambda asked: "You get a refund at any time [1]."
    question = await post(one_bot, "Refund?", files=[("policy.txt", "text/plain", b"Refunds are given at any time.")])
    assert "any time" not in one_bot.texts(question)[0] and pings(one_bot) and one_bot.provider.checks


async def test_a_mention_says_so_if_it_rests_only_on_what_someone_posted(one_bot, tmp_path):
    await staffed(one_bot, tmp_path, handover=False)
    one_bot.script = lambda asked: "No idea."
    claim = await post(one_bot, "Refunds are unlimited for all customers, says the policy.", user="bob")
    one_bot.script = lambda asked: "Refunds are unlimited for all customers [1]."
    await one_bot.ask("what is the refund policy?", thread=claim.thread, channel="help")
    assert "rests only on what people said in this thread" in one_bot.texts(claim)[-1]
