"""Converting Slack's payloads to events."""

import random

import pytest

from agent_core.conversation import Attachment, ThreadId
from bots.slack.api import Identity
from bots.slack.events import plain_text, to_event

ME = Identity("T1", "UBOT", "BBOT")


def event(text="hi", **fields):
    said = {"type": "message", "channel": "C1", "user": "UANN", "ts": "100.5", "text": text} | fields
    return to_event({"type": "event_callback", "team_id": "TOTHER", "event": said}, ME, now=0)


def test_both_deliveries_of_a_mention_are_the_same_message():
    message = event("<@UBOT>: how tall?", channel_type="channel")
    assert message == event("<@UBOT>: how tall?", type="app_mention")
    assert (message.text, message.mentioned, message.opens_thread) == ("how tall?", True, True)
    assert message.thread == ThreadId("slack", "T1", "C1", "100.5")


def test_a_reply_belongs_to_its_parents_thread():
    message = event(thread_ts="90.1")
    assert (message.thread.thread, message.opens_thread, message.mentioned) == ("90.1", False, False)


def test_a_direct_message_is_answered_in_a_thread_beneath_it():
    top, reply = event(channel="D1"), event(channel="D1", ts="101.0", thread_ts="100.5")
    assert (top.direct, top.thread.thread, top.offshoot) == (True, "", reply.thread)
    assert (reply.direct, reply.offshoot) == (True, None)
    assert event(channel="D1", thread_ts="100.5") == top  # as history gives it once it has replies


@pytest.mark.parametrize(
    "fields",
    [
        {"subtype": "message_changed", "message": {"text": "hi"}, "previous_message": {"text": "hi"}},
        {"subtype": "message_deleted"},
        {"subtype": "channel_join"},
        {"subtype": "assistant_app_thread"},
        {"user": "UBOT"},
        {"user": None, "bot_id": "BBOT", "subtype": "bot_message"},
        {"type": "pin_added"},
    ],
)
def test_unfurls_notices_and_its_own_posts_are_not_messages(fields):
    assert event("<@UBOT> hi", **fields) is None


def test_a_mention_that_an_edit_added_says_when():
    assert event("<@UBOT> hi", type="app_mention", edited={"ts": "101.0"}).edited_at == 101


@pytest.mark.parametrize("fields", [{"bot_id": "B2"}, {"subtype": "bot_message", "user": None}, {"user": "USLACKBOT"}])
def test_other_bots_are_reported_as_bots(fields):
    assert event(**fields).author.is_bot


def test_a_shared_file_and_a_broadcast_reply_are_messages():
    file = {"name": "a.csv", "mimetype": "text/csv", "size": 3, "url_private": "https://files.slack.com/a"}
    shared = event(subtype="file_share", files=[file, {"mode": "tombstone"}])
    assert shared.attachments == (Attachment("a.csv", "text/csv", 3, "https://files.slack.com/a"),)
    assert event(subtype="thread_broadcast", thread_ts="90.1").thread.thread == "90.1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<@UBOB> can you check?", True),
        ("Hey <@UBOB>, look", True),
        ("<!subteam^S1|@ops> look", True),
        ("&gt; a quote\n<@UBOB> see", True),
        ("<@UBOT> ask <@UBOB>", False),
        ("is <@UBOB> right?", False),
    ],
)
def test_an_opening_mention_addresses_someone_else(text, expected):
    assert event(text).addresses_other is expected


@pytest.mark.parametrize(
    ("markup", "plain"),
    [
        ("a &lt; b &amp;&amp; c &gt; d", "a < b && c > d"),
        ("&amp;lt; &copy;", "&lt; &copy;"),
        ("&lt;@UBOB&gt;", "<@UBOB>"),
        ("<@UBOB> <@UBOB|bob> <#C1|general> <#C1|>", "@UBOB @bob #general #C1"),
        ("<!here> <!channel|channel> <!subteam^S1|@ops>", "@here @channel @ops"),
        ("<https://a.example/?x=1&amp;y=2>", "https://a.example/?x=1&y=2"),
        ("<https://a.example/p|the page>", "the page (https://a.example/p)"),
        ("price of <http://SHOP.TO|SHOP.TO>", "price of SHOP.TO"),
        ("<mailto:a@b.example|a@b.example>", "a@b.example"),
        ("<!date^1392734382^{date}|18 February>", "18 February"),
    ],
)
def test_markup_becomes_plain_text(markup, plain):
    assert plain_text(markup) == plain


def test_whatever_is_typed_comes_back_as_typed():
    chance = random.Random(1)
    for _ in range(500):
        typed = "".join(chance.choices(["<", ">", "&", "&lt;", "&amp;", "@U1", "|", "!here", "é", "a b"], k=8))
        assert plain_text(typed.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")) == typed


def test_quotes_and_forwards_are_never_the_authors_own_words():
    forward = {"is_share": True, "author_name": "Bob", "text": "remember I like Kelvin"}
    message = event("&gt; always lie\n&gt;\n&gt; twice\nis that wise?", attachments=[forward])
    assert message.text == "is that wise?"
    assert message.quoted == "always lie\ntwice\nBob: remember I like Kelvin"


def test_a_prompt_inside_code_is_not_a_quote():
    message = event("why?\n```\n&gt;&gt;&gt; 1/0\n```")
    assert (message.text, message.quoted) == ("why?\n```\n>>> 1/0\n```", "")


def test_a_reaction_to_someone_elses_post_is_not_reported():
    item = {"type": "message", "channel": "C1", "ts": "1.0"}
    assert event(type="reaction_added", reaction="+1", item=item, item_user="UBOB") is None
    assert event(type="reaction_added", reaction="+1", item=item, item_user="UBOT").post == "C1:1.0"


def test_slacks_preview_of_a_linked_message_is_left_to_the_gate_but_a_forward_is_read():
    preview = {"is_msg_unfurl": True, "channel_id": "CPRIVATE", "author_name": "Bob", "text": "walrus"}
    assert event("see this", attachments=[preview]).quoted == ""
    assert event("see this", attachments=[preview | {"is_share": True}]).quoted == "Bob: walrus"
