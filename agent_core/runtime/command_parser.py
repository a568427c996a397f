"""How a chat command is declared, and how a message is recognised as one."""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from agent_core.conversation import Action, Audience, Message, Reply
from agent_core.runtime.records.progress import Outcome

if TYPE_CHECKING:
    from agent_core.runtime.services import Services
    from agent_core.runtime.turn import Turn

LONGEST_COMMAND = 2_000
# Alone and with a question mark, these are follow-up questions and not commands, as "schedules?" is after an answer
# about ferries.
_FOLLOW_UPS = ("commands", "lessons", "preferences", "schedules")

# What a button's handler returns: a reply to show at once, a message to put in the inbox, or nothing.
ButtonResult = Reply | Message | None


@dataclass(frozen=True, slots=True)
class Slash:
    """A command's form in Discord's slash menu."""

    description: str
    option: tuple[str, ...] = ()  # its name, its description, and any choices
    private: bool = False
    template: str = "{name} {argument}"  # the command as it would be typed in a message
    opens_thread: bool = False  # it is answered like a question, so in a channel it gets a thread of its own


@dataclass(frozen=True)
class CommandSpec:
    """One command. It either has a turn (`run`), or concerns the running turn and so skips the inbox (`at_once`)."""

    name: str
    # It must match the whole message, so that no real question is swallowed. Its group is the argument.
    pattern: str  # empty for a command that is only a button
    run: Callable[[Turn, str], Awaitable[Outcome | None]] | None = None  # if it returns None, the agent answers
    at_once: Callable[[Services, Message], Awaitable[Reply | None]] | None = None
    idle: str = ""  # with `at_once`: the reply when there is nothing for it to act on
    buttons: Mapping[str, Callable[[Services, Action], Awaitable[ButtonResult]]] = field(default_factory=dict)
    help: tuple[Literal["thread", "schedules", "you", "admins"], str] | None = None  # a heading of `help`, and its line
    needs: str = ""  # the tool without which `help` leaves it out
    slash: Slash | None = None
    askable: bool = True  # False: with a question mark it is an ordinary question, as "why?" is
    # A new post that does not address Footnote, such as "reset" or "set timezone fails", is a question, unless True.
    in_new_posts: bool = False
    open_to_all: bool = False  # even people whom the allow-lists keep out may use it
    follows_edits: float = 0  # for so many seconds after it is sent, it is run again after every edit
    verbatim: bool = False  # the pattern is matched against the text as it was typed, however long it is
    in_answered_threads: bool = False  # it needs no mention in any thread in which Footnote has answered

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.I)


@dataclass(frozen=True, slots=True)
class Command:
    spec: CommandSpec
    argument: str = ""

    @property
    def name(self) -> str:
        return self.spec.name


def parse_command(message: Message, commands: Sequence[CommandSpec]) -> Command | None:
    if not message.kind.may_be_command:
        return None
    is_new_post = message.kind.is_unprompted and message.opens_thread
    for spec in commands:
        if spec.verbatim and (found := spec.regex.fullmatch(message.text)) and (spec.in_new_posts or not is_new_post):
            return Command(spec, next(filter(None, found.groups()), "").strip())
    if message.attachments or len(message.text) > LONGEST_COMMAND:
        return None
    return _parse_normalised(message, commands, is_new_post=is_new_post)


def _parse_normalised(message: Message, commands: Sequence[CommandSpec], *, is_new_post: bool) -> Command | None:
    """Match a command whatever its spacing, emphasis, final punctuation and "please"."""
    text = " ".join(message.text.split()).strip("`*_ ")
    if text.strip("!?.,:").lower() in ("", "unmute"):
        greet = next(spec for spec in commands if spec.name == "greet")
        return None if message.quoted or is_new_post else Command(greet)
    asked = bool(re.search(r"\?(?!\w)", text))
    text = re.sub(r"^(?:[/!,:] ?)?(?:pl(?:ease|s|z),? )?|,? pl(?:ease|s|z)$", "", text.rstrip(".!? "), flags=re.I)
    if asked and text.lower() in _FOLLOW_UPS:
        return None
    asked = asked and not re.match(r"(?:can|could|would|will) (?:you|u) ", text, re.I)  # that is a polite order
    for spec in commands:
        if spec.pattern and not spec.verbatim and (found := spec.regex.fullmatch(text)):
            if (asked and not spec.askable) or (spec.name == "help" and message.quoted):
                return None
            if is_new_post and not spec.in_new_posts:
                return None
            return Command(spec, next(filter(None, found.groups()), ""))
    return None


def say(text: str, audience: Audience = Audience.THREAD) -> Outcome:
    return Outcome(Reply(text), audience)
