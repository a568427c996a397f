"""What both indexes must do."""

import asyncio
import os
import random
import shutil
import threading

import pytest

from agent_core.retrieval import Library, LibraryError, Scope
from agent_core.retrieval.admin import remove
from agent_core.retrieval.sync import writing
from agent_core.settings import Settings
from tests.retrieval.handbook import SALARIES, add, documents, embed, found, notes, resync, search, write
from tests.standins.loopback import until
from tests.standins.postgres_server import PASSWORD
from tests.standins.process import footnote


async def test_words_serve_at_once_and_meaning_once_there_are_vectors(library, handbook):
    await add(library, handbook, base_url="https://wiki.example/h/")
    best = (await search(library, "How many WEEKS does a parent get?"))[0]
    assert (best.title, best.place) == ("Leave", "Leave > Parental leave")
    assert best.link == "https://wiki.example/h/leave.md#parental-leave"
    assert await found(library, "coffee maker cleaning") == []
    assert await embed(library) == 4
    assert (await found(library, "coffee maker cleaning"))[0] == "office.txt"
    assert (await found(library, "err-4471"))[0] == "it/vpn.md"
    assert await found(library, "Byzantine naval tactics") == []


async def test_a_passage_with_no_vector_yet_is_not_outranked_for_that(library, handbook):
    await add(library, handbook, embed=True)
    write(handbook, {"new.md": "Contractors have no paid vacation."})
    await resync(library)
    assert (await found(library, "do contractors get vacation"))[0] == "new.md"


async def test_scripts_without_spaces_accents_and_wide_letters_are_found(library, tmp_path):
    texts = {
        "zh": "员工每年有十五天带薪年假。办公室里有猫",
        "ja": "経費の精算はパスワードが必要です。",
        "ko": "연차휴가는 매년 지급됩니다",
        "th": "พนักงานมีวันลาพักร้อนสิบวัน",
        "hi": "कर्मचारियों को छुट्टी मिलती है",
        "de": "Die Straße zum Café",
    }
    await add(library, write(tmp_path / "world", texts), embed=True)
    queries = {"年假": "zh", "猫": "zh", "ﾊﾟｽﾜｰﾄﾞ": "ja", "精算の方法": "ja", "휴가": "ko", "ลาพักร้อน": "th", "छुट्टी": "hi"}
    for query, name in (queries | {"STRASSE": "de", "ｃａｆｅ": "de"}).items():
        assert (await found(library, query))[0] == name, query


async def test_nothing_that_is_typed_is_an_operator(library, handbook):
    await add(library, handbook)
    pieces, rng = (
        [*"\"'*:^-+()&|!\\%?_\0\ud800", " ", " OR ", " NOT ", "NEAR(", "c++", "what's", "猫"],
        random.Random(1),
    )
    for _ in range(60):
        noise = "".join(rng.choices(pieces, k=6))
        assert "it/vpn.md" in await found(library, f"{noise} wireguard {noise}"), noise
    assert await found(library, "?!") == []


async def test_only_the_named_collections_are_searched_however_many_better_passages_there_are(
    library, handbook, tmp_path
):
    await add(library, handbook, embed=True)
    crowd = "".join(f"# Vacation {n}\n\nvacation\n\n" for n in range(120))
    await add(library, write(tmp_path / "hr", {"crowd.md": crowd}))
    assert (await library.search("vacation", Scope(("handbook",))))[0].document == "leave.md"
    await embed(library)
    assert {each.collection for each in await library.search("vacation", Scope(("handbook",)))} == {"handbook"}
    assert await library.search("vacation", Scope()) == []


async def test_a_sync_embeds_only_new_text_and_drops_what_has_gone(library, handbook):
    await add(library, handbook, embed=True)
    assert await found(library, "coffee maker")
    assert (str(await resync(library)), await embed(library)) == ("nothing changed", 0)
    write(handbook, {"leave.md": (handbook / "leave.md").read_text().replace("27", "31")})
    (handbook / "it/vpn.md").rename(handbook / "it/tunnel.md")
    (handbook / "office.txt").unlink()
    changes = await resync(library)
    assert (changes.added, changes.changed, changes.removed, await embed(library)) == (1, 1, 2, 1)
    assert await documents(library) == {"leave.md", "it/tunnel.md"}
    assert "31 days" in (await search(library, "vacation"))[0].text
    assert "office.txt" not in await found(library, "espresso coffee maker")
    with library.index.transaction() as sql:
        assert sql("SELECT count(*) FROM library_vectors") == sql("SELECT count(*) FROM library_words") == [(3,)]


async def test_an_origin_that_is_away_or_empty_keeps_its_passages_until_it_is_back(library, handbook, tmp_path):
    await add(library, handbook)
    handbook.rename(tmp_path / "away")
    assert "No such file" in (await resync(library)).collection.failure
    handbook.mkdir()
    assert "no documents" in (await resync(library)).collection.failure
    assert await found(library, "wireguard") == ["it/vpn.md"]
    (tmp_path / "away").replace(handbook)
    assert (await resync(library)).collection.failure == ""


