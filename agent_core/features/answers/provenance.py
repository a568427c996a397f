"""Works out what a new team answer draws on: its channel, its thread's sources, and the pages that it quotes."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

from agent_core.access import ACL, channel_at
from agent_core.conversation import Answer, Message, Observation, PlatformError, Source
from agent_core.conversation.team import Team
from agent_core.features.answers.answer import (
    ANSWER_ORIGINS,
    LONGEST_QUESTION,
    AnswerRefused,
    SourceDocument,
    TeamAnswer,
    digest_of,
)
from agent_core.features.answers.audience import stand_in_message
from agent_core.features.answers.search import team_answers
from agent_core.grounding.claims import cited_by
from agent_core.offload import threaded
from agent_core.retrieval import Extract, Library
from agent_core.retrieval.citations import UNTRACED, handle_of, titles_in, untraced_in
from agent_core.retrieval.listing import ORIGINS, Listing, passage_at
from agent_core.runtime.records import Records
from agent_core.runtime.records.answers import StoredAnswer, find_answer
from agent_core.runtime.services import TERMINAL, Services
from agent_core.runtime.turn import Turn
from agent_core.text.passages import shorten, terms
from agent_core.text.words import as_read, indexed_words

UNKNOWN_PLACE = "I could not check who can read this conversation, so I have saved nothing. Please try again."
MOST_TURNS = 25
QUOTED_WORDS = 8  # so many in a row are a quotation
_FOLLOW_UP_TERMS = 2  # a question with no more than these needs the one before it
_SEARCH_CHARS = 300  # a long text is searched for in parts, so that a short quotation in it is found


async def answers_up_to(records: Records, last: str) -> list[StoredAnswer]:
    """A thread's stored answers, from the turn `last` backwards."""
    found: list[StoredAnswer] = []
    while last and len(found) < MOST_TURNS and (stored := await find_answer(records, last)):
        found.append(stored)
        last = stored.previous
    return found


def question_of(history: Sequence[StoredAnswer]) -> tuple[tuple[str, str], ...]:
    """The latest question. A follow-up such as "and in Spain?" comes after the question before it."""
    needed = history[: 2 if len(terms(history[0].message.text)) <= _FOLLOW_UP_TERMS else 1]
    room = LONGEST_QUESTION // len(needed)
    return tuple((each.message.key, shorten(" ".join(each.message.text.split()), room)) for each in reversed(needed))


async def blank_answer(turn: Turn, history: Sequence[StoredAnswer], *, is_private: bool) -> TeamAnswer:
    """An answer with no text yet, and with the audience of this conversation and of all that was read in it."""
    services, team = turn.services, turn.team
    message = await turn.platform.describe(turn.message)
    author = replace(message.author, timezone="", name=shorten(message.author.name, 60))
    answer = TeamAnswer(message.turn, (), "", author, message.thread, "", message.sent_at)
    channels = []
    if message.thread.platform != TERMINAL and is_private:
        answer = replace(answer, owner=author.id)
    elif message.thread.platform != TERMINAL:
        if not (team and (place := await channel_at(team, message.thread))):
            raise AnswerRefused(UNKNOWN_PLACE)
        channels.append(place.parent.id if place.parent and place.entry == "open" else place.id)

    results = [step for each in history for step in each.trace if isinstance(step, Observation)]
    read = [*(s for each in results for s in each.sources), *(s for each in history for s in each.answer.sources)]
    channels += [link.channel for source in read if source.team and team and (link := team.locate(source.url))]
    own_tools = {tool.name for tool in turn.agent.tools if not tool.is_built_in}
    tools = [result.tool for result in results if result.tool in own_tools]
    origins = {*(origin for each in history for origin in each.origins), *untraced_in(results)}
    pages = await _pages_read(services.library, origins)
    for earlier in await _answers_named(services, origins):
        channels += earlier.channels
        tools += earlier.tools
        pages += [SourceDocument(*page.key, page.audience) for page in earlier.pages]
    answer = replace(answer, channels=(*dict.fromkeys(channels),), tools=(*dict.fromkeys(tools),))
    return replace(_with_pages(answer, pages), is_open=await is_open(team, answer) or False)


async def link_to(team: Team | None, message: Message) -> str:
    if team and not message.private:
        with suppress(PlatformError):
            return await team.link(message)
    return ""


async def is_open(team: Team | None, answer: TeamAnswer) -> bool | None:
    """Whether every member can see all of an answer's channels. None if the platform does not say."""
    if answer.owner or not team:
        return False
    try:
        channels = [await team.channel(id) for id in answer.channels]
        return all([each is not None and await team.is_visible_to_all(each) for each in channels])
    except PlatformError:
        return None


async def as_correction_of(services: Services, answer: TeamAnswer, wrong: Answer) -> TeamAnswer:
    """Note which of the wrong answer's sources the correction is about. It takes over from a team answer there."""
    origins = [source.origin for source in _sources_corrected(wrong, answer)]
    earlier = await _answers_named(services, origins)
    pages = [replace(page, is_corrected=True) for page in await _pages_cited(services.library, origins)]
    pages += [replace(page, is_quoted=False) for each in earlier for page in each.pages if page.is_corrected]
    return replace(_with_pages(answer, pages), replaces=tuple(each.id for each in earlier))


async def as_copy_of(services: Services, answer: TeamAnswer, given: Answer) -> TeamAnswer:
    """Note the passages and messages on which Footnote's own answer rests."""
    sources, team = (*given.sources, *given.quotations), services.team_of(stand_in_message("", answer))
    pages = await _pages_cited(services.library, [source.origin for source in sources])
    links = [link for source in sources if source.team and team and (link := team.locate(source.url))]
    keys = [*(source.origin for source in sources if source.is_remark), *(link.message for link in links)]
    answer = _with_pages(answer, [replace(page, is_quoted=True) for page in pages])
    return replace(answer, is_footnotes=True, cited_ids=tuple(sorted({key.rpartition(":")[2] for key in keys})))


