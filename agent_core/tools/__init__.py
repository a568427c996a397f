"""What the agent can do: the `@tool` decorator, what tools share, and the built-in tools."""

from agent_core.tools.cache import Cache
from agent_core.tools.checks import check_tools
from agent_core.tools.context import Context
from agent_core.tools.decorator import Tool, tool
from agent_core.tools.http import Http
from agent_core.tools.loader import open_tools
from agent_core.tools.outbound_guard import OutboundGuard
from agent_core.tools.result import ToolError, ToolResult

__all__ = [
    "Cache",
    "Context",
    "Http",
    "OutboundGuard",
    "Tool",
    "ToolError",
    "ToolResult",
    "check_tools",
    "open_tools",
    "tool",
]
