"""What the admins' commands share: who may give them, and where an admin's permissions are looked up."""

from dataclasses import replace

from agent_core.conversation import Audience, Message
from agent_core.runtime.command_parser import say
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.services import TERMINAL, Services
from agent_core.runtime.turn import Turn
from agent_core.text.markdown import literal


def unless_admin(turn: Turn, action: str, *, in_terminal: str) -> Outcome | None:
    """The refusal for anyone but an admin. `action` completes "Only an admin can …"."""
    message, admins = turn.message, turn.settings.admins
    if message.thread.platform == TERMINAL:
        return say(f"That is for admins on Slack and Discord. Here, run `{in_terminal}`.")
    if message.author.id in admins:
        return None
    if admins:
        return say(f"Only an admin can {action}.", Audience.ASIDE)
    how = f"To become one, have whoever runs Footnote put your id, {literal(message.author.id)}, in `FOOTNOTE_ADMINS`."
    return say(f"Only an admin can {action}, and I have none yet. {how}", Audience.ASIDE)


async def is_follow_up(turn: Turn) -> bool:
    """Whether a word such as "library" carries on a conversation, since its author is no admin and gave no order."""
    message = turn.message
    if message.author.id in turn.settings.admins or message.mentioned or message.direct:
        return False
    return message.thread.platform != TERMINAL and bool((await thread_state(turn.records, message.thread)).last_answer)


async def in_each_space(services: Services, message: Message) -> list[Message]:
    """The message itself or, for a direct message that belongs to no server, a copy in each home server."""
    thread = message.thread
    spaces = [thread.space] if thread.space else sorted(await services.homes_of(thread))
    return [replace(message, thread=replace(thread, space=space)) for space in spaces]
