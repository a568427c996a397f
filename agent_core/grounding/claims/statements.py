"""Finds the sentences of an answer that claim something."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from agent_core.grounding.citations.links import without_links
from agent_core.grounding.citations.prose import Line, lines_of, pieces_of
from agent_core.text.passages import sentences

_LEAD = re.compile(r"[\s>]*(?:(?:[-*+•]|\d{1,3}[.)]|step \d+[:.])\s+)*", re.I)
_HEADING = re.compile(r"\s*(?:#{1,6} |\*\*[^*.]{1,60}\*\*:?\s*\Z)")
_RULE = re.compile(r"[\s|:-]*-[\s|:-]*")
_CITATION = re.compile(
    r"\[\d{1,3}(?:, ?\d{1,3})*\]|\b(?:source|passage)s? \d{1,2}\b(?:(?:,? and|,| &) \d{1,2}\b){0,9}", re.I
)
_MARKERS_AFTER_STOP = re.compile(r"([.!?。])([*_\"”]{0,3}(?: ?\[\d{1,3}\]){1,50}|[*_]{1,3})")
_ASKS_OR_LEADS_IN = re.compile(r"[?？:：][\s*_\"”)]{0,5}\Z")
_SOURCES = r"(?:sources?|passages?|results?|search(?:es)?|documents?|texts?|articles?|context|information|findings)"
_NO_CLAIM = re.compile(
    # Greetings, thanks and offers.
    r"\A\W*(?:hi|hello|hey|sure|certainly|of course|okay|ok|thanks|thank you|sorry|great question|good question"
    r"|good (?:morning|afternoon|evening|luck)|you(?:'re|’re| are) welcome|no problem|enjoy|have a \w+ \w+)\b"
    r"(?:\W+\w+){0,4}\W*\Z"
    r"|\b(?:hope (?:this|that|it|you)|let me know|feel free|(?:happy|glad) to|if you(?:'d|’d| would) like"
    r"|if you (?:have any|need (?:more|any|further))|thanks? (?:you )?for (?:asking|your|the))\b"
    # The model about itself, and the asker's words given back.
    r"|\bI(?:['’](?:m|ll|d|ve)| am| can(?:not)?| could| do| did| have| will| would| was| apologi[sz]e| searched"
    r"| looked| checked| found no| recommend| suggest| need)(?:n?['’]t)?\b(?<!War I was)"
    r"|\byou (?:asked|said|mentioned|told me|wrote)\b|\bunable to (?:answer|find|provide|determine)\b"
    # What the sources lack, or how they differ.
    rf"|\b{_SOURCES}\b[^.]{{0,40}}?\b(?:do(?:es)?|did) ?n[o'’]t (?:\w+ly )?"
    r"(?:say|mention|provide|give|state|contain|specify|include|offer|address|cover|show|discuss|list|name|answer)"
    rf"|\bno (?:\w+ ){{0,2}}(?:information|mention|sources?|results?|details)\b|\b{_SOURCES} (?:disagree|differ)\b"
    r"|\bnot (?:be )?(?:\w+ly )?(?:mentioned|specified|stated|provided|determined|researched)\b"
    rf"|\bnot (?:be )?(?:found|given|available|listed)(?: in (?:\w+ ){{0,3}}{_SOURCES}|\W*\Z)|\A\W*not found\b"
    r"|\bnothing (?:\w+ ){0,2}found\b",
    re.I,
)
_IGNORANCE = re.compile(
    r"\bI (?:(?:could|can|did|do) ?(?:not|n?['’]t) (?:find|see|know|tell|answer)|found no|am not sure|['’]m not sure)"
    rf"|\b(?:{_SOURCES}|library|docs|documentation|manual|handbook)\b[^.]{{0,40}}?\b(?:do(?:es)?|did) ?n[o'’]t "
    r"(?:\w+ly )?(?:say|mention|provide|give|state|contain|specify|include|address|cover|answer|have)"
    r"|\bno (?:\w+ ){0,2}(?:information|mention)\b|\bunable to (?:answer|find)|\bnot (?:mentioned|documented)\b",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Statement:
    start: int
    end: int
    prose: str  # without code, links and citations
    cited: frozenset[int]


def statements_in(answer: str) -> Iterator[Statement]:
    lines, position = lines_of(answer), 0
    for line, following in zip(lines, [*lines[1:], Line("")], strict=True):
        position = answer.index(line.text, position)
        is_header = line.kind == "table" and _RULE.fullmatch(following.text)
        if not (line.is_code or is_header or _HEADING.match(line.text)):
            yield from _in_line(line, position)
        position += len(line.text)


def _in_line(line: Line, offset: int) -> Iterator[Statement]:
    # Each rewriting keeps the length, so that places in it are places in the answer.
    masked = "".join("`" * len(piece) if code else piece for piece, code in pieces_of(line.text))
    masked = _MARKERS_AFTER_STOP.sub(r"\2\1", masked)
    position = lead.end() if (lead := _LEAD.match(masked)) else 0
    for sentence in [masked[position:].strip()] if line.kind == "table" else sentences(masked[position:]):
        start = masked.index(sentence, position)
        position = start + len(sentence)
        prose = _CITATION.sub(" ", without_links(sentence)).replace("`", " ").strip()
        if not (_ASKS_OR_LEADS_IN.search(prose) or _NO_CLAIM.search(sentence)):
            cited = frozenset(map(int, re.findall(r"\d+", " ".join(_CITATION.findall(sentence)))))
            yield Statement(offset + start, offset + position, prose, cited)


def admits_ignorance(answer: str) -> bool:
    """Whether it says that something was not found, though it may cite where it looked."""
    return bool(_IGNORANCE.search(answer))
