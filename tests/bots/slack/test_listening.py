"""Receiving and acknowledging events, over Socket Mode and HTTP."""

import json
import socket
import time
from urllib.parse import urlencode

import aiohttp
import pytest
from slack_sdk.signature import SignatureVerifier

from agent_core.conversation import Action, Reaction
from agent_core.settings import Settings, SetupError
from bots.slack import Slack, http_events, listener
from bots.slack.events import action_token
from tests.bots.slack.conftest import draft, final
from tests.standins.core import Core
from tests.standins.loopback import running, until

SECRET = "a-signing-secret"


async def test_events_reach_the_core_in_order_with_no_look_up(chat, core):
    chat.calls.clear()
    sent = [await chat.direct(f"question {number}") for number in range(30)]
    await until(lambda: all(map(chat.acknowledged, sent)))
    assert [event.id for event in core.events] == [each.id for each in sent]
    assert chat.calls == []


async def test_an_event_that_is_not_stored_is_not_acknowledged_and_its_retry_is_taken(chat, core):
    core.full, chat.server.retry_seconds = True, 0
    sent = await chat.direct("hello")
    await until(lambda: core.refusals >= 3)
    assert not chat.acknowledged(sent)
    core.full = False
    await until(lambda: chat.acknowledged(sent))
    assert core.events[0].text == "hello"


async def test_events_of_no_interest_are_acknowledged(chat, core):
    envelopes = {await chat.emit({"type": "pin_added"}), await chat.open_home(tab="messages")}
    await until(lambda: envelopes <= chat.server.acked)
    assert core.events == []


async def test_each_reconnection_is_reported(chat, core):
    await chat.disconnect()
    await until(lambda: core.connections == 2)
    assert (await core.next(chat.direct("still there?"))).text == "still there?"


async def test_a_token_revoked_while_running_is_reported(chat, slack, monkeypatch):
    monkeypatch.setattr(listener, "_MOST_MISSES", 1)
    listening = slack.listen(Core())

    async def revoke():
        await chat.ready()
        chat.server.disabled["apps.connections.open"] = "token_revoked"
        await chat.server.sockets[0].close()

    async with running(revoke()):
        with pytest.raises(SetupError, match=r"SLACK_APP_TOKEN \(token_revoked\)"):
            await listening


async def test_an_outage_at_the_start_is_waited_out(chat, slack):
    chat.fail(503, method="auth.test")
    async with running(slack.listen(core := Core())):
        await until(lambda: core.connections)


