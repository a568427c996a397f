"""Builds requests to OpenAI's Responses API and parses its streams. Its reasoning models call tools only there."""

import json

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


class ResponsesExchange(ApiExchange):
    path = "/responses"

    def __init__(self, provider: Provider, request: Request) -> None:
        super().__init__(provider, request)
        self._items: list[Json] = []
        self._in_commentary = False
        self._commentary: list[str] = []

    def body(self) -> Json:
        provider, request = self._provider, self._request
        body: Json = {
            "model": provider.model,
            "instructions": request.system,
            "input": [item for entry in request.entries for item in self._input(entry)],
            "stream": True,
            "store": False,  # otherwise OpenAI keeps the thread for a month
        }
        if request.tools:
            # A strict tool could have no optional parameters.
            body["tools"] = [
                {
                    "type": "function",
                    "name": tool.name,
                    "description": tool.description,
                    "parameters": tool.parameters,
                    "strict": False,
                }
                for tool in request.tools
            ]
            if not request.may_call:
                body["tool_choice"] = "none"
        if request.schema:
            body["text"] = {"format": {"type": "json_schema", **strict_format(request.schema)}}
        if provider.effort:
            body["reasoning"] = {"effort": provider.effort}
        return body

    def _input(self, entry: Entry) -> list[Json]:
        if isinstance(entry, ToolEntry):
            return [{"type": "function_call_output", "call_id": entry.call_id, "output": entry.text}]
        if isinstance(entry, UserEntry):
            images = [{"type": "input_image", "image_url": data_url(picture)} for picture in entry.pictures]
            return [{"role": "user", "content": [{"type": "input_text", "text": entry.text}, *images]}]
        items: list[Json] | None = provider_state(entry, self._provider)
        if items:
            return items
        calls = [
            {
                "type": "function_call",
                "call_id": call.id,
                "name": call.tool,
                "arguments": json.dumps(call.arguments, ensure_ascii=False),
            }
            for call in entry.calls
        ]
        return [{"role": "assistant", "content": entry.text}, *calls] if entry.text else calls

    def read(self, event: Json) -> str:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                if not self._in_commentary:
                    return self._surrogates.feed(str(event["delta"]))
                self._commentary.append(event["delta"])
            case "response.output_item.added":
                self._in_commentary = event["item"].get("phase") == "commentary"
            case "response.output_item.done":  # when it is added, an item's encrypted reasoning may be partial
                self._items.append(event["item"])
                self.reasoning += [f"{part['text']}\n" for part in event["item"].get("summary") or ()]
            case "response.completed" | "response.incomplete":
                self._finish(event["response"])
            case "response.failed":
                raise reported_fault(event["response"].get("error"))
            case "error" | None:
                raise reported_fault(event)
        return ""

    def _finish(self, response: Json) -> None:
        reason = (response.get("incomplete_details") or {}).get("reason")
        if reason == "content_filter":
            raise ProviderFault(FaultKind.FILTERED, "the content filter ended the answer")
        self.finished, self.cut_short = True, bool(reason)
        self.usage = read_usage(response.get("usage"), "input_tokens", "output_tokens")

    def entry(self, text: str) -> ModelEntry:
        calls = tuple(
            read_call(item["call_id"], item["name"], item.get("arguments"), self.cut_short and item is self._items[-1])
            for item in self._items
            if item["type"] == "function_call"
        )
        commentary = fix_surrogates("".join(self._commentary))
        if text:
            self.reasoning.append(commentary)
        # Send back all items or none: OpenAI refuses reasoning without its encrypted content or the item after it.
        sealed = all(item.get("encrypted_content") for item in self._items if item["type"] == "reasoning")
        whole = sealed and calls and not self.cut_short and not any(call.fault for call in calls)
        return ModelEntry(text or commentary, calls, ProviderState(self._provider, self._items) if whole else None)
