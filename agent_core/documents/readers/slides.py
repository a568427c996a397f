"""Reads presentations slide by slide: pptx, ppt and odp."""

from dataclasses import replace

from agent_core.documents.readers.dates import stated_date
from agent_core.documents.readers.document import Document
from agent_core.documents.readers.file_types import COMPOUND_FILE
from agent_core.documents.readers.office.odf import read_odp
from agent_core.documents.readers.office.package import Package
from agent_core.documents.readers.office.ppt import read_ppt
from agent_core.documents.readers.office.pptx import read_pptx


def read_slides(data: bytes) -> Document:
    if data.startswith(COMPOUND_FILE):
        return read_ppt(data)
    package = Package(data)
    document = read_pptx(package) if "[Content_Types].xml" in package else read_odp(package)
    return replace(document, date=stated_date("slides", data))
