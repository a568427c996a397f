"""Changes to a Chat Completions request that one provider demands and others would refuse.

Each is found by the words of the refusal, and is made from then on.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from agent_core.models.wire import Json


def _drop_stream_options(body: Json) -> None:
    del body["stream_options"]


def _fill_reasoning(body: Json) -> None:
    """DeepSeek wants reasoning with every call, but a remembered turn keeps none."""
    for message in body["messages"]:
        if "tool_calls" in message:
            message.setdefault("reasoning_content", " ")


def _answer_results(body: Json) -> None:
    """Mistral lets no user speak straight after a result, as happens at the step limit."""
    messages: list[Json] = []
    for message in body["messages"]:
        if message["role"] == "user" and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": "I have the results."})
        messages.append(message)
    body["messages"] = messages


QUIRKS: Mapping[str, Callable[[Json], None]] = MappingProxyType(
    {
        "stream_options": _drop_stream_options,
        "reasoning_content": _fill_reasoning,
        "role 'user' after role 'tool'": _answer_results,
    }
)
