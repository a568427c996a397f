"""Posted answers follow their sources, through the whole product."""

import asyncio
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from agent_core.access import ACL
from agent_core.conversation import Source
from agent_core.documents.readers import Document, Passage
from agent_core.features.library.consistency import reconcile
from agent_core.features.library.rechecks import job
from agent_core.features.library.rechecks.further_quotations import further_quotations
from agent_core.features.library.rechecks.wording import UNAVAILABLE
from agent_core.retrieval import Library
from agent_core.retrieval.admin import remove, set_audience
from agent_core.retrieval.index.changes import ChangeLog, document_key
from agent_core.retrieval.sync import writing
from agent_core.runtime.records.watches import WATCHES
from agent_core.settings import Settings
from tests.features.library.rechecks import comparer, mark_on, queued, quick_rechecks, reader, rechecked  # noqa: F401
from tests.retrieval.handbook import add, resync, write
from tests.retrieval.services.conftest import quick_retries, service  # noqa: F401
from tests.retrieval.services.fake import File
from tests.retrieval.services.syncing import add_source, refresh
from tests.retrieval.services.test_sync import ANN, TOP, age, only
from tests.standins.loopback import until
from tests.standins.model import Fail, Use, verdicts

LEAVE = "Everyone has 27 days of paid vacation a year."
NEW_LEAVE = "Everyone has 31 days of paid vacation a year."
PAY = "An engineer earns 91,300 a year."
VACATION = "How many days of paid vacation?"
PAGES = {"leave.md": LEAVE, "office.md": "The espresso machine is descaled on Fridays."}


@pytest.fixture
def wiki(tmp_path):
    return write(tmp_path / "wiki", PAGES)


async def answered(bot, library, wiki, question=VACATION, **details):
    """Ask, and count the verifier's requests from then on."""
    bot.script, bot.provider.verifier = reader, comparer
    if not await library.collections():
        await add(library, wiki, base_url="https://wiki.example")
    sent = await bot.ask(question, **details)
    assert "Checked against" in bot.texts(sent)[0]
    bot.provider.checks.clear()
    return sent


async def changed(bot, library, wiki, pages, waiting=0):
    """Sync as the command line does, which also erases the stored answers that read the old text."""
    write(wiki, pages)
    await resync(library)
    await reconcile(bot.services.records, library)
    await rechecked(bot, library, waiting)


async def retry_now(bot, library):
    for record in await bot.services.records.all(job.DUE):
        await record.put({turn: replace(due, not_before=0) for turn, due in (await record.read()).items()})
    await rechecked(bot, library)


async def test_an_answer_is_marked_once_in_place_with_the_date_and_what_its_source_says_now(bot, one_library, wiki):
    question = await answered(bot, one_library, wiki)
    other = await answered(bot, one_library, wiki, "When is the espresso machine descaled?")
    (post,) = bot.answers(question)
    before = post.text.rpartition("\n")[0]  # all but the line that says that it was checked
    buttons, spent, today = post.buttons, await bot.stats(), datetime.now(UTC)
    await changed(bot, one_library, wiki, {"leave.md": NEW_LEAVE})
    mark = mark_on(bot, question)
    assert f"{today.day} {today:%B %Y}" in mark and "Everyone has 31 days" in mark and "wiki.example/leave" in mark
    assert bot.texts(question) == [post.text] and post.text.endswith(before) and post.buttons == buttons
    assert not mark_on(bot, other) and "27 days" not in await bot.stored()

    stats = await bot.stats()
    assert stats.questions == spent.questions and stats.tokens - spent.tokens == stats.by_tool["recheck"].tokens > 0
    await changed(bot, one_library, wiki, {"leave.md": LEAVE.replace("27", "35")})
    assert mark_on(bot, question) == mark and len(bot.provider.checks) == 1


async def test_a_sync_in_another_process_is_followed_once_a_worker_starts(library, one_bot, cli, wiki):
    question = await answered(one_bot, library, wiki)
    await one_bot.stop()
    write(wiki, {"leave.md": NEW_LEAVE})
    assert "1 document changed" in (await cli("library", "sync")).out
    await one_bot.start()
    await rechecked(one_bot, library)
    assert "31 days" in mark_on(one_bot, question)


