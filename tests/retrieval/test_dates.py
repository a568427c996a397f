"""Which date a document gets, and the newer of two versions coming first."""

import io
import os
import shutil
import zipfile
from datetime import UTC, date, datetime

import docx
import pypdf
import pytest
import xlsxwriter

from agent_core.documents.readers.dates import stated_date
from agent_core.retrieval import Extract
from agent_core.retrieval.connectors import git_history
from agent_core.retrieval.recency import newer_first
from tests.retrieval.handbook import add, dates, found, resync, write
from tests.retrieval.test_repositories import commit, git

MARCH = date(2021, 3, 4)


def linked_data(*fields):
    return f'<script type="application/ld+json">{{{", ".join(fields)}}}</script><p>Text'


@pytest.mark.parametrize(
    ("kind", "text", "expected"),
    [
        ("markdown", "---\ntitle: A\ndate: 2021-03-04 10:00:00 +0100\n---\nText", MARCH),
        ("markdown", "---\r\ndate: 2019-01-01\r\nlast_modified_at: '2021-03-04'\r\n---\r\nText", MARCH),
        ("markdown", '+++\nlastmod = "2021-03-04T08:00:00Z"\n+++\nText', MARCH),
        ("markdown", "---\ndate: 03/04/2021\n---\nText", None),
        ("markdown", "---\ndate: 2021-13-04\nupdated: 2999-01-01\nreview:\n  date: 2021-03-04\n---\nText", None),
        ("markdown", "The party\n\ndate: 2021-03-04", None),
        ("html", '<meta property="article:modified_time" content="2021-03-04T10:00Z"><p>Text', MARCH),
        ("html", '<p>Updated <time itemprop="dateModified" datetime="2021-03-04">today</time>', MARCH),
        ("html", linked_data('"datePublished": "2019-01-01"', '"dateModified": "2021-03-04"'), MARCH),
        ("html", linked_data('"datePublished": "2019-01-01"', '"datePublished": "2021-03-04"'), None),
        ("html", '<meta name="date" content="1970-01-01"><p>The audit is on <time datetime="2021-03-04">', None),
        ("word", "{\\rtf1 Text}", None),
        ("pdf", "%PDF-1.7 broken", None),
    ],
)
def test_a_text_states_its_date_only_in_its_metadata(kind, text, expected):
    assert stated_date(kind, text.encode()) == expected


def saved(write_to):
    write_to(file := io.BytesIO())
    return file.getvalue()


def test_a_file_has_the_date_at_which_it_was_saved_and_not_its_templates():
    def workbook(file):
        with xlsxwriter.Workbook(file) as book:
            book.set_properties({"created": datetime(2021, 3, 4, tzinfo=UTC)})

    def open_document(file):
        with zipfile.ZipFile(file, "w") as package:
            package.writestr(zipfile.ZipInfo("meta.xml", (2021, 3, 5, 1, 0, 0)), "<dc:date>2021-03-04T23:00</dc:date>")

    pdf = pypdf.PdfWriter()
    pdf.add_blank_page(100, 100)
    pdf.add_metadata({"/CreationDate": "D:20190101", "/ModDate": "D:20210304101500+01'00'"})
    assert stated_date("pdf", saved(pdf.write)) == MARCH
    assert stated_date("workbook", saved(workbook)) == stated_date("word", saved(open_document)) == MARCH
    assert docx.Document().core_properties.modified.year == 2013
    assert stated_date("word", saved(docx.Document().save)) is None


def set_time(file, day):
    os.utime(file, (moment := datetime.fromisoformat(f"{day}T12:00Z").timestamp(), moment))


async def test_a_files_time_counts_only_if_copying_cannot_have_set_it(library, tmp_path):
    files = dict.fromkeys(["own.txt", "bulk1.txt", "bulk2.txt", "copied.txt"], "Text.")
    folder = write(tmp_path / "docs", files | {"stated.md": "---\ndate: 2018-01-02\n---\nText."})
    for name, day in {"own.txt": MARCH, "bulk1.txt": "2022-01-01", "bulk2.txt": "2022-01-01"}.items():
        set_time(folder / name, day)
    set_time(folder / "stated.md", "2020-01-01")
    await add(library, folder)
    assert await dates(library) == (first := {"own.txt": "2021-03-04", "stated.md": "2018-01-02"})
    await add(library, folder, base_url="https://wiki.example")
    assert await dates(library) == first

    write(folder, {"copied.txt": "Edited."})
    edited = str(datetime.fromtimestamp((folder / "copied.txt").stat().st_mtime, UTC).date())
    await resync(library)
    shutil.copytree(folder.rename(tmp_path / "old"), folder, copy_function=shutil.copy)
    await resync(library)
    assert await dates(library) == first | {"copied.txt": edited}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    def commit_on(day, files):
        monkeypatch.setenv("GIT_AUTHOR_DATE", f"{day}T12:00:00Z")
        commit(write(folder, files))

    folder = tmp_path / "wiki.git"
    commit_on("2019-05-06", {"docs/first.md": "First.", "docs/fees.md": "The fee is 10."})
    commit_on("2020-01-01", {f"import/{n}.lock": str(n) for n in range(60)} | {"docs/imported.md": "Imported."})
    commit_on("2021-03-04", {"docs/fees.md": "The fee is 20."})
    git(folder, "mv docs/first.md docs/moved.md")
    commit_on("2023-07-08", {"docs/new.md": "New."})
    return folder


