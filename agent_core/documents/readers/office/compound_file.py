"""Opens the container of Office's old binary formats."""

import datetime
import io
from dataclasses import dataclass

from agent_core.documents.readers.dates import plausible
from agent_core.text.decoding import decoded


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
    title, saved = decoded(about.title) if isinstance(about.title, bytes) else about.title, about.last_saved_time
    return CompoundFile(streams, title or "", saved and plausible(saved.date()))
