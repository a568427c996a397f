"""Gathering what came with a question: quotations, the thread so far, and files."""

import asyncio
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from agent_core.access import Readers
from agent_core.access.permissions import is_private_place
from agent_core.agent import Material, PastTurn, Question
from agent_core.agent.question import today
from agent_core.conversation import Message, PlatformError, ThreadId
from agent_core.features.files import ThreadFiles
from agent_core.features.files.attachments import Showing
from agent_core.features.files.thread_tables import ThreadTables
from agent_core.features.library.tools import UNREACHABLE
from agent_core.grounding.citations import Sources
from agent_core.models import ModelProfile
from agent_core.offload import threaded
from agent_core.retrieval import LibraryError
from agent_core.runtime.records.answers import StoredAnswer, find_answer
from agent_core.runtime.records.memory import StoredTurn, recall
from agent_core.runtime.records.profiles import Profile, profile_of
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.reply_policy import names_footnote, others_are_present
from agent_core.runtime.services import Services
from agent_core.runtime.visibility import readable_memory
from agent_core.text.passages import best_passages, shorten
from agent_core.tools import OutboundGuard
from agent_core.tools.outbound_guard import TEAM_TEXT

log = logging.getLogger(__name__)

MOST_REMARKS = 100

_best_passages = threaded(2)(best_passages)


@dataclass
class Gathering:
    """All that was gathered, within a budget of characters, and a sentence on each thing that was not."""

    services: Services
    message: Message
    budget: int
    showing: Showing
    material: list[Material] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    async def gather(self, thread: ThreadId, unseen_after: float | None) -> None:
        """`unseen_after` is the time from which the thread may hold remarks that Footnote has not heard."""
        remarks = [] if unseen_after is None else await self._earlier_remarks(thread, unseen_after)
        files = await self.showing.new_files(remarks)
        share = self.budget // max(bool(remarks) + bool(self.message.quoted) + len(files), 1)
        self._add_remarks(remarks, share)
        if self.message.quoted:
            await self._add_quotation(share)
        await self.showing.show(files, share)

    async def _earlier_remarks(self, thread: ThreadId, after: float) -> list[Message]:
        message = self.message
        try:
            history = await self.services.platform_of(thread).history(thread, after)
        except PlatformError as error:
            log.warning("A thread's earlier messages could not be read: %s", error)
            self.notes.append("I could not read the earlier messages here.")
            return []
        return [remark for remark in history if after < remark.sent_at < message.sent_at]

    def _add_remarks(self, remarks: Sequence[Message], budget: int) -> None:
        """The first, which says what the thread is about, and the latest that fit, in order."""
        if not remarks:
            return
        first, *later = map(self._said, remarks)
        set_aside = min(len(first.text), budget // 3)
        budget -= set_aside
        kept: list[Material] = []
        for said in reversed(later[1 - MOST_REMARKS :]):
            if budget <= 0:
                break
            kept.insert(0, replace(said, text=shorten(said.text, budget)))
            budget -= len(said.label) + len(kept[0].text)
        kept.insert(0, replace(first, text=shorten(first.text, set_aside + max(budget, 0))))
        self.material[:0] = [said for said in kept if said.text]
        if len(kept) < len(remarks) or any(remark.follows_gap for remark in remarks):
            self.notes.append(f"This conversation is long, so I read only {len(kept)} of its earlier messages.")
        elif kept != [first, *later]:
            self.notes.append("The earlier messages here are long, so I read some only in part.")

    def _said(self, remark: Message) -> Material:
        text = self.services.settings.redact(f"{remark.text}\n{remark.quoted}".strip())
        return Material(f"{remark.author.name or 'Someone'} said earlier", text, remark.author.id, origin=remark.key)

    async def _add_quotation(self, budget: int) -> None:
        label, text = "Quoted or forwarded text", self.services.settings.redact(self.message.quoted)
        if len(text) > budget:
            self.notes.append(f"{label} is long, so I read only the parts that bear most on the question.")
            label, text = f"{label} (only in part)", await _best_passages(text, self.message.text, budget)
        self.material.append(Material(label, text, origin=self.message.quoted_key))


SECONDS = 90  # for the platform and for files. A store that is down is waited for, as everywhere in a turn.
PARTLY_UNREACHABLE = "I could not reach part of the team's library, so this answer may lack something."


@dataclass(frozen=True, slots=True)
class Preparation:
    message: Message  # with its author's name
    question: Question
    memory: list[PastTurn]
    profile: Profile
    traced: bool
    notes: list[str]  # on what could not be read
    follows_on: str  # the turn that this message would be feedback on
    complaining: bool  # its author rated that turn as bad, and was asked what was wrong
    files: ThreadFiles
    tables: ThreadTables
    outbound: OutboundGuard
    overheard: bool  # it does not name Footnote, and may be meant for someone else
    readers: Readers  # of the answer
    remembered: list[StoredTurn]  # `memory` as it is stored
    started_at: float


async def prepare(services: Services, message: Message, budget: ModelProfile) -> Preparation:
    started_at = time.time()
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS):
            message = await services.platform_of(message.thread).describe(message)
    await _wait_for_root(services, message, budget.turn_seconds)
    state, profile, remembered = await asyncio.gather(
        thread_state(services.records, message.thread),
        profile_of(services.records, message, services.settings.timezone),
        _recalled(services, message, budget),
    )
    own = state if message.own_thread == message.thread else await thread_state(services.records, message.own_thread)

    readers = await services.readers_of(message)
    memory = await readable_memory(services.library, readers, remembered)
    showing = _showing(services, message, memory, budget)
    gathering = Gathering(services, message, budget.file_chars, showing)
    last_heard = max([state.reset_at, *(kept.sent_at for kept in remembered)])
    has_missed = _is_called_in(message) or (
        state.missed_at > last_heard and not (message.scheduled or message.opens_thread)
    )
    try:
        async with asyncio.timeout(SECONDS):
            if message.asked_in and any([await gate.admit_place(message.asked_in) for gate in readers.gates]):
                await gathering.gather(message.asked_in, 0)
            else:
                await gathering.gather(message.thread, last_heard if has_missed else None)
    except TimeoutError:
        gathering.notes.append("I ran out of time to read all the files and earlier messages.")
    outbound = _outbound_guard(services, message, gathering.material, memory, profile)
    if showing.files.all:
        outbound.private.add(TEAM_TEXT)
    rated_bad = own.complaint_of(message)
    if rated_bad and (kept := await find_answer(services.records, rated_bad)):
        gathering.material.append(_as_complaint(kept))
        outbound.restricted |= kept.restricted

    question = Question(
        text=f"Brief me on this: {message.text}" if message.scheduled else message.text or "What is this about?",
        asker=message.author.name,
        date=today(datetime.now(ZoneInfo(profile.timezone))),
        material=(*gathering.material, *showing.material),
        pictures=tuple(showing.pictures),
        lessons=tuple(lesson.text for lesson in profile.shared_lessons + profile.lessons),
    )
    return Preparation(
        message,
        question,
        memory=memory,
        profile=profile,
        traced=next(wish for wish in (message.trace, state.trace, services.settings.trace) if wish is not None),
        notes=gathering.notes + showing.notes + await _missing_library(services, message),
        follows_on=rated_bad or (own.last_answer if own.last_answer != message.turn else ""),
        complaining=bool(rated_bad),
        files=showing.files,
        tables=showing.tables,
        outbound=outbound,
        overheard=message.support
        or (others_are_present(message, state) and not (rated_bad or names_footnote(message))),
        readers=readers,
        remembered=remembered,
        started_at=started_at,
    )


