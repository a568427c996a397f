"""Splits text into sentences and pages, shortens it, and picks the passages that best match a question."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import MappingProxyType

_COMMON = """a about also an and are as at be been by can could did do does for from had has have he her him his how i
if in into is it its me my of on or our please say says she should so tell than that the their them there these they
this to us was we were what when where which who whom whose why will with would you your"""
STOP_WORDS = frozenset(_COMMON.split())
# Words that count as one term. A question seldom uses its answer's word: "how old" is answered by "born".
_RELATED_WORDS = """born birth birthday age aged old, died die dies death dead, height tall, weight weigh weighs heavy,
length long, population inhabitants residents, spouse wife husband married, name named called naming etymology,
creator created founded founder invented inventor conceived established, author wrote written writer, won win winner,
price cost costs"""
_CANONICAL_WORD = MappingProxyType(
    {word: group.split()[0] for group in _RELATED_WORDS.split(",") for word in group.split()}
)
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words
_WORD = re.compile(f"(?=([{UNSPACED}]{{2}}))|([^\\W_{UNSPACED}]+)")
# Combining accents, then the vowel marks of Hebrew and of Arabic, which most writing leaves out.
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670]")
# Letters that Unicode does not split into a plain letter and an accent, each with what is typed in its place.
_PLAIN_LETTERS = MappingProxyType(
    {"æ": "ae", "œ": "oe", "þ": "th", "ø": "o", "ł": "l", "ı": "i", "đ": "d", "ð": "d", "ħ": "h", "ŧ": "t", "ŋ": "n"}
)
_SPECIAL_LETTER = re.compile(f"[{''.join(_PLAIN_LETTERS)}]")
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|er|or|e|s|d)$")
_SENTENCE_END = re.compile(r"[.!?][\"'”’)\]]{0,2}\s+(?=[^\sa-z])|[。！？]")
_ABBREVIATION = re.compile(
    r"(?<!\d[.,])"  # the last digit of "6.5." is no initial
    r"\b(?:\w|Mrs?|Ms|Dr|Prof|St|Mt|Jr|Sr|Nos?|Inc|Ltd|Co|Corp|Bros|Gen|Lt|Col|Capt|Rev|Sen|Gov|Vol|vs|ca|approx)\.$"
)
_GAP = " … "


def fold(text: str) -> str:
    """Text without case or accents, for comparing."""
    if text.isascii():
        return text.lower()
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text.casefold()))
    return _SPECIAL_LETTER.sub(lambda letter: _PLAIN_LETTERS[letter[0]], bare)


def terms(text: str) -> set[str]:
    """Return the words that carry meaning, cut to rough stems so that "directed" matches "director"."""
    words = {pair or word for pair, word in _WORD.findall(fold(text))} - STOP_WORDS
    words = {_CANONICAL_WORD.get(word, word) for word in words}
    return {word if word[0].isdigit() else _ENDING.sub("", word[:12])[:6] for word in words}


def sentences(line: str) -> list[str]:
    found, start = [], 0
    for end in _SENTENCE_END.finditer(line):
        if not _ABBREVIATION.search(line, max(0, end.start() - 8), end.start() + 1):
            found.append(line[start : end.end()].strip())
            start = end.end()
    return [sentence for sentence in [*found, line[start:].strip()] if sentence]


def shorten(text: str, limit: int) -> str:
    """Cut to at most `limit` characters. The cut falls between words, because half a number is a wrong number."""
    if len(text) <= limit:
        return text
    if limit < 1:
        return ""
    space = max(text.rfind(" ", 0, limit), text.rfind("\n", 0, limit))
    return text[: space if space >= max(1, limit - 40) else limit - 1] + "…"


def relevance(texts: Sequence[str], question: str, ignoring: str = "") -> list[float]:
    """Score each text by the question's terms that it holds, rare ones counting more. `ignoring` is left out."""
    wanted = terms(question) - terms(ignoring)
    held = [terms(text) & wanted if wanted else wanted for text in texts]
    counts = Counter(term for found in held for term in found)
    weight = {term: math.log(1 + (len(texts) - count + 0.5) / (count + 0.5)) for term, count in counts.items()}
    return [math.fsum(weight[term] for term in found) for found in held]


