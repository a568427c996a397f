"""Showing drafts and final replies on Slack."""

from dataclasses import replace

import pytest

from agent_core.conversation import Audience, Observation, Picture, Reply, Source, Thought, ToolCall, Unreachable
from bots.slack import stream
from tests.bots.slack.conftest import deliver, draft, final, methods
from tests.standins.core import Receipt

STATUS = "agents.sessions.setStatus"
SOURCE = Source("Hyperion (tree)", "https://en.wikipedia.org/wiki/Hyperion_(tree)", number=1)
CHART = Picture("forecast.png", b"\x89PNG", "Rain until noon")
TRACE = (
    Thought("I should look this up."),
    ToolCall("1", "wikipedia_search", {"query": "tallest tree"}, "Searching Wikipedia"),
    Observation("1", "wikipedia_search", "Hyperion, 116 m", 0.4),
)


async def ended(chat, turn):
    """The turn's one post, once nothing says that Footnote is at work."""
    await turn.display.close()
    (post,) = chat.posts(turn.thread)
    assert not chat.busy(turn.thread)
    assert (post.buttons, turn.receipt.posts) == (["good", "bad"], (post.id,))
    return post


async def test_a_quick_answer_is_a_sign_of_life_and_one_post(chat, turn):
    await turn.show(draft())
    assert chat.busy(turn.thread)
    await turn.show(final("Hyperion [1].", sources=(SOURCE,)))
    assert SOURCE.url in (await ended(chat, turn)).text
    assert methods(chat) == [STATUS, "chat.postMessage", STATUS]


@pytest.mark.parametrize("where", ["mention", "direct"])
async def test_a_slower_answer_is_streamed(chat, ask, where):
    turn = await ask(getattr(chat, where)("What is the tallest tree?"))
    await turn.show(draft(), draft("It is "), draft("It is "), draft("It is Hyperion"))
    assert [(post.text, post.streaming) for post in chat.posts(turn.thread)] == [("It is Hyperion", True)]
    await turn.show(final("It is Hyperion [1].", sources=(SOURCE,)))
    assert (await ended(chat, turn)).text.startswith("It is Hyperion [1].\n[1] ")
    assert methods(chat) == [STATUS, "chat.startStream", "chat.appendStream", "chat.stopStream"]


async def test_what_it_is_doing_shows_and_then_goes(chat, turn):
    await turn.show(draft(), draft(status="Searching Wikipedia"))
    assert chat.posts(turn.thread)[0].text == "Searching Wikipedia"
    await turn.show(draft("It is"), final("It is Hyperion."))
    assert (await ended(chat, turn)).text == "It is Hyperion."


@pytest.mark.parametrize("streamed", [True, False])
async def test_a_trace_has_each_thought_call_result_and_time(chat, turn, streamed):
    if streamed:
        await turn.show(draft(), draft(trace=TRACE[:2], status="Searching Wikipedia"))
    await turn.show(final("Hyperion.", trace=TRACE))
    post = await ended(chat, turn)
    for part in ("I should look this up.", 'wikipedia_search(query="tallest tree")', "Hyperion, 116 m (0.4 s)"):
        assert post.text.count(part) == 1
    assert [card["status"] for card in post.cards.values()] == (["complete"] * 2 if streamed else [])


async def test_a_final_that_differs_from_the_stream_replaces_it(chat, turn):
    await turn.show(draft(), draft("It is General Sherman"), final("Hyperion."))
    assert (await ended(chat, turn)).text == "Hyperion."
    assert "chat.postMessage" not in methods(chat)


async def test_a_draft_that_starts_again_goes_on_by_editing(chat, turn):
    await turn.show(draft(), draft("Let me think"), draft("It is"))
    assert [(post.text, post.buttons) for post in chat.posts(turn.thread)] == [("It is", ["stop"])]
    assert chat.workspace.sessions[turn.thread] == "processing"
    await turn.show(final("It is Hyperion."))
    assert (await ended(chat, turn)).text == "It is Hyperion."


