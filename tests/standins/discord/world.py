"""What the stand-in Discord holds: one server, its channels, people and messages."""

import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime

SERVER, BOT, ROLE, APPLICATION = "900000000000000001", "900000000000000002", "900000000000000003", "900000000000000004"
TOKEN = "discord-token.for.the-stand-in"
TEXT, DM, VOICE, THREAD, PRIVATE_THREAD, FORUM = 0, 1, 2, 11, 12, 15
SEND, ATTACH, HISTORY, CREATE_THREADS, SEND_IN_THREADS = 1 << 11, 1 << 15, 1 << 16, 1 << 35, 1 << 38
ADMINISTRATOR, VIEW, MANAGE_MESSAGES, CONNECT, MANAGE_THREADS = 1 << 3, 1 << 10, 1 << 13, 1 << 20, 1 << 34
GRANTED = VIEW | SEND | ATTACH | HISTORY | CREATE_THREADS | SEND_IN_THREADS
EPHEMERAL = 1 << 6
ME = {"id": BOT, "username": "Footnote", "discriminator": "0", "avatar": None, "bot": True}


def now():
    return datetime.now(UTC).isoformat()


def member(user, roles=()):
    return {"user": user, "roles": list(roles), "joined_at": now(), "flags": 0, "deaf": False, "mute": False}


@dataclass
class Post:
    """A message by anyone."""

    payload: dict
    thread: str  # where its answer belongs
    viewer: str | None = None  # the only person who sees it
    files: list = field(default_factory=list)  # (name, alt text, content)
    at: float = field(default_factory=time.monotonic)  # of its last change
    event: str = "MESSAGE_CREATE"
    streaming = False

    @property
    def id(self):
        return self.payload["id"]

    @property
    def text(self):
        return self.payload["content"]

    @property
    def custom_ids(self):
        return [button["custom_id"] for row in self.payload["components"] for button in row["components"]]

    @property
    def buttons(self):
        return [custom_id.partition(":")[0] for custom_id in self.custom_ids]


class World:
    def __init__(self):
        self.channels, self.users, self.uploads, self.interactions = {}, {}, {}, {}
        self.messages = defaultdict(dict)  # by channel, then by id
        self.denied = defaultdict(int)  # permissions, by channel
        self.closed_dms = set()  # ids of people
        self.typing = {}
        self.commands = []
        self.permissions = GRANTED
        self.message_content = True
        self.endpoint = None
        self.owner = "1"
        self.everyone = VIEW | SEND | HISTORY | CONNECT | SEND_IN_THREADS
        self.roles = {}  # permissions, by id
        self.held = defaultdict(set)  # roles, by person
        self.overwrites = defaultdict(dict)  # by channel, then by role or person: what is allowed and what denied
        self.thread_members = defaultdict(set)
        self.left = set()  # ids of people
        self.is_in_server = True
        self.others = {}  # the names of further servers that Footnote is in, by id
        self.indexing = 0  # searches that are answered with 202
        self._named, self._last_id = {}, 0

    def new_id(self):
        self._last_id = max(self._last_id + 1, (int(time.time() * 1000) - 1_420_070_400_000) << 22)
        return str(self._last_id)

    def user(self, name, bot=False):
        if name not in self.users:
            names = {"username": name, "global_name": name.title(), "discriminator": "0"}
            self.users[name] = {"id": self.new_id(), "avatar": None, **names}
        return self.users[name] | ({"bot": True} if bot else {})

    def channel(self, name, kind):
        if name not in self._named:
            made = {"id": self.new_id(), "type": kind, "name": name, "position": 0, "bitrate": 64000, "user_limit": 0}
            self.channels[made["id"]] = made | ({"recipient": name} if kind == DM else {"guild_id": SERVER})
            self._named[name] = made["id"]
        return self._named[name]

    def thread(self, id, parent, name, owner):
        metadata = {"archived": False, "locked": False, "auto_archive_duration": 1440, "archive_timestamp": now()}
        self.channels[id] = {
            "id": id,
            "type": THREAD,
            "guild_id": self.channels[parent]["guild_id"],
            "parent_id": parent,
            "name": name,
            "owner_id": owner,
            "message_count": 0,
            "member_count": 1,
            "thread_metadata": metadata,
        }
        return self.channels[id]

    def allowed(self, channel):
        return self.permissions & ~self.denied[self.channels[channel].get("parent_id", channel)]

    def is_seen(self, channel):
        """Whether Footnote may view it."""
        uninvited = self.channels[channel]["type"] == PRIVATE_THREAD and BOT not in self.thread_members[channel]
        return self.channels[channel]["type"] == DM or (bool(self.allowed(channel) & VIEW) and not uninvited)

    def described(self, channel):
        """As the REST API gives it."""
        found = self.channels[channel]
        found = found if found["type"] == DM or "thread_metadata" in found else self.with_overwrites(channel)
        return found | {"last_message_id": max(self.messages.get(channel, ()), key=int, default=None)}

    def all_roles(self, server=SERVER):
        own = {"id": ROLE, "name": "Footnote", "permissions": str(self.permissions), "tags": {"bot_id": BOT}}
        others = {server: self.everyone, **self.roles}.items()
        return [*({"id": id, "name": id, "permissions": str(held)} for id, held in others), own | {"managed": True}]

    def add(self, channel, author, content, viewer=None, **more):
        payload = {
            "id": self.new_id(),
            "channel_id": channel,
            "type": 0,
            "author": author,
            "content": content,
            "timestamp": now(),
            "edited_timestamp": None,
            "tts": False,
            "pinned": False,
            "flags": 0,
            "mention_everyone": False,
            "mentions": [],
            "mention_roles": [],
            "attachments": [],
            "embeds": [],
            "components": [],
            **more,
        }
        post = self.messages[channel][payload["id"]] = Post(payload, channel, viewer)
        return post

    def as_seen(self, payload, content):
        """A message as the bot gets it, with or without the Message Content intent."""
        people = [payload["author"], *payload["mentions"]]
        if content or self.channels[payload["channel_id"]]["type"] == DM or any(one["id"] == BOT for one in people):
            return payload
        return payload | {"content": "", "attachments": [], "embeds": [], "components": []}

    @property
    def servers(self):
        return [SERVER, *self.others] if self.is_in_server else [*self.others]

    def server(self, id=SERVER):
        shared = [channel for channel in self.channels.values() if channel.get("guild_id") == id]
        threads = [channel for channel in shared if "thread_metadata" in channel]
        return {
            "id": id,
            "name": self.others.get(id, "Test server"),
            "owner_id": self.owner,
            "unavailable": False,
            "member_count": 2,
            "roles": self.all_roles(id),
            "members": [member(ME, [ROLE])],
            "channels": [self.with_overwrites(channel["id"]) for channel in shared if "thread_metadata" not in channel],
            "threads": [thread for thread in threads if not thread["thread_metadata"]["archived"]],
        }

    def with_overwrites(self, channel):
        """Footnote's role keeps whatever is not `denied` to it, even where others lose it."""
        given = self.overwrites.get(channel, {})
        own = {ROLE: (self.allowed(channel) if given else 0, self.denied[channel])}
        roles = {SERVER, ROLE, *self.roles}
        listed = [
            {"id": id, "type": int(id not in roles), "allow": str(allow), "deny": str(deny)}
            for id, (allow, deny) in (given | own).items()
        ]
        return self.channels[channel] | {"permission_overwrites": listed}
