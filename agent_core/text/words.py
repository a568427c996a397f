"""Splits passages and queries into the words of a full-text index. Each index does its own stemming."""

import re
import unicodedata

from agent_core.text.passages import STOP_WORDS, fold

MOST_TERMS = 64
# Thai, Lao, Burmese, Khmer, kana, Han and Hangul, in which spaces do not tell where a word ends.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # Indic scripts, whose vowel signs `\w` does not match
_RUN = re.compile(f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]+|[{_INDIC}])+)")
_UNSEEN = re.compile(r"(?<=\])\([^()\s]*\)|<a (?:name|id)=[^<>]*>|</a>|\\(?=[^\w\s])|\*\*")
_LONE = re.compile(f"[{_UNSPACED}]")


def indexed_words(text: str) -> str:
    """Return the words to index, with spaces between them.

    Text in a script without spaces becomes overlapping pairs of characters, plus its last character, so that every
    character begins a word.
    """
    return " ".join(word or " ".join(_pairs(run, len(run))) for run, word in _runs(text))


def query_terms(query: str) -> list[str]:
    """Return a query's terms, any of which may match. They hold no punctuation, so none can act as an operator."""
    words = [term for run, word in _runs(query) for term in ([word] if word else _pairs(run, len(run) - 1 or 1))]
    return list(dict.fromkeys([word for word in words if word not in STOP_WORDS] or words))[:MOST_TERMS]


def as_read(text: str) -> str:
    """Remove Markdown's link targets, anchors and escapes, which would waste the embedding model's few tokens."""
    return _UNSEEN.sub("", text)


def is_prefix(term: str) -> bool:
    """Whether the term is a single character of an unspaced script, which must match every pair that it begins."""
    return bool(_LONE.fullmatch(term))


def _runs(text: str) -> list[tuple[str, str]]:
    return _RUN.findall(unicodedata.normalize("NFKC", fold(text)).lower())


def _pairs(run: str, count: int) -> list[str]:
    return [run[start : start + 2] for start in range(count)]
