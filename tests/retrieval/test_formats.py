"""Which formats the connectors take, pictures and archives above all, and what the operator hears of unread parts."""

import asyncio
import io
import zipfile
from email.message import EmailMessage
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from agent_core.documents.readers import Document, Passage, markers, ocr
from agent_core.offload import Overrun
from agent_core.retrieval import ingestion, reader_versions
from agent_core.retrieval.connectors.wiki_exports import without_other_zips
from agent_core.retrieval.reader_versions import VERSIONS
from tests.retrieval.handbook import add, dates, documents, found, notes, resync, write
from tests.retrieval.test_repositories import commit
from tests.retrieval.website import page

SAMPLES = Path(__file__).parents[1] / "documents" / "samples"
NOTICE = "The lift is serviced on Mondays."
KEYS, WAGES = f"Keys {'0a' * 16}.md", f"Wages {'1b' * 16}.md"
NOTION = {KEYS: "# Keys\n\nAt the porter.", f"Keys/{WAGES}": "# Wages\n\nOttilie earns 71."}
CONFLUENCE = {"OPS/Keys_1.html": page("keys"), "OPS/index.html": page("pages"), "OPS/styles/site.css": "p {}"}
IN_PARTS = "Export-0a0a0a0a-1b1b-2c2c-3d3d-4e4e4e4e4e4e-Part-1.zip"


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return file.getvalue()


def picture(width):
    Image.new("L", (width, 100), 255).save(file := io.BytesIO(), "png")
    return file.getvalue()


@pytest.fixture
def recognised(monkeypatch):
    """Stands in for the OCR process. What it reads depends on a picture's width. Lists the widths that it was given."""

    async def run(seconds, function, placeholder, known):
        widths.append(width := Image.open(io.BytesIO(placeholder.scan)).width)
        if width == 400:
            raise ocr.Illegible("OCR found no text that it can read")
        return ocr.marked([Passage("ACME" if width == 500 else NOTICE, placeholder.place)])

    widths = []
    monkeypatch.setattr(ocr._recognisers, "run", run)
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    return widths


@pytest.mark.parametrize("origin", ["folder", "git", "website"])
async def test_every_origin_takes_the_formats_and_a_wikis_export_but_no_other_archive(
    one_library, tmp_path, site, origin
):
    endings = ("doc", "ppt", "odt", "odp", "rtf", "epub", "eml", "msg", "mht", "rst")
    files = {f"a.{ending}": rb"{\rtf1 Content decides, even in %b.}" % ending.encode() for ending in endings}
    files["Confluence-space-export-1.html.zip"] = zipped(CONFLUENCE)
    others = ("backup.zip", "build.jar", "notional-pay.zip", "export-20240301.zip", "confluence-plugin.zip")
    skipped = dict.fromkeys(others, zipped({"old.md": "Old."})) | {"logo.png": picture(600)}
    folder = write(tmp_path / "docs", files | skipped)
    site.pages = {"/": page("start", *files, *skipped)} | {f"/{name}": data for name, data in (files | skipped).items()}
    if origin == "git":
        commit(folder)
    await add(one_library, {"folder": folder, "git": f"file://{folder}/.git", "website": site.url}[origin])
    assert {name.rpartition("/")[2] for name in await documents(one_library)} - {""} == {*files}


async def test_a_renamed_export_is_read_in_a_folder_and_any_zip_by_its_own_path(one_library, tmp_path):
    other = {"a.md": "Lockers.", ".env": "hunter2"}
    folder = write(tmp_path / "docs", {"wiki.zip": zipped(NOTION), "other.zip": zipped(other)})
    await add(one_library, folder)
    assert await found(one_library, "porter lockers") == ["wiki.zip"]
    await add(one_library, folder / "other.zip")
    assert (await found(one_library, "lockers"), await found(one_library, "hunter2")) == (["other.zip"], [])


def zips_taken(folder, files):
    return {*without_other_zips({name: write(folder, files) / name for name in files})} & {"a.zip"}


