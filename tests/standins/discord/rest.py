"""The stand-in's REST API."""

import json
import re
import time
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from tests.standins.discord import world as w
from tests.standins.discord.guild import Guild
from tests.standins.discord.rules import RateLimits, Refusal, check_against_spec, check_message, require, units

MESSAGE = "/channels/{channel_id}/messages/{message_id}"
WEBHOOK = "/webhooks/{webhook_id}/{webhook_token}"
WRITES = r"(POST|PATCH|DELETE) /(channels/\d+/messages|webhooks/)"
# Told nothing of a route's limit, discord.py makes one call at a time in each channel.
UNLIMITED = {"X-RateLimit-Limit": "100000", "X-RateLimit-Remaining": "99999", "X-RateLimit-Reset-After": "1"}


@dataclass
class Call:
    method: str
    path: str
    body: object
    at: float
    status: int = 0


class Rest(Guild):
    def __init__(self, world, gateway, rate_limits, specs):
        self.world, self.gateway, self.specs = world, gateway, specs
        self.limits = RateLimits() if rate_limits else None
        self.calls, self.violations, self.pings, self.previews, self.faults = [], [], [], [], []
        self.nonces = {}

    def routes(self):
        world = self.world
        table = [
            ("GET", "/users/@me", lambda: w.ME),
            ("GET", "/users/@me/guilds", self.servers),
            ("POST", "/users/@me/channels", lambda body: world.channels[world.channel(body["recipient_id"], w.DM)]),
            ("GET", "/oauth2/applications/@me", self.application),
            ("GET", "/gateway/bot", self.gateway.offer),
            ("GET", "/applications/{application_id}/commands", lambda _: world.commands),
            ("PUT", "/applications/{application_id}/commands", self.register),
            ("GET", "/channels/{channel_id}", self.seen_channel),
            *self.guild_routes(),
            ("GET", "/channels/{channel_id}/users/@me/threads/archived/private", self.archived_private_threads),
            ("PATCH", "/channels/{channel_id}", self.change_thread),
            ("POST", "/channels/{channel_id}/typing", self.type),
            ("GET", "/channels/{channel_id}/messages", self.history),
            ("POST", "/channels/{channel_id}/messages", self.send),
            ("GET", MESSAGE, self.message),
            ("PATCH", MESSAGE, self.edit),
            ("DELETE", MESSAGE, self.delete),
            ("POST", f"{MESSAGE}/threads", self.start_thread),
            ("POST", "/interactions/{interaction_id}/{interaction_token}/callback", self.respond),
            ("POST", WEBHOOK, self.follow_up),
            ("GET", WEBHOOK + "/messages/{message_id}", lambda *names: self.by_token(*names).payload),
            ("PATCH", WEBHOOK + "/messages/{message_id}", self.edit_by_token),
            ("DELETE", WEBHOOK + "/messages/{message_id}", self.delete_by_token),
        ]
        return [web.route(verb, f"/api/v10{path}", partial(self.handle, path, act)) for verb, path, act in table]

    async def handle(self, template, act, request):
        body, self.files, self.query, self.events = *await _read(request), request.query, []
        call = Call(request.method, request.path.removeprefix("/api/v10"), body, time.monotonic())
        self.calls.append(call)
        events, headers, answer = self.events, {}, None
        fault = next((fault for fault in self.faults if re.match(fault["on"], f"{call.method} {call.path}")), None)
        if fault:
            self.faults.remove(fault)
        try:
            if not fault or fault["after_effect"]:
                headers = self.admit(request, template, body)
                answer = act(*request.match_info.values(), *([] if body is None else [body]))
            if fault:
                raise Refusal(fault["status"], fault["code"], "A planted fault", retry_after=fault["retry_after"])
            call.status = 204 if answer is None else 200
        except Refusal as refusal:
            call.status, answer = refusal.status, refusal.body
            if not fault and answer["code"] in (50035, 50006):
                self.violations.append(f"{call.method} {template}: {answer['message']}")
        content = None if answer is None else json.dumps(answer).encode()
        for event in events:
            await self.gateway.dispatch(*event)
        if not call.status:
            request.transport.abort()
        headers = headers | {"Via": "1.1 google", "Content-Type": "application/json"}
        return web.Response(status=call.status or 500, body=content, headers=headers)

    def admit(self, request, template, body):
        headers = {}
        if not re.match(r"DiscordBot \(https?://\S+?,? \d\S*\)", request.headers.get("User-Agent", "")):
            raise Refusal(403, 40333, "Cloudflare is blocking your request")
        if "_token}" not in template:
            if request.headers.get("Authorization") != f"Bot {w.TOKEN}":
                raise Refusal(401, 0, "401: Unauthorized")
            if self.limits:
                headers = self.limits.admit(request.method, template, request.match_info.get("channel_id"))
            else:
                headers = UNLIMITED
        if self.specs and body is not None:
            check_against_spec(request.method, template, body)
        return headers

    def servers(self):
        return [{"id": w.SERVER, "name": "Test server", "permissions": str(self.world.permissions)}]

    def application(self):
        return {
            "id": w.APPLICATION,
            "name": "Footnote",
            "description": "",
            "icon": None,
            "verify_key": "",
            "bot_public": False,
            "bot_require_code_grant": False,
            "owner": self.world.user("owner"),
            "flags": self.world.message_content << 19,
            "interactions_endpoint_url": self.world.endpoint,
        }

    def archived_private_threads(self, channel):
        self.need(channel, w.HISTORY)
        threads = [each for each in self._seen(w.SERVER, threads=True) if each["parent_id"] == channel]
        private = [each for each in threads if each["type"] == w.PRIVATE_THREAD and each["thread_metadata"]["archived"]]
        return {"threads": private, "members": [], "has_more": False}

    def register(self, _, body):
        added = {"application_id": w.APPLICATION, "version": "1", "nsfw": False, "description": ""}
        self.world.commands = [added | {"id": self.world.new_id()} | command for command in body]
        return self.world.commands

    def channel(self, channel):
        if channel not in self.world.channels:
            raise Refusal(404, 10003, "Unknown Channel")
        return self.world.channels[channel]

    def seen_channel(self, channel):
        if self.channel(channel) and not self.world.is_seen(channel):
            raise Refusal(403, 50001, "Missing Access")
        return self.world.described(channel)

    def need(self, channel, permission):
        if self.channel(channel)["type"] != w.DM and not self.world.allowed(channel) & permission:
            raise Refusal(403, 50013, "Missing Permissions")

    def writable(self, channel):
        found = self.channel(channel)
        self.need(channel, w.SEND_IN_THREADS if "thread_metadata" in found else w.SEND)
        require(found["type"] != w.FORUM, "Cannot send messages in a forum channel", 40058)
        if found.get("thread_metadata", {}).get("locked"):
            raise Refusal(403, 160005, "Thread is locked")
        if found.get("recipient") in self.world.closed_dms:
            raise Refusal(403, 50007, "Cannot send messages to this user")
        return found

    def change_thread(self, channel, body):
        thread = self.writable(channel)
        if "applied_tags" not in body:
            thread["thread_metadata"].update(body)
            return thread
        if thread["owner_id"] != w.BOT:
            self.need(channel, w.MANAGE_THREADS)
        known = {tag["id"] for tag in self.channel(thread["parent_id"]).get("available_tags", ())}
        require({*body["applied_tags"]} <= known, "Unknown tag")
        thread["applied_tags"] = body["applied_tags"]
        return thread

    def type(self, channel):
        self.writable(channel)
        self.world.typing[channel] = time.monotonic() + 10

    def history(self, channel):
        if self.seen_channel(channel)["type"] != w.DM and not self.world.allowed(channel) & w.HISTORY:
            return []
        after, limit = int(self.query.get("after", 0)), int(self.query.get("limit", 50))
        require(1 <= limit <= 100 and not {"after", "before"} <= {*self.query}, "limit is 1 to 100, with one anchor")
        before, posts = int(self.query.get("before", 2**64)), self.world.messages[channel].values()
        found = [post for post in posts if not post.viewer and after < int(post.id) < before]
        found.sort(key=lambda post: int(post.id))
        page = found[:limit] if after else found[-limit:]
        return [self.world.as_seen(post.payload, self.world.message_content) for post in reversed(page)]

    def message(self, channel, name):
        self.seen_channel(channel)
        self.need(channel, w.HISTORY)
        return self.world.as_seen(self.post(channel, name).payload, self.world.message_content)

    def post(self, channel, name, viewer=None):
        self.channel(channel)
        if not (post := self.world.messages[channel].get(name)) or post.viewer not in (None, viewer):
            raise Refusal(404, 10008, "Unknown Message")
        return post

    def fill(self, post, body):
        post.payload |= {name: body[name] for name in ("content", "components", "attachments") if name in body}
        post.payload["content"], post.at = post.text.strip(), time.monotonic()
        post.payload["flags"] = body.get("flags", post.payload["flags"]) | (w.EPHEMERAL if post.viewer else 0)
        if "attachments" in body:
            pairs = zip(self.files, body["attachments"], strict=True)
            post.files = [(name, facts.get("description"), content) for (name, content), facts in pairs]
        if body.get("allowed_mentions") != {"parse": []}:
            self.pings += re.findall(r"@everyone|@here|<@[!&]?\d+>", post.text)
        if not post.payload["flags"] & 4:
            self.previews += re.findall(r"(?<!<)https?://\S+", post.text)
        return post.payload

    def create(self, channel, body, viewer=None, **more):
        post = self.world.add(channel, w.ME, "", viewer, **more)
        self.fill(post, body)
        if not viewer:
            self.world.typing.pop(channel, None)
            self.events.append(("MESSAGE_CREATE", post.payload | self.server_of(channel)))
        return post.payload

    def server_of(self, channel):
        return {} if self.channel(channel)["type"] == w.DM else {"guild_id": self.channel(channel)["guild_id"]}

    def send(self, channel, body):
        check_message(body, self.files)
        self.writable(channel).get("thread_metadata", {}).update(archived=False)
        if self.files:
            self.need(channel, w.ATTACH)
        if "message_reference" in body:
            require(self.world.allowed(channel) & w.HISTORY, "Cannot reply without Read Message History", 160002)
        earlier, at = self.nonces.get(body.get("nonce"), (None, 0))
        if earlier and body.get("enforce_nonce") and time.monotonic() < at + 180:
            return earlier
        payload = self.create(channel, body, **{name: body[name] for name in body.keys() & {"message_reference"}})
        self.nonces[body.get("nonce")] = payload, time.monotonic()
        return payload

    def edit(self, channel, name, body):
        check_message(body, self.files)
        post = self.post(channel, name)
        require(not self.channel(channel).get("thread_metadata", {}).get("archived"), "Thread is archived", 50083)
        if post.payload["author"]["id"] != w.BOT:
            raise Refusal(403, 50005, "Cannot edit a message authored by another user")
        if self.files:
            self.need(channel, w.ATTACH)
        return self.fill(post, body)

    def delete(self, channel, name):
        del self.world.messages[channel][self.post(channel, name).id]
        self.events.append(("MESSAGE_DELETE", {"id": name, "channel_id": channel, **self.server_of(channel)}))

    def start_thread(self, channel, name, body):
        require(body["name"].strip() and units(body["name"]) <= 100, "name must be 1 to 100 long")
        require(self.channel(channel)["type"] == w.TEXT, "Cannot execute action on this channel type", 50024)
        self.need(channel, w.CREATE_THREADS)
        anchor = self.post(channel, name).payload
        require("thread" not in anchor, "A thread has already been created for this message", 160004)
        thread = anchor["thread"] = self.world.thread(name, channel, body["name"], w.BOT)
        starter = self.world.add(name, anchor["author"], "", type=21, referenced_message=anchor)
        self.events += [("THREAD_CREATE", thread), ("MESSAGE_CREATE", starter.payload | {"guild_id": w.SERVER})]
        return thread

    def respond(self, name, token, body):
        asked = self.world.interactions.get(token)
        require(not (asked and "original" in asked), "Interaction has already been acknowledged", 40060)
        if not asked or time.monotonic() > asked["due"]:
            raise Refusal(404, 10062, "Unknown interaction")
        if body["type"] == 6:
            asked["original"] = asked["pressed"]
        else:
            data = body.get("data") or {}
            check_message(data, [])
            viewer = asked["user"] if data.get("flags", 0) & w.EPHEMERAL else None
            asked["original"] = self.create(asked["channel"], data, viewer, type=20)["id"]
        if self.query.get("with_response") == "true":
            return {"interaction": {"id": name, "type": 2, "response_message_id": asked["original"]}}
        return None

    def interaction(self, token):
        if "original" not in (asked := self.world.interactions.get(token, {})):
            raise Refusal(401, 50027, "Invalid Webhook Token")
        return asked

    def by_token(self, _, token, name):
        asked = self.interaction(token)
        return self.post(asked["channel"], asked["original"] if name == "@original" else name, asked["user"])

    def follow_up(self, _, token, body):
        asked = self.interaction(token)
        check_message(body, self.files)
        self.channel(asked["channel"])
        return self.create(asked["channel"], body, asked["user"] if body.get("flags", 0) & w.EPHEMERAL else None)

    def edit_by_token(self, application, token, name, body):
        check_message(body, self.files)
        return self.fill(self.by_token(application, token, name), body)

    def delete_by_token(self, *names):
        post = self.by_token(*names)
        del self.world.messages[post.payload["channel_id"]][post.id]


async def _read(request):
    if request.content_type != "multipart/form-data":
        content = await request.read()
        return json.loads(content) if content else None, []
    form = await request.post()
    files = [(part.filename, part.file.read()) for name, part in form.items() if name.startswith("files")]
    return json.loads(form["payload_json"]), files
