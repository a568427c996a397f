"""Slack's side of the wire: the Web API with its limits and faults, files, and Socket Mode."""

import asyncio
import itertools
import math
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import web

from tests.standins.slack.rules import Malformed, Refused, require

BOT_TOKEN, APP_TOKEN = "xoxb-stand-in-bot-token", "xapp-stand-in-app-token"
PER_MINUTE = {
    "assistant.search.context": 10,
    "conversations.list": 20,
    "users.list": 20,
    "users.conversations": 50,
    "conversations.members": 100,
    "chat.startStream": 20,
    "chat.stopStream": 20,
    "agents.sessions.setStatus": 50,
    "chat.update": 50,
    "chat.delete": 50,
    "conversations.history": 50,
    "conversations.info": 50,
    "conversations.open": 50,
    "conversations.replies": 50,
    "chat.appendStream": 100,
    "chat.postEphemeral": 100,
    "files.completeUploadExternal": 100,
    "files.getUploadURLExternal": 100,
    "users.info": 100,
    "views.publish": 100,
}
TAKE_JSON = ("chat.", "views.", "agents.", "auth.", "apps.")
SCOPES = {
    "app_mentions:read": (),
    "assistant:write": (),
    "channels:history": ("conversations.replies",),
    "channels:read": ("conversations.info",),
    "chat:write": ("chat.",),
    "commands": (),
    "files:read": ("files.info",),
    "files:write": ("files.get", "files.complete"),
    "groups:history": (),
    "groups:read": (),
    "im:history": ("conversations.history",),
    "im:read": (),
    "im:write": ("conversations.open",),
    "mpim:history": (),
    "mpim:read": (),
    "reactions:read": (),
    "search:read.public": ("assistant.search.",),
    "usergroups:read": ("usergroups.",),
    "users:read.email": (),
    "users:read": ("users.info", "users.list"),
}


@dataclass
class Call:
    method: str
    arguments: dict
    outcome: str = ""  # "ok", Slack's error, or an injected status


@dataclass
class Fault:
    status: int | str
    after_effect: bool
    method: str
    retry_after: float


