"""Calling a person. This is the only ping that Footnote sends."""

from contextlib import suppress

from agent_core.conversation import Button, Message, Ping, PlatformError, Reply
from agent_core.conversation.team import Team
from agent_core.runtime.records import Records
from agent_core.runtime.records.threads import thread_state, update_thread

SOLVED = Button("solved", "Solved", "solved")
NEED_A_PERSON = Button("person", "I need a person", "person")


async def hand_over(records: Records, team: Team | None, message: Message, whom: str, text: str) -> Reply | None:
    """None if there is nobody to call, or they have been called. After the call Footnote waits for a mention."""
    if not whom or (await thread_state(records, message.thread)).called not in ("", message.turn):
        return None
    roles = None
    with suppress(PlatformError):
        roles = await team.roles() if team else None
    await update_thread(records, message.thread, called=message.turn, follows="", since=message.sent_at)
    return Reply(text, buttons=(SOLVED,), ping=Ping(whom, role=bool(roles and whom in roles.rights)))
