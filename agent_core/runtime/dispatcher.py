"""Deciding what becomes of a message: ignored, acted on at once, refused, or put in the inbox."""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

from agent_core.conversation import Action, Event, Message, NotStored, Reaction, Reply
from agent_core.conversation.events import PlaceDeleted
from agent_core.features.feedback.ratings import rate_by_reaction
from agent_core.features.files.records import notice_files
from agent_core.features.support.reply_policy import as_support_post
from agent_core.runtime.catch_up import CatchUp, mark_active
from agent_core.runtime.commands import is_open_to_all, parse_command, press
from agent_core.runtime.commands.remove_answer import remove_by_reaction
from agent_core.runtime.edits import follow_revision, forget_place
from agent_core.runtime.home_servers import is_in_home, note_joined, note_start, stranger_refusal
from agent_core.runtime.limits import Refusal, inbox_full, rate_limit_refusal, refusal_of, should_tell
from agent_core.runtime.records import DAY
from agent_core.runtime.records.answers import find_answer, find_shown
from agent_core.runtime.records.idempotency import ONCE, is_first, mark_handled, was_handled
from agent_core.runtime.records.profiles import ERASURE_ASKED
from agent_core.runtime.records.progress import decide, supersede
from agent_core.runtime.records.threads import ThreadState, thread_state
from agent_core.runtime.replies.delivery import audience_of, remark, tell
from agent_core.runtime.reply_policy import follow, is_for_footnote
from agent_core.runtime.services import TERMINAL, Services, is_allowed
from agent_core.store import Admission, StoreError

_PLAIN_VERDICTS = {"yes": "approve", "no": "deny"}


async def admit(services: Services, message: Message) -> bool:
    """Say whether a reply will come. Raises `StoreError`."""
    if await services.inbox.has_seen(message):
        return False
    message, state = await placed(services, message)
    command = parse_command(message)
    name = command.name if command else ""
    wanted = is_for_footnote(message, state) or await _was_invited(services, message, state, name)
    allowed = is_allowed(services.settings, message) and await is_in_home(services, message)
    if command and command.entry.at_once and allowed and (wanted or state.since):
        if not await mark_handled(services.records, message):
            return False
        idle = Reply(command.entry.idle) if wanted else None
        return await tell_within_rate(services, message, await command.entry.at_once(services, message) or idle)
    if allowed and wanted and await _settles_approval(services, message):
        return False
    if allowed or not wanted:
        await follow(services, message, state, name if wanted else "", wanted=wanted)
    if allowed and not wanted and message.attachments and message.thread.thread and state.since:
        await notice_files(services.records, message)
    if not wanted or not (allowed or message.mentioned or message.direct or is_open_to_all(message)):
        return False
    return await enqueue(services, message)


async def placed(services: Services, message: Message) -> tuple[Message, ThreadState]:
    """The message without secrets and with its part in a support channel marked, and the state of its thread."""
    redact = services.settings.redact
    message = as_support_post(services, replace(message, text=redact(message.text), quoted=redact(message.quoted)))
    state = await thread_state(services.records, message.thread)
    return replace(message, support=True) if state.support and not message.mentioned else message, state


async def enqueue(services: Services, message: Message) -> bool:
    refusal = await refusal_of(services, message, costs_tokens=not parse_command(message))
    if refusal := refusal or (await stranger_refusal(services, message) if message.thread.space else None):
        return await _refuse(services, message, refusal)
    lane = services.platform_of(message.thread).lane
    marking = [] if message.private else [mark_active(services.records, message)]
    admission, *_ = await asyncio.gather(services.inbox.put(lane, message), *marking)
    if admission is Admission.FULL:
        return await _refuse(services, message, inbox_full())
    return admission is Admission.STORED


async def tell_within_rate(services: Services, message: Message, reply: Reply | None) -> bool:
    """For what skips the inbox. It has been done already, and only its reply is limited."""
    if reply and reply.text and (refusal := await rate_limit_refusal(services, message)):
        return await should_tell(services, message, refusal) and tell(services, message, Reply(refusal.sentence))
    return tell(services, message, reply)


async def _was_invited(services: Services, message: Message, state: ThreadState, command: str) -> bool:
    """A command that Footnote has offered needs no mention, even in a thread that it does not follow."""
    if command == "confirm":
        return bool(await services.records.of(ERASURE_ASKED, f"{message.thread.platform}::{message.author.id}").read())
    return command in ("solved", "person") and state.support and message.author.id == state.starter


async def _settles_approval(services: Services, message: Message) -> bool:
    """A plain yes or no is a verdict while its author's turn waits for one, and otherwise an ordinary message."""
    if not (verdict := _PLAIN_VERDICTS.get(message.text.lower().strip(" .!"))):
        return False
    if await was_handled(services.records, message):
        return True
    running = await services.running_in(message)
    if not running or await decide(services.records, message, verdict, running.turn) != "":
        return False
    await mark_handled(services.records, message)
    return True