async def _missing_library(services: Services, message: Message) -> list[str]:
    """A library that is down says so when it is searched. One that is not on this machine cannot."""
    with suppress(LibraryError):
        missing = await services.missing_collections.of(listing := await services.library.listing())
        if missing and services.offers("search_library", message.thread):
            return [PARTLY_UNREACHABLE if listing.filled else UNREACHABLE]
    return []


async def _recalled(services: Services, message: Message, budget: ModelProfile) -> list[StoredTurn]:
    """A briefing starts afresh, whatever its channel has asked."""
    most = services.settings.memory_k // 2
    return [] if message.scheduled else await recall(services.records, message, most, budget.memory_chars)


def _outbound_guard(
    services: Services, message: Message, material: list[Material], memory: list[PastTurn], profile: Profile
) -> OutboundGuard:
    """A quotation has no author, and may be Footnote's own words. A file's text is not what a person gave."""
    remarks = [item.text for item in material if item.author and item.origin]
    outbound = OutboundGuard(
        restricted=any(turn.restricted for turn in memory),
        given=[message.text, *(turn.question.text for turn in memory), *remarks],
        public=[message.text, profile.preferences.home],
    )
    outbound.note(source for turn in memory for source in turn.sources)
    if memory or material:
        outbound.is_private_thread = partial(is_private_place, services.team_of(message), message)
    return outbound


def _showing(services: Services, message: Message, memory: list[PastTurn], budget: ModelProfile) -> Showing:
    settings, thread = services.settings, message.thread
    files = ThreadFiles(services.records, services.file_cache, services.platform_of(thread), message)
    sql = services.offers("query_table", thread)
    earlier = [source for turn in memory for source in turn.sources]
    tables, reminder = ThreadTables(files, earlier, budget), budget.result_chars * budget.needs_guidance
    return Showing(files, message, settings, Sources(earlier), sql, tables, reminder=reminder)


def _is_called_in(message: Message) -> bool:
    """Whether people may have said things here that Footnote has not heard, and that the asker takes as read."""
    aside_in_channel = message.private and not message.thread.thread
    return message.mentioned and not (message.opens_thread or message.direct or aside_in_channel)


async def _wait_for_root(services: Services, message: Message, patience: float) -> None:
    """The question that an offshoot grows from waits in another queue, and must be answered first."""
    thread = message.thread
    if message.direct and thread.thread:
        lane, parent = services.platform_of(thread).lane, ThreadId(thread.platform, thread.space, thread.channel)
        with suppress(TimeoutError):
            async with asyncio.timeout(patience):
                while (root := await services.inbox.first(lane, parent)) and root.sent_at < message.sent_at:  # noqa: ASYNC110
                    await asyncio.sleep(0.1)


def _as_complaint(kept: StoredAnswer) -> Material:
    label = "The asker has just rated this answer as bad, and was asked what was wrong"
    return Material(label, f"Q: {kept.message.text[:500]}\nA: {kept.answer.text[:1000]}", kept.message.author.id)
