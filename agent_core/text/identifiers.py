"""Finds ids, host addresses and version numbers, whose parts mean something only in their order."""

import re
from collections.abc import Sequence

from agent_core.text.passages import fold
from agent_core.text.words import MOST_TERMS, indexed_words

_DASHES = re.compile("[\u2010-\u2013]")
_JOINED = re.compile(r"[a-z\d]+(?:(?:::|[-_.:/@])[a-z\d]+)*")
_VERSION_MARK = re.compile(r"^v(?=\d+\.\d)")
_LONG = 6  # characters, from which a word with digits is an id and not a year or an amount


def identifiers_in(query: str) -> list[str]:
    """Return words such as `10.3.7.1`, `err-4471` and `db.eu.example`, folded. `v2.4` is returned as `2.4`."""
    words = (_VERSION_MARK.sub("", word) for word in _JOINED.findall(_normalised(query)))
    return [word for word in dict.fromkeys(words) if _is_identifier(word)]


def phrases_of(identifiers: Sequence[str]) -> list[str]:
    """Search terms such as `10 3 7 1`, whose words must stand together and in order."""
    return [indexed_words(each) for identifier in identifiers for each in _spellings(identifier)][:MOST_TERMS]


def identifiers_held(text: str, identifiers: Sequence[str]) -> set[str]:
    """Those of the identifiers that the text has whole. `2.4:` and `v2.4` have 2.4, but `2.41` and `1.2.4` do not."""
    normalised = _normalised(text) if identifiers else ""
    return {each for each in identifiers if each in normalised and re.search(_whole(each), normalised)}


def _spellings(identifier: str) -> list[str]:
    return [identifier, f"v{identifier}"] if re.match(r"\d+\.\d", identifier) else [identifier]


def _whole(identifier: str) -> str:
    written = "|".join(map(re.escape, _spellings(identifier)))
    return rf"(?<![a-z\d])(?<!\d\.)(?:{written})(?![a-z\d]|\.\d)"


def _is_identifier(word: str) -> bool:
    digits = sum(map(str.isdigit, word))
    if word.isalnum():
        return len(word) >= _LONG and digits >= 3
    return digits > 0 or (len(word) >= _LONG and bool(re.search("[_.@:]", word)))


def _normalised(text: str) -> str:
    return _DASHES.sub("-", fold(text)).replace("\\", "")  # Markdown may write 10\\.3
