"""What commands share."""

import re
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass

from agent_core.assistant.progress import Progress
from agent_core.assistant.services import Services
from agent_core.conversation import Audience, Message, Reply, TraceStep
from agent_core.learning.profile import Profile, profile_of


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a turn has to show."""

    reply: Reply
    audience: Audience = Audience.THREAD
    private_trace: tuple[TraceStep, ...] = ()


Handler = Callable[[Progress, str], Awaitable[Outcome | None]]


async def asker_profile(services: Services, message: Message) -> Profile:
    """With the time zone that the platform knows."""
    message = await services.platform_of(message.thread).describe(message)
    return await profile_of(services.store, message, services.settings.timezone)


def say(text: str, audience: Audience = Audience.THREAD) -> Outcome:
    return Outcome(Reply(text), audience)


def literal(text: str) -> str:
    """Someone's words as Markdown that shows just those words, and links nowhere."""
    marked = re.sub(r"[\\`*_\[\]<>|~]|&(?=#?\w+;)", r"\\\g<0>", " ".join(text.split()))
    return re.sub(r"(?<!\S)\S*?(?:://|www\.)\S*", lambda link: "`" + re.sub(r"[\\`]", "", link[0]) + "`", marked)


def numbered(lines: Iterable[str]) -> str:
    return "\n".join(f"{number}. {literal(line)}" for number, line in enumerate(lines, 1))
