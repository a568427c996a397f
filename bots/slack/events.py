"""Converts Slack's payloads to the core's events. Nothing here calls Slack."""

import re
from dataclasses import replace

from agent_core.conversation import Action, Attachment, Author, Event, Message, Reaction, ThreadId
from agent_core.conversation.events import PlaceDeleted
from bots.slack.api import Identity, Payload
from bots.slack.content import embedded_texts, message_text

PLATFORM = "slack"
LINKED = "linked"  # the locator of a file that another service holds
_ACTION_TOKEN = "action_token "
_SPOKEN = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
_SHORTCUT_QUESTION = "Explain this message, and check what it claims."
_TOKEN = re.compile(r"<([^<>|]++)(?:\|([^<>]*+))?>")
_CODE_OR_QUOTE = re.compile(r"```.*?```|^&gt; ?(?P<quote>[^\n]*)\n?", re.DOTALL | re.MULTILINE)
_OPENING_MENTION = re.compile(r"\s*(?:(?:hey|hi|hello|cc|fyi|thanks)\W{1,3})??<(?:@|!subteam\^)(\w+)", re.IGNORECASE)


def to_event(body: Payload, me: Identity, now: float) -> Event | None:
    """The event in a request from Slack, if it holds one that the core knows."""
    if "command" in body:
        return _command(body, me, now)
    match body.get("type"):
        case "event_callback":
            return _from_events_api(body["event"], me)
        case "block_actions":
            return _press(body, me, now)
        case "message_action":
            return _shortcut(body, me, now)
    return None


def to_message(said: Payload, channel: str, me: Identity) -> Message | None:
    """Convert a message from an event or from history. None for Footnote's own messages and for system messages."""
    if not is_spoken(said, me):
        return None
    ts, markup = said["ts"], message_text(said)
    thread = ThreadId(PLATFORM, me.team, channel, said.get("thread_ts") or ts)
    top_level, direct = thread.thread == ts, _is_direct(channel)
    own_words, quotes = _without_quotes(markup)
    opening = _OPENING_MENTION.match(own_words)
    token = said.get("action_token") or (said.get("assistant_thread") or {}).get("action_token")
    return Message(
        id=ts,
        thread=replace(thread, thread="") if direct and top_level else thread,
        author=_author(said, me),
        text=plain_text(_without_mention(own_words, me)),
        sent_at=float(ts),
        quoted="\n".join(filter(None, map(plain_text, (*quotes, *embedded_texts(said))))),
        attachments=_attachments(said),
        mentioned=f"<@{me.user}>" in markup or f"<@{me.user}|" in markup,
        direct=direct,
        opens_thread=top_level and not direct,
        addresses_other=bool(opening and opening[1] != me.user),
        offshoot=thread if direct and top_level else None,
        route=f"{_ACTION_TOKEN}{token}" if token else "",
    )


def action_token(message: Message) -> str:
    """The token with which Slack allows a search on behalf of a message. It is kept in the route, which is secret."""
    return message.route.removeprefix(_ACTION_TOKEN) if message.route.startswith(_ACTION_TOKEN) else ""


def response_url(message: Message) -> str:
    return "" if action_token(message) else message.route


def is_spoken(said: Payload, me: Identity) -> bool:
    """Whether it is an ordinary message from a person or another bot."""
    return said.get("subtype") in _SPOKEN and not said.get("hidden") and not is_own(said, me)


def is_own(said: Payload, me: Identity) -> bool:
    return said.get("user") == me.user or said.get("bot_id") == me.bot


def thread_ts(thread: ThreadId) -> str:
    """The ts of the message that opens a thread. Empty for the made-up `@USER` thread of a private command."""
    return "" if thread.thread.startswith("@") else thread.thread


def plain_text(markup: str) -> str:
    """Slack's markup as plain text. People and channels keep their ids if the markup does not give their names."""
    return _TOKEN.sub(_spelled_out, markup).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&").strip()


def _spelled_out(token: re.Match[str]) -> str:
    target, label = token[1], token[2] or ""
    if target[0] in "@#":
        return target[0] + (label or target[1:])
    if target.startswith("!date"):
        return label
    if target[0] == "!":
        return "@" + (label or target[1:].partition("^")[0]).removeprefix("@")
    # Slack links whatever looks like a domain, such as the ticker SHOP.TO.
    if label and target.partition(":")[2].removeprefix("//").lower() == label.lower():
        return label
    return f"{label} ({target})" if label and label != target else target


def _without_mention(markup: str, me: Identity) -> str:
    return re.sub(rf"<@{me.user}(?:\|[^<>]*+)?>[,:]? ?", "", markup)


def _without_quotes(markup: str) -> tuple[str, list[str]]:
    quotes = [found["quote"] for found in _CODE_OR_QUOTE.finditer(markup) if found["quote"]]
    return _CODE_OR_QUOTE.sub(lambda found: found[0] if found["quote"] is None else "", markup), quotes


def to_attachment(file: Payload) -> Attachment:
    """Convert a file. One from another organisation has only an id, which is its locator until it is looked up."""
    stub = file["id"] if file.get("file_access") == "check_file_info" else ""
    name = file.get("name") or file.get("title") or "file"
    if file.get("is_external") or file.get("mode") == "external":
        return Attachment(name, file.get("mimetype") or "", 0, LINKED)
    return Attachment(
        name=name,
        media_type=file.get("mimetype") or "",
        size=file.get("size") or 0,
        locator=file.get("url_private_download") or file.get("url_private") or stub,
    )


def _attachments(said: Payload) -> tuple[Attachment, ...]:
    files = (file for holder in (said, *(said.get("attachments") or ())) for file in holder.get("files") or ())
    return tuple(to_attachment(file) for file in files if file.get("mode") != "tombstone")


