"""What the agent can do: the `@tool` decorator, what tools share, and one file for each built-in tool."""

from agent_core.tools.cache import Cache
from agent_core.tools.checks import check_tools
from agent_core.tools.context import Comfort, Conditions, Context, Preferences
from agent_core.tools.decorator import Tool, tool
from agent_core.tools.http import Http
from agent_core.tools.loader import open_tools
from agent_core.tools.outbound_guard import OutboundGuard
from agent_core.tools.result import ToolError, ToolResult

__all__ = [
    "Cache",
    "Comfort",
    "Conditions",
    "Context",
    "Http",
    "OutboundGuard",
    "Preferences",
    "Tool",
    "ToolError",
    "ToolResult",
    "check_tools",
    "open_tools",
    "tool",
]
