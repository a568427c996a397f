"""Compares answers with the expected ones, and sums up a run."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

from agent_core.conversation import Observation
from agent_core.evaluation.runner import Attempt
from agent_core.grounding.citations.links import UNSPACED
from agent_core.text.passages import fold

# Markers, possessives, the dots of "U.S." and the separators of "1,000" are not part of what was said.
_NOISE = re.compile(r"\[\d{1,3}\]|['’]s\b|(?<=\b[a-z])\.(?=[a-z]\b)|(?<=\d),(?=\d{3}\b)")
_GROUPED_BY_SPACES = re.compile(r"(?<![\d.])\d{1,3}(?:[ '’]\d{3}\b)++")
_WORD = re.compile(rf"(?:(?<![\w-])-)?\d+(?:\.\d+)?|[{UNSPACED}](?<=\w)|[^\W\d_{UNSPACED}]+")
_MONTH = "january|february|march|april|may|june|july|august|september|october|november|december"
_MONTHS, _DAY = _MONTH.split("|"), r"(\d\d?)(?:st|nd|rd|th)?"
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-(\d\d)\b")
_NAMED_DATE = re.compile(rf"\b(?:{_DAY} ({_MONTH})|({_MONTH}) {_DAY}),? (\d{{4}})\b")
_ARTICLES = ("a", "an", "the")
_VERDICTS = (["yes"], ["no"])


@dataclass(frozen=True, slots=True)
class Score:
    exact_match: bool
    f1: float
    contains: bool


@dataclass(frozen=True, slots=True)
class Summary:
    """Shares are from 0 to 1, and None if no question has an expected answer. A failed question scores 0."""

    questions: int
    scored: int
    failed: int
    exact_match: float | None
    f1: float | None
    contains: float | None
    citation_rate: float  # answers that cite a real source
    # Of the answers that went to the verifier, those with a claim that it doubts or could not check. None if none did.
    unverified_rate: float | None
    steps: float  # the mean
    tokens: float  # the mean
    seconds: float  # the median, which loading a model does not sway
    calls: dict[str, int]  # by tool
    failed_calls: dict[str, int]


def score(answer: str, expected: Sequence[str], short: str = "") -> Score | None:
    """Return the best score against any expected answer. Exact match and F1 use the `short` form, if given."""
    if not expected:
        return None
    whole, said, wanted = _words(answer), _words(short or answer), [_words(text) for text in expected]
    return Score(
        bool(said) and said in wanted,
        max(_f1(said, words) for words in wanted),
        any(_contains(whole, words) or _contains(said, words) for words in wanted),
    )


def score_of(attempt: Attempt) -> Score | None:
    return score(attempt.answer.text, attempt.case.expected, attempt.short)


def summarise(attempts: Sequence[Attempt]) -> Summary:
    scores = [found for attempt in attempts if (found := score_of(attempt))]
    answers = [attempt.answer for attempt in attempts]
    unverified = [not all(claim.passed for claim in answer.claims) for answer in answers if answer.claims]
    calls = [step for attempt in attempts for step in attempt.trace if isinstance(step, Observation)]
    return Summary(
        questions=len(attempts),
        scored=len(scores),
        failed=sum(bool(attempt.error) for attempt in attempts),
        exact_match=fmean(each.exact_match for each in scores) if scores else None,
        f1=fmean(each.f1 for each in scores) if scores else None,
        contains=fmean(each.contains for each in scores) if scores else None,
        citation_rate=fmean(answer.cited and bool(answer.sources) for answer in answers),
        unverified_rate=fmean(unverified) if unverified else None,
        steps=fmean(attempt.steps for attempt in attempts),
        tokens=fmean(answer.usage.tokens for answer in answers),
        seconds=median(attempt.seconds for attempt in attempts),
        calls=dict(Counter(call.tool for call in calls)),
        failed_calls=dict(Counter(call.tool for call in calls if call.failed)),
    )


def _words(text: str) -> list[str]:
    text = _GROUPED_BY_SPACES.sub(lambda number: re.sub(r"\D", "", number[0]), fold(text).replace("−", "-"))
    text = _ISO_DATE.sub(lambda date: f"{int(date[3])} {_MONTHS[int(date[2]) - 1]} {date[1]}", text)
    text = _NAMED_DATE.sub(lambda date: f"{int(date[1] or date[4])} {date[2] or date[3]} {date[5]}", text)
    words = [word.rstrip("0").rstrip(".") if "." in word else word for word in _WORD.findall(_NOISE.sub("", text))]
    return [word for word in words if word not in _ARTICLES] or words


def _f1(said: list[str], wanted: list[str]) -> float:
    if (said in _VERDICTS or wanted in _VERDICTS) and said != wanted:  # as HotpotQA scores it
        return 0
    shared = (Counter(said) & Counter(wanted)).total()
    return 2 * shared / (len(said) + len(wanted)) if shared else 0


def _contains(said: list[str], wanted: list[str]) -> bool:
    if wanted in _VERDICTS:  # "I found no record" is not a no
        return said[:1] == wanted
    return bool(wanted) and f" {' '.join(wanted)} " in f" {' '.join(said)} "
