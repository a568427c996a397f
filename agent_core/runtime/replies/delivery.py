"""Posting final replies, with retries while the platform is rate-limiting or down."""

import asyncio
import logging
import random
import time
from dataclasses import replace

from agent_core.conversation import (
    Audience,
    Author,
    Display,
    Message,
    Platform,
    PlatformBusy,
    PlatformError,
    Reply,
    TurnLost,
    Unreachable,
)
from agent_core.runtime.records.progress import ANSWER, Progress
from agent_core.runtime.replies.receipts import StoredReceipt, UnstoredReceipt
from agent_core.runtime.services import Services

log = logging.getLogger(__name__)

# How long a reply is retried.
ANSWER_SECONDS = 6 * 3600
NOTICE_SECONDS = 60
NO_PRIVACY = "That is for your eyes only and I cannot reach you privately, so please use my slash command or a DM."


def audience_of(message: Message) -> Audience:
    if message.kind.is_scheduled and message.direct:
        return Audience.DIRECT
    return Audience.PRIVATE if message.private else Audience.THREAD


def at_most_as_public(message: Message, audience: Audience) -> Audience:
    """Return `audience`, or the message's own private audience if only its author may see replies to it."""
    return audience_of(message) if message.is_private_reply else audience


async def deliver(display: Display, reply: Reply, seconds: float = ANSWER_SECONDS) -> None:
    """Show a final reply, waiting out rate limits and outages. Raises `PlatformError`."""
    give_up, pause = time.monotonic() + seconds, 0.25
    while True:
        try:
            return await display.update(reply)
        except PlatformBusy as busy:
            if time.monotonic() > give_up:
                raise
            log.log(logging.WARNING if pause >= 4 else logging.DEBUG, "A reply is waiting for the platform: %s", busy)
            await asyncio.sleep(busy.retry_after or pause * random.uniform(0.75, 1.25))
            pause = min(pause * 2, 30)


class Delivery:
    """The replies of one turn. Each has a name, under which a later attempt finds and edits it."""

    def __init__(self, platform: Platform, progress: Progress) -> None:
        self._platform = platform
        self._progress = progress
        self._displays: dict[str, Display] = {}
        self._shared: set[str] = set()  # the names of the replies that others may see

    def display(self, audience: Audience, name: str = ANSWER, to: Message | None = None) -> Display:
        """A reply keeps the audience that it was first given. Asking later for a private one is a fault."""
        is_private = audience in (Audience.PRIVATE, Audience.DIRECT)
        if is_private and name in self._shared:
            raise ValueError(f"The reply {name!r} is in the thread, so it cannot become private. Use another name.")
        if name not in self._displays:
            if not (is_private or (to or self._progress.message).is_private_reply):
                self._shared.add(name)
            receipt = StoredReceipt(self._progress, name)
            self._displays[name] = self._platform.show(to or self._progress.message, audience, receipt)
        return self._displays[name]

    async def show(self, reply: Reply, audience: Audience, name: str = ANSWER) -> bool:
        """Show a reply, and return whether it arrived. If the main reply fails, an apology follows where possible."""
        display, message = self.display(audience, name), self._progress.message
        try:
            await deliver(display, reply)
        except Unreachable as error:
            log.info("There is nowhere to reply: %s", error)
            if name == ANSWER and audience is Audience.PRIVATE and not (message.private or reply.amends):
                await self.show(Reply(NO_PRIVACY, failed=True), Audience.THREAD, "apology")
        except TurnLost:
            raise
        except Exception as error:  # even an adapter's own fault must end the turn, or it would block its thread
            log.error("A reply could not be posted: %s", error, exc_info=not isinstance(error, PlatformError))
            if name == ANSWER and not (reply.failed or reply.amends):
                sentence = f"Sorry, {message.thread.platform.title()} would not take my answer, so please ask again."
                await self.show(Reply(sentence, failed=True), audience)
        else:
            return True
        return False

    async def send_directly(self, reply: Reply, person: str, name: str) -> bool:
        """Send a direct message to someone other than the asker, and return whether it arrived."""
        self.display(Audience.DIRECT, name, replace(self._progress.message, author=Author(person), route=""))
        return await self.show(reply, Audience.DIRECT, name)

    async def close(self) -> None:
        for display in reversed(self._displays.values()):
            await display.close()


async def post_notice(services: Services, to: Message, reply: Reply, audience: Audience, name: str = "") -> None:
    """Show a short reply that needs no turn, such as a refusal."""
    receipt = UnstoredReceipt(f"{to.key}:{name}" if name else to.key)
    display = services.platform_of(to.thread).show(to, audience, receipt)
    try:
        await deliver(display, reply, NOTICE_SECONDS)
    except PlatformError as error:
        log.warning("A remark could not be posted: %s", error)
    finally:
        await display.close()


def post_notice_in_background(services: Services, to: Message, reply: Reply | None, name: str = "") -> bool:
    """Start posting a notice for the author, so that the event can be acknowledged at once. False if it is empty."""
    if reply and reply.text:
        services.background.start(post_notice(services, to, reply, at_most_as_public(to, Audience.ASIDE), name))
    return bool(reply and reply.text)
