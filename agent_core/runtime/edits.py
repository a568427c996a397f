"""Making all that is stored follow a message that was edited or deleted, whether or not it was for Footnote."""

import time
from dataclasses import replace

from agent_core.conversation import Message, ThreadId
from agent_core.features.files.records import FILES, files_of
from agent_core.features.support.records import ASKED
from agent_core.runtime.home_servers import is_in_home
from agent_core.runtime.records import HOUR, Records
from agent_core.runtime.records.answers import ANSWERS, StoredAnswer, find_answer, find_shown
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.origins import (
    USES,
    files_origin,
    rating_origin,
    record_revision,
    revised_since,
    uses_of,
)
from agent_core.runtime.records.profiles import LESSONS, lessons_of
from agent_core.runtime.records.ratings import ratings_beside
from agent_core.runtime.records.revisions import Revision, erase_answer, revise, revise_question, words_in
from agent_core.runtime.records.threads import memory_threads
from agent_core.runtime.services import Services


async def follow_revision(services: Services, message: Message) -> None:
    """Raises `StoreError`. Doing it again changes nothing, and an edit that comes after a later one is passed over."""
    records = services.records
    if not await is_in_home(services, message) and not await find_shown(records, message.turn):
        return
    latest = await revised_since(records, time.time() - HOUR, [message.key])
    if latest.get(message.key, 0) > message.edited_at:
        return
    await record_revision(records, message, message.key)
    kept = await find_answer(records, message.turn)
    threads = [thread.key for thread in memory_threads(kept.message if kept else message)]
    redact = services.settings.redact
    revision = Revision(message.key, None if message.deleted else redact(message.text), redact(message.quoted))
    await _follow_lessons(records, message, kept)
    await _follow_comment(records, message, kept)
    await _follow_files(services, message)
    await revise(records, revision)
    if kept:
        await revise_question(records, revision, message.turn, threads)
    await _follow_support_question(records, message)
    await _drop_untraced_remarks(records, message)


async def forget_place(services: Services, place: ThreadId) -> None:
    """Drop what is stored of a deleted thread or channel, private turns included. Raises `StoreError`."""
    records = services.records
    if place.space not in await services.homes_of(place):  # it takes a walk of the store, which no stranger may cause
        return
    if not place.thread:  # answers elsewhere may have read its messages
        read = await records.all(USES, f"{place.platform}:{place.channel}:")
        await revise(records, *(Revision(record.parts[0]) for record in read))
    for memory in await records.all(MEMORY, place.key):
        await _drop_answers(records, [*await memory.read()])
        await memory.delete()
    for files in await records.all(FILES, place.key):
        await files.delete()
    for questions in await records.all(ASKED, place.key):
        await questions.delete()
    await services.file_cache.sweep(records)


async def _drop_answers(records: Records, turns: list[str]) -> None:
    """And those of the turns before them, which memory no longer holds."""
    while turns:
        if kept := await find_answer(records, turn := turns.pop()):
            await records.of(ANSWERS, turn).delete()
            turns += [kept.previous] if kept.previous else []


async def _follow_files(services: Services, message: Message) -> None:
    """An edit can take a file off a message. Those that are left can be read again."""
    records, origin = services.records, files_origin(message)
    readers = [thread for threads in (await uses_of(records, origin)).values() for thread in threads]
    if readers and message.attachments:  # a file from another organisation comes as a bare id
        message = await services.platform_of(message.thread).describe(message)
    left, removed = {(each.name, each.size) for each in message.attachments}, list[str]()
    for thread in {*readers, *(thread.key for thread in memory_threads(message))}:
        files = await files_of(records, thread)  # release 0.2.0 stored them with no origin
        own = [file for file in files if file.origin == origin or (not file.origin and file.sent_at == message.sent_at)]
        gone = [file for file in own if (file.attachment.name, file.attachment.size) not in left]
        await records.of(FILES, thread).remove(*(file.id for file in gone))
        removed += [file.name for file in gone]
        if senders := {file.author for file in gone if not file.origin}:
            await _drop_untraced_passages(records, thread, senders)
    if removed or (readers and not left):
        await record_revision(records, message, origin)
        await revise(records, Revision(origin, names=" ".join(removed)))
        await services.file_cache.sweep(records)


async def _follow_lessons(records: Records, message: Message, kept: StoredAnswer | None) -> None:
    """A lesson goes with the words that taught it. An edited `remember` is run again, and teaches its own."""
    shown = None if kept else await find_shown(records, message.turn)
    if not (asked := kept.message if kept else shown and shown.asked):
        return
    gone = words_in(asked.text) - words_in(message.text)
    for owner in (asked.person, asked.thread.scope):
        for lesson in await lessons_of(records, owner):
            is_older = lesson.origin.partition("~")[0] == message.key and lesson.origin != message.version
            if not lesson.origin and shown:  # release 0.2.0 kept only when a lesson was taught
                is_older = asked.sent_at <= lesson.at <= shown.at
            if is_older and (message.deleted or not kept or gone & words_in(lesson.text)):
                await records.of(LESSONS, owner).remove(lesson.id)


async def _follow_comment(records: Records, message: Message, kept: StoredAnswer | None) -> None:
    """A rating that was given in words stays, with the words as they now are."""
    for turn in await uses_of(records, rating_origin(message)) if kept else ():
        if kept and (rated := await find_answer(records, turn)):
            ratings = ratings_beside(records, rated)
            for name, rating in (await ratings.read(f"{turn} {kept.message.author.id} ")).items():
                if rating.comment and rating.comment == kept.message.text:
                    await ratings.put({name: replace(rating, comment=message.text)})


async def _follow_support_question(records: Records, message: Message) -> None:
    record = records.of(ASKED, message.thread.key)
    if message.deleted:
        await record.remove(message.turn)
    elif question := await record.get(message.turn):
        await record.put({message.turn: replace(question, text=message.text[:500])})


async def _drop_untraced_passages(records: Records, thread: str, senders: set[str]) -> None:
    """Release 0.2.0 noted only whose file a passage was from."""
    for turn, remembered in (await records.of(MEMORY, thread).read()).items():
        past = remembered.turn
        if senders & {item.author for item in past.question.material if not item.origin}.union(
            source.author for source in past.sources
        ):
            await erase_answer(records, turn, [thread])


async def _drop_untraced_remarks(records: Records, message: Message) -> None:
    """Release 0.2.0 stored remarks with no origin, so any that might be this message must go."""
    for turn, remembered in (await records.of(MEMORY, message.thread.key).read('said earlier"')).items():
        remarks = [item for item in remembered.turn.question.material if not (item.origin or item.number)]
        if remembered.sent_at > message.sent_at and any(message.author.id in ("", item.author) for item in remarks):
            await erase_answer(records, turn, [message.thread.key])
