"""What a sync and a refresh do with any service."""

import asyncio
import time
from dataclasses import replace

import pytest

from agent_core.access import ACL, TEAM, Readers
from agent_core.access.document_permissions import ANYONE, Permissions
from agent_core.retrieval import LibraryError, keep_permissions_current
from agent_core.retrieval.admin import remove
from agent_core.retrieval.auto_sync import PermissionScheduler
from agent_core.retrieval.connectors.base import DownloadFailed, OriginClosed, OriginDown
from tests.retrieval.handbook import add, documents, notes, resync
from tests.retrieval.services.fake import COLLECTION, File
from tests.retrieval.services.syncing import add_source, library_with, readable, refresh
from tests.standins.loopback import running, until

ANN, BOB = "ann@acme.com", "bob@acme.com"
TOP, OPEN = COLLECTION.origin, Permissions.of([ANYONE])


def only(*people):
    return Permissions.of(each if ":" in each else f"email:{each}" for each in people)


async def public(library):
    scope = await (await library.listing()).scope(Readers())
    return {hit.title for hit in await library.search("text", scope)}


def age(library, hours):
    with library.index.transaction(writing=True) as sql:
        sql("UPDATE library_collections SET permissions_at = ?", time.time() - hours * 3600)


def stored_about_people(library):
    with library.index.transaction() as sql:
        return str(sql("SELECT * FROM library_permissions") + sql("SELECT * FROM library_groups"))


async def test_only_what_changed_is_downloaded_and_permissions_follow_without_it(library, service):
    service.files = {"Plan": File(only(ANN)), "Empty": File(OPEN, ""), "Broken": File(OPEN, b"\0\1\2" * 9)}
    service.files["Huge"] = File(OPEN, DownloadFailed("It is too large.", lasting=True))
    await add_source(library, TOP)
    assert "id-Huge: Huge: It is too large." in await notes(library)
    service.downloads.clear()
    service.files["Plan"].permissions = only(BOB)
    assert str(await resync(library)) == "nothing changed" and service.downloads == []
    assert [await readable(library, each) for each in (ANN, BOB)] == [set(), {"Plan"}]
    service.files["Plan"] = File(only(BOB), "New text.", "2")
    assert str(await resync(library)) == "1 document changed" and service.downloads == ["Plan"]
    assert await readable(library, BOB) == {"Plan"}


async def test_a_download_that_fails_keeps_the_old_text_and_is_tried_again(one_library, service):
    service.files = {"Plan": File(OPEN), "Other": File(OPEN)}
    await add_source(one_library, TOP)
    service.files["Plan"] = File(OPEN, DownloadFailed("It timed out."), "2")
    await resync(one_library)
    assert await public(one_library) == {"Plan", "Other"} and "timed out" in await notes(one_library)
    service.files["Plan"].text = "New text."
    assert str(await resync(one_library)) == "1 document changed" and not await notes(one_library)


async def test_a_refresh_withholds_what_is_gone_or_unreadable_and_a_sync_deletes_what_is_gone(library, service):
    service.files = {title: File(OPEN) for title in "ABC"}
    await add_source(library, TOP)
    del service.files["A"]
    service.files["B"].permissions = Permissions.unreadable("It was refused.")
    await refresh(library)
    assert await public(library) == {"C"} and len(await documents(library)) == 3
    service.files["B"].permissions = OPEN
    await resync(library)
    assert await public(library) == {"B", "C"} and await documents(library) == {"id-B", "id-C"}


async def test_a_listing_that_fails_half_way_deletes_nothing_and_only_takes_access_away(library, service):
    service.groups = {"group:hr": {f"email:{ANN}"}}
    service.files = {"A": File(only(ANN)), "B": File(only("group:hr")), "C": File(only(ANN))}
    await add_source(library, TOP)
    service.groups["group:hr"] = {f"email:{BOB}"}
    service.files["A"].permissions = service.files["B"].permissions = only()
    service.fails_after = 2
    assert (await resync(library)).collection.failure == "It is down." and len(await documents(library)) == 3
    assert [await readable(library, each) for each in (ANN, BOB)] == [{"C"}, set()]


async def test_a_killed_sync_goes_on_where_it_stopped(one_library, service):
    service.files = {"A": File(OPEN), "B": File(OPEN, asyncio.Event().wait), "C": File(OPEN)}
    async with running(add_source(one_library, TOP)):
        await until(lambda: "B" in service.downloads)
    assert await public(one_library) == {"A"}
    service.files["B"].text = "Some text."
    await resync(one_library)
    assert service.downloads == ["A", "B", "B", "C"] and await public(one_library) == {"A", "B", "C"}


