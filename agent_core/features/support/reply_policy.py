"""Which messages in a support channel are for Footnote."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from agent_core.access.permissions import is_among, may_moderate
from agent_core.conversation import Message
from agent_core.conversation.events import in_new_thread
from agent_core.runtime.services import Services

LOOK_UP_SECONDS = 2  # a platform waits three for its event to be acknowledged
_ASKS = re.compile(
    r"[?？؟¿]|^\W*(?:how|what|where|when|why|which|who|is there|does|can)\b"
    r"|\b(?:help|any ?one|how (?:do|to|can)|errors?|fail\w*|broke\w*|crash\w*|stuck|unable|cannot|can['’]?t|won['’]?t"
    r"|does ?n[o'’]t|not work\w*|problem|trouble|need|please|wondering)\b",
    re.I,
)
_TO_ALL = re.compile(r"@(?:channel|here|everyone)\b|^\W*(?:fyi|psa|announcement|heads[ -]up|reminder)\b", re.I)


def as_support_post(services: Services, message: Message) -> Message:
    """A new post in a support channel is marked as one, in the thread that will hold its answer."""
    is_new = (message.opens_thread or message.threadable) and not (message.mentioned or message.private)
    if not (is_new and services.channel_of(message.thread).support):
        return message
    return replace(in_new_thread(message, message.id) if message.threadable else message, support=True)


def is_announcement(message: Message) -> bool:
    return bool(_TO_ALL.search(message.text)) and "?" not in message.text


def seems_a_question(message: Message) -> bool:
    """For when the model has not shown, by looking something up, that it took a message for one."""
    return bool(_ASKS.search(message.text))


async def is_from_team(services: Services, message: Message, *, unsure: bool) -> bool:
    """The team are whoever `handover` names, the admins and the platform's moderators."""
    handover, team = services.channel_of(message.thread).handover, services.team_of(message)
    with suppress(TimeoutError):
        async with asyncio.timeout(LOOK_UP_SECONDS):
            is_called = bool(team and handover and await is_among(team, message.author.id, handover))
            return is_called or await may_moderate(services.settings, team, message)
    return unsure