async def test_no_model_is_called_while_the_quotation_is_still_there(one_bot, one_library, wiki):
    bot, library = one_bot, one_library
    question = await answered(bot, library, wiki)
    across_passages = "word " * 235 + "everyone has 27 **days** of paid vacation a year " + "word " * 235
    for shift in range(195, 235):
        write(wiki, {"leave.md": (text := across_passages[5 * (235 - shift) :])})
        await resync(library)
        if not any("27 **days** of paid vacation a year" in p.text for p in await library.document("wiki", "leave.md")):
            break
    else:
        pytest.fail("The quotation was never split.")
    await changed(bot, library, wiki, {"leave.md": text})
    (wiki / "leave.md").unlink()
    await changed(bot, library, wiki, {"people/time-off.md": f"# Time off\n\n{LEAVE}"})
    assert not mark_on(bot, question) and not bot.provider.checks

    await changed(bot, library, wiki, {"people/time-off.md": NEW_LEAVE, "archive.md": LEAVE})
    assert "31 days" in mark_on(bot, question)


async def test_a_better_reading_of_the_same_file_marks_nothing(one_bot, one_library, wiki):
    question = await answered(one_bot, one_library, wiki)
    stored = one_library.index.versions("wiki")["leave.md"]
    reread = Document("Leave", (Passage("Vacation | 27 days"),))
    one_library.index.put("wiki", "leave.md", stored.url, stored.fingerprint, reread)
    await rechecked(one_bot, one_library)
    assert not mark_on(one_bot, question) and not one_bot.provider.checks


async def test_a_claim_that_still_holds_is_watched_under_its_new_quotation(one_bot, one_library, wiki):
    bot, reworded = one_bot, "Each year, paid vacation is 27 days for everyone."
    question = await answered(bot, one_library, wiki)
    filler = "".join(f"## Topic {number}\n\nNothing to see in part {number}.\n\n" for number in range(30))
    await changed(bot, one_library, wiki, {"leave.md": f"{filler}## Rest\n\n{reworded}"})
    await changed(bot, one_library, wiki, {"leave.md": f"{reworded}\n\nAsk your manager."})
    (check,) = bot.provider.checks
    assert not mark_on(bot, question) and len(check.sources) < 10
    await changed(bot, one_library, wiki, {"leave.md": "Ask your manager."})
    assert "no longer says" in mark_on(bot, question)


@pytest.mark.parametrize("how", ["deleted", "removed", "restricted"])
async def test_a_source_that_is_gone_or_restricted_is_said_to_be_so_and_no_more(one_bot, one_library, wiki, how):
    bot, library = one_bot, one_library
    question = await answered(bot, library, wiki)
    if how == "removed":
        await remove(library, (await library.collections())[0])
        await rechecked(bot, library)
    elif how == "deleted":
        await changed(bot, library, wiki, {"leave.md": ""})
    else:
        await set_audience(library, "wiki", ACL.of("S0HR"))
        await changed(bot, library, wiki, {"leave.md": f"{LEAVE} Enjoy."})
        assert not mark_on(bot, question)
        await changed(bot, library, wiki, {"leave.md": NEW_LEAVE})
    assert mark_on(bot, question).endswith(UNAVAILABLE) and not bot.provider.checks
    assert "31 days" not in str(bot.chat.calls)


async def test_text_that_is_restricted_while_the_model_reads_it_is_not_shown(one_bot, one_library, wiki):
    question = await answered(one_bot, one_library, wiki)

    async def restricting(asked):
        await set_audience(one_library, "wiki", ACL.of("S0HR"))
        return comparer(asked)

    one_bot.provider.verifier = restricting
    await changed(one_bot, one_library, wiki, {"leave.md": NEW_LEAVE})
    await retry_now(one_bot, one_library)
    assert mark_on(one_bot, question).endswith(UNAVAILABLE) and "31 days" not in str(one_bot.chat.calls)