@pytest.mark.parametrize("fault", ["closed", "stopped", "old", "large", "dropped", "deleted"])
async def test_nothing_is_lost_when_a_stream_cannot_go_on(chat, turn, fault, monkeypatch):
    await turn.show(draft(), draft("One"), draft("One two"))
    (post,), text = chat.posts(turn.thread), "One two three"
    match fault:
        case "closed":
            post.streaming = False
        case "stopped":
            await chat.stop(turn.thread)
        case "old":
            monkeypatch.setattr(stream, "LIFETIME", -1)
        case "large":
            text += " 樹" * 3000
        case "dropped":
            chat.fail(0, after_effect=True)
        case "deleted":
            chat.workspace.chat_delete(post.channel, post.ts)
    await turn.show(draft(text), draft(f"{text} four"))
    assert [(post.text, post.streaming) for post in chat.posts(turn.thread)] == [(f"{text} four", False)]
    await turn.show(final(f"{text} four five."))
    assert (await ended(chat, turn)).text == f"{text} four five."


@pytest.mark.parametrize("missing", [STATUS, "chat.startStream"])
async def test_a_workspace_without_a_feature_gets_posts_and_edits(chat, ask, missing):
    chat.server.disabled[missing] = "feature_disabled"
    for channel in ("one", "two"):
        turn = await ask(chat.mention("What is the tallest tree?", channel=channel))
        await turn.show(draft())
        assert chat.busy(turn.thread)
        await turn.show(draft(status="Searching"), draft("It is"))
        assert [post.text for post in chat.posts(turn.thread)] == ["It is"]
        await turn.show(final("It is Hyperion."))
        assert (await ended(chat, turn)).text == "It is Hyperion."
    assert methods(chat).count(missing) == 1


async def test_a_workspace_that_refuses_the_newer_blocks_gets_the_basic_ones(chat, turn):
    chat.fail("invalid_blocks")
    await turn.show(final("It is **Hyperion**."))
    assert (await ended(chat, turn)).text == "It is *Hyperion*."


async def test_a_ping_split_over_two_drafts_is_defused(chat, turn):
    await turn.show(draft(), draft("Hi <!chan"), draft("Hi <!channel> and @he"), final("Hi <!channel> and @here"))
    assert (await ended(chat, turn)).text.replace("\u200b", "") == "Hi <!channel> and @here"
    assert chat.pings == []


