"""Commands about a thread."""

from agent_core.access.permissions import may_moderate
from agent_core.conversation import Audience, Message
from agent_core.conversation.team import Team
from agent_core.features.files import FileCache
from agent_core.features.files.records import FILES
from agent_core.runtime.command_parser import Invocation, say
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import ThreadState, thread_state, update_thread
from agent_core.settings import Settings
from agent_core.text.markdown import literal

NOT_YOURS = "Only whoever started this thread, an admin or a moderator can do that here."


async def greet(invocation: Invocation, argument: str) -> Outcome:
    return say("What would you like to know? Ask me here, or say `help` to see what I can do.")


async def may_steer(settings: Settings, team: Team | None, message: Message, state: ThreadState) -> bool:
    """Whether someone may mute or reset a thread for everyone. A bystander must do it in the open."""
    if _is_own(message, state):
        return True
    return not message.private and (settings.thread_control == "anyone" or await may_moderate(settings, team, message))


async def reset(invocation: Invocation, argument: str) -> Outcome:
    message, state = invocation.message, await thread_state(invocation.records, invocation.message.thread)
    for_all = await may_steer(invocation.settings, invocation.team, message, state)
    if not (for_all or message.private):
        return say(NOT_YOURS, Audience.ASIDE)
    for thread in {message.thread, message.own_thread} if for_all else {message.own_thread}:
        await invocation.records.of(MEMORY, thread.key).delete()
        await invocation.records.of(FILES, thread.key).delete()
        await update_thread(invocation.records, thread, reset_at=message.sent_at, last_answer="")
    await FileCache(invocation.settings).sweep(invocation.records)
    if not for_all:
        return say("I have forgotten your private questions here.")
    return say(f"I have forgotten this thread so far{await _on_whose_word(invocation, state)}.")


async def trace(invocation: Invocation, argument: str) -> Outcome:
    if not argument:
        return say("Say `trace on` or `trace off`.")
    await update_thread(invocation.records, invocation.message.thread, trace=argument.lower())
    return say(f"Traces are {argument.lower()} in this thread.")


async def mute(invocation: Invocation, argument: str) -> Outcome:
    """Intake took note of it on arrival, so that it does not wait behind a running turn."""
    message, state = invocation.message, await thread_state(invocation.records, invocation.message.thread)
    if message.direct:
        return say("There is nothing to mute here, since I speak only when you do.")
    if not await may_steer(invocation.settings, invocation.team, message, state):
        return say(
            "Say that in the thread, where the others can see it." if message.private else NOT_YOURS, Audience.ASIDE
        )
    return say(f"I will keep quiet here until I am mentioned{await _on_whose_word(invocation, state)}.")


def _is_own(message: Message, state: ThreadState) -> bool:
    return message.direct or not state.since or message.author.id == state.starter


async def _on_whose_word(invocation: Invocation, state: ThreadState) -> str:
    if _is_own(invocation.message, state):
        return ""
    author = (await invocation.platform.describe(invocation.message)).author
    return f", as {literal(author.name or author.id)} asked"
