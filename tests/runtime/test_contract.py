"""What holds on every chat platform."""

import asyncio
import re

import pytest

from agent_core.conversation import Mark
from agent_core.documents import readers
from agent_core.grounding.notes import CHECKED
from agent_core.runtime.records.answers import POSTED_REPLIES
from agent_core.runtime.replies import delivery
from agent_core.runtime.replies.marks import mark_answer
from tests.standins.loopback import until
from tests.standins.model import Fail, Say, Use, doubting


async def test_a_mention_is_answered_once_however_often_it_is_delivered(bot):
    question = await bot.ask("hello there")
    await bot.hears(bot.chat.redeliver(question))
    await bot.idle()
    assert ["Answer to hello there" in text for text in bot.texts(question)] == [True]
    assert len(bot.asked) == 1 and not bot.chat.busy(question.thread)


async def test_direct_messages_are_answered_and_remembered(bot):
    await bot.does(bot.chat.direct("calculate 6 * 7"))
    second = await bot.does(bot.chat.direct("and again"))
    assert "Answer to and again" in bot.texts(second)[-1]
    assert "6 * 7 = 42" in bot.asked[-1].texts("tool")[0]


async def test_anyone_may_follow_up_in_its_own_thread_and_speakers_have_names(bot):
    question = await bot.ask("first")
    await bot.follow(question, "second", user="bob")
    first, second = (text.lower() for text in bot.asked[-1].texts("user"))
    assert "asked by ann" in first and "asked by bob" in second


async def test_memory_stays_in_its_thread(bot):
    await bot.ask("my word is quince")
    await bot.ask("what is my word", channel="random")
    await bot.does(bot.chat.direct("what is my word"))
    assert all("quince" not in str(asked.messages) for asked in bot.asked[1:])


async def test_quick_follow_ups_are_answered_in_order_each_knowing_the_one_before(bot):
    hold = asyncio.Event()
    bot.script = lambda asked: Say(f"Answer to {asked.question}", hold=hold)
    question = await bot.hears(bot.chat.mention("one"))
    await until(lambda: bot.chat.posts(question.thread) or bot.chat.busy(question.thread))
    for text in ("two", "three"):
        await bot.hears(bot.chat.say(text, thread=question.thread))
    hold.set()
    await bot.idle()
    assert [post.text.split()[2] for post in bot.answers(question)] == ["one", "two", "three"]
    assert bot.asked[-1].texts("assistant") == ["Answer to one", "Answer to two"]


async def test_it_keeps_out_of_chatter_bots_and_remarks_to_a_colleague(bot):
    await bot.does(bot.chat.say("lunch, anyone?"))
    question = await bot.ask("first")
    await bot.follow(question, f"{bot.chat.mention_of('bob')} do you agree?")
    for remark in ("@bob wdyt", "LOL"):
        await bot.follow(question, remark)
    await bot.follow(question, "thanks, Footnote!", user="robot", bot=True)
    assert len(bot.asked) == 1 and not bot.judged


async def test_mute_waits_for_a_mention_and_then_follows_only_the_asker_until_another_speaks(bot):
    question = await bot.ask("first")
    await bot.follow(question, "MUTE")
    await bot.follow(question, "we should ship on Friday", user="bob")
    await bot.ask("sum this up", thread=question.thread)
    await bot.follow(question, "shorter")
    await bot.follow(question, "fine by me", user="bob")
    await bot.follow(question, "good then")
    assert [asked.question for asked in bot.asked] == ["first", "sum this up", "shorter"]
    assert re.search(r"\[1\] bob in this conversation, .*:\nwe should ship on friday", bot.asked[1].prompt.lower())


async def test_a_bare_mention_gets_an_offer_of_help_without_the_model(bot):
    question = await bot.ask("")
    assert "What would you like to know?" in bot.texts(question)[-1] and not bot.asked
    await bot.follow(question, "the time")
    assert len(bot.answers(question)) == 1


@pytest.mark.parametrize(("length", "attached"), [(1200, False), (3000, True)])
async def test_a_long_answer_arrives_whole_and_any_part_can_be_rated(bot, length, attached):
    words = [f"word{number}x" for number in range(length)]
    bot.script = lambda asked: " ".join(words)
    question = await bot.ask("go on")
    posts = bot.chat.posts(question.thread)
    whole = bot.chat.files(posts)["answer.md"].decode() if attached else " ".join(post.text for post in posts)
    assert [word for word in whole.split() if word.endswith("x")] == words
    await bot.does(bot.chat.react(posts[0], "up"))
    await bot.does(bot.chat.react(posts[-1], "up"))
    assert (await bot.stats()).up == 1


