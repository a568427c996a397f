"""Splitting a short chat message into its clauses, and telling statements from questions."""

import re

LONGEST_REMARK = 600


_ASKS = re.compile(
    r"(?:(?:and|but|so|now|also|then|please|ok|okay) )*"
    r"(?:who|whom|whose|what|when|where|which|why|how|is|are|was|were|do|does|did|can|could|will|would|should"
    r"|tell|find|show|list|explain|compare|convert|calculate|summari[sz]e|translate|write|search|look up|define)\b"
    r"(?! (?:a|an) (?:great|good|bad|terrible))"
)


def normalised(text: str) -> str:
    return " ".join(text.replace("’", "'").lower().split())


def statements(text: str) -> list[str]:
    """The clauses that ask for nothing, in lower case."""
    clauses = re.findall(r"([^.!?,;:—–]+)([?]?)", normalised(text[:LONGEST_REMARK]).replace(" - ", ","))
    return [clause for raw, mark in clauses if (clause := raw.strip()) and not mark and not _ASKS.match(clause)]
