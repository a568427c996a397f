"""The Drive connector, through its real client against the stand-in."""

import io
import json
import logging
import random
import string
import time
import zipfile
from contextlib import aclosing
from dataclasses import replace
from datetime import date

import httpx
import pytest
from jsonschema import Draft202012Validator

from agent_core.access import ACL, SOURCE, TEAM
from agent_core.access.document_permissions import Group, PermissionTable
from agent_core.documents.readers import LARGEST_FILE, parse
from agent_core.retrieval.connectors.base import DownloadFailed, OriginClosed, OriginDown
from agent_core.retrieval.connectors.drive import DriveConnector
from agent_core.retrieval.types import LibraryError
from agent_core.settings import Settings
from tests.retrieval.handbook import add, collection_at, notes, resync, search
from tests.retrieval.services.drive_companies import compare
from tests.retrieval.services.syncing import add_source, library_with, principals_of, readable, refresh
from tests.standins import drive as standin
from tests.standins.backlot import backlot
from tests.standins.drive import ACCOUNT, COMPANY, FORM, GROUP_SCOPE, SHEET, SLIDES, USER_SCOPE, field_mask, google

ANN, BOB, CAT, GUY = "ann@acme.example", "bob@acme.example", "cat@acme.example", "guy@partner.example"
ID = "1aB-cD_efGhIjKlMnOpQrStUvWxYz0123"
CANONICAL = f"https://drive.google.com/drive/folders/{ID}"


@pytest.fixture
async def drive(tmp_path):
    async with google(tmp_path) as drive:
        yield drive


@pytest.fixture
def folder(drive):
    return drive.folder("Handbook")


@pytest.fixture(params=["folder", "shared_drive"])
def root(request, drive):
    return getattr(drive, request.param)("Handbook")


def connector(drive, root, audience=SOURCE, **settings):
    collection = replace(collection_at(getattr(root, "url", root)), audience=ACL.of(audience))
    return aclosing(DriveConnector(collection, Settings(**drive.settings | settings)))


async def listed(drive, root, **options):
    """The documents, by title."""
    async with connector(drive, root, **options) as opened:
        documents = [each async for each in opened.documents({})]
    assert len({each.name for each in documents}) == len(documents)
    return {each.title: each for each in documents}


async def content(drive, root):
    """Of the only document."""
    async with connector(drive, root) as opened:
        [document] = [each async for each in opened.documents({})]
        return parse(document.read_as, await document.download()).text


class Access:
    """What one pass over the permissions found, by title."""

    def __init__(self, drive, fetched):
        self.groups = {each.name: each for each in fetched if isinstance(each, Group)}
        self.files = {drive.items[each.name].name: each.permissions for each in fetched if not isinstance(each, Group)}

    def of(self, person):
        return PermissionTable(self.files, self.groups.values()).open_to_all([principals_of(person)])


async def access(drive, root, **settings):
    async with connector(drive, root, **settings) as opened:
        return Access(drive, [each async for each in opened.permissions()])


async def faults(drive, root, **options):
    """What doctor finds wrong."""
    async with connector(drive, root, **options) as opened:
        return {check.name: check.detail for check in await opened.check() if not check.ok}


# Addresses


@pytest.mark.parametrize(
    "address",
    [
        f"drive.google.com/drive/folders/{ID}",
        f"<{CANONICAL}/?usp=drive_link#top>",
        f"https://drive.google.com/drive/u/1/folders/{ID}?usp=sharing",
        f"HTTP://ann:secret@Drive.Google.com/u/0/drive/folders/{ID}",
        f"https://drive.google.com/drive/mobile/folders/0AAnotherFolderUk9PVA/{ID}",
        f"https://drive.google.com/open?id={ID}&usp=drive_fs",
        f"https://drive.google.com/a/acme.example/folderview?id={ID}",
    ],
)
def test_every_spelling_of_a_folders_address_is_one_collection(address):
    collection = collection_at(address)
    assert (collection.kind, collection.origin, collection.name) == ("drive", CANONICAL, "drive-1ab-cd-e")


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        (f"https://docs.google.com/document/d/{ID}/edit?tab=t.0", "one file"),
        (f"https://docs.google.com/spreadsheets/u/1/d/{ID}/edit#gid=0", "one file"),
        (f"https://drive.google.com/file/d/{ID}/view", "one file"),
        ("https://drive.google.com/drive/shared-drives", "no folder"),
        ("https://drive.google.com/drive/u/0/my-drive", "no folder"),
        ("https://drive.google.com/drive/folders/root", "no folder"),
        (f"https://drive.google.com/open?id={ID}'+or+'1", "no folder"),
        (f"{CANONICAL}?resourcekey=a%0D%0Ab", "no folder"),
    ],
)
def test_an_address_that_is_no_folders_says_what_to_copy(address, cause):
    with pytest.raises(LibraryError, match=f"{cause}.*/drive/folders/"):
        collection_at(address)


