"""Converts Discord's payloads to the core's events. Nothing here calls Discord."""

import json
import mimetypes
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Self

from agent_core.conversation import Action, Attachment, Author, Message, Reaction, ThreadId
from agent_core.conversation.events import in_new_thread
from agent_core.runtime.command_parser import Slash
from bots.discord.content import attached_files, embedded_text, plain_text, split_quotes
from bots.discord.manifest import MENU, PERMISSIONS, Payload, SlashCommands

NAME = "discord"
EPHEMERAL = 1 << 6
COMMAND, PRESS = 2, 3  # kinds of interaction

_GUEST = 1 << 4  # among a member's flags
_EPOCH = 1_420_070_400_000
_SPOKEN = (0, 19)  # kinds of message: the default and a reply
_TEXT_CHANNELS, _THREADS = (0, 5), (10, 11, 12)
_THREADING = PERMISSIONS["Create Public Threads"] | PERMISSIONS["Send Messages in Threads"]
_SENTENCE_ENDS = tuple(".?!:…。？！")
_OPENING_MENTION = re.compile(r"\s*<@[!&]?(\d+)>")


def time_of(snowflake: str) -> float:
    return ((int(snowflake) >> 22) + _EPOCH) / 1000


def snowflake_at(time: float) -> int:
    return (int(time * 1000) - _EPOCH) << 22


@dataclass(frozen=True, slots=True)
class Route:
    """How a message arrived, as far as its reply needs to know. It is stored as JSON in `Message.route`."""

    webhook: str = field(default="", repr=False)  # an interaction's path, which holds a token that lasts 15 minutes
    replaces: bool = False  # the reply takes the place of the interaction's first response

    @classmethod
    def read(cls, route: str) -> Self:
        stored = json.loads(route or "{}")
        return cls(stored.get("webhook", ""), stored.get("replaces", False))

    def write(self) -> str:
        return json.dumps(asdict(self))


@dataclass(frozen=True, slots=True)
class Location:
    """The channel or thread that a message was sent in, with the facts about it that converting the message needs."""

    thread: ThreadId
    takes_threads: bool = False  # Footnote can start a thread here
    role: str = ""  # the role that Discord made for Footnote, which has its name
    name_of: Callable[[str], str | None] = lambda _: None  # names a role or channel of the server by its id
    title: str = ""  # the thread's name

    @classmethod
    def of(cls, server: str, channel: Payload, permissions: int | None = None) -> Self:
        if channel["type"] in _THREADS:
            return cls(
                ThreadId(NAME, server, str(channel["parent_id"]), channel["id"]), title=channel.get("name") or ""
            )
        allowed = permissions is None or permissions & _THREADING == _THREADING
        return cls(ThreadId(NAME, server, channel["id"]), allowed and channel["type"] in _TEXT_CHANNELS)


def message_from(payload: Payload, place: Location, me: str) -> Message | None:
    """None for Footnote's own posts, for system messages, and where there is nothing to read."""
    author = _author(payload["author"], payload.get("member"))
    if payload.get("type", 0) not in _SPOKEN or author.id == me:
        return None
    content, mentions = re.subn(rf"<@(?:!?{me}|&{place.role})>[,:]? ?", "", payload.get("content", ""))
    words, quotes = split_quotes(content)
    replied = payload.get("referenced_message")
    replied_to = replied["author"]["id"] if replied else None
    opening = _OPENING_MENTION.match(payload.get("content", ""))
    addressed = None if mentions else replied_to
    if opening:
        addressed = opening[1]
    others = [*([replied, *_forwarded(replied)] if replied else []), *_forwarded(payload)]
    quoted = [*(_quote(other, place) for other in others), _plain(quotes, payload, place)]
    quoted.append(_plain(embedded_text(payload), payload, place))
    message = Message(
        id=payload["id"],
        thread=place.thread,
        author=author,
        text=_plain(words, payload, place),
        sent_at=time_of(payload["id"]),
        quoted="\n\n".join(filter(None, quoted)),
        attachments=_attachments(payload, *(other for other in others if other.get("author", {}).get("id") != me)),
        mentioned=bool(mentions) or replied_to == me,
        direct=not place.thread.space,
        addresses_other=addressed not in (None, me, place.role, author.id),
        threadable=place.takes_threads,
        quoted_id=replied["id"] if replied else "",
    )
    if message.id == place.thread.thread:
        message = replace(message, opens_thread=True, is_forum_post=True)
    elif message.mentioned and place.takes_threads:
        return in_new_thread(message, message.id)
    # Without the Message Content intent, whatever is not addressed to Footnote arrives blank.
    if not (message.mentioned or message.text or message.quoted or message.attachments):
        return None
    return replace(message, text=_titled(message.text, payload, place))


def edit_from(payload: Payload, place: Location, me: str) -> Message | None:
    """The edited message. None for an update with no time of editing, such as a link preview or a new thread."""
    if not ((edited_at := time_of_edit(payload)) and "author" in payload):
        return None
    message = message_from(payload, place, me)
    return message and replace(message, edited_at=edited_at)


def time_of_edit(payload: Payload) -> float:
    """Zero for a message that was never edited."""
    return datetime.fromisoformat(payload["edited_timestamp"]).timestamp() if payload.get("edited_timestamp") else 0


def deletion_from(payload: Payload, place: Location, now: float) -> Message:
    """A deleted message, of which Discord gives only the id.

    Where threads can be started, it is taken to have opened one, as a question would have.
    """
    id = payload["id"]
    message = Message(id, place.thread, Author(""), "", time_of(id), edited_at=now, deleted=True)
    return in_new_thread(message, id) if place.takes_threads else message


