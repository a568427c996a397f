"""Builds requests to the Chat Completions API and parses its streams, allowing for how providers deviate from it."""

import json
import math
import re
import secrets
from dataclasses import dataclass, field

from agent_core.models.errors import FaultKind, ProviderFault, reported_fault
from agent_core.models.protocol import Entry, ModelEntry, Request, ToolEntry, UserEntry
from agent_core.models.providers import Provider
from agent_core.models.usage import read_usage
from agent_core.models.wire import (
    ApiExchange,
    Json,
    ProviderState,
    data_url,
    fix_surrogates,
    provider_state,
    read_call,
    strict_format,
)

_REASONING = ("reasoning_content", "reasoning")
# Anything else on a message or a call, such as Gemini's signature, is sent back as it came.
_MESSAGE_FIELDS = frozenset(
    {
        "role",
        "content",
        "refusal",
        "tool_calls",
        "function_call",
        "annotations",
        "audio",
        "channel",
        "index",
        "token_id",
    }
)
# The finish reasons that mean a content filter. Gemini and gateways have their own names for it.
_FILTERED = re.compile(r"content_filter|safety|recitation|blocklist|prohibited|spii|sensitive|guardrail|refusal")
_CALL_FIELDS = frozenset({"id", "index", "type", "function"})


@dataclass(slots=True)
class _PartialCall:
    id: str = ""
    index: int | None = None
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    extras: Json = field(default_factory=dict)


