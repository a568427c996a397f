"""Collects all that the agent reads in a run, numbers the sources, and checks the answer against them."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from agent_core.agent.question import PastTurn, Question
from agent_core.conversation import Answer, File, Observation, Picture, Source, ToolCall
from agent_core.grounding.citations import Sources, cite
from agent_core.grounding.claims import check_claims
from agent_core.grounding.figures import unverified_figures
from agent_core.text.passages import relevance
from agent_core.text.urls import urls_in
from agent_core.tools import ToolResult

MOST_PICTURES = 4
_READ_ROWS = "query_table"  # its rows are a source, though they have no number


class Evidence:
    def __init__(
        self, question: Question, memory: Sequence[PastTurn], known_urls: set[str], instructions: str = ""
    ) -> None:
        given = [instructions, *question.texts]  # the operator's words are trusted like the asker's
        earlier = [source for turn in memory for source in turn.sources]
        self._sources = Sources(earlier + question.sources)
        self._attached = question.sources
        self._known_urls = known_urls
        self._evidence = [*given, question.date, *(text for turn in memory for text in turn.texts)]
        self._asked = f"{question.text}\n{question.date}"
        # Text that can support a claim but has no source number. Earlier answers are left out, or an invented claim
        # would pass the check by being repeated.
        self._unnumbered = [instructions, *question.lessons, *(m.text for m in question.material if not m.number)]
        self._unnumbered += [text for turn in memory for text in _unnumbered(turn)]
        self._read_rows = False
        self._pictures: list[Picture] = []
        self._files: list[File] = []
        self.researched = False
        known_urls.update(source.url for source in earlier)
        for text in [*given, *(text for turn in memory for text in turn.question.texts)]:
            known_urls |= urls_in(text)

    def observe(self, call: ToolCall, result: ToolResult, seconds: float) -> Observation:
        """Number a result's sources, and take note of what it says."""
        result = result.numbered([self._sources.add(source).number for source in result.sources])
        if not result.failed:
            self.researched = True
            # Rendered without URLs, since a figure in one supports no claim.
            self._evidence.append(replace(result, digest="").render())
            self._unnumbered.append(result.text)
            self._read_rows |= call.tool == _READ_ROWS
            self._pictures += result.pictures
            self._files += result.files
            self._known_urls |= _addresses_found(call, result)
        return Observation(call.id, call.tool, result.render(addresses=True), seconds, result.failed, result.sources)

    @property
    def left_out(self) -> list[str]:
        """Notes that tell the asker what was left out of the answer."""
        count = len(self._pictures)
        return [f"Only the first {MOST_PICTURES} of {count} pictures are shown."] if count > MOST_PICTURES else []

    def check(self, text: str) -> Answer:
        answer = cite(text, self._sources, self._known_urls)
        if self._attached and not (answer.sources and answer.cited):
            for source in _closest(self._attached, answer.text):
                self._sources.add(source)
            answer = cite(text, self._sources, self._known_urls)
        unverified = unverified_figures(answer.text, self._evidence) if self.researched or answer.sources else ()
        # An earlier turn's team message is only an address, against which nothing can be checked.
        checkable = (answer.sources or self._read_rows) and all(s.text or not s.team for s in answer.sources)
        claims = check_claims(answer.text, self.read, self._asked, unverified) if checkable else ()
        pictures = tuple(self._pictures[:MOST_PICTURES])
        return replace(answer, unverified=unverified, claims=claims, pictures=pictures, files=tuple(self._files))

    @property
    def read(self) -> list[Source]:
        """Everything that can support a claim: the numbered sources, then other text from people and tools."""
        return [*self._sources.values(), *(Source("", "", text) for text in self._unnumbered if text)]


def _unnumbered(turn: PastTurn) -> list[str]:
    results = [each.observation for each in turn.exchanges if not (each.observation.sources or each.observation.failed)]
    return [turn.question.text, *(m.text for m in turn.question.material if not m.number), *(r.text for r in results)]


def _closest(passages: Sequence[Source], answer: str) -> list[Source]:
    """Return up to three of the question's passages that best match an answer which cites nothing."""
    scores = relevance([passage.text for passage in passages], answer)
    best = sorted(zip(scores, passages, strict=True), key=lambda each: -each[0])[:3]
    return [passage for score, passage in best if score > best[0][0] / 2]


def _addresses_found(call: ToolCall, result: ToolResult) -> set[str]:
    """Return the URLs that a tool's result makes known, leaving out any that merely echo the model's arguments.

    Otherwise the model could invent a URL and have a tool confirm it. A URL in a source's text is left out if the
    arguments contain it. The tool's own text may rework an argument, so there it is enough that they contain its host.
    """
    sent = json.dumps(call.arguments, ensure_ascii=False).lower()

    def bare(url: str) -> str:
        return url.partition("://")[2].rstrip("/").lower()

    quoted = {url for source in result.sources for url in urls_in(source.text) if bare(url) not in sent}
    said = {url for url in urls_in(result.text) if re.split("[/?#]", bare(url))[0] not in sent}
    return {source.url for source in result.sources} | quoted | said
