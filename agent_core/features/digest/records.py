"""Which admins have switched the digest off."""

from agent_core.conversation import Message
from agent_core.runtime.records.kinds import YEAR, Kind, Record, Records, erase_own

SWITCHED_OFF = Kind("digest:{}", str, YEAR, "That you switched the admins' digest off", erase_own)


async def is_switched_off(records: Records, admin: Message) -> bool:
    return bool(await _record(records, admin).get("off"))


async def switch(records: Records, admin: Message, *, on: bool) -> None:
    record = _record(records, admin)
    await (record.delete() if on else record.put({"off": "yes"}))


def _record(records: Records, admin: Message) -> Record[str]:
    """An admin gets one digest for all the servers of a platform."""
    return records.of(SWITCHED_OFF, f"{admin.thread.platform}::{admin.author.id}")
