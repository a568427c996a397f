"""Calling a person into a support thread. This is the only ping that Footnote sends."""

from agent_core.access.permissions import is_role
from agent_core.conversation import Button, Ping, Reply
from agent_core.features.support.records import CALLED, called_by
from agent_core.runtime.records.threads import thread_state, update_thread
from agent_core.runtime.turn import Turn

SOLVED = Button("solved", "Solved", "solved")
NEED_A_PERSON = Button("person", "I need a person", "person")


async def hand_over(turn: Turn, text: str) -> Reply | None:
    """Return a reply that pings the channel's `handover`, and stop following the thread until a mention.

    Returns None if the channel names nobody, or if another turn has called them already.
    """
    message = turn.message
    whom = turn.services.channel_of(message.thread).handover
    if not whom or called_by(await thread_state(turn.records, message.thread)) not in ("", message.turn):
        return None
    ping = Ping(whom, role=await is_role(turn.team, whom))
    await update_thread(turn.records, message.thread, {CALLED: message.turn}, follows="", since=message.sent_at)
    return Reply(text, buttons=(SOLVED,), ping=ping)
