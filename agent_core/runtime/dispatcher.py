"""Receives every event from the adapters, and decides what becomes of it.

A message is ignored, acted on at once, refused, or put in the inbox. An edited question may be answered again: its new
version enters the inbox behind the old one, whose turn is ended, so the two never work on one reply at once.
"""

import asyncio
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from weakref import WeakValueDictionary

from agent_core.conversation import Action, Event, Message, NotStored, Reaction, Reply
from agent_core.conversation.events import PlaceDeleted
from agent_core.runtime.catch_up import CatchUp, mark_active
from agent_core.runtime.edits import apply_revision, erase_place
from agent_core.runtime.events import MessageDropped, MessageIgnored
from agent_core.runtime.home_servers import is_in_home, note_joined, note_start, stranger_refusal
from agent_core.runtime.limits import (
    Refusal,
    allow_list_refusal,
    inbox_full,
    is_open_to_all,
    rate_limit_refusal,
    refusal_of,
    should_notify,
)
from agent_core.runtime.records import DAY
from agent_core.runtime.records.answers import find_answer, find_posted_reply
from agent_core.runtime.records.idempotency import ONCE, is_first, mark_handled, was_handled
from agent_core.runtime.records.progress import cancel_earlier_versions, submit_verdict
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.replies.delivery import audience_of, post_notice, post_notice_in_background
from agent_core.runtime.reply_policy import ReplyPolicy
from agent_core.runtime.services import TERMINAL, Services, is_allowed
from agent_core.store import Admission, StoreError

log = logging.getLogger(__name__)

EDIT_SECONDS = 600  # an edited question is answered again if the edit comes this soon after the answer
_PLAIN_VERDICTS = {"yes": "approve", "no": "deny"}


class Dispatcher:
    """The `Receiver` that adapters are given."""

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
                        await self._services.emit(event)
                    return False
                case Action():
                    return await self._act(event)
                case PlaceDeleted():
                    await erase_place(self._services, event.place)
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
            await apply_revision(self._services, message)
        return False

    async def _act(self, action: Action) -> bool:
        services, origin = self._services, action.origin
        if not (command := services.registry.buttons.get(action.name)):
            return False
        # The home tab is in no channel, so it is allowed wherever a direct message would be.
        pressed_in = replace(origin, direct=True) if action.name == "home" else origin
        if not (command.open_to_all or is_allowed(services.settings, pressed_in)):
            return False
        result = await command.buttons[action.name](services, action)
        if isinstance(result, Message):
            return await enqueue(services, result)
        return await reply_within_rate_limit(services, origin, result)


async def admit(services: Services, message: Message) -> bool:
    """Deal with a new message, and say whether a reply will come. Raises `StoreError`."""
    if await services.inbox.has_seen(message):
        return False
    policy = await _reply_policy(services, message)
    message, state = policy.message, policy.state
    command = services.parse_command(message)
    name = command.name if command else ""
    wanted = await policy.is_for_footnote(name)
    allowed = is_allowed(services.settings, message) and await is_in_home(services, message)
    if command and command.spec.at_once and allowed and (wanted or state.since):
        if not await mark_handled(services.records, message):
            return False
        idle = Reply(command.spec.idle) if wanted else None
        return await reply_within_rate_limit(services, message, await command.spec.at_once(services, message) or idle)
    if allowed and wanted and await _answers_approval_request(services, message):
        return False
    if allowed or not wanted:
        await policy.update_thread(name if wanted else "", for_footnote=wanted)
    if allowed and not wanted and message.thread.thread and state.since:
        await services.emit(MessageIgnored(message))
    if not wanted or not (allowed or message.mentioned or message.direct or is_open_to_all(services, message)):
        return False
    return await enqueue(services, message)


async def admit_edit(services: Services, message: Message) -> bool:
    """Deal with an edit or a deletion, and say whether a reply will come. Raises `StoreError`."""
    records, original = services.records, replace(message, edited_at=0)
    was_asked = await services.inbox.has_seen(original)
    if message.deleted:
        await apply_revision(services, message)
        if was_asked or await find_answer(records, message.turn):
            lane = services.platform_of(message.thread).lane
            if await services.inbox.put(lane, message) is not Admission.REPEATED:
                await cancel_earlier_versions(records, message)
        return False
    policy = await _reply_policy(services, message)
    message = policy.message
    asked_mark, due_mark = f"edit {message.edited_at}", f"due {message.edited_at}"
    marks = await records.of(ONCE, message.turn).read()
    if asked_mark in marks or await services.inbox.has_seen(message):
        return False
    # Decided first, because it compares the message with the stored version, which `apply_revision` overwrites.
    is_due = due_mark in marks or await _needs_new_answer(services, policy, was_asked=was_asked)
    if is_due:
        await is_first(records, message.turn, due_mark)
    await apply_revision(services, message)
    if is_due:
        result = await _put_in_inbox(services, message)
        if result is Admission.STORED:  # if the edit is refused, the earlier version is still answered
            await cancel_earlier_versions(records, message)
        return await _will_reply(services, message, result)
    if was_asked or not message.mentioned or message.edited_at > message.sent_at + DAY:
        return False
    asks = not await was_handled(records, message) and await admit(services, original)
    return asks and await is_first(records, message.turn, asked_mark)


