"""Puts a mark on a posted reply. The post is read back from Slack, so Footnote need not have kept its text."""

from collections.abc import Sequence

from agent_core.conversation import Mark, Unreachable
from bots.slack import history
from bots.slack.api import Api, Payload, SlackRefusal
from bots.slack.events import is_own
from bots.slack.render import BLOCKS_REFUSED, as_sections, mark_block, without_notes

_CANNOT_TAKE_IT = (*BLOCKS_REFUSED, "cant_update_message", "edit_window_closed", "block_mismatch")
_MOST_BLOCKS = 50
_LONGEST_FALLBACK = 3000  # an edit allows 4,000


async def put(api: Api, posts: Sequence[str], mark: Mark) -> Sequence[str]:
    """As `Marking.mark`."""
    channel, block = posts[0].partition(":")[0], mark_block(mark)
    found = [await _read(api, *post.split(":")) for post in posts]
    pages = [page for page in found if page and not page.get("files")]
    if not pages:
        raise Unreachable("the reply has been deleted")
    is_marked = False
    for page in sorted(pages, key=lambda page: not _has(page, block)):
        blocks = without_notes(_blocks_of(page), mark.removes)
        if not is_marked and await _edit(api, channel, page, _with_mark(blocks, block)):
            is_marked = True
        else:
            await _edit(api, channel, page, blocks)
    if is_marked:
        return posts
    own_post = await _post(api, channel, pages[0], block)
    return [*dict.fromkeys([*posts, f"{channel}:{own_post}"])]


async def _read(api: Api, channel: str, ts: str) -> Payload | None:
    try:
        found = await api.call("conversations.replies", {"channel": channel, "ts": ts, "limit": 1})
    except Unreachable:
        return None
    return next((message for message in found["messages"] if message["ts"] == ts), None)


def _has(page: Payload, mark: Payload) -> bool:
    return any(block.get("block_id") == mark["block_id"] for block in page.get("blocks", ()))


def _blocks_of(page: Payload) -> list[Payload]:
    return page.get("blocks") or as_sections(page["text"])


def _with_mark(blocks: list[Payload], mark: Payload) -> list[Payload]:
    if mark in blocks:
        return blocks
    return [mark, *(block for block in blocks if block.get("block_id") != mark["block_id"])]


async def _edit(api: Api, channel: str, page: Payload, blocks: list[Payload]) -> bool:
    """Give a post these blocks, unless it has them. False if Slack will not take them, as when the post is full."""
    if blocks == _blocks_of(page):
        return True
    if len(blocks) > _MOST_BLOCKS:
        return False
    content = {"text": page["text"][:_LONGEST_FALLBACK], "blocks": blocks}
    try:
        await api.call("chat.update", {"channel": channel, "ts": page["ts"], "parse": "none", **content})
    except SlackRefusal as refusal:
        if refusal.code not in _CANNOT_TAKE_IT:
            raise
        return False
    return True


async def _post(api: Api, channel: str, page: Payload, mark: Payload) -> str:
    """Post the mark in the reply's thread, unless an earlier attempt did, and return its ts."""
    thread_ts, me = str(page.get("thread_ts") or page["ts"]), await api.identity()
    # The thread may hold other answers, with marks of the same label.
    metadata = {"event_type": "footnote_mark", "event_payload": {"on": page["ts"], "mark": mark["block_id"]}}
    for message in await history.read(api, channel, thread_ts, float(page["ts"])):
        if is_own(message, me) and message.get("metadata") == metadata and _has(message, mark):
            return str(message["ts"])
    content = {"text": mark["text"]["text"], "blocks": [mark], "unfurl_links": False, "unfurl_media": False}
    posted = await api.call(
        "chat.postMessage", {"channel": channel, "thread_ts": thread_ts, "metadata": metadata, **content}
    )
    return str(posted["ts"])
