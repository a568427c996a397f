"""A model provider on loopback: OpenAI's two APIs and Anthropic's, scripted, and as strict as the real ones.

    async with model_standin([Use("calculate", expression="6 * 7"), "It is 42."]) as provider:
        settings = Settings(**provider.settings)

A script is a list of replies, or a function (sync or async) from `Asked` to a reply. A bare string is a `Say`.
The verifier's requests go to `verifier` instead, which by default supports every claim, and are listed in `checks`.
"""

import asyncio
import inspect
import itertools
import json
import re
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests.standins import claude
from tests.standins.loopback import serve
from tests.standins.schemas import schema_faults

KEY = "sk-standin-0123456789"


class Use:
    """A tool call; alone, a reply. `raw` is sent in place of the arguments' JSON."""

    def __init__(self, tool, /, raw=None, **arguments):
        self.tool, self.arguments = tool, json.dumps(arguments) if raw is None else raw


@dataclass
class Say:
    """Text in `chunks` pieces spread over `seconds`, then any calls."""

    text: str = ""
    calls: tuple | list = ()
    chunks: int = 3
    seconds: float = 0
    reasoning: str = ""
    # After the text: "stop", "length" or "content_filter";
    # or break off: "cut" drops the connection, "end" just ends, "stall" hangs.
    then: str = "stop"
    hold: asyncio.Event | None = None  # the stream waits for this after its first piece of text
    usage: tuple[int, int] | None = (100, 20)


@dataclass
class Fail:
    status: int = 500
    message: str = "The server had an error while processing your request."
    retry_after: float | str | None = None
    code: str | None = None


@dataclass
class Replay:
    """These very bytes, `size` at a time."""

    data: bytes
    status: int = 200
    content_type: str = "text/event-stream"
    size: int = 1 << 30


@dataclass
class Asked:
    """A request. `messages` has the shape of Chat Completions, whichever API was used."""

    api: str
    body: dict
    messages: list
    headers: dict = field(repr=False)
    abandoned: bool = False  # the client left before the reply ended

    def texts(self, role):
        return [_text(message.get("content")) for message in self.messages if message["role"] == role]

    @property
    def system(self):
        return "\n".join(self.texts("system"))

    @property
    def prompt(self):
        """The last user message, whole."""
        return self.texts("user")[-1]

    @property
    def question(self):
        """The first paragraph of the last user message."""
        return self.prompt.partition("\n\n")[0]

    @property
    def results(self):
        """The tool results since the last user message."""
        turn = itertools.takewhile(lambda message: message["role"] != "user", reversed(self.messages))
        return [message["content"] for message in turn if message["role"] == "tool"][::-1]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", ())]

    @property
    def may_call(self):
        return bool(self.tools) and self.body.get("tool_choice") not in ("none", {"type": "none"})

    @property
    def is_check(self):
        return self.tools == ["report_verdicts"]

    @property
    def claims(self):
        """In a check: the claims, in order."""
        listed = self.prompt.rpartition("Claims:\n<data>\n")[2].removesuffix("\n</data>")
        return re.split(r"(?m)^\d+\. ", listed + "\n")[1:]

    @property
    def sources(self):
        """In a check: each source's title and text, by number."""
        return {int(n): text for n, text in re.findall(r"(?ms)^\[(\d+)\] <data>\n(.*?)\n</data>", self.prompt)}

    @property
    def images(self):
        parts = [part for m in self.messages if isinstance(m.get("content"), list) for part in m["content"]]
        return [part["image_url"] for part in parts if "image_url" in part]


def verdicts(*each):
    """The verifier's reply. Each is a verdict's name, or a tuple of it with a source's number and a quotation."""
    rows = [(given,) if isinstance(given, str) else given for given in each]
    listed = [
        dict(zip(("claim", "verdict", "source", "quote"), (n, *row), strict=False)) for n, row in enumerate(rows, 1)
    ]
    return Use("report_verdicts", verdicts=listed)


