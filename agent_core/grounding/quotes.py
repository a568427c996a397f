"""Checks that a quotation which the verifier gives is really in its source."""

import re
import unicodedata

from agent_core.conversation import Source
from agent_core.text.markdown import plain
from agent_core.text.passages import UNSPACED, terms

_TOKEN = re.compile(rf"\d+(?:[.,]\d+)*|[^\W\d_{UNSPACED}]+|[^\s*_`]")
_TYPOGRAPHY = str.maketrans("‘’“”‐‑–—−", "''\"\"-----", "\u00ad\u200b\ufeff")
_EDGES = " .,;:'\""


def normalised(text: str) -> str:
    """Return text in a form that does not depend on space, case, Unicode form or Markdown.

    Every word and number has a space on both sides, so that "5 GB" is not found in "2.5 GB".
    """
    folded = unicodedata.normalize("NFKC", plain(text)).casefold().translate(_TYPOGRAPHY)
    return f" {' '.join(_TOKEN.findall(folded)).strip(_EDGES)} "


class Quotable:
    """One source, prepared for looking up many quotations."""

    def __init__(self, source: Source) -> None:
        self._lines = [(line, normalised(line)) for line in source.text.splitlines()]
        self._whole = normalised(f"{source.title}: {source.text}")

    def find(self, quote: str) -> str:
        """Return the quotation as it should be shown, or "" if it is not in the source or is too short to prove much.

        One word is enough only if it is a whole line, as the result of a query may be. A table's row is returned whole,
        under its header.
        """
        wanted = normalised(quote)
        if not wanted.strip() or wanted not in self._whole:
            return ""
        if not _says_something(quote) and all(wanted != line for _, line in self._lines):
            return ""
        header = ""
        for text, line in self._lines:
            is_row = " | " in text
            if is_row and header and wanted in line:
                return f"{header}\n{text}"
            header = (header or text) if is_row else ""
        return quote.strip()


def _says_something(quote: str) -> bool:
    """Two words that carry meaning will do, or one in a phrase such as "is not allowed"."""
    count = len(terms(quote))
    return count > 1 or (count == 1 and len(quote.split()) > 2)