async def test_stale_permissions_delay_a_mark(one_bot, one_library, service):  # noqa: F811
    bot, library = one_bot, one_library
    await bot.chat.set_up("own", ["ann"], private=True)
    service.files = {"Leave": File(only(ANN), LEAVE)}
    await add_source(library, TOP)
    question = await answered(bot, library, None, channel="own")
    await bot.stop()
    service.files = {"Leave": replace(service.files["Leave"], text=NEW_LEAVE, version="2")}
    await resync(library)
    age(library, hours=25)
    service.fails_after = 0
    await bot.start()
    await rechecked(bot, library)
    assert not mark_on(bot, question) and await queued(bot)
    service.fails_after = None
    await refresh(library)
    await retry_now(bot, library)
    assert "31 days" in mark_on(bot, question)


async def test_a_site_that_refuses_footnote_for_a_while_marks_nothing(one_bot, one_library, wiki):
    bot, library = one_bot, one_library
    question = await answered(bot, library, wiki)
    async with writing(library, "wiki"):
        library.index.drop("wiki", "leave.md")
        await rechecked(bot, library, waiting=1)
        library.index.save_sync(replace((await library.collections())[0], failure="It refused Footnote."))
    await rechecked(bot, library)
    assert not mark_on(bot, question) and await queued(bot)
    await changed(bot, library, wiki, {})
    await retry_now(bot, library)
    assert not mark_on(bot, question) and not await queued(bot)


async def test_a_failed_check_is_tried_again_and_a_failed_edit_needs_no_second_check(bot, one_library, wiki):
    question = await answered(bot, one_library, wiki)
    bot.provider.verifier = lambda asked: Fail(400, "No.")
    await changed(bot, one_library, wiki, {"leave.md": NEW_LEAVE})
    bot.provider.verifier = lambda asked: verdicts(("contradicted", 1, "Nobody has any vacation."))
    await retry_now(bot, one_library)
    bot.provider.verifier = comparer
    bot.provider.checks.clear()
    bot.chat.fail(500)
    await retry_now(bot, one_library)
    assert not mark_on(bot, question)
    await retry_now(bot, one_library)
    assert "31 days" in mark_on(bot, question) and len(bot.provider.checks) == 1


async def test_the_newest_answers_come_first_and_the_rest_wait_for_the_caps(one_bot, one_library, wiki, monkeypatch):
    bot, library = one_bot, one_library
    await bot.start(FOOTNOTE_DAILY_RECHECKS=2)
    questions = [await answered(bot, library, wiki) for _ in range(4)]

    def marked():
        return [bool(mark_on(bot, question)) for question in questions]

    await changed(bot, library, wiki, {"leave.md": NEW_LEAVE}, waiting=2)
    await bot.start(FOOTNOTE_DAILY_RECHECKS=9, FOOTNOTE_DAILY_TOKENS=1)
    await asyncio.sleep(0.2)
    assert marked() == [False, False, True, True] and len(bot.provider.checks) == 2
    monkeypatch.setattr(job, "_this_minute", lambda: "now")
    monkeypatch.setattr(job, "MARKS_A_MINUTE", 1)
    await bot.start(FOOTNOTE_DAILY_TOKENS=0)
    await rechecked(bot, library, waiting=1)
    assert marked() == [False, True, True, True]


async def test_an_answer_that_cannot_be_judged_does_not_keep_the_cap_from_older_ones(one_bot, one_library, wiki):
    bot, library = one_bot, one_library
    older, _ = [await answered(bot, library, wiki) for _ in range(2)]
    await bot.start(FOOTNOTE_DAILY_RECHECKS=1, FOOTNOTE_DAILY_TOKENS=1)
    await changed(bot, library, wiki, {"leave.md": NEW_LEAVE}, waiting=2)
    (record,), newer = await bot.services.records.all(job.DUE), max(await queued(bot), key=lambda due: due.answered_at)
    await record.put({newer.turn: replace(newer, attempts=job.PROMPT_ATTEMPTS)})
    await bot.start(FOOTNOTE_DAILY_TOKENS=0)
    await rechecked(bot, library, waiting=1)
    assert mark_on(bot, older)