def doubting(*words):
    """A verifier that finds no source for claims with one of these words, and quotes the cited source for the rest."""

    def verdict(claim, sources):
        if any(word in claim for word in words) or not sources:
            return "unsupported"
        number = next((int(n) for n in re.findall(r"\[(\d+)\]", claim) if int(n) in sources), max(sources))
        return "supported", number, sources[number].rpartition(": ")[2].rpartition("\n")[2]

    return lambda asked: verdicts(*(verdict(claim, asked.sources) for claim in asked.claims))


class ModelStandin:
    def __init__(self, script, api, key, like="", server=None):
        self.like, self.server = like, server
        self.cache = None  # with a `claude.PromptCache`, the Messages API reports what that holds
        self.lookups = []  # each GET request
        self.script, self.api, self.key = script, api, key
        self.url = ""
        self.verifier = doubting()
        self.requests, self.checks = [], []
        self.refusals = []  # why each ill-formed request was refused
        self._ids = itertools.count(1)

    @property
    def settings(self):
        """Arguments for `Settings`."""
        if self.api == "messages":
            address = self.url.removesuffix("/v1")
            return {"anthropic_base_url": address, "anthropic_api_key": self.key, "anthropic_model": "standin"}
        return {
            "openai_base_url": self.url,
            "openai_api_key": self.key,
            "openai_model": "standin",
            "model_api": self.api,
        }

    @property
    def env(self):
        """The same, for a process."""
        names = {"model_api": "FOOTNOTE_MODEL_API"}
        return {names.get(name, name.upper()): value or "" for name, value in self.settings.items()}

    async def look_up(self, request):
        self.lookups.append(request)
        return self.server.report(request) if self.server else web.Response(status=404)

    async def handle(self, request):
        api = {"responses": "responses", "messages": "messages"}.get(request.path.rpartition("/")[2], "chat")
        sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.key and sent != self.key:
            return _failure(Fail(401, f"Incorrect API key provided: {sent}.", code="invalid_api_key"), api)
        body = await request.json()
        convert = {"responses": _as_messages, "messages": claude.as_messages}.get(api, lambda body: body["messages"])
        asked = Asked(api, body, convert(body), request.headers)
        (self.checks if asked.is_check else self.requests).append(asked)
        if fault := next(_faults(asked, self.like), None):
            self.refusals.append(fault)
            return _failure(Fail(400, fault), api)
        try:
            return await self._send(request, asked, await self._reply(asked))
        except (asyncio.CancelledError, ConnectionError):
            asked.abandoned = True
            raise asyncio.CancelledError from None

    async def _reply(self, asked):
        if callable(script := self.verifier if asked.is_check else self.script):
            reply = script(asked)
            reply = await reply if inspect.isawaitable(reply) else reply
        else:
            reply = script.pop(0) if script else Fail(400, "The stand-in's script has run out.")
        reply = Say(reply) if isinstance(reply, str) else Say(calls=[reply]) if isinstance(reply, Use) else reply
        if not (self.server and isinstance(reply, Say)):
            return reply
        if (read := self.server.read(asked)) is None:
            return Fail(400, f"This model's maximum context length is {self.server.window} tokens.")
        return replace(reply, usage=(read, 20))

    async def _send(self, request, asked, reply):
        if self.like == "groq" and getattr(reply, "calls", None) and not asked.may_call:
            reply = Fail(400, "Tool choice is none, but model called a tool", code="tool_use_failed")
        if isinstance(reply, Fail):
            return _failure(reply, asked.api)
        if isinstance(reply, Replay):
            response = web.StreamResponse(status=reply.status, headers={"Content-Type": reply.content_type})
            await response.prepare(request)
            for start in range(0, len(reply.data), reply.size):
                await response.write(reply.data[start : start + reply.size])
                await asyncio.sleep(0)
            return response
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        ids = [f"call_{next(self._ids)}" for _ in range(len(reply.calls) + 1)]
        if asked.api == "messages":
            opening, piece, closing = claude.frames(reply, ids, asked.body, self.cache)
        else:
            opening, piece, closing = (_responses_frames if asked.api == "responses" else _chat_frames)(reply, ids)
        await response.write(opening)
        await _write_text(response, reply, piece)
        if reply.then == "stall":
            await asyncio.Event().wait()
        elif reply.then == "cut":
            await asyncio.sleep(0.05)  # or the client may meet the error before it has read the text
            request.transport.close()
        elif reply.then != "end":
            await response.write(closing)
        return response


