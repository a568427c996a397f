"""A strict Discord on loopback, REST and gateway, and the people who use it."""

import re
import time
from contextlib import AsyncExitStack

from aiohttp import web

from tests.standins.discord import world as w
from tests.standins.discord.gateway import Gateway
from tests.standins.discord.rest import WRITES, Rest
from tests.standins.loopback import serve, until

EMOJI = {"up": "👍", "down": "👎"}


class DiscordStandIn:
    """A `thread` is the id of a channel, thread or direct conversation; a `channel` is a name or an id.

    With `specs`, bodies are checked against Discord's OpenAPI file where FOOTNOTE_TEST_DATA holds it, which is slow.
    """

    def __init__(self, rate_limits=False, specs=True):
        self.world = w.World()
        self.gateway = Gateway(self.world)
        self.rest = Rest(self.world, self.gateway, rate_limits, specs)
        self.calls, self.violations, self.pings = self.rest.calls, self.rest.violations, self.rest.pings
        self.general = self.world.channel("general", w.TEXT)
        self._signing = 1

    async def __aenter__(self):
        app = web.Application(client_max_size=25 * 2**20)
        app.add_routes(
            [*self.rest.routes(), web.get("/gateway", self.gateway.handle), web.get("/cdn/{id}", self._file)]
        )
        self._stack = AsyncExitStack()
        self.url = await self._stack.enter_async_context(serve(app))
        self.gateway.url = f"{self.url.replace('http', 'ws')}/gateway"
        urls = {"discord_url": f"{self.url}/api/v10", "discord_gateway_url": self.gateway.url}
        self.settings = {"discord_token": w.TOKEN, **urls}
        self.env = {"DISCORD_TOKEN": w.TOKEN} | {f"FOOTNOTE_{name.upper()}": url for name, url in urls.items()}
        return self

    async def __aexit__(self, *exception):
        await self._stack.aclose()

    async def _file(self, request):
        if "Authorization" in request.headers:
            self.violations.append("A token was sent for a file")
        if request.query.get("ex") != str(self._signing):
            return web.Response(status=404, text="This content is no longer available.")
        return web.Response(body=self.world.uploads[request.match_info["id"]])

    def expire_links(self):
        """Only a message that is read again has links that work."""
        self._signing += 1
        for post in (post for posts in self.world.messages.values() for post in posts.values()):
            for file in post.payload["attachments"]:
                file["url"] = f"{file['url'].partition('?')[0]}?ex={self._signing}"

    async def ready(self):
        await until(lambda: self.gateway.connected)

    def user_id(self, user):
        return self.world.user(user)["id"]

    def mention_of(self, user):
        return f"<@{self.user_id(user)}>"

    async def channel(self, name, kind=w.TEXT, denied=0):
        """The id of a channel, which is made if it is new."""
        if name in self.world.channels or name.isdigit():
            return name
        known = len(self.world.channels)
        channel = self.world.channel(name, kind)
        if len(self.world.channels) > known:
            self.world.denied[channel] = denied
            await self.gateway.dispatch("CHANNEL_CREATE", self.world.with_overwrites(channel))
        return channel

    async def set_up(self, channel, members=(), private=False, joined=True, kind=w.TEXT, overwrites=(), **flags):
        """Make or change a channel, and return its id. A private one has an overwrite for each member."""
        world = self.world
        made = world.channel(channel, kind)
        world.channels[made] |= flags
        hidden = {w.SERVER: (0, w.VIEW)} | {self.user_id(user): (w.VIEW, 0) for user in members}
        world.overwrites[made] = (hidden if private else {}) | dict(overwrites)
        world.denied[made] = 0 if joined else w.VIEW
        await self.gateway.dispatch("CHANNEL_CREATE", world.with_overwrites(made))
        return made

    def role(self, *users, permissions=0):
        """The id of a new role, which these people hold."""
        self.world.roles[made := self.world.new_id()] = permissions
        for user in users:
            self.world.held[self.user_id(user)].add(made)
        return made

    def make_moderator(self, user):
        self.role(user, permissions=w.MANAGE_MESSAGES)

    def private_thread(self, name, members, channel="general"):
        made = self.world.thread(self.world.new_id(), self.world.channel(channel, w.TEXT), name, w.BOT)
        made["type"] = w.PRIVATE_THREAD
        self.world.thread_members[made["id"]] = {w.BOT, *map(self.user_id, members)}
        return made["id"]

    def plant(self, text, channel="general", user="bob", ago=0, under=None):
        """A message that no event tells of, sent `ago` seconds back, perhaps in the thread `under` another."""
        world = self.world
        where = under.id if under else channel if channel in world.channels else world.channel(channel, w.TEXT)
        if where not in world.channels:
            under.payload["thread"] = world.thread(where, under.payload["channel_id"], "A thread", self.user_id(user))
        mentions = [person for person in world.users.values() if f"<@{person['id']}>" in text]
        made = str(int(world.new_id()) - (int(ago) * 1000 << 22))
        return world.add(where, world.user(user), text, id=made, mentions=mentions)

    def link(self, post):
        return f"https://discord.com/channels/{w.SERVER}/{post.payload['channel_id']}/{post.id}"

    async def _where(self, thread, channel, user):
        if not thread:
            return await self.channel(channel or "general")
        anchors = (posts[thread] for posts in self.world.messages.values() if thread in posts)
        if thread not in self.world.channels and (anchor := next(anchors, None)):  # a person starts the thread
            made = self.world.thread(thread, anchor.payload["channel_id"], "A thread", self.user_id(user))
            if "thread" not in anchor.payload:
                self.world.add(thread, anchor.payload["author"], "", type=21, referenced_message=anchor.payload)
            anchor.payload["thread"] = made
            await self.gateway.dispatch("THREAD_CREATE", made)
        return thread

    def _takes_threads(self, channel):
        needed = w.CREATE_THREADS | w.SEND_IN_THREADS
        return self.world.channels[channel]["type"] == w.TEXT and self.world.allowed(channel) & needed == needed

    async def say(self, text, thread=None, user="ann", bot=False, files=(), channel=None, reply_to=None, **more):
        world, where = self.world, await self._where(thread, channel, user)
        named = {*re.findall(r"<@!?(\d+)>", text)}
        others = world.users.values() if named - {w.BOT} else ()
        mentions = [person for person in (w.ME, *others) if person["id"] in named]
        if reply_to:
            more |= {"type": 19, "referenced_message": reply_to.payload}
            mentions.append(reply_to.payload["author"])
        post = world.add(where, world.user(user, bot), text, mentions=mentions, **more)
        for name, media_type, content in files:
            world.uploads[file := world.new_id()] = content
            facts = {"id": file, "filename": name, "content_type": media_type, "size": len(content)}
            post.payload["attachments"].append(facts | {"url": f"{self.url}/cdn/{file}?ex={self._signing}"})
        if self._takes_threads(where):
            post.thread = post.id
        await self.redeliver(post)
        return post

    async def mention(self, text, user="ann", thread=None, channel=None, **more):
        return await self.say(f"<@{w.BOT}> {text}", thread, user, channel=channel, **more)

    async def direct(self, text, user="ann", **more):
        return await self.say(text, self.world.channel(self.user_id(user), w.DM), user, **more)

    async def edit(self, sent, text, mention=True):
        content = f"<@{w.BOT}> {text}" if mention else text
        sent.payload |= {"content": content, "mentions": [w.ME] if mention else [], "edited_timestamp": w.now()}
        await self.unfurl(sent, ())

    async def unfurl(self, sent, embeds=({"type": "link", "title": "A page"},)):
        sent.payload["embeds"] = list(embeds)
        await self.gateway.dispatch("MESSAGE_UPDATE", sent.payload | self.rest.server_of(sent.payload["channel_id"]))

    async def delete(self, sent):
        where = sent.payload["channel_id"]
        del self.world.messages[where][sent.id]
        await self.gateway.dispatch(
            "MESSAGE_DELETE", {"id": sent.id, "channel_id": where, **self.rest.server_of(where)}
        )

    async def remove_files(self, sent):
        sent.payload |= {"attachments": [], "edited_timestamp": w.now()}
        await self.unfurl(sent, ())

    async def delete_channel(self, channel):
        await self.gateway.dispatch("CHANNEL_DELETE", self.world.with_overwrites(await self.channel(channel)))

    async def join(self, name):
        """Someone adds the bot to a server of theirs. Returns its id and its one channel's."""
        server, channel = self.world.new_id(), self.world.channel(name, w.TEXT)
        self.world.channels[channel]["guild_id"] = server
        self.world.others[server] = name
        await self.gateway.dispatch("GUILD_CREATE", self.world.server(server))
        return server, channel

    async def forum_post(self, forum, title, text, user="ann"):
        thread = self.world.thread(self.world.new_id(), forum, title, self.user_id(user))
        await self.gateway.dispatch("THREAD_CREATE", thread)
        return await self.say(text, thread["id"], user, id=thread["id"])

    def channel_posts(self, channel):
        return self.posts(self.world.channel(channel, w.TEXT))

    def under(self, post):
        """The thread that hangs from one of the bot's posts."""
        return post.id

    async def redeliver(self, sent):
        await self.gateway.dispatch(sent.event, sent.payload | self.rest.server_of(sent.payload["channel_id"]))

    async def _interact(self, kind, data, user, where, **more):
        world, person = self.world, self.world.user(user)
        name, token = world.new_id(), f"interaction-token-{world.new_id()}"
        asked = {"channel": where, "user": person["id"], "due": time.monotonic() + 3}
        asked = world.interactions[token] = asked | {"pressed": more.get("message", {}).get("id")}
        payload = {
            "id": name,
            "application_id": w.APPLICATION,
            "type": kind,
            "token": token,
            "data": data,
            **more,
            "channel_id": where,
            "channel": world.channels[where],
            "app_permissions": str(world.allowed(where)),
            **({"member": w.member(person)} if self.rest.server_of(where) else {"user": person}),
        }
        sent = w.Post(payload, where, event="INTERACTION_CREATE")
        await self.redeliver(sent)
        await until(lambda: "original" in asked, timeout=10)
        original = world.messages[where].get(asked["original"])
        if data.get("name", "").lower().startswith("ask") and self._takes_threads(where):
            sent.thread = original.id if original and not original.viewer else where
        return sent

    async def slash(self, name, user="ann", thread=None, channel=None, **options):
        """Returns once the bot has acknowledged it, as do `menu` and `press`."""
        await until(lambda: any(command["name"] == name for command in self.world.commands))
        data = {"name": name, "type": 1, "options": [{"name": key, "value": value} for key, value in options.items()]}
        return await self._interact(2, data, user, await self._where(thread, channel, user))

    async def menu(self, post, user="ann"):
        target = {"target_id": post.id, "resolved": {"messages": {post.id: post.payload}}}
        return await self._interact(2, {"name": "Ask Footnote", "type": 3, **target}, user, post.payload["channel_id"])

    async def press(self, post, action_name, user="ann"):
        data = {"component_type": 2, "custom_id": post.custom_ids[post.buttons.index(action_name)]}
        return await self._interact(3, data, user, post.payload["channel_id"], message=post.payload)

    async def react(self, post, emoji, user="ann", added=True):
        where = post.payload["channel_id"]
        facts = {"user_id": self.user_id(user), "channel_id": where, "message_id": post.id}
        facts |= {"emoji": {"id": None, "name": EMOJI.get(emoji, emoji)}, **self.rest.server_of(where)}
        await self.gateway.dispatch("MESSAGE_REACTION_ADD" if added else "MESSAGE_REACTION_REMOVE", facts)

    def _own(self, thread):
        posts = self.world.messages.get(thread, {}).values()
        return [post for post in posts if post.payload["author"]["id"] == w.BOT and post.payload["type"] != 21]

    def posts(self, thread):
        return [post for post in self._own(thread) if not post.viewer]

    def private_posts(self, user):
        person = self.user_id(user)
        direct = self.world.channel(person, w.DM)
        posts = [post for at in self.world.messages for post in self._own(at) if post.viewer == person or at == direct]
        return sorted(posts, key=lambda post: int(post.id))

    def files(self, posts):
        """What was uploaded with some posts, by name."""
        return {name: data for post in posts for name, _, data in post.files}

    def busy(self, thread):
        return self.world.typing.get(thread, 0) > time.monotonic()

    def fail(self, status, times=1, after_effect=False, code=0, on=WRITES, retry_after=0.05):
        """Fail the next calls whose "METHOD /path" matches `on`. Status 0 drops the connection."""
        fault = {"status": status, "after_effect": after_effect, "code": code, "on": on, "retry_after": retry_after}
        self.rest.faults += [fault] * times

    def delete_thread(self, thread):
        del self.world.channels[thread]
        self.world.messages.pop(thread, None)
