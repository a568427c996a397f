"""Changes to a Chat Completions request that one provider demands and others would refuse.

`QUIRKS` maps words in a provider's error to the change that avoids it. An endpoint that has seen the error applies the
change to all its later requests.
"""

from collections.abc import Callable, Mapping
from types import MappingProxyType

from agent_core.models.wire import Json


def _drop_stream_options(body: Json) -> None:
    del body["stream_options"]


def _fill_reasoning(body: Json) -> None:
    """DeepSeek requires reasoning on every earlier assistant message, but remembered turns have none."""
    for message in body["messages"]:
        if message["role"] == "assistant":
            message.setdefault("reasoning_content", " ")


def _drop_reasoning(body: Json) -> None:
    """Some gateways stream a field that they will not take back."""
    for message in body["messages"]:
        message.pop("reasoning_content", None)


def _drop_empty_parameters(body: Json) -> None:
    """Some of Gemini's models refuse an object with no properties."""
    for tool in body.get("tools", ()):
        if not tool["function"]["parameters"].get("properties"):
            del tool["function"]["parameters"]


def _fill_signatures(body: Json) -> None:
    """Gemini requires a signature on each call of a turn, and documents this dummy for calls that it did not make."""
    for message in body["messages"]:
        for call in message.get("tool_calls", ())[:1]:
            call.setdefault("extra_content", {"google": {"thought_signature": "skip_thought_signature_validator"}})


def _answer_results(body: Json) -> None:
    """Mistral refuses a user message straight after a tool result, which happens at the step limit."""
    messages: list[Json] = []
    for message in body["messages"]:
        if message["role"] == "user" and messages[-1]["role"] == "tool":
            messages.append({"role": "assistant", "content": "I have the results."})
        messages.append(message)
    body["messages"] = messages


QUIRKS: Mapping[str, Callable[[Json], None]] = MappingProxyType(
    {
        "stream_options": _drop_stream_options,
        "must be passed back": _fill_reasoning,
        "Missing `reasoning_content`": _fill_reasoning,
        "reasoning_content is missing": _fill_reasoning,
        "'reasoning_content' is unsupported": _drop_reasoning,
        "parameters.properties: should be non-empty": _drop_empty_parameters,
        "missing a thought_signature": _fill_signatures,
        "role 'user' after role 'tool'": _answer_results,
    }
)
