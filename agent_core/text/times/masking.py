"""Blanking out the words that have been read as a time, so that the rest of a text can be examined."""

import re


def blank_out(text: str, *matches: re.Match[str] | None) -> str:
    """Replace each match with NULs of the same length, so that the positions of other matches stay valid."""
    for match in filter(None, matches):
        text = text[: match.start()] + "\0" * len(match[0]) + text[match.end() :]
    return text


def normalize_spaces(text: str) -> str:
    """Remove the NULs, and collapse white space to single spaces."""
    return " ".join(text.replace("\0", " ").split())
