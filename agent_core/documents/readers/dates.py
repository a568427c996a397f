"""Finds the date that a file states for itself. No date is better than a wrong one, so doubtful ones are dropped.

It parses untrusted input, so it runs in a parser's process.
"""

import io
import re
import zipfile
from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta

from agent_core.text.decoding import decoded

DATED_KINDS = frozenset({"markdown", "html", "pdf", "word", "slides", "workbook"})
_EARLIEST = date(1990, 1, 1)  # software writes 1601, 1970 or 1980 when it has no date
_DAY = timedelta(days=1)  # also the most by which time zones make two dates differ
_LARGEST_METADATA = 2**20

# Names in front matter and in HTML, in lower case and without punctuation. A change counts before a first publication.
_CHANGED = """lastmod modified lastmodified lastmodifiedat updated updatedat lastupdated lastupdate datemodified revised
articlemodifiedtime ogupdatedtime dctermsmodified dcdatemodified"""
_PUBLISHED = "date published pubdate publishdate datepublished articlepublishedtime dcdate dctermsdate dctermsissued"
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\r?\n(.*?)\n\1", re.DOTALL)
_FIELD = re.compile(r"^([\w-]+) *[:=] *[\"']?(.*)", re.MULTILINE)
_LINKED_DATA = re.compile(r'"(dateModified|datePublished)"\s*:\s*"([^"]*)"')


def stated_date(kind: str, data: bytes) -> date | None:
    """When a file of one of the `DATED_KINDS` says that it was last changed, or else written."""
    try:
        match kind:
            case "markdown":
                return _date_among(_front_matter(decoded(data) or ""))
            case "html":
                return _date_among(_page_metadata(decoded(data) or ""))
            case "pdf":
                return _pdf_date(data)
            case _:
                return _package_date(data)
    except Exception:  # damaged metadata raises errors of every kind, and the text is still worth having
        return None


def iso_date(text: str) -> date | None:
    """The day at the start of a text such as `2024-03-01T10:00:00Z`, if it is plausible."""
    found = re.match(r"\s*(\d{4})-?(\d\d)-?(\d\d)", text)
    try:
        return plausible(date(*map(int, found.groups()))) if found else None
    except ValueError:
        return None


def plausible(day: date) -> date | None:
    """The day, unless it is a placeholder or lies in the future."""
    return day if _EARLIEST <= day <= datetime.now(UTC).date() + _DAY else None


def _date_among(fields: Iterable[tuple[str, str]]) -> date | None:
    """Fields that disagree give no date: a page that lists articles has a date for each."""
    named = [(re.sub("[^a-z]", "", name.lower()), iso_date(value)) for name, value in fields]
    for names in (_CHANGED.split(), _PUBLISHED.split()):
        if days := {day for name, day in named if day and name in names}:
            return max(days) if max(days) - min(days) <= _DAY else None
    return None


def _front_matter(text: str) -> list[tuple[str, str]]:
    found = _FRONT_MATTER.match(text)
    return _FIELD.findall(found[2]) if found else []


def _page_metadata(text: str) -> list[tuple[str, str]]:
    from lxml import html

    tree = html.document_fromstring(text.encode(), html.HTMLParser(encoding="utf-8", huge_tree=True))
    fields = [
        (
            tag.get("property") or tag.get("name") or tag.get("itemprop", ""),
            tag.get("content") or tag.get("datetime", ""),
        )
        for tag in tree.iter("meta", "time")
    ]
    scripts = [script.text or "" for script in tree.iter("script") if script.get("type") == "application/ld+json"]
    return fields + _LINKED_DATA.findall(" ".join(scripts))


def _pdf_date(data: bytes) -> date | None:
    import pypdfium2

    with pypdfium2.PdfDocument(data) as pdf:
        if pdf.get_formtype():  # a filled form often keeps the date of the blank one
            return None
        return iso_date((pdf.get_metadata_value("ModDate") or pdf.get_metadata_value("CreationDate")).lstrip("D:"))


def _package_date(data: bytes) -> date | None:
    """The date in an Office or OpenDocument file's properties.

    A program that fills in a template leaves the template's date there. It shows by being older than the zip's entries.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        name = "meta.xml" if "meta.xml" in package.namelist() else "docProps/core.xml"
        with package.open(name) as part:
            found = re.search(rb"<(?:dcterms:modified|dc:date)\b[^>]*>([^<]+)", part.read(_LARGEST_METADATA))
        packed_on = date(*max(entry.date_time for entry in package.infolist())[:3])
    day = iso_date(found[1].decode()) if found else None
    return day if day and packed_on <= day + _DAY else None
