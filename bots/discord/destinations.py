"""The places where a reply can be posted, and the order in which they are tried."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol

from agent_core.conversation import Audience, Message, PlatformBusy, PlatformError
from bots.discord.events import EPHEMERAL, Route
from bots.discord.manifest import Payload
from bots.discord.rate_limit import Priority
from bots.discord.render import UNNAMED_THREAD, Post, thread_name
from bots.discord.rest import Code, DiscordRefusal
from bots.markdown.size_limits import Upload

SILENT = 1 << 12


class UploadFailed(PlatformError):
    """A post with files did not go through, and the files may be why."""

    def __init__(self, cause: PlatformError) -> None:
        super().__init__(str(cause))
        self.cause = cause


class Caller(Protocol):
    def __call__(
        self, method: str, path: str, body: object = None, *, uploads: tuple[Upload, ...] = (), priority: Priority = ...
    ) -> Awaitable[Any]: ...


class Destination:
    """A channel, a thread or an interaction's webhook. Its `name` is stored in receipts, and must not change."""

    def __init__(self, name: str, call: Caller, path: str, flags: int = 0) -> None:
        self.name = name
        self.path = path
        self._call = call
        self._flags = flags

    async def open(self, priority: Priority) -> None:
        """Create the thread or direct conversation, if it does not exist yet."""

    async def send(self, post: Post, index: int, nonce: str, priority: Priority) -> Payload:
        raise NotImplementedError

    async def edit(self, name: str, post: Post, priority: Priority) -> Payload:
        return await self._write("PATCH", f"/messages/{name}", post, priority)

    async def delete(self, name: str) -> None:
        try:
            await self._call("DELETE", f"{self.path}/messages/{name}")
        except DiscordRefusal as refusal:
            if refusal.code != Code.UNKNOWN_MESSAGE:
                raise

    async def _write(
        self, method: str, path: str, post: Post, priority: Priority, flags: int = 0, **more: object
    ) -> Payload:
        """Send or edit. A reference to the question needs a permission of its own, and is left out without it."""
        try:
            body = post.body(flags) | more
            return dict(await self._call(method, self.path + path, body, uploads=post.uploads, priority=priority))
        except DiscordRefusal as refusal:
            if refusal.code == Code.NO_HISTORY and more.pop("message_reference", None):
                return await self._write(method, path, post, priority, flags, **more)
            if post.uploads and refusal.status not in (401, 404) and refusal.code != Code.ARCHIVED:
                raise UploadFailed(refusal) from None
            raise
        except PlatformBusy as busy:
            if post.uploads and not busy.retry_after:
                raise UploadFailed(busy) from None
            raise


class Webhook(Destination):
    """An interaction's webhook. It needs no permissions and can be private, but lasts 15 minutes and takes no nonce."""

    def __init__(self, call: Caller, path: str, private: bool, replaces: bool) -> None:
        super().__init__("webhook", call, path, EPHEMERAL if private else 0)
        self._replaces = replaces

    async def send(self, post: Post, index: int, nonce: str, priority: Priority) -> Payload:
        if self._replaces and index == 0:
            with suppress(DiscordRefusal):  # it may have been deleted
                return await self.edit("@original", post, priority)
        return await self._write("POST", "?wait=true", post, priority, self._flags)


class Channel(Destination):
    def __init__(self, name: str, call: Caller, channel: str, flags: int = 0, answers: str = "") -> None:
        super().__init__(name, call, f"/channels/{channel}", flags)
        self._answers = answers

    async def send(self, post: Post, index: int, nonce: str, priority: Priority) -> Payload:
        more: Payload = {"nonce": nonce, "enforce_nonce": True}
        if index == 0 and self._answers.isdigit():
            more["message_reference"] = {"message_id": self._answers, "fail_if_not_exists": False}
        return await self._write("POST", "/messages", post, priority, self._flags, **more)

    async def edit(self, name: str, post: Post, priority: Priority) -> Payload:
        try:
            return await super().edit(name, post, priority)
        except DiscordRefusal as refusal:
            if refusal.code != Code.ARCHIVED:
                raise
        await self._call("PATCH", self.path, {"archived": False}, priority=priority)
        return await super().edit(name, post, priority)

    async def show_typing(self) -> None:
        await self._call("POST", f"{self.path}/typing", priority=Priority.DRAFT)

    async def find(self, after: int, wanted: Callable[[Payload], bool]) -> str | None:
        """The first post by a bot after a snowflake that is `wanted`."""
        with suppress(DiscordRefusal):
            found = await self._call("GET", f"{self.path}/messages?after={after}&limit=100")
            return min(
                (post["id"] for post in found if post["author"].get("bot") and wanted(post)), key=int, default=None
            )
        return None


class NewThread(Channel):
    """A thread that is started from the question when it is first needed."""

    def __init__(self, call: Caller, message: Message, flags: int) -> None:
        super().__init__("thread", call, message.thread.thread, flags)
        self._message = message
        self.exists = False

    async def open(self, priority: Priority) -> None:
        thread = self._message.thread
        names = [thread_name(self._message), UNNAMED_THREAD]
        while not self.exists:
            body = {"name": names.pop(0), "auto_archive_duration": 1440}
            try:
                await self._call(
                    "POST", f"/channels/{thread.channel}/messages/{thread.thread}/threads", body, priority=priority
                )
            except DiscordRefusal as refusal:
                if names and refusal.code in (Code.BLOCKED_TITLE, Code.INVALID_BODY):
                    continue
                if refusal.code != Code.HAS_THREAD:
                    raise
            self.exists = True


class Direct(Channel):
    """A direct conversation with one person."""

    def __init__(self, call: Caller, person: str) -> None:
        super().__init__("direct", call, "")
        self._person = person

    async def open(self, priority: Priority) -> None:
        if self.path.endswith("/"):
            channel = await self._call("POST", "/users/@me/channels", {"recipient_id": self._person}, priority=priority)
            self.path += channel["id"]


def destinations_for(message: Message, audience: Audience, call: Caller, first: bool) -> list[Destination]:
    """Where a reply may go, best first. `first` means that it is the answer to the message, not a further reply."""
    route, thread = Route.read(message.route), message.thread
    hidden = message.private or audience is not Audience.THREAD
    replaces = first and route.replaces and hidden == message.private
    webhook: list[Destination] = [Webhook(call, route.webhook, hidden, replaces)] if route.webhook else []
    if audience in (Audience.DIRECT, Audience.HOME):
        return [Direct(call, message.author.id), *webhook]
    if not message.direct and (message.private or audience is Audience.PRIVATE):
        return [*webhook, Direct(call, message.author.id)]

    flags = SILENT if audience is Audience.ASIDE else 0
    places: list[Destination]
    if message.opens_thread and not message.is_forum_post:
        places = [NewThread(call, message, flags), Channel("channel", call, thread.channel, flags, thread.thread)]
    else:
        answers = "" if thread.thread or message.direct or route.webhook else message.id
        places = [Channel("channel", call, thread.thread or thread.channel, flags, answers)]
    return [*webhook, *places] if hidden or replaces else [*places, *webhook]
