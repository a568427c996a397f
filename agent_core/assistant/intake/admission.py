"""Deciding what becomes of a message: ignored, acted on at once, refused, or put in the inbox."""

import asyncio
from dataclasses import replace

from agent_core.assistant.commands import is_open_to_all, parse_command
from agent_core.assistant.helpdesk.posts import as_support_post
from agent_core.assistant.intake.catch_up import mark_active
from agent_core.assistant.intake.following import follow
from agent_core.assistant.intake.homes import as_stranger, is_in_home
from agent_core.assistant.intake.limits import Refusal, inbox_full, is_news, over_rate, refusal_of
from agent_core.assistant.intake.manners import is_for_footnote
from agent_core.assistant.replies.delivery import audience_of, remark, tell
from agent_core.assistant.services import Services, is_allowed
from agent_core.conversation import Message, Reply
from agent_core.records.files import notice_files
from agent_core.records.marks import mark_handled, was_handled
from agent_core.records.people import ERASURE_ASKED
from agent_core.records.progress import decide
from agent_core.records.threads import ThreadState, state_of
from agent_core.store import Admission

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
    state = await state_of(services.records, message.thread)
    return replace(message, support=True) if state.support and not message.mentioned else message, state


async def enqueue(services: Services, message: Message) -> bool:
    refusal = await refusal_of(services, message, costs_tokens=not parse_command(message))
    if refusal := refusal or (await as_stranger(services, message) if message.thread.space else None):
        return await _refuse(services, message, refusal)
    lane = services.platform_of(message.thread).lane
    marking = [] if message.private else [mark_active(services.records, message)]
    admission, *_ = await asyncio.gather(services.inbox.put(lane, message), *marking)
    if admission is Admission.FULL:
        return await _refuse(services, message, inbox_full())
    return admission is Admission.STORED


async def tell_within_rate(services: Services, message: Message, reply: Reply | None) -> bool:
    """For what skips the inbox. It has been done already, and only its reply is limited."""
    if reply and reply.text and (refusal := await over_rate(services, message)):
        return await is_news(services, message, refusal) and tell(services, message, Reply(refusal.sentence))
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
    if not await mark_handled(services.records, message) or not await is_news(services, message, refusal):
        return False
    if message.support:  # nobody asked Footnote
        return False
    services.background.start(remark(services, message, Reply(refusal.sentence, failed=True), audience_of(message)))
    return True
