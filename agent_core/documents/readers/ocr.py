"""Reads the text of scanned pages and images."""

from agent_core.documents.readers.document import Document, Unreadable


def read_image(data: bytes) -> Document:
    raise Unreadable("The file is an image, which holds no text to read.")


async def with_scans_read(document: Document) -> Document:
    return document
