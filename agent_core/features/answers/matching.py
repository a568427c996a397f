"""Finds the team answers that bear on a query, by meaning and by words."""

import asyncio
import logging
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agent_core.features.answers.answer import TeamAnswer
from agent_core.features.answers.records import VECTORS, read_in_pages
from agent_core.offload import threaded
from agent_core.retrieval import Embedder, LibraryError
from agent_core.retrieval.embedding import Encoder, encode
from agent_core.retrieval.library import LONGEST_QUERY, MODEL_SECONDS
from agent_core.runtime.records import Records
from agent_core.text.passages import terms

if TYPE_CHECKING:
    from agent_core.retrieval.embedding import Vectors

log = logging.getLogger(__name__)

# Cosines. A paraphrase that shares no word with its question comes to about 0.4, and another topic to less than 0.3.
RELATED, CLOSE = 0.33, 0.55
MOST_WORDS = 0.75  # an answer that holds this share of a query's words is close, whatever its cosine
HALF_THE_WORDS = 0.5  # without a vector, this share makes it related
BATCH = 16  # answers that a search embeds itself. After an import the rest follow in the background.


@dataclass(frozen=True, slots=True)
class Match:
    answer: TeamAnswer
    score: float

    @property
    def is_close(self) -> bool:
        return self.score >= CLOSE


class Matcher:
    """Keeps each answer's words and vectors in memory. The vectors are also stored, so that they are made only once."""

    def __init__(self, records: Records, embedder: Embedder) -> None:
        self._record, self._embedder = records.of(VECTORS), embedder
        self._terms: Mapping[str, set[str]] = {}  # both are by `TeamAnswer.wording`
        self._vectors: dict[str, Vectors] = {}
        self._answers: Mapping[str, TeamAnswer] | None = None
        self._accepted: Sequence[tuple[str, TeamAnswer]] = ()
        self._updating = asyncio.Lock()
        self._failure = ""

    async def matches(self, query: str, answers: Mapping[str, TeamAnswer]) -> list[Match]:
        """The accepted answers that are related to a query, best first."""
        await self.update(answers)
        query, accepted, words = query[:LONGEST_QUERY], self._accepted, self._terms
        encoder = await self._encoder() if self._vectors else None
        return await _scored(query, encoder, accepted, words, dict(self._vectors))

    async def update(self, answers: Mapping[str, TeamAnswer]) -> bool:
        """Take in what has changed, and embed up to `BATCH` answers. Returns whether there are more to embed."""
        async with self._updating:
            if answers is not self._answers:
                self._accepted, self._terms = await _indexed(answers, self._terms)
                self._vectors = {key: vectors for key, vectors in self._vectors.items() if key in self._terms}
                self._answers = answers
        if len(self._vectors) == len(self._terms) or not (encoder := await self._encoder()):
            return False
        async with self._updating:
            if not self._vectors:
                self._vectors = await _decoded(await read_in_pages(self._record), encoder.key, self._terms)
            missing = [answer for wording, answer in self._accepted if wording not in self._vectors]
            for answer in missing[:BATCH]:
                self._vectors[answer.wording] = await self._vectors_of(answer, encoder)
            return len(missing) > BATCH

    async def _vectors_of(self, answer: TeamAnswer, encoder: Encoder) -> "Vectors":
        """One for its question, which a new question resembles most, and one for all that it says."""
        stored = await _decoded({answer.id: await self._record.get(answer.id) or ""}, encoder.key, self._terms)
        if answer.wording in stored:
            return stored[answer.wording]
        vectors = await encode(encoder, [answer.question or answer.text, f"{answer.question}\n{answer.text}"])
        packed = b64encode(vectors.astype("<f2").tobytes()).decode()
        await self._record.put({answer.id: f"{encoder.key} {answer.wording} {packed}"})
        return vectors

    async def _encoder(self) -> "Encoder | None":
        try:
            async with asyncio.timeout(MODEL_SECONDS):
                return await self._embedder.load()
        except (LibraryError, TimeoutError) as error:
            if (failure := str(error) or "The embedding model is still loading.") != self._failure:
                log.warning("Team answers are searched by keywords alone. %s", failure)
            self._failure = failure
            return None


@threaded(1)
def _indexed(
    answers: Mapping[str, TeamAnswer], known: Mapping[str, set[str]]
) -> tuple[list[tuple[str, TeamAnswer]], dict[str, set[str]]]:
    accepted = [(answer.wording, answer) for answer in answers.values() if answer.is_accepted]
    return accepted, {key: known.get(key) or terms(f"{each.question} {each.text}") for key, each in accepted}


@threaded(1)
def _decoded(stored: Mapping[str, str], model: str, wanted: Mapping[str, object]) -> dict[str, "Vectors"]:
    """The stored vectors that this model made of the wanted wordings."""
    import numpy as np

    rows = (text.split() for text in stored.values() if text.startswith(f"{model} "))
    return {
        wording: np.frombuffer(b64decode(packed), "<f2").astype(np.float32).reshape(2, -1)
        for _, wording, packed in rows
        if wording in wanted
    }


@threaded(2)
def _scored(
    query: str,
    encoder: "Encoder | None",
    answers: Sequence[tuple[str, TeamAnswer]],
    words: Mapping[str, set[str]],
    vectors: Mapping[str, "Vectors"],
) -> list[Match]:
    """Words are not weighted by their rarity, which would let hidden answers change what others find."""
    cosines: dict[str, float] = {}
    if encoder and vectors:
        import numpy as np

        products = np.concatenate([*vectors.values()]) @ encoder.encode([query])[0]
        cosines = dict(zip(vectors, products.reshape(-1, 2).max(axis=1).tolist(), strict=True))
    wanted, found = terms(query), []
    for key, answer in answers:
        share = len(wanted & words[key]) / max(len(wanted), 1)
        floor = CLOSE if share >= MOST_WORDS else RELATED if share >= HALF_THE_WORDS and key not in cosines else 0
        if (score := max(cosines.get(key, 0), floor)) >= RELATED:
            found.append(Match(answer, score + share / 100))
    return sorted(found, key=lambda match: -match.score)
