"""`Slack`, the adapter's entry point. It implements the core's `Platform` protocol."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Self

from agent_core.conversation import (
    Attachment,
    Audience,
    Check,
    Display,
    Mark,
    Message,
    Receipt,
    Receiver,
    ThreadId,
)
from agent_core.conversation.backlog import Backlog
from agent_core.conversation.team import Team
from agent_core.settings import Settings
from bots.slack import history, marks
from bots.slack.api import SlackRefusal, open_api
from bots.slack.backlog import SlackBacklog
from bots.slack.checks import run_checks
from bots.slack.directory import Directory
from bots.slack.display import ThreadDisplay
from bots.slack.downloads import download
from bots.slack.events import PLATFORM, is_spoken, response_url, thread_ts, to_message
from bots.slack.posts import Destination
from bots.slack.private_display import EphemeralDisplay, FallbackDisplay, HomeDisplay
from bots.slack.team import SlackTeam

_HISTORY_LENGTH = 100


class Slack:
    name = lane = PLATFORM
    draft_seconds = 1.0
    person_ids = r"[UW]\w+"
    open_to_strangers = False
    longest_answer = 12_000  # what one message holds

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._exits = AsyncExitStack()

    async def __aenter__(self) -> Self:
        self._api = await self._exits.enter_async_context(open_api(self._settings))
        self._directory = Directory(self._api)
        self._exits.callback(self._directory.close)
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._exits.aclose()

    async def listen(self, receiver: Receiver) -> None:
        from bots.slack.listener import listen  # only a listening process needs the SDK's socket

        await listen(self._api, self._settings, receiver)

    async def describe(self, message: Message) -> Message:
        return (await self._directory.describe([message]))[0]

    async def history(self, thread: ThreadId, after: float = 0) -> list[Message]:
        if thread.thread != thread_ts(thread):
            return []
        me = await self._api.identity()
        said = await history.read(self._api, thread.channel, thread.thread, after)
        spoken = [payload for payload in said if is_spoken(payload, me)]
        earlier, latest = spoken[:-_HISTORY_LENGTH], spoken[-_HISTORY_LENGTH:]
        first = earlier[:1] if thread.thread else []  # a thread's opening message is always kept
        messages = [message for payload in first + latest if (message := to_message(payload, thread.channel, me))]
        if messages and (len(messages) < len(spoken) or (not thread.thread and len(said) >= history.CHANNEL_PAGE)):
            messages[len(first)] = replace(messages[len(first)], follows_gap=True)
        return await self._directory.describe(messages)

    def backlog(self) -> Backlog:
        return SlackBacklog(self._api)

    async def fetch(self, attachment: Attachment, limit: int) -> bytes:
        return await download(self._api, self._directory, attachment, limit)

    def show(self, message: Message, audience: Audience, receipt: Receipt) -> Display:
        def posted(channel: str, parent: str = "") -> Display:
            return ThreadDisplay(self._api, message, Destination(channel, parent, message.sent_at), receipt)

        def private() -> Display:
            return FallbackDisplay(EphemeralDisplay(self._api, message, receipt), posted(message.author.id))

        if audience is Audience.HOME:
            return HomeDisplay(self._api, message.author.id)
        if audience is Audience.DIRECT or (message.kind.is_scheduled and message.direct) or not message.thread.channel:
            return posted(message.author.id)
        if message.private or (audience is not Audience.THREAD and not message.direct):
            return private()
        in_thread = posted(message.thread.channel, thread_ts(message.offshoot or message.thread))
        # The shortcut is in the menu of every message, even where Footnote is not a member.
        return FallbackDisplay(in_thread, private()) if response_url(message) else in_thread

    async def remove(self, message: Message, posts: Sequence[str]) -> None:
        for channel, ts in (post.split(":") for post in posts):
            try:
                await self._api.call("chat.delete", {"channel": channel, "ts": ts}, wait=True)
            except SlackRefusal as refusal:
                if refusal.code != "message_not_found":
                    raise

    async def mark(self, message: Message, posts: Sequence[str], mark: Mark) -> Sequence[str]:
        return await marks.put(self._api, posts, mark)

    async def threads_under(self, message: Message, posts: Sequence[str]) -> list[ThreadId]:
        threads = [ThreadId(PLATFORM, message.thread.space, *post.split(":")) for post in posts]
        return threads + [replace(thread, thread="") for thread in threads[:1]] if message.direct else threads

    def team(self, message: Message) -> Team:
        return SlackTeam(self._api, message, self._directory.describe)

    async def space_of(self, channel: str) -> str:
        return (await self._api.identity()).team

    async def check(self) -> list[Check]:
        async with open_api(self._settings) as api:
            return await run_checks(api, self._settings)
