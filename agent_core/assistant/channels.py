"""Instructions and tools for single channels, from the operator's file."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from agent_core.agent import Agent
from agent_core.settings import SetupError


class _Channel(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    instructions: str | None = None
    tools: list[str] | None = None


def channel_agents(agent: Agent) -> Mapping[str, Agent]:
    """By channel id, the agent as that channel has it."""
    if not (path := agent.settings.channels_file):
        return {}
    try:
        channels = TypeAdapter(dict[str, _Channel]).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        fix = "Each [channel-id] table takes `instructions` (text) and `tools` (a list of names)."
        raise SetupError(f"FOOTNOTE_CHANNELS_FILE: {path}, {place}: {fault['msg']}. {fix}") from None
    except (OSError, ValueError) as error:
        raise SetupError(f"FOOTNOTE_CHANNELS_FILE: {path} could not be read as UTF-8 TOML: {error}") from None
    return {
        channel_id.strip().upper(): _narrowed(agent, channel_id, channel) for channel_id, channel in channels.items()
    }


def _narrowed(agent: Agent, channel_id: str, channel: _Channel) -> Agent:
    if channel.instructions is not None:
        agent = replace(agent, instructions=channel.instructions)
    if channel.tools is None:
        return agent
    wanted, loaded = {name.lower() for name in channel.tools}, {tool.name.lower() for tool in agent.tools}
    # With MCP, a name may be missing only because its server is down, which must cost nothing but that tool.
    if (unknown := wanted - loaded) and not agent.settings.mcp_file:
        raise SetupError(
            f"FOOTNOTE_CHANNELS_FILE: [{channel_id}] names a tool that is not loaded: {', '.join(sorted(unknown))}. "
            "`footnote tools` lists those that are."
        )
    return replace(agent, tools=[tool for tool in agent.tools if tool.name.lower() in wanted])
