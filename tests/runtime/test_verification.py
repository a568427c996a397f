"""An answer in the chat is shown first, checked afterwards, and corrected in place."""

import asyncio

import pytest

from agent_core.grounding.notes import CHECKED, CORRECTED, NOT_YET, UNCHECKED
from agent_core.grounding.verifier import PROMPT
from agent_core.runtime.records.answers import ANSWERS
from agent_core.runtime.records.progress import PROGRESS
from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.features.support import desk
from tests.standins.loopback import until
from tests.standins.model import Fail, Use, verdicts

WRONG, RIGHT = "Refunds are given after 30 days [1].", "Refunds are given within 30 days [1]."
QUOTE = "within 30 days of purchase"
MANUAL = """
from agent_core import Source, tool

@tool(local=True)
def manual():
    "Read the manual."
    return Source("Refunds", "https://example.com/refunds", "Refunds are given within 30 days of purchase.")
"""


def mistaken(asked):
    if "found these faults" in asked.prompt:
        return RIGHT
    return WRONG if asked.results else Use("manual")


def judging(asked):
    return verdicts(("contradicted" if "after" in asked.claims[0] else "supported", 1, QUOTE))


async def set_up(bot, folder, **variables):
    """Returns an event that holds the verifier back while it is clear."""
    (folder / "manual.py").write_text(MANUAL)
    await bot.start(FOOTNOTE_TOOL_MODULES=folder / "manual.py", FOOTNOTE_DRAIN_SECONDS=0, **variables)
    (go := asyncio.Event()).set()

    async def held(asked):
        await go.wait()
        return judging(asked)

    bot.script, bot.provider.verifier = mistaken, held
    return go


async def shown_but_not_checked(bot, go):
    go.clear()
    question = await bot.hears(bot.chat.mention("Can I get a refund?"))
    await until(lambda: bot.provider.checks)
    [post] = bot.answers(question)
    return question, post


def on_screen(post):
    """Its text with its small print."""
    return f"{post.text} {getattr(post, 'blocks', '')}".replace("\\", "")


def name_of(post):
    return getattr(post, "ts", None) or post.id


async def stored_answers(bot):
    return [(await record.get("answer")).answer for record in await bot.services.records.all(ANSWERS)]


async def test_a_wrong_answer_is_shown_at_once_and_then_corrected_in_place(bot, tmp_path):
    go = await set_up(bot, tmp_path)
    question, post = await shown_but_not_checked(bot, go)
    assert WRONG in post.text and NOT_YET in on_screen(post) and CHECKED not in on_screen(post)
    await bot.hears(bot.chat.react(post, "down"))
    go.set()
    await bot.idle()
    [corrected] = bot.answers(question)
    assert name_of(corrected) == name_of(post) and RIGHT in corrected.text and CORRECTED in on_screen(corrected)
    assert "after 30" not in on_screen(corrected) and NOT_YET not in on_screen(corrected)
    assert "after 30" not in await bot.stored()
    stats = await bot.stats()
    assert (stats.down, stats.tokens) == (1, 5 * 120)

    await bot.ask("why", thread=question.thread, user="bob")
    told = bot.told("bob", question).replace("\\", "")
    assert f"**Supported.** {RIGHT}" in told and f"**Refunds**: {QUOTE}" in told
    bot.script = lambda asked: "Yes."
    await bot.follow(question, "Really?")
    assert RIGHT in bot.asked[-1].texts("assistant")


async def test_a_sound_answer_loses_its_warning_and_says_that_it_was_checked(bot, tmp_path):
    await set_up(bot, tmp_path)
    bot.script = lambda asked: RIGHT if asked.results else Use("manual")
    [post] = bot.answers(await bot.ask("Can I get a refund?"))
    assert CHECKED in on_screen(post) and NOT_YET not in on_screen(post) and len(bot.asked) == 2


@pytest.mark.parametrize("hints", ["on", "off"])
async def test_a_doubt_that_remains_is_named_with_the_quotation_unless_hints_are_off(one_bot, tmp_path, hints):
    await set_up(one_bot, tmp_path, FOOTNOTE_CLAIM_HINTS=hints)
    one_bot.script = lambda asked: WRONG if asked.results or not asked.may_call else Use("manual")
    [post] = one_bot.answers(question := await one_bot.ask("Can I get a refund?"))
    assert (QUOTE in on_screen(post)) == (hints == "on") and "hecked" not in on_screen(post)
    await one_bot.follow(question, "why")
    assert "**Contradicted.**" in one_bot.told("ann", question)


async def test_a_check_that_fails_or_meets_a_cap_leaves_one_quiet_line(one_bot, tmp_path):
    await set_up(one_bot, tmp_path, FOOTNOTE_DAILY_TOKENS=400)
    one_bot.provider.verifier = lambda asked: Fail(400, "No.")
    posts = [one_bot.answers(await one_bot.ask("Can I get a refund?"))[0] for _ in range(2)]
    assert all(WRONG in post.text and UNCHECKED in on_screen(post) for post in posts)
    assert len(one_bot.provider.checks) == 1


