"""What becomes of a message that is edited or deleted.

Memory follows every change. A question's new version may also be answered again: it enters the inbox behind the old,
whose turn is ended, so the two never work on one reply at once.
"""

from dataclasses import replace

from agent_core.assistant.commands import parse_command
from agent_core.assistant.intake.admission import admit, enqueue, placed
from agent_core.assistant.intake.forgetting import follow_revision
from agent_core.assistant.intake.manners import is_for_footnote
from agent_core.assistant.services import Services, is_allowed
from agent_core.conversation import Message
from agent_core.records import DAY
from agent_core.records.answers import find_answer, find_shown
from agent_core.records.marks import ONCE, is_first, was_handled
from agent_core.records.progress import supersede
from agent_core.records.threads import ThreadState
from agent_core.store import Admission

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
