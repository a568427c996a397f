"""Footnote's core, and a small library for agents that cite their sources.

Names load on first use, so that importing one part does not load the rest.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent_core.conversation import (
        Answer,
        AnswerText,
        Observation,
        Picture,
        Retraction,
        Source,
        Step,
        Thought,
        ToolCall,
        Usage,
    )
    from agent_core.models import ModelError
    from agent_core.settings import Settings, SetupError
    from agent_core.tools import Context, Tool, ToolError, ToolResult, tool
    from agent_core.wiring import Agent

__all__ = [
    "Agent",
    "Answer",
    "AnswerText",
    "Context",
    "ModelError",
    "Observation",
    "Picture",
    "Retraction",
    "Settings",
    "SetupError",
    "Source",
    "Step",
    "Thought",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "Usage",
    "tool",
]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            for layer in ("settings", "conversation", "models", "tools", "wiring"):
                if hasattr(module := import_module(f"{__name__}.{layer}"), name):
                    return getattr(module, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