async def _refuse(services: Services, message: Message, refusal: Refusal) -> bool:
    if not await mark_handled(services.records, message) or not await should_tell(services, message, refusal):
        return False
    if message.support:  # nobody asked Footnote
        return False
    services.background.start(remark(services, message, Reply(refusal.sentence, failed=True), audience_of(message)))
    return True


log = logging.getLogger(__name__)


class Dispatcher:
    """A `Receiver`."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._catch_ups: dict[str, tuple[CatchUp, asyncio.Task[None]]] = {}

    async def receive(self, event: Event) -> bool:
        with _storing():
            match event:
                case Message():
                    async with self._in_order(event.thread.key):
                        return await self._admit_after_missed(event)
                case Reaction():
                    async with self._in_order(event.post):
                        await rate_by_reaction(self._services, event)
                        await remove_by_reaction(self._services, event)
                    return False
                case Action():
                    return await self._act(event)
                case PlaceDeleted():
                    await forget_place(self._services, event.place)
                    return False

    async def started_in(self, servers: Sequence[str]) -> None:
        with _storing():
            await note_start(self._services, servers)

    async def joined(self, server: str, name: str) -> None:
        with _storing():
            await note_joined(self._services, server, name)

    def connected(self, platform: str) -> None:
        if platform == TERMINAL:
            return
        if platform in self._catch_ups:
            self._catch_ups[platform][1].cancel()
        catch_up = CatchUp(self._services, platform, self._admit)
        self._catch_ups[platform] = catch_up, self._services.background.start(catch_up.run())

    def close(self) -> None:
        for _, task in self._catch_ups.values():
            task.cancel()

    def _in_order(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    async def _admit_after_missed(self, message: Message) -> bool:
        if message.thread.platform not in self._catch_ups:
            return await self._admit(message)
        catch_up, _ = self._catch_ups[message.thread.platform]
        try:
            await catch_up.ahead_of(message)
            return await self._admit(message)
        except StoreError:
            catch_up.missed(message)
            raise

    async def _admit(self, message: Message) -> bool:
        if not message.author.is_bot:
            return await (admit_edit if message.edited_at else admit)(self._services, message)
        if message.edited_at:  # a bot is never answered, but what it said may have been read
            await follow_revision(self._services, message)
        return False

    async def _act(self, action: Action) -> bool:
        sequel = await press(self._services, action)
        if isinstance(sequel, Message):
            return await enqueue(self._services, sequel)
        return await tell_within_rate(self._services, action.origin, sequel)


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        log.error("An event could not be stored, so it is not acknowledged. %s", error)
        raise NotStored(str(error)) from None


SOON = 600  # seconds after its answer in which an edit to a question still counts


async def admit_edit(services: Services, message: Message) -> bool:
    """Say whether a reply will come. Raises `StoreError`."""
    records, original = services.records, replace(message, edited_at=0)
    was_asked = await services.inbox.has_seen(original)
    if message.deleted:
        await follow_revision(services, message)
        if was_asked or await find_answer(records, message.turn):
            lane = services.platform_of(message.thread).lane
            if await services.inbox.put(lane, message) is not Admission.REPEATED:
                await supersede(records, message)
        return False
    message, state = await placed(services, message)
    asked_mark, due_mark = f"edit {message.edited_at}", f"due {message.edited_at}"
    marks = await records.of(ONCE, message.turn).read()
    if asked_mark in marks or await services.inbox.has_seen(message):
        return False
    # This is settled first, since it compares the message with the stored one, which is about to follow it.
    is_due = due_mark in marks or await _is_due(services, message, state, was_asked=was_asked)
    if is_due:
        await is_first(records, message.turn, due_mark)
    await follow_revision(services, message)
    if is_due:
        if is_stored := await enqueue(services, message):
            await supersede(records, message)
        return is_stored
    if was_asked or not message.mentioned or message.edited_at > message.sent_at + DAY:
        return False
    asks = not await was_handled(records, message) and await admit(services, original)
    return asks and await is_first(records, message.turn, asked_mark)


async def _is_due(services: Services, message: Message, state: ThreadState, *, was_asked: bool) -> bool:
    """An answer that has been given is brought up to date once. A command that stores something, after every edit."""
    command, records = parse_command(message), services.records
    if not (was_asked or (command and command.entry.follows_edits)):
        return False
    if not is_allowed(services.settings, message):
        return False
    kept, shown = await find_answer(records, message.turn), await find_shown(records, message.turn)
    if command and shown and message.edited_at < message.sent_at + command.entry.follows_edits:
        return True
    if not (was_asked and is_for_footnote(message, state)):
        return False
    if message.edited_at > message.sent_at + DAY or (command and command.entry.at_once):
        return False
    if kept and (kept.message.text, kept.message.mentioned) == (message.text, message.mentioned):
        return False
    if shown:
        is_left_to_people = state.support and not state.follows
        return not (shown.asked.edited_at or is_left_to_people) and message.edited_at < shown.at + SOON
    return message.mentioned or message.direct or message.edited_at < message.sent_at + SOON
