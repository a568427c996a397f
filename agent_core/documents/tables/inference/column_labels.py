"""Infers what a column holds from its label: `1.10` is an amount under "Price", but a name under "Version"."""

import re
from typing import Literal

from agent_core.documents.readers.tabular.label_words import (
    DATE,
    IDENTIFIER,
    NUMBER,
    QUANTITY,
    REFERENCE,
    VERSION,
    words_of,
)

Role = Literal["quantity", "version", "identifier", "reference", "date", ""]


_BIRTH = re.compile(r"birth|\bborn\b|\bdob\b|geburt|naissance|nacimiento|nascita|nascimento|geboorte|生年|出生")


def role_of(label: str) -> Role:
    """Classify a label. The last word counts most: "Cost code" is an identifier, but "Cost by code" is a quantity."""
    words = words_of(label)
    numbered = len(words) > 1 and bool(NUMBER.fullmatch(words[-1]))  # "Version no.", "Order number"
    last = words[-2] if numbered else words[-1] if words else ""
    if {"per", "by", "total", "average", "avg"} & {*words} or words[-2:] in (["to", "date"], ["of", "code"]):
        return "quantity"
    if VERSION.fullmatch(last):
        return "version"
    if IDENTIFIER.fullmatch(last):
        return "identifier"
    if DATE.fullmatch(last) or last == "day":
        return "date"
    if any(map(QUANTITY.fullmatch, words)) or re.search(r"[$€£¥%]", label):
        return "quantity"
    if any(map(DATE.fullmatch, words)):
        return "date"
    return "reference" if numbered or REFERENCE.fullmatch(last) else ""


def is_about_birth(label: str) -> bool:
    return bool(_BIRTH.search(" ".join(words_of(label))))