async def test_a_withdrawn_document_leaves_the_store_while_its_answer_waits_for_the_cap(one_bot, one_library, wiki):
    question = await answered(one_bot, one_library, wiki)
    await one_bot.start(FOOTNOTE_DAILY_TOKENS=1)
    await changed(one_bot, one_library, wiki, {"leave.md": ""}, waiting=1)
    assert "27 days" not in await one_bot.stored()
    await one_bot.start(FOOTNOTE_DAILY_TOKENS=0)
    await rechecked(one_bot, one_library)
    assert mark_on(one_bot, question).endswith(UNAVAILABLE)


async def answered_from_two_documents(bot, library, wiki, citations="[1][2]"):
    """A follow-up joins a salary and the days of leave in one claim. The verifier quotes only the days."""

    def script(asked):
        if asked.question == "In short?":
            return f"An engineer earns 91,300 and has 27 days of paid vacation {citations}."
        return "I found them [1][2]." if asked.results else Use("search_library", query="engineer vacation")

    def verifier(asked):
        number = next(number for number, text in asked.sources.items() if LEAVE in text)
        return verdicts(*[("supported", number, LEAVE)] * len(asked.claims))

    await add(library, write(wiki, {"pay.md": PAY}))
    bot.script, bot.provider.verifier = script, verifier
    await bot.follow(question := await bot.ask("What do we get?"), "In short?")
    bot.provider.checks.clear()
    return question


@pytest.mark.parametrize("citations", ["[1][2]", ""])
async def test_a_claim_is_erased_and_marked_if_any_of_its_documents_is_withdrawn(one_bot, one_library, wiki, citations):
    bot = one_bot
    question = await answered_from_two_documents(bot, one_library, wiki, citations)
    await changed(bot, one_library, wiki, {"pay.md": "", "hr/pay.md": PAY, "office.md": ""})
    assert not mark_on(bot, question)
    await bot.start(FOOTNOTE_DAILY_TOKENS=1)
    await changed(bot, one_library, wiki, {"hr/pay.md": ""}, waiting=1)
    assert "91,300" not in await bot.stored()
    await bot.start(FOOTNOTE_DAILY_TOKENS=0)
    await rechecked(bot, one_library)
    assert mark_on(bot, question).endswith(UNAVAILABLE) and not bot.provider.checks


@pytest.mark.parametrize("verdict", ["contradicted", "unsupported"])
async def test_a_change_to_a_claims_second_document_marks_it_only_if_contradicted(one_bot, one_library, wiki, verdict):
    question, new = await answered_from_two_documents(one_bot, one_library, wiki), "An engineer earns 95,000 a year."
    one_bot.provider.verifier = lambda asked: verdicts((verdict, 1, new))
    await changed(one_bot, one_library, wiki, {"pay.md": new})
    assert ("95,000" in mark_on(one_bot, question)) is (verdict == "contradicted")
    assert "91,300" not in await one_bot.stored()


def test_a_source_that_is_not_cited_must_share_more_than_one_word():
    own, other = (
        Source("Leave", "", LEAVE, number=1),
        Source("Post", "", "Call us. You will receive a letter.", number=2),
    )
    claim = "You receive 27 days of paid vacation."
    assert not further_quotations(claim, [own], [own, other], cited={1})
    assert further_quotations(claim, [own], [own, other], {1, 2}) == [replace(other, text="You will receive a letter.")]


async def test_a_change_during_an_answers_own_check_is_not_missed(one_bot, one_library, wiki):
    await add(one_library, wiki)

    async def meanwhile(asked):
        one_bot.provider.verifier = comparer
        await changed(one_bot, one_library, wiki, {"leave.md": NEW_LEAVE})
        return comparer(asked)

    one_bot.script, one_bot.provider.verifier = reader, meanwhile
    question = await one_bot.ask(VACATION)
    await rechecked(one_bot, one_library)
    await retry_now(one_bot, one_library)
    assert "31 days" in mark_on(one_bot, question)


