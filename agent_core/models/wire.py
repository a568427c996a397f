"""Wire-format code that all the APIs share: server-sent events, tool calls and images."""

import json
import math
import re
from abc import ABC, abstractmethod
from base64 import b64encode
from dataclasses import dataclass
from typing import Any

from agent_core.conversation import Picture, Usage
from agent_core.models.protocol import Call, ModelEntry, Request
from agent_core.models.providers import Provider

Json = dict[str, Any]

DEEPEST = 32  # nesting of a call's arguments; the code that stores and shows them fails at a few hundred levels
_SPACE = re.compile(r"\s*")


class ApiExchange(ABC):
    """One request to one API: it builds the request's body, and parses the stream that comes back."""

    path: str

    def __init__(self, provider: Provider, request: Request) -> None:
        self.finished = self.cut_short = False
        self.usage: Usage | None = None
        self.reasoning: list[str] = []
        self.odds: dict[str, float] = {}  # as in `Completion`
        self._provider, self._request = provider, request
        self._surrogates = SurrogateJoiner()

    @abstractmethod
    def body(self) -> Json: ...

    @abstractmethod
    def read(self, event: Json) -> str:
        """Take in an event, and return any answer text that it holds. Raises `ProviderFault`."""

    @abstractmethod
    def entry(self, text: str) -> ModelEntry:
        """All that the model said, given its answer text without the thinking."""


@dataclass(frozen=True, slots=True)
class ProviderState:
    """Data that a provider requires back with an entry that it produced, such as a signature."""

    provider: Provider
    payload: Any


def provider_state(entry: ModelEntry, provider: Provider) -> Any:
    """The entry's state, if this provider produced it. Another would refuse its signatures and encrypted reasoning."""
    return (
        entry.native.payload if isinstance(entry.native, ProviderState) and entry.native.provider == provider else None
    )


class ServerSentEventParser:
    """Parses server-sent events from bytes. Only a newline ends a line: U+2028 is legal inside a JSON string."""

    def __init__(self) -> None:
        self.done = False
        self._unfinished: list[bytes] = []

    def feed(self, data: bytes) -> list[Json]:
        whole, newline, rest = data.rpartition(b"\n")
        if not newline:
            self._unfinished.append(rest)
            return []
        lines, self._unfinished = b"".join([*self._unfinished, whole]).split(b"\n"), [rest]
        payloads = [payload for line in lines if line.startswith(b"data:") and (payload := line[5:].strip())]
        if b"[DONE]" in payloads:
            self.done = True
            del payloads[payloads.index(b"[DONE]") :]
        try:
            events: list[Json] = json.loads((b"[%b]" % b",".join(payloads)).decode(errors="replace"))
        except RecursionError:
            raise ValueError("nested too deeply") from None
        return events


class SurrogateJoiner:
    """Joins a UTF-16 surrogate pair, such as an emoji, whose halves arrived in separate deltas."""

    def __init__(self) -> None:
        self._held = ""

    def feed(self, text: str) -> str:
        if not text or (text.isascii() and not self._held):
            return text
        text, self._held = self._held + text, ""
        if "\ud800" <= text[-1] <= "\udbff":
            text, self._held = text[:-1], text[-1]
        return fix_surrogates(text)


def fix_surrogates(text: str) -> str:
    """Join surrogate pairs. A lone surrogate, which could be neither stored nor sent, becomes a question mark."""
    if text.isascii():
        return text
    paired = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
    return paired.encode(errors="replace").decode()


def read_call(call_id: str, tool: str, arguments: object, cut_short: bool = False) -> Call:
    # A garbled name must still be one that providers accept when it is sent back.
    tool = re.sub(r"[^\w-]", "_", tool.strip(), flags=re.ASCII)[:64] or "unnamed"
    try:
        if isinstance(arguments, str):
            arguments = _parsed(arguments if arguments.strip() or cut_short else "{}")
        arguments = _storable(arguments, DEEPEST)
    except RecursionError:
        return Call(call_id, tool, {}, f"The arguments' JSON is nested more than {DEEPEST} deep.")
    except ValueError as error:
        fault = (
            "The arguments were cut off at the length limit."
            if cut_short
            else f"The arguments are not valid JSON: {error}."
        )
        return Call(call_id, tool, {}, fault)
    if isinstance(arguments, dict | None):
        return Call(call_id, tool, arguments or {})
    return Call(call_id, tool, {}, "The arguments must be a JSON object.")


def _parsed(text: str) -> object:
    """Some providers stream `{}` before or after the arguments, or all of the arguments twice."""
    decoder, position, values = json.JSONDecoder(strict=False), 0, list[object]()
    text = text.strip()
    while not values or position < len(text):
        value, position = decoder.raw_decode(text, position)
        position = space.end() if (space := _SPACE.match(text, position)) else position
        values.append(value)
    first, *others = [value for value in values if value] or values[:1]
    if any(other != first for other in others):
        raise ValueError("there is more than one value")
    return first


def _storable(value: object, depth: int) -> object:
    if depth < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {fix_surrogates(name): _storable(item, depth - 1) for name, item in value.items()}
    if isinstance(value, list):
        return [_storable(item, depth - 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"{value} is not a number")
    return fix_surrogates(value) if isinstance(value, str) else value


def data_url(picture: Picture) -> str:
    return f"data:{picture.media_type};base64,{b64encode(picture.data).decode()}"


def strict_format(schema: Json) -> Json:
    return {"name": "reply", "strict": True, "schema": _closed(schema)}


def _closed(schema: Any) -> Any:
    """OpenAI enforces a schema only if each object requires all its properties and allows no others."""
    if isinstance(schema, list):
        return [_closed(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    closed = {name: _closed(value) for name, value in schema.items()}
    if schema.get("type") == "object":
        closed |= {"required": list(schema.get("properties", ())), "additionalProperties": False}
    return closed