class Server:
    def __init__(self, workspace, rate_limits):
        self.workspace = workspace
        self.rate_limits = rate_limits
        self.calls, self.violations, self.faults = [], [], []
        self.scopes = workspace.scopes = set(SCOPES)
        self.disabled = {}  # the error that a method always gives
        self.gates = {}  # an event that a method waits for before it takes effect
        self.downloads, self.responses = {}, {}
        self.sockets, self.unacked, self.acked = [], {}, set()
        self.retry_seconds = 3
        self._windows = defaultdict(deque)
        self._numbers = itertools.count()
        self.app = web.Application(client_max_size=2**26)
        self.app.router.add_route("*", "/api/{method}", self._api)
        self.app.router.add_get("/socket", self._socket)
        self.app.router.add_get("/files/{id}", self._download)
        self.app.router.add_post("/upload/{id}", self._upload)
        self.app.router.add_post("/respond/{id}", self._respond)

    def _wait_for(self, method, arguments):
        """Seconds until the documented limits allow this call. A new stream counts as a post in its channel."""
        limits = [(method, PER_MINUTE[method], 60)] if method in PER_MINUTE else []
        if method in ("chat.postMessage", "chat.startStream"):
            limits.append((arguments.get("channel"), 1, 1))
        now = time.monotonic()
        for name, count, seconds in limits:
            window = self._windows[name]
            while window and window[0] <= now - seconds:
                window.popleft()
            if len(window) >= count:
                return math.ceil(window[0] + seconds - now)
        for name, _, _ in limits:
            self._windows[name].append(now)
        return 0

    async def _api(self, request):
        method = request.match_info["method"]
        as_json = request.content_type == "application/json"
        arguments = {**request.query, **(await request.json() if as_json else await request.post())}
        arguments.pop(
            "team_id", None
        )  # Bolt adds it to a listener's calls, and Slack ignores it for a workspace's token
        call = Call(method, arguments)
        self.calls.append(call)
        if gate := self.gates.pop(method, None):
            await gate.wait()
        fault = next((fault for fault in self.faults if method.startswith(fault.method)), None)
        if fault:
            self.faults.remove(fault)
        elif self.rate_limits and (wait := self._wait_for(method, arguments)):
            fault = Fault(429, False, method, wait)
        if not fault or fault.after_effect:
            body = self._answer(call, request.headers.get("Authorization", ""), as_json)
        if fault:
            call.outcome = str(fault.status)
            return self._failure(request, fault)
        return web.json_response(body, headers={"x-oauth-scopes": ",".join(sorted(self.scopes))})

    def _answer(self, call, authorization, as_json):
        method = call.method
        try:
            if authorization != f"Bearer {APP_TOKEN if method.startswith('apps.') else BOT_TOKEN}":
                known = authorization.removeprefix("Bearer ") in (APP_TOKEN, BOT_TOKEN)
                raise Refused("not_allowed_token_type" if known else "invalid_auth")
            if any(method.startswith(SCOPES[scope]) for scope in SCOPES.keys() - self.scopes):
                raise Refused("missing_scope")
            if method in self.disabled:
                raise Refused(self.disabled[method])
            require(not as_json or method.startswith(TAKE_JSON), "invalid_arguments", "this method takes a form")
            require("." in method and hasattr(self.workspace, method.replace(".", "_")), "unknown_method")
            try:
                body = getattr(self.workspace, method.replace(".", "_"))(**call.arguments)
            except (TypeError, KeyError) as error:
                raise Malformed("invalid_arguments", repr(error)) from None
        except Refused as refusal:
            if isinstance(refusal, Malformed):
                self.violations.append((method, *refusal.args))
            call.outcome = refusal.args[0]
            return {"ok": False, "error": call.outcome}
        call.outcome = "ok"
        return {"ok": True, **body}

    def _failure(self, request, fault):
        if isinstance(fault.status, str):
            return web.json_response({"ok": False, "error": fault.status})
        if fault.status == 429:
            headers = {"Retry-After": str(fault.retry_after)}
            return web.json_response({"ok": False, "error": "ratelimited"}, status=429, headers=headers)
        if not fault.status:
            request.transport.abort()
        return web.Response(status=fault.status or 500, text="<h1>Server error</h1>", content_type="text/html")

    async def _download(self, request):
        if "to" in request.query:  # as on Enterprise Grid
            raise web.HTTPFound(request.query["to"])
        if request.headers.get("Authorization") != f"Bearer {BOT_TOKEN}" or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        media_type, data = self.downloads[request.match_info["id"]]
        return web.Response(body=data, content_type=media_type)

    async def _upload(self, request):
        self.workspace.uploads[request.match_info["id"]]["data"] = await request.read()
        return web.Response(text="OK")

    async def _respond(self, request):
        """A `response_url`, which takes five replies."""
        place, body = self.responses[request.match_info["id"]], await request.json()
        self.calls.append(Call("response_url", body, "ok"))
        if fault := next((fault for fault in self.faults if fault.method == "response_url"), None):
            self.faults.remove(fault)
            return self._failure(request, fault)
        if len(place["posts"]) >= 5:
            return web.Response(status=404, text="used_url")
        shown = self.workspace.ephemerals[place["user"]]
        if body.get("delete_original"):
            shown[:] = [post for post in shown if post not in place["posts"][-1:]]
            return web.Response(text="ok")
        try:
            require(body.get("response_type") == "ephemeral", "not_private")
            post = self.workspace.whisper(place["channel"], place["user"], body["text"], body.get("blocks", ()))
        except Refused as refusal:
            if isinstance(refusal, Malformed):
                self.violations.append(("response_url", *refusal.args))
            return web.Response(status=400, text=refusal.args[0])
        if body.get("replace_original", True):
            shown[:] = [post for post in shown if post not in place["posts"][-1:]]
        place["posts"].append(post)
        return web.Response(text="ok")

    async def _socket(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": len(self.sockets) + 1})
        self.sockets.append(socket)
        try:
            async for frame in socket:
                self.acked.add(envelope_id := frame.json()["envelope_id"])
                self.unacked.pop(envelope_id, None)
        finally:
            self.sockets.remove(socket)
        return socket

    async def deliver(self, kind, payload, attempt=0):
        """Send an envelope, and return its id. With no bot connected it is lost."""
        envelope_id = f"envelope-{next(self._numbers)}"
        if self.sockets:
            await self._send({"type": kind, "envelope_id": envelope_id, "payload": payload, "retry_attempt": attempt})
        return envelope_id

    async def _send(self, envelope):
        if envelope["type"] == "events_api":  # Slack does not retry commands and presses
            self.unacked[envelope["envelope_id"]] = (time.monotonic(), envelope)
        with suppress(ConnectionError):
            await self.sockets[next(self._numbers) % len(self.sockets)].send_json(envelope)

    async def retry_for_ever(self):
        while True:
            await asyncio.sleep(0.05)
            for sent_at, envelope in list(self.unacked.values()):
                if self.sockets and time.monotonic() - sent_at > self.retry_seconds:
                    await self._send(envelope | {"retry_attempt": envelope["retry_attempt"] + 1})
