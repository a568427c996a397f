"""Blanking out the words that have been read as a time, so that the rest of a text can be examined."""

import re


def without(text: str, *matches: re.Match[str] | None) -> str:
    """Each match gives way to NULs, which keep the others' places."""
    for match in filter(None, matches):
        text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    return text


def tidied(text: str) -> str:
    """With single spaces and no NUL."""
    return " ".join(text.replace("\0", " ").split())
