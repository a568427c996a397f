"""Splits an answer into claims, and changes the citation of one that names the wrong source."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from agent_core.conversation import Answer, Claim
from agent_core.grounding.citations.prose import Line, lines_of, pieces_of
from agent_core.grounding.citations.sources import CALCULATORS
from agent_core.text.passages import sentences

_BULLET = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)]|#{1,6})\s+)*")
_MARKERS = re.compile(r"(?:\[\d{1,9}\])++")
_MARKERS_AFTER_STOP = re.compile(r"([.!?。])([*_\"”]{0,3}(?: ?\[\d{1,9}\]){1,50}|[*_]{1,3})")
# With a figure or a second clause, a question may state something too: "It is three months, anything else?"
_BARE_QUESTION = re.compile(r"[^\d.!,;:—–。！，、；：،]*[?？؟]")
_NOT_FOUND = re.compile(
    r"\bI(?: (?:could|can|did|do) ?(?:not|n?['’]t) (?:find|see|know|tell|answer)| found no|(?: am|['’]m) not sure)"
    r"|\b(?:sources?|results?|library|docs|document\w*|manual|handbook)\b[^.]{0,40}?\b(?:do(?:es)?|did) ?n[o'’]t "
    r"(?:\w+ly )?(?:say|mention|give|state|specify|cover|answer)"
    r"|\b(?:I have|there(?: is|['’]s)) no (?:information|mention)\b"
    r"|(?:^|\bI(?: am|['’]m| was) )unable to (?:answer|find)",
    re.I,
)


def split_claims(answer: str) -> list[Claim]:
    """Return each sentence, table row and block of code, unchecked."""
    claims = [Claim(answer[start:end], start, end) for start, end in _spans(answer)]
    return [claim for claim in claims if re.search(r"[^\W_]", _MARKERS.sub("", claim.text))]


def may_state_something(answer: str) -> bool:
    """False if it has no words, or only asks. Code cannot tell more than that in every language."""
    return not all(_BARE_QUESTION.fullmatch(claim.text) for claim in split_claims(answer))


def unchecked(answer: Answer) -> Answer:
    """Return an answer whose check has been given up."""
    return replace(answer, claims=tuple(split_claims(answer.text)), awaits_check=False)


def _spans(answer: str) -> Iterator[tuple[int, int]]:
    placed, position = [], 0
    for line in lines_of(answer):
        position = answer.index(line.text, position)
        placed.append((position, line))
        position += len(line.text)
    for is_code, group in groupby(placed, lambda each: each[1].is_code):
        run = list(group)
        if is_code:
            yield run[0][0], run[-1][0] + len(run[-1][1].text)
        else:
            yield from (span for offset, line in run for span in _sentence_spans(line, offset))


def _sentence_spans(line: Line, offset: int) -> Iterator[tuple[int, int]]:
    # Each rewriting keeps the length, so that positions in it are positions in the line.
    masked = _MARKERS_AFTER_STOP.sub(r"\2\1", _without_code(line.text))
    position = bullet.end() if (bullet := _BULLET.match(masked)) else 0
    for sentence in [masked[position:].strip()] if line.kind == "table" else sentences(masked[position:]):
        start = masked.index(sentence, position)
        position = start + len(sentence)
        yield offset + start, offset + position


def _without_code(text: str) -> str:
    """The same length of text, with backticks in place of all code."""
    return "\n".join(
        "".join("`" * len(piece) if code or line.is_code else piece for piece, code in pieces_of(line.text))
        for line in lines_of(text)
    )


def table_header_above(claim: Claim, answer: str) -> str:
    """The header of the table that the claim is a row of, or "" if it is none."""
    paragraph = answer[: claim.start].rpartition("\n\n")[2].splitlines()
    return next((line for line in paragraph if "|" in line and "|" in claim.text), "")


def admits_ignorance(text: str) -> bool:
    """Whether English text says that something was not found."""
    return bool(_NOT_FOUND.search(text))


def cited_by(claim: Claim) -> set[int]:
    return {int(number) for run in _MARKERS.findall(_without_code(claim.text)) for number in re.findall(r"\d+", run)}


def without_citations(claim: Claim) -> str:
    return _with_markers(claim.text, "")


def is_miscited(claim: Claim) -> bool:
    """Whether a source supports it, but not one that it cites.

    A claim that a calculation supports is not, since its citation names where the figures came from.
    """
    source, cited = claim.quotation, cited_by(claim)
    if not (source and cited and claim.verdict == "supported"):
        return False
    return source.number not in cited and source.title not in CALCULATORS


def correct_citations(answer: str, claims: Sequence[Claim]) -> tuple[str, tuple[Claim, ...]]:
    """Return the answer and its claims, with each miscited claim citing the source that supports it."""
    text, position, corrected = "", 0, []
    for claim in claims:
        text, position = text + answer[position : claim.start], claim.end
        if claim.quotation and is_miscited(claim):
            claim = replace(claim, text=_with_markers(claim.text, f"[{claim.quotation.number}]"))
        corrected.append(replace(claim, start=len(text), end=len(text) + len(claim.text)))
        text += claim.text
    return text + answer[position:], tuple(corrected)


def _with_markers(text: str, markers: str) -> str:
    """Put `markers` in place of the last citation, and remove the others."""
    for found in reversed([*_MARKERS.finditer(_without_code(text))]):
        before = text[: found.start()]
        text, markers = (before if markers else before.rstrip(" ")) + markers + text[found.end() :], ""
    return text
