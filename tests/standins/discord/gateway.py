"""The stand-in's gateway: sessions, shards, heartbeats and resuming."""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.discord.world import APPLICATION, ME, TOKEN

MESSAGE_CONTENT = 1 << 15


@dataclass
class Session:
    socket: web.WebSocketResponse
    intents: int
    shard: list
    sent: list = field(default_factory=list)


class Gateway:
    def __init__(self, world):
        self.world = world
        self.url = ""
        self.sessions = {}
        self.shards = 1
        self.identifies = []
        self.identifies_left = 1000
        self.refusals = 0  # connections to turn away
        self.close_code = None  # for the next identify

    @property
    def connected(self):
        return len({session.shard[0] for session in self.sessions.values() if not session.socket.closed}) == self.shards

    def offer(self):
        limit = {"total": 1000, "remaining": self.identifies_left, "reset_after": 3_600_000, "max_concurrency": 1}
        return {"url": self.url, "shards": self.shards, "session_start_limit": limit}

    async def dispatch(self, name, payload):
        for session in list(self.sessions.values()):
            if session.shard[0] == (int(payload.get("guild_id", 0)) >> 22) % session.shard[1]:
                reads = session.intents & MESSAGE_CONTENT
                await self._send(session, name, self.world.as_seen(payload, reads) if "author" in payload else payload)

    async def _send(self, session, name, payload):
        session.sent.append(json.dumps({"op": 0, "t": name, "s": len(session.sent) + 1, "d": payload}))
        with suppress(ConnectionError):
            await session.socket.send_str(session.sent[-1])

    async def handle(self, request):
        if self.refusals:
            self.refusals -= 1
            raise web.HTTPServiceUnavailable
        socket = web.WebSocketResponse(timeout=1)
        await socket.prepare(request)
        await socket.send_json({"op": 10, "d": {"heartbeat_interval": 41250}})
        try:
            async for frame in socket:
                match json.loads(frame.data):
                    case {"op": 1}:
                        await socket.send_json({"op": 11})
                    case {"op": 2, "d": identity}:
                        await self._identify(socket, identity)
                    case {"op": 6, "d": {"session_id": name, "seq": seen}} if name in self.sessions:
                        session = self.sessions[name]
                        session.socket = socket
                        for missed in session.sent[seen:]:
                            await socket.send_str(missed)
                        await self._send(session, "RESUMED", {})
                    case {"op": 6}:
                        await socket.send_json({"op": 9, "d": False})
        finally:
            await socket.close()
        return socket

    async def _identify(self, socket, identity):
        self.identifies.append(identity)
        self.identifies_left -= 1
        code, self.close_code = self.close_code, None
        if identity["token"] != TOKEN:
            code = 4004
        elif identity["intents"] & MESSAGE_CONTENT and not self.world.message_content:
            code = 4014
        if code:
            await socket.close(code=code)
            return
        session, name = Session(socket, identity["intents"], identity.get("shard", [0, 1])), self.world.new_id()
        servers = [id for id in self.world.servers if session.shard[0] == (int(id) >> 22) % session.shard[1]]
        ready = {
            "v": 10,
            "user": ME,
            "session_id": name,
            "resume_gateway_url": self.url,
            "shard": session.shard,
            "guilds": [{"id": id, "unavailable": True} for id in servers],
            "application": {"id": APPLICATION, "flags": 0},
        }
        await self._send(session, "READY", ready)
        for id in servers:
            await self._send(session, "GUILD_CREATE", self.world.server(id))
        self.sessions[name] = session
