"""Asks an author whether their team answer still holds, when a page that it corrects or quotes has changed.

The question is a turn in the inbox, which takes each change once, and carries on after a crash.
"""

import asyncio
import logging
import math
import time
from collections.abc import Collection
from dataclasses import replace

from agent_core.conversation import Author, Button, Message, PlatformBusy, Reply, Source, ThreadId, TurnKind
from agent_core.features.answers.answer import AnswerRefused, SourceDocument, TeamAnswer, digest_of
from agent_core.features.answers.audience import AudienceCheck, Status, is_team, stand_in_message
from agent_core.features.answers.provenance import is_open, plain_audience, version_of
from agent_core.features.answers.records import REVIEWS, read_in_pages
from agent_core.features.answers.search import team_answers
from agent_core.features.answers.wording import in_full, linked
from agent_core.retrieval import Extract, Library, LibraryError
from agent_core.retrieval.listing import Listing
from agent_core.runtime.admin_alerts import admins_on
from agent_core.runtime.records import HOUR
from agent_core.runtime.records.progress import SILENCE, Outcome
from agent_core.runtime.replies.explanation import quoted
from agent_core.runtime.services import TERMINAL, Services
from agent_core.runtime.turn_policy import TurnPolicy
from agent_core.store import Admission
from agent_core.text.markdown import literal
from agent_core.text.passages import best_passages

log = logging.getLogger(__name__)

NO_COLLECTION = "It draws on a collection that my library lacks, so please ask the operator to add that again first."
POLL_SECONDS = 5
REST_FACTOR = 10  # a long sync changes the library all the time, so a slow pass is followed by a longer rest


async def embed_and_review_forever(services: Services) -> None:
    """Embed new answers, and compare their pages after each change to the library or to them, until cancelled."""
    shared, seen, checked_at = team_answers(services), None, -math.inf
    while True:
        started = time.monotonic()
        if await shared.matcher.update(answers := await shared.store.all()):
            continue
        try:
            if answers and (state := (answers, _state_of(await services.library.listing()))) != seen:
                compared_at = time.monotonic()
                seen = state if await request_reviews(services) else None
                await asyncio.sleep(min(REST_FACTOR * (time.monotonic() - compared_at), 60))
        except LibraryError as error:
            log.debug("Team answers could not be compared with the library. %s", error)
        if answers and started > checked_at + HOUR:
            await _note_open_channels(services)
            seen, checked_at = None, started  # the next pass takes up any question that was postponed
        await asyncio.sleep(POLL_SECONDS)


def _state_of(listing: Listing) -> object:
    return listing.id, listing.changes, listing.collections, listing.restrictions


async def request_reviews(services: Services) -> bool:
    """Queue a question for each answer whose pages have changed again. False if the inbox is too full for some."""
    library, store, record = services.library, team_answers(services).store, services.records.of(REVIEWS)
    listing, asked, is_done = await library.listing(), await read_in_pages(record), True
    settled = {each.name for each in listing.collections if each.synced_at} | (listing.known_names - {*listing.names})
    versions: dict[tuple[str, str], str] = {}
    for answer in (await store.all()).values():
        await _note_audiences(services, answer, listing)
        pages = [page for page in answer.pages if page.is_watched and page.collection in settled]
        if not (answer.is_accepted and pages and answer.thread.platform in services.platforms.keys() - {TERMINAL}):
            continue
        for page in (page for page in pages if page.key not in versions):
            versions[page.key] = version_of(await _passages_of(library, listing, page))
        if all(versions[page.key] == page.version for page in pages):
            continue
        count, _, last = asked.get(answer.id, "0").partition(" ")
        if (change := digest_of(*(page.version + versions[page.key] for page in pages))) == last:
            continue
        if await _queue(services, answer, int(count) + 1) is Admission.FULL:
            is_done = False
        else:
            await record.put({answer.id: f"{int(count) + 1} {change}"})
    return is_done


async def _queue(services: Services, answer: TeamAnswer, count: int) -> Admission:
    thread = ThreadId(answer.thread.platform, answer.thread.space, f"review-{answer.id}")
    person = next(iter(_people_to_ask(services, answer)), "")
    message = Message(str(count), thread, Author(person), answer.id, time.time(), direct=True, kind=TurnKind.REVIEW)
    return await services.inbox.put(services.platform_of(thread).lane, message)


def _people_to_ask(services: Services, answer: TeamAnswer) -> list[str]:
    admins = admins_on(services.platform_of(answer.thread), services)
    return [*dict.fromkeys(filter(None, [answer.author.id if answer.author else "", answer.accepted_by, *admins]))]


