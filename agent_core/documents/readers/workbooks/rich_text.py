"""Writes text whose parts may be crossed out, raised or lowered."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from agent_core.documents.readers import markers
from agent_core.documents.readers.workbooks.sheet import STRUCK_MARK, cell_text


class Run(NamedTuple):
    """A stretch of text in one font."""

    text: str
    struck: bool = False
    shift: int = 0  # positive if it is raised, and negative if it is lowered


def with_markers(runs: Iterable[Run]) -> str:
    parts = []
    for struck, alike in groupby((run for run in runs if run.text), key=lambda run: run.struck):
        text = "".join(_shifted(shift, each) for shift, each in groupby(alike, key=lambda run: run.shift))
        parts.append(markers.struck(text) if struck else text)
    return cell_text("".join(parts))


def rich_cell(runs: Sequence[Run]) -> str:
    """Return a cell's text. If all of it is crossed out, it has no marker, so that it can still be read as a value."""
    if all(run.struck for run in runs if run.text.strip()):
        return struck_cell(with_markers(run._replace(struck=False) for run in runs))
    return with_markers(runs)


def struck_cell(text: str) -> str:
    return text and STRUCK_MARK + text


def _shifted(shift: int, runs: Iterable[Run]) -> str:
    text = "".join(run.text for run in runs)
    return markers.raised(text) if shift > 0 else markers.lowered(text) if shift < 0 else text
