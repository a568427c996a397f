"""The tools that only some turns have, and what the model is told of where it is."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cache

from agent_core.access import AudienceGate
from agent_core.agent import Agent
from agent_core.conversation import Message, ThreadId
from agent_core.conversation.team import TeamPlatform
from agent_core.features.files.read_file import file_reader
from agent_core.features.files.table_tools import table_tools
from agent_core.features.library.tools import library_tools
from agent_core.features.messages.tools import MessageTools
from agent_core.features.schedules.agent import with_scheduling
from agent_core.features.support.reply_policy import seems_a_question
from agent_core.runtime.commands.table import ABILITIES, help_text
from agent_core.runtime.context import Preparation
from agent_core.runtime.reply_policy import stay_silent
from agent_core.runtime.services import Services
from agent_core.tools import Tool
from agent_core.tools.loader import OCCASIONAL


async def _library(agent: Agent, services: Services, prepared: Preparation) -> Sequence[Tool]:
    return await library_tools(services.library, prepared.readers)


async def _team(agent: Agent, services: Services, prepared: Preparation) -> Sequence[Tool]:
    message = prepared.message
    if not (platform := _team_platform(services, message.thread)):
        return []
    team, gates = platform.team(message), prepared.readers.gates
    gate = gates[0] if message.thread.space and gates else AudienceGate(team, message, private=message.is_private_reply)
    return MessageTools(team, gate, message, agent.model, prepared.profile.timezone, agent.turn_seconds).tools()


async def _file_reading(agent: Agent, services: Services, prepared: Preparation) -> Sequence[Tool]:
    return [file_reader(prepared.files)] if prepared.tables.to_read else []


async def _computing(agent: Agent, services: Services, prepared: Preparation) -> Sequence[Tool]:
    return table_tools(prepared.tables) if prepared.tables.found else []


async def _silence(agent: Agent, services: Services, prepared: Preparation) -> Sequence[Tool]:
    """A small model takes a support channel's questions for talk between people, so it gets no say on those."""
    is_owed = agent.model.profile.needs_guidance and prepared.message.support and seems_a_question(prepared.message)
    return [stay_silent] if prepared.overheard and not is_owed else []


# Each feature says which of its tools a turn is offered, the steadiest first. Their names are in `OCCASIONAL`.
FEATURES: tuple[Callable[[Agent, Services, Preparation], Awaitable[Sequence[Tool]]], ...] = (
    _team,
    _library,
    _file_reading,
    _computing,
    _silence,
)


async def equipped(agent: Agent, services: Services, prepared: Preparation) -> Agent:
    """They follow the usual tools, so that the front of the prompt stays the same. The operator's switches hold."""
    thread = prepared.message.thread
    offered = [tool for feature in FEATURES for tool in await feature(agent, services, prepared)]
    # An agent opens with the library as it was then, and as it is outside any channel.
    usual = [tool for tool in agent.tools if not (tool.origin == "built-in" and tool.name in OCCASIONAL)]
    taken = {tool.name for tool in usual}
    # A channel's list of tools is about what may be looked up, and keeping quiet looks nothing up.
    allowed = [
        t for t in offered if services.offers(t.name, None if t is stay_silent else thread) and t.name not in taken
    ]
    able = _abilities(services, thread, has_library=any(tool.name == "search_library" for tool in offered))
    agent = replace(agent, tools=[*usual, *allowed], situation=_situation(thread.platform, able))
    return await with_scheduling(agent, services, prepared)


async def abilities(services: Services, message: Message) -> frozenset[str]:
    shelved = await library_tools(services.library, await services.readers_of(message))
    return _abilities(services, message.thread, has_library=bool(shelved))


def _abilities(services: Services, thread: ThreadId, *, has_library: bool) -> frozenset[str]:
    lacking = [] if _team_platform(services, thread) else ["search_messages", "read_channel"]
    lacking += [] if has_library else ["search_library"]
    return frozenset(tool for tool in ABILITIES if tool not in lacking and services.offers(tool, thread))


def _team_platform(services: Services, thread: ThreadId) -> TeamPlatform | None:
    platform = services.platform_of(thread)
    return platform if services.settings.team_messages and isinstance(platform, TeamPlatform) else None


@cache
def _situation(platform: str, able: frozenset[str]) -> str:
    return (
        f"You are in {platform.title()}. People type the commands below; you cannot run them, and there are no others "
        f"to name. Questions about you need no tool. Your `help` says:\n{help_text(able)}"
    )
