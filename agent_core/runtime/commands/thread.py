"""`reset`, `mute` and `trace`, and the greeting for a bare mention."""

from agent_core.conversation import Audience
from agent_core.runtime.command_parser import say
from agent_core.runtime.events import ThreadsReset
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import ThreadState, thread_state, update_thread
from agent_core.runtime.reply_policy import is_own_thread, may_control_thread
from agent_core.runtime.turn import Turn
from agent_core.text.markdown import literal

NOT_YOURS = "Only whoever started this thread, an admin or a moderator can do that here."


async def greet(turn: Turn, argument: str) -> Outcome:
    return say("What would you like to know? Ask me here, or say `help` to see what I can do.")


async def reset(turn: Turn, argument: str) -> Outcome:
    message, state = turn.message, await thread_state(turn.records, turn.message.thread)
    for_all = await may_control_thread(turn.settings, turn.team, message, state)
    if not (for_all or message.private):
        return say(NOT_YOURS, Audience.ASIDE)
    threads = {message.thread, message.own_thread} if for_all else {message.own_thread}
    for thread in threads:
        await turn.records.of(MEMORY, thread.key).delete()
        await update_thread(turn.records, thread, reset_at=message.sent_at, last_answer="")
    await turn.services.emit(ThreadsReset(threads))
    if not for_all:
        return say("I have forgotten your private questions here.")
    return say(f"I have forgotten this thread so far{await _attribution(turn, state)}.")


async def trace(turn: Turn, argument: str) -> Outcome:
    if not argument:
        return say("Say `trace on` or `trace off`.")
    await update_thread(turn.records, turn.message.thread, trace=argument.lower())
    return say(f"Traces are {argument.lower()} in this thread.")


async def mute(turn: Turn, argument: str) -> Outcome:
    """Confirm or refuse `mute`.

    The dispatcher has already muted the thread, so that muting does not wait behind a running turn.
    """
    message, state = turn.message, await thread_state(turn.records, turn.message.thread)
    if message.direct:
        return say("There is nothing to mute here, since I speak only when you do.")
    if not await may_control_thread(turn.settings, turn.team, message, state):
        return say(
            "Say that in the thread, where the others can see it." if message.private else NOT_YOURS, Audience.ASIDE
        )
    return say(f"I will keep quiet here until I am mentioned{await _attribution(turn, state)}.")


async def _attribution(turn: Turn, state: ThreadState) -> str:
    if is_own_thread(turn.message, state):
        return ""
    author = (await turn.platform.describe(turn.message)).author
    return f", as {literal(author.name or author.id)} asked"