@asynccontextmanager
async def model_standin(script=(), *, api="chat", key=KEY, like="", server=None, tls=None):
    """`api` is the one that `.settings` and `.env` choose. With `key=None`, any key or none will do.

    `like` adds what one provider alone demands: "deepseek" or "groq". "llama.cpp" takes any schema.
    `server` is a `LocalServer`, which gives the model a window.
    """
    standin = ModelStandin(script if callable(script) else list(script), api, key, like, server)
    app = web.Application(client_max_size=64 << 20)
    app.add_routes([web.post(f"/v1/{path}", standin.handle) for path in ("chat/completions", "responses", "messages")])
    app.add_routes([web.get(path, standin.look_up) for path in ("/api/ps", "/props", "/v1/models")])
    async with serve(app, tls) as address:
        standin.url = f"{address}/v1"
        yield standin


async def _write_text(response, say, piece):
    count = min(say.chunks, len(say.text))
    pieces = [piece(say.text[len(say.text) * i // count : len(say.text) * (i + 1) // count]) for i in range(count)]
    if not (say.seconds or say.hold):
        pieces = [b"".join(pieces)]
    clock = asyncio.get_running_loop().time
    start = clock()
    for number, data in enumerate(pieces, 1):
        await response.write(data)
        if say.hold:
            await say.hold.wait()
        if (wait := start + say.seconds * number / len(pieces) - clock()) > 0:
            await asyncio.sleep(wait)


def _failure(fail, api):
    headers = {} if fail.retry_after is None else {"Retry-After": str(fail.retry_after)}
    error = {"message": fail.message, "type": "invalid_request_error", "param": None, "code": fail.code}
    body = claude.error_body(fail.status, fail.message) if api == "messages" else {"error": error}
    return web.json_response(body, status=fail.status, headers=headers)


def _text(content):
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


def _as_messages(body):
    messages = [{"role": "system", "content": body.get("instructions", "")}]
    for item in body["input"]:
        if item.get("type") == "function_call":
            if messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            call = {"id": item["call_id"], "function": {"name": item["name"], "arguments": item["arguments"]}}
            messages[-1].setdefault("tool_calls", []).append(call)
        elif item.get("type") == "function_call_output":
            messages.append({"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]})
        elif "role" in item:
            messages.append({"role": item["role"], "content": item["content"]})
    return messages


def _providers_faults(asked, like):
    body = asked.body
    if "id_slot" not in body and like != "llama.cpp":  # llama.cpp takes any schema
        yield from schema_faults([tool.get("function", tool) for tool in body.get("tools", ())])
    said = [message for message in asked.messages if message["role"] == "assistant"]
    if like == "deepseek" and asked.tools and not all(message.get("reasoning_content") for message in said):
        yield "The `reasoning_content` in the thinking mode must be passed back to the API."
    if like == "groq" and any("reasoning_content" in message for message in said):
        yield "'messages.2' : for 'role:assistant' property 'reasoning_content' is unsupported"


def _faults(asked, like):
    body = asked.body
    yield from claude.faults(body, asked.headers) if asked.api == "messages" else _providers_faults(asked, like)
    if not body.get("model") or body.get("stream") is not True:
        yield "A model and stream=true are required."
    if body.get("tools") == [] or ("tool_choice" in body and not body.get("tools")):
        yield "'tools' may not be empty, and 'tool_choice' is only allowed when 'tools' are specified."
    if not all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in asked.tools):
        yield "Invalid tool name: it does not match the pattern '^[a-zA-Z0-9_-]+$'."
    unsupported = set() if asked.api == "messages" else body.keys() & {"temperature", "top_p", "max_tokens"}
    yield from (f"Unsupported parameter: '{name}'." for name in unsupported)
    if asked.api == "responses":
        if body.get("store") is not False:
            yield "store must be false, or the provider keeps the chat."
        for item, following in itertools.pairwise([*body["input"], {}]):
            if item.get("type") == "reasoning" and not (item.get("encrypted_content") and following.get("id")):
                yield f"Item '{item['id']}' of type 'reasoning' was provided without its required following item."
    yield from _order_faults(asked.messages)


def _order_faults(messages):
    waiting = []
    for message in [*messages, {"role": "end", "content": ""}]:
        if message["role"] == "tool":
            if message["tool_call_id"] not in waiting:
                yield "A message with role 'tool' must be a response to a preceding message with 'tool_calls'."
            waiting.remove(message["tool_call_id"])
            continue
        if waiting:
            yield f"An assistant message with 'tool_calls' must be followed by tool messages for: {waiting}."
        calls = message.get("tool_calls", ())
        waiting = [call["id"] for call in calls]
        if not all(waiting) or len(set(waiting)) < len(waiting) or calls == []:
            yield "'tool_calls' may not be empty, and each needs an id of its own."
        if message.get("content") is None and not calls:
            yield "Invalid value for 'content': expected a string, got null."
        for call in calls:
            try:
                json.loads(call["function"]["arguments"])
            except (ValueError, TypeError):
                yield "Failed to parse tool call arguments as JSON."


def _data(**event):
    return b"data: %b\n\n" % json.dumps(event, ensure_ascii=False).encode()


def _chat_frames(say, ids):
    def chunk(finish=None, **delta):
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return _data(id="chatcmpl-1", object="chat.completion.chunk", created=1, model="standin", choices=[choice])

    opening = chunk(role="assistant", content="") + (chunk(reasoning_content=say.reasoning) if say.reasoning else b"")
    closing = b""
    for index, call in enumerate(say.calls):
        function = {"name": call.tool, "arguments": call.arguments[:4]}
        closing += chunk(tool_calls=[{"index": index, "id": ids[index], "type": "function", "function": function}])
        closing += chunk(tool_calls=[{"index": index, "function": {"arguments": call.arguments[4:]}}])
    closing += chunk("tool_calls" if say.calls and say.then == "stop" else say.then)
    if say.usage:
        usage = {"prompt_tokens": say.usage[0], "completion_tokens": say.usage[1], "total_tokens": sum(say.usage)}
        closing += _data(
            id="chatcmpl-1", object="chat.completion.chunk", created=1, model="standin", choices=[], usage=usage
        )
    before, after = chunk(content="@").split(b'"@"')
    return opening, lambda text: before + json.dumps(text).encode() + after, closing + b"data: [DONE]\n\n"


def _responses_frames(say, ids):
    def event(kind, **fields):
        return f"event: response.{kind}\n".encode() + _data(type=f"response.{kind}", **fields)

    opening, items = event("created", response={"id": "resp_1", "status": "in_progress", "output": []}), []
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        items.append({"id": f"rs_{ids[-1]}", "type": "reasoning", "summary": summary, "encrypted_content": "sealed"})
    if say.text:
        phase = "commentary" if say.calls else "final_answer"
        message = {"id": f"msg_{ids[-1]}", "type": "message", "role": "assistant", "phase": phase}
        opening += event("output_item.added", item={**message, "content": []})
        items.append({**message, "content": [{"type": "output_text", "text": say.text, "annotations": []}]})
    for call, name in zip(say.calls, ids, strict=False):
        items.append(
            {
                "id": f"fc_{name}",
                "type": "function_call",
                "call_id": name,
                "name": call.tool,
                "arguments": call.arguments,
            }
        )
    usage = say.usage and {"input_tokens": say.usage[0], "output_tokens": say.usage[1]}
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(say.then)
    status, why = ("incomplete", {"reason": reason}) if reason else ("completed", None)
    closing = b"".join(event("output_item.done", item=item) for item in items)
    closing += event(status, response={"status": status, "output": items, "usage": usage, "incomplete_details": why})
    before, after = event("output_text.delta", item_id=f"msg_{ids[-1]}", delta="@").split(b'"@"')
    return opening, lambda text: before + json.dumps(text).encode() + after, closing
