"""Which messages are commands. A pattern must match the whole message, so that no real question is swallowed."""

import re
from dataclasses import dataclass

from agent_core.conversation import Message
from agent_core.runtime.command_parser import CommandSpec
from agent_core.runtime.commands.table import COMMANDS

LONGEST_COMMAND = 2_000
# Alone and with a question mark, these follow up on an answer: "schedules?" after one about ferries.
_FOLLOW_UPS = ("commands", "lessons", "preferences", "schedules", "thresholds")
# A new post in a support channel is about the team's product, as "set timezone fails" is.
_NOT_IN_SUPPORT_POSTS = ("remember", "set", "brief", "remind", "briefings", "cancel")


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    argument: str = ""

    @property
    def entry(self) -> CommandSpec:
        return next(entry for entry in COMMANDS if entry.name == self.name)


def parse_command(message: Message) -> Command | None:
    if message.scheduled or message.attachments or len(message.text) > LONGEST_COMMAND:
        return None
    text = " ".join(message.text.split()).strip("`*_ ")
    if text.strip("!?.,:").lower() in ("", "unmute"):
        return None if message.quoted else Command("greet")
    asked = bool(re.search(r"\?(?!\w)", text))
    text = re.sub(r"^(?:[/!,:] ?)?(?:pl(?:ease|s|z),? )?|,? pl(?:ease|s|z)$", "", text.rstrip(".!? "), flags=re.I)
    if asked and text.lower() in _FOLLOW_UPS:
        return None
    asked = asked and not re.match(r"(?:can|could|would|will) (?:you|u) ", text, re.I)  # that is a polite order
    for entry in COMMANDS:
        if entry.words and (found := re.fullmatch(entry.words, text, re.I)):
            if (asked and not entry.askable) or (entry.name == "help" and message.quoted):
                return None
            if message.support and message.opens_thread and entry.name in _NOT_IN_SUPPORT_POSTS:
                return None
            return Command(entry.name, next(filter(None, found.groups()), ""))
    return None
