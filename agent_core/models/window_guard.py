"""`WindowGuard` keeps each request inside its model's context window, and notices a server that drops part of one.

Ollama drops what does not fit and answers as usual. Two signs give that away: the window that it reports once the model
is loaded, and a count of input tokens that is far below what was sent.
"""

import logging
import math
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import replace

from agent_core.conversation import AnswerText, Retraction, Usage
from agent_core.models.catalog import is_hosted
from agent_core.models.endpoint import Endpoint
from agent_core.models.errors import FaultKind, ProviderFault
from agent_core.models.profile import ASSUMED, Window
from agent_core.models.protocol import Completion, Pieces, Request
from agent_core.models.token_estimates import fewest_tokens, input_tokens_at
from agent_core.models.windows import OLLAMA, listed_window, served_window

log = logging.getLogger(__name__)


RECHECK_SECONDS = 60  # Ollama may be restarted, or load the model again, with another window
GUESS_SECONDS = 600  # how long a window holds that was only inferred from a count
_LEAST_COUNT = 512  # no window is smaller, so a lower count is a placeholder or leaves out cached tokens
_FAR_BELOW = 0.8  # of the fewest tokens that the request can have had


class WindowGuard:
    def __init__(self, endpoint: Endpoint, send: Callable[[Request], Pieces]) -> None:
        self.served: Window | None = None  # what the server last reported
        self.has_truncated = False
        self.endpoint, self._provider, self._send = endpoint, endpoint.provider, send
        tokens, variable = self._provider.context_tokens, self._provider.context_variable
        self._given = Window(tokens, f"set in {variable}") if tokens else None
        self._listed = listed_window(self._provider)
        self._is_local = not is_hosted(self._provider)
        self._ask_again_at = 0.0
        self._learned, self._learned_until = ASSUMED, 0.0
        self._most_read = 0  # the longest input that the server is known to have read whole
        self._omits_cached = False  # its count leaves out cached tokens without saying so, and so proves nothing

    @property
    def window(self) -> Window:
        if time.monotonic() < self._learned_until:
            return self._learned
        return self._given or self.served or self._listed or ASSUMED

    @property
    def is_unconfirmed(self) -> bool:
        """Whether this may be a local server with a smaller window than it is taken to have."""
        return self._is_local and not (self.served or self._listed or self.has_truncated)

    async def open(self) -> None:
        """Ask a local server for its window. If it does not say yet, it is asked again after its first reply."""
        if self._is_local and not self._given:
            await self._ask_server()
            if not self.served:
                self._ask_again_at = 0

    async def stream(self, request: Request) -> Pieces:
        """Raises a `ProviderFault` of the kind OVERFLOW before sending, or TRUNCATED in place of the `Completion`."""
        window, tokens = self.window, input_tokens_at(self._provider.model, request)
        if self._tokens_that_count(request, tokens) > window.input_tokens:
            cause = f"about {tokens:,} tokens and a reply do not fit its window of {window.tokens:,} ({window.origin})"
            raise ProviderFault(FaultKind.OVERFLOW, cause)
        request, suspect = replace(request, reply_room=window.tokens - tokens), None
        while True:
            shown = False
            async with aclosing(self._send(request)) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Completion):
                        completion = piece
                    else:
                        shown = isinstance(piece, AnswerText)
                        yield piece
            is_sound = False
            try:
                is_sound = await self._was_read_whole(request, tokens, completion.usage, suspect)
            finally:
                if not is_sound:
                    request.on_waste(completion.model, completion.usage)
            if is_sound:
                yield completion
                return
            suspect = completion.usage
            if shown:
                yield Retraction()

    def _tokens_that_count(self, request: Request, tokens: int) -> int:
        """The team's own tools cannot be shortened, so a window that is only assumed must not refuse them."""
        if self.window is not ASSUMED or not any(tool.extension for tool in request.tools):
            return tokens
        built_in = [tool for tool in request.tools if not tool.extension]
        return input_tokens_at(self._provider.model, replace(request, tools=built_in))

    async def _was_read_whole(self, request: Request, tokens: int, usage: Usage, suspect: Usage | None) -> bool:
        """False if only asking again can tell. `suspect` is then this usage, and the second try settles it.

        A low count may only leave out what was cached. If so it falls further on a second try, when all is cached,
        whereas a server that truncates gives the same count again.
        """
        # The cached tokens are added in case the count leaves them out. If they are all of it, it certainly does.
        count = usage.input_tokens if suspect else usage.input_tokens + usage.cached_tokens
        is_telling = not self._omits_cached and (suspect or usage.cached_tokens < usage.input_tokens)
        is_low = is_telling and _is_far_below(count, request, tokens)
        if self._is_local and (is_low or time.monotonic() >= self._ask_again_at):
            await self._ask_server()
        if self.served and self.served.origin == OLLAMA and tokens > self.served.tokens:
            raise self._truncated(self.served, math.inf, tokens)
        if suspect and usage.input_tokens < suspect.input_tokens * _FAR_BELOW:
            self._omits_cached = True
        elif suspect and is_low:
            read = max(usage.input_tokens, self._most_read if self._most_read < fewest_tokens(request) else 0)
            raise self._truncated(Window(read, "the most that the server was seen to read"), GUESS_SECONDS, tokens)
        elif is_low:
            return False
        self._most_read = max(self._most_read, usage.input_tokens)
        return True

    async def _ask_server(self) -> None:
        if (found := await served_window(self._provider, self.endpoint.client)) and found != self.served:
            self.served, self._learned_until = found, 0
        is_ollama = self.served and self.served.origin == OLLAMA
        self._ask_again_at = time.monotonic() + RECHECK_SECONDS if is_ollama else math.inf

    def _truncated(self, window: Window, seconds: float, tokens: int) -> ProviderFault:
        self._learned, self._learned_until, self.has_truncated = window, time.monotonic() + seconds, True
        cause = (
            f"it silently dropped part of about {tokens:,} tokens. Its window is {window.tokens:,} ({window.origin})"
        )
        fault = ProviderFault(FaultKind.TRUNCATED, cause)
        log.warning("The model %s gave no sound answer: %s", self._provider.model, fault.advice(self._provider, cause))
        return fault


def _is_far_below(count: int, request: Request, tokens: int) -> bool:
    """Whether a count is too low for the whole request. Its estimate, `tokens`, usually settles that quickly."""
    return _LEAST_COUNT <= count < tokens * _FAR_BELOW and count < fewest_tokens(request) * _FAR_BELOW