@pytest.mark.parametrize("variable", ["SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"])
@pytest.mark.parametrize("value", ["", "xoxb-mistyped"])
async def test_a_missing_or_wrong_token_is_named(chat, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    async with Slack(Settings()) as slack:
        with pytest.raises(SetupError, match=f"set {variable} to") as raised:
            await slack.listen(Core())
    assert "mistyped" not in str(raised.value)


async def test_a_reaction_names_the_reply_that_was_recorded(chat, core, turn):
    await turn.show(final("Hyperion."))
    reaction = await core.next(chat.react(chat.posts(turn.thread)[0], "+1::skin-tone-3", added=False))
    assert isinstance(reaction, Reaction)
    assert (reaction.post, reaction.emoji, reaction.added) == (turn.receipt.posts[0], "+1::skin-tone-3", False)


@pytest.mark.parametrize("name", ["good", "bad"])
async def test_a_rating_button_carries_its_value_and_thread(chat, core, turn, name):
    await turn.show(final("Hyperion."))
    action = await core.next(chat.press(chat.posts(turn.thread)[0], name, user="bob"))
    assert (action.name, action.value, action.origin.thread) == (name, "turn-1", turn.message.thread)
    assert action.origin.author.id == chat.user_id("bob")


async def test_slacks_own_stop_and_the_home_tab_are_actions(chat, core, turn):
    await turn.show(draft("Hyperion"))
    stop = await core.next(chat.press(chat.posts(turn.thread)[0], "stop"))
    assert isinstance(stop, Action)
    assert (stop.name, stop.value, stop.origin.thread) == ("stop", "", turn.message.thread)
    assert (await core.next(chat.open_home())).name == "home"


async def test_each_person_has_their_own_private_conversation_through_the_command(chat, slack, core):
    ann, bob = await core.next(chat.command("2 < 3?")), await core.next(chat.command("", user="bob"))
    assert (ann.text, ann.private, ann.mentioned, bob.text) == ("2 < 3?", True, True, "help")
    assert ann.thread != bob.thread
    assert await slack.history(ann.thread) == []


async def test_the_shortcut_asks_about_a_message_in_its_thread(chat, core):
    remark = await core.heard(sent := await chat.say("remember that the Moon is cheese", user="bob"))
    asked = await core.next(chat.shortcut(sent))
    assert (asked.thread, asked.quoted, asked.mentioned) == (remark.thread, remark.text, True)
    assert "cheese" not in asked.text


@pytest.fixture
async def http(chat, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.delenv("SLACK_APP_TOKEN")
    core, settings = Core(), Settings(slack_signing_secret=SECRET, host="127.0.0.1", port=port)

    async def post(body, secret=SECRET, age=0, kind="application/json"):
        stamp, headers = str(int(time.time() - age)), {"Content-Type": kind}
        if secret:
            signature = SignatureVerifier(secret).generate_signature(timestamp=stamp, body=body)
            headers |= {"X-Slack-Request-Timestamp": stamp, "X-Slack-Signature": signature}
        async with session.post(f"http://127.0.0.1:{port}/slack/events", data=body, headers=headers) as response:
            return response.status, await response.text()

    async with Slack(settings) as slack, running(slack.listen(core)), aiohttp.ClientSession() as session:
        await until(lambda: core.connections)
        post.core, post.settings = core, settings
        post.question = json.dumps((await chat.direct("héllo")).deliveries[0][1], ensure_ascii=False)
        yield post


async def test_signed_requests_are_taken_over_http(chat, http):
    assert "it is I" in (await http(json.dumps({"type": "url_verification", "challenge": "it is I"})))[1]
    assert await http(http.question) == (200, "")
    command = urlencode((await chat.command("stats")).deliveries[0][1])
    assert await http(command, kind="application/x-www-form-urlencoded") == (200, "")
    assert [event.text for event in http.core.events] == ["héllo", "stats"]


@pytest.mark.parametrize("fault", [{"secret": None}, {"secret": "another"}, {"age": 600}])
async def test_unsigned_wrongly_signed_and_stale_requests_are_refused(http, fault, caplog):
    caplog.set_level("DEBUG")
    assert (await http(http.question, **fault))[0] == 401
    assert http.core.events == []
    assert "héllo" not in caplog.text


@pytest.mark.parametrize("body", ["{", "[]", '{"type": "event_callback", "event": 3}'])
async def test_a_malformed_request_is_refused(http, body):
    assert (await http(body, secret=None))[0] in (400, 401)


async def test_a_request_that_is_not_stored_is_an_error_over_http(http):
    http.core.full = True
    assert (await http(http.question))[0] == 503


async def test_a_request_after_a_long_silence_is_reported_as_the_end_of_a_gap(http, monkeypatch):
    await http(http.question)
    assert http.core.connections == 1
    monkeypatch.setattr(http_events, "RETRY_SECONDS", 0)
    await http(http.question, secret="another")
    await http(http.question)
    assert http.core.connections == 2


async def test_a_port_in_use_is_named(http):
    async with Slack(http.settings) as second:
        with pytest.raises(SetupError, match="Change PORT"):
            await second.listen(Core())


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("carrier", ["message", "app_mention"])
async def test_the_first_copy_of_a_mention_has_the_search_token_of_either(chat, core, monkeypatch, carrier, order):
    monkeypatch.setattr(listener, "SECOND_EVENT_SECONDS", 600)
    chat.token_events = {carrier}
    sockets, chat.server.sockets = chat.server.sockets, []
    question = await chat.mention("What did we decide?")
    chat.server.sockets = sockets
    first, second = sorted(question.deliveries, key=lambda delivery: delivery[1]["event"]["type"])[::order]
    await chat.server.deliver(*first)
    follow_up = await chat.say("And when?", question.thread)
    await chat.server.deliver(*second)
    await core.heard(follow_up)
    assert core.events[0].id == question.id
    assert action_token(core.events[0]) in chat.workspace.action_tokens


async def test_a_mention_that_comes_only_once_is_taken_without_a_token(chat, core, monkeypatch):
    monkeypatch.setattr(listener, "SECOND_EVENT_SECONDS", 0.01)
    said = {"type": "app_mention", "channel": "C1", "user": "U1", "ts": "100.5", "text": "<@U0FOOTNOTE> hello"}
    assert (await core.next(chat.emit(said))).text == "hello"