def test_random_addresses_keep_their_id_and_key_and_damaged_ones_never_crash():
    rng, settings = random.Random(1), Settings()
    for _ in range(500):
        id, key = ("".join(rng.choices(string.ascii_letters + string.digits + "-_", k=k)) for k in (33, 12))
        path = rng.choice(["drive/folders/{}?", "drive/u/12/folders/{}/?usp=sharing&amp;", "open?id={}&"]).format(id)
        address = f"https://drive.google.com/{path}resourcekey={key}"
        origin = DriveConnector.collection_at(address, settings).origin
        assert (DriveConnector.root_of(origin), origin.partition("?")[2]) == (id, f"resourcekey={key}")
        assert DriveConnector.collection_at(address.replace(".com", ".com.example"), settings) is None
        at = rng.randrange(len(address))
        try:
            damaged = DriveConnector.collection_at(address[:at] + rng.choice("'[%\\ é/@?\0") + address[at:], settings)
        except LibraryError:
            continue
        assert not damaged or DriveConnector.collection_at(damaged.origin, settings) == damaged


# Syncing


async def test_a_file_answers_its_readers_until_one_is_removed_and_is_downloaded_only_when_it_changes(drive, root):
    leave = drive.share(drive.doc("Leave", "Everyone has 27 days.", drive.folder("People", root)), ANN, BOB)
    vpn = drive.share(drive.file("vpn.txt", "Use WireGuard.", root), "acme.example")
    with library_with(**drive.settings) as library:
        await add_source(library, root.url)
        [extract] = await search(library, "27 days", 1)
        assert (extract.document, extract.title, extract.url) == (leave.id, "Leave", leave.url)
        assert extract.date == str(date(2025, 2, 19))
        assert await readable(library, ANN, BOB) == {"Leave", "vpn.txt"}
        assert await readable(library, ANN, BOB, CAT) == {"vpn.txt"}

        drive.log.clear()
        drive.unshare(leave, BOB)
        vpn.modified += 60
        await refresh(library)
        assert await readable(library, BOB) == {"vpn.txt"}
        assert (str((await resync(library)).collection.failure), drive.downloads) == ("", [])

        drive.edit(leave, "Everyone has 30 days.")
        vpn.trashed = True
        assert str(await resync(library)) == "1 document changed, 1 document removed"
        leave.name = "Holidays"
        await resync(library)
        assert await readable(library, ANN) == {"Holidays"}


async def test_a_listing_that_fails_half_way_deletes_nothing_and_a_closed_folder_drops_all(drive, folder):
    drive.share(folder, ANN)
    for number in range(3):
        drive.doc(f"Doc {number}", "Text.", drive.folder("Part", folder))
    with library_with(**drive.settings) as library:
        await add_source(library, folder.url)
        drive.fail(r"/files\?", 500, after=4)
        assert "is down" in (await resync(library)).collection.failure
        assert len(await readable(library, ANN)) == 3
        drive.recover()
        drive.unshare(folder, ACCOUNT)
        changes = await resync(library)
        assert changes.removed == 3
        assert f"not shared with {ACCOUNT}" in changes.collection.failure


