"""Language models: any provider that speaks OpenAI's APIs, and the built-in one."""

from agent_core.models.builtin import NOTICE, SMALL_PROMPT
from agent_core.models.opening import open_model, uses_builtin
from agent_core.models.protocol import (
    Budget,
    Call,
    Completion,
    ContextOverflow,
    Entry,
    Model,
    ModelEntry,
    ModelError,
    Request,
    ToolEntry,
    ToolSpec,
    UserEntry,
)

__all__ = [
    "NOTICE",
    "SMALL_PROMPT",
    "Budget",
    "Call",
    "Completion",
    "ContextOverflow",
    "Entry",
    "Model",
    "ModelEntry",
    "ModelError",
    "Request",
    "ToolEntry",
    "ToolSpec",
    "UserEntry",
    "open_model",
    "uses_builtin",
]
