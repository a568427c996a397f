"""Reads an e-mail with its attachments, or a web page that is saved in the same format.

`mime` and `outlook` each open one file format as a `Message`.
"""

import re
from contextlib import suppress
from dataclasses import replace

from agent_core.documents.readers import markers
from agent_core.documents.readers.chunking import Outline
from agent_core.documents.readers.containers import Nest, joined, placed, shown_name, unread
from agent_core.documents.readers.document import Document, Unreadable
from agent_core.documents.readers.file_types import COMPOUND_FILE
from agent_core.documents.readers.html import NO_TEXT, add_blocks, read_fragment, read_html
from agent_core.documents.readers.mail.message import Attachment, Body, Message
from agent_core.text.decoding import decoded

_SPLIT_BODY = re.compile(r"ATT\d{5}\.(?:(?P<html>html?)|txt)", re.IGNORECASE)


def read_mail(data: bytes, nest: Nest) -> Document:
    if data.startswith(COMPOUND_FILE):
        from agent_core.documents.readers.mail.outlook import open_outlook

        return _read_message(open_outlook(data), nest)
    from agent_core.documents.readers.mail.mime import is_web_archive, message_of, open_mime, pages_in

    root = open_mime(data)
    return _read_pages(pages_in(root)) if is_web_archive(root) else _read_message(message_of(root), nest)


def _read_pages(pages: list[str]) -> Document:
    """The page or, if it is nothing but frames, as a workbook saved as a web archive is, what they show."""
    with suppress(Unreadable):
        return read_html(pages[0])
    frames = []
    for frame in pages[1:]:
        with suppress(Unreadable):
            frames.append(read_html(frame))
    if not frames:
        raise Unreadable(NO_TEXT)
    return joined(frames)


def _read_message(message: Message, nest: Nest) -> Document:
    parts = [*map(_rejoined, message.parts)]
    bodies = [part for part in parts if isinstance(part, Body)]
    shown = {name for body in bodies for name in re.findall(r"""src=["']?cid:([^"'\s>]+)""", body.text)}
    # A picture in the body has its marker there.
    files = [part for part in parts if isinstance(part, Attachment) and part.content_id not in shown]
    headers = {**message.headers, "Attachments": ", ".join(shown_name(file.name) for file in files)}
    outline, notes = Outline("message"), list[str]()
    outline.add("\n".join(f"{name}: {value}" for name, value in headers.items() if value))
    for body in bodies:
        _add_body(outline, body, nest)
    if message.is_cut_short:
        outline.add(markers.not_read("rest of the message"))
        notes.append("The message is cut short, so its end may be missing.")
    whole = joined([Document("", outline.passages(), tuple(notes)), *(_read_attachment(file, nest) for file in files)])
    return replace(whole, title=shown_name(message.headers["Subject"]), date=message.date)


def _rejoined(part: Body | Attachment) -> Body | Attachment:
    """Exchange makes an attachment of any text that follows a picture or file in the body."""
    if isinstance(part, Body) or part.problem or not (found := _SPLIT_BODY.fullmatch(part.name)):
        return part
    text = decoded(part.content) if isinstance(part.content, bytes) else None
    return part if text is None else Body("html" if found["html"] else "plain", text)


def _add_body(outline: Outline, body: Body, nest: Nest) -> None:
    try:
        if body.form == "html":
            add_blocks(outline, read_fragment(body.text, with_links=True))
        elif body.form == "rtf":
            outline.add(*(each.text for each in nest.parse("body.rtf", body.text.encode("latin-1"), nest).passages))
        else:
            outline.add(*(paragraph.strip("\n").rstrip() for paragraph in body.text.split("\n\n")))
    except Unreadable:
        outline.add(markers.not_read("body of the message"))


def _read_attachment(file: Attachment, nest: Nest) -> Document:
    name, content = shown_name(file.name), file.content
    try:
        if file.problem:
            nest.member()
            raise Unreadable(file.problem)
        if isinstance(content, Message):
            return placed(_read_message(content, nest.member()), f"attachment {name}")
        return placed(nest.read(file.name.replace("\\", "/"), lambda: content), f"attachment {name}")
    except Unreadable as fault:
        return unread("attachment", name, f"attachment {name}", fault)
