"""All that a turn gathers before the agent runs."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from agent_core.access import Readers
from agent_core.agent import Material, PastTurn, Question
from agent_core.agent.question import today
from agent_core.agent.support.citations import Sources
from agent_core.assistant.documents import readable_memory
from agent_core.assistant.files import ThreadFiles
from agent_core.assistant.files.showing import Showing
from agent_core.assistant.files.tables import ThreadTables
from agent_core.assistant.intake.manners import has_company
from agent_core.assistant.services import Services
from agent_core.assistant.team.standing import is_private_place
from agent_core.assistant.turns.asides import names_footnote
from agent_core.assistant.turns.gathering import Gathering
from agent_core.conversation import Message, ThreadId
from agent_core.library import LibraryError
from agent_core.models import Budget
from agent_core.records.answers import KeptAnswer, find_answer
from agent_core.records.memory import Remembered, recall
from agent_core.records.people import Profile, profile_of
from agent_core.records.threads import state_of
from agent_core.tools import Exposure
from agent_core.tools.builtin.library import UNREACHABLE
from agent_core.tools.exposure import TEAM_TEXT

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
    exposure: Exposure
    overheard: bool  # it does not name Footnote, and may be meant for someone else
    readers: Readers  # of the answer
    remembered: list[Remembered]  # `memory` as it is stored
    started_at: float


async def prepare(services: Services, message: Message, budget: Budget) -> Preparation:
    started_at = time.time()
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS):
            message = await services.platform_of(message.thread).describe(message)
    await _wait_for_root(services, message, budget.turn_seconds)
    state, profile, remembered = await asyncio.gather(
        state_of(services.records, message.thread),
        profile_of(services.records, message, services.settings.timezone),
        _recalled(services, message, budget),
    )
    own = state if message.own_thread == message.thread else await state_of(services.records, message.own_thread)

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
    exposure = _exposure(services, message, gathering.material, memory, profile)
    if showing.files.all:
        exposure.private.add(TEAM_TEXT)
    rated_bad = own.complaint_of(message)
    if rated_bad and (kept := await find_answer(services.records, rated_bad)):
        gathering.material.append(_as_complaint(kept))
        exposure.restricted |= kept.restricted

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
        exposure=exposure,
        overheard=message.support or (has_company(message, state) and not (rated_bad or names_footnote(message))),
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


async def _recalled(services: Services, message: Message, budget: Budget) -> list[Remembered]:
    """A briefing starts afresh, whatever its channel has asked."""
    most = services.settings.memory_k // 2
    return [] if message.scheduled else await recall(services.records, message, most, budget.memory_chars)


def _exposure(
    services: Services, message: Message, material: list[Material], memory: list[PastTurn], profile: Profile
) -> Exposure:
    """A quotation has no author, and may be Footnote's own words. A file's text is not what a person gave."""
    remarks = [item.text for item in material if item.author and item.origin]
    exposure = Exposure(
        restricted=any(turn.restricted for turn in memory),
        given=[message.text, *(turn.question.text for turn in memory), *remarks],
        public=[message.text, profile.preferences.home],
    )
    exposure.note(source for turn in memory for source in turn.sources)
    if memory or material:
        exposure.is_private_thread = partial(is_private_place, services.team_of(message), message)
    return exposure


def _showing(services: Services, message: Message, memory: list[PastTurn], budget: Budget) -> Showing:
    settings, thread = services.settings, message.thread
    files = ThreadFiles(services.records, services.file_cache, services.platform_of(thread), message)
    sql = services.offers("query_table", thread)
    earlier = [source for turn in memory for source in turn.sources]
    tables, reminder = ThreadTables(files, earlier, budget), budget.result_chars * budget.small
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


def _as_complaint(kept: KeptAnswer) -> Material:
    label = "The asker has just rated this answer as bad, and was asked what was wrong"
    return Material(label, f"Q: {kept.message.text[:500]}\nA: {kept.answer.text[:1000]}", kept.message.author.id)
