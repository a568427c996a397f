"""A thread's files, from the attachment to their removal."""

import asyncio
import base64
import io
import os
import shutil
import time
from dataclasses import replace

import pytest
from PIL import Image

from agent_core.conversation import Attachment
from agent_core.features.files import attachments, cache
from agent_core.features.files.cache import FileCache
from agent_core.features.files.records import FILES, StoredFile
from agent_core.models.profile import BUILTIN_PROFILE
from agent_core.models.retry import RetryingModel
from agent_core.offload import asker
from agent_core.settings import Settings
from tests.documents.test_readers import noise, paged_pdf
from tests.standins.loopback import until
from tests.standins.model import Use

BYTES = "application/octet-stream"
LOG = "".join(f"worker {n % 7} finished a routine job without any trouble at all\n" for n in range(36_000))
BIG_LOG = ("app.log", BYTES, f"{LOG}the quince valve burst at 417 bar\n".encode())
NOTE = ("note.txt", BYTES, b"The code word is quince.")


def reader(asked):
    """ "read NAME WORDS" calls `read_file`."""
    verb, *words = asked.question.split()
    if verb == "read" and not asked.results:
        return Use("read_file", name=words[0], query=" ".join(words[1:]))
    return "Done."


def cached(bot):
    return sorted(path.read_bytes() for path in bot.services.settings.data_dir.glob("files/*/original"))


def last_post(bot, question):
    return bot.texts(question)[-1].replace("\\", "")


async def test_a_citation_shows_the_file_and_its_page(bot):
    bot.script = lambda asked: "They rose 4% [2]."
    question = await bot.ask("sales?", files=[("Q1.pdf", BYTES, paged_pdf("Welcome", "Sales rose 4%"))])
    assert "[2] Q1.pdf, page 2:\nSales rose 4%" in bot.asked[0].prompt
    assert "Q1.pdf, page 2" in last_post(bot, question) and "page 1" not in last_post(bot, question)
    bot.script = lambda asked: "As I said, 4% [2]."
    await bot.follow(question, "again?")
    assert "Q1.pdf, page 2" in last_post(bot, question)


async def test_an_answer_with_no_citation_lists_the_passage_that_it_matches(one_bot):
    one_bot.script = lambda asked: "Sales rose."
    question = await one_bot.ask("sales?", files=[("Q1.pdf", BYTES, paged_pdf("Welcome", "Sales rose 4%"))])
    assert "Q1.pdf, page 2" in last_post(one_bot, question) and "page 1" not in last_post(one_bot, question)


async def test_the_end_of_a_long_log_is_found_and_another_worker_reaches_any_part(bot, tmp_path):
    bot.script = reader
    question = await bot.ask("what burst?", files=[BIG_LOG])
    assert "417 bar" in bot.asked[0].prompt and "rests on part of app.log" in last_post(bot, question)
    assert len(await bot.stored()) < 40_000
    (bot.services.settings.data_dir / "files").rename(tmp_path / "elsewhere")
    await bot.start()
    await bot.follow(question, "read APP line 20000", user="bob")
    assert (
        "app.log, lines 19" in bot.asked[-1].results[-1] and "(Left out here: lines 1-19" in bot.asked[-1].results[-1]
    )


async def test_discords_expired_link_is_renewed_and_a_deleted_file_is_asked_for_again(discord_bot):
    bot, bot.script = discord_bot, reader
    question = await bot.ask("hello")
    sent = await bot.follow(question, "keep this", files=[NOTE])
    bot.chat.expire_links()
    shutil.rmtree(bot.services.settings.data_dir / "files")
    await bot.follow(question, "read note.txt")
    assert "quince" in bot.asked[-1].results[-1]
    del bot.chat.world.messages[sent.payload["channel_id"]][sent.id]
    shutil.rmtree(bot.services.settings.data_dir / "files")
    await bot.follow(question, "read note.txt word")
    assert "please attach it again" in last_post(bot, question)