def test_a_zip_is_an_export_only_if_it_holds_nothing_else(tmp_path):
    exports = [
        NOTION | {"Keys/plan.pdf": "Plan.", "index.html": "Pages.", "__MACOSX/._Keys": "Litter."},
        {IN_PARTS: zipped(NOTION)},
        CONFLUENCE | {"OPS/attachments/1/2.csv": "a,b", "OPS/attachments/1/3.csv": "a,b"},
    ]
    others = [
        {"site/index.html": "Home.", "site/about.html": "About.", "site/404.html": "No.", "site/styles/site.css": "p"},
        {f"wiki/{KEYS}": "Keys.", "payroll/wages.xlsx": "Wages."},
        {KEYS: "Keys.", "leave.md": "Leave.", "old/leave.md": "Leave."},
        {IN_PARTS: "Damaged."},
    ]
    taken = [bool(zips_taken(tmp_path, {"a.zip": zipped(files)})) for files in (*exports, *others)]
    assert taken == [True] * len(exports) + [False] * len(others)


def test_an_export_that_was_unpacked_does_not_bring_back_the_pages_deleted_from_the_copy(tmp_path):
    for packed in (NOTION, {IN_PARTS: zipped(NOTION)}):
        assert not zips_taken(tmp_path, {"a.zip": zipped(packed), f"wiki/{KEYS}": NOTION[KEYS]})
    assert not zips_taken(tmp_path, {"a.zip": zipped(CONFLUENCE), "Keys_1.html": page("keys")})


async def test_a_damaged_picture_does_not_stop_a_sync(one_library, tmp_path, recognised):
    files = {"short.png": picture(600).replace(b"\x0dIHDR", b"\x05IHDR"), "whole.png": picture(600)}
    await add(one_library, write(tmp_path / "docs", files))
    assert await documents(one_library) == {"whole.png"}


async def test_mail_has_the_date_at_which_it_was_sent_and_an_encoded_private_key_stays_out(one_library, tmp_path):
    def mail(text):
        message = EmailMessage()
        message["From"], message["Subject"], message["Date"] = (
            "ann@example.org",
            "Hi",
            "Thu, 04 Mar 2021 10:00:00 +0000",
        )
        message.set_content(text, cte="base64")
        return bytes(message)

    files = {"a.eml": mail(NOTICE), "b.eml": mail(f"-----BEGIN RSA PRIVATE KEY-----\n{'Ab3+' * 17}\n")}
    await add(one_library, write(tmp_path / "mail", files))
    assert await dates(one_library) == {"a.eml": "2021-03-04"}
    assert await notes(one_library) == "b.eml: It holds a private key, so it is left out."


async def test_pictures_are_read_once_and_only_those_with_text_are_kept(one_library, tmp_path, recognised, monkeypatch):
    widths = {"tiny.png": 64, "photo.png": 400, "brand.png": 500, "notice.png": 600, "icons/big.png": 700}
    folder = write(tmp_path / "docs", {name: picture(width) for name, width in widths.items()} | {"a.md": "Text."})
    for is_installed, expected in (
        (False, set()),
        (True, {"notice.png"}),
        (True, {"notice.png"}),
        (False, {"notice.png"}),
    ):
        monkeypatch.setattr(ocr, "is_installed", lambda answer=is_installed: answer)
        await add(one_library, folder)
        assert (await documents(one_library), await notes(one_library)) == ({"a.md", *expected}, "")
    assert sorted(recognised) == [400, 500, 600]


async def test_a_scan_is_read_again_with_ocr_and_keeps_that_text_if_ocr_later_fails(one_library, monkeypatch):
    async def sync_reading(second_page):
        async def read(name, data, ocr_seconds):
            return Document("Notice", (Passage("Cover", "page 1"), Passage(second_page, "page 2")), kind="pdf")

        monkeypatch.setattr(ingestion, "read", read)
        await add(one_library, SAMPLES / "scan-with-page-number.pdf")
        return bool(await found(one_library, "lift"))

    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    assert not await sync_reading(markers.not_read("scanned page"))
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    assert await sync_reading(f"{markers.OCR}\n{NOTICE}")
    monkeypatch.setattr(reader_versions, "VERSIONS", {**VERSIONS, "pdf": 99})
    assert await sync_reading(markers.not_read("scanned page"))


@pytest.fixture
def scanner(monkeypatch):
    """Makes every file a scan of two pages. Each page in `troubles` first does that. `tried` lists the pages."""

    async def read(name, data, ocr_seconds):
        pages = tuple(Passage(markers.not_read("scanned page"), f"page {number}", scan=b"x") for number in (1, 2))
        return await ocr.with_scans_read(Document("Scan", pages, kind="pdf"), ocr_seconds)

    async def run(seconds, function, placeholder, known):
        scanner.tried.append(place := placeholder.place)
        if place in scanner.troubles:
            await scanner.troubles[place]()
        return ocr.marked([Passage(f"The words of {place}.", place)])

    scanner = SimpleNamespace(troubles={}, tried=[])
    monkeypatch.setattr(ingestion, "read", read)
    monkeypatch.setattr(ocr._recognisers, "run", run)
    return scanner