async def test_a_subfolder_that_was_added_for_another_audience_is_left_to_that_collection(drive, folder):
    inner = drive.folder("Pay", folder)
    bands, lunch = drive.doc("Bands", "Text.", drive.folder("2025", inner)), drive.doc("Lunch", "Text.", folder)
    drive.folder("Closed", folder, limited=True)
    with library_with(**drive.settings) as library:
        await add_source(library, inner.url)
        await add(library, folder.url)
        await add_source(library, inner.url)
        held = [{*await library.titles(collection_at(each.url).name)} for each in (folder, inner)]
        assert held == [{lunch.id}, {bands.id}]
        assert "Closed: This folder has limited access" in await notes(library)


@pytest.mark.parametrize(
    ("status", "reason", "body", "expected", "fix"),
    [
        (404, "notFound", None, OriginClosed, "Share it with"),
        (403, "forbidden", None, OriginClosed, "Share it with"),
        (403, "accessNotConfigured", None, OriginDown, "Drive API is off"),
        (403, "dailyLimitExceeded", None, OriginDown, "daily quota"),
        (403, "insufficientPermissions", None, OriginDown, "drive.readonly"),
        (403, "rateLimitExceeded", None, OriginDown, "keeps limiting"),
        (401, "authError", None, OriginDown, "GOOGLE_APPLICATION_CREDENTIALS"),
        (403, "", b"<html>Blocked by the proxy</html>", OriginDown, "HTTP 403"),
        (200, "", {"id": "a/../b", "name": "", "mimeType": ""}, OriginDown, "does not understand"),
    ],
)
async def test_only_googles_word_that_the_folder_is_closed_counts_as_that(
    drive, folder, status, reason, body, expected, fix
):
    drive.fail("/drive/", status, reason, body=body)
    with pytest.raises(OriginDown, match=fix) as raised:
        await listed(drive, folder)
    assert isinstance(raised.value, OriginClosed) == (expected is OriginClosed)


@pytest.mark.parametrize(
    "reply",
    [{}, [], b"<html>", {"files": [{}]}, {"files": [], "incompleteSearch": True}, {"files": [], "nextPageToken": "a"}],
)
async def test_a_malformed_incomplete_or_endless_listing_is_an_outage(drive, root, reply):
    drive.fail(r"/files\?", 200, body=reply)
    with pytest.raises(OriginDown, match="Google Drive s"):
        await listed(drive, root)


async def test_a_trashed_folder_is_closed_and_a_file_behind_an_open_link_is_no_folder(drive, folder):
    with pytest.raises(OriginDown, match="address of one file"):
        await listed(drive, f"https://drive.google.com/open?id={drive.doc('Leave', 'Text.', folder).id}")
    folder.trashed = True
    with pytest.raises(OriginClosed, match="trash"):
        await listed(drive, folder)


async def test_rate_limits_are_waited_out_and_tokens_renewed(drive, folder):
    for number in range(5):
        drive.doc(f"Doc {number}", "Text.", folder)
    drive.throttle(2)
    drive.fail(r"/files\?", 429, "rateLimitExceeded", times=1, after=3)
    async with connector(drive, folder) as opened:
        documents = [each async for each in opened.documents({})]
        drive.tokens.clear()
        assert [await each.download() for each in documents] == [b"Text."] * 5
    assert [each.path for each in drive.log].count("/token") == 2


async def test_a_token_is_replaced_before_it_runs_out(drive, folder):
    drive.token_seconds = 30
    await listed(drive, folder)
    assert [each.path == "/token" for each in drive.log] == [True, False, True, False]


async def test_resource_keys_are_sent_but_never_cited(drive):
    folder = drive.folder("Old", resource_key="0-folder")
    drive.shortcut("Link", drive.doc("Leave", "27 days.", drive.folder("Other"), resource_key="0-file"), folder)
    assert await content(drive, f"{folder.url}?resourcekey=0-folder") == "27 days."
    assert "?" not in (await listed(drive, f"{folder.url}?resourcekey=0-folder"))["Leave"].url


# Content