async def test_with_the_check_off_no_request_is_made_and_nothing_looks_checked(one_bot, tmp_path):
    await set_up(one_bot, tmp_path, FOOTNOTE_VERIFY="off")
    [post] = one_bot.answers(question := await one_bot.ask("Can I get a refund?"))
    await one_bot.follow(question, "why")
    assert not one_bot.provider.checks and "hecked" not in on_screen(post)
    assert "This answer was not checked." in one_bot.told("ann", question)


async def test_after_a_restart_the_check_goes_on_from_the_stored_answer(bot, tmp_path):
    go = await set_up(bot, tmp_path)
    question, post = await shown_but_not_checked(bot, go)
    await bot.stop()
    assert NOT_YET in on_screen(bot.answers(question)[0])
    go.set()
    await bot.start()
    await bot.idle()
    [corrected] = bot.chat.posts(question.thread)
    assert name_of(corrected) == name_of(post) and RIGHT in corrected.text and CORRECTED in on_screen(corrected)
    assert len(bot.asked) == 3 and QUOTE in bot.asked[-1].texts("tool")[0]
    assert [answer.text for answer in await stored_answers(bot)] == [RIGHT] and (await bot.stats()).tokens >= 5 * 120


async def test_an_answer_whose_check_keeps_killing_workers_stays_and_says_that_it_is_unchecked(one_bot, tmp_path):
    question, _ = await shown_but_not_checked(one_bot, await set_up(one_bot, tmp_path))
    await one_bot.stop()
    await one_bot.start(FOOTNOTE_CONCURRENCY=1)
    await until(lambda: len(one_bot.provider.checks) == 2)
    [progress] = await one_bot.services.records.all(PROGRESS)
    await one_bot.stop()
    async with open_storage(Settings()) as (store, _):
        await store.put(f"turn:{progress.parts[0]}", {"attempts": "4"}, 600)
    await one_bot.start()
    await one_bot.idle()
    [post] = one_bot.chat.posts(question.thread)
    assert WRONG in post.text and UNCHECKED in on_screen(post) and len(one_bot.provider.checks) == 2


async def test_stop_ends_the_check_and_the_answer_says_that_it_is_unchecked(one_bot, tmp_path):
    question, _ = await shown_but_not_checked(one_bot, await set_up(one_bot, tmp_path))
    await one_bot.follow(question, "stop")
    assert UNCHECKED in on_screen(one_bot.answers(question)[0])


async def test_an_answer_that_is_removed_during_its_check_does_not_come_back(bot, tmp_path):
    go = await set_up(bot, tmp_path)
    question, post = await shown_but_not_checked(bot, go)
    await bot.hears(bot.chat.react(post, "wastebasket"))
    await until(lambda: not bot.texts(question))
    go.set()
    await bot.idle()
    assert bot.texts(question) == [] and "30 days" not in await bot.stored()


async def test_someone_who_is_forgotten_during_the_check_gets_the_correction_and_stays_forgotten(one_bot, tmp_path):
    go = await set_up(one_bot, tmp_path)
    question, _ = await shown_but_not_checked(one_bot, go)
    await one_bot.hears(one_bot.chat.direct("forget me"))
    await until(lambda: one_bot.chat.private_posts("ann"))
    await one_bot.hears(one_bot.chat.direct("confirm"))
    await until(lambda: len(one_bot.chat.private_posts("ann")) == 2)
    go.set()
    await one_bot.idle()
    assert RIGHT in one_bot.texts(question)[0] and "30 days" not in await one_bot.stored()


async def test_a_reply_that_cannot_be_edited_is_checked_before_it_is_shown(one_bot, tmp_path):
    await set_up(one_bot, tmp_path)
    await one_bot.does(one_bot.chat.command("Can I get a refund?"))
    [post] = one_bot.chat.private_posts("ann")
    assert RIGHT in post.text and "after 30" not in str(one_bot.chat.calls)


async def test_a_private_answer_on_discord_is_corrected_in_place(discord_bot, tmp_path):
    await set_up(discord_bot, tmp_path)
    await discord_bot.does(discord_bot.chat.slash("ask", question="Can I get a refund?", private=True))
    [post] = discord_bot.chat.private_posts("ann")
    assert RIGHT in post.text and CORRECTED in on_screen(post)


async def test_neither_a_quotation_from_a_team_message_nor_a_result_that_echoes_one_is_stored(bot):
    bot.chat.plant("The vault code is 4471, says zanzibar.")
    calls = [
        Use("search_messages", query="vault"),
        Use("calculate", expression="4471 + 0"),
        "Bob gave it [1]. Yes [2].",
    ]
    bot.script = lambda asked: calls[len(asked.results)]
    bot.provider.verifier = lambda asked: verdicts(
        ("supported", 1, "4471, says zanzibar."), ("supported", 2, "4471 + 0")
    )
    question = await bot.ask("Who has it?")
    assert CHECKED in on_screen(bot.answers(question)[0])
    stored = await bot.stored()
    assert "zanzibar" not in stored and "4471 +" not in stored
    await bot.follow(question, "why")
    assert "zanzibar" in bot.told("ann", question)


