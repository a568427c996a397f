"""Builds requests to Anthropic's Messages API and parses its streams. claude_prompt.py lays out the transcript."""

from collections import defaultdict

from agent_core.models.claude_prompt import ClaudePrompt, SignedReply, tool_use
from agent_core.models.errors import FaultKind, ProviderFault, reported_fault
from agent_core.models.protocol import Call, ModelEntry, Request
from agent_core.models.providers import Provider
from agent_core.models.usage import read_claude_usage
from agent_core.models.wire import (
    ApiExchange,
    Json,
    ProviderState,
    fix_surrogates,
    read_call,
    strict_format,
)

MAX_TOKENS = 32_000  # the API requires a limit, and thinking counts toward it
# For each kind of delta, the field that it adds to.
_DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


class MessagesExchange(ApiExchange):
    path = "/v1/messages"

    def __init__(self, provider: Provider, request: Request) -> None:
        super().__init__(provider, request)
        self._prompt = ClaudePrompt(provider, request)
        self._blocks: dict[int, Json] = {}
        self._pieces: dict[tuple[int, str], list[str]] = defaultdict(list)  # by a block's index and field
        self._report: Json = {}
        self._has_text = False

    def body(self) -> Json:
        provider, request, prompt = self._provider, self._request, self._prompt
        body: Json = {
            "model": provider.model,
            "max_tokens": min(request.reply_room or MAX_TOKENS, MAX_TOKENS),
            "messages": prompt.messages,
            "stream": True,
        }
        if prompt.system:
            body["system"] = prompt.system
        if prompt.tools:
            body["tools"] = prompt.tools
            if not request.may_call:
                body["tool_choice"] = {"type": "none"}
        if request.schema:
            schema = strict_format(request.schema)["schema"]
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        if provider.effort == "none":
            body["thinking"] = {"type": "disabled"}
        elif provider.effort:
            body["thinking"] = {"type": "adaptive", "display": "summarized"}
            body.setdefault("output_config", {})["effort"] = provider.effort
        return body

    def read(self, event: Json) -> str:
        match event.get("type"):
            case "content_block_delta" if field := _DELTAS.get(event["delta"].get("type")):
                return self._add(event["index"], field, event["delta"][field])
            case "content_block_start":
                return self._start(event["index"], event["content_block"])
            case "message_start":
                self._count(event["message"])
            case "message_delta":
                self._count(event)
                self._finish(event["delta"].get("stop_reason"))
            case "message_stop":
                self.finished = True
            case "message":  # a gateway that does not stream
                self._count(event)
                self._finish(event.get("stop_reason") or "end_turn")
                return "".join(self._start(index, block) for index, block in enumerate(event["content"]))
            case "error" | None:
                raise reported_fault(event)
        return ""

    def _start(self, index: int, block: Json) -> str:
        resumes = self._has_text and block["type"] == "text" and self._blocks.get(index - 1, {}).get("type") != "text"
        self._blocks[index] = block
        text = "".join(self._add(index, field, block[field]) for field in _DELTAS.values() if block.get(field))
        return f"\n\n{text}" if resumes else text

    def _add(self, index: int, field: str, piece: str) -> str:
        self._pieces[index, field].append(piece)
        if field == "thinking":
            self.reasoning.append(piece)
        if field != "text":
            return ""
        self._has_text = True
        return self._surrogates.feed(piece)

    def _count(self, message: Json) -> None:
        """Each report is a running total, and may leave out the counts that have not changed."""
        if isinstance(report := message.get("usage"), dict):
            self._report |= {name: count for name, count in report.items() if count is not None}
            self.usage = read_claude_usage(self._report)

    def _finish(self, reason: str | None) -> None:
        if reason == "refusal":
            raise ProviderFault(FaultKind.FILTERED, "the content filter ended the answer (refusal)")
        if reason == "schema_enforcement_failed":
            raise ProviderFault(FaultKind.REFUSED, "its reply did not match the schema")
        self.finished |= bool(reason)
        self.cut_short |= reason in ("max_tokens", "model_context_window_exceeded", "pause_turn")

    def entry(self, text: str) -> ModelEntry:
        """Blocks of other kinds, such as those of the tools that Anthropic runs itself, are passed over."""
        calls, kept = [], []
        for index, block in self._blocks.items():
            match block["type"]:
                case "tool_use":
                    calls.append(self._call(index, block))
                    kept.append(tool_use(calls[-1]))
                case "text" if (said := self._joined(index, "text")).strip():
                    kept.append({"type": "text", "text": fix_surrogates(said)})
                case "thinking":
                    kept.append(block | {field: self._joined(index, field) for field in ("thinking", "signature")})
                case "redacted_thinking":
                    kept.append(block)
        self.reasoning = [fix_surrogates("\n\n".join(block["thinking"] for block in kept if block.get("thinking")))]
        signatures = [block.get("signature") or block.get("data") for block in kept if "thinking" in block["type"]]
        if not (calls and signatures and all(signatures)):
            return ModelEntry(text, tuple(calls))
        signed = SignedReply(kept, self._prompt.fingerprint)
        return ModelEntry(text, tuple(calls), ProviderState(self._provider, signed))

    def _call(self, index: int, block: Json) -> Call:
        is_cut = self.cut_short and index == max(self._blocks)
        arguments = self._joined(index, "partial_json") or ("" if is_cut else block.get("input"))
        return read_call(block["id"], block["name"], arguments, is_cut)

    def _joined(self, index: int, field: str) -> str:
        return "".join(self._pieces[index, field])