async def test_secrets_clutter_and_media_are_left_out(drive, folder):
    for name in (".env", "id_rsa", "film.mp4", "logo.png", "backup.zip", "app.log", "a/b.txt"):
        drive.file(name, "Text.", folder)
    drive.file("Recording", "Sound.", folder, "video/mp4")
    drive.file("Survey", "", folder, FORM)
    drive.file("Team passwords", "Text.", folder, SHEET)
    drive.doc("Passwords", "Text.", folder)
    drive.doc("Release.log", "Text.", folder)
    drive.shortcut("Link", drive.doc("Keys", "Text.", drive.folder("Secrets", folder)), folder)
    assert {*await listed(drive, folder)} == {*(await access(drive, folder)).files} == {"a/b.txt", "Release.log"}


async def test_what_is_too_large_or_may_not_be_downloaded_is_withdrawn_unasked(drive, folder):
    drive.file("big.pdf", "Text.", folder, size=LARGEST_FILE + 1)
    drive.doc("Locked", "Text.", folder, downloadable=False)
    documents = await listed(drive, folder)
    assert all(each.withdrawn and not each.download for each in documents.values())
    assert "larger than 50 MB" in documents["big.pdf"].problem
    assert "Editor" in documents["Locked"].problem


@pytest.mark.parametrize(
    ("status", "reason", "text", "withdrawn", "lasting"),
    [
        (403, "exportSizeLimitExceeded", "10 MB", True, True),
        (403, "cannotDownloadAbusiveFile", "malware", True, True),
        (403, "cannotExportFile", "Editor", True, False),
        (404, "notFound", "gone", True, False),
        (403, "downloadQuotaExceeded", "too often", False, False),
        (500, "internalError", "is down", False, False),
    ],
)
async def test_a_failed_download_costs_only_that_document(drive, folder, status, reason, text, withdrawn, lasting):
    drive.doc("Leave", "Text.", folder)
    drive.fail("/export", status, reason)
    with pytest.raises(DownloadFailed, match=text) as raised:
        await content(drive, folder)
    assert (raised.value.withdrawn, raised.value.lasting) == (withdrawn, lasting)


async def test_a_file_that_holds_a_private_key_is_left_out(drive, folder):
    drive.file("notes.txt", standin.key_pair()[0], folder)
    with pytest.raises(DownloadFailed, match="private key"):
        await content(drive, folder)


async def test_a_doc_reads_without_its_escapes_and_embedded_images(drive, folder):
    drive.doc("VPN", "See ERR\\-4471\\. Run `grep a\\.b`\n\n[image1]: <data:image/png;base64,QUFB>\n", folder)
    assert await content(drive, folder) == "See ERR-4471. Run `grep a\\.b`"


def workbook_with_comment():
    main, relation = "http://schemas.openxmlformats.org/spreadsheetml/2006/main", "http://schemas.openxmlformats.org"
    kinds = f"{relation}/officeDocument/2006/relationships"

    def related(kind, target):
        link = f'<Relationship Id="r1" Type="{kinds}/{kind}" Target="{target}"/>'
        return f'<Relationships xmlns="{relation}/package/2006/relationships">{link}</Relationships>'

    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": related("officeDocument", "xl/workbook.xml"),
        "xl/workbook.xml": f'<workbook xmlns="{main}" xmlns:r="{kinds}"><sheets>'
        '<sheet name="Costs" sheetId="1" r:id="r1"/></sheets></workbook>',
        "xl/_rels/workbook.xml.rels": related("worksheet", "worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": f'<worksheet xmlns="{main}"><sheetData><row r="1">'
        '<c r="A1" t="inlineStr"><is><t>Rent</t></is></c></row></sheetData></worksheet>',
        "xl/worksheets/_rels/sheet1.xml.rels": related("comments", "../comments1.xml"),
        "xl/comments1.xml": f'<comments xmlns="{main}"><commentList><comment ref="A1">'
        "<text><t>We move in May</t></text></comment></commentList></comments>",
    }
    with zipfile.ZipFile(data := io.BytesIO(), "w") as package:
        for name, text in parts.items():
            package.writestr(name, text)
    return data.getvalue()