class ReviewPolicy(TurnPolicy):
    """The author is asked. If they cannot be, or may not decide, whoever accepted the answer is, or else an admin."""

    async def intercept(self) -> Outcome:
        services = self.turn.services
        if answer := (await team_answers(services).store.all()).get(self.turn.message.text):
            try:
                await self._ask(answer)
            except (LibraryError, PlatformBusy) as error:
                log.warning("The question about team answer %d will be put later. %s", answer.number, error)
                await services.records.of(REVIEWS).put({answer.id: f"{self.turn.message.id} postponed"})
        return SILENCE

    async def _ask(self, answer: TeamAnswer) -> None:
        services, listing = self.turn.services, await self.turn.services.library.listing()
        now = [(page, await _passages_of(services.library, listing, page)) for page in answer.pages if page.is_watched]
        if not (changes := [(page, passages) for page, passages in now if version_of(passages) != page.version]):
            return
        for person in _people_to_ask(services, answer):
            readers = await services.readers_of(stand_in_message(person, answer), private=True)
            status = await AudienceCheck(services, readers, at_home=True).status(answer)
            if readers.unsure:
                raise PlatformBusy("Who may read it could not be checked.")
            if status is Status.HIDDEN or (
                status is Status.PAUSED and not await is_team(services, person, answer.thread)
            ):
                continue
            if await self.turn.delivery.send_directly(_question(answer, changes, status), person, person):
                return
        log.warning(
            "A page behind team answer %d has changed, and nobody who may read it could be told.", answer.number
        )


def _question(answer: TeamAnswer, changes: Collection[tuple[SourceDocument, list[Extract]]], status: Status) -> Reply:
    """It is sent only to someone who may read the answer, and so each of its pages that is still there."""
    parts, sources = [f"Does {linked(f'team answer {answer.number}', answer)} still hold?", in_full(answer)], []
    for page, passages in changes:
        relation = "corrects" if page.is_corrected else "draws on"
        if not passages:
            parts.append(f"A page that it {relation} has left the library.")
            continue
        same_places = [each for each in passages if each.place in page.places]
        text = "\n".join(each.text for each in same_places or passages[:20])
        now = quoted(best_passages(text, f"{answer.question} {answer.text}", 400))
        parts.append(f"**{literal(passages[0].title)}**, which it {relation}, has changed. It now says:\n> {now}")
        sources.append(Source(page.handle, passages[0].url))
    meanwhile = "I am not using it until you keep it." if status is Status.PAUSED else "I am using it meanwhile."
    parts.append(f"Keep it if it is still needed, or forget it if the library is right now. {meanwhile}")
    number = str(answer.number)
    buttons = (Button("keep_answer", "Keep it", number), Button("forget_answer", "Forget it", number))
    return Reply("\n\n".join(parts), sources=tuple(sources), cited=False, buttons=buttons)


async def confirmed(library: Library, answer: TeamAnswer) -> TeamAnswer:
    """The answer as it applies to its pages as they are now."""
    listing = await library.listing()

    async def as_it_is(page: SourceDocument) -> SourceDocument:
        if page.collection not in listing.known_names and page.audience is None:
            raise AnswerRefused(NO_COLLECTION)
        passages = await _passages_of(library, listing, page) if page.is_watched else []
        same = [each for each in passages if each.digest in page.passages or each.place in page.places]
        return replace(page, passages=tuple(each.digest for each in same), version=version_of(passages))

    return replace(answer, pages=tuple([await as_it_is(page) for page in answer.pages]))


async def _passages_of(library: Library, listing: Listing, page: SourceDocument) -> list[Extract]:
    return await library.document(*page.key) if page.collection in listing.filled else []


async def _note_audiences(services: Services, answer: TeamAnswer, listing: Listing) -> None:
    """Keep `SourceDocument.audience` up to date, for a worker or a restored store that lacks the collection."""

    def updated(page: SourceDocument) -> SourceDocument:
        if page.collection not in listing.names:
            return page
        return replace(page, audience=plain_audience(listing, page.collection))

    if any(updated(page) != page for page in answer.pages):
        store = team_answers(services).store
        if latest := (await store.all()).get(answer.id):
            await store.save(replace(latest, pages=tuple(map(updated, latest.pages))))
    await asyncio.sleep(0)


async def _note_open_channels(services: Services) -> None:
    """Keep `TeamAnswer.is_open` up to date, since a channel can be made private."""
    store, found = team_answers(services).store, dict[tuple[str, ...], bool | None]()
    for answer in (await store.all()).values():
        if answer.owner or answer.thread.platform not in services.platforms:
            continue
        if answer.channels not in found:
            found[answer.channels] = await is_open(services.team_of(stand_in_message("", answer)), answer)
        now = found[answer.channels]
        if now not in (None, answer.is_open) and (latest := (await store.all()).get(answer.id)):
            await store.save(replace(latest, is_open=bool(now)))