async def test_a_small_model_is_shown_what_matches_a_follow_up(one_bot, monkeypatch):
    monkeypatch.setattr(RetryingModel, "profile", BUILTIN_PROFILE)
    question = await one_bot.ask("what is it?", files=[("a.pdf", BYTES, paged_pdf("Welcome", "Sales rose 4%"))])
    await one_bot.follow(question, "and sales?")
    await one_bot.follow(question, "any owls?")
    assert ["Sales rose" in asked.prompt for asked in one_bot.asked] == [True, True, False]


async def test_a_small_model_is_left_only_sql_for_a_table(one_bot, monkeypatch):
    monkeypatch.setattr(RetryingModel, "profile", BUILTIN_PROFILE)
    question = await one_bot.ask("total?", files=[("sales.csv", BYTES, b"town,sold\nOslo,3\nBergen,4\n")])
    await one_bot.follow(question, "and this?", files=[NOTE])
    table_alone, with_note = one_bot.asked
    assert "query_table" in table_alone.tools
    assert "read_file" not in table_alone.tools and "read_file" not in table_alone.prompt
    assert "read_file" in with_note.tools


async def test_read_file_is_offered_only_in_the_files_own_thread(one_bot):
    await one_bot.ask("keep this", files=[NOTE])
    await one_bot.ask("hello")
    assert ["read_file" in asked.tools for asked in one_bot.asked] == [True, False]


@pytest.mark.parametrize("footnote_was_there", [False, True])
async def test_a_file_that_a_colleague_posted_earlier_is_read(bot, footnote_was_there):
    bot.script = reader
    start = await bot.does(bot.chat.mention("hello") if footnote_was_there else bot.chat.say("hello"))
    await bot.does(bot.chat.say("@ann here it is", thread=start.thread, user="bob", files=[NOTE]))
    send = bot.chat.say if footnote_was_there else bot.chat.mention
    await bot.does(send("compare", thread=start.thread, files=[("mine.txt", BYTES, b"Mine is pear.")]))
    assert "quince" in bot.asked[-1].prompt and "pear" in bot.asked[-1].prompt
    await bot.does(send("read note.txt word", thread=start.thread))
    assert "quince" in bot.asked[-1].results[-1] and "quince" not in bot.asked[-1].prompt


async def test_sending_a_file_again_replaces_ones_own_but_not_a_colleagues(one_bot):
    one_bot.script = reader
    question = await one_bot.ask("one", files=[NOTE])
    await one_bot.follow(question, "two", files=[("note.txt", BYTES, b"Now pear.")])
    await one_bot.follow(question, "three", user="bob", files=[("note.txt", BYTES, b"Bob says plum.")])
    assert "note (2).txt, line 1:\nBob says plum." in one_bot.asked[-1].prompt
    await one_bot.follow(question, "read note.txt")
    assert "note.txt (version 2), line 1: Now pear." in one_bot.asked[-1].results[-1]


async def test_reset_removes_the_files(one_bot):
    question = await one_bot.ask("keep this", files=[NOTE])
    await one_bot.follow(question, "reset")
    assert cached(one_bot) == []
    await one_bot.ask("and now?", thread=question.thread)
    assert "read_file" not in one_bot.asked[-1].tools and "quince" not in str(one_bot.asked[-1].messages)


async def test_forget_me_removes_a_file_also_from_what_colleagues_read_of_it(one_bot):
    bot, bot.script = one_bot, reader
    question = await bot.ask("keep this", files=[NOTE])
    await bot.follow(question, "read note.txt word", user="bob", files=[("bob.txt", BYTES, b"Plum.")])
    assert "quince" in bot.asked[-1].results[-1]
    await bot.follow(question, "forget me")
    await bot.follow(question, "confirm")
    assert cached(bot) == [b"Plum."] and "quince" not in await bot.stored()


