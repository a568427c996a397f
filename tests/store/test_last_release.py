"""What release 0.2.0 stored must still work: its SQLite file, its Redis dump and its backup.

That release's real bot wrote the samples, and samples/__main__.py holds the conversation. These tests start this bot on
them, and look only at what the chat shows and what the model is asked.
"""

import json
import re
import time
from pathlib import Path

import pytest

from agent_core.settings import Settings
from agent_core.store import open_storage
from tests.features.research.scripts import TOOLS, researching, role_of
from tests.retrieval.conftest import embedder, model_folder  # noqa: F401
from tests.standins.loopback import until
from tests.standins.model import Use
from tests.standins.slack import Sent
from tests.standins.slack.workspace import Post
from tests.store.released import as_the_store

SAMPLES = Path(__file__).with_name("samples") / "release-0.2.0"
WRITTEN_ON = {"footnote.db": "sqlite", "dump.rdb": "redis", "backup.jsonl": "redis"}
MINUTES = b"The launch was moved to 14 March. Priya owns the checklist."
DAY = 86_400


def model_reply(asked):
    if role_of(asked):
        return researching(["alder bridge"])(asked)
    if "Birch" in asked.question:
        return "The Birch tunnel opened in 1958 [1]." if asked.results else Use("archive", query="birch tunnel")
    if "checklist" in asked.question:
        return f"New answer: {asked.results[0]}" if asked.results else Use("read_file", name="minutes.txt")
    return f"New answer to {asked.question}"


class Upgraded:
    """The bot, with the old release's data in its store and the old conversation in its Slack."""

    def __init__(self, bot, facts, monkeypatch):
        self.bot, self.slack, self._monkeypatch = bot, bot.chat, monkeypatch
        self.helpers = self.slack.role("helper")  # the user group that support posts are handed over to
        self.threads = {name: Sent(ts, (channel, ts)) for name, (channel, ts) in facts["threads"].items()}
        self.old_posts = [Post(**fields) for fields in facts["posts"]]
        workspace = self.slack.workspace
        for message in facts["messages"]:
            workspace.threads[message["channel"], message.get("thread_ts", "")][message["ts"]] = message
        for post in self.old_posts:
            workspace.threads[post.thread][post.ts] = workspace.own[post.channel, post.ts] = post

    async def serve_old_file(self):
        """The store has the file's address on the old Slack stand-in. Give it this one's port, and change no more."""
        self.slack.server.downloads["F0"] = ("text/plain", MINUTES)
        async with open_storage(Settings()) as (store, _):
            for key in [key async for key in store.keys("")]:
                for field, text in (await store.read(key)).items():
                    if (moved := re.sub(r"http://127\.0\.0\.1:\d+(?=/files/)", self.slack.url, text)) != text:
                        await store.put(key, {field: moved}, 30 * DAY)

    def set_clock(self, moment):
        started = time.monotonic()
        self._monkeypatch.setattr(time, "time", lambda: moment + time.monotonic() - started)

    def new_posts(self, words=""):
        return [post for post in self.slack.workspace.own.values() if post not in self.old_posts and words in post.text]

    def replies(self, name):
        return [post for post in self.new_posts() if post.thread == self.threads[name].thread]

    def place_of(self, post):
        """A channel's name or "DM to ann", and the name of the thread if it is in one."""
        names = self.slack.workspace.names
        where = f"DM to {names['U' + post.channel[1:]]}" if post.channel[0] == "D" else names[post.channel]
        threads = {sent.thread: name for name, sent in self.threads.items()}
        return f"{where}, in {threads.get(post.thread, 'another thread')}" if post.thread_ts else where

    def only_post(self, words):
        [post] = self.new_posts(words)
        return post

    def requests(self, words):
        return [asked for asked in self.bot.asked if words in asked.question]

    async def say(self, text, thread, user="ann"):
        """Mention the bot in one of the old threads, and return all that this person is shown in reply."""
        sent = self.threads[thread]
        before = self.bot.seen_by(user, sent)
        await self.bot.ask(text, thread=sent.thread, user=user)
        return "\n".join(post.text for post in self.bot.seen_by(user, sent) if post not in before)


@pytest.fixture(params=WRITTEN_ON)
async def upgraded(request, one_bot, tmp_path, monkeypatch, model_folder):  # noqa: F811
    """It starts at the moment when the sample was made, and has dealt with all that was waiting."""
    await one_bot.stop()
    slack, facts = one_bot.chat, json.loads((SAMPLES / "facts.json").read_text())
    upgraded = Upgraded(one_bot, facts[WRITTEN_ON[request.param]], monkeypatch)
    upgraded.set_clock(facts["made_at"])

    await slack.set_up("general", ["ann", "bob"])
    support = await slack.set_up("help", ["ann", "bob", "helper"])
    (tmp_path / "channels.toml").write_text(f'[{support}]\nsupport = true\nhandover = "{upgraded.helpers}"\n')
    (tmp_path / "archive.py").write_text(TOOLS)
    async with as_the_store(SAMPLES / request.param, tmp_path, monkeypatch):
        await upgraded.serve_old_file()
        one_bot.script = model_reply
        await one_bot.start(
            FOOTNOTE_CHANNELS_FILE=tmp_path / "channels.toml",
            FOOTNOTE_TOOL_MODULES=tmp_path / "archive.py",
            FOOTNOTE_ADMINS=slack.user_id("ann"),
            FOOTNOTE_EMBEDDING_MODEL=model_folder,
        )
        await one_bot.idle()
        assert all(upgraded.helpers in ping for ping in slack.pings)
        slack.pings.clear()  # the handover's; any later ping fails the test
        yield upgraded
        await one_bot.stop()


