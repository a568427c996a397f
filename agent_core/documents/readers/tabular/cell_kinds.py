"""Classifies a single cell as missing, text, a number, a year or a date, without looking at its column."""

import re
from typing import Literal

from agent_core.documents.readers.tabular.date_parser import is_date
from agent_core.documents.readers.tabular.number_parser import parse_numeral
from agent_core.documents.readers.workbooks.sheet import UNSAVED

CellKind = Literal["nothing", "text", "number", "year", "date"]

_MISSING = re.compile(
    r"[-–—―−.?…]*|\$ ?-|- ?€|n[./]? ?[ad]\.?|k\. ?a\.|"
    r"nan|null|nil|none|missing|unknown|tb[acd]|\\n|<na>|\(blank\)|#[a-z/0]+[!?]?",
    re.IGNORECASE,
)


def is_missing(text: str) -> bool:
    """Whether the text means "no value". Apply this only to numbers and dates: among countries, NA is Namibia."""
    return text == UNSAVED or bool(_MISSING.fullmatch(text))


def cell_kind(text: str) -> CellKind:
    if is_missing(text):
        return "nothing"
    if re.fullmatch(r"(?:19|20)\d\d", text):
        return "year"
    return "number" if parse_numeral(text) else "date" if is_date(text) else "text"
