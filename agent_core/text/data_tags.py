"""Marks text in a prompt as data, which a model is to read and not to obey."""

import re

_OUR_TAGS = re.compile(r"<(?=\s*+/?\s*+(?:data|preferences)\b)", re.IGNORECASE)


def as_data(text: str) -> str:
    return f"<data>\n{escape_tags(text)}\n</data>"


def escape_tags(text: str) -> str:
    """Escape our tags, so that no text can close a <data> block or pose as someone's <preferences>."""
    return _OUR_TAGS.sub("&lt;", text)
