"""Approving a Discord server from the chat."""

from dataclasses import replace

from agent_core.conversation import Action, Audience, Message
from agent_core.runtime.command_parser import say
from agent_core.runtime.records.home_servers import HomeServers
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.text.markdown import literal


async def press(services: Services, action: Action) -> Message:
    return replace(action.origin, text=f"approve server {action.value}")


async def approve(turn: Turn, argument: str) -> Outcome:
    """Approve the server with the given id or, with no id, the server in which the command is given."""
    message, settings = turn.message, turn.settings
    if message.author.id not in settings.admins:
        return say("Only one of my admins can approve a server.", Audience.ASIDE)
    if settings.allowed_servers:
        return say("`FOOTNOTE_ALLOWED_SERVERS` says where I answer, so add the server's id there.", Audience.ASIDE)
    homes, server = HomeServers(turn.records, settings), argument or message.thread.space
    if (name := (await homes.names()).get(server)) is None:
        return say("I am in no such Discord server. Say `approve server` with its id.", Audience.ASIDE)
    await homes.set_home(server, is_home=True)
    return say(f"I now answer in “{literal(name)}”, and its members count as the team.", Audience.ASIDE)
