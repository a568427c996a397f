"""Moves an answer that is too long for chat into a file, and back into text if files cannot be attached."""

import re
from dataclasses import replace

from agent_core.conversation import File, Platform, Reply, Source
from agent_core.text.markdown import literal
from agent_core.text.passages import sentences, shorten

LEAD = 700  # characters
LONGEST_INLINE = 12_000  # characters of a reply's other files that are posted when they cannot be attached
ANSWER, REPORT = "answer.md", "report.md"

_POINTERS = {
    ANSWER: f"The whole answer is attached as `{ANSWER}`.",
    REPORT: f"The full report is attached as `{REPORT}`.",
}


def fits_in_chat(text: str, platform: Platform) -> bool:
    return len(text) <= platform.longest_answer


def fit_for_chat(reply: Reply, platform: Platform) -> Reply:
    if fits_in_chat(reply.text, platform):
        return reply
    return abridged(reply, lead_of(reply.text), ANSWER, as_markdown(reply))


def abridged(reply: Reply, lead: str, name: str, whole: bytes) -> Reply:
    """Return the reply with only `lead` as its text, and `whole` attached as the file `ANSWER` or `REPORT`."""
    file = File(name, whole, "text/markdown")
    return replace(reply, text=f"{lead}\n\n{_POINTERS[name]}".lstrip(), files=(file, *reply.files))


def is_abridged(reply: Reply) -> bool:
    return bool(reply.files) and reply.files[0].name in _POINTERS and _POINTERS[reply.files[0].name] in reply.text


def without_pointer(reply: Reply) -> Reply:
    """Remove the sentence that says a file is attached, for a reply whose files are posted somewhere else."""
    return replace(reply, text=reply.text.replace(_POINTERS[reply.files[0].name], "")) if is_abridged(reply) else reply


def as_text(reply: Reply, cause: str) -> Reply:
    """The reply with no uploads: the whole answer, text files in blocks of code, and a note on each upload.

    `cause` is a sentence on why nothing could be attached.
    """
    if is_abridged(reply):
        whole = reply.files[0].data.decode()  # with its sources and notes
        later = tuple(note for note in reply.notes if literal(note) not in whole)
        reply = replace(reply, text=whole, sources=(), notes=later, files=reply.files[1:])
    parts, notes, room = [reply.text], [cause], LONGEST_INLINE
    for file in reply.files:
        if shown := _first_lines(file, room):
            room -= len(shown)
            fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", shown))])
            parts.append(f"{literal(file.name)}:\n\n{fence}\n{shown.rstrip()}\n{fence}")
        notes.append(f"{file.name} is not attached{_how_much_is_shown(file, shown)}.")
    notes += [f"The chart “{picture.alt or picture.name}” is not attached." for picture in reply.pictures]
    text = "\n\n".join(filter(None, parts))
    return replace(reply, text=text, notes=(*reply.notes, *notes), files=(), pictures=())


def _first_lines(file: File, room: int) -> str:
    """As many whole lines of a text file as fit."""
    if not file.media_type.startswith("text/"):
        return ""
    start = file.data if len(file.data) <= room else file.data[:room].rpartition(b"\n")[0]
    return start.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _how_much_is_shown(file: File, shown: str) -> str:
    if not shown:
        return ""
    count, total = len(shown.rstrip().split("\n")), file.data.rstrip().count(b"\n") + 1
    return (
        ", so its text is above"
        if count >= total
        else f", and only the first {count:,} of its {total:,} lines are above"
    )


def as_markdown(reply: Reply) -> bytes:
    sources = ["## Sources" if reply.cited else "## Consulted", "\n".join(map(_listed, reply.sources))]
    whole = "\n\n".join([reply.text, *(sources if reply.sources else []), *map(literal, reply.notes)])
    return f"{whole}\n".encode(errors="replace")


def lead_of(text: str) -> str:
    """Return the opening of a text, in whole paragraphs or sentences, stopping before any table or block of code."""
    prose = re.split(r"^ *(?:```|~~~|\|)", text[: 2 * LEAD], maxsplit=1, flags=re.MULTILINE)[0].strip()
    if len(prose) > LEAD:
        *whole, cut = prose[:LEAD].split("\n")
        prose = "\n".join([*whole, " ".join(sentences(cut)[:-1])]).strip() or shorten(prose, LEAD)
    return re.sub(r"(?:\n+#+ .*)+$", "", prose)


def _listed(source: Source) -> str:
    parts = (f"- [{source.number}]", literal(source.title), source.url and f"<{source.url}>", literal(source.credit))
    return " ".join(filter(None, parts))