async def test_a_revocation_does_not_wait_for_a_long_sync_nor_is_it_undone_by_it(library, service):
    go_on = asyncio.Event()

    async def slowly():
        await go_on.wait()
        return "Some text."

    service.files = {"A": File(OPEN), "B": File(OPEN, slowly)}
    async with running(add_source(library, TOP)) as adding:
        await until(lambda: "B" in service.downloads)
        service.files["A"].permissions = service.files["B"].permissions = only(ANN)
        await PermissionScheduler(library, 0).run_once()
        assert await public(library) == set()
        go_on.set()
        await adding
    assert await public(library) == set() and await readable(library, ANN) == {"A", "B"}


async def test_permissions_are_refreshed_even_when_syncs_are_switched_off(service, monkeypatch):
    monkeypatch.setattr("agent_core.retrieval.auto_sync.PERMISSIONS_SECONDS", 0.1)
    service.files = {"A": File(OPEN)}
    with library_with(library_sync_minutes=0) as library:
        await add_source(library, TOP)
        service.files["A"] = File(only(ANN), "New text.", "2")
        async with running(keep_permissions_current(library)):
            await until(lambda: not library.index.listing().permissions["top"].public)
    assert service.downloads == ["A"]


async def test_permissions_outlast_an_outage_for_a_day_and_are_then_erased(one_library, service):
    service.files = {"A": File(OPEN), "B": File(only(ANN))}
    await add_source(one_library, TOP)
    service.fails_after = 0
    for hours, shown in ((23, {"A"}), (25, set())):
        age(one_library, hours)
        assert await public(one_library) == shown
        with pytest.raises(OriginDown):
            await refresh(one_library)
        assert await public(one_library) == shown and (ANN in stored_about_people(one_library)) == bool(shown)
    service.fails_after = None
    await refresh(one_library)
    assert await public(one_library) == {"A"} and service.downloads == ["A", "B"]


async def test_an_expired_grant_withholds_its_document_without_a_refresh(one_library, service):
    service.files = {
        title: File(replace(OPEN, expires_at=time.time() + left)) for title, left in (("Past", -1), ("Future", 999))
    }
    await add_source(one_library, TOP)
    assert await public(one_library) == {"Future"}


async def test_a_folder_that_is_closed_to_footnote_is_withheld_at_once(one_library, service):
    service.files = {"A": File(OPEN)}
    await add_source(one_library, TOP)
    service.fails_after, service.failure = 0, OriginClosed("It is no longer shared.")
    with pytest.raises(OriginDown, match="no longer shared"):
        await refresh(one_library)
    assert await public(one_library) == set()
    assert str(await resync(one_library)) == "1 document removed"


@pytest.mark.parametrize("end", ["revoked", "removed", "overridden"])
async def test_nothing_is_kept_about_a_person_once_it_is_not_needed(library, service, end):
    service.groups = {"group:hr": {f"email:{ANN}"}}
    service.files = {"A": File(only(ANN, "group:hr"))}
    changes = await add_source(library, TOP)
    assert stored_about_people(library).count(ANN) == 2
    if end == "revoked":
        service.groups, service.files["A"].permissions = {}, only(BOB)
        await refresh(library)
    else:
        await (remove(library, changes.collection) if end == "removed" else add(library, TOP, audience=ACL.of(TEAM)))
    assert ANN not in stored_about_people(library)


async def test_another_origins_permissions_never_open_the_documents_that_it_replaces(one_library, service):
    service.files = {"A": File(only(ANN))}
    await add_source(one_library, TOP)
    seen = []

    async def failing():
        seen.append(await public(one_library))
        return OriginDown("It is down.")

    service.files = {"A": File(OPEN, failing, "2", ancestors=("other",))}
    with pytest.raises(LibraryError, match="was not added"):
        await add(one_library, TOP.replace("top", "other"), name="top", audience=COLLECTION.audience)
    assert [*seen, await public(one_library)] == [set(), set()]


async def test_an_outer_sync_gives_up_a_folder_that_is_added_while_it_runs(one_library, service):
    go_on = asyncio.Event()

    async def slowly():
        await go_on.wait()
        return "Some text."

    service.files = {
        "A": File(OPEN, ancestors=("pay",)),
        "Menu": File(OPEN, slowly),
        "B": File(OPEN, ancestors=("pay",)),
    }
    async with running(add(one_library, TOP)) as adding:
        await until(lambda: "Menu" in service.downloads)
        one_library.index.save(replace(COLLECTION, name="pay", root="pay"))
        go_on.set()
        await adding
    assert [*await one_library.titles("top")] == ["id-Menu"]


async def test_a_refresh_that_finds_no_change_leaves_the_loaded_permissions_in_use(library, service):
    service.groups, service.files = {"group:hr": {f"email:{ANN}"}}, {"A": File(only("group:hr"))}
    await add_source(library, TOP)
    loaded = (await library.listing()).permissions["top"]
    await refresh(library)
    assert (await library.listing()).permissions["top"] is loaded
