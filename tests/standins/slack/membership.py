"""Who is in which channel, and the Web API methods that list or search them."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from tests.standins.slack.rules import Refused, require

TEAM, BOT_USER = "T0TEAM", "U0FOOTNOTE"
READ_SCOPES = {"public_channel": "channels:read", "private_channel": "groups:read", "mpim": "mpim:read"}


@dataclass
class Conversation:
    kind: str = "public_channel"
    members: set = field(default_factory=lambda: {BOT_USER})
    flags: dict = field(default_factory=dict)  # such as `is_ext_shared`


class Membership:
    """A part of `Workspace`. A channel that nobody has set up is public, and holds Footnote and those who spoke."""

    def __init__(self):
        self.conversations = defaultdict(Conversation)
        self.user_flags = defaultdict(dict)  # by id, such as `is_restricted`
        self.emails = {}  # by id, where it is not NAME@acme.com
        self.groups = {}  # the ids of their people, by id
        self.scopes = set()
        self.action_tokens = {}  # the channel of the event that each came with

    def _listed(self, field, entries, limit=100, cursor=""):
        require(0 < int(limit) <= 1000, "invalid_limit")
        start = int(cursor or 0)
        end = start + min(int(limit), self.page_size)
        return {field: entries[start:end], "response_metadata": {"next_cursor": str(end) if end < len(entries) else ""}}

    def _user(self, user):
        name = self.names[user]
        facts = {"id": user, "team_id": self.teams.get(user, TEAM), "name": name, "tz": self.timezones[name]}
        email = self.emails.get(user, f"{name}@acme.com") if "users:read.email" in self.scopes else None
        return facts | {"profile": {"display_name": name} | ({"email": email} if email else {})} | self.user_flags[user]

    def _is_visible(self, channel):
        found = self.conversations[channel]
        return channel[0] in "CG" and (found.kind == "public_channel" or BOT_USER in found.members)

    def _conversation(self, channel):
        if channel not in self.names or not self._is_visible(channel):
            raise Refused("channel_not_found")
        found = self.conversations[channel]
        if READ_SCOPES[found.kind] not in self.scopes:
            raise Refused("missing_scope")
        kinds = {"is_private": found.kind != "public_channel", "is_mpim": found.kind == "mpim", "is_im": False}
        facts = {"id": channel, "name": self.names[channel], "context_team_id": TEAM}
        return facts | kinds | {"is_member": BOT_USER in found.members} | found.flags

    def _of_kinds(self, types):
        if any(READ_SCOPES[kind] not in self.scopes for kind in types.split(",")):
            raise Refused("missing_scope")
        visible = (name for name in self.names if name[0] in "CG" and self._is_visible(name))
        return [self._conversation(name) for name in visible if self.conversations[name].kind in types.split(",")]

    def check_member(self, channel):
        if not channel.startswith("D") and BOT_USER not in self.conversations[channel].members:
            raise Refused("not_in_channel" if self._is_visible(channel) else "channel_not_found")

    def users_info(self, user):
        if user not in self.names:
            raise Refused("user_not_found")
        return {"user": self._user(user)}

    def users_list(self, **paging):
        own = [self._user(name) for name in self.names if name[0] == "U" and name not in self.teams]
        return self._listed("members", own, **paging)

    def users_conversations(self, user=BOT_USER, types="public_channel", **paging):
        theirs = [each for each in self._of_kinds(types) if user in self.conversations[each["id"]].members]
        return self._listed(
            "channels", [{k: v for k, v in each.items() if k != "is_member"} for each in theirs], **paging
        )

    def usergroups_users_list(self, usergroup):
        if usergroup not in self.groups:
            raise Refused("no_such_subteam")
        return {"users": self.groups[usergroup]}

    def conversations_info(self, channel):
        return {"channel": self._conversation(channel)}

    def conversations_list(self, types="public_channel", **paging):
        return self._listed("channels", self._of_kinds(types), **paging)

    def conversations_members(self, channel, **paging):
        self._conversation(channel)
        return self._listed("members", sorted(self.conversations[channel].members), **paging)

    def assistant_search_context(
        self, query="", action_token="", channel_types="", content_types="", limit=20, after=0, before="inf"
    ):
        """Whole words, all of them. Nothing about the asker or the readers narrows it, but a shared channel does."""
        require(query.strip(), "missing_query")
        require(
            int(limit) <= 20 and (channel_types, content_types) == ("public_channel", "messages"), "invalid_arguments"
        )
        if action_token not in self.action_tokens:
            raise Refused("invalid_action_token")
        filters = dict(re.findall(r"(in|from):<[#@](\w+)>", query))
        words = set(re.findall(r"\w+", re.sub(r"\w+:<.*?>", "", query).lower()))
        origin = self.action_tokens[action_token]
        only = origin if self.conversations[origin].flags.get("is_ext_shared") else None
        hits = [
            self._hit(channel, said)
            for (channel, _), thread in self.threads.items()
            if self._is_searched(channel) and channel == (only or channel) == filters.get("in", channel)
            for said in thread.values()
            if isinstance(said, dict) and said.get("user") == filters.get("from", said.get("user"))
            if float(after) < float(said["ts"]) < float(before) and words <= {*re.findall(r"\w+", said["text"].lower())}
        ]
        hits.sort(key=lambda hit: -float(hit["message_ts"]))
        return {"results": {"messages": hits[: int(limit)]}, "response_metadata": {"next_cursor": ""}}

    def _is_searched(self, channel):
        return channel[0] == "C" and self.conversations[channel].kind == "public_channel"

    def permalink(self, channel, ts, thread_ts=""):
        link = f"https://acme.slack.com/archives/{channel}/p{ts.replace('.', '')}"
        return f"{link}?thread_ts={thread_ts}&cid={channel}" if thread_ts else link

    def _hit(self, channel, said):
        return {
            "author_name": self.names.get(said["user"], ""),
            "author_user_id": said["user"],
            "is_author_bot": "bot_id" in said,
            "team_id": TEAM,
            "channel_id": channel,
            "channel_name": self.names.get(channel, ""),
            "message_ts": said["ts"],
            "content": said["text"],
            "permalink": self.permalink(channel, said["ts"], said.get("thread_ts")),
        }
