"""What was said while Footnote was not listening is answered once, and in order."""

import asyncio
import time

import pytest

from agent_core.conversation import ThreadId
from agent_core.conversation.codec import encode
from agent_core.runtime import catch_up
from agent_core.runtime.records import DAY, HOUR
from agent_core.runtime.records.activity import ACTIVE
from agent_core.settings import Settings
from agent_core.store import StoreError
from agent_core.store.backup import export_backup, import_backup
from bots.discord import backlog as discord_backlog
from bots.slack import backlog as slack_backlog
from tests.standins.discord import DiscordStandIn, world
from tests.standins.loopback import until
from tests.standins.slack.workspace import BOT_USER


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(catch_up, "PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(discord_backlog, "CALLS_A_SECOND", 1000)
    for adapter in (slack_backlog, discord_backlog):
        monkeypatch.setattr(adapter, "_SETTLED_SECONDS", 0)


def on_discord(bot):
    return isinstance(bot.chat, DiscordStandIn)


def questions(bot):
    return [asked.question for asked in bot.asked]


def answered(bot, sent):
    return [post.text.splitlines()[0].removeprefix("Answer to ") for post in bot.answers(sent)]


def plant_mention(bot, text, **details):
    return bot.chat.plant(f"<@{world.BOT if on_discord(bot) else BOT_USER}> {text}", **details)


def fail_history(bot, times):
    if on_discord(bot):
        bot.chat.fail(503, times, on=r"GET /channels/\d+/messages")
    else:
        bot.chat.fail(503, times, method="conversations.")


def mend(bot):
    (bot.chat.rest if on_discord(bot) else bot.chat.server).faults.clear()


async def restart(bot, **variables):
    await bot.start(**variables)
    await bot.idle()


async def stop_as_if(bot, ago):
    """Stop, with the store saying that this was `ago` seconds back."""
    await bot.idle()
    [name] = bot.services.platforms
    then = str(time.time() - ago)
    await bot.services.records.of(ACTIVE, "heard", name).put({"since": then, "first": then})
    await bot.stop()


async def stop_heard_until_now(bot):
    [name] = bot.services.platforms
    await bot.services.records.of(ACTIVE, "heard", name).put({"since": str(time.time())})
    await bot.stop()


async def test_a_mention_in_a_new_channel_and_its_follow_ups_are_answered_once_in_order(bot):
    await bot.stop()
    question = await bot.chat.mention("first", channel="never-used")
    await bot.chat.say("second", thread=question.thread, user="bob")
    await bot.chat.say("lunch, anyone?", channel="never-used")
    await bot.start()
    await bot.follow(question, "third")
    await restart(bot)
    assert answered(bot, question) == questions(bot) == ["first", "second", "third"]


async def test_a_mention_in_an_old_thread_of_other_people_is_answered(bot):
    start = bot.chat.plant("Lunch at noon?", ago=40 * DAY)
    await bot.stop()
    plant_mention(bot, "sum this up", under=start)
    await restart(bot)
    assert questions(bot) == ["sum this up"]


async def test_direct_messages_are_answered_in_order(bot):
    await bot.does(bot.chat.direct("first"))
    await bot.stop()
    for text in ("second", "third"):
        await bot.chat.direct(text)
    await restart(bot)
    assert questions(bot) == ["first", "second", "third"]


async def test_someones_very_first_direct_message_is_answered_at_the_latest_before_their_next(bot):
    await bot.stop()
    await bot.chat.direct("first")
    await restart(bot)
    assert questions(bot) == ([] if on_discord(bot) else ["first"])
    await stop_heard_until_now(bot)
    await restart(bot)
    await bot.does(bot.chat.direct("hello?"))
    assert questions(bot) == ["first", "hello?"]


async def test_a_support_post_is_taken_up(bot, tmp_path):
    await bot.with_channel(tmp_path, "help", f'support = true\nhandover = "{bot.chat.role("bob")}"')
    await bot.idle()
    await bot.stop()
    post = await bot.chat.say("How do I log in?", channel="help")
    await restart(bot)
    bot.chat.pings.clear()
    assert questions(bot) == ["How do I log in?"] and len(bot.texts(post)) == 1


async def test_a_forum_post_an_archived_thread_and_a_mention_of_its_role_are_found(discord_bot):
    bot, chat = discord_bot, discord_bot.chat
    forum, private = await chat.channel("ideas", world.FORUM), chat.private_thread("Plans", ["ann"])
    await stop_as_if(bot, 3 * HOUR)
    post = await chat.forum_post(forum, "Dark mode", f"<@{world.BOT}> is it planned?")
    await chat.mention("in private", thread=private)
    await chat.say(f"<@&{world.ROLE}> by role")
    for thread in (post.thread, private):
        chat.world.channels[thread]["thread_metadata"]["archived"] = True
    await restart(bot)
    assert sorted(questions(bot)) == ["Dark mode —\nis it planned?", "by role", "in private"]


async def test_a_first_start_answers_nothing_old_and_nor_does_the_next(bot, tmp_path):
    await bot.stop()
    await bot.chat.mention("before it was installed")
    await bot.chat.direct("before it was installed")
    await restart(bot, FOOTNOTE_DATA_DIR=tmp_path / "new")
    await restart(bot)
    await bot.does(bot.chat.direct("now"))
    assert questions(bot) == ["now"]


async def test_a_question_is_found_behind_days_of_chatter(bot):
    await stop_as_if(bot, 3 * DAY)
    if not on_discord(bot):
        bot.chat.workspace.page_size = 100
    plant_mention(bot, "already history", ago=4 * DAY)
    plant_mention(bot, "on Friday", ago=2 * DAY)
    for number in range(250):
        bot.chat.plant("chatter", ago=DAY - number)
    await restart(bot)
    assert questions(bot) == ["on Friday"]


async def test_every_thread_with_a_new_message_is_read_however_many_were_active(bot, monkeypatch):
    monkeypatch.setattr(catch_up, "MOST_REVISITED", 0)
    asked = [await bot.ask("first", channel=room) for room in ("north", "south")]
    await bot.stop()
    for question in asked:
        await bot.chat.say("missed", thread=question.thread)
    await restart(bot)
    assert [answered(bot, question) for question in asked] == [["first", "missed"]] * 2


async def test_threads_with_missed_questions_are_read_before_those_that_may_only_hold_edits(one_bot):
    bot = one_bot
    asked = [await bot.ask("first", channel=room) for room in ("north", "east", "south")]
    await bot.stop()
    await bot.chat.say("missed", thread=asked[0].thread)
    bot.chat.calls.clear()
    await restart(bot)
    read = [call.arguments["ts"] for call in bot.chat.calls if call.method == "conversations.replies"]
    assert read == [asked[0].id, asked[2].id, asked[1].id]


async def test_a_thread_that_begins_before_the_messages_that_are_read_is_read_by_itself(one_bot, monkeypatch):
    monkeypatch.setattr(catch_up, "MOST_REVISITED", 0)
    monkeypatch.setattr(slack_backlog, "FEWEST_OLDER", 2)
    bot, question = one_bot, await one_bot.ask("first")
    for _ in range(6):
        bot.chat.plant("chatter")
    bot.chat.workspace.page_size = 3
    await stop_heard_until_now(bot)
    await bot.chat.say("missed", thread=question.thread)
    await restart(bot)
    assert answered(bot, question) == ["first", "missed"]


async def test_a_restart_in_the_middle_of_catching_up_loses_nothing(bot):
    await stop_as_if(bot, 2 * HOUR)
    plant_mention(bot, "missed", ago=HOUR)
    fail_history(bot, 1000)
    await bot.start()
    question = await bot.hears(bot.chat.mention("live"))
    await until(lambda: bot.answers(question))
    mend(bot)
    await restart(bot)
    assert questions(bot) == ["live", "missed"]


async def test_a_new_message_waits_while_its_threads_history_cannot_be_read(bot):
    question = await bot.ask("first")
    await bot.stop()
    await bot.chat.say("second", thread=question.thread)
    fail_history(bot, 1000)
    await bot.start()
    third = await bot.hears(bot.chat.mention("third", thread=question.thread))
    assert questions(bot) == ["first"] and (on_discord(bot) or not bot.chat.acknowledged(third))
    mend(bot)
    await bot.idle()
    assert answered(bot, question) == ["first", "second", "third"]


async def test_history_that_stays_out_of_reach_does_not_silence_a_thread(bot, monkeypatch):
    monkeypatch.setattr(catch_up, "ORDER_SECONDS", 0)
    question = await bot.ask("first")
    fail_history(bot, 1000)
    await bot.start()
    await bot.chat.say("second", thread=question.thread)
    await until(lambda: len(bot.answers(question)) == 2)


async def test_a_question_that_could_not_be_stored_is_taken_from_history_though_it_never_comes_again(one_bot):
    bot, inbox = one_bot, one_bot.services.inbox
    bot.chat.server.retry_seconds = 3600

    async def refuse(*_):
        raise StoreError("It is down.")

    inbox.has_seen = refuse
    question = await bot.hears(bot.chat.mention("first"))
    await until(lambda: len(bot.heard) == 2)
    del inbox.has_seen
    await bot.follow(question, "second")
    assert answered(bot, question) == ["first", "second"]


async def test_a_follow_up_that_comes_before_its_resent_question_is_answered_after_it(one_bot, monkeypatch):
    bot, server = one_bot, one_bot.chat.server
    sockets, server.sockets = server.sockets, []
    question = await bot.chat.mention("first")
    server.sockets = sockets
    await bot.follow(question, "second")
    monkeypatch.setattr(catch_up, "LATE_SECONDS", 0)
    await bot.does(bot.chat.redeliver(question))
    assert answered(bot, question) == ["first", "second"]


async def test_a_new_mention_keeps_its_leave_to_search_while_its_thread_is_caught_up_on(one_bot):
    bot, question = one_bot, await one_bot.ask("first")
    bot.chat.server.gates["users.conversations"] = listing = asyncio.Event()
    await bot.start()
    stored, put = [], bot.services.inbox.put
    bot.services.inbox.put = lambda lane, message: stored.append(message) or put(lane, message)
    await bot.hears(bot.chat.mention("second", thread=question.thread))
    listing.set()
    await bot.idle()
    assert [message.route.startswith("action_token") for message in stored] == [True]


async def test_a_question_that_was_sent_and_edited_in_the_gap_is_answered_once_as_it_now_reads(bot):
    await bot.stop()
    question = await bot.chat.mention("frist")
    await bot.chat.say("second", thread=question.thread)
    await bot.chat.edit(question, "first")
    await restart(bot)
    assert answered(bot, question) == questions(bot) == ["first", "second"]


async def test_an_edit_and_a_deletion_in_the_gap_are_followed(bot):
    edited = await bot.ask("what is a quince")
    kept = await bot.ask("first")
    deleted = await bot.follow(kept, "my password is medlar")
    deleted_first = await bot.ask("my other password is loquat")
    await stop_heard_until_now(bot)
    await bot.chat.edit(edited, "what is a pear")
    for sent in (deleted, deleted_first):
        await bot.chat.delete(sent)
    await restart(bot)
    stored = await bot.stored()
    assert answered(bot, edited) == ["what is a pear"]
    assert "medlar" not in stored and "loquat" not in stored and "Answer to first" in stored


async def test_a_remark_that_was_read_and_then_deleted_in_the_gap_leaves_memory(bot):
    start = await bot.does(bot.chat.say("Lunch at noon?", user="bob"))
    remark = await bot.follow(start, "the door code is medlar", user="cat")
    await bot.ask("sum this up", thread=start.thread)
    assert "medlar" in await bot.stored()
    await bot.stop()
    await bot.chat.delete(remark)
    await restart(bot)
    stored = await bot.stored()
    assert "medlar" not in stored and "Lunch at noon?" in stored


async def test_what_history_does_not_show_is_not_taken_as_deleted(bot):
    chat, question = bot.chat, await bot.ask("first")
    await bot.follow(question, "second")
    if on_discord(bot):
        await bot.does(chat.slash("ask", thread=question.thread, question="by command"))
    else:
        await chat.shortcut(question)
    await until(lambda: len(bot.answers(question)) == 3)
    await bot.idle()
    answers = (await bot.stored()).count("\nanswer:")
    await restart(bot)
    if on_discord(bot):
        chat.world.denied[chat.general] = world.HISTORY
    else:
        await chat.set_up("general", joined=False)
    await restart(bot)
    assert (await bot.stored()).count("\nanswer:") == answers == 3


async def test_support_posts_from_before_it_joined_a_channel_are_left_alone(one_bot, tmp_path):
    bot, chat = one_bot, one_bot.chat
    await bot.stop()
    await chat.say("How do I log in?", channel="help")
    await chat.mention("are you here?", channel="help")
    joined = chat.plant("has joined the channel", "help")
    chat.workspace.threads[joined.thread[0], ""][joined.id] |= {"subtype": "channel_join", "user": BOT_USER}
    await bot.with_channel(tmp_path, "help", "support = true")
    await bot.idle()
    assert questions(bot) == ["are you here?"]


async def test_an_app_without_the_scope_to_list_direct_messages_reads_those_that_it_knows(one_bot, caplog):
    bot = one_bot
    await bot.does(bot.chat.direct("first"))
    await bot.stop()
    bot.chat.server.scopes.remove("im:read")
    await bot.chat.direct("second")
    await bot.chat.mention("third")
    await restart(bot)
    assert sorted(questions(bot)) == ["first", "second", "third"] and "Add im:read" in caplog.text


async def test_a_backup_that_is_restored_answers_nothing_again_but_the_last_hour(one_bot, tmp_path, monkeypatch):
    bot = one_bot
    await bot.ask("first")
    await stop_as_if(bot, DAY)
    await export_backup(Settings(), tmp_path / "backup")
    plant_mention(bot, "answered after the backup", ago=2 * HOUR)
    await bot.chat.mention("during the move")
    monkeypatch.setenv("FOOTNOTE_DATA_DIR", str(tmp_path / "new"))
    await import_backup(Settings(), tmp_path / "backup")
    await restart(bot)
    assert questions(bot) == ["first", "during the move"]


async def test_the_restart_that_upgrades_from_the_last_release_loses_nothing(discord_bot):
    bot, records, now = discord_bot, discord_bot.services.records, time.time()
    await bot.idle()
    thread = ThreadId("discord", "", bot.chat.world.channel(bot.chat.user_id("ann"), world.DM))
    await records.of(ACTIVE, "heard", "discord").delete()
    await records.of(ACTIVE, "discord", int(now // HOUR)).put({f"{now - 1:.3f} {thread.key}": encode(thread)})
    await bot.stop()
    await bot.chat.direct("direct")
    await bot.chat.mention("mention")
    await restart(bot)
    assert sorted(questions(bot)) == ["direct", "mention"]


async def test_forget_me_erases_the_note_of_a_direct_conversation(bot):
    sent = await bot.does(bot.chat.direct("hello"))
    await bot.does(bot.chat.direct("hello", user="bob"))
    for word in ("forget me", "confirm"):
        await bot.does(bot.chat.direct(word))
    noted = str([await record.read() for record in await bot.services.records.all(ACTIVE)])
    assert bot.chat.user_id("bob") in noted and bot.chat.user_id("ann") not in noted and sent.id not in noted


async def test_a_question_that_is_over_a_week_old_is_still_answered(bot):
    await stop_as_if(bot, 10 * DAY)
    sent = plant_mention(bot, "what is the weather today?", ago=9 * DAY)
    await restart(bot)
    [answer] = bot.chat.posts(sent.id if on_discord(bot) else sent.thread)
    assert "Answer to what is the weather today?" in answer.text


async def test_a_correction_that_was_sent_while_nobody_listened_is_saved_and_marks_its_answer(bot):
    bot.chat.make_moderator("erin")
    question = await bot.ask("first")
    await bot.stop()
    await bot.chat.say("correct: It is the second.", thread=question.thread, user="erin")
    await bot.start()
    await until(lambda: any("team answer 1" in text for text in bot.texts(question)))
    assert "Corrected" in str(bot.answers(question)[0].payload) + bot.texts(question)[0]
