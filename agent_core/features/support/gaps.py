"""What support channels asked and the sources could not answer: the pages that a team should write next."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from urllib.parse import quote

from agent_core.access import Readers
from agent_core.conversation import ThreadId
from agent_core.offload import threaded
from agent_core.retrieval import Library, LibraryError
from agent_core.retrieval.embedding import Embedder
from agent_core.retrieval.supplements import PageToMend
from agent_core.text.markdown import literal
from agent_core.text.passages import shorten, terms
from agent_core.text.plurals import counted

log = logging.getLogger(__name__)

MOST_GROUPED = 2_000
ALIKE_IN_MEANING, ALIKE_IN_WORDS = 0.55, 0.4  # a cosine; the share of two questions' words that both have
_MOST_LINKS = 5


@dataclass(frozen=True, slots=True)
class SupportQuestion:
    thread: ThreadId
    author: str
    text: str
    url: str
    at: float
    answered: bool  # it got an answer that passed the check
    answered_in: str = ""  # the turn of that answer, if details were asked for first
    key: str = ""  # its message's, by which a team answer names the question that it answers


@dataclass(frozen=True, slots=True)
class SupportPost:
    """A thread in a support channel."""

    thread: ThreadId
    answered: bool
    solved: bool
    handed_over: bool
    unmet: tuple[SupportQuestion, ...]  # its questions that got no verified answer, or one that was rated down


Gap = list[SupportQuestion]


async def without_team_answers(posts: Sequence[SupportPost], library: Library) -> list[SupportPost]:
    """The same posts, in which a question is not a gap while a team answer that was saved for it exists."""
    answered = {key for supplement in library.supplements() for key in await supplement.questions_answered()}
    return [replace(post, unmet=tuple(each for each in post.unmet if each.key not in answered)) for post in posts]


async def group_gaps(posts: Sequence[SupportPost], embedder: Embedder) -> list[Gap]:
    """Group similar unanswered questions, largest group first. Without the embedding model, it compares words."""
    unmet = sorted((question for post in posts for question in post.unmet), key=lambda each: -each.at)[:MOST_GROUPED]
    if len(unmet) < 2:
        return [[question] for question in unmet]
    try:
        vectors = await embedder.embed([question.text for question in unmet])
    except LibraryError as error:
        log.warning("Gaps are grouped by their words alone. %s", error)
        words = [terms(question.text) for question in unmet]
        return await _grouped(unmet, lambda a, b: _overlap(words[a], words[b]) >= ALIKE_IN_WORDS)
    return await _grouped(unmet, lambda a, b: bool(vectors[a] @ vectors[b] >= ALIKE_IN_MEANING))


@threaded(1)
def _grouped(questions: Sequence[SupportQuestion], are_alike: Callable[[int, int], bool]) -> list[Gap]:
    """A question joins the first group in which it resembles half the members, so that groups do not drift."""
    groups: list[list[int]] = []
    for at in range(len(questions)):
        for group in groups:
            if 2 * sum(are_alike(at, other) for other in group[:6]) >= len(group[:6]):
                group.append(at)
                break
        else:
            groups.append([at])
    return [[questions[at] for at in group] for group in sorted(groups, key=len, reverse=True)]


def _overlap(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / max(len(ours | theirs), 1)


def describe_gaps(posts: Sequence[SupportPost], gaps: Sequence[Gap], most: int) -> str:
    """Return the report on gaps as Markdown, listing at most `most` of them."""
    if not posts:
        return "No support channel has had a question yet."
    marks = zip(*((post.answered, post.solved, post.handed_over) for post in posts), strict=True)
    answered, solved, handed_over = (f"{sum(column) / len(posts):.0%}" for column in marks)
    count = counted(len(posts), "support post")
    lines = [f"**{count}**: {answered} answered, {solved} solved, {handed_over} handed over.\n"]
    lines += [f"{number}. {_line(gap)}" for number, gap in enumerate(gaps[:most], 1)] or ["There are no gaps."]
    if len(gaps) > most:
        lines.append(f"\n`footnote gaps` has {len(gaps) - most:,} more.")
    if sum(len(post.unmet) for post in posts) > MOST_GROUPED:
        lines.append(f"\nOnly the latest {MOST_GROUPED:,} questions are grouped.")
    return "\n".join(lines)


async def pages_to_mend(library: Library, readers: Readers | None) -> list[PageToMend]:
    """The pages that the team has corrected in the chat. With no readers, all of them."""
    try:
        return [page for supplement in library.supplements() for page in await supplement.pages_to_mend(readers)]
    except LibraryError as error:
        log.warning("The pages to mend are left out of the gaps. %s", error)
        return []


def describe_pages(pages: Sequence[PageToMend], most: int) -> str:
    lines = [f"- {_page_line(page)}" for page in pages[:most]]
    if len(pages) > most:
        lines.append(f"\n`footnote gaps` has {len(pages) - most:,} more.")
    return "\n".join(["**Pages to mend**\n", *lines]) if pages else ""


def _page_line(page: PageToMend) -> str:
    name = literal(page.handle if page.handle.endswith(page.title) else f"{page.title} ({page.handle})")
    links = _links("correction", [each.url for each in page.corrections])
    if page.url.startswith(("http://", "https://")):
        links.append(f"[Open the page]({quote(page.url, safe=':/?&=#%@+,;')})")
    latest = literal(shorten(page.corrections[0].text, 200))
    return " · ".join([f"**{name}** was corrected to “{latest}”", *links])


def _line(gap: Gap) -> str:
    question = literal(shorten(gap[0].text, 200))
    return " · ".join([f"**{len(gap)}×** {question}", *_links("post", [each.url for each in gap])])


def _links(noun: str, urls: Sequence[str]) -> list[str]:
    known = [url for url in urls if url][:_MOST_LINKS]
    if len(known) == 1:
        return [f"[Open the {noun}]({known[0]})"]
    return [f"[Open {noun} {number}]({url})" for number, url in enumerate(known, 1)]