async def with_quoted_pages(library: Library, answer: TeamAnswer) -> TeamAnswer:
    """Add the pages whose words the text repeats, whoever may read them. Its author may have pasted from any."""
    listing, text = await library.listing(), answer.text
    starts = range(0, len(text), _SEARCH_CHARS - 80) if listing.filled and _runs_in(text) else ()
    hits = [hit for at in starts for hit in await library.search(text[at : at + _SEARCH_CHARS], listing.everything)]
    pages = []
    for hit in await _quoted_in(text, hits, {page.key for page in answer.pages}):
        page = await _page_at(library, listing, hit.collection, hit.document, hit.digest)
        pages.append(replace(page, is_quoted=True))
    return _with_pages(answer, pages)


def version_of(passages: Sequence[Extract]) -> str:
    return digest_of(*(passage.digest for passage in passages)) if passages else ""


def plain_audience(listing: Listing, collection: str) -> ACL | None:
    """A collection's audience, if nothing else limits who may read its documents."""
    found = next((each for each in listing.collections if each.name == collection), None)
    is_nested = any(collection in (each.outer.name, each.inner.name) for each in listing.overlaps)
    is_limited = is_nested or collection in listing.restrictions.only_in
    return found.audience if found and not (is_limited or found.audience.is_source) else None


def _sources_corrected(wrong: Answer, correction: TeamAnswer) -> list[Source]:
    """Those behind the claims that share most words with the correction. With no word in common, all that are cited."""
    if wrong.withheld:
        return []
    said = terms(correction.text if wrong.cited else f"{correction.text} {wrong.text}")
    scores = {}
    for source in wrong.sources:
        claims = " ".join(claim.text for claim in wrong.claims if source.number in cited_by(claim))
        scores[source] = len(said & terms(claims or source.text_with_context))
    best = max(scores.values(), default=0)
    return [source for source, score in scores.items() if score == best and (score or wrong.cited)]


async def _answers_named(services: Services, origins: Iterable[str]) -> list[TeamAnswer]:
    answers = await team_answers(services).store.all()
    ids = {origin.split(":")[2] for origin in origins if origin.startswith(ANSWER_ORIGINS)}
    return [answers[id] for id in sorted(ids & answers.keys())]


def _passages_in(origins: Iterable[str]) -> list[tuple[str, str]]:
    ours = (each for each in origins if each.startswith(ORIGINS) and not each.startswith((ANSWER_ORIGINS, UNTRACED)))
    return sorted({*map(passage_at, ours)})


async def _pages_read(library: Library, origins: set[str]) -> list[SourceDocument]:
    listing, documents = await library.listing(), []
    for collection, digest in _passages_in(origins):
        names = await library.documents_holding(collection, digest) if collection in listing.filled else []
        documents += [(collection, name) for name in names or [""]]
    if untraced := [origin for origin in origins if origin.startswith(UNTRACED)]:
        for collection, titles in (await titles_in(library, listing.everything)).items():
            endings = {name: f"({handle_of(collection, name)})" for name in titles}
            documents += [(collection, name) for name in titles if any(o.endswith(endings[name]) for o in untraced)]
    return [SourceDocument(collection, name, plain_audience(listing, collection)) for collection, name in documents]


async def _pages_cited(library: Library, origins: Iterable[str]) -> list[SourceDocument]:
    listing = await library.listing()
    return [
        await _page_at(library, listing, collection, name, digest)
        for collection, digest in _passages_in(origins)
        if collection in listing.filled
        for name in await library.documents_holding(collection, digest)
    ]


async def _page_at(library: Library, listing: Listing, collection: str, name: str, digest: str) -> SourceDocument:
    passages = await library.document(collection, name)
    places = tuple({passage.place for passage in passages if passage.digest == digest})
    audience = plain_audience(listing, collection)
    return SourceDocument(collection, name, audience, passages=(digest,), places=places, version=version_of(passages))


def _with_pages(answer: TeamAnswer, pages: Iterable[SourceDocument]) -> TeamAnswer:
    """Each document is kept once, with all that is known of it."""
    by_key: dict[tuple[str, str], SourceDocument] = {}
    for page in (*answer.pages, *pages):
        known = by_key.get(page.key, page)
        by_key[page.key] = replace(
            page,
            is_corrected=known.is_corrected or page.is_corrected,
            is_quoted=known.is_quoted or page.is_quoted,
            passages=tuple(sorted({*known.passages, *page.passages})),
            places=tuple(sorted({*known.places, *page.places})),
            version=known.version or page.version,
        )
    return replace(answer, pages=tuple(by_key.values()))


@threaded(2)
def _quoted_in(text: str, hits: Sequence[Extract], read: set[tuple[str, str]]) -> list[Extract]:
    """The hits that the text quotes. Words that a page of the thread's own has too were not taken from elsewhere."""
    runs = _runs_in(text)
    shared = {hit: runs & _runs_in(as_read(hit.text)) for hit in hits}
    at_hand = {run for hit in hits if (hit.collection, hit.document) in read for run in shared[hit]}
    return [
        hit for hit, common in shared.items() if common - at_hand or (common and (hit.collection, hit.document) in read)
    ]


def _runs_in(text: str) -> set[tuple[str, ...]]:
    words = indexed_words(text).split()
    return {tuple(words[at : at + QUOTED_WORDS]) for at in range(len(words) - QUOTED_WORDS + 1)}
