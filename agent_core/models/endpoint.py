"""`Endpoint` makes one streaming request to one provider. Retries and the fallback model are in retry.py.

It reads the SDK's raw response, since parsing into the SDK's typed chunks would double a turn's CPU time.
"""

import json
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from dataclasses import replace
from types import MappingProxyType
from weakref import WeakSet

import httpx2

from agent_core.conversation import AnswerText, Retraction
from agent_core.models.chat_completions import ChatExchange, new_call_id
from agent_core.models.claude_messages import MessagesExchange
from agent_core.models.clients import Client, ConnectionFault, pause_reading
from agent_core.models.errors import FaultKind, ProviderFault
from agent_core.models.protocol import Completion, ModelEntry, Request
from agent_core.models.providers import Provider
from agent_core.models.quirks import Quirk, quirks_for
from agent_core.models.responses import ResponsesExchange
from agent_core.models.thinking import ThinkFilter
from agent_core.models.token_estimates import estimate, text_of
from agent_core.models.wire import ApiExchange, Json, ServerSentEventParser, read_call
from agent_core.settings import Settings

_EXCHANGES: Mapping[str, type[ApiExchange]] = MappingProxyType(
    {"chat": ChatExchange, "responses": ResponsesExchange, "messages": MessagesExchange}
)
_CAUSE_CHARS = 400
_SHORTEST_PAUSE = 0.02  # seconds; a shorter one costs more than it saves
_FULL_READ = 8_192  # bytes; after so many, more are likely to be waiting
_MID_STREAM = (FaultKind.STALLED, FaultKind.BAD_CALL)  # the model had begun, even if nothing of it arrived