async def test_watched_claims_go_with_their_answer(one_bot, one_library, wiki):
    bot, records = one_bot, one_bot.services.records
    removed, deleted, edited = [await answered(bot, one_library, wiki) for _ in range(3)]
    forgotten = await answered(bot, one_library, wiki, user="bob")
    watches = await records.all(WATCHES)
    expiries = [await bot.services.store.expiry(f"watch:{record.parts[0]}") for record in watches]
    assert len(watches) == 4 and max(expiries) <= time.time() + records.retention
    await bot.follow(removed, "remove answer")
    await bot.does(bot.chat.delete(deleted))
    bot.script = lambda asked: "Hello."
    await bot.does(bot.chat.edit(edited, "Never mind"))
    for text in ("forget me", "confirm"):
        await bot.follow(forgotten, text, user="bob")
    assert not await records.all(WATCHES)
    await changed(bot, one_library, wiki, {"leave.md": NEW_LEAVE})
    assert not any(mark_on(bot, each) for each in (deleted, edited, forgotten)) and not bot.provider.checks


async def test_another_machines_older_library_marks_nothing_and_a_rebuilt_one_does(
    one_bot, one_library, wiki, tmp_path
):
    bot = one_bot
    with Library(Settings(data_dir=tmp_path / "other")) as other:
        await add(other, write(wiki, {"leave.md": LEAVE.replace("27", "20")}))
        question = await answered(bot, one_library, write(wiki, PAGES))
        await reconcile(bot.services.records, other)
        assert not await queued(bot)
    await bot.stop()
    one_library.close()
    for file in Settings().data_dir.glob("library.db*"):
        file.unlink()
    with Library(Settings()) as rebuilt:
        await add(rebuilt, write(wiki, {"leave.md": NEW_LEAVE}))
        await bot.start()
        await until(lambda: mark_on(bot, question))
    assert "31 days" in mark_on(bot, question)


async def test_the_change_log_has_each_document_once_in_the_order_of_its_last_change(library, wiki):
    await add(library, wiki)
    log = ChangeLog(library.index.transaction)
    end = log.after(0, 10)[-1][0]
    await resync(library)
    assert log.after(end, 10) == []
    write(wiki, {"leave.md": NEW_LEAVE})
    await resync(library)
    keys = [document_key("wiki", name) for name in ("office.md", "leave.md")]
    assert [key for _, key in log.after(0, 10)] == [key for _, key in log.after(end + 99, 10)] == keys
    await remove(library, (await library.collections())[0])
    assert {key for _, key in log.after(end + 1, 10)} >= {*keys}


async def test_answers_in_a_direct_message_and_in_an_archived_thread_are_marked(discord_bot, one_library, wiki):
    bot, chat = discord_bot, discord_bot.chat
    archived = await answered(bot, one_library, wiki)
    direct = await bot.does(chat.direct(VACATION))
    await bot.does(chat.slash("ask", channel="sales", question=VACATION))
    await bot.does(chat.slash("ask", "bob", question=VACATION, private=True))
    (thread := chat.world.channels[archived.thread]["thread_metadata"]).update(archived=True)
    bot.provider.checks.clear()
    await changed(bot, one_library, wiki, {"leave.md": NEW_LEAVE})
    assert mark_on(bot, archived) and thread["archived"] and mark_on(bot, direct)
    shown = [post for posts in chat.world.messages.values() for post in posts.values() if "31 days" in post.text]
    assert len(shown) == len(bot.provider.checks) == 3


async def test_a_tables_row_is_followed_while_other_rows_change(one_bot, one_library, wiki):
    bot, table = one_bot, "| City | Daily allowance |\n|---|---|\n| Oslo | {} euros |\n| Riga | {} euros |\n"
    await add(one_library, write(wiki, {"travel.md": table.format(70, 40)}))
    bot.script, bot.provider.verifier = reader, comparer
    question = await bot.ask("Riga")
    bot.provider.checks.clear()
    await changed(bot, one_library, wiki, {"travel.md": table.format(75, 40)})
    assert not bot.provider.checks
    await changed(bot, one_library, wiki, {"travel.md": table.format(75, 45)})
    assert "Riga | 45 euros" in mark_on(bot, question)
