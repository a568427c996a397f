"""Reading a conversation back."""

from bots.slack.api import Api, Payload

_MOST_PAGES = 5


async def read(api: Api, channel: str, thread_ts: str, after: float, wait: bool = False) -> list[Payload]:
    """The messages after a time, oldest first: a thread's, or else the latest at the top of a channel."""
    query = {"channel": channel, "oldest": f"{after:.6f}" if after > 0 else "", "include_all_metadata": "true"}
    if not thread_ts:
        messages = (await api.call("conversations.history", query | {"limit": 200}, wait=wait))["messages"]
    else:
        messages, cursor = [], ""
        for _ in range(_MOST_PAGES):
            paging = {"ts": thread_ts, "limit": 999, "cursor": cursor}
            page = await api.call("conversations.replies", query | paging, wait=wait)
            messages += page["messages"]
            if not (cursor := page.get("response_metadata", {}).get("next_cursor")):
                break
    # Each page of a thread begins with its parent, whatever `oldest` says.
    by_time = {float(message["ts"]): message for message in messages}
    return [by_time[at] for at in sorted(by_time) if at > after]
