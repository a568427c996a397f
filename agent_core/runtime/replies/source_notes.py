"""Tells the asker when an answer draws on a passage that a reader could not fully convey."""

from collections.abc import Sequence

from agent_core.conversation import Source
from agent_core.documents.readers import markers
from agent_core.grounding.citations.links import without_links
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

_MOST_KINDS = 3


def source_notes(sources: Sequence[Source]) -> list[str]:
    """At most two notes: one on text from OCR, and one on the parts that were not read."""
    notes = []
    if scanned := [source for source in sources if markers.OCR in source.text]:
        notes.append(f"I read {_named(scanned)} by OCR, so check names and figures against the original.")
    if partial := [source for source in sources if _not_read(source)]:
        kinds = [*dict.fromkeys(kind for source in partial for kind in _not_read(source))]
        notes.append(f"I could not read everything in {_named(partial)}. Not read: {', '.join(kinds[:_MOST_KINDS])}.")
    return notes


def _not_read(source: Source) -> list[str]:
    """Nearly every page of the web has pictures and videos, so only the team's own documents get this note."""
    return markers.things_not_read(source.text) if source.author or source.origin else []


def _named(sources: Sequence[Source]) -> str:
    first, *others = dict.fromkeys(source.title for source in sources)
    name = f"“{shorten(without_links(first), 80)}”"
    return f"{name} and {counted(len(others), 'other source')}" if others else name
