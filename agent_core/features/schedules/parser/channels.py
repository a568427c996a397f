"""The words that say where something is to be posted."""

import re

from agent_core.features.schedules.parser.schedule import HERE
from agent_core.text.times.masking import without

_CHANNEL = r",? ?\b(?:(?:in|into|to) (?:(?:the )?(#[\w-]+)(?: channel)?|(?:this|the(?: ([\w-]+))?) channel\b))"
# In "what was said in #eng", the channel is part of the topic.
_ABOUT_TALK = r"\b(?:what|messages|posts|discussions?|activity|threads)\b[^\0]*"


def split_channel(text: str) -> tuple[str, str]:
    """The text without its destination, and that: `#name`, `HERE` or nothing. A NUL marks where a time stood."""
    topics = [found.span() for found in re.finditer(_ABOUT_TALK, text, re.I)]
    for found in reversed(list(re.finditer(_CHANNEL, text, re.I))):
        beside = not text[found.end() :].strip(" ,.!")[:1].strip("\0") or not text[: found.start()].strip(" \0")
        if beside and not any(start <= found.start() < end for start, end in topics):
            channel = found[1] or (f"#{found[2]}" if found[2] else HERE)
            return without(text, found), channel
    return text, ""
