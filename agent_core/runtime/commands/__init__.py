"""Commands: the messages and presses that Footnote deals with itself, on every platform, with no model call."""

from dataclasses import replace

from agent_core.conversation import Action, Message, Reply
from agent_core.features.research.command import topic_of
from agent_core.features.schedules import commands as briefing
from agent_core.features.schedules.parser import ScheduleError
from agent_core.runtime.command_parser import FollowUp, Invocation, Who
from agent_core.runtime.commands.grammar import Command, parse_command
from agent_core.runtime.commands.personal import home_page
from agent_core.runtime.commands.table import COMMANDS
from agent_core.runtime.lessons import LessonRefused
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.services import Services, is_allowed

__all__ = [
    "COMMANDS",
    "Command",
    "Invocation",
    "Outcome",
    "home_page",
    "is_open_to_all",
    "parse_command",
    "press",
    "run_command",
]


async def run_command(invocation: Invocation) -> Outcome | None:
    """None if the message turns out to be a question."""
    message, command = invocation.message, parse_command(invocation.message)
    try:
        if not (command and command.entry.run):
            outcome = await briefing.unlisted_request(invocation)
        else:
            outcome = await command.entry.run(invocation, command.argument)
    except (LessonRefused, ScheduleError) as refusal:
        outcome = Outcome(Reply(str(refusal), failed=True))
    if message.edited_at and (outcome or topic_of(message)):
        await briefing.scheduler_of(invocation).withdraw_earlier_version()
    return outcome


def is_open_to_all(message: Message) -> bool:
    return bool((command := parse_command(message)) and command.entry.who is Who.ANYONE)


async def press(services: Services, action: Action) -> FollowUp:
    [entry] = (entry for entry in COMMANDS if action.name in entry.buttons)
    origin = replace(action.origin, direct=True) if action.name == "home" else action.origin
    if entry.who is Who.SERVED and not is_allowed(services.settings, origin):
        return None
    return await entry.buttons[action.name](services, action)
