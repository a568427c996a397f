"""Files, long answers and private replies."""

import pytest

from agent_core.conversation import Audience, File, Reply, Source
from agent_core.features.research.plan import Plan
from agent_core.features.research.report import as_report
from agent_core.runtime.replies.long_answers import as_text, fit_for_chat
from bots.slack import Slack
from tests.bots.slack.conftest import draft, final, methods
from tests.bots.slack.test_showing import CHART, TRACE, ended
from tests.standins.slack.rules import MARKDOWN

TABLE = File("sales.csv", b"region,total\nNorth,4\n", "text/csv")


@pytest.mark.parametrize("after_effect", [False, True])
async def test_a_file_is_shown_once_through_retries(chat, turn, after_effect):
    chat.fail(500, method="files.complete", after_effect=after_effect)
    for attempt in (lambda: turn, turn.taken_over):
        await attempt().show(final("Done.", files=(TABLE,), pictures=(CHART,)))
    _, shared = chat.posts(turn.thread)
    assert chat.files([shared]) == {"forecast.png": CHART.data, "sales.csv": TABLE.data}


async def test_files_that_slack_would_refuse_are_named(chat, turn):
    await turn.show(final("Done.", files=(File("none.csv", b""), *(File(f"{n}.csv", b"1") for n in range(11)))))
    answer, shared = chat.posts(turn.thread)
    assert len(shared.files) == 10
    assert "none.csv: it is empty" in answer.text
    assert "10.csv: a message holds 10 files" in answer.text


async def test_a_private_file_goes_by_direct_message(chat, ask):
    turn = await ask(chat.command("sum it"))
    await turn.show(final("Done.", files=(TABLE,)))
    await turn.taken_over().show(final("Done.", files=(TABLE,)))
    answer, shared = chat.private_posts("ann")
    assert answer.text == "Done.\nI am sending the file to you by direct message."
    assert (shared.channel[0], chat.files([shared])) == ("D", {"sales.csv": TABLE.data})


async def test_the_asker_is_told_once_of_a_private_file_that_is_refused(chat, ask):
    chat.server.disabled["files.completeUploadExternal"] = "file_uploads_disabled"
    turn = await ask(chat.command("sum it"))
    await turn.show(final("Done.", files=(TABLE,)))
    await turn.taken_over().show(final("Done.", files=(TABLE,)))
    _, rest = chat.private_posts("ann")
    assert "region,total\nNorth,4" in rest.text and "sales.csv is not attached, so its text is above." in rest.text


WORDS = [f"word{number}x" for number in range(3000)]
SOURCE = Source("Atlas", "https://example.com/atlas", number=1)
LONG = fit_for_chat(final(" ".join(WORDS), sources=(SOURCE,), notes=("Check the date.",)), Slack)


def assert_whole_as_text(posts):
    text = "\n".join(post.text for post in posts)
    assert [word for word in text.split() if word.endswith("x")][-len(WORDS) :] == WORDS
    assert SOURCE.url in text and "Check the date." in text
    assert "is attached" not in text and not any(post.files for post in posts)


@pytest.mark.parametrize("method", ["files.getUploadURLExternal", "files.completeUploadExternal"])
async def test_a_long_answer_whose_file_is_refused_is_posted_as_text_once(chat, turn, method):
    chat.server.disabled[method] = "file_uploads_disabled"
    await turn.show(draft("word0x"), LONG)
    assert_whole_as_text(before := chat.posts(turn.thread))
    await turn.taken_over().show(LONG)
    assert chat.posts(turn.thread) == before
    assert "\n".join(post.text for post in before).count("word0x") == 1


async def test_a_refusal_after_a_failed_try_is_not_taken_for_success(chat, turn):
    chat.fail(500, method="files.complete")
    chat.server.disabled["files.completeUploadExternal"] = "storage_limit_reached"
    await turn.show(LONG)
    assert_whole_as_text(chat.posts(turn.thread))


async def test_an_upload_that_keeps_failing_does_not_hold_the_answer_back(chat, turn):
    chat.fail(0, times=100, method="files.")
    await turn.show(LONG)
    assert_whole_as_text(chat.posts(turn.thread))


