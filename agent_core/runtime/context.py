"""Gathers what the agent is given: the thread's memory, the asker's profile, earlier messages and quoted text."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from zoneinfo import ZoneInfo

from agent_core.access import Readers
from agent_core.access.permissions import is_private_place
from agent_core.agent import Material, PastTurn, Question
from agent_core.agent.question import today
from agent_core.conversation import Message, PlatformError, ThreadId, TraceStep
from agent_core.offload import threaded
from agent_core.runtime.records.memory import StoredTurn, recall
from agent_core.runtime.records.profiles import Profile, profile_of
from agent_core.runtime.records.threads import ThreadState, thread_state
from agent_core.runtime.reply_policy import is_meant_for_footnote
from agent_core.runtime.team_sources import title_of
from agent_core.runtime.turn import Turn
from agent_core.runtime.visibility import readable_memory
from agent_core.text.passages import best_passages, shorten
from agent_core.tools import OutboundGuard

log = logging.getLogger(__name__)

SECONDS = 90  # for calls to the platform and for reading files. There is no limit on waiting for the store.
MOST_REMARKS = 100
NO_HISTORY = "I could not read the earlier messages here."
HISTORY_HIDDEN = "I left out other people's earlier messages, since I could not confirm that you may read them."
_best_passages = threaded(2)(best_passages)


@dataclass
class TurnContext:
    """All that a turn has gathered before the agent runs. Each `TurnPolicy.prepare` may add to it or change it."""

    message: Message  # with its author's name
    profile: Profile
    readers: Readers  # who will be able to read the answer
    question: Question
    memory: list[PastTurn]  # as these readers may see it
    stored_memory: list[StoredTurn]  # the same turns, as they are stored
    outbound: OutboundGuard
    previous_turn: str  # the last one in the thread's memory, even if the asker may not read it
    previous_answer: str  # the turn that this message would be feedback on
    is_complaint: bool  # its author rated that turn as bad, and Footnote asked what was wrong
    overheard: bool  # it does not address Footnote, and may be meant for someone else
    traced: bool  # the trace is to be shown
    personal: bool  # the asker's own preferences shape the answer, so only they may see its trace
    started_at: float
    material_chars: int  # the characters allowed for all the material that comes with the question
    deadline: float  # for reading that material, on the event loop's clock
    remarks: list[Message] = field(default_factory=list)  # the thread's messages that Footnote has not seen yet
    missed_remarks: bool = False  # there may be such messages, but they were withheld or could not be read
    notes: list[str] = field(default_factory=list)  # for the asker, on what could not be read

    # Options for policies.
    verifies: bool = True  # the answer is checked against its sources
    checks_first: bool = False  # that is done before it is shown
    may_offer_private_answer: bool = False
    is_acknowledgement: bool = False  # such as "thanks": the next rating or `why` is about the answer before it
    feedback_noted: bool = False  # a feature has taken the message as feedback, so no other needs to
    # Shortens the turn for the thread's memory, in place of `memory.condense`.
    condense: Callable[[Question, Sequence[TraceStep], str, int], PastTurn] | None = None
    further_items: int = 0  # how many items of material, such as files, policies are adding

    def add_material(self, *material: Material) -> None:
        self.question = replace(self.question, material=(*self.question.material, *material))

    @property
    def chars_per_item(self) -> int:
        """The remarks, the quotation and each of the `further_items` get an equal share of `material_chars`."""
        shares = bool(self.remarks) + bool(self.message.quoted) + self.further_items
        return self.material_chars // max(shares, 1)

    @asynccontextmanager
    async def until_deadline(self) -> AsyncIterator[None]:
        """Ends the block at the deadline, and tells the asker."""
        try:
            async with asyncio.timeout_at(self.deadline):
                yield
        except TimeoutError:
            self.notes.append("I ran out of time to read all the files and earlier messages.")


async def build_context(turn: Turn) -> TurnContext:
    services, message, started_at = turn.services, turn.message, time.time()
    with suppress(TimeoutError):
        async with asyncio.timeout(SECONDS):
            message = await turn.platform.describe(message)
    await _wait_for_root(turn)
    state, profile, recalled = await asyncio.gather(
        thread_state(turn.records, message.thread),
        profile_of(turn.records, message, turn.settings.timezone),
        _recall(turn),
    )
    own_state = state if message.own_thread == message.thread else await thread_state(turn.records, message.own_thread)
    stored = recalled
    if not await turn.may_read_from(each.author for each in recalled):
        stored = [each for each in recalled if each.author == message.author.id]
    readers = await services.readers_of(message)
    memory = await readable_memory(services.library, readers, stored)
    rated_bad = own_state.complaint_of(message)
    is_addressed = bool(rated_bad) or is_meant_for_footnote(message, state)
    context = TurnContext(
        message,
        profile,
        readers,
        _question(message, profile, recalled),
        memory,
        stored,
        _outbound_guard(message, memory),
        previous_turn=recalled[-1].id if recalled else "",
        previous_answer=rated_bad or (own_state.last_answer if own_state.last_answer != message.turn else ""),
        is_complaint=bool(rated_bad),
        overheard=message.kind.is_unprompted or not is_addressed,
        traced=next(choice for choice in (message.trace, state.trace, turn.settings.trace) if choice is not None),
        personal=bool(profile.lessons),
        started_at=started_at,
        material_chars=turn.agent.model.profile.file_chars,
        deadline=asyncio.get_running_loop().time() + SECONDS,
        notes=[HISTORY_HIDDEN] if len(stored) < len(recalled) else [],
        verifies=turn.settings.verify,
        may_offer_private_answer=bool(readers.gates) and not (message.is_private_reply or message.kind.is_scheduled),
    )
    async with context.until_deadline():
        context.remarks = await _unseen_remarks(turn, context, state)
    for policy in turn.policies:
        await policy.prepare(context)
    await _add_conversation(turn, context)  # last, since its share of the room depends on what the policies added
    return context


def _question(message: Message, profile: Profile, recalled: Sequence[StoredTurn]) -> Question:
    return Question(
        text=message.text or "What is this about?",
        asker=message.author.name,
        date=today(datetime.now(ZoneInfo(profile.timezone))),
        lessons=tuple(lesson.text for lesson in profile.shared_lessons + profile.lessons),
        numbers_taken=max((source.number for each in recalled for source in each.turn.sources), default=0),
    )


async def _recall(turn: Turn) -> list[StoredTurn]:
    """Load the thread's memory. A scheduled turn gets none, whatever has been asked where it is posted."""
    if turn.message.kind.is_scheduled:
        return []
    return await recall(turn.records, turn.message, turn.settings.memory_k // 2, turn.agent.model.profile.memory_chars)


def _outbound_guard(message: Message, memory: Sequence[PastTurn]) -> OutboundGuard:
    outbound = OutboundGuard(
        restricted=any(past.restricted for past in memory),
        given=[message.text, *(past.question.text for past in memory)],
        public=[message.text],
    )
    outbound.note(source for past in memory for source in past.sources)
    return outbound


async def _wait_for_root(turn: Turn) -> None:
    """Wait until the question that opened this thread of a direct conversation has been answered.

    That question is queued under the conversation and not the thread, so the inbox does not order the two.
    """
    message, thread = turn.message, turn.message.thread
    if message.direct and thread.thread and not message.kind.is_scheduled:
        inbox, parent = turn.services.inbox, ThreadId(thread.platform, thread.space, thread.channel)
        with suppress(TimeoutError):
            async with asyncio.timeout(turn.agent.model.profile.turn_seconds):
                while (root := await inbox.first(turn.platform.lane, parent)) and root.sent_at < message.sent_at:  # noqa: ASYNC110
                    await asyncio.sleep(0.1)


async def _unseen_remarks(turn: Turn, context: TurnContext, state: ThreadState) -> list[Message]:
    """Return the earlier messages that Footnote has not seen, but that the asker assumes it has."""
    message, memory = context.message, context.stored_memory
    if message.asked_in and any([await gate.admit_place(message.asked_in) for gate in context.readers.gates]):
        thread, after = message.asked_in, 0.0
    else:
        thread = message.thread
        after = max([state.reset_at, *(past.sent_at for past in memory if not past.missed_remarks)])
        missed_at = max([state.missed_at, *(past.sent_at for past in memory if past.missed_remarks)])
        has_missed_some = missed_at > after and not (message.kind.is_scheduled or message.opens_thread)
        if not (has_missed_some or _joins_a_conversation(message)):
            return []
    context.missed_remarks = True  # until they are in hand, since the deadline may end this at any point
    try:
        history = await turn.services.platform_of(thread).history(thread, after)
    except PlatformError as error:
        log.warning("A thread's earlier messages could not be read: %s", error)
        context.notes.append(NO_HISTORY)
        return []
    answered = {past.id for past in memory}
    unseen = [each for each in history if after < each.sent_at < message.sent_at and each.turn not in answered]
    said = [each for each in unseen if not ((each.mentioned or memory) and _is_bare_command(turn, each))]
    if await turn.may_read_from(each.author.id for each in said):
        context.missed_remarks = False
        return said
    context.notes.append(HISTORY_HIDDEN)
    return []


def _is_bare_command(turn: Turn, remark: Message) -> bool:
    """Whether it is only a word to Footnote, such as `why` or `mute`, which says nothing about the topic."""
    command = turn.services.parse_command(remark)
    return bool(command and not (command.argument or remark.quoted or remark.follows_gap) and command.spec.help)


def _joins_a_conversation(message: Message) -> bool:
    """Whether it mentions Footnote where people may have been talking without it."""
    aside_in_channel = message.private and not message.thread.thread
    return message.mentioned and not (message.opens_thread or message.direct or aside_in_channel)


async def _add_conversation(turn: Turn, context: TurnContext) -> None:
    """Put the unseen remarks and any quotation ahead of the other material."""
    message, room, outbound = context.message, context.chars_per_item, context.outbound
    material = _fit_remarks(context, await _citable_remarks(turn, context), room) if context.remarks else []
    # Only remarks count as given by people. A quotation may be Footnote's own words.
    outbound.given = [*outbound.given, *(item.text for item in material if item.author)]
    if message.quoted:
        material.append(await _fit_quotation(turn, context, room))
    if context.memory or material:
        outbound.is_private_thread = partial(is_private_place, turn.team, message)
    context.question = replace(context.question, material=(*material, *context.question.material))


async def _citable_remarks(turn: Turn, context: TurnContext) -> list[Material]:
    """The earlier messages with their authors, dates and links. Their numbers follow those that are taken."""
    zone, team = ZoneInfo(context.profile.timezone), turn.services.team_of(context.remarks[0])
    taken = max([context.question.numbers_taken, *(source.number for source in context.question.sources)])
    remarks = [*context.remarks[:1], *context.remarks[1:][1 - MOST_REMARKS :]]
    return [
        Material(
            title_of(remark, "this conversation", zone),
            turn.settings.redact(f"{remark.text}\n{remark.quoted}".strip()),
            remark.author.id,
            number,
            origin=remark.key,
            url=await team.link(remark) if team else "",
        )
        for number, remark in enumerate(remarks, taken + 1)
    ]


def _fit_remarks(context: TurnContext, remarks: Sequence[Material], room: int) -> list[Material]:
    """Return the earlier messages that fit in `room`: the first, which gives the thread's topic, and the latest."""
    first, *later = remarks
    set_aside = min(len(first.text), room // 3)
    room -= set_aside
    kept: list[Material] = []
    for said in reversed(later):
        if room <= 0:
            break
        kept.insert(0, replace(said, text=shorten(said.text, room)))
        room -= len(said.label) + len(kept[0].text)
    kept.insert(0, replace(first, text=shorten(first.text, set_aside + max(room, 0))))
    if len(kept) < len(context.remarks) or any(remark.follows_gap for remark in context.remarks):
        context.notes.append(f"This conversation is long, so I read only {len(kept)} of its earlier messages.")
    elif kept != [first, *later]:
        context.notes.append("The earlier messages here are long, so I read some only in part.")
    return [said for said in kept if said.text]


async def _fit_quotation(turn: Turn, context: TurnContext, room: int) -> Material:
    message = context.message
    label, text = "Quoted or forwarded text", turn.settings.redact(message.quoted)
    if len(text) > room:
        context.notes.append(f"{label} is long, so I read only the parts that bear most on the question.")
        label, text = f"{label} (only in part)", await _best_passages(text, message.text, room)
    return Material(label, text, origin=message.quoted_key)