async def test_a_sheet_is_read_without_the_comments_that_its_viewers_cannot_see(drive, folder):
    sheet = drive.file("Costs", workbook_with_comment(), folder, SHEET)
    assert "We move in May" in parse("Costs.xlsx", sheet.content).text
    text = await content(drive, folder)
    assert "Rent" in text and "May" not in text and "not read" not in text


async def test_slides_over_the_export_limit_are_read_as_text(drive, folder):
    drive.file("Kick-off", "Pictures.", folder, SLIDES, size=LARGEST_FILE + 1, plain_text=b"We launch in June.")
    assert await content(drive, folder) == "We launch in June."


# Shortcuts


async def test_a_shortcuts_target_is_read_once_with_its_own_title_place_and_permissions(drive, root):
    other = drive.share(drive.folder("Pay"), BOB)
    year = drive.folder("2025", other)
    bands, lunch = drive.doc("Bands", "Text.", year), drive.doc("Lunch", "Text.", drive.share(root, ANN))
    for target, place in ((bands, root), (year, root), (lunch, root), (root, year), (root, root)):
        drive.shortcut("Link", target, place)
    loop = drive.shortcut("Loop", None, root)
    loop.target = drive.shortcut("Loop", loop, root)
    drive.shortcut("Old", drive.doc("Old", "Text.", other, trashed=True), root)
    drive.shortcut("Closed", drive.doc("Hidden title", "Text.", drive.folder("Private", account=None)), root)
    documents, found = await listed(drive, root), await access(drive, root)
    assert {*documents} == {"Bands", "Lunch", "Closed"}
    assert (documents["Bands"].ancestors, documents["Lunch"].ancestors) == ((year.id, other.id), (root.id,))
    assert "not shared with the service account" in documents["Closed"].problem
    assert (found.of(ANN), found.of(BOB)) == ({"Lunch"}, {"Bands"})


async def test_a_shortcut_cannot_bring_an_outside_file_to_a_fixed_audience(drive, folder):
    drive.shortcut("Link", drive.doc("Bands", "Text.", drive.folder("Pay")), folder)
    [note] = (await listed(drive, folder, audience=TEAM)).values()
    assert (note.title, note.download) == ("Link", None)
    assert "only if the audience is `source`" in note.problem


# Permissions


async def test_only_a_grant_that_lets_a_person_find_and_open_a_file_counts(drive, root):
    soon = int(time.time()) + 600
    for title, grantee, grant in (
        ("user", "Ann@Acme.example", {"role": "commenter"}),
        ("domain", "acme.example", {}),
        ("public", "anyone", {}),
        ("for now", ANN, {"expires": soon}),
        ("domain link", "acme.example", {"discoverable": False}),
        ("public link", "anyone", {"discoverable": False}),
        ("published", "anyone", {"view": "published"}),
        ("expired", ANN, {"expires": soon - 1200}),
        ("deleted", ANN, {"deleted": True}),
        ("suspended", BOB, {}),
    ):
        drive.share(drive.doc(title, "Text.", root), grantee, **grant)
    drive.suspended.add(BOB)
    found = await access(drive, root)
    assert found.of(ANN) == {"user", "domain", "public", "for now"}
    assert found.of(BOB) == {"domain", "public"}
    assert found.of(GUY) == found.of(ACCOUNT) == {"public"}
    assert {title: each.expires_at for title, each in found.files.items() if each.expires_at} == {"for now": soon}


@pytest.mark.parametrize("lists_cut_off_grants", [False, True])
async def test_limited_access_keeps_out_those_above(drive, root, lists_cut_off_grants):
    drive.lists_cut_off_grants = lists_cut_off_grants
    limited = drive.share(drive.folder("Pay", drive.share(root, ANN, BOB), limited=True), BOB, ACCOUNT, role="writer")
    drive.doc("Bands", "Text.", year := drive.folder("2025", limited))
    drive.share(drive.doc("Offer", "Text.", year), CAT)
    drive.doc("Lunch", "Text.", root)
    drive.doc("Limited itself", "Text.", root, limited=True)
    found = await access(drive, root)
    assert [found.of(each) for each in (ANN, BOB, CAT)] == [{"Lunch"}, {"Lunch", "Bands", "Offer"}, {"Offer"}]


