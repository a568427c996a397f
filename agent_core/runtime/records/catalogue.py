"""Every stored kind. Erasure and the privacy page follow from this list."""

import time
from collections import Counter
from typing import Any

from agent_core.conversation import Message
from agent_core.features.files import records as files
from agent_core.features.library import consistency as libraries
from agent_core.features.schedules import records as briefings
from agent_core.features.support import records as helpdesk
from agent_core.runtime.records import answers, counts, memory, origins, progress, threads, totals
from agent_core.runtime.records import home_servers as homes
from agent_core.runtime.records import idempotency as marks
from agent_core.runtime.records import profiles as people
from agent_core.runtime.records.kinds import Kind, Records, Subject

KINDS: tuple[Kind[Any], ...] = (
    memory.MEMORY,
    files.FILES,
    answers.ANSWERS,
    totals.RATINGS,  # after the answers, whose erasure finds the turns that take their ratings with them
    totals.TALLIES,
    totals.TOTALS,
    totals.COUNTED,
    totals.SCOPES,
    people.LESSONS,
    people.PREFERENCES,
    people.ADVICE,
    people.OFFERS,
    people.ERASURE_ASKED,
    briefings.BRIEFINGS,
    helpdesk.ASKED,
    progress.PROGRESS,
    threads.THREADS,
    answers.POSTS,
    answers.SHOWN,
    origins.USES,
    origins.REVISED,
    libraries.COLLECTIONS,
    homes.SERVERS,
    counts.RATE,
    counts.TOKENS,
    counts.RATED,
    marks.ACTIVE,
    marks.HANDLED,
    marks.SEEN,
    marks.STOPS,
    marks.ONCE,
    marks.REFUSED,
    marks.ERASED,
    marks.DOCTOR,
)


async def erase(records: Records, message: Message) -> Counter[Kind[Any]]:
    """Erase a message's author, and say how many things of each kind went."""
    subject, erased = Subject(message.thread.platform, message.author.id), Counter[Kind[Any]]()
    await records.of(marks.ERASED, message.account).put({"at": time.time()})
    for kind in KINDS:
        if kind.erase:
            erased[kind] = sum([await kind.erase(record, subject) for record in await records.all(kind)])
    return erased
