"""Builds a snippet of whole sentences for each search hit, sharing one budget of characters among them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from agent_core.conversation import Source
from agent_core.offload import threaded
from agent_core.text.passages import relevance, sentences, shorten
from agent_core.tools.builtin.wikipedia.article import Article
from agent_core.tools.result import heading_size

_WEIGHTS = (1, 0.9, 0.5, 0.3)  # by the hit's rank
_MOST_CHARS = (1_000, 700, 400, 400)  # of sentences, however large the budget
_SENTENCE_CHARS = 450
_CLOSED = re.compile(r"[.!?…。;][\"”)]?$")
_APPENDICES = ("see also", "references", "notes", "external links", "further reading", "sources", "bibliography")


@dataclass(frozen=True, slots=True, order=True)
class _Piece:
    hit: int
    position: int
    text: str
    section: str = ""

    @property
    def size(self) -> int:
        return len(self.text) + len(self.section) + (4 if self.section else 1)


@threaded(1)
def snippets(articles: Sequence[Article], query: str, question: str, budget: int) -> tuple[Source, ...]:
    """For each hit that there is room for: its opening, the sentences that best match, and its section titles."""
    articles = articles[: len(_WEIGHTS)]
    pieces = [piece for hit, article in enumerate(articles) for piece in _pieces(hit, article, budget)]
    worth = _score_pieces(pieces, articles, f"{query} {question}")
    outlines = [outline(article, question, min(budget // 7, 500)) for article in articles]
    worth |= {_Piece(hit, -1, text): 1.05 * _WEIGHTS[hit] ** 3 for hit, text in enumerate(outlines) if text}

    openings = {piece.hit: piece for piece in pieces if not piece.position}
    chosen: list[set[_Piece]] = [set() for _ in articles]
    for piece in sorted(worth, key=lambda piece: -worth[piece]):
        taken = chosen[piece.hit]
        needed = {piece, openings.get(piece.hit, piece)} - taken
        cost = sum(part.size for part in needed) + (0 if taken else heading_size(articles[piece.hit].title))
        spent = sum(part.size for part in taken | needed if part.position >= 0)
        if cost <= budget and (piece.position <= 0 or spent <= _MOST_CHARS[piece.hit]):
            taken |= needed
            budget -= cost
    return tuple(
        Source(article.title, article.url, _joined(taken))
        for article, taken in zip(articles, chosen, strict=True)
        if taken
    )


def outline(article: Article, question: str, limit: int) -> str:
    """The section titles within `limit`: those that match the question, then the main ones, then the rest."""
    sections = [section for section in article.sections[1:] if section.title.lower() not in _APPENDICES]
    scores = relevance([section.title for section in sections], question)
    room, kept = limit - len("Sections: ; …"), []
    for index in sorted(range(len(sections)), key=lambda index: (-scores[index], sections[index].level)):
        if (room := room - len(sections[index].title) - 2) < 0:
            break
        kept.append(index)
    titles = [sections[index].title for index in sorted(kept)]
    if len(kept) < len(sections):
        titles.append("…")
    return f"Sections: {'; '.join(titles)}" if kept else ""


def _pieces(hit: int, article: Article, budget: int) -> list[_Piece]:
    if article.meanings:
        return [_Piece(hit, 0, shorten(f"May mean: {'; '.join(article.meanings)}", min(budget // 3, 400)))]
    found = [
        (shorten(sentence, min(_SENTENCE_CHARS, budget * 2 // 3)), section.title)
        for section in article.sections
        if section.title.lower() not in _APPENDICES
        for line in section.text.splitlines()
        for sentence in ([line] if " | " in line else sentences(line))
    ]
    return [_Piece(hit, position, text, section) for position, (text, section) in enumerate(found)]


def _score_pieces(pieces: list[_Piece], articles: Sequence[Article], asked: str) -> dict[_Piece, float]:
    """Score each sentence. Words of its article's title are ignored, because every sentence there is about them."""
    scores: list[float] = []
    for hit, article in enumerate(articles):
        texts = [f"{piece.section} {piece.text}" for piece in pieces if piece.hit == hit]
        scores += relevance(texts, asked, ignoring=article.title)
    best = max(scores, default=0) or 1
    worth = {}
    for piece, score in zip(pieces, scores, strict=True):
        if score or not piece.section or not piece.position:
            # An article puts first what matters most, and its lead sums up the rest.
            early = 0.1 / (1 + piece.position / 20) + (0 if piece.section else 0.5 / (1 + piece.position))
            worth[piece] = _WEIGHTS[piece.hit] * (score / best + early + (0 if piece.position else 0.7))
    return worth


def _joined(pieces: set[_Piece]) -> str:
    parts, section = [], ""
    for piece in sorted(piece for piece in pieces if piece.position >= 0):
        if piece.section != section:
            parts.append(f"({(section := piece.section)})")
        parts.append(piece.text if _CLOSED.search(piece.text[-2:]) else f"{piece.text};")
    return " ".join([*parts, *(piece.text for piece in pieces if piece.position < 0)])