@dataclass(frozen=True, slots=True)
class _Passage:
    text: str
    line: int
    under: int | None  # the index of the heading or table header that it needs for context


def best_passages(text: str, question: str, limit: int) -> str:
    """Return all of `text` if it fits in `limit` characters, or else the best-matching passages in their order."""
    return pages(text, question, limit)[0]


def pages(text: str, question: str, limit: int) -> list[str]:
    """Split the whole text into pages of at most `limit` characters, with the best matches on the first page."""
    if len(text) <= limit:
        return [text]
    if limit < 20 or text.isspace():
        return [shorten(text, limit)]
    passages = list(_passages(text, limit))
    labelled = [p.text if p.under is None else f"{passages[p.under].text[:100]} {p.text}" for p in passages]
    scores = relevance(labelled, question)
    # A passage gains from a match just before it, which it often continues ("It was…"). The first passage gains too,
    # because it says what the text is about.
    before = [max(scores, default=0), *scores]
    order = sorted(range(len(passages)), key=lambda index: -(scores[index] + 0.3 * before[index]))

    filled: list[set[int]] = [set()]
    room = limit
    for index in order:
        under = passages[index].under
        needed = {index} if under is None else {index, under}
        if _size(passages, needed) > limit:
            needed = {index}
        if _size(passages, needed - filled[-1]) > room:
            filled.append(set())
            room = limit
        room -= _size(passages, needed - filled[-1])
        filled[-1] |= needed
    return [_join(passages, sorted(page)) for page in filled]


def _size(passages: list[_Passage], indexes: set[int]) -> int:
    return sum(len(passages[index].text) + len(_GAP) for index in indexes)


def _passages(text: str, limit: int) -> Iterator[_Passage]:
    count = 0
    heading: int | None = None
    header: int | None = None
    for number, line in enumerate(filter(str.strip, text.splitlines())):
        if " | " not in line:
            header = None
        is_heading = line.startswith("#")
        under = None if is_heading else heading if header is None else header
        if is_heading:
            heading = count
        elif " | " in line and header is None:
            header = count
        for piece in _pieces(line.rstrip(), min(limit // 6, 500), limit - len(_GAP)):
            yield _Passage(piece, number, under)
            count += 1


def _pieces(line: str, usual: int, most: int) -> Iterator[str]:
    """Yield runs of whole sentences near the `usual` length. Only a sentence or row longer than `most` is split."""
    if len(line) <= (most if " | " in line else usual):
        yield line
        return
    run = ""
    for sentence in sentences(line):
        parts = (
            [sentence] if len(sentence) <= most else re.findall(rf"\S.{{0,{usual}}}(?!\S)|\S{{1,{usual}}}", sentence)
        )
        for part in parts:
            if run and len(run) + len(part) >= usual:
                yield run
                run = ""
            run = f"{run} {part}".strip()
    yield run


def _join(passages: list[_Passage], indexes: list[int]) -> str:
    parts = []
    for previous, index in zip([None, *indexes], indexes, strict=False):
        if previous is not None:
            same_line, next_one = passages[previous].line == passages[index].line, previous + 1 == index
            parts.append((" " if next_one else _GAP) if same_line else ("\n" if next_one else "\n…\n"))
        parts.append(passages[index].text)
    last, following = passages[indexes[-1]], passages[indexes[-1] + 1 : indexes[-1] + 2]
    broken_off = following and following[0].line == last.line and not _SENTENCE_END.search(f"{last.text[-3:]} A")
    return "".join(parts) + ("…" if broken_off else "")