@pytest.mark.parametrize("length", [5000, 13_000, 45_000])
async def test_a_long_answer_arrives_whole_and_each_part_is_recorded(chat, turn, length):
    text = " ".join(f"w{number:08}" for number in range(length // 10))
    await turn.show(draft(), draft(text[:100]), draft(text[:-100]), final(text))
    posts = chat.posts(turn.thread)
    assert " ".join(post.text for post in posts) == text
    assert turn.receipt.posts == tuple(post.id for post in posts)


@pytest.mark.parametrize("drafts", [[], ["It is"], ["Well", "It is"]])
async def test_closing_without_an_answer_leaves_nothing_behind(chat, turn, drafts):
    await turn.show(draft(), *map(draft, drafts))
    await turn.display.close()
    assert (chat.posts(turn.thread), chat.busy(turn.thread)) == ([], False)


async def test_the_sign_ends_though_slack_fails_at_first(chat, turn):
    await turn.show(draft(), final("Hyperion."))
    chat.fail(502, method=STATUS)
    assert await ended(chat, turn)


@pytest.mark.parametrize("drafts", [[], [draft(), draft("It")]])
async def test_a_deleted_thread_is_unreachable(chat, turn, drafts):
    await turn.show(*drafts)
    chat.delete_thread(turn.thread)
    await turn.show(draft("It is"))
    with pytest.raises(Unreachable):
        await turn.show(final("It is Hyperion."))
    await turn.display.close()


async def test_a_later_final_edits_the_first(chat, turn):
    await turn.show(final("Run it?"), Reply("Approved."))
    assert [(post.text, post.buttons) for post in chat.posts(turn.thread)] == [("Approved.", [])]


@pytest.mark.parametrize("after_effect", [False, True])
async def test_a_chart_is_uploaded_once_and_can_be_rated(chat, turn, after_effect):
    chat.fail(500, method="files.complete", after_effect=after_effect)
    await turn.show(final("Rain.", pictures=(CHART,)))
    resumed = turn.taken_over()
    await resumed.show(final("Rain.", pictures=(CHART,)))
    answer, chart = chat.posts(turn.thread)
    assert chart.files == [("forecast.png", "image/png", CHART.data)]
    assert [upload["alt"] for upload in chat.workspace.uploads.values()] == ["Rain until noon"]
    assert resumed.receipt.posts == (answer.id, chart.id)


async def test_an_answer_says_so_when_its_chart_is_refused(chat, turn):
    chat.server.scopes.remove("files:write")
    await turn.show(final("Rain.", pictures=(CHART,)))
    assert (
        await ended(chat, turn)
    ).text == "Rain.\nSlack did not take my upload.\nThe chart “Rain until noon” is not attached."


@pytest.mark.parametrize("audience", [Audience.PRIVATE, Audience.ASIDE, Audience.DIRECT])
@pytest.mark.parametrize("in_thread", [False, True])
async def test_only_the_author_sees_a_private_reply(chat, slack, ask, audience, in_thread):
    turn = await ask()
    if in_thread:
        turn = await ask(chat.mention("why", thread=turn.thread))
    display = slack.show(turn.message, audience, Receipt("private"))
    for _ in range(2):
        await display.update(Reply("Your lessons"))
    (post,) = chat.private_posts("ann")
    assert (post.text, chat.posts(turn.thread)) == ("Your lessons", [])
    assert (post.thread == turn.thread) is (in_thread and audience is not Audience.DIRECT)


async def test_an_aside_about_an_answer_is_in_its_thread(chat, slack, turn):
    await turn.show(final("Hyperion."))
    await slack.show(turn.message, Audience.ASIDE, Receipt("aside")).update(Reply("What was wrong?"))
    assert [post.thread for post in chat.private_posts("ann")] == [turn.thread]


async def test_a_command_is_answered_privately_even_where_footnote_is_not_a_member(chat, core, ask):
    chat.workspace.closed[chat.channel_id()] = "not_in_channel"
    turn = await ask(chat.command("What is the tallest tree?"))
    await turn.show(draft(), draft("It is"))
    assert [post.text for post in chat.private_posts("ann")] == ["Thinking…"]
    await turn.show(final("Hyperion.", pictures=(CHART,)))
    answer, chart = chat.private_posts("ann")
    assert answer.text.startswith("Hyperion.")
    assert chart.files
    assert (await core.next(chat.press(answer, "bad"))).origin.private


async def test_a_private_reply_with_nowhere_to_go_is_sent_directly(chat, slack, ask):
    chat.workspace.closed[chat.channel_id()] = "not_in_channel"
    message = replace((await ask(chat.command("lessons"))).message, route="")
    await deliver(slack.show(message, Audience.THREAD, Receipt(message.key)), Reply("None yet."))
    assert [(post.text, post.ephemeral) for post in chat.private_posts("ann")] == [("None yet.", False)]


@pytest.mark.parametrize("member", [True, False])
async def test_the_shortcut_is_answered_in_the_thread_or_else_privately(chat, core, slack, member):
    await core.heard(remark := await chat.say("The Moon is cheese.", user="bob"))
    if not member:
        chat.workspace.closed[chat.channel_id()] = "not_in_channel"
    message = await core.next(chat.shortcut(remark))
    display = slack.show(message, Audience.THREAD, Receipt(message.key))
    await display.update(draft())
    await display.update(final("It is rock."))
    await display.close()
    assert [post.text for post in (chat.posts(remark.thread) if member else chat.private_posts("ann"))] == [
        "It is rock."
    ]


async def test_the_home_tab_is_published(chat, core, slack):
    opened = await core.next(chat.open_home())
    await slack.show(opened.origin, Audience.HOME, Receipt("home")).update(Reply("**Lessons**\n\n1. Short answers"))
    assert chat.home().text == "*Lessons*\n\n1. Short answers"
