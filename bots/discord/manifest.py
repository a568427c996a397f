"""What Footnote asks of Discord. `manifests/discord.json` says the same."""

from collections.abc import Mapping
from typing import Any

from agent_core.runtime.command_parser import Slash

Payload = dict[str, Any]
SlashCommands = Mapping[str, Slash]  # the features' commands, by name

INTENTS = {
    "Guilds": 1 << 0,
    "Guild Messages": 1 << 9,
    "Guild Message Reactions": 1 << 10,
    "Direct Messages": 1 << 12,
    "Direct Message Reactions": 1 << 13,
    "Message Content": 1 << 15,
}
PERMISSIONS = {
    "View Channel": 1 << 10,
    "Send Messages": 1 << 11,
    "Attach Files": 1 << 15,
    "Read Message History": 1 << 16,
    "Create Public Threads": 1 << 35,
    "Send Messages in Threads": 1 << 38,
}
SCOPES = ("bot", "applications.commands")

MENU = "Ask Footnote"

_SLASH, _MESSAGE_MENU = 1, 3
_IN_SERVERS_AND_DMS = {"contexts": [0, 1], "integration_types": [0]}


def _words(name: str, description: str, *choices: str) -> Payload:
    offered = {"choices": [{"name": choice, "value": choice} for choice in choices]} if choices else {}
    return {"type": 3, "name": name, "description": description, "required": True, **offered}


def _switch(name: str, description: str) -> Payload:
    return {"type": 5, "name": name, "description": description}


def _slash(name: str, description: str, *options: Payload) -> Payload:
    taken = {"options": list(options)} if options else {}
    return {"type": _SLASH, "name": name, "description": description, **taken, **_IN_SERVERS_AND_DMS}


def commands(slashes: SlashCommands) -> list[Payload]:
    return [
        _slash(
            "ask",
            "Ask a question, and get an answer with sources",
            _words("question", "What you want to know"),
            _switch("trace", "Show the steps behind the answer"),
            _switch("private", "Show the question and its answer only to you"),
        ),
        *(
            _slash(name, slash.description, *([_words(*slash.option)] if slash.option else []))
            for name, slash in slashes.items()
        ),
        {"type": _MESSAGE_MENU, "name": MENU, **_IN_SERVERS_AND_DMS},
    ]


def differs(registered: list[Payload], slashes: SlashCommands) -> bool:
    """Whether the commands that Discord holds are other than `commands(slashes)`. It adds fields of its own to them."""

    def essence(entry: Payload) -> Payload:
        fields = ("type", "name", "description", "required", "value", *_IN_SERVERS_AND_DMS)
        nested = {field: [essence(inner) for inner in entry.get(field) or ()] for field in ("options", "choices")}
        return {field: entry.get(field) or None for field in fields} | nested

    held = {entry["name"]: essence(entry) for entry in registered}
    return held != {own["name"]: essence(own) for own in commands(slashes)}
