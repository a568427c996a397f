"""Extracts the kind, the picture or passages of a cached file. Each function runs in a process that can be killed."""

import json
from pathlib import Path

from agent_core.documents.readers import Document, Passage, identify, parse
from agent_core.documents.readers.excerpts import Excerpt, excerpt
from agent_core.documents.readers.images import fit_for_model


def kind_of(path: Path, name: str) -> str:
    return identify(name, path.read_bytes())[0]


def image_of(path: Path) -> tuple[bytes, str]:
    return fit_for_model(path.read_bytes())


def excerpt_of(path: Path, name: str, query: str, room: int, overhead: int, part: int) -> Excerpt:
    return excerpt(_document(path, name), query, room, overhead, part)


def _document(path: Path, name: str) -> Document:
    """Parse a file, or load its passages from the cached copy that an earlier parse left beside it."""
    kept = path.with_name("passages.json")
    try:
        notes, passages = json.loads(kept.read_bytes())
    except (OSError, ValueError):  # none yet, or only the start of one
        document = parse(name, path.read_bytes())
        with kept.open("w", encoding="utf-8", errors="replace") as file:
            json.dump(
                [document.notes, [(each.text, each.place) for each in document.passages]], file, ensure_ascii=False
            )
        return document
    return Document(name, tuple(Passage(*each) for each in passages), tuple(notes))