async def overrun():
    raise Overrun("took more than 60 s")


async def text_of_scan(library):
    return " ".join(each.text for each in await library.document("scans", "scan.txt"))


async def test_a_scan_for_which_ocr_ran_out_of_time_gets_more_at_the_next_sync(
    one_library, tmp_path, scanner, monkeypatch
):
    monkeypatch.setattr(ingestion, "OCR_SECONDS", 0.01)
    scanner.troubles["page 2"] = lambda: asyncio.sleep(0.1)
    await add(one_library, write(tmp_path / "scans", {"scan.txt": "A scan."}))
    assert "page 1" in await text_of_scan(one_library) and "page 2" not in await text_of_scan(one_library)
    await resync(one_library)
    await resync(one_library)
    assert "The words of page 2" in await text_of_scan(one_library) and scanner.tried.count("page 2") == 2


async def test_a_page_that_is_too_much_for_ocr_is_tried_only_once_more(one_library, tmp_path, scanner):
    scanner.troubles["page 2"] = overrun
    await add(one_library, write(tmp_path / "scans", {"scan.txt": "A scan."}))
    for _ in range(3):
        await resync(one_library)
    assert "The words of page 1" in await text_of_scan(one_library) and scanner.tried.count("page 2") == 2


@pytest.mark.parametrize("trouble", [overrun, lambda: asyncio.sleep(60)], ids=["a page's limit", "the file's limit"])
@pytest.mark.parametrize("name", ["scan.pdf", "scan.png"])
async def test_a_scan_of_which_no_page_was_read_in_time_is_unfinished(scanner, trouble, name, monkeypatch):
    monkeypatch.setattr(ingestion, "OCR_SECONDS", 0.01)
    scanner.troubles = {"page 1": trouble, "page 2": trouble}
    document = await ingestion.read_document(name, picture(600))
    assert document.is_unfinished and not document.passages and "OCR" in document.notes[0]


@pytest.fixture
async def scans(one_library, tmp_path, scanner):
    """A collection that has been synced, so that it stays if its scan is replaced by one that gives no text."""
    await add(one_library, folder := write(tmp_path / "scans", {"scan.txt": "An earlier scan."}))
    scanner.tried.clear()
    scanner.troubles = {"page 1": overrun, "page 2": overrun}
    return folder


@pytest.mark.parametrize(("mended", "tries"), [("", 2), ("page 1", 3)])
async def test_a_scan_that_gave_no_text_is_tried_again_only_while_that_helps(
    one_library, scans, scanner, mended, tries
):
    write(scans, {"scan.txt": "A scan."})
    for _ in range(5):
        await resync(one_library)
        scanner.troubles.pop(mended, None)
    assert scanner.tried.count("page 2") == tries and "OCR took more than" in await notes(one_library)
    assert bool(await text_of_scan(one_library)) is bool(mended)


async def test_a_scan_keeps_its_text_if_a_later_reading_gives_none(one_library, scans, monkeypatch):
    monkeypatch.setattr(reader_versions, "VERSIONS", {**VERSIONS, "pdf": 99})
    await resync(one_library)
    assert "The words of page 2" in await text_of_scan(one_library) and "still serves" in await notes(one_library)


async def test_a_marker_that_is_quoted_in_code_is_no_unread_part(one_library, tmp_path):
    chart = markers.not_read("chart")
    files = {"quotes.md": f"It shows `{chart}` or `a {chart}`.", "real.txt": f"See `a` {chart} `b`."}
    await add(one_library, write(tmp_path / "docs", files))
    assert await notes(one_library) == "real.txt: Not read: chart."


async def test_the_operator_hears_of_unread_parts_but_not_of_mere_illustrations(one_library, tmp_path):
    image, chart = markers.not_read("image"), markers.not_read("chart", "Sales")
    files = {"illustrated.txt": f"{NOTICE * 5} {image}", "charts.txt": f"{NOTICE * 5} {chart} {chart} {image}"}
    await add(one_library, write(tmp_path / "docs", files | {"pasted.txt": f"See this. {image}"}))
    await resync(one_library)
    assert await notes(one_library) == "charts.txt: Not read: chart (2).\npasted.txt: Not read: image."
