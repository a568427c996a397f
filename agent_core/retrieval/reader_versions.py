"""The version of each reader, by which a sync knows the documents that it would now read better."""

from types import MappingProxyType

from agent_core.documents.readers import ocr

# By `Document.kind`. Raise a number when that reader gives other passages, or its tables or dates are read differently.
# When a new reader takes over files that were read as another kind, raise that kind's number.
VERSIONS = MappingProxyType(
    {
        "text": 1,
        "json": 1,
        "markdown": 2,
        "html": 2,
        "notebook": 2,
        "rst": 1,
        "pdf": 2,
        "image": 1,
        "word": 2,
        "slides": 2,
        "workbook": 2,
        "delimited": 2,
        "mail": 1,
        "archive": 1,
    }
)
_CONTAINERS = ("mail", "archive")  # they hold files of every kind, so they gain from every reader
_SCANNED = ("pdf", "image", "", *_CONTAINERS)  # a file that could not be read has no kind


def reader_version(kind: str) -> int:
    """A number that rises when the kind's reader improves, and when OCR is installed for it.

    A document is read again only for a higher number, so a worker without OCR does not undo another's work.
    """
    version = VERSIONS[kind] if kind in VERSIONS and kind not in _CONTAINERS else sum(VERSIONS.values())
    return 2 * version + (kind in _SCANNED and ocr.is_installed())