COMMITTED = {"moved.md": "2019-05-06", "fees.md": "2021-03-04", "new.md": "2023-07-08"}


async def test_a_repositorys_files_have_the_dates_of_the_commits_that_wrote_them(one_library, repository):
    await add(one_library, f"file://{repository}#{git(repository, 'rev-parse HEAD')}:docs")
    assert await dates(one_library) == COMMITTED


async def test_a_branchs_history_is_fetched_again_only_after_a_commit(one_library, repository, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_TRACE", str(trace := tmp_path / "trace"))
    await add(one_library, f"file://{repository}#main:docs")
    trace.write_text("")
    assert str(await resync(one_library)) == "nothing changed"
    assert "--deepen" not in trace.read_text() and await dates(one_library) == COMMITTED
    commit(write(repository, {"docs/fees.md": "The fee is 30."}))
    await resync(one_library)
    assert "--deepen" in trace.read_text() and await dates(one_library) == COMMITTED | {"fees.md": "2023-07-08"}


async def test_a_checkout_is_dated_too_but_not_beyond_its_history(one_library, repository, tmp_path):
    git(tmp_path, f"clone -q --depth=2 file://{repository} checkout")
    await add(one_library, tmp_path / "checkout/docs")
    assert await dates(one_library) == {"new.md": "2023-07-08"}
    git(tmp_path / "checkout", "fetch -q --unshallow")
    assert str(await resync(one_library)) == "nothing changed"
    assert await dates(one_library) == COMMITTED


async def test_a_repository_whose_history_is_too_slow_is_still_read(one_library, repository, monkeypatch):
    monkeypatch.setattr(git_history, "HISTORY_SECONDS", 0)
    assert (await add(one_library, f"file://{repository}#main:docs")).added == 4
    assert await dates(one_library) == {}


async def test_the_newer_of_two_versions_comes_first_and_the_older_stays(one_library, tmp_path):
    def policy(day, rule):
        return f"---\ndate: {day}\n---\n# Travel\n\n## Hotels\n\nA hotel may cost {rule} a night, near the office."

    files = {"a.md": policy("2021-01-01", "90"), "b.md": policy("2024-01-01", "140, with taxes,")}
    await add(one_library, write(tmp_path / "docs", files | {"c.md": policy("2019-01-01", "75")}), embed=True)
    assert (await found(one_library, "hotel cost a night"))[:3] == ["b.md", "a.md", "c.md"]
    assert (await found(one_library, "hotel cost 75 a night"))[0] == "c.md"


def hit(name, day, text, title="Leave"):
    return Extract("docs", name, title, "", 1, "", "", text, "", day)


RULE = "Staff in {} get {} days of paid leave a year, and may carry five of them over."


@pytest.mark.parametrize(
    ("later", "query", "first"),
    [
        (hit("b.md", "2024-01-01", RULE.format("France", 28)), "leave in France", "b.md"),
        (hit("b.md", "2024-01-01", RULE.format("France", 28), "Leave (revised 2024)"), "leave", "b.md"),
        (hit("b.md", "2024-01-01", RULE.format("Spain", 22)), "leave in France", "a.md"),
        (hit("b.md", "2024-01-01", RULE.format("Spain", 22), "Leave in Spain"), "French leave", "a.md"),
        (hit("b.md", "2024-01-01", "Leave in France is booked through the portal."), "leave in France", "a.md"),
        (hit("b.md", "", RULE.format("France", 28)), "leave in France", "a.md"),
    ],
)
def test_a_later_passage_about_something_else_or_with_no_date_keeps_its_place(later, query, first):
    ordered = newer_first([hit("a.md", "2021-01-01", RULE.format("France", 25)), later], query)
    assert (ordered[0].document, len(ordered)) == (first, 2)


@pytest.mark.parametrize(
    ("earlier", "later", "is_moved"),
    [
        ("leave.md", "archive/leave.md", False),
        ("leave.md", "Leave_DRAFT.docx", False),
        ("leave-2024.md", "leave-2021.md", False),
        ("https://10.0.0.1/v1.10/leave", "https://10.0.0.1/v1.9/leave", False),
        ("leave-2021.md", "leave-2024.md", True),
        ("leave-2021.md", "folder/leave.md", True),
        ("drafts/leave.md", "leave.md", True),
    ],
)
def test_a_draft_or_an_old_edition_does_not_come_first_for_having_been_touched_later(earlier, later, is_moved):
    hits = [hit(earlier, "2024-01-01", RULE.format("France", 28)), hit(later, "2025-01-01", RULE.format("France", 25))]
    assert newer_first(hits, "leave") == (hits[::-1] if is_moved else hits)


def test_a_long_series_of_later_lookalikes_does_not_push_out_the_best_hit():
    hits = [hit(f"{n}.md", f"2024-0{n}-01", RULE.format("France", n)) for n in range(1, 10)]
    ordered = [each.document for each in newer_first(hits, "leave")]
    assert ordered[:3] == ["9.md", "8.md", "1.md"] and sorted(ordered) == [each.document for each in hits]
