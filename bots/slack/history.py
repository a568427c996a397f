"""Reads the past messages of a channel or thread."""

import time

from bots.slack.api import Api, Payload, next_cursor

CHANNEL_PAGE = 200
_PAGES_IN_ORDER, _MOST_PAGES = 5, 20
_CLOCK_SKEW = 3600


def past_the_newest() -> str:
    """A value for `latest` that is after every message. Without it, Slack may page from `oldest`, not from the end."""
    return f"{time.time() + _CLOCK_SKEW:.6f}"


async def read(api: Api, channel: str, thread_ts: str, after: float, wait: bool = False) -> list[Payload]:
    """The messages after a time, oldest first: a thread's, or else the latest at the top of a channel."""
    query = {"channel": channel, "oldest": f"{after:.6f}" if after > 0 else "", "include_all_metadata": "true"}
    if not thread_ts:
        query |= {"latest": past_the_newest()}
        messages = (await api.call("conversations.history", query | {"limit": CHANNEL_PAGE}, wait=wait))["messages"]
    else:
        messages, cursor = [], ""
        for count in range(1, _MOST_PAGES + 1):
            paging = {"ts": thread_ts, "limit": 999, "cursor": cursor}
            page = await api.call("conversations.replies", query | paging, wait=wait)
            messages += page["messages"]
            if not (cursor := next_cursor(page)):
                break
            if count >= _PAGES_IN_ORDER and (skip_to := _halfway(page["messages"], messages[0])):
                query["oldest"], cursor = skip_to, ""
    # Each page of a thread begins with its parent, whatever `oldest` says.
    by_time = {float(message["ts"]): message for message in messages}
    return [by_time[at] for at in sorted(by_time) if at > after]


def _halfway(page: list[Payload], parent: Payload) -> str:
    """A time halfway to the thread's end, to skip ahead to. Empty once the end is only a few pages away.

    Slack pages a thread only from its start, so this is the way to reach the end of a very long one.
    """
    times = [float(message["ts"]) for message in page if message["ts"] != parent["ts"]]
    left = float(parent.get("latest_reply") or 0) - times[-1] if times else 0
    return f"{times[-1] + left / 2:.6f}" if left > 0 and left > 4 * (times[-1] - times[0]) else ""
