"""Opens the container of Office's old binary formats."""

import datetime
import io
from dataclasses import dataclass

from agent_core.documents.readers.dates import plausible
from agent_core.documents.readers.office.code_pages import encoding_named


@dataclass(frozen=True, slots=True)
class CompoundFile:
    streams: dict[str, bytes]
    title: str
    date: datetime.date | None


def open_compound(data: bytes, *names: str) -> CompoundFile:
    """Read the streams with these names. One that is missing is empty."""
    import olefile

    with olefile.OleFileIO(io.BytesIO(data)) as file:
        streams = {name: file.openstream(name).read() if file.exists(name) else b"" for name in names}
        about = file.get_metadata()
    title, saved = about.title or "", about.last_saved_time
    if isinstance(title, bytes):
        title = title.decode(encoding_named((about.codepage or 0) % 2**16, "cp1252"), "replace")
    return CompoundFile(streams, title.partition("\0")[0], saved and plausible(saved.date()))
