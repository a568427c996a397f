"""Files and long answers."""

import threading
from contextlib import suppress

import pytest

from agent_core.conversation import Audience, File, PlatformBusy, Reply, Source, Thought
from agent_core.runtime.replies.delivery import deliver
from agent_core.runtime.replies.long_answers import fit_for_chat
from bots.discord.render import final_posts
from bots.markdown.size_limits import run_layout
from tests.bots.discord.test_showing import Turn
from tests.standins.discord import world

TABLE = File("销售 Q3\r\n.csv", b"region,total\nNorth,4\n", "text/csv")


@pytest.fixture
async def turn(chat, platform, inbox):
    return Turn(chat, platform, await inbox.next(chat.mention("Sum it")))


@pytest.mark.parametrize("audience", [Audience.THREAD, Audience.PRIVATE])
async def test_a_file_is_shown_once_through_retries(chat, turn, audience):
    chat.fail(500, after_effect=True)
    for _ in range(2):
        await deliver(turn.again(audience), Reply("Done.", files=(TABLE,)))
    (post,) = chat.posts(turn.thread) + chat.private_posts("ann")
    assert post.files == [("销售-Q3-.csv", None, TABLE.data)]


async def test_files_past_the_limits_are_named_and_the_rest_are_sent(chat, turn):
    sizes = {"huge.csv": 11, "a.csv": 9, "b.csv": 9, "c.csv": 9}
    await turn.display.update(Reply("Done.", files=tuple(File(name, bytes(mb << 20)) for name, mb in sizes.items())))
    assert list(chat.files(chat.posts(turn.thread))) == ["a.csv", "b.csv"]
    assert "huge.csv: it is over the limit of 10 MB" in turn.texts[0]
    assert "c.csv: a message holds 10 files and 24 MB" in turn.texts[0]


async def test_a_file_that_may_not_be_attached_is_posted_as_text(chat, turn):
    chat.world.denied[chat.general] = world.ATTACH
    await turn.display.update(Reply("Done.", files=(TABLE,)))
    assert "```\nregion,total\nNorth,4\n```" in turn.texts[0] and "is not attached" in turn.texts[0]


POSTS = r"POST /channels/\d+/messages$"
WORDS = [f"word{number}x" for number in range(4000)]


def assert_whole_as_text(posts):
    text = "\n".join(post.text for post in posts)
    assert [word for word in text.split() if word.endswith("x")] == WORDS
    assert "answer.md" not in text and not any(post.files for post in posts)
    assert "did not take my upload" in text


@pytest.mark.parametrize("abridged", [True, False])
async def test_a_long_answer_that_may_not_be_attached_is_posted_whole_once(chat, platform, turn, abridged):
    chat.world.denied[chat.general] = world.ATTACH
    reply = fit_for_chat(Reply(" ".join(WORDS)), platform) if abridged else Reply(" ".join(WORDS))
    await turn.display.update(Reply("word0x", draft=True))
    for display in (lambda: turn.display, turn.again):
        await display().update(reply)
        assert_whole_as_text(chat.posts(turn.thread))


@pytest.mark.parametrize("audience", [Audience.THREAD, Audience.PRIVATE])
@pytest.mark.parametrize(("status", "code", "times"), [(413, 40005, 1), (400, 50045, 1), (0, 0, 6)])
async def test_an_upload_that_is_refused_or_keeps_failing_is_posted_as_text(
    chat, platform, turn, audience, status, code, times
):
    chat.fail(status, times, code=code, on=POSTS)
    display = turn.again(audience)
    for _ in range(times):
        with suppress(PlatformBusy):
            await display.update(fit_for_chat(Reply(" ".join(WORDS)), platform))
    assert_whole_as_text(chat.posts(turn.thread) + chat.private_posts("ann"))


async def test_an_outage_costs_no_upload(chat, turn):
    chat.fail(503, times=8, on=POSTS)
    for _ in range(9):
        with suppress(PlatformBusy):
            await turn.display.update(Reply("Done.", files=(TABLE,)))
    assert list(chat.files(chat.posts(turn.thread)).values()) == [TABLE.data]


def test_a_source_with_no_address_keeps_its_title():
    (post,) = final_posts(Reply("4 [1].", sources=(Source("q3_sales.csv: SELECT *", "", number=1),)))
    assert post.content.endswith(r"-# [1] q3\_sales.csv: SELECT \*")


@pytest.mark.parametrize(
    "reply",
    [
        Reply("word " * 80_000 + "END"),
        Reply("| a | b |\n|---|---|\n" + "| row | 1 |\n" * 20_000 + "| END | 2 |"),
        Reply("Short.", sources=tuple(Source("END", f"https://example.com/{n}", number=n) for n in range(1, 1200))),
        Reply("Short.", trace=(Thought("END " * 50),) * 300),
    ],
    ids=["line", "table", "sources", "trace"],
)
def test_a_huge_answer_is_15_messages_at_most_with_the_whole_attached(reply):
    posts = final_posts(reply)
    assert len(posts) <= 15
    assert "too long to show in full" in posts[-1].content
    (whole,) = posts[-1].uploads
    assert reply.text.encode() in whole.data
    assert b"END" in whole.data


async def test_a_long_reply_is_laid_out_off_the_event_loop():
    assert await run_layout(lambda _: threading.current_thread(), Reply("x" * 5000)) is not threading.current_thread()