class ChatExchange(ApiExchange):
    path = "/chat/completions"

    def __init__(self, provider: Provider, request: Request) -> None:
        super().__init__(provider, request)
        self._calls: list[_PartialCall] = []
        self._extras: Json = {}
        self._reasoning_fields: set[str] = set()
        self._details: list[Json] = []

    def body(self) -> Json:
        provider, request = self._provider, self._request
        body: Json = {
            "model": provider.model,
            "messages": [{"role": "system", "content": request.system}, *map(self._message, request.entries)],
            "stream": True,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters},
                }
                for tool in request.tools
            ]
            if not request.may_call:
                body["tool_choice"] = "none"
        if request.schema and provider.enforces_schema:
            body["response_format"] = {"type": "json_schema", "json_schema": strict_format(request.schema)}
        if provider.effort:
            body["reasoning_effort"] = provider.effort
        return body

    def _message(self, entry: Entry) -> Json:
        if isinstance(entry, ToolEntry):
            return {"role": "tool", "tool_call_id": entry.call_id, "content": entry.text}
        if isinstance(entry, UserEntry):
            images = [{"type": "image_url", "image_url": {"url": data_url(picture)}} for picture in entry.pictures]
            return {
                "role": "user",
                "content": [{"type": "text", "text": entry.text}, *images] if images else entry.text,
            }
        if not entry.calls:
            return {"role": "assistant", "content": entry.text}
        kept: tuple[Json, dict[str, Json]] = provider_state(entry, self._provider) or ({}, {})
        extras, call_extras = kept
        # Arguments are serialised again, not echoed, since llama.cpp answers malformed ones with a 500.
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.tool, "arguments": json.dumps(call.arguments, ensure_ascii=False)},
            }
            | call_extras.get(call.id, {})
            for call in entry.calls
        ]
        return {**extras, "role": "assistant", "content": entry.text or None, "tool_calls": calls}

    def read(self, event: Json) -> str:
        if event.get("error"):
            raise reported_fault(event)
        if report := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self.usage = read_usage(report, "prompt_tokens", "completion_tokens") or self.usage
        if not (choices := event.get("choices")):
            return ""
        if reason := choices[0].get("finish_reason"):
            self._finish(reason)
        if self._request.wants_odds and (tokens := (choices[0].get("logprobs") or {}).get("content")):
            self.odds = {each["token"]: math.exp(each["logprob"]) for each in tokens[0]["top_logprobs"]}
        delta = choices[0].get("delta") or choices[0].get("message") or {}
        if not _MESSAGE_FIELDS.issuperset(delta):
            self._read_extras(delta)
        for part in delta.get("tool_calls") or ():
            self._read_call(part)
        content = delta.get("content") or delta.get("refusal") or ""
        return self._surrogates.feed(content if isinstance(content, str) else self._read_parts(content))

    def _finish(self, reason: str) -> None:
        if filtered := _FILTERED.search(reason.lower()):
            raise ProviderFault(FaultKind.FILTERED, f"the content filter ended the answer ({filtered[0]})")
        if reason in ("error", "insufficient_system_resource"):
            raise ProviderFault(FaultKind.DOWN, f"the answer ended with the reason {reason!r}")
        if "MALFORMED_FUNCTION_CALL" in reason.upper():
            raise ProviderFault(FaultKind.BAD_CALL, "it wrote a malformed tool call")
        self.finished = True
        self.cut_short |= reason.lower() in ("length", "max_tokens", "model_length", "model_context_window_exceeded")

    def _read_parts(self, parts: list[Json]) -> str:
        """Mistral's content is a list, with the thinking among it."""
        self.reasoning += [thought.get("text", "") for part in parts for thought in part.get("thinking", ())]
        return "".join(part.get("text", "") for part in parts)

    def _read_extras(self, delta: Json) -> None:
        if names := [name for name in _REASONING if delta.get(name)]:
            self._reasoning_fields.update(names)
            self.reasoning.append(delta[names[0]])
        for name, value in delta.items():
            if name == "reasoning_details":
                for detail in value or ():
                    self._read_detail(detail)
            elif value is not None and name not in _MESSAGE_FIELDS:
                self._extras[name] = value

    def _read_detail(self, detail: Json) -> None:
        """OpenRouter streams a block of reasoning in pieces, and its signature holds only for the whole."""
        last = self._details[-1] if self._details else {}
        if "data" in detail or not last or any(last.get(name) != detail.get(name) for name in ("type", "index")):
            self._details.append(detail)
            return
        for name, value in detail.items():
            if value:
                last[name] = (last.get(name) or "") + value if name in ("text", "summary") else value

    def _read_call(self, part: Json) -> None:
        function = part.get("function") or {}
        call = self._continued(part.get("id"), part.get("index"), function.get("name"))
        if call is None:
            self._calls.append(call := _PartialCall(index=part.get("index")))
        call.id = call.id or part.get("id") or ""
        call.name = call.name or function.get("name") or ""
        if arguments := function.get("arguments"):
            call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        call.extras |= {name: value for name, value in part.items() if value and name not in _CALL_FIELDS}

    def _continued(self, call_id: str | None, index: int | None, name: str | None) -> _PartialCall | None:
        """The call that a delta adds to. Ollama gives each call index 0, and Gemini gives no index and maybe no id."""
        candidates = [call for call in reversed(self._calls) if index is None or call.index in (None, index)]
        if call_id and (same := next((call for call in candidates if call.id == call_id), None)):
            return same
        if not candidates:
            return None
        latest = candidates[0]
        if index is not None and not call_id and name == latest.name and "".join(latest.arguments).strip() == "{}":
            return latest  # that was only a placeholder for its arguments
        begins_another = name and latest.name and (call_id or name != latest.name or _is_whole(latest))
        return None if begins_another else latest

    def entry(self, text: str) -> ModelEntry:
        taken = {entry.call_id for entry in self._request.entries if isinstance(entry, ToolEntry)}
        named = [call for call in self._calls if call.name]
        for call in named:
            if not call.id or call.id in taken:
                call.id = new_call_id()
            taken.add(call.id)
        calls = tuple(
            read_call(call.id, call.name, "".join(call.arguments), self.cut_short and call is named[-1])
            for call in named
        )
        self.reasoning = [fix_surrogates("".join(self.reasoning))]
        extras = self._extras | dict.fromkeys(sorted(self._reasoning_fields), "".join(self.reasoning))
        if self._details:
            extras["reasoning_details"] = self._details
        return ModelEntry(
            text, calls, ProviderState(self._provider, (extras, {call.id: call.extras for call in named}))
        )


def new_call_id() -> str:
    return secrets.token_hex(5)[:9]  # Mistral accepts only nine letters and digits


def _is_whole(call: _PartialCall) -> bool:
    return bool(call.arguments) and call.arguments[-1].rstrip().endswith("}")
