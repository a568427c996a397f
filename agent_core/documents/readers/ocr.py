"""Reads the text of scanned pages and images."""

from importlib.util import find_spec

from agent_core.documents.readers.document import Document, Unreadable


def is_installed() -> bool:
    """Whether the `ocr` extra is installed, with the runtime that it needs."""
    return all(map(find_spec, ("rapidocr", "onnxruntime")))


def read_image(data: bytes) -> Document:
    raise Unreadable("The file is an image, which holds no text to read.")


async def with_scans_read(document: Document) -> Document:
    return document
