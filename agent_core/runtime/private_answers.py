"""Offering a private answer to an asker who may read more than their channel may."""

from collections.abc import Sequence

from agent_core.conversation import Button, Reply, ToolCall, TraceStep
from agent_core.features.schedules.tools import SCHEDULE_TOOLS
from agent_core.runtime.context import Preparation
from agent_core.runtime.services import Services
from agent_core.runtime.visibility import would_find_more

OFFER = "You may read sources on this that not everyone there may, so I left them out. I can answer you privately."
_MOST_QUERIES = 3


async def private_offer(services: Services, prepared: Preparation, trace: Sequence[TraceStep]) -> Reply | None:
    """It names nothing, and is for the asker's eyes alone. None unless what was left out bears on the question."""
    message, readers = prepared.message, prepared.readers
    if message.is_private_reply or message.scheduled or not readers.gates:
        return None
    if any(
        isinstance(step, ToolCall) and step.tool in SCHEDULE_TOOLS for step in trace
    ):  # it would be set a second time
        return None
    asker = await services.readers_of(message, private=True)
    calls = [step for step in trace if isinstance(step, ToolCall) and step.tool == "search_library"]
    queries = [message.text, *(str(call.arguments.get("query", "")) for call in calls)][:_MOST_QUERIES]
    has_more = services.offers("search_library", message.thread) and await would_find_more(
        services.library, readers, asker, queries
    )
    for channel in readers.gates[0].denied_channels:
        has_more = has_more or any([await gate.admit(channel) for gate in asker.gates])
    return Reply(OFFER, buttons=(Button("private", "Answer privately", message.turn),)) if has_more else None
