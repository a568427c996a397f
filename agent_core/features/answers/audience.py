"""Who may be shown a team answer, and who may save one. A check that cannot be made says no."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum

from agent_core.access import ACL, Readers
from agent_core.access.permissions import is_among, may_moderate
from agent_core.conversation import Author, Message, ThreadId
from agent_core.features.answers.answer import SourceDocument, TeamAnswer
from agent_core.retrieval import LibraryError, Scope
from agent_core.retrieval.listing import Listing
from agent_core.runtime.services import TERMINAL, Services


class Status(IntEnum):
    HIDDEN = 0
    PAUSED = 1  # a source has changed or gone. It shows only in its own channel, and is not searched until it is kept.
    IN_USE = 2


@dataclass(frozen=True, slots=True)
class _Documents:
    """What the library now holds of some answers' pages."""

    listing: Listing
    permission_ids: dict[tuple[str, str], int]
    passages: set[tuple[str, str]]


class AudienceCheck:
    """Judges team answers for one set of readers, by the permissions of this moment.

    With `at_home`, each is judged as if it were asked for in its own channel. That is for private replies to those who
    look after the answers, since the channels file may confine a collection to that channel.
    """

    def __init__(self, services: Services, readers: Readers, *, at_home: bool = False) -> None:
        self._services, self._readers, self._at_home = services, readers, at_home
        self._scopes: dict[str, Scope] = {}

    async def first(self, answers: Sequence[TeamAnswer], count: int, least: Status = Status.IN_USE) -> list[TeamAnswer]:
        """The first `count` that may be shown. It stops there, since each further channel costs a look-up."""
        found: list[TeamAnswer] = []
        start, size = 0, count
        while start < len(answers) and len(found) < count:
            statuses = await self.statuses(batch := answers[start : start + size])
            found += [answer for answer in batch if statuses[answer.id] >= least]
            start, size = start + size, 2 * size
        return found[:count]

    async def status(self, answer: TeamAnswer) -> Status:
        return (await self.statuses([answer]))[answer.id]

    async def statuses(self, answers: Collection[TeamAnswer]) -> dict[str, Status]:
        statuses = dict.fromkeys((answer.id for answer in answers), Status.HIDDEN)
        if passed := [answer for answer in answers if await self._may_read_its_channels(answer)]:
            with suppress(LibraryError):
                documents = await self._documents({page for answer in passed for page in answer.pages})
                statuses |= {answer.id: await self._by_sources(answer, documents) for answer in passed}
        return statuses

    async def _may_read_its_channels(self, answer: TeamAnswer) -> bool:
        if self._readers.is_operator or answer.thread.platform == TERMINAL:
            return self._readers.is_operator and (answer.is_open or answer.thread.platform == TERMINAL)
        needed = [*filter(None, (answer.owner, *answer.channels))]
        for id in needed:
            if not await self._readers.may_read(ACL.of(id)):
                return False
        return bool(needed)

    async def _documents(self, pages: Collection[SourceDocument]) -> _Documents:
        library = self._services.library
        listing = await library.listing()
        if not (pages := [page for page in pages if page.collection in listing.filled]):
            return _Documents(listing, {}, set())
        quoted = {(page.collection, digest) for page in pages if page.is_quoted for digest in page.passages}
        ids = await library.permission_ids({page.key for page in pages})
        return _Documents(listing, ids, await library.held(quoted, listing.everything) if quoted else set())

    async def _by_sources(self, answer: TeamAnswer, documents: _Documents) -> Status:
        channel = answer.thread.channel if self._at_home else self._readers.channel
        is_home, rules = channel == answer.thread.channel, self._services.channels.get(channel)
        if not is_home and rules and not all(map(rules.allows, answer.tools)):
            return Status.HIDDEN
        if channel in documents.listing.restrictions.closed and not (is_home or answer.pages):
            return Status.HIDDEN  # that channel gets only the collections that it names
        readers = replace(self._readers, channel=channel)
        statuses = [await self._by_page(page, documents, readers, is_home=is_home) for page in answer.pages]
        status = min(statuses, default=Status.IN_USE)
        return Status.HIDDEN if status is Status.PAUSED and not is_home else status

    async def _by_page(self, page: SourceDocument, documents: _Documents, readers: Readers, *, is_home: bool) -> Status:
        listing = documents.listing
        if readers.channel not in self._scopes:
            self._scopes[readers.channel] = await listing.scope(readers)
        scope = self._scopes[readers.channel]
        if page.key in documents.permission_ids:
            if not scope.covers(*page.key, documents.permission_ids[page.key]):
                return Status.HIDDEN
            is_intact = all((page.collection, digest) in documents.passages for digest in page.passages)
            return Status.PAUSED if page.is_quoted and not page.is_corrected and not is_intact else Status.IN_USE
        if not page.name and page.collection in listing.filled:  # it may be any of the collection's documents
            is_whole = page.collection not in {*scope.by_source, *(name for name, _ in scope.hidden)}
            return Status.IN_USE if page.collection in scope.collections and (is_whole or is_home) else Status.HIDDEN
        return await _by_missing_page(page, listing, readers, scope)


async def _by_missing_page(page: SourceDocument, listing: Listing, readers: Readers, scope: Scope) -> Status:
    """Deleting a wrong page is one way to mend it, so its collection's audience goes on deciding.

    But a page may also vanish because it was made secret. So an answer that quotes it, or corrects one whose readers
    can no longer be known, waits until someone from the team keeps it.
    """
    known = [each.audience for each in (*listing.collections, *listing.removed) if each.name == page.collection]
    audience = known[0] if known else page.audience
    if not listing.restrictions.allows(page.collection, readers.channel):
        return Status.HIDDEN
    if audience is None:  # this library has never had the collection, so nothing says that the page has gone
        return Status.PAUSED
    if audience.is_source:
        return Status.PAUSED if page.version else Status.IN_USE
    if not await readers.may_read(audience) or (page.collection in listing.filled and not scope.covers(*page.key)):
        return Status.HIDDEN
    return Status.PAUSED if page.is_quoted and page.version else Status.IN_USE


async def status_for(services: Services, person: Message, answer: TeamAnswer) -> Status:
    """What a message's author may see of an answer in private."""
    return await AudienceCheck(services, await services.readers_of(person, private=True), at_home=True).status(answer)


def stand_in_message(person: str, answer: TeamAnswer) -> Message:
    """A message to check the permissions of someone who has sent none. It is in no channel, so it proves nothing."""
    return Message("", ThreadId(answer.thread.platform, answer.thread.space, ""), Author(person), "", 0)


async def is_team(services: Services, person: str, thread: ThreadId) -> bool:
    """Whether someone may save answers in a thread: an admin, a moderator, or one of the channel's `handover`."""
    if thread.platform == TERMINAL:
        return True
    message = Message("", thread, Author(person), "", 0)
    team, handover = services.team_of(message), services.channel_of(thread).handover
    is_on_call = bool(team and handover and await is_among(team, person, handover))
    return is_on_call or await may_moderate(services.settings, team, message)