async def test_sources_are_linked_and_made_up_ones_are_not(bot):
    answer = "He was born in 1963 [1] [7]. He is 1.93 m tall. See [this](https://made.up/x)."
    bot.script = lambda asked: answer if asked.texts("tool") else Use("wikipedia_search", query="Brad Pitt")
    bot.provider.verifier = doubting("1.93")
    [text] = bot.texts(await bot.ask("when was he born?"))
    assert "/wiki/Brad_Pitt" in text and "[7]" not in text and "](https://made.up" not in text
    assert "I found no source for “He is 1.93 m tall”." in text.replace("\\", "")


@pytest.mark.parametrize("repeats", [1, 150], ids=["short", "long"])
async def test_a_marked_answer_keeps_its_sources_but_no_longer_says_that_it_was_checked(bot, repeats):
    answer = "He was born in 1963" + ", so they say" * repeats + " [1]."
    bot.script = lambda asked: answer if asked.texts("tool") else Use("wikipedia_search", query="Brad Pitt")
    question = await bot.ask("when was he born?")
    assert CHECKED in "\n".join(bot.texts(question))
    [posted] = await bot.services.records.all(POSTED_REPLIES)
    assert await mark_answer(bot.services, posted.parts[0], Mark("Out of date", "since May."))
    shown = "\n".join(bot.texts(question))
    assert "Out of date" in shown and "born in 1963" in shown and "/wiki/Brad_Pitt" in shown and CHECKED not in shown


async def test_a_chart_is_uploaded_into_the_thread(bot):
    bot.script = lambda asked: "Here [1]." if asked.results else Use("weather", place="London", chart=True)
    question = await bot.ask("chart please")
    assert sum(len(post.files) for post in bot.chat.posts(question.thread)) == 1


async def test_the_model_pings_nobody(bot):
    tokens = f"<!channel> @everyone @here <@&123> <!subteam^S1> {bot.chat.mention_of('bob')}"
    replies = [Say(tokens, calls=[Use("calculate", expression=tokens)]), Say(tokens * 3, chunks=60, seconds=0.4)]
    bot.script = lambda asked: replies.pop(0)
    question = await bot.ask("trace on")
    await bot.follow(question, "shout")
    assert bot.answers(question) and bot.chat.pings == []


async def test_it_shows_what_it_is_doing_and_then_a_draft_without_links(bot):
    hold = asyncio.Event()
    draft = Say("Brad Pitt is at https://example.org/a today and " + "so on " * 20, chunks=2, hold=hold)
    bot.script = lambda asked: draft if asked.results else Use("wikipedia_search", query="Brad Pitt")
    question = await bot.hears(bot.chat.mention("see https://example.org/a"))
    [text] = await until(lambda: [text for text in bot.texts(question) if "Brad Pitt is" in text])
    assert "`https://example.org/a`" in text
    hold.set()
    await bot.idle()
    assert ["https://example.org/a" in text and "`" not in text for text in bot.texts(question)] == [True]


@pytest.mark.parametrize("how", ["word", "button"])
async def test_stop_ends_the_running_turn_and_the_thread_goes_on(bot, how):
    bot.script = lambda asked: Say("The beginning of a long story that never ends " * 3, hold=asyncio.Event())
    question = await bot.hears(bot.chat.mention("tell a story"))
    [draft] = await until(lambda: [post for post in bot.chat.posts(question.thread) if "beginning" in post.text])
    await bot.does(bot.chat.say("Stop!", thread=question.thread) if how == "word" else bot.chat.press(draft, "stop"))
    assert "Stopped" in bot.texts(question)[-1] and not bot.chat.busy(question.thread)
    await until(lambda: bot.asked[0].abandoned)
    bot.script = lambda asked: "Still here."
    await bot.follow(question, "and now?")
    assert "Still here." in bot.texts(question)[-1]


async def test_a_failing_model_gets_one_plain_sentence_and_the_thread_goes_on(bot):
    replies = [Fail(401), "Back again."]
    bot.script = lambda asked: replies.pop(0)
    question = await bot.ask("first")
    [apology] = bot.texts(question)
    assert "model" in apology and "401" not in apology and not bot.chat.busy(question.thread)
    await bot.follow(question, "second")
    assert "Back again." in bot.texts(question)[-1]


