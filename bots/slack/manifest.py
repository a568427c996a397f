"""The Slack app's manifest: its scopes, events and commands. A test keeps the copies in manifests/ equal to it."""

import json
from typing import Any
from urllib.parse import urlencode

PATH = "/slack/events"
SCOPES = {
    "app_mentions:read": "hear mentions",
    "assistant:write": "appear as an agent",
    "channels:history": "follow threads in public channels",
    "channels:read": "name the channels that a question mentions",
    "chat:write": "answer",
    "commands": "offer /footnote and the message shortcut",
    "files:read": "read attached files",
    "files:write": "upload charts and files",
    "groups:history": "follow threads in private channels",
    "im:history": "read direct messages",
    "im:read": "find direct messages that came while it was not running",
    "im:write": "check that a briefing is sent only once",
    "mpim:history": "follow threads in group messages",
    "reactions:read": "count reactions as ratings",
    "users:read": "know names and time zones",
}
# These are optional. An app without one loses only the ability that is named here.
TEAM_SCOPES = {
    "groups:read": "check who is in a private channel",
    "mpim:read": "check who is in a group message",
    "search:read.public": "search public channels",
    "usergroups:read": "check who is in a user group",
    "users:read.email": "match people to the permissions of Drive, Confluence and GitHub",
}
# The scope that lists each kind of conversation. Slack refuses a whole call if the scope for one kind is missing.
LISTING_SCOPES = {
    "public_channel": "channels:read",
    "private_channel": "groups:read",
    "mpim": "mpim:read",
    "im": "im:read",
}
EVENTS = (
    "agent_session_stopped",
    "app_home_opened",
    "app_mention",
    "channel_deleted",
    "group_deleted",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "reaction_added",
    "reaction_removed",
)
_DESCRIPTION = "A research assistant that answers with sources you can check"
_PROMPTS = {
    "Look something up": "Who designed the Sydney Opera House, and how old were they when it opened?",
    "Dress for the weather": "What should I wear in London today?",
    "Check a price": "What is Nvidia's stock price?",
    "See what I can do": "help",
}


def manifest(http: bool = False) -> dict[str, Any]:
    url = f"https://example.com{PATH}"
    request_url = {"request_url": url} if http else {}
    command = {
        "command": "/footnote",
        "description": "Ask Footnote privately",
        "usage_hint": "a question, or help",
        "should_escape": True,
    }
    shortcut = {
        "name": "Ask Footnote",
        "type": "message",
        "callback_id": "ask",
        "description": "Explain and check this message in its thread",
    }
    return {
        "display_information": {"name": "Footnote", "description": _DESCRIPTION},
        "features": {
            "bot_user": {"display_name": "Footnote", "always_online": True},
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "agent_view": {
                "agent_description": _DESCRIPTION,
                "suggested_prompts": [{"title": title, "message": message} for title, message in _PROMPTS.items()],
            },
            "slash_commands": [command | ({"url": url} if http else {})],
            "shortcuts": [shortcut],
        },
        "oauth_config": {"scopes": {"bot": sorted(SCOPES | TEAM_SCOPES)}},
        "settings": {
            "event_subscriptions": {**request_url, "bot_events": list(EVENTS)},
            "interactivity": {"is_enabled": True, **request_url},
            "socket_mode_enabled": not http,
        },
    }


def create_app_link(http: bool = False) -> str:
    """A link that opens Slack's form for a new app, with the manifest filled in."""
    query = urlencode({"new_app": 1, "manifest_json": json.dumps(manifest(http), separators=(",", ":"))})
    return f"https://api.slack.com/apps?{query}"