async def test_a_shared_drive_that_is_closed_to_others_overrides_a_files_sharing(drive):
    shared = drive.share(drive.shared_drive("Legal"), ANN)
    drive.share(drive.doc("Contract", "Text.", part := drive.folder("Part", shared)), GUY)
    assert (await access(drive, part)).of(GUY) == {"Contract"}
    shared.members_only = True
    found = await access(drive, part)
    assert (found.of(ANN), found.of(GUY)) == ({"Contract"}, set())
    drive.fail("/drives/", 500)
    assert (await access(drive, part)).files["Contract"].problem


async def test_a_folder_of_a_shared_drive_is_read_without_being_a_member(drive):
    part = drive.share(
        drive.folder("Part", drive.shared_drive("Legal", account=None)), ACCOUNT, ANN, role="fileOrganizer"
    )
    drive.doc("Contract", "Text.", part)
    assert (await access(drive, part)).of(ANN) == {"Contract"}


@pytest.mark.parametrize(
    ("status", "body"), [(403, None), (404, None), (503, None), (200, {}), (200, {"permissions": [3]})]
)
async def test_a_file_whose_permissions_cannot_be_read_is_withheld_alone(drive, status, body):
    shared = drive.share(drive.shared_drive("Legal"), ANN)
    broken, _ = (drive.share(drive.doc(title, "Text.", shared), BOB) for title in ("Broken", "Fine"))
    drive.fail(f"{broken.id}/permissions", status, "forbidden", body=body)
    found = await access(drive, shared)
    assert found.of(ANN) == {"Fine"}
    assert found.files["Broken"].problem


@pytest.mark.parametrize("inline", [[], [{"type": "anyone"}], None])
async def test_permissions_that_the_listing_lacks_are_asked_for(drive, folder, inline):
    leave = drive.share(drive.doc("Leave", "Text.", folder), ANN)
    file = {"id": leave.id, "name": leave.name, "mimeType": leave.mime_type, "permissions": inline}
    drive.fail(r"/files\?", 200, body={"files": [file]})
    found = await access(drive, folder)
    assert (found.of(ANN), found.of(GUY)) == ({"Leave"}, set())


async def test_a_refresh_makes_no_call_for_each_file(drive, root):
    drive.page_size = 1000
    drive.share(root, drive.group("staff@acme.example", ANN))
    for part in [drive.folder("Part", root) for _ in range(3)]:
        for number in range(10):
            drive.doc(f"{part.id} {number}", "Text.", part)
    assert len((await access(drive, root)).of(ANN)) == 30
    assert len([each for each in drive.log if each.path != "/token"]) == (6 if root.is_drive else 7)


async def test_groups_nest_hold_the_whole_company_and_leave_out_the_suspended(drive, folder):
    drive.users |= {ANN, BOB, CAT}
    drive.suspended.add(BOB)
    inner = drive.group("inner@acme.example", ANN, BOB, GUY)
    drive.share(drive.doc("Plan", "Text.", folder), drive.group("r&d/o'hara@acme.example", inner))
    drive.share(
        drive.doc("News", "Text.", folder), drive.group("all@acme.example", drive.group("x@acme.example", COMPANY))
    )
    found = await access(drive, folder)
    assert [found.of(each) for each in (ANN, BOB, CAT, GUY)] == [{"Plan", "News"}, set(), {"News"}, {"Plan"}]
    assert found.of(f"group:{inner}") == {"Plan"}


