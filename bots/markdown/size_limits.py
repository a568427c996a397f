"""Fits a reply within a platform's limits on posts and uploads, and adds a note about anything that is left out."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TypeVar

from agent_core.conversation import File, Picture, Reply
from agent_core.offload import Overrun, parsers, threaded
from bots.markdown.plain import unlinked
from bots.markdown.traces import trace_lines

T = TypeVar("T")
Upload = Picture | File
U = TypeVar("U", Picture, File)

_MOST_UPLOADS = 10
_QUICK_SIZE = 4000  # a reply of fewer characters is laid out in a few milliseconds
_MOST_CELLS = 10_000
_FULL_ANSWER_FILE = "answer.md"
_off_the_loop = threaded(2)


@dataclass(frozen=True, slots=True)
class SizeLimits:
    posts: int  # in one reply
    post: int  # characters in one post
    uploads: int  # bytes in all uploads together
    upload: int  # bytes in one upload


def uploads_of(reply: Reply) -> tuple[Upload, ...]:
    return (*reply.pictures, *reply.files)


def upload_noun(uploads: tuple[Upload, ...]) -> str:
    """The word for these uploads in a sentence: chart, charts, file or files."""
    noun = "chart" if all(isinstance(upload, Picture) for upload in uploads) else "file"
    return f"{noun}s" if len(uploads) > 1 else noun


def file_name(name: str) -> str:
    """Make a name, which a model may have chosen, safe for an HTTP header and for a disk."""
    return re.sub(r"[^\w.]+", "-", name)[-60:].strip(".-") or "file"


async def run_layout(layout: Callable[[Reply], T], reply: Reply) -> T:
    """Call `layout(reply)`. A long reply takes seconds, so it is laid out off the event loop."""
    # A huge reply goes to another process: on a thread, its garbage collection would still pause the event loop. A
    # draft never needs that, since it shows only a part.
    if not reply.draft and reply.text.count("\n") + reply.text.count("|") > _MOST_CELLS:
        with suppress(Overrun):
            return await parsers.run(30, layout, reply)
    quick = len(reply.text) + 100 * (len(reply.sources) + len(reply.trace)) < _QUICK_SIZE
    return layout(reply) if quick else await _off_the_loop(layout)(reply)


def fit_reply(reply: Reply, layout: Callable[[Reply], list[T]], limits: SizeLimits) -> tuple[Reply, list[T]]:
    """Cut a reply until `layout` makes few enough posts of it, and return it with those posts.

    If anything is cut, the full text is attached as a file.
    """
    room = limits.posts * limits.post
    shown = _attachable(reply, limits)
    if len(reply.text) <= room and len(posts := layout(shown)) <= limits.posts:
        return shown, posts
    note = f"This is too long to show in full. The whole of it is in {_FULL_ANSWER_FILE}."
    shown = _attachable(replace(reply, notes=(*reply.notes, note), files=(_as_file(reply), *reply.files)), limits)
    shown = replace(shown, text=_beginning(reply.text, room), trace=())
    while len(posts := layout(shown)) > limits.posts and (shown.text or shown.sources):
        share = 0.9 * limits.posts / len(posts)
        if sum(len(source.title + source.url) for source in shown.sources) >= len(shown.text):
            shown = replace(shown, sources=shown.sources[: int(share * len(shown.sources))])
        else:
            shown = replace(shown, text=_beginning(shown.text, int(share * len(shown.text))))
    return shown, posts


def _beginning(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    lines, end, rest = text[:size].rpartition("\n")
    # Half a line may hold half an address, or one that has lost the backticks that kept it from being a link.
    return lines if len(lines) > size // 2 else (lines + end + unlinked(rest))[:size]


def _as_file(reply: Reply) -> File:
    sources = (f"- [{source.number}] {source.title} {source.url}".rstrip() for source in reply.sources)
    parts = (reply.text, "\n".join(sources), "\n".join(f"    {line}" for line in trace_lines(reply.trace)))
    return File(_FULL_ANSWER_FILE, "\n\n".join(filter(None, parts)).encode(errors="replace"), "text/markdown")


def _attachable(reply: Reply, limits: SizeLimits) -> Reply:
    if not uploads_of(reply):
        return reply
    notes, sizes = list(reply.notes), list[int]()

    def taken(uploads: tuple[U, ...]) -> tuple[U, ...]:
        kept = []
        for upload in uploads:
            name = file_name(upload.name)
            if reason := _why_not_attachable(len(upload.data), sizes, limits):
                notes.append(f"I could not attach {name}: {reason}.")
            else:
                kept.append(replace(upload, name=name))
                sizes.append(len(upload.data))
        return tuple(kept)

    files, pictures = taken(reply.files), taken(reply.pictures)
    return replace(reply, files=files, pictures=pictures, notes=tuple(notes))


def _why_not_attachable(size: int, taken: list[int], limits: SizeLimits) -> str:
    if not size:
        return "it is empty"
    if size > limits.upload:
        return f"it is over the limit of {limits.upload >> 20} MB"
    if len(taken) >= _MOST_UPLOADS or sum(taken) + size > limits.uploads:
        return f"a message holds {_MOST_UPLOADS} files and {limits.uploads >> 20} MB at most"
    return ""
