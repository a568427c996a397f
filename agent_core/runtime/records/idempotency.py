"""Marks that something has happened, so that it happens once. They hold ids and times, and no text."""

from dataclasses import dataclass

from agent_core.conversation import Message, ThreadId
from agent_core.conversation.codec import decode
from agent_core.runtime.records.kinds import DAY, RETENTION, YEAR, Kind, Record, Records, Subject
from agent_core.store import inbox_rules


@dataclass(frozen=True, slots=True)
class Activity:
    """When Footnote was last spoken to in a thread."""

    thread: ThreadId
    at: float
    person: str = ""  # whose direct conversation it is, if it is one


async def _erase_activity(record: Record[str], subject: Subject) -> int:
    found = await record.read(subject.author) if record.parts == ("threads", subject.platform) else {}
    own = [key for key, text in found.items() if decode(Activity, text).person == subject.author]
    for key in own:
        await record.records.of(ACTIVE, "asked", key).delete()
    return await record.remove(*own)


_TO_CATCH_UP = (
    "For catching up after downtime: ids of direct conversations, of the last 30 days' threads, and of their questions"
)
# `activity.py` reads and writes its three sorts of record.
ACTIVE: Kind[str] = Kind("active:{}:{}", str, YEAR, _TO_CATCH_UP, _erase_activity)
HANDLED = Kind("handled:{}", str, inbox_rules.MESSAGE_LIFETIME, "Ids of messages that were dealt with at once", None)
SEEN = Kind(inbox_rules.SEEN + "{}", str, inbox_rules.MESSAGE_LIFETIME, "Ids of messages that entered the inbox", None)
STOPS = Kind("stops", float, 600, "Ids of the turns that someone asked to stop", None)
ONCE = Kind("once:{}", str, RETENTION, "Who was offered or took another try at an answer", None)
REFUSED = Kind("refused:{}", str, DAY, "Who was told of a limit", None)
ERASED = Kind("erased:{}", float, DAY, "When a person was erased, so that a running turn stores nothing", None)
DOCTOR = Kind("doctor", str, 1, "A trial write by `footnote doctor`", None)


async def mark_handled(records: Records, message: Message) -> bool:
    """For a message that ends outside the inbox, so that it is not taken later. False if it was marked before."""
    return await records.of(HANDLED, message.turn).claim("handled", "yes")


async def was_handled(records: Records, message: Message) -> bool:
    return bool(await records.of(HANDLED, message.turn).read())


async def is_first(records: Records, turn: str, what: str) -> bool:
    return await records.of(ONCE, turn).claim(what, "")


async def was_erased_since(records: Records, message: Message) -> bool:
    return (await records.of(ERASED, message.account).get("at") or 0) >= message.sent_at + 1e-3
