"""Gives a forum's post the tag that says it is solved."""

from agent_core.conversation import PlatformError, ThreadId
from agent_core.conversation.team import normalise_name
from bots.discord.rest import DiscordRefusal, Rest

_SOLVED = ("solved", "resolved", "answered", "fixed", "done")  # the first of these that the forum has is used
_OPEN = ("unsolved", "notsolved", "unresolved", "unanswered", "open")
_MOST_TAGS = 5


async def tag_solved(rest: Rest, thread: ThreadId) -> None:
    """The post keeps its other tags, except one that says the opposite."""
    forum = await rest.call("GET", f"/channels/{thread.channel}")
    tags = {normalise_name(tag["name"]): tag["id"] for tag in forum.get("available_tags") or ()}
    if not (solved := next((tags[name] for name in _SOLVED if name in tags), None)):
        return
    applied = (await rest.call("GET", f"/channels/{thread.thread}")).get("applied_tags") or []
    wanted = [*dict.fromkeys(tag for tag in (*applied, solved) if tag not in map(tags.get, _OPEN))]
    if len(wanted) > _MOST_TAGS:
        raise PlatformError(f"It already has {_MOST_TAGS} tags, and Discord allows no more.")
    try:
        if wanted != applied:
            await rest.call("PATCH", f"/channels/{thread.thread}", {"applied_tags": wanted})
    except DiscordRefusal as refusal:
        if refusal.status == 403:
            raise PlatformError("Give Footnote the Manage Posts permission in that forum.") from None
        raise
