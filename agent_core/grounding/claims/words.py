"""Reduces a sentence to the words and stems that the claim check compares, and detects a text's language."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

from agent_core.grounding.citations.links import UNSPACED
from agent_core.grounding.claims.vocabulary import FUNCTION_WORDS, SAME, STOP_WORDS
from agent_core.grounding.figures.vocabulary import NUMBER_WORDS
from agent_core.text.passages import fold

_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{UNSPACED}]|[^\W\d_{UNSPACED}]+|[.,;:()—]")
_CONTRACTED = re.compile(r"(?:\bca|\bwo)?n['’]t\b", re.I)
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ions?|ments?|ing|ie[sd]|ed|es|ers?|ors?|ly|al|[esy])$")
_AFTER_NAME = re.compile(r"is|was|has|had|s|won|wrote|\w{2,}ed|[A-Z][a-z]+")
_STEM_CHARS = 6
_SAMPLE_CHARS = 1_500


@dataclass(frozen=True)
class Wording:
    words: tuple[str, ...]  # as written, with the marks that end a clause
    stems: tuple[str, ...]  # one for each word, and empty for a word that claims nothing

    @classmethod
    def of(cls, text: str, language: str = "en") -> "Wording":
        words = tuple(_WORD.findall(_CONTRACTED.sub(" not", unicodedata.normalize("NFKC", text))))
        return cls(words, tuple(_stem(word, language) for word in words))

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(filter(None, self.stems))

    @cached_property
    def pairs(self) -> frozenset[frozenset[str]]:
        """Stems that stand side by side, in either order."""
        return frozenset(map(frozenset, pairwise(filter(None, self.stems))))

    @cached_property
    def lowered(self) -> tuple[str, ...]:
        return tuple(word.lower() for word in self.words)

    def is_name(self, place: int) -> bool:
        return place in self.names

    @cached_property
    def names(self) -> frozenset[int]:
        """The places of capitalised words. One that opens a sentence counts only if what follows suits a name."""
        capitals = {at for at, word in enumerate(self.words) if word.istitle() and len(word) > 2 and self.stems[at]}
        opening = {at for at in capitals if not at or self.words[at - 1] in ".:(" or (at == 1 and self.is_number(0))}
        plain = {at for at in opening if not _AFTER_NAME.fullmatch("".join(self.words[at + 1 : at + 2]))}
        return frozenset(capitals - plain)

    def is_number(self, place: int) -> bool:
        return self.stems[place][:1].isdigit()


@lru_cache(maxsize=20_000)
def _stem(word: str, language: str) -> str:
    word = word.lower()
    if word in STOP_WORDS or word in FUNCTION_WORDS.get(language, ()) or not word[0].isalnum():
        return ""
    if word[0].isdigit():
        return word.replace(",", "")
    if word in NUMBER_WORDS and word not in ("first", "second", "half", "quarter"):
        return str(NUMBER_WORDS[word])
    word = fold(SAME.get(word, word))[: 3 * _STEM_CHARS]
    return re.sub(r"(.)\1$", r"\1", _ENDING.sub("", _ENDING.sub("", word)))[:_STEM_CHARS]


def language_of(text: str) -> str:
    """A language's code, else the name of its script. Empty for what shows none: a name, a figure or a table."""
    sample = text[:_SAMPLE_CHARS]
    words = re.findall(r"[^\W\d_]+", sample)
    script = "LATIN" if sample.isascii() else _script(words)
    common = Counter(word.lower() for word in words if not word.isupper())
    hits = {language: sum(common[word] for word in known & common.keys()) for language, known in FUNCTION_WORDS.items()}
    best = max(hits, key=lambda language: hits[language])
    if script not in ("LATIN", "CYRILLIC"):
        return script
    plain = [word for word in words if word.islower()]  # names are spelled the same in every language
    if best == "en" and hits[best] > len(plain) / 25:
        return best if script == "LATIN" else script
    if hits[best] >= max(2, len(plain) / 8):
        return best
    is_prose = len(plain) >= 6 and not any(word in STOP_WORDS and len(word) > 2 for word in plain) and "|" not in sample
    return script if script != "LATIN" or is_prose or not "".join(plain).isascii() else ""


def _script(words: list[str]) -> str:
    scripts = Counter[str]()
    for word in words:
        name = unicodedata.name(word[-1], "LATIN").split()[0]
        scripts[name] += len(word) if name in ("CJK", "HIRAGANA", "KATAKANA", "THAI") else 1
    if scripts["HIRAGANA"] + scripts["KATAKANA"] > scripts["LATIN"]:
        return "HIRAGANA"
    return max(scripts, key=lambda name: scripts[name], default="LATIN")