class Endpoint:
    def __init__(self, provider: Provider, settings: Settings, builtin: bool = False) -> None:
        self.provider = provider
        self._settings = settings
        self.client = Client(provider, settings.stall_seconds, builtin)
        self._exchange_type = _EXCHANGES[provider.api]
        self._thinks_unopened = False
        self._quirks: dict[str, Quirk] = {}
        self._streams = 0
        self._accepted: WeakSet[ApiExchange] = WeakSet()  # requests whose stream began; a refused one is not billed

    async def close(self) -> None:
        await self.client.close()

    def cause(self, fault: ProviderFault) -> str:
        """A fault's cause for the log. It quotes the provider only if FOOTNOTE_LOG_TEXT is on."""
        if self._settings.log_text or not fault.quoted:
            return self.quote(fault)
        return f"{fault.cause}; FOOTNOTE_LOG_TEXT=on shows its own words"

    def quote(self, fault: ProviderFault) -> str:
        """The provider's own words, without secrets. They may repeat any part of the request."""
        return " ".join(self._settings.redact(str(fault)).split())[:_CAUSE_CHARS]

    def body(self, exchange: ApiExchange, request: Request) -> Json:
        body = exchange.body()
        for quirk in self._quirks.values():
            quirk(body)
        return body

    async def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        """Yield at most one `AnswerText` for each network read, then the `Completion`. Raises `ProviderFault`."""
        exchange, thoughts = self._exchange_type(self.provider, request), ThinkFilter(self._thinks_unopened)
        wasted = True
        try:
            async with aclosing(self._pieces(exchange, thoughts, request)) as pieces:
                async for piece in pieces:
                    wasted = not isinstance(piece, Completion)
                    yield piece
        except ProviderFault as fault:
            wasted = exchange in self._accepted or fault.kind in _MID_STREAM
            raise
        finally:
            if wasted:
                guess = estimate(request, *thoughts.answer, *thoughts.thinking, *exchange.reasoning)
                usage = exchange.usage if exchange.usage and exchange.usage.input_tokens else guess
                usage = replace(usage, output_tokens=max(usage.output_tokens, guess.output_tokens))  # it may be partial
                request.on_waste(self.provider.model, usage)

    async def _pieces(
        self, exchange: ApiExchange, thoughts: ThinkFilter, request: Request
    ) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        try:
            async with aclosing(self._texts(exchange, request)) as texts:
                async for text in texts:
                    text = thoughts.feed(text.encode(errors="replace").decode())  # JSON allows lone surrogates
                    if thoughts.retracted:
                        thoughts.retracted = False
                        yield Retraction()
                    if text:
                        yield AnswerText(text)
            text = thoughts.feed("", last=True)
            with self.client.as_faults():
                entry = exchange.entry("".join(thoughts.answer))
        except ProviderFault as fault:
            text, entry = "", self._failed_call(fault, request, "".join(thoughts.answer))
        if thoughts.retracted:
            yield Retraction()
        if text:
            yield AnswerText(text)
        if thoughts.answer or thoughts.unopened:
            self._thinks_unopened = thoughts.unopened
        reasoning = "".join(exchange.reasoning + thoughts.thinking).strip()
        usage = (
            exchange.usage if exchange.usage and exchange.usage.tokens else estimate(request, text_of(entry), reasoning)
        )
        yield Completion(entry, reasoning, usage, self.provider.model, exchange.cut_short, exchange.odds)

    async def _texts(self, exchange: ApiExchange, request: Request) -> AsyncGenerator[str]:
        response, events = await self._post(exchange, request), ServerSentEventParser()
        self._streams += 1
        began = time.monotonic()
        try:
            with self.client.as_faults():
                media_type = response.headers.get("content-type", "")
                if "html" in media_type:
                    raise ProviderFault(FaultKind.MISSING, "its address gave a web page, not an API's reply")
                if "json" in media_type:  # some gateways do not stream, or send an error with a 200
                    yield exchange.read(json.loads(await response.aread()))
                    return
                self._accepted.add(exchange)
                # Reading on after [DONE] frees the connection for the next request.
                async for data in response.aiter_bytes():
                    if text := "".join(map(exchange.read, events.feed(data))):
                        yield text
                    pause = _pause(time.monotonic() - began, self._streams)
                    if pause > _SHORTEST_PAUSE and len(data) < _FULL_READ and not (exchange.finished or events.done):
                        await pause_reading(response, pause)
                yield "".join(map(exchange.read, events.feed(b"\n")))
        except ConnectionFault:
            if not (exchange.finished or events.done):
                raise
        finally:
            self._streams -= 1
            await response.aclose()
        # A complete stream may lack a finish reason, or lack [DONE], but never both.
        if not (exchange.finished or events.done):
            raise ProviderFault(FaultKind.DOWN, "the stream ended in mid-answer")

    async def _post(self, exchange: ApiExchange, request: Request) -> httpx2.Response:
        body, tried = self.body(exchange, request), set(self._quirks)
        try:
            with self.client.as_faults():
                return await self.client.post(exchange.path, json.dumps(body).encode())
        except ProviderFault as fault:
            named = quirks_for(self.provider.api, str(fault))
            if not (named.keys() - tried and fault.kind is FaultKind.REFUSED):
                raise
        self._quirks |= named
        return await self._post(exchange, request)

    def _failed_call(self, fault: ProviderFault, request: Request, text: str) -> ModelEntry:
        """Groq reports a malformed tool call as an error. Return it as a faulty call, so the model can correct it."""
        if fault.kind is FaultKind.BAD_CALL and request.may_call:
            with suppress(ValueError, LookupError, TypeError):
                call = read_call(new_call_id(), str(json.loads(fault.attempted_call)["name"]), None)
                return ModelEntry(text, (replace(call, fault=self.quote(fault)),))
        raise fault


def _pause(age: float, streams: int) -> float:
    """The seconds between two reads of a stream. Reading each token by itself would be most of a turn's CPU time.

    The end of a reply may be seen this late. On a quiet worker the pause is therefore too short to notice, even in a
    terminal or for a reply that comes at once. Under load it grows, since a draft changes only once a second anyway.
    """
    return max(min(age / 3, 0.05), min((streams - 5) / 400, 0.3))