async def test_a_private_report_whose_file_is_refused_is_posted_as_text(chat, ask):
    chat.server.scopes.remove("files:write")
    report = as_report(
        final(" ".join(WORDS), sources=(SOURCE,), notes=("Check the date.",)), "Maps", Plan(), hints=True
    )
    await (await ask(chat.command("research maps"))).show(report)
    assert_whole_as_text(chat.private_posts("ann"))


async def test_an_answer_past_15_messages_is_whole_when_its_file_is_refused(chat, turn):
    chat.server.scopes.remove("files:write")
    await turn.show(final("A sentence of some length, said again.\n\n" * 4000 + "END"))
    text = "\n".join(post.text for post in chat.posts(turn.thread))
    assert text.count("said again.") == 4000 and "END" in text and "answer.md" not in text


def test_a_large_table_that_cannot_be_attached_shows_its_first_rows_as_code_and_says_so():
    table = File("all.csv", b"\xef\xbb\xbfname\r\n```\r\n" + b"row\r\n" * 5000, "text/csv")
    shown = as_text(Reply("Done.", files=(table, File("a.zip", b"PK", "application/zip"))), "No uploads.")
    [code] = [token.content for token in MARKDOWN.parse(shown.text) if token.type == "fence"]
    assert code.startswith("name\n```\nrow\n") and code.endswith("row\n")
    assert shown.notes == (
        "No uploads.",
        f"all.csv is not attached, and only the first {len(code.split()):,} of its 5,002 lines are above.",
        "a.zip is not attached.",
    )


async def test_a_source_with_no_address_is_listed_by_its_title(chat, turn):
    await turn.show(final("4 [1].", sources=(Source("q3_sales.csv, rows <10", "", number=1),)))
    assert (await ended(chat, turn)).text == "4 [1].\n[1] q3_sales.csv, rows <10"


async def test_a_huge_answer_is_15_messages_at_most_with_the_whole_attached(chat, turn):
    text = "A sentence of some length, said again.\n\n" * 10_000
    await turn.show(draft(text), final(text))
    *pages, shared = chat.posts(turn.thread)
    assert 10 < len(pages) < 15
    assert "too long to show in full" in pages[-1].text
    assert chat.files([shared]) == {"answer.md": text.encode()}


@pytest.mark.parametrize("sending", ["command", "mention"])
async def test_a_private_reply_whose_blocks_are_refused_comes_in_basic_ones(chat, slack, ask, sending):
    chat.workspace.refused_blocks = {"markdown", "context_actions"}
    turn = await ask(getattr(chat, sending)("sum it"))
    display = slack.show(turn.message, Audience.PRIVATE, turn.receipt)
    await display.update(draft())
    await display.update(final("It is **4**."))
    await display.close()
    assert [(post.text, post.buttons) for post in chat.private_posts("ann")] == [("It is *4*.", ["good", "bad"])]


@pytest.mark.parametrize(("failures", "answered"), [(0, False), (1, True), (4, True)])
async def test_a_command_never_leaves_thinking_on_screen(chat, ask, failures, answered):
    turn = await ask(chat.command("sum it"))
    await turn.show(draft())
    chat.fail(500, failures, method="response_url")
    if answered:
        await turn.show(final("4."))
    await turn.display.close()
    assert [post.text for post in chat.private_posts("ann")] == (["4."] if answered else [])


async def test_a_stream_that_began_with_a_status_keeps_its_trace(chat, turn):
    await turn.show(draft(), draft(status="Reading"), draft(trace=TRACE), final("Hyperion.", trace=TRACE))
    assert [card["status"] for card in (await ended(chat, turn)).cards.values()] == ["complete"] * 3
    assert "chat.update" not in methods(chat)


async def test_a_stream_that_began_with_a_status_ends_whole_even_with_no_edit_to_spare(chat, turn):
    await turn.show(draft(), draft(status="Reading"), draft("It is"))
    chat.fail(429, method="chat.update", retry_after=3600)
    await turn.show(final("It is Hyperion."))
    post = await ended(chat, turn)
    assert (post.streamed, post.cards["status"]["status"]) == ("It is Hyperion.", "complete")