@pytest.mark.parametrize(("status", "after_effect"), [(429, False), (503, False), (503, True), (0, True)])
async def test_an_answer_outlasts_the_platforms_faults_without_the_model_running_again(bot, status, after_effect):
    question = await bot.ask("first")
    bot.chat.fail(status, times=2, after_effect=after_effect)
    await bot.follow(question, "second")
    assert ["Answer to second" in text for text in bot.texts(question)] == [False, True]
    assert len(bot.asked) == 2


async def test_a_deleted_thread_ends_the_turn(bot):
    question = await bot.ask("first")
    bot.script = lambda asked: bot.chat.delete_thread(question.thread) or "Too late."
    await bot.follow(question, "second")
    assert len(bot.asked) == 2 and bot.texts(question) == []


async def test_traces_are_switched_for_one_thread(bot):
    question = await bot.ask("Trace  On")
    bot.script = lambda asked: "Done." if asked.results else Use("calculate", expression="19 * 3")
    await bot.follow(question, "sum")
    assert "19 * 3 = 57" in "\n".join(bot.texts(question)).replace("\\", "")
    assert "57" not in "\n".join(bot.texts(await bot.ask("sum")))
    await bot.follow(question, "trace off")
    before = len(bot.texts(question))
    await bot.follow(question, "sum")
    assert ["57" in text for text in bot.texts(question)[before:]] == [False]


async def test_why_shows_the_trace_and_the_passage_though_traces_were_off(bot):
    bot.script = lambda asked: (
        "He was born in 1963 [1]." if asked.results else Use("wikipedia_search", query="Brad Pitt")
    )
    question = await bot.ask("when was he born?")
    assert "December 18" not in bot.told("bob", question)
    await bot.follow(question, "why", user="bob")
    told = bot.told("bob", question).replace("\\", "")
    assert "wikipedia_search" in told and "December 18, 1963" in told and len(bot.asked) == 2


async def test_reset_forgets_the_thread_even_when_mentioned_again(bot):
    question = await bot.ask("my word is quince")
    await bot.follow(question, "reset")
    await bot.ask("what is my word", thread=question.thread)
    assert "quince" not in str(bot.asked[-1].messages)


async def test_files_are_read_and_others_get_a_sentence(bot, monkeypatch):
    monkeypatch.setattr(readers, "LARGEST_FILE", 2**20)
    files = [
        ("sales.csv", "text/csv", "\ufefftown,sold\r\nÅre,12\r\n".encode()),
        ("main.rs", "application/octet-stream", b"fn main() {}"),
        ("dot.png", "image/png", b"\x89PNG\r\n\x1a\n"),
        ("deck.pptx", "application/vnd.openxmlformats-officedocument.presentationml.presentation", b"PK\3\4"),
        ("big.txt", "text/plain", b"x" * (2**20 + 1)),
    ]
    question = await bot.ask("first")
    await bot.follow(question, "what is in these?", files=files)
    assert "Åre,12" in bot.asked[-1].prompt and "fn main" in bot.asked[-1].prompt and len(bot.asked[-1].images) == 1
    text = bot.texts(question)[-1].replace("\\", "")
    assert "deck.pptx: the file is damaged" in text and "big.txt: it is over my limit" in text


async def test_it_catches_up_on_what_it_missed_once_and_in_order(bot):
    question = await bot.ask("first")
    await bot.stop()
    for text in ("second", "third"):
        await bot.chat.say(text, thread=question.thread)
    await bot.start()
    await bot.follow(question, "fourth")
    await bot.start()
    await bot.idle()
    assert [asked.question for asked in bot.asked] == ["first", "second", "third", "fourth"]
    assert len(bot.answers(question)) == 4


async def test_a_reply_that_breaks_the_adapter_gets_an_apology_and_blocks_nothing(bot, monkeypatch):
    def fragile(display, reply):
        return 1 / 0 if "Answer" in reply.text else deliver(display, reply)

    deliver = delivery.deliver
    monkeypatch.setattr(delivery, "deliver", fragile)
    question = await bot.ask("first")
    assert ["would not take my answer" in text for text in bot.texts(question)] == [True]
