"""A workspace's messages, and the Web API methods that read and change them."""

import json
import time
import zlib
from collections import defaultdict
from dataclasses import dataclass, field
from mimetypes import guess_type

from tests.standins.slack import rules
from tests.standins.slack.membership import BOT_USER, TEAM, Membership
from tests.standins.slack.rules import Refused, require

BOT = "B0FOOTNOTE"


def make_id(letter, name):
    return f"{letter}{zlib.crc32(name.encode()):08X}"


@dataclass(eq=False)
class Post:
    """One of the bot's messages."""

    channel: str
    ts: str
    thread_ts: str = ""
    fallback: str = ""
    blocks: list = field(default_factory=list)
    metadata: dict | None = None
    streamed: str = ""
    cards: dict = field(default_factory=dict)
    streaming: bool = False
    stopped_by_user: bool = False
    files: list = field(default_factory=list)  # (name, media type, bytes)
    file_ids: list = field(default_factory=list)
    ephemeral: bool = False
    changed_at: float = field(default_factory=time.monotonic)

    @property
    def id(self):
        return f"{self.channel}:{self.ts}"

    @property
    def thread(self):
        return (self.channel, self.thread_ts)

    @property
    def body(self):
        """Everything visible, as blocks."""
        cards = [card[name] for card in self.cards.values() for name in ("title", "details", "output") if name in card]
        return [{"type": "markdown", "text": text} for text in (*cards, self.streamed) if text] + self.blocks

    @property
    def text(self):
        return "\n".join(rules.visible(self.body)) or self.fallback

    @property
    def buttons(self):
        return ["stop"] if self.streaming else list(rules.buttons(self.blocks))

    def payload(self):
        message = {"type": "message", "ts": self.ts, "user": BOT_USER, "bot_id": BOT, "text": self.text}
        extras = {"thread_ts": self.thread_ts, "metadata": self.metadata, "files": [{"id": f} for f in self.file_ids]}
        extras["blocks"] = self.body
        return message | {name: value for name, value in extras.items() if value}