@pytest.mark.parametrize(
    ("spoil", "fix", "in_doctor"),
    [
        (lambda drive: drive.settings.pop("google_admin"), "Set FOOTNOTE_GOOGLE_ADMIN", True),
        (lambda drive: drive.settings.update(google_admin=BOB), "is a current administrator", True),
        (lambda drive: drive.delegated.remove(GROUP_SCOPE), f"{standin.CLIENT_ID} the scope {GROUP_SCOPE}", True),
        (lambda drive: drive.delegated.remove(USER_SCOPE), f"the scope {USER_SCOPE}", True),
        (lambda drive: drive.fail("/admin/", 403, "accessNotConfigured"), "Admin SDK API is off", True),
        (lambda drive: drive.fail("/groups", 403, "forbidden"), "Groups > Read", True),
        (lambda drive: drive.fail("/members", 404, "notFound"), "does not know it", False),
        (lambda drive: drive.fail("/members", 500, after=1), "is down", False),
    ],
)
async def test_a_group_that_cannot_be_listed_lets_nobody_in_and_says_why(drive, folder, spoil, fix, in_doctor):
    drive.share(folder, drive.group("staff@acme.example", ANN, BOB, COMPANY), CAT)
    drive.doc("Leave", "Text.", folder)
    spoil(drive)
    found = await access(drive, folder)
    assert (found.of(ANN), found.of(CAT)) == (set(), {"Leave"})
    assert fix in found.groups["group:staff@acme.example"].problem
    assert (fix in " ".join((await faults(drive, folder)).values())) == in_doctor


async def test_random_companies_leak_nothing():
    outcomes = await compare(3, seed=1)
    assert outcomes[True, False] == 0
    assert outcomes[True, True] > 10 * outcomes[False, True]


# Doctor and the key


async def test_doctor_names_the_role_that_shows_permissions(drive, root):
    drive.doc("Leave", "Text.", drive.share(root, ANN))
    assert await faults(drive, root) == {}
    drive.share(root, ACCOUNT, role="reader")
    fix = f"Make {ACCOUNT} {'a Manager' if root.is_drive else 'an Editor'}"
    assert fix in (await faults(drive, root))["Google Drive permissions"]
    assert fix in (await access(drive, root)).files["Leave"].problem
    assert await faults(drive, root, audience=TEAM) == {}


async def test_a_bad_key_gets_its_fix_and_is_never_shown(drive, folder, caplog):
    caplog.set_level(logging.DEBUG)
    path = drive.settings["google_credentials"]
    key, said = json.loads(path.read_text()), []

    async def fault(**settings):
        said.append((await faults(drive, folder, **settings))["Google Drive"])
        return said[-1]

    assert "needs a service account's key" in await fault(google_credentials=None)
    assert "cannot be opened" in await fault(google_credentials=key["private_key"])
    drive.fail("/token", 200, body={"access_token": "ya29.secret\n"}, times=1)
    assert "sent no token" in await fault()
    drive.key_is_revoked = True
    assert f"refused the key of {ACCOUNT}" in await fault()
    for damaged in ({"private_key": key["private_key"][:300]}, {"token_uri": "file:///"}, {"client_email": None}):
        path.write_text(json.dumps(key | damaged))
        assert "names no service account's key file" in await fault()
    shown = " ".join([*said, caplog.text])
    assert key["private_key"].split("\n")[2] not in shown and "ya29" not in shown


# Other people's descriptions of Drive


class Discovery:
    """One of Google's discovery documents, which describe its APIs."""

    def __init__(self, path):
        self.document = json.loads(path.read_text())

    def method(self, path):
        for resource in self.document["resources"].values():
            for method in resource.get("methods", {}).values():
                pattern = f"/{self.document['servicePath']}{method['path']}".split("/")
                fits = len(pattern) == len(parts := path.split("/")) and all(
                    want == part or want.startswith("{") for want, part in zip(pattern, parts, strict=True)
                )
                if fits and method["httpMethod"] == "GET":
                    return method
        return None

    def schema(self, described, mask):
        """A JSON Schema that allows no undescribed field. It fails if the mask has one."""
        described = self.document["schemas"].get(described.get("$ref"), described)
        if "items" in described:
            return {"type": "array", "items": self.schema(described["items"], mask)}
        if "properties" not in described:
            return {} if described["type"] == "any" else {"type": described["type"]}
        fields = described["properties"]
        properties = {name: self.schema(fields[name], mask.get(name, {})) for name in mask or fields}
        return {"type": "object", "properties": properties, "additionalProperties": False}

    def check(self, exchange, scope):
        method = self.method(exchange.path)
        parameters = self.document["parameters"] | method["parameters"]
        assert scope in method["scopes"]
        assert all(
            name in exchange.query
            for name, each in parameters.items()
            if each.get("required") and each["location"] == "query"
        )
        for name, value in exchange.query.items():
            parameter = parameters[name]
            assert parameter["location"] == "query" and not parameter.get("deprecated")
            assert value in parameter.get("enum", ("true", "false") if parameter["type"] == "boolean" else [value])
            assert "maximum" not in parameter or int(parameter["minimum"]) <= int(value) <= int(parameter["maximum"])
        if exchange.reply is not None:
            mask = field_mask(exchange.query.get("fields", ""))
            Draft202012Validator(self.schema(method["response"], mask)).validate(exchange.reply)


