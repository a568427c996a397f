"""Saves llama.cpp's KV cache for a prompt's prefix (system prompt and tools) to disk. Computing it takes minutes."""

import hashlib
import logging
import operator
import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import aiohttp

from agent_core.models.builtin.progress import print_status
from agent_core.models.builtin.server import TEMPLATE
from agent_core.models.chat_completions import ChatExchange
from agent_core.models.endpoint import Endpoint
from agent_core.models.protocol import Request, ToolSpec, UserEntry
from agent_core.models.wire import Json

log = logging.getLogger(__name__)

SLOT = 0
MOST_SAVED = 4  # each is over 100 MB
_QUICK_BYTES = 1_000  # this much uncached prompt is read quickly enough to need no notice


class PromptCache:
    def __init__(self, folder: Path, model: str) -> None:
        self._folder, self._model = folder, model
        self._template = TEMPLATE.read_bytes()
        self._loaded: tuple[Endpoint, Path] | None = None

    async def load(self, endpoint: Endpoint, system: str, tools: Sequence[ToolSpec]) -> None:
        """Restore this prefix into the server, or compute and save it. A failure only slows the next request."""
        digest = hashlib.sha256(self._template + repr((system, list(tools))).encode()).hexdigest()[:16]
        path = self._folder / f"{self._model}-{digest}.prefix"
        if not tools or self._loaded == (endpoint, path):
            return
        self._loaded = None
        provider = endpoint.provider
        address = provider.url.removesuffix("/v1")
        headers = {"Authorization": f"Bearer {provider.key}", "Connection": "close"}
        try:
            async with aiohttp.ClientSession(address, headers=headers, timeout=aiohttp.ClientTimeout()) as server:
                if path.exists() and await _slot(server, "restore", path):
                    path.touch()  # the least recently used file is deleted first
                else:
                    request = Request(system, [UserEntry("hi")], 0, tools)
                    await self._make(server, endpoint.body(ChatExchange(provider, request), request), path)
        except (aiohttp.ClientError, OSError) as error:
            log.warning("The built-in model's prompt could not be kept in %s: %s", self._folder, error)
        self._loaded = (endpoint, path)

    async def _make(self, server: aiohttp.ClientSession, body: Json, path: Path) -> None:
        async with server.post("/apply-template", json=body, raise_for_status=True) as reply:
            prompt = (await reply.json())["prompt"].encode()
        saved = sorted(self._folder.glob(f"{self._model}-*.prefix"), key=os.path.getmtime, reverse=True)
        shared = {old: _shared(old, prompt) for old in saved}
        if len(prompt) - max(shared.values(), default=0) > _QUICK_BYTES:
            print_status(
                "The built-in model is reading its instructions, once. The first answer will take a few minutes."
            )
        if saved:  # the server keeps as much of an older prefix as still matches
            await _slot(server, "restore", max(saved, key=shared.__getitem__))
        async with server.post("/v1/chat/completions", json=body | {"max_tokens": 1}, raise_for_status=True) as reply:
            await reply.read()
        # Another process may be loading the file, so write it under another name and rename it.
        draft = path.with_suffix(f".{os.getpid()}.prefix")
        try:
            if await _slot(server, "save", draft):
                path.with_suffix(".txt").write_bytes(prompt)
                draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        for old in set(saved[MOST_SAVED - 1 :]) - {path}:
            old.unlink(missing_ok=True)
            old.with_suffix(".txt").unlink(missing_ok=True)


def _shared(saved: Path, prompt: bytes) -> int:
    """How many leading bytes the prompt has in common with a saved prefix."""
    text = saved.with_suffix(".txt")
    held = text.read_bytes() if text.exists() else b""
    return sum(takewhile(bool, map(operator.eq, held, prompt)))


async def _slot(server: aiohttp.ClientSession, action: str, path: Path) -> bool:
    async with server.post(f"/slots/{SLOT}", params={"action": action}, json={"filename": path.name}) as reply:
        return reply.ok
