"""Language models: clients for any provider with an OpenAI-compatible API, and the built-in local model."""

from agent_core.models.builtin import NOTICE, SMALL_PROMPT
from agent_core.models.factory import open_model, uses_builtin
from agent_core.models.profile import ModelProfile
from agent_core.models.protocol import (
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
    complete,
)

__all__ = [
    "NOTICE",
    "SMALL_PROMPT",
    "Call",
    "Completion",
    "ContextOverflow",
    "Entry",
    "Model",
    "ModelEntry",
    "ModelError",
    "ModelProfile",
    "Request",
    "ToolEntry",
    "ToolSpec",
    "UserEntry",
    "complete",
    "open_model",
    "uses_builtin",
]