async def test_every_request_and_reply_fits_googles_discovery_documents(drive, folder, shared_data):
    shared = drive.share(drive.shared_drive("Legal"), drive.group("all@acme.example", COMPANY, ANN, GUY), BOB)
    shared.members_only = True
    drive.suspended.add(CAT)
    drive.share(
        drive.doc("Contract", "Text.", drive.folder("Pay", shared, limited=True)), ANN, expires=time.time() + 60
    )
    drive.share(drive.file("vpn.txt", "Text.", folder, resource_key="0-key"), "anyone", "acme.example")
    drive.shortcut("Link", folder, shared)
    async with connector(drive, shared) as opened:
        assert len([each async for each in opened.permissions()]) == 3
        assert [await each.download() async for each in opened.documents({})] == [b"Text."] * 2
        assert all(check.ok for check in await opened.check())
    files = shared_data / "connectors" / "google"
    files_api, directory = Discovery(files / "drive.v3.json"), Discovery(files / "admin.directory_v1-reads.json")
    calls = [each for each in drive.log if each.path != "/token"]
    for each in calls:
        if each.path.startswith("/drive/"):
            files_api.check(each, standin.DRIVE_SCOPE)
        else:
            directory.check(each, USER_SCOPE if each.path.endswith("/users") else GROUP_SCOPE)
    assert len({(files_api.method(each.path) or directory.method(each.path))["id"] for each in calls}) == 8


@pytest.mark.backlot
async def test_backlots_files_are_read_with_their_own_permissions(tmp_path):
    common = {"source_type": "google_drive", "folder": "Handbook", "author_email": ANN}
    common |= {"created": "2025-01-02T00:00:00Z", "updated": "2025-02-03T00:00:00Z"}
    records = [
        {"title": "Leave", "content": "Everyone has 27 days.", "readers": [ANN, BOB]},
        {"title": "Costs", "content": "item,euros\nrent,900", "subtype": "spreadsheet", "visibility": "private"},
        {"title": "Kick-off", "content": "We launch in June.", "subtype": "presentation", "visibility": "public"},
        {"title": "vpn.txt", "content": "Use WireGuard.", "subtype": "txt", "readers": ["group:it"]},
        {"title": "Old", "content": "Gone.", "visibility": "public", "trashed": True},
    ]
    with backlot([common | each for each in records]) as (url, token):
        async with httpx.AsyncClient(base_url=url, headers={"Authorization": f"Bearer {token}"}) as client:
            key = (await client.get("/_meta/credentials")).json()["service_account"]
            [folder] = (await client.get("/drive/v3/files", params={"q": f"mimeType='{standin.FOLDER}'"})).json()[
                "files"
            ]
        (tmp_path / "key.json").write_text(json.dumps(key))
        with library_with(google_credentials=tmp_path / "key.json", google_url=url) as library:
            assert (await add_source(library, folder["webViewLink"])).added == 4
            assert await readable(library, ANN) == {"Leave", "Costs", "Kick-off", "vpn.txt"}
            assert await readable(library, ANN, BOB) == {"Leave", "Kick-off"}
            assert await readable(library, CAT) == {"Kick-off"}
            assert (await search(library, "WireGuard", 1))[0].title == "vpn.txt"
            changes = await resync(library)
            assert (str(changes), changes.collection.failure) == ("nothing changed", "")
