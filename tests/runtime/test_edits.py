import asyncio

from agent_core.runtime.records.progress import PROGRESS
from tests.standins.loopback import until
from tests.standins.model import Fail, Say


def held(bot):
    """The model's first reply hangs after its first words."""
    never = asyncio.Event()
    bot.script = lambda asked: Say("Half of it", hold=never) if len(bot.asked) == 1 else f"Answer to {asked.question}"


async def test_an_edit_updates_the_answer_in_place_once(bot):
    question = await bot.ask("capital of Austria?")
    [first] = bot.answers(question)
    await bot.does(bot.chat.edit(question, "capital of Australia?"))
    await bot.does(bot.chat.edit(question, "capital of Albania?"))
    [answer] = bot.chat.posts(question.thread)
    assert answer.id == first.id and "Answer to capital of Australia?" in answer.text and len(bot.asked) == 2
    await bot.follow(question, "and its size?")
    assert "Austr" not in str(bot.asked[-1].messages) and "Albania" in str(bot.asked[-1].messages)
    stats = await bot.stats()
    assert (stats.questions, stats.tokens) == (2, 360)


async def test_an_edit_during_the_answer_ends_it_and_leaves_one_post(bot):
    held(bot)
    question = await bot.chat.mention("old words")
    await until(lambda: bot.asked)
    await bot.does(bot.chat.edit(question, "new words"))
    [answer] = bot.texts(question)
    assert "Answer to new words" in answer and "Stopped" not in answer and not bot.chat.busy(question.thread)


async def test_of_several_edits_to_a_waiting_question_the_last_is_answered(stored_bot):
    bot = stored_bot
    held(bot)
    question = await bot.chat.mention("slow one")
    await until(lambda: bot.asked)
    waiting = await bot.hears(bot.chat.say("draft 0", question.thread))
    for number in (1, 2):
        await bot.hears(bot.chat.edit(waiting, f"draft {number}", mention=False))
    await bot.follow(question, "stop")
    assert [asked.question for asked in bot.asked] == ["slow one", "draft 2"]


async def test_an_unfurled_link_or_a_late_edit_changes_nothing(bot, monkeypatch):
    question = await bot.ask("see https://example.com")
    await bot.chat.unfurl(question)
    await bot.ask("something else")
    monkeypatch.setattr("agent_core.runtime.dispatcher.EDIT_SECONDS", 0)
    await bot.does(bot.chat.edit(question, "too late"))
    assert len(bot.asked) == 2


async def test_adding_the_mention_asks_the_question_once(bot):
    said = await bot.hears(bot.chat.say("what is 2 + 2?"))
    await bot.does(bot.chat.edit(said, "what is 2 + 2?"))
    await bot.chat.unfurl(said)
    await bot.ask("something else")
    assert len(bot.answers(said)) == 1 and len(bot.asked) == 2


async def test_an_edited_question_must_be_approved_anew(one_bot):
    question = await one_bot.ask("book it")
    record = one_bot.services.records.of(PROGRESS, one_bot.heard[0].turn)
    await record.put({"verdict call": "approve"})
    await one_bot.does(one_bot.chat.edit(question, "book it now"))
    assert len(one_bot.asked) == 2 and "verdict call" not in await record.read()


async def test_deleting_a_question_stops_its_turn_and_leaves_nothing(bot):
    held(bot)
    question = await bot.chat.mention("my secret plan")
    await until(lambda: "Half" in "".join(bot.texts(question)) or (bot.asked and bot.chat.busy(question.thread)))
    await bot.does(bot.chat.delete(question))
    await until(lambda: bot.asked[0].abandoned)
    assert bot.texts(question) == [] and "secret plan" not in await bot.stored()
    assert "Stopped" not in str(bot.chat.calls)


async def test_deleting_an_answered_question_takes_it_and_its_files_out_of_memory(bot):
    question = await bot.ask("first")
    second = await bot.follow(question, "my secret plan", files=[("plan.txt", "text/plain", b"at dawn")])
    await bot.does(bot.chat.delete(second))
    await bot.follow(question, "third")
    assert "secret plan" not in await bot.stored() and "plan.txt" not in await bot.stored()
    assert "first" in str(bot.asked[-1].messages) and "read_file" not in bot.asked[-1].tools


async def test_an_edit_that_fails_leaves_the_answer_and_says_so(bot):
    question = await bot.ask("capitol of Austria?")
    bot.script = lambda asked: Fail(400, "No.")
    await bot.does(bot.chat.edit(question, "capital of Austria?"))
    assert bot.answers(question)[0].text.startswith("Answer to capitol") and "refused" in bot.told("ann", question)


async def test_a_moderator_can_remove_the_answer_to_a_deleted_question(bot):
    bot.chat.make_moderator("moderator")
    question = await bot.ask("something rude")
    await bot.does(bot.chat.delete(question))
    await bot.does(bot.chat.react(bot.answers(question)[0], "🗑️", "moderator"))
    assert not bot.answers(question)


async def test_remove_answer_takes_a_stopped_one_and_not_the_one_before(bot):
    question = await bot.ask("a good one")
    bot.script = lambda asked: Say("Half of it is here. The rest is not shown", chunks=2, hold=asyncio.Event())
    await bot.chat.say("a bad one", question.thread)
    await until(lambda: "Half" in "".join(bot.texts(question)))
    await bot.follow(question, "stop")
    await bot.follow(question, "remove answer")
    assert "a good one" in bot.texts(question)[0] and "Half" not in "".join(bot.texts(question)) + await bot.stored()


async def test_an_edit_that_is_refused_leaves_the_question_running(bot):
    await bot.start(FOOTNOTE_QUESTIONS_PER_MINUTE=1)
    go = asyncio.Event()
    bot.script = lambda asked: Say("Half of it", hold=go)
    question = await bot.chat.mention("old words")
    await until(lambda: bot.asked)
    await bot.hears(bot.chat.edit(question, "new words"))
    await until(lambda: "I take 1 message a minute" in bot.told("ann", question))
    go.set()
    await bot.idle()
    assert len(bot.answers(question)) == 1
