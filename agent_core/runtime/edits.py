"""Updates all that is stored when any message is edited or deleted, or a whole thread or channel is deleted."""

import time

from agent_core.conversation import Message, ThreadId
from agent_core.conversation.events import PlaceDeleted
from agent_core.runtime.events import MessageRevised
from agent_core.runtime.home_servers import is_in_home
from agent_core.runtime.records import HOUR, Records
from agent_core.runtime.records.answers import ANSWERS, StoredAnswer, find_answer, find_posted_reply
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.origins import (
    USES,
    record_revision,
    revised_since,
)
from agent_core.runtime.records.profiles import LESSONS, lessons_of
from agent_core.runtime.records.revisions import Revision, erase_answer, revise, revise_question, words_in
from agent_core.runtime.records.threads import THREADS, memory_threads
from agent_core.runtime.records.watches import drop_watch
from agent_core.runtime.services import Services


async def apply_revision(services: Services, message: Message) -> None:
    """Update what is stored after a message is edited or deleted. Raises `StoreError`.

    Doing it again changes nothing, and an edit that arrives after a later one is ignored.
    """
    records = services.records
    if not await is_in_home(services, message) and not await find_posted_reply(records, message.turn):
        return
    latest = await revised_since(records, time.time() - HOUR, [message.key])
    if latest.get(message.key, 0) > message.edited_at:
        return
    await record_revision(records, message, message.key)
    stored = await find_answer(records, message.turn)
    threads = [thread.key for thread in memory_threads(stored.message if stored else message)]
    redact = services.settings.redact
    revision = Revision(message.key, None if message.deleted else redact(message.text), redact(message.quoted))
    await _update_lessons(records, message, stored)
    await services.emit(MessageRevised(message, stored))
    await revise(records, revision)
    if stored:
        await revise_question(records, revision, message.turn, threads)
    await _drop_untraced_remarks(records, message)


async def erase_place(services: Services, place: ThreadId) -> None:
    """Drop what is stored of a deleted thread or channel, private turns included. Raises `StoreError`."""
    records = services.records
    # This scans the store, which strangers must not be able to cause.
    if place.space not in await services.homes_of(place):
        return
    if not place.thread:  # answers elsewhere may have read its messages
        read = await records.all(USES, f"{place.platform}:{place.channel}:")
        await revise(records, *(Revision(record.parts[0]) for record in read))
    memories = await records.all(MEMORY, place.key)
    turns = {turn for memory in memories for turn in await memory.read()}
    threads = await records.all(THREADS, place.key)
    if memories or threads:  # otherwise Footnote has never answered there
        turns |= await _turns_answered_in(records, place)
    for turn in turns:
        await records.of(ANSWERS, turn).delete()
        await drop_watch(records, turn)
    for memory in memories:
        await memory.delete()
    await services.emit(PlaceDeleted(place))


async def _turns_answered_in(records: Records, place: ThreadId) -> set[str]:
    """Look through every stored answer, since memory holds only the latest, and none from before a `reset`."""
    turns = set()
    for record in await records.all(ANSWERS):
        stored = (await record.read(place.thread or place.channel)).get("answer")
        if stored and any(thread.key.startswith(place.key) for thread in memory_threads(stored.message)):
            turns.add(stored.message.turn)
    return turns


async def _update_lessons(records: Records, message: Message, stored: StoredAnswer | None) -> None:
    """Delete a lesson if the words that taught it are gone. An edited `remember` is run again, and stores anew."""
    shown = None if stored else await find_posted_reply(records, message.turn)
    if not (asked := stored.message if stored else shown and shown.asked):
        return
    gone = words_in(asked.text) - words_in(message.text)
    for owner in (asked.person, asked.thread.scope):
        for lesson in await lessons_of(records, owner):
            is_older = lesson.origin.partition("~")[0] == message.key and lesson.origin != message.version
            if not lesson.origin and shown:  # release 0.2.0 kept only when a lesson was taught
                is_older = asked.sent_at <= lesson.at <= shown.at
            if is_older and (message.deleted or not stored or gone & words_in(lesson.text)):
                await records.of(LESSONS, owner).remove(lesson.id)


async def _drop_untraced_remarks(records: Records, message: Message) -> None:
    """Erase the answers that may have read this message, for turns that release 0.2.0 stored without origins."""
    for turn, remembered in (await records.of(MEMORY, message.thread.key).read('said earlier"')).items():
        remarks = [item for item in remembered.turn.question.material if not (item.origin or item.number)]
        if remembered.sent_at > message.sent_at and any(message.author.id in ("", item.author) for item in remarks):
            await erase_answer(records, turn, [message.thread.key])