async def test_a_broken_file_is_reported_and_loses_its_old_text_and_an_emptied_one_goes(library, handbook):
    await add(library, handbook)
    write(handbook, {"leave.md": b"%PDF-1.7 broken", "scan.pdf": b"%PDF-1.7 broken", "office.txt": ""})
    assert (await resync(library)).collection.failure == ""
    assert await documents(library) == {"it/vpn.md"}
    assert [line.partition(":")[0] for line in (await notes(library)).splitlines()] == ["leave.md", "scan.pdf"]
    (handbook / "scan.pdf").unlink()
    write(handbook, {"leave.md": "Mended."})
    await resync(library)
    assert await notes(library) == ""


async def test_removing_a_collection_leaves_nothing_of_it_and_all_of_the_others(library, handbook, tmp_path):
    await add(library, write(tmp_path / "hr", SALARIES), embed=True)
    await add(library, handbook, embed=True)
    assert (await found(library, "salary"))[0] == "bands.md"
    await remove(library, (await library.collections())[1])
    assert "bands.md" not in await found(library, "salary")
    with library.index.transaction() as sql:
        assert [sql(f"SELECT count(*) FROM library_{table}") for table in ("words", "passages", "vectors")] == [
            [(4,)]
        ] * 3


async def test_another_model_is_built_beside_the_old_one_which_then_goes(library, handbook, model_folder, tmp_path):
    await add(library, handbook, embed=True)
    other = shutil.copytree(model_folder, tmp_path / "other")
    with (other / "onnx/model_quantized.onnx").open("ab") as weights:
        weights.write(b"\x32\x01x")  # a description, which makes it another file
    with Library(Settings(embedding_model=str(other))) as changed:
        assert await found(changed, "coffee maker") == []
        assert await found(changed, "espresso") == ["office.txt"]
        assert (await found(library, "coffee maker"))[0] == "office.txt"
        assert await embed(changed) == 4
        assert (await found(changed, "coffee maker"))[0] == "office.txt"
    assert await found(library, "coffee maker") == []


async def test_one_process_writes_at_a_time(library):
    with Library(Settings()) as other:
        async with writing(library), writing(other, wait=False) as second:
            assert second is None
        async with writing(other, wait=False) as second:
            assert second


async def test_a_kill_in_mid_sync_leaves_each_document_old_or_new_and_frees_the_lock(library, tmp_path):
    def edition(word):
        return {f"{n}.md": "".join(f"# Part {part}\n\n{word}\n\n" for part in range(100)) for n in range(12)}

    def editions(name):
        passages = library.index.document("big", name)
        assert len(passages) == 100
        return {passage.text.split()[-1] for passage in passages}

    await add(library, write(tmp_path / "big", edition("old")))
    write(tmp_path / "big", edition("new"))
    async with footnote("library", "sync", env={}):
        await until(lambda: editions("0.md") == {"new"})
    assert all(editions(name) in ({"old"}, {"new"}) for name in edition(""))
    await asyncio.wait_for(resync(library), 30)
    assert all(editions(name) == {"new"} for name in edition(""))


async def test_a_newer_format_is_refused(library, handbook):
    await add(library, handbook)
    with library.index.transaction(writing=True) as sql:
        sql("UPDATE library_state SET format = 3")
    with Library(Settings()) as older, pytest.raises(LibraryError, match=r"format 3.*Upgrade"):
        await older.collections()


async def test_postgres_is_found_again_after_a_restart_and_its_password_is_never_told(
    on_postgres, one_library, handbook
):
    await add(one_library, handbook)
    on_postgres.stop()
    try:
        with pytest.raises(LibraryError, match="FOOTNOTE_LIBRARY_URL") as raised:
            await found(one_library, "wireguard")
    finally:
        on_postgres.start()
    assert PASSWORD in os.environ["FOOTNOTE_LIBRARY_URL"] and PASSWORD not in str(raised.value)
    assert await found(one_library, "wireguard") == ["it/vpn.md"]


async def test_fetching_the_hits_takes_no_more_steps_in_a_larger_collection(one_library, handbook):
    async def steps_after_adding(name, count):
        write(handbook, {name: "".join(f"# Part {n}\n\n{f'Words of part {n}. ' * 30}\n\n" for n in range(count))})
        await resync(one_library)
        index, steps = one_library.index, []
        scope = index.listing().everything
        hits = [*index.by_words(["part"], scope, 100)]
        for connection in index._idle:
            connection.set_progress_handler(lambda: steps.append(1), 1)
        assert len(index.extracts(hits, "", scope)) == 100
        return len(steps)

    await add(one_library, handbook)
    few = await steps_after_adding("short.md", 100)
    assert 0 < await steps_after_adding("long.md", 1000) < 1.2 * few


async def test_a_listing_that_comes_late_ends_the_pause_after_its_time_out(one_library, handbook, monkeypatch):
    await add(one_library, handbook)
    go_on, listing = threading.Event(), one_library.index.listing
    with monkeypatch.context() as patch:
        patch.setattr("agent_core.retrieval.library.LISTING_SECONDS", 0.2)
        patch.setattr(one_library.index, "listing", lambda: go_on.wait() and listing())
        for _ in range(2):
            with pytest.raises(LibraryError, match="did not answer"):
                await one_library.listing()
    go_on.set()
    await until(lambda: one_library._listed_at > one_library._failed_call_at)
    assert (await one_library.listing()).names == ["handbook"]
