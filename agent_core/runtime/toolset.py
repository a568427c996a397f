"""Chooses the tools and instructions of a channel, and those of one turn."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from agent_core.agent import Agent
from agent_core.runtime.commands.help import available_tools, help_text
from agent_core.runtime.context import TurnContext
from agent_core.runtime.feature import Registry
from agent_core.runtime.reply_policy import stay_silent
from agent_core.runtime.turn import Turn
from agent_core.settings import Settings, SetupError
from agent_core.settings.channels import ChannelRules
from agent_core.settings.field_types import normalise_tool_name
from agent_core.tools import Tool, tool


async def agent_for(turn: Turn, context: TurnContext) -> Agent:
    """The turn's agent, with the features' tools and a description of where it is."""
    tools = await _tools(turn, context)
    situation = _situation(turn.message.thread.platform, turn.services.registry, await available_tools(turn))
    if turn.agent.model.profile.needs_short_prompts:
        return replace(turn.agent, tools=[_about_footnote(situation), *tools])
    return replace(turn.agent, tools=tools, situation=situation)


@cache
def _about_footnote(situation: str) -> Tool:
    """A small model fetches the help text when it needs it, since reading it takes ten seconds."""

    @tool(
        local=True,
        status="Reading my help",
        privacy="derived",
        examples=("how can I make you forget this thread?", "about_footnote()"),
    )
    def about_footnote() -> str:
        """Your commands."""
        return situation

    about_footnote.budget = len(situation)
    return about_footnote


@cache  # so that running turns share one copy
def _situation(platform: str, registry: Registry, available: frozenset[str]) -> str:
    return (
        f"You are in {platform.title()}. People type the commands below; you cannot run them, and there are no others "
        f"to name. Questions about you need no tool. Your `help` says:\n{help_text(registry, available)}"
    )


async def _tools(turn: Turn, context: TurnContext) -> list[Tool]:
    """A turn's own tools come last, so that the start of the prompt stays the same and can be cached."""
    services, thread = turn.services, turn.message.thread
    offered = {tool.name: tool for policy in turn.policies for tool in await policy.tools(context)}
    tools: dict[str, Tool] = {}
    for each in turn.agent.tools:
        if not each.is_built_in:
            tools[each.name] = each
        elif each.name not in services.registry.turn_tools:  # those were made for no channel, and may show too much
            tools[each.name] = offered.get(each.name, each)
    for name, each in offered.items():
        if services.offers(name, thread):
            tools.setdefault(name, each)
    # A channel's list of tools limits what may be looked up, and staying silent looks nothing up.
    if context.overheard and services.offers(stay_silent.name, None):
        tools.setdefault(stay_silent.name, stay_silent)
    return [*tools.values()]


def channel_agent(agent: Agent, rules: ChannelRules) -> Agent:
    """The agent with the instructions and the tools that the channels file gives one channel."""
    instructions = agent.instructions if rules.instructions is None else rules.instructions
    return replace(agent, instructions=instructions, tools=[tool for tool in agent.tools if rules.allows(tool.name)])


def check_channel_tools(
    channels: Mapping[str, ChannelRules], tools: Sequence[Tool], registry: Registry, settings: Settings
) -> None:
    """Raises `SetupError` if the channels file names a tool that is not loaded."""
    known = {normalise_tool_name(tool.name) for tool in tools} | {*registry.turn_tools}
    for key, rules in channels.items():
        # With MCP, a name may be missing only because its server is down, which must cost nothing but that tool.
        if (unknown := {*(rules.tools or ())} - known) and not settings.mcp_file:
            raise SetupError(
                f"FOOTNOTE_CHANNELS_FILE: [{key}] names a tool that is not loaded: "
                f"{', '.join(sorted(unknown))}. `footnote tools` lists those that are."
            )