async def test_each_waiting_question_is_answered_in_its_thread(upgraded):
    [follow_up], [interrupted] = upgraded.replies("sums"), upgraded.replies("interrupted")
    assert (follow_up.text, follow_up.buttons) == ("New answer to Now divide that by 8", ["good", "bad"])
    assert interrupted.text == "New answer to How tall is the lighthouse?"
    [asked] = upgraded.requests("Now divide")
    assert "It is 2,461,832." in asked.texts("assistant") and "461" in asked.texts("tool")[0]
    assert "short answers" in asked.prompt and "Bergen" in asked.prompt

    report = upgraded.replies("research")
    assert "The Alder bridge opened in 1931 [1]." in report[0].text
    assert "report.md" in upgraded.slack.files(report)


async def test_a_waiting_support_post_gets_a_sourced_answer_or_a_handover(upgraded):
    [answer], [handover] = upgraded.replies("support"), upgraded.replies("unanswerable")
    assert "opened in 1958 [1]" in answer.text and answer.buttons == ["good", "bad", "solved", "person"]
    assert upgraded.helpers in handover.text and "Can you help?" in handover.text
    assert "New answer" not in handover.text
    assert upgraded.replies("handover") == []
    assert "called someone already" in await upgraded.say("I need a person", "handover", user="bob")


async def test_each_waiting_reminder_and_briefing_arrives_once_where_it_belongs(upgraded):
    ferns, shed, pollen, roadworks = map(upgraded.only_post, ("ferns", "shed", "pollen", "roadworks"))
    assert (ferns.text, upgraded.place_of(ferns)) == ("Reminder: to water the ferns", "DM to ann")
    assert (shed.text, upgraded.place_of(shed)) == ("Reminder from ann: to lock the shed", "general, in shed")
    assert not upgraded.requests("ferns") and not upgraded.requests("shed")
    assert pollen.text == "New answer to Brief me on this: pollen\nYour briefing on “pollen”"
    assert roadworks.text == "New answer to Brief me on this: roadworks\nann's briefing on “roadworks”"
    assert (upgraded.place_of(pollen), upgraded.place_of(roadworks)) == ("DM to ann", "general")
    assert not upgraded.new_posts("tides") and not upgraded.new_posts("ferries")  # the old release had sent these


async def test_the_stored_schedules_come_due_the_next_day(upgraded):
    await upgraded.bot.stop()
    upgraded.old_posts += upgraded.new_posts()
    upgraded.set_clock(time.time() + DAY)
    await upgraded.bot.start()
    await until(lambda: len(upgraded.new_posts()) >= 6)
    await upgraded.bot.idle()
    places = {
        "Your briefing on “tides”": "DM to ann",
        "Your briefing on “pollen”": "DM to ann",
        "ann's briefing on “ferries”": "general",
        "ann's briefing on “roadworks”": "general",
        "Reminder: to renew the passport": "DM to ann",
        "Reminder from ann: to order toner": "general, in another thread",
    }
    assert {words: upgraded.place_of(upgraded.only_post(words)) for words in places} == places


async def test_a_reply_goes_on_from_an_answered_briefing_or_a_threads_file(upgraded):
    for topic, user in ("tides", "ann"), ("ferries", "bob"):
        [briefing] = [post for post in upgraded.old_posts if f"briefing on “{topic}”" in post.text]
        upgraded.threads[topic] = Sent(briefing.ts, upgraded.slack.under(briefing))
        await upgraded.bot.follow(upgraded.threads[topic], f"What about {topic} tomorrow?", user=user)
        assert [post.text for post in upgraded.replies(topic)] == [f"New answer to What about {topic} tomorrow?"]
        [asked] = upgraded.requests(f"{topic} tomorrow")
        assert f"Old answer to Brief me on this: {topic}" in asked.texts("assistant")
    assert "Priya owns the checklist" in await upgraded.say("Who owns the checklist?", "file")


async def test_the_commands_show_what_was_stored(upgraded):
    expected = {
        "why": ["8317 * 296"],
        "lessons": ["1. I like short answers"],
        "preferences": ["Home: Bergen", "Units: imperial", "Time zone: Europe/Oslo", "cold below 41 °F"],
        "briefings": ["1. tides, at", "2. ferries, at", "in #general", "5. Reminder to renew", "6. Reminder to order"],
        "stats": ["**13 questions**", "1 up, 0 down", "| calculate | 2 |", "| briefings | 2 |"],
        "gaps": ["**3 support posts**", "How do I get a parking permit?"],
    }
    for command, parts in expected.items():
        shown = await upgraded.say(command, "rated")
        assert [part for part in parts if part not in shown] == [], shown


async def test_the_rating_of_an_old_answer_can_be_changed(upgraded):
    await upgraded.bot.does(upgraded.slack.react(upgraded.slack.posts(upgraded.threads["rated"].thread)[0], "down"))
    assert "0 up, 1 down" in await upgraded.say("stats", "sums")


async def test_forget_me_erases_what_was_stored(upgraded):
    await upgraded.say("forget me", "sums")
    assert "3 lessons, 1 rating, 6 briefings, 8 questions" in await upgraded.say("confirm", "sums")
    for command, nothing in ("lessons", "None yet"), ("briefings", "None yet"), ("preferences", "Home: not set"):
        assert nothing in await upgraded.say(command, "sums")
    assert "no answer here" in await upgraded.say("why", "rated")
    stored = await upgraded.bot.stored()
    assert not re.search(r"(?<![\w.])8317\b", stored)  # by chance, a time or an id may hold these digits
    assert [word for word in ("Priya", "Bergen", "tides", "ferries", "passport") if word in stored] == []
    assert "parking permit" in stored  # that was bob's question