def reaction_from(kind: str, payload: Payload, me: str) -> Reaction | None:
    if payload.get("user_id") == me or payload.get("message_author_id", me) != me:
        return None
    author = None
    if "user_id" in payload:
        member = payload.get("member") or {}
        author = _author(member.get("user") or {"id": payload["user_id"]}, member)
    emoji = payload.get("emoji", {"name": ""}).get("name")
    if emoji is None:  # a server's own emoji that has been deleted
        return None
    return Reaction(NAME, payload["message_id"], author, emoji, added=kind == "MESSAGE_REACTION_ADD")


def action_from(interaction: Payload, place: Location) -> Action | None:
    name, _, value = interaction["data"]["custom_id"].partition(":")
    if not name:
        return None
    private = bool(interaction["message"].get("flags", 0) & EPHEMERAL)
    return Action(name, value, _origin(interaction, place, private=private, replaces=False))


def command_from(interaction: Payload, place: Location, slashes: SlashCommands) -> Message:
    """A slash command or a choice from the message menu, as if it had been typed."""
    data = interaction["data"]
    given = {option["name"]: option["value"] for option in data.get("options", ())}
    slash = slashes.get(data["name"]) or Slash("")  # Discord may still offer a command that has been removed
    private = bool(given.get("private")) or slash.private
    origin = _origin(interaction, place, private, replaces=private or not is_question(interaction, slashes))
    if data["name"] == MENU:
        target = data["resolved"]["messages"][data["target_id"]]
        others = [target, *_forwarded(target)]
        quoted = "\n\n".join(filter(None, (_quote(other, place) for other in others)))
        return replace(origin, quoted=quoted, quoted_id=target["id"], attachments=_attachments(*others))
    if data["name"] == "ask":
        typed = given["question"]
    else:
        typed = slash.template.format(name=data["name"], argument=" ".join(map(str, given.values()))).strip()
    words, quotes = split_quotes(typed)
    named = {"mentions": data.get("resolved", {}).get("users", {}).values()}
    return replace(
        origin, text=_plain(words, named, place), quoted=_plain(quotes, named, place), trace=given.get("trace")
    )


def is_question(interaction: Payload, slashes: SlashCommands) -> bool:
    name = interaction["data"].get("name")
    return name in ("ask", MENU) or (name in slashes and slashes[name].opens_thread)


def target_link(interaction: Payload) -> str:
    """The address of the message whose menu was used, if one was."""
    if not (target := interaction["data"].get("target_id")):
        return ""
    return f"https://discord.com/channels/{interaction.get('guild_id', '@me')}/{interaction['channel']['id']}/{target}"


def webhook_of(interaction: Payload) -> str:
    return f"/webhooks/{interaction['application_id']}/{interaction['token']}"


def _origin(interaction: Payload, place: Location, private: bool, replaces: bool) -> Message:
    member = interaction.get("member")
    return Message(
        id=interaction["id"],
        thread=place.thread,
        author=_author(member["user"] if member else interaction["user"], member),
        text="",
        sent_at=time_of(interaction["id"]),
        mentioned=True,
        direct=not place.thread.space,
        private=private,
        route=Route(webhook_of(interaction), replaces).write(),
    )


def _author(user: Payload, member: Payload | None = None) -> Author:
    name = (member or {}).get("nick") or user.get("global_name") or user.get("username", "")
    return Author(user["id"], name, is_bot=bool(user.get("bot") or user.get("system")), guest=is_guest(member or {}))


def is_guest(member: Payload) -> bool:
    """Whether they came by a guest invite to a voice channel, and have not joined the server."""
    return bool(member.get("flags", 0) & _GUEST)


def _plain(content: str, payload: Payload, place: Location) -> str:
    people = {user["id"]: _author(user, user.get("member")).name for user in payload.get("mentions", ())}
    return plain_text(content, lambda target: people.get(target) or place.name_of(target))


def _forwarded(payload: Payload) -> list[Payload]:
    return [snapshot["message"] for snapshot in payload.get("message_snapshots") or ()]


def opens_post(payload: Payload) -> bool:
    """Whether it is the first message of a forum post, whose title is the name of its thread."""
    return "id" in payload and payload["id"] == payload.get("channel_id")


def _titled(text: str, payload: Payload, place: Location) -> str:
    """The text, after its title if it opens a forum post. A dash keeps the two apart where they share one line."""
    title = place.title.strip() if opens_post(payload) else ""
    dash = " —" if title and text and not title.endswith(_SENTENCE_ENDS) else ""
    return f"{title}{dash}\n{text}".strip()


def _quote(payload: Payload, place: Location) -> str:
    parts = (_titled(payload.get("content") or "", payload, place), embedded_text(payload))
    text = _plain("\n".join(filter(None, parts)), payload, place)
    return f"{_author(payload['author']).name}: {text}" if text and "author" in payload else text


def attachments_in(payload: Payload) -> tuple[Attachment, ...]:
    """A message's attachments, and those of the messages that it replies to or forwards."""
    replied = payload.get("referenced_message") or {}
    return _attachments(payload, replied, *_forwarded(replied), *_forwarded(payload))


def _attachments(*payloads: Payload) -> tuple[Attachment, ...]:
    """The files of these messages. Links expire, so each locator also names the first message, to get a new link."""

    def media_type(file: Payload) -> str:
        stated = file.get("content_type") or mimetypes.guess_type(file["filename"])[0]
        return (stated or "application/octet-stream").partition(";")[0]

    holder = f"#{payloads[0].get('channel_id')}/messages/{payloads[0].get('id')}"
    return tuple(
        Attachment(file["filename"], media_type(file), file["size"], file["url"] + holder, payload.get("id", ""))
        for payload in payloads
        for file in attached_files(payload)
    )
