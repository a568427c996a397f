"""A strict Slack on loopback, and the people in it."""

import asyncio
import re
from contextlib import AsyncExitStack
from dataclasses import dataclass, field

from tests.standins.loopback import serve, until
from tests.standins.slack import rules
from tests.standins.slack.membership import Conversation
from tests.standins.slack.server import APP_TOKEN, BOT_TOKEN, Fault, Server
from tests.standins.slack.workspace import BOT_USER, TEAM, Post, Workspace

EMOJI = {"up": "+1", "down": "-1"}


@dataclass
class Sent:
    """What a person said."""

    id: str
    thread: tuple[str, str]  # where its answer belongs: a channel and a thread's ts
    deliveries: list = field(default_factory=list)
    envelopes: list = field(default_factory=list)


def as_typed(text):
    """Escape text as Slack's composer does, leaving its tokens alone."""
    parts = re.split(r"(<(?:[@#!]|https?:|mailto:)[^<>]*>)", text)
    parts[::2] = [part.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;") for part in parts[::2]]
    return "".join(parts)


class SlackStandIn:
    def __init__(self, rate_limits=False):
        self.workspace = Workspace()
        self.server = Server(self.workspace, rate_limits)
        self.calls, self.violations, self.pings = self.server.calls, self.server.violations, self.workspace.pings
        self.shared_with_others = False  # whether channels are Slack Connect ones
        self.token_events = {"message", "app_mention"}  # the copies of a mention that bring an action token
        self._exits = AsyncExitStack()

    async def __aenter__(self):
        self.url = self.workspace.url = await self._exits.enter_async_context(serve(self.server.app))
        self._exits.callback(asyncio.create_task(self.server.retry_for_ever()).cancel)
        return self

    async def __aexit__(self, *exception):
        await self._exits.aclose()

    @property
    def env(self):
        # Slack's SDK ignores NO_PROXY.
        no_proxy = dict.fromkeys(("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"), "")
        tokens = {"SLACK_BOT_TOKEN": BOT_TOKEN, "SLACK_APP_TOKEN": APP_TOKEN}
        return no_proxy | tokens | {"FOOTNOTE_SLACK_URL": f"{self.url}/api/"}

    async def ready(self):
        await until(lambda: self.server.sockets)

    def user_id(self, user):
        return self.workspace.named("U", user)

    def channel_id(self, channel=None):
        return self.workspace.named("C", channel or "general")

    def mention_of(self, user):
        return f"<@{self.user_id(user)}>"

    def _direct_channel(self, user):
        return "D" + self.user_id(user)[1:]

    # What was there before

    async def set_up(self, channel, members=(), private=False, joined=True, kind=None, **flags):
        """Make or change a channel, and return its id. `flags` are those of `conversations.info`."""
        people = set(map(self.user_id, members))
        if joined:
            people.add(BOT_USER)
        kind = kind or ("private_channel" if private else "public_channel")
        self.workspace.conversations[self.channel_id(channel)] = Conversation(kind, people, flags)
        return self.channel_id(channel)

    def make_guest(self, user):
        self.workspace.user_flags[self.user_id(user)]["is_restricted"] = True

    def role(self, *users):
        """The id of a new user group, which these people are in."""
        self.workspace.groups[made := f"S0GROUP{len(self.workspace.groups)}"] = [*map(self.user_id, users)]
        return made

    def make_moderator(self, user):
        self.workspace.user_flags[self.user_id(user)]["is_admin"] = True

    def plant(self, text, channel="general", user="bob", ago=0, under=None):
        """A message that no event tells of, sent `ago` seconds back, perhaps in the thread `under` another."""
        where, parent = (under.thread[0], under.id) if under else (self.channel_id(channel), "")
        seconds, fraction = self.workspace.next_ts().split(".")
        ts = f"{int(seconds) - int(ago)}.{fraction}"
        message = {"type": "message", "user": self.user_id(user), "text": as_typed(text), "ts": ts, "team": TEAM}
        self.workspace.threads[where, parent][ts] = message | ({"thread_ts": parent} if parent else {})
        return Sent(ts, (where, parent or ts))

    def link(self, sent):
        channel, parent = sent.thread
        return self.workspace.permalink(channel, sent.id, "" if parent == sent.id else parent)

    # What people do

    async def mention(self, text, user="ann", thread=None, channel=None, **more):
        return await self.say(f"<@{BOT_USER}> {text}".strip(), thread, user, channel=channel, **more)

    async def direct(self, text, user="ann", thread=None, **more):
        return await self.say(text, thread or (self._direct_channel(user), ""), user, **more)

    async def say(self, text, thread=None, user="ann", bot=False, files=(), channel=None, **fields):
        """Further `fields` go into the event as they are."""
        channel, thread_ts = thread or (self.channel_id(channel), "")
        ts = self.workspace.next_ts()
        message = {"type": "message", "user": self.user_id(user), "text": as_typed(text), "ts": ts, "team": TEAM}
        if thread_ts:
            message["thread_ts"] = thread_ts
        if bot:
            message |= {"bot_id": "B0OTHER", "bot_profile": {"name": user}}
        if files:
            message |= {"subtype": "file_share", "files": [self._file(*file) for file in files]}
        self.workspace.threads[channel, thread_ts][ts] = message = message | fields

        direct = channel.startswith("D")
        self.workspace.conversations[channel].members.add(message["user"])
        events = [message | {"channel": channel, "channel_type": "im" if direct else "channel"}]
        if f"<@{BOT_USER}>" in text and not direct:
            events.insert(int(ts[-1]) % 2, message | {"channel": channel, "type": "app_mention"})
        if direct or len(events) > 1:
            self.workspace.action_tokens[token := f"action-token-{ts}"] = channel
            events = [
                event | {"action_token": token} if event["type"] in self.token_events else event for event in events
            ]
        sent = Sent(ts, (channel, thread_ts or ts), [("events_api", self.wrap(event)) for event in events])
        await self.redeliver(sent, attempt=0)
        return sent

    def _said(self, sent):
        channel, parent = sent.thread
        return self.workspace.threads[channel, "" if parent == sent.id else parent]

    async def _changed(self, sent, subtype, **fields):
        ts, previous = self.workspace.next_ts(), self._said(sent).pop(sent.id)
        if "message" in fields:
            self._said(sent)[sent.id] = fields["message"]
        event = {"type": "message", "subtype": subtype, "hidden": True, "channel": sent.thread[0], "ts": ts}
        await self.emit(event | {"previous_message": previous, **fields})

    async def edit(self, sent, text, mention=True):
        prefix = f"<@{BOT_USER}> " if mention else ""
        edited = {"text": prefix + as_typed(text), "edited": {"ts": self.workspace.next_ts()}}
        await self._changed(sent, "message_changed", message=(now := self._said(sent)[sent.id] | edited))
        if mention:
            await self.emit(now | {"type": "app_mention", "channel": sent.thread[0]})

    async def unfurl(self, sent):
        preview = {"attachments": [{"title": "A page", "text": "Its first words"}]}
        await self._changed(sent, "message_changed", message=self._said(sent)[sent.id] | preview)

    async def delete(self, sent):
        """A message with replies leaves a tombstone."""
        if self.workspace.threads.get((sent.thread[0], sent.id)):
            stone = {"subtype": "tombstone", "text": "This message was deleted.", "user": "USLACKBOT", "ts": sent.id}
            await self._changed(sent, "message_changed", message=stone)
        else:
            self.workspace.closed[sent.thread[0], sent.id] = "invalid_thread_ts"
            await self._changed(sent, "message_deleted", deleted_ts=sent.id)

    async def remove_files(self, sent):
        said = self._said(sent)[sent.id]
        stones = [{"id": file["id"], "mode": "tombstone"} for file in said["files"]]
        await self._changed(sent, "message_changed", message=said | {"files": stones})

    async def delete_channel(self, channel):
        await self.emit({"type": "channel_deleted", "channel": self.channel_id(channel)})

    def channel_posts(self, channel):
        return self.posts((self.channel_id(channel), ""))

    def under(self, post):
        """The thread that hangs from one of the bot's posts."""
        return (post.channel, post.ts)

    def _file(self, name, media_type, data, more=()):
        """`more` goes into the file's entry as it is."""
        file_id = f"F{len(self.server.downloads)}"
        self.server.downloads[file_id] = ("text/html" if media_type.endswith("slack-docs") else media_type, data)
        url = f"{self.url}/files/{file_id}"
        facts = {"id": file_id, "name": name, "mimetype": media_type, "size": len(data), "url_private": url}
        self.workspace.files[file_id] = facts = facts | dict(more)
        return {"id": file_id, "file_access": "check_file_info"} if self.shared_with_others else facts

    def wrap(self, event):
        """An event as the Events API sends it."""
        ts = self.workspace.next_ts()
        return {
            "type": "event_callback",
            "team_id": TEAM,
            "event_id": f"Ev{ts}",
            "event": {"event_ts": event.get("ts", ts), **event},
            "authorizations": [{"team_id": TEAM, "user_id": BOT_USER, "is_bot": True}],
        }

    async def emit(self, event):
        """Deliver any event, and return its envelope's id."""
        return await self.server.deliver("events_api", self.wrap(event))

    async def redeliver(self, sent, attempt=1):
        for kind, payload in sent.deliveries:
            sent.envelopes.append(await self.server.deliver(kind, payload, attempt))

    def acknowledged(self, sent):
        return not self.server.acked.isdisjoint(sent.envelopes)

    async def react(self, post, emoji, user="ann", added=True):
        kind = "reaction_added" if added else "reaction_removed"
        item = {"type": "message", "channel": post.channel, "ts": post.ts}
        event = {"type": kind, "user": self.user_id(user), "reaction": EMOJI.get(emoji, emoji), "item": item}
        await self.emit(event | {"item_user": BOT_USER})

    def _interaction(self, kind, channel, user):
        trigger = self.workspace.next_ts()
        self.server.responses[trigger] = {"channel": channel, "user": self.user_id(user), "posts": []}
        return {
            "type": kind,
            "team": {"id": TEAM},
            "user": {"id": self.user_id(user), "team_id": TEAM},
            "channel": {"id": channel},
            "trigger_id": f"trigger.{trigger}",
            "response_url": f"{self.url}/respond/{trigger}",
        }

    async def press(self, post, action, user="ann"):
        """Press a button; on a stream, "stop" is Slack's own."""
        if post.streaming and action == "stop":
            return await self.stop(post.thread, user)
        container = {"type": "message", "message_ts": post.ts, "is_ephemeral": post.ephemeral}
        payload = self._interaction("block_actions", post.channel, user) | {
            "container": container | ({"thread_ts": post.thread_ts} if post.thread_ts else {}),
            "actions": [rules.buttons(post.blocks)[action] | {"action_ts": self.workspace.next_ts()}],
        }
        return await self.server.deliver(
            "interactive", payload | ({} if post.ephemeral else {"message": post.payload()})
        )

    async def stop(self, thread, user="ann"):
        streams = [post for post in self.posts(thread) if post.streaming]
        for post in streams:
            post.streaming, post.stopped_by_user = False, True
        event = {"type": "agent_session_stopped", "channel": thread[0], "thread_ts": thread[1]}
        return await self.emit(event | {"user": self.user_id(user), "streaming_message_ts": [p.ts for p in streams]})

    async def command(self, text, user="ann", channel=None, direct=False):
        """`/footnote …`"""
        base = self._interaction("", self._direct_channel(user) if direct else self.channel_id(channel), user)
        payload = {"command": "/footnote", "text": as_typed(text), "team_id": TEAM, "user_id": self.user_id(user)}
        payload |= {"channel_id": base["channel"]["id"], **{key: base[key] for key in ("trigger_id", "response_url")}}
        sent = Sent(base["trigger_id"], (payload["channel_id"], ""), [("slash_commands", payload)])
        await self.redeliver(sent, attempt=0)
        return sent

    async def shortcut(self, target, user="ann"):
        """ "Ask Footnote" in a message's menu."""
        channel, thread_ts = target.thread
        message = self.workspace.threads[channel, "" if thread_ts == target.id else thread_ts][target.id]
        payload = self._interaction("message_action", channel, user)
        payload |= {"callback_id": "ask", "message": message, "action_ts": self.workspace.next_ts()}
        sent = Sent(payload["action_ts"], target.thread, [("interactive", payload)])
        await self.redeliver(sent, attempt=0)
        return sent

    async def open_home(self, user="ann", tab="home"):
        event = {"type": "app_home_opened", "user": self.user_id(user), "channel": self._direct_channel(user)}
        return await self.emit(event | {"tab": tab})

    # What they see

    def posts(self, thread):
        return [post for post in self.workspace.threads[thread].values() if isinstance(post, Post)]

    def private_posts(self, user):
        channel = self._direct_channel(user)
        direct = [post for post in self.workspace.own.values() if post.channel == channel]
        return sorted(direct + self.workspace.ephemerals[self.user_id(user)], key=lambda post: post.ts)

    def files(self, posts):
        """What was uploaded with some posts, by name."""
        return {name: data for post in posts for name, _, data in post.files}

    def home(self, user="ann"):
        return self.workspace.homes.get(self.user_id(user))

    def busy(self, thread):
        return self.workspace.sessions.get(thread) == "processing" or any(
            "stop" in p.buttons for p in self.posts(thread)
        )

    # What goes wrong

    def fail(self, status, times=1, after_effect=False, method="chat.", retry_after=1):
        """Fail the next writes of messages. A `status` of 0 drops the connection, and a string is Slack's `error`."""
        self.server.faults += [Fault(status, after_effect, method, retry_after) for _ in range(times)]

    def delete_thread(self, thread):
        for ts in self.workspace.threads.pop(thread, {}):
            self.workspace.own.pop((thread[0], ts), None)
        self.workspace.threads[thread[0], ""].pop(thread[1], None)
        self.workspace.sessions.pop(thread, None)
        self.workspace.closed[thread] = "cannot_reply_to_message"

    async def disconnect(self):
        """Ask each connected bot to reconnect, as Slack does every few hours."""
        for socket in list(self.server.sockets):
            await socket.send_json({"type": "disconnect", "reason": "refresh_requested"})
