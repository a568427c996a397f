"""Puts a mark on a posted reply. The post is read back from Discord, so Footnote need not have kept its text."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2s

from agent_core.conversation import Mark, PlatformError, Unreachable
from bots.discord.destinations import SILENT, Channel
from bots.discord.manifest import Payload
from bots.discord.rate_limit import Priority
from bots.discord.render import LIMIT, Post, mark_heading, mark_line, without_notes
from bots.discord.rest import Code, DiscordRefusal, Rest
from bots.markdown import utf16


async def put(rest: Rest, places: Sequence[str], posts: Sequence[str], mark: Mark) -> Sequence[str]:
    """As `Marking.mark`. `places` are the channels and threads that the reply may be in."""
    for place in places:
        if contents := {post: found["content"] for post in posts if (found := await _read(rest, place, post))}:
            return [*dict.fromkeys([*posts, await _put_in(rest, place, contents, mark)])]
    raise Unreachable("the reply has been deleted, or was ephemeral")


async def _read(rest: Rest, place: str, post: str) -> Payload | None:
    try:
        return dict(await rest.call("GET", f"/channels/{place}/messages/{post}"))
    except DiscordRefusal as refusal:
        if refusal.status != 404:
            raise
        return None


async def _put_in(rest: Rest, place: str, contents: dict[str, str], mark: Mark) -> str:
    """Put the mark in the first post that has room, trying one that has its label first. Returns that post's id."""
    heading, line, marked_post = mark_heading(mark), mark_line(mark), ""
    for post, content in sorted(contents.items(), key=lambda each: heading not in each[1]):
        wanted = without_notes(content, mark.removes)
        if not marked_post:
            wanted = "\n".join(each for each in wanted.split("\n") if not each.startswith(heading))
            if utf16(marked := f"{line}\n{wanted}".rstrip()) <= LIMIT:
                wanted, marked_post = marked, post
        if wanted != content:
            await _edit(rest, place, post, wanted)
    return marked_post or await _send(rest, place, next(iter(contents)), mark)


async def _edit(rest: Rest, place: str, post: str, content: str) -> None:
    """Change a post's text. Discord keeps the buttons and files, since the edit leaves those fields out."""
    path, body = f"/channels/{place}/messages/{post}", {"content": content, "allowed_mentions": {"parse": []}}
    try:
        await rest.call("PATCH", path, body)
    except DiscordRefusal as refusal:
        if refusal.code != Code.ARCHIVED:
            raise
        await rest.call("PATCH", f"/channels/{place}", {"archived": False})
        await rest.call("PATCH", path, body)
        with suppress(PlatformError):  # or marks on many old answers would fill the channel's list of threads
            await rest.call("PATCH", f"/channels/{place}", {"archived": True})


async def _send(rest: Rest, place: str, answer: str, mark: Mark) -> str:
    """Post the mark as a silent reply to the answer, unless an earlier attempt did, and return its id."""
    channel, line = Channel("channel", rest.call, place, SILENT, answers=answer), mark_line(mark)

    def is_the_mark(post: Payload) -> bool:
        return bool(post["content"] == line and post.get("message_reference", {}).get("message_id") == answer)

    if earlier := await channel.find(int(answer), is_the_mark):
        return earlier
    nonce = blake2s(f"{answer} {line}".encode(errors="replace"), digest_size=12).hexdigest()
    return str((await channel.send(Post(line), 0, nonce, Priority.FINAL))["id"])