async def test_a_file_past_the_retention_leaves_every_workers_disk(one_bot):
    await one_bot.ask("keep this", files=[NOTE])
    services = one_bot.services
    [record] = await services.records.all(FILES)
    await FileCache(services.settings).sweep(services.records)
    assert len(cached(one_bot)) == 1
    await record.put({name: replace(file, kept_at=0) for name, file in (await record.read()).items()})
    await FileCache(services.settings).sweep(services.records)
    assert cached(one_bot) == [] and await record.read() == {}


async def test_the_asker_is_told_of_files_past_the_limits(one_bot, monkeypatch):
    monkeypatch.setattr(attachments, "MOST_KEPT", 5)
    question = await one_bot.ask("one", files=[(f"{n}.txt", BYTES, b"text") for n in range(6)])
    assert "left out 1" in last_post(one_bot, question)
    await one_bot.follow(question, "two", files=[NOTE])
    assert "let go of 0.txt" in last_post(one_bot, question) and len(cached(one_bot)) == 5


async def test_a_large_table_is_not_cut_into_passages_until_it_is_searched(one_bot):
    one_bot.script = reader
    rows = "".join(f"{n},town {n}\n" for n in range(20_000))
    question = await one_bot.ask("total?", files=[("t.csv", BYTES, f"id,town\n{rows}".encode())])
    assert not list(one_bot.services.settings.data_dir.glob("files/*/passages.json"))
    await one_bot.follow(question, "read t.csv town 19876")
    assert "19876,town 19876" in one_bot.asked[-1].results[-1]


async def test_an_image_goes_to_the_model_scaled_and_as_what_it_is(one_bot):
    files = [("a.webp", "image/webp", noise((40, 40), "png")), ("b", BYTES, noise((3136, 100), "jpeg"))]
    one_bot.script = lambda asked: "Noise."
    question = await one_bot.ask("what is this?", files=files)
    assert last_post(one_bot, question) == "Noise." and "Not read" not in one_bot.asked[0].prompt
    [content] = [message["content"] for message in one_bot.asked[0].messages if message["role"] == "user"]
    small, large = (part["image_url"]["url"].split(";base64,") for part in content[1:])
    assert (small[0], large[0]) == ("data:image/png", "data:image/jpeg")
    assert Image.open(io.BytesIO(base64.b64decode(large[1]))).size == (1568, 50)
    assert cached(one_bot) == []


def kept(name, size):
    return StoredFile(name, name, Attachment(name, BYTES, size, ""), "ann", 0, 0)


async def test_the_cache_keeps_within_its_size_and_drops_what_is_unused(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 250)
    files = FileCache(Settings(data_dir=tmp_path))
    for age, name in zip((30, 20, 10), "abc", strict=True):
        path = await files.path("t", kept(name, 100), lambda: asyncio.sleep(0, bytes(100)))
        os.utime(path.parent, (0, time.time() - age))
    assert sorted(path.name for path in tmp_path.glob("files/*")) == ["b", "c"]
    monkeypatch.setattr(cache, "UNUSED_SECONDS", 15)
    await files.trim()
    assert [path.name for path in tmp_path.glob("files/*")] == ["c"]


async def test_large_downloads_wait_for_room_and_small_ones_do_not(tmp_path):
    files, started, release = FileCache(Settings(data_dir=tmp_path)), [], asyncio.Event()

    async def download(name, size):
        async def fetch():
            started.append(name)
            await release.wait()
            return b""

        asker.set(name)
        await files.path("t", kept(name, size), fetch)

    sizes = {"ann": 45 * 2**20, "bob": 45 * 2**20, "cy": 1000}
    tasks = [asyncio.create_task(download(*each)) for each in sizes.items()]
    await until(lambda: len(started) >= 2)
    await asyncio.sleep(0.05)
    assert len(started) == 2 and "cy" in started
    release.set()
    await asyncio.gather(*tasks)
    assert len(started) == 3
