"""Marks that something has happened, so that it happens once. They hold ids and times, and no text."""

from agent_core.conversation import Message
from agent_core.runtime.records.kinds import DAY, RETENTION, Kind, Records
from agent_core.store import inbox_rules

HANDLED = Kind("handled:{}", str, inbox_rules.MESSAGE_LIFETIME, "Ids of messages that were dealt with at once", None)
SEEN = Kind(inbox_rules.SEEN + "{}", str, inbox_rules.MESSAGE_LIFETIME, "Ids of messages that entered the inbox", None)
ONCE = Kind("once:{}", str, RETENTION, "Who was offered or took another try at an answer", None)
REFUSED = Kind("refused:{}", str, DAY, "Who was told of a limit", None)
ERASED = Kind("erased:{}", float, DAY, "When a person was erased, so that a running turn stores nothing", None)
DOCTOR = Kind("doctor", str, 1, "A trial write by `footnote doctor`", None)


async def mark_handled(records: Records, message: Message) -> bool:
    """Mark a message that was dealt with outside the inbox, so that a repeat is ignored. False if it was already."""
    return await records.of(HANDLED, message.turn).claim("handled", "yes")


async def was_handled(records: Records, message: Message) -> bool:
    return bool(await records.of(HANDLED, message.turn).read())


async def is_first(records: Records, turn: str, what: str) -> bool:
    """True only the first time that it is called with this turn and this name."""
    return await records.of(ONCE, turn).claim(what, "")


async def was_erased_since(records: Records, message: Message) -> bool:
    """Whether its author has said `forget me` since sending it. If so, nothing of it may be stored."""
    return (await records.of(ERASED, message.account).get("at") or 0) >= message.sent_at + 1e-3
