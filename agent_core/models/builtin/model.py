"""`BuiltinModel` starts llama.cpp's server in a child process, and calls it with the same client as any provider."""

import asyncio
import json
import secrets
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Self

from agent_core.conversation import AnswerText, Retraction
from agent_core.models.builtin.checkpoints import SMOLLM3, Checkpoint
from agent_core.models.builtin.prompt import SMALL_PROMPT, Prompt, Turn, prompt_for
from agent_core.models.builtin.prompt_cache import PromptCache
from agent_core.models.builtin.steps import Generation, GuidedReply
from agent_core.models.endpoint import Endpoint
from agent_core.models.profile import BUILTIN_PROFILE
from agent_core.models.protocol import Completion, ContextOverflow, ModelError, Request, ToolSpec
from agent_core.models.providers import Provider
from agent_core.models.retry import RetryingModel, without_pictures
from agent_core.models.wire import ApiExchange, Json
from agent_core.offload import in_background
from agent_core.settings import Settings, SetupError

MAX_TOKENS = 400
# llama.cpp keeps the last prompt of each slot, so the agent's thread outlasts the other requests between its turns.
_AGENT_SLOT, _EXAMPLES_SLOT, _PLAIN_SLOT = range(3)
_MEMORY_ADVICE = "It needs 3 GB of memory. Free some, or set OPENAI_API_KEY to use a provider's model."


@dataclass(frozen=True, slots=True)
class _LlamaRequest(Request):
    fields: Json = field(default_factory=dict)  # they replace those of the usual body


class _LlamaEndpoint(Endpoint):
    def body(self, exchange: ApiExchange, request: Request) -> Json:
        assert isinstance(request, _LlamaRequest)
        return exchange.body() | request.fields


class BuiltinModel:
    profile = BUILTIN_PROFILE

    def __init__(self, settings: Settings, checkpoint: Checkpoint) -> None:
        self.name = checkpoint.name
        # On a slow machine, the server sends nothing for minutes while it reads a long prompt.
        self._settings = settings.model_copy(update={"stall_seconds": 3600})
        self._checkpoint, self._folder = checkpoint, settings.model_dir.absolute()
        self._process: asyncio.subprocess.Process | None = None
        self._endpoint: Endpoint | None = None
        self._prompt_cache: PromptCache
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
                    await self._running()
                    await self._load(prompt_for(Request(system, (), 0, tools)))

        task = in_background(warm())
        self._warming.add(task)
        task.add_done_callback(self._warming.discard)

    async def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        async with self._busy:
            try:
                request = without_pictures(request)
                generate = partial(self._generate, request)
                if request.tools:
                    reply = GuidedReply(request, generate).stream()
                else:
                    reply = generate(Generation(prompt_for(request), wants_odds=request.wants_odds))
                async with aclosing(reply) as events:
                    async for event in events:
                        yield event
            except ContextOverflow:
                raise
            except (ModelError, SetupError) as error:
                fix = f"The built-in model failed. {_MEMORY_ADVICE}" if isinstance(error, ModelError) else str(error)
                raise ModelError("The built-in model failed to answer, so please try again.", fix) from None

    async def _generate(
        self, request: Request, generation: Generation
    ) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        endpoint, prompt = await self._running(), generation.prompt
        fields: Json = {"messages": _messages(prompt.fixed + prompt.rest), "max_tokens": MAX_TOKENS}
        fields |= {"id_slot": await self._load(prompt), "stop": generation.stops}
        if generation.grammar:
            fields["grammar"] = generation.grammar
        if generation.wants_odds:
            fields |= {"max_tokens": 1, "logprobs": True, "top_logprobs": 10}
        sent = _LlamaRequest(
            request.system,
            request.entries,
            request.deadline,
            schema=request.schema,
            wants_odds=generation.wants_odds,
            on_waste=request.on_waste,
            fields=fields,
        )
        async with aclosing(RetryingModel([endpoint]).stream(sent)) as events:
            async for event in events:
                yield event

    async def _load(self, prompt: Prompt) -> int:
        """Put a prompt's fixed part in its slot, and return the slot."""
        if ("system", SMALL_PROMPT) in prompt.fixed:
            slot = _AGENT_SLOT
        else:
            slot = _EXAMPLES_SLOT if prompt.fixed else _PLAIN_SLOT
        await self._prompt_cache.load(slot, _messages(prompt.fixed))
        return slot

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
        self._prompt_cache = PromptCache(provider, self._folder)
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


def _messages(turns: Sequence[Turn]) -> list[Json]:
    return [{"role": role, "content": text} for role, text in turns]