def _author(said: Payload, me: Identity) -> Author:
    bot_name = said.get("username") or (said.get("bot_profile") or {}).get("name", "")
    is_bot = bool(said.get("bot_id")) or said.get("user") in (None, "USLACKBOT")
    name, space = said.get("user") or said.get("bot_id") or "", _foreign(said.get("user_team") or said.get("team"), me)
    return Author(name, bot_name if is_bot else "", is_bot=is_bot, space=space)


def _foreign(team: str | None, me: Identity) -> str:
    return team if team and team != me.team else ""


def _is_direct(channel: str) -> bool:
    # `app_mention` and history have no `channel_type`.
    return channel.startswith("D")


def _from_events_api(event: Payload, me: Identity) -> Event | None:
    match event:
        case {"type": "app_mention", "edited": _, "channel": channel}:
            return _edited(event, channel, me)
        case {"subtype": "message_deleted"} | {"subtype": "message_changed", "message": {"subtype": "tombstone"}}:
            gone = to_message(event.get("previous_message") or {"hidden": True}, event["channel"], me)
            return gone and replace(
                gone, text="", quoted="", attachments=(), edited_at=float(event["ts"]), deleted=True
            )
        case {"subtype": "message_changed", "message": said, "channel": channel}:
            return _changed(said, event, channel, me)
        case {"type": "channel_deleted" | "group_deleted", "channel": channel}:
            return PlaceDeleted(ThreadId(PLATFORM, me.team, channel))
        case {"type": "message" | "app_mention", "channel": channel}:
            return to_message(event, channel, me)
        case {"type": "reaction_added" | "reaction_removed" as kind, "item": {"channel": channel, "ts": ts}}:
            if event["user"] == me.user or event.get("item_user", me.user) != me.user:
                return None
            added = kind == "reaction_added"
            return Reaction(PLATFORM, f"{channel}:{ts}", Author(event["user"]), event["reaction"], added)
        case {"type": "agent_session_stopped"}:
            return Action("stop", "", _origin(event, me))
        case {"type": "app_home_opened", "tab": "home"}:
            return Action("home", "", _origin(event, me))
    return None


def _changed(said: Payload, event: Payload, channel: str, me: Identity) -> Message | None:
    """The message, if it was edited or lost a file. Slack sends the same event for a link preview or a new reply."""
    previous = event.get("previous_message") or {}
    if "edited" in said and message_text(said) != message_text(previous):
        return _edited(said, channel, me)
    has_lost_file = len(_attachments(said)) < len(_attachments(previous))
    return _edited(said | {"edited": event}, channel, me) if has_lost_file else None


def _edited(said: Payload, channel: str, me: Identity) -> Message | None:
    message = to_message(said, channel, me)
    return message and replace(message, edited_at=float(said["edited"]["ts"]))


def _origin(event: Payload, me: Identity) -> Message:
    thread = ThreadId(PLATFORM, me.team, event.get("channel", ""), event.get("thread_ts", ""))
    ts = event["event_ts"]
    return Message(ts, thread, Author(event["user"]), "", float(ts), direct=_is_direct(thread.channel))


def _interaction(body: Payload, thread: ThreadId, user: str, now: float) -> Message:
    route, direct = body.get("response_url", ""), _is_direct(thread.channel)
    return Message(body["trigger_id"], thread, Author(user), "", now, mentioned=True, direct=direct, route=route)


def _command(body: Payload, me: Identity, now: float) -> Message:
    # Commands cannot run in threads, and their answers are private: each person has a conversation of their own.
    thread = ThreadId(PLATFORM, me.team, body["channel_id"], f"@{body['user_id']}")
    own_words, quotes = _without_quotes(body.get("text", ""))
    text, quoted = plain_text(_without_mention(own_words, me)), plain_text("\n".join(quotes))
    return replace(_interaction(body, thread, body["user_id"], now), text=text or "help", quoted=quoted, private=True)


def _shortcut(body: Payload, me: Identity, now: float) -> Message:
    target, channel, user = body["message"], body["channel"]["id"], body["user"]["id"]
    parent = target.get("thread_ts") or target["ts"]
    # A direct conversation between two colleagues looks just like one with Footnote. The two must not share a
    # thread's memory, because an answer in a direct conversation may draw on what only its asker can read.
    is_own_thread = is_own(target, me) or (target.get("user") == user and parent == target["ts"])
    private = _is_direct(channel) and not is_own_thread
    return replace(
        _interaction(body, ThreadId(PLATFORM, me.team, channel, f"@{user}" if private else parent), user, now),
        author=Author(user, space=_foreign(body["user"].get("team_id"), me)),
        private=private,
        text=_SHORTCUT_QUESTION,
        quoted=plain_text("\n".join((message_text(target), *embedded_texts(target)))),
        attachments=tuple(replace(file, message_id=target["ts"]) for file in _attachments(target)),
        quoted_id=target["ts"],
    )


def _press(body: Payload, me: Identity, now: float) -> Action | None:
    pressed, container, user = body["actions"][0], body.get("container", {}), body["user"]["id"]
    # The two rating buttons share one `action_id`, so each button's value names its action.
    name, _, value = pressed.get("value", "").partition(":")
    if not name:
        return None
    channel = body.get("channel", {}).get("id", "")
    parent = container.get("thread_ts") or body.get("message", {}).get("thread_ts", "")
    private = bool(container.get("is_ephemeral"))
    thread = ThreadId(PLATFORM, me.team, channel, parent or (f"@{user}" if private else ""))
    author = Author(user, space=_foreign(body["user"].get("team_id"), me))
    return Action(name, value, replace(_interaction(body, thread, user, now), author=author, private=private))
