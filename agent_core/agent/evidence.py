"""Collects all that the agent reads in a run, numbers the sources, and checks the answer's citations and links."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from agent_core.agent.question import Exchange, PastTurn, Question
from agent_core.conversation import Answer, File, Observation, Picture, Source, ToolCall
from agent_core.grounding.citations import Sources, cite
from agent_core.grounding.claims import may_state_something
from agent_core.grounding.grounds import Grounds
from agent_core.text.passages import relevance, shorten
from agent_core.text.urls import urls_in
from agent_core.tools import ToolResult

MOST_PICTURES = 4
MOST_CONSULTED = 20  # listed under an answer that cites nothing. A file that was read whole has far more pages.
_CALL_CHARS = 1_000
_EARLIER_QUESTIONS, _EARLIER_QUESTION_CHARS = 3, 300


class Evidence:
    def __init__(
        self, question: Question, memory: Sequence[PastTurn], known_urls: set[str], instructions: str = ""
    ) -> None:
        given = [instructions, *question.texts]  # the operator's words are trusted like the asker's
        earlier = [source for turn in memory for source in turn.sources]
        self._sources = Sources(earlier + question.sources, question.numbers_taken)
        self._question, self._memory, self._known_urls = question, memory, known_urls
        # By source: the call whose plain result it is.
        self._calls: dict[int, str] = {}
        for exchange in (exchange for turn in memory for exchange in turn.exchanges):
            self._note_call(exchange.call, exchange.observation.sources)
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
            self._note_call(call, result.sources)
            self._pictures += result.pictures
            self._files += result.files
            self._known_urls |= _addresses_found(call, result)
        return Observation(call.id, call.tool, result.render(addresses=True), seconds, result.failed, result.sources)

    @property
    def left_out(self) -> list[str]:
        """Notes that tell the asker what was left out of the answer."""
        count = len(self._pictures)
        return [f"Only the first {MOST_PICTURES} of {count} pictures are shown."] if count > MOST_PICTURES else []

    def restore(self, exchanges: Sequence[Exchange]) -> None:
        """Take note of this turn's calls and results from a run that has ended."""
        for exchange in exchanges:
            self._note_call(exchange.call, [*map(self._sources.restore, exchange.observation.sources)])

    def cite(self, text: str) -> Answer:
        """Return the model's text as an answer, with only real citations and known links."""
        answer = cite(text, self._sources, self._known_urls)
        attached = _attached(self._question)
        if attached and not (answer.sources and answer.cited):
            for source in _closest(attached, answer.text):
                self._sources.add(source)
            answer = cite(text, self._sources, self._known_urls)
        if not answer.cited and len(answer.sources) > MOST_CONSULTED:
            answer = replace(answer, sources=tuple(_closest(answer.sources, answer.text)) or answer.sources[:1])
        pictures = tuple(self._pictures[:MOST_PICTURES])
        awaits_check = bool(answer.sources or attached) or (
            self._remembers_sources and may_state_something(answer.text)
        )
        return replace(answer, pictures=pictures, files=tuple(self._files), awaits_check=awaits_check)

    def is_follow_up(self, answer: Answer) -> bool:
        """Whether the answer awaits a check against nothing but the sources of earlier turns."""
        return answer.awaits_check and has_no_sources(answer, self._question)

    @property
    def _remembers_sources(self) -> bool:
        return any(source.text and not source.is_remark for turn in self._memory for source in turn.sources)

    @property
    def grounds(self) -> Grounds:
        """What the verifier is given. Earlier answers are left out, or an invented claim would pass if repeated."""
        question, sources = self._question, [*self._sources.values()]
        given = [
            item for item in question.material if (item.origin or item.renewed) and not (item.number or item.is_guide)
        ]
        calls = self._calls | {source.number: source.sql for source in sources if source.sql}
        told = "\n\n".join([f"(Today is {question.date}.)", *(f"{item.label}: {item.text}" for item in given)])
        return Grounds(question.text, sources, told, calls, has_pictures=bool(question.pictures))

    @property
    def follow_up_grounds(self) -> Grounds:
        """`grounds` with the last few questions, without which "How long, again?" has no subject."""
        grounds, turns = self.grounds, self._memory[-_EARLIER_QUESTIONS:]
        asked = [f"Asked earlier: {shorten(turn.question.text, _EARLIER_QUESTION_CHARS)}" for turn in turns]
        return replace(grounds, given="\n".join([*asked, grounds.given]), is_follow_up=True)

    def _note_call(self, call: ToolCall, sources: Sequence[Source]) -> None:
        for source in (source for source in sources if source.is_result):
            self._calls[source.number] = shorten(json.dumps(call.arguments, ensure_ascii=False), _CALL_CHARS)


def has_no_sources(answer: Answer, question: Question) -> bool:
    """Whether the answer cites nothing, and its turn had no source of its own, from a tool or from a file."""
    return not (answer.sources or _attached(question))


def _attached(question: Question) -> list[Source]:
    return [source for source in question.sources if not source.is_remark]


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

    pages = [source for source in result.sources if not source.is_result]
    quoted = {url for source in pages for url in urls_in(source.text) if bare(url) not in sent}
    own_text = " ".join([result.text, *(source.text for source in result.sources if source.is_result)])
    said = {url for url in urls_in(own_text) if re.split("[/?#]", bare(url))[0] not in sent}
    return {source.url for source in pages} | quoted | said
