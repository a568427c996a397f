"""`BuiltinModel` starts llama.cpp's server in a child process, and calls it with the same client as any provider."""

import asyncio
import json
import secrets
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import asdict
from typing import Self

from agent_core.conversation import AnswerText, Retraction
from agent_core.models.builtin.checkpoints import SMOLLM3, Checkpoint
from agent_core.models.builtin.prompt_cache import SLOT, PromptCache
from agent_core.models.endpoint import Endpoint
from agent_core.models.profile import BUILTIN_PROFILE
from agent_core.models.protocol import Completion, ContextOverflow, ModelError, Request, ToolSpec
from agent_core.models.providers import Provider
from agent_core.models.retry import RetryingModel, without_pictures
from agent_core.models.wire import Exchange, Json
from agent_core.offload import in_background
from agent_core.settings import Settings, SetupError

MAX_TOKENS = 400
# Requests with no tools use a separate llama.cpp slot, so that they never evict the cached system prompt and tools.
_PLAIN_SLOT = SLOT + 1
_VERIFIER_SLOT = SLOT + 2  # so that they do not evict the verifier's examples either
_MEMORY_ADVICE = "It needs 3 GB of memory. Free some, or set OPENAI_API_KEY to use a provider's model."


class _LlamaEndpoint(Endpoint):
    def body(self, exchange: Exchange, request: Request) -> Json:
        body = exchange.body() | {"max_tokens": MAX_TOKENS, "id_slot": SLOT if request.tools else _PLAIN_SLOT}
        if request.tools and not request.may_call:
            body["grammar"] = "root ::= [^<]+"  # otherwise it may write a <call> as text
        if request.wants_odds:
            body |= {"id_slot": _VERIFIER_SLOT, "max_tokens": 1, "logprobs": True, "top_logprobs": 10}
        return body


class BuiltinModel:
    profile = BUILTIN_PROFILE

    def __init__(self, settings: Settings, checkpoint: Checkpoint) -> None:
        self.name = checkpoint.name
        # On a slow machine, the server sends nothing for minutes while it reads a long prompt.
        self._settings = settings.model_copy(update={"stall_seconds": 3600})
        self._checkpoint, self._folder = checkpoint, settings.model_dir.absolute()
        self._process: asyncio.subprocess.Process | None = None
        self._endpoint: Endpoint | None = None
        self._prompt_cache = PromptCache(self._folder, checkpoint.name)
        self._busy = asyncio.Lock()
        self._warming: set[asyncio.Task[None]] = set()

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings, checkpoint: Checkpoint = SMOLLM3) -> AsyncIterator[Self]:
        model = cls(settings, checkpoint)
        try:
            await model._running()
            yield model
        finally:
            for task in model._warming:
                task.cancel()
            await asyncio.gather(*model._warming, return_exceptions=True)
            await model._stop()

    def warm_up(self, system: str, tools: Sequence[ToolSpec]) -> None:
        async def warm() -> None:
            async with self._busy:
                with suppress(SetupError):  # the first question will report it
                    await self._prompt_cache.load(await self._running(), system, tools)

        task = in_background(warm())
        self._warming.add(task)
        task.add_done_callback(self._warming.discard)

    async def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        async with self._busy:
            try:
                endpoint = await self._running()
                await self._prompt_cache.load(endpoint, request.system, request.tools)
                async with aclosing(RetryingModel([endpoint]).stream(without_pictures(request))) as events:
                    async for event in events:
                        yield event
            except ContextOverflow:
                raise
            except (ModelError, SetupError) as error:
                fix = f"The built-in model failed. {_MEMORY_ADVICE}" if isinstance(error, ModelError) else str(error)
                raise ModelError("The built-in model failed to answer, so please try again.", fix) from None

    async def _running(self) -> Endpoint:
        """The server's endpoint, once the server has been started if it is not running."""
        if self._endpoint and self._process and self._process.returncode is None:
            return self._endpoint
        await self._stop()
        pipe, key = asyncio.subprocess.PIPE, secrets.token_urlsafe()
        # In a session of its own it does not get the terminal's Ctrl-C, which is meant to stop one answer.
        self._process = process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-m", f"{__package__}.server", stdin=pipe, stdout=pipe, start_new_session=True
        )
        assert process.stdin and process.stdout
        order = {"checkpoint": asdict(self._checkpoint), "folder": str(self._folder), "key": key}
        process.stdin.write(json.dumps(order).encode() + b"\n")
        reply = json.loads(await process.stdout.readline() or "{}")
        if "address" not in reply:
            raise SetupError(reply.get("error") or f"The built-in model crashed as it started. {_MEMORY_ADVICE}")
        provider = Provider(self.name, f"{reply['address']}/v1", key, enforces_schema=True)
        self._endpoint = _LlamaEndpoint(provider, self._settings, builtin=True)
        return self._endpoint

    async def _stop(self) -> None:
        process, endpoint = self._process, self._endpoint
        self._process = self._endpoint = None
        if process:
            assert process.stdin
            process.stdin.close()
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        if endpoint:
            await endpoint.close()