class Workspace(Membership):
    """A method of the Web API is the method here of the same name, with underscores for dots."""

    def __init__(self):
        super().__init__()
        self.url = ""
        self.pings = []
        self.previews = []  # posts whose links Slack was left free to unfurl
        self.names = {BOT_USER: "Footnote"}
        self.timezones = defaultdict(lambda: "Europe/London")  # by name
        self.homes = {}
        self.uploads = {}
        self.files = {}  # people's, by id
        self.closed = {}  # the error for each thread, or whole channel, that takes no posts
        self.sessions = {}
        self.threads = defaultdict(dict)  # (channel, thread_ts or "") -> ts -> a Post, or a person's payload
        self.own = {}  # (channel, ts) -> Post
        self.ephemerals = defaultdict(list)
        self.page_size = 1000
        self.teams = {}  # by id, of people from other workspaces
        self.refused_blocks = set()  # the kinds that this workspace lacks
        self._clock = 0

    def next_ts(self):
        self._clock = max(self._clock + 1, int(time.time() * 1e6))
        return f"{self._clock // 10**6}.{self._clock % 10**6:06}"

    def named(self, letter, name):
        self.names[made := make_id(letter, name)] = name
        return made

    def shown(self, post):
        post.changed_at = time.monotonic()
        self.pings += rules.pings(post.fallback, post.body)
        return {"channel": post.channel, "ts": post.ts}

    def _check_open(self, channel, thread_ts):
        if error := self.closed.get(channel) or self.closed.get((channel, thread_ts)):
            raise Refused(error)
        require(not thread_ts or thread_ts in self.threads[channel, ""], "invalid_thread_ts", "not a thread's parent")

    def _add(self, channel, thread_ts, **content):
        channel = "D" + channel[1:] if channel.startswith("U") else channel
        self._check_open(channel, thread_ts)
        post = Post(channel, self.next_ts(), thread_ts, **content)
        self.threads[post.thread][post.ts] = self.own[channel, post.ts] = post
        return post

    def _find(self, channel, ts):
        if (channel, ts) not in self.own:
            raise Refused("message_not_found")
        return self.own[channel, ts]

    def auth_test(self):
        team = {"team": "Acme", "team_id": TEAM, "url": "https://acme.slack.com/"}
        return team | {"user": "footnote", "user_id": BOT_USER, "bot_id": BOT}

    def apps_connections_open(self):
        return {"url": self.url.replace("http", "ws") + "/socket"}

    def files_info(self, file):
        if upload := self.uploads.get(file):
            return {"file": {"id": file, "shares": {"public": {"C0": [{}]}} if upload["shared"] else {}}}
        if file not in self.files:
            raise Refused("file_not_found")
        return {"file": self.files[file]}

    def users_conversations(self, user=BOT_USER, types="public_channel", exclude_archived="", **paging):
        """Direct conversations too."""
        if "im" not in (kinds := types.split(",")):
            return super().users_conversations(user, types, **paging)
        if "im:read" not in self.scopes:
            raise Refused("missing_scope")
        others = ",".join(kind for kind in kinds if kind != "im")
        theirs = [each for each in self._of_kinds(others) if user in self.conversations[each["id"]].members]
        direct = [{"id": channel, "is_im": True} for channel, ts in self.threads if channel[0] == "D" and not ts]
        return self._listed("channels", [*theirs, *direct], **paging)

    def conversations_open(self, users):
        return {"channel": {"id": "D" + users[1:]}}

    def _page(self, messages, limit=100, cursor="", include_all_metadata=""):
        require(0 < int(limit) <= 1000, "invalid_limit")
        start = int(cursor or 0)
        end = start + min(int(limit), self.page_size)
        page = [message.payload() if isinstance(message, Post) else dict(message) for message in messages[start:end]]
        for message in page if include_all_metadata not in ("1", "true") else ():
            message.pop("metadata", None)
        more = end < len(messages)
        return {"messages": page, "has_more": more, "response_metadata": {"next_cursor": str(end) if more else ""}}

    def _as_parent(self, channel, ts):
        parent, replies = self.threads[channel, ""][ts], self.threads.get((channel, ts))
        if not replies:
            return parent
        facts = {"thread_ts": ts, "latest_reply": max(replies, key=float), "reply_count": len(replies)}
        people = (BOT_USER if isinstance(reply, Post) else reply.get("user") for reply in replies.values())
        facts["reply_users"] = list(dict.fromkeys(people))[:5]
        return (parent.payload() if isinstance(parent, Post) else parent) | facts

    def conversations_replies(self, channel, ts, oldest=0, **paging):
        self.check_member(channel)
        if ts not in self.threads[channel, ""]:
            alone = [thread[ts] for (where, _), thread in self.threads.items() if where == channel and ts in thread]
            if not alone:
                raise Refused("thread_not_found")
            return self._page(alone, **paging)
        replies = (reply for at, reply in self.threads[channel, ts].items() if float(at) > float(oldest))
        return self._page([self._as_parent(channel, ts), *replies], **paging)

    def conversations_history(self, channel, oldest=0, latest="inf", inclusive="", **paging):
        self.check_member(channel)
        low, high = float(oldest), float(latest)
        times = [
            at for at in self.threads[channel, ""] if low < float(at) < high or (inclusive and float(at) in (low, high))
        ]
        from_oldest = bool(low) and latest == "inf"  # as some report, though each page has its newest first
        ordered = sorted(times, key=float, reverse=not from_oldest)
        page = self._page([self._as_parent(channel, at) for at in ordered], **paging)
        return page | {"messages": sorted(page["messages"], key=lambda message: -float(message["ts"]))}

    def agents_sessions_setStatus(self, channel_id, status, thread_ts=""):
        require(status in ("active", "processing", "suspended", "closed"), "invalid_status")
        require(thread_ts, "thread_ts_required")
        self._check_open(channel_id, thread_ts)
        self.sessions[channel_id, thread_ts] = status
        return {"status": status}

    def chat_postMessage(
        self, channel, text="", blocks=(), thread_ts="", metadata=None, unfurl_links=True, unfurl_media=True
    ):
        require(text or blocks, "no_text")
        rules.check_blocks(blocks)
        post = self._add(channel, thread_ts, fallback=text[:40_000], blocks=list(blocks), metadata=metadata)
        if (unfurl_links or unfurl_media) and "http" in post.text:
            self.previews.append(post)
        return self.shown(post)

    def chat_update(self, channel, ts, text="", blocks=(), metadata=None, parse="client"):
        require(text or blocks, "no_text")
        require(len(text) <= 4000, "msg_too_long")
        rules.check_blocks(blocks)
        post = self._find(channel, ts)
        if post.streaming:
            raise Refused("streaming_state_conflict")
        post.fallback, post.blocks, post.streamed, post.cards = text, list(blocks), "", {}
        post.metadata = metadata or post.metadata
        return self.shown(post)

    def chat_delete(self, channel, ts):
        del self.threads[self._find(channel, ts).thread][ts], self.own[channel, ts]
        return {}

    def chat_postEphemeral(self, channel, user, text="", blocks=(), thread_ts=""):
        self._check_open(channel, thread_ts)
        require(not thread_ts or self.threads[channel, thread_ts], "invisible", "ephemeral in a thread with no reply")
        return {"message_ts": self.whisper(channel, user, text, blocks, thread_ts).ts}

    def whisper(self, channel, user, text, blocks, thread_ts=""):
        require(text or blocks, "no_text")
        rules.check_blocks(blocks)
        if any(block["type"] in self.refused_blocks for block in blocks):
            raise Refused("invalid_blocks")
        post = Post(channel, self.next_ts(), thread_ts, text, list(blocks), ephemeral=True)
        self.ephemerals[user].append(post)
        self.shown(post)
        return post

    def chat_startStream(
        self, channel, thread_ts, chunks=(), recipient_user_id="", recipient_team_id="", task_display_mode="timeline"
    ):
        require(recipient_user_id or channel.startswith("D"), "missing_recipient_user_id")
        require(recipient_team_id or channel.startswith("D"), "missing_recipient_team_id")
        require(recipient_team_id in ("", self.teams.get(recipient_user_id, TEAM)), "user_not_found", "another team's")
        require(thread_ts and task_display_mode in ("timeline", "plan"), "invalid_arguments")
        rules.check_chunks(chunks)
        post = self._add(channel, thread_ts, streaming=True)
        return self.chat_appendStream(channel, post.ts, chunks)

    def chat_appendStream(self, channel, ts, chunks):
        rules.check_chunks(chunks)
        post = self._find(channel, ts)
        if not post.streaming:
            raise Refused("stopped_by_user" if post.stopped_by_user else "message_not_in_streaming_state")
        text = post.streamed + "".join(chunk["text"] for chunk in chunks if chunk["type"] == "markdown_text")
        cards = post.cards | {c["id"]: post.cards.get(c["id"], {}) | c for c in chunks if c["type"] == "task_update"}
        require(len((text + json.dumps(cards, ensure_ascii=False)).encode()) <= 10_600, "msg_too_long")
        post.streamed, post.cards = text, cards
        return self.shown(post)

    def chat_stopStream(self, channel, ts, chunks=(), blocks=(), metadata=None, session_status="active"):
        require(session_status in ("active", "processing", "suspended", "closed"), "invalid_status")
        rules.check_blocks(blocks)
        self.chat_appendStream(channel, ts, chunks)
        post = self.own[channel, ts]
        post.streaming, post.blocks, post.metadata = False, list(blocks), metadata
        self.sessions[post.thread] = session_status
        return self.shown(post)

    def views_publish(self, user_id, view):
        require(view["type"] == "home", "invalid_arguments")
        rules.check_blocks(view["blocks"], "home")
        self.homes[user_id] = Post(user_id, self.next_ts(), blocks=view["blocks"])
        return self.shown(self.homes[user_id])

    def files_getUploadURLExternal(self, filename, length, alt_txt=""):
        require(len(alt_txt) <= 1000, "alt_txt_too_large")
        require(filename and 0 < int(length) <= 2**30, "invalid_arguments", "no name, or a length out of range")
        file_id = f"F{len(self.uploads):08}"
        self.uploads[file_id] = {"name": filename, "length": int(length), "alt": alt_txt, "shared": False}
        return {"file_id": file_id, "upload_url": f"{self.url}/upload/{file_id}"}

    def files_completeUploadExternal(self, files, channel_id="", channels="", thread_ts=""):
        ids = [file["id"] for file in json.loads(files)]
        require(len(ids) <= 10, "invalid_arguments", "a message holds ten files")
        uploads = [self.uploads[file_id] for file_id in ids]
        if any(upload["shared"] for upload in uploads):
            raise Refused("file_not_found")
        require(all(len(upload.get("data", b"")) == upload["length"] for upload in uploads), "file_not_found", "length")
        shared = [(upload["name"], guess_type(upload["name"])[0], upload["data"]) for upload in uploads]
        self._add(channel_id or channels, thread_ts, files=shared, file_ids=ids)
        for upload in uploads:
            upload["shared"] = True
        return {"files": [{"id": file_id} for file_id in ids]}