async def _reply_policy(services: Services, message: Message) -> ReplyPolicy:
    """Choose the reply policy for a message. The policy's own copy of the message has any secrets removed."""
    redact = services.settings.redact
    message = replace(message, text=redact(message.text), quoted=redact(message.quoted))
    state = await thread_state(services.records, message.thread)
    for feature in services.features:
        if policy := await feature.reply_policy(message, state):
            return policy
    return ReplyPolicy(services, message, state)


async def enqueue(services: Services, message: Message) -> bool:
    """Put a message in the inbox or refuse it, and say whether a reply will come. A refusal counts as a reply."""
    return await _will_reply(services, message, await _put_in_inbox(services, message))


async def _will_reply(services: Services, message: Message, result: Admission | Refusal) -> bool:
    return await _refuse(services, message, result) if isinstance(result, Refusal) else result is Admission.STORED


async def _put_in_inbox(services: Services, message: Message) -> Admission | Refusal:
    command = services.parse_command(message)
    if message.kind.is_unprompted and not command:  # a refusal would be silent here, so its turn applies the limits
        refusal = allow_list_refusal(services, message)
    else:
        refusal = await refusal_of(services, message, costs_tokens=not command)
    if refusal := refusal or (await stranger_refusal(services, message) if message.thread.space else None):
        return refusal
    lane = services.platform_of(message.thread).lane
    marking = [] if message.private else [mark_active(services.records, message)]
    admission, *_ = await asyncio.gather(services.inbox.put(lane, message), *marking)
    assert admission is not None  # `gather` loses the type of its first result
    if admission is Admission.FULL:
        if message.kind.is_unprompted and not command:
            await services.emit(MessageDropped(message))
        return inbox_full()
    return admission


async def reply_within_rate_limit(services: Services, message: Message, reply: Reply | None) -> bool:
    """Reply to a command or button that skipped the inbox. It has taken effect, so only the reply is rate-limited."""
    if reply and reply.text and (refusal := await rate_limit_refusal(services, message)):
        return await should_notify(services, message, refusal) and post_notice_in_background(
            services, message, Reply(refusal.sentence)
        )
    return post_notice_in_background(services, message, reply)


async def _needs_new_answer(services: Services, policy: ReplyPolicy, *, was_asked: bool) -> bool:
    """Whether an edited message should be answered again.

    A finished answer is redone for the first edit only, but a command that stores something is run after every edit.
    """
    message, state, records = policy.message, policy.state, services.records
    command = services.parse_command(message)
    if not (was_asked or (command and command.spec.follows_edits)):
        return False
    if not is_allowed(services.settings, message):
        return False
    stored, shown = await find_answer(records, message.turn), await find_posted_reply(records, message.turn)
    if command and shown and message.edited_at < message.sent_at + command.spec.follows_edits:
        return True
    if not (was_asked and await policy.is_for_footnote()):
        return False
    if message.edited_at > message.sent_at + DAY or (command and command.spec.at_once):
        return False
    if stored and (stored.message.text, stored.message.mentioned) == (message.text, message.mentioned):
        return False
    if shown:
        is_left_to_people = state.unprompted and not state.follows
        return not (shown.asked.edited_at or is_left_to_people) and message.edited_at < shown.at + EDIT_SECONDS
    return message.mentioned or message.direct or message.edited_at < message.sent_at + EDIT_SECONDS


async def _answers_approval_request(services: Services, message: Message) -> bool:
    """Take a plain "yes" or "no" as the verdict if its author's turn is waiting for approval. True if it was one."""
    if not (verdict := _PLAIN_VERDICTS.get(message.text.lower().strip(" .!"))):
        return False
    if await was_handled(services.records, message):
        return True
    running = await services.running_in(message)
    if not running or await submit_verdict(services.records, message, verdict, running.turn) != "":
        return False
    await mark_handled(services.records, message)
    return True


async def _refuse(services: Services, message: Message, refusal: Refusal) -> bool:
    if not await mark_handled(services.records, message) or not await should_notify(services, message, refusal):
        return False
    if message.kind.is_unprompted:  # nobody asked Footnote
        return False
    services.background.start(
        post_notice(services, message, Reply(refusal.sentence, failed=True), audience_of(message))
    )
    return True


@contextmanager
def _storing() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        log.error("An event could not be stored, so it is not acknowledged. %s", error)
        raise NotStored(str(error)) from None