async def test_forget_me_reaches_a_quotation_from_ones_file_in_someone_elses_answer(one_bot):
    file = ("notes.txt", "text/plain", b"The launch is code-named Periwinkle Harbour.")
    one_bot.script = lambda asked: "It has a name [1]."
    one_bot.provider.verifier = lambda asked: verdicts(("supported", 1, "Periwinkle Harbour"))
    question = await one_bot.ask("What is this?", user="bob", files=[file])
    await one_bot.ask("Has it a name?", thread=question.thread)
    assert [answer.quotations[0].text for answer in await stored_answers(one_bot)] == ["Periwinkle Harbour"] * 2
    await one_bot.follow(await one_bot.ask("forget me", user="bob"), "confirm", user="bob")
    assert "Periwinkle" not in await one_bot.stored()


async def test_a_check_does_not_bring_back_the_file_of_someone_who_was_forgotten_meanwhile(one_bot):
    bot, go = one_bot, asyncio.Event()
    file = ("notes.txt", "text/plain", b"The launch is code-named Periwinkle Harbour.")
    bot.script = lambda asked: "It has a name [1]."
    question = await bot.ask("What is this?", user="bob", files=[file])

    async def held(asked):
        await go.wait()
        return verdicts(("supported", 1, "Periwinkle Harbour"))

    bot.provider.verifier = held
    await bot.hears(bot.chat.mention("Has it a name?", thread=question.thread))
    await until(lambda: len(bot.provider.checks) == 2)
    for count, text in enumerate(("forget me", "confirm"), 1):
        await bot.hears(bot.chat.direct(text, user="bob"))
        await until(lambda count=count: len(bot.chat.private_posts("bob")) == count)
    go.set()
    await bot.idle()
    assert CHECKED in on_screen(bot.answers(question)[1]) and "Periwinkle" not in await bot.stored()


async def followed_up(bot, folder, text, verdict):
    """Returns what the follow-up's post shows while the verifier works, and then afterwards."""
    await set_up(bot, folder)
    question, go = await bot.ask("Can I get a refund?"), asyncio.Event()

    async def held(asked):
        await go.wait()
        return judging(asked) if RIGHT in asked.claims[0] else verdict

    bot.provider.verifier = held
    bot.script = lambda asked: RIGHT if "found these faults" in asked.prompt else text
    bot.provider.checks.clear()
    following = asyncio.create_task(bot.follow(question, "and then?"))
    await until(lambda: bot.provider.checks)
    before = on_screen(bot.answers(question)[-1])
    go.set()
    await following
    return before, on_screen(bot.answers(question)[-1])


@pytest.mark.parametrize("text", ["90 Tage.", "You're right that refunds have no time limit."])
async def test_a_wrong_follow_up_that_cites_nothing_is_corrected(one_bot, tmp_path, text):
    _, after = await followed_up(one_bot, tmp_path, text, verdicts(("contradicted", 1, QUOTE)))
    assert RIGHT in after and CORRECTED in after


async def test_a_right_follow_up_that_cites_nothing_is_vouched_for(one_bot, tmp_path):
    _, after = await followed_up(one_bot, tmp_path, "30 Tage.", verdicts(("supported", 1, QUOTE)))
    assert "30 Tage." in after and CHECKED in after


async def test_a_follow_up_that_no_source_supports_gets_a_note_and_is_not_revised(one_bot, tmp_path):
    _, after = await followed_up(one_bot, tmp_path, "It applies abroad.", verdicts("unsupported"))
    assert "I found no source for “It applies abroad”" in after and RIGHT not in after


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        ("A leap year has 366 days.", verdicts("no_claim")),
        ("Gern geschehen!", verdicts("no_claim")),
        ("Gern geschehen!", Fail(400, "No.")),
        ("It is 30 days. Lima is in Peru.", verdicts(("supported", 1, QUOTE), "no_claim")),
    ],
)
async def test_a_courtesy_or_another_subject_never_shows_a_word_about_the_check(one_bot, tmp_path, text, verdict):
    for shown in await followed_up(one_bot, tmp_path, text, verdict):
        assert text in shown and "check" not in shown.lower() and "source" not in shown


async def test_the_support_desk_lets_no_statement_of_a_follow_up_off(one_bot, tmp_path):
    await desk.staffed(one_bot, tmp_path)
    question = await desk.post(one_bot)
    one_bot.script = lambda asked: "Lima is in Peru."
    await one_bot.follow(question, "And where is Lima?")
    check = one_bot.provider.checks[-1]
    assert "Lima" in check.claims[0] and check.messages[0]["content"] == PROMPT
