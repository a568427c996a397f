"""Opens Outlook's .msg files, which keep a message as numbered properties (Microsoft's MS-OXMSG and MS-OXPROPS)."""

import io
from collections.abc import Iterator

from olefile import OleFileIO
from oxmsg.domain import constants as tags
from oxmsg.properties import Properties
from oxmsg.storage import Storage

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.mail.message import ENCRYPTED, Attachment, Body, Message
from agent_core.documents.readers.mail.mime import message_of, open_mime
from agent_core.documents.readers.mail.rtf_body import body_in_rtf
from agent_core.text.decoding import decoded

# The bytes that come before the properties.
_IN_FILE, _IN_EMBEDDED_MESSAGE, _IN_OTHERS = 32, 24, 8
_RECIPIENT_TYPE, _RTF, _SHORT_NAME, _CONTENT_ID, _START, _END = 0x0C15, 0x1009, 0x3704, 0x3712, 0x0060, 0x0061
_TO, _CC = 1, 2


def open_outlook(data: bytes) -> Message:
    with OleFileIO(io.BytesIO(data)) as file:
        return _message(Storage.from_ole(file), _IN_FILE)


def _message(storage: Storage, offset: int) -> Message:
    properties = Properties(storage, offset)
    sent, start, end = map(properties.date_prop_value, (tags.PID_CLIENT_SUBMIT_TIME, _START, _END))
    sender = _text(properties, tags.PID_SENDER_SMTP_ADDRESS, tags.PID_SENDER_EMAIL_ADDRESS)
    headers = {
        "From": _person(_text(properties, tags.PID_SENDER_NAME, tags.PID_SENT_REPRESENTING_NAME), sender),
        "To": ", ".join(_recipients(storage, _TO)),
        "Cc": ", ".join(_recipients(storage, _CC)),
        "Date": f"{sent:%a, %d %b %Y %H:%M} UTC" if sent else "",
        "Subject": _text(properties, tags.PID_SUBJECT),
        "Meeting": f"{start:%d %b %Y %H:%M} to {end:%d %b %Y %H:%M} UTC" if start and end else "",
    }
    attachments = [*map(_attachment, storage.iter_attachment_storages())]
    parts: tuple[Body | Attachment, ...] = (_body(properties), *attachments)
    kind = _text(properties, tags.PID_MESSAGE_CLASS).lower()
    if kind.endswith(".multipartsigned") and isinstance(signed := attachments[0].content, bytes):
        parts = message_of(open_mime(signed)).parts  # the whole message is kept as MIME, so that its signature holds
    elif kind.endswith(".smime") or any(each.name.endswith(".rpmsg") for each in attachments):
        raise Unreadable(ENCRYPTED)
    return Message(headers, sent.date() if sent else None, parts)


def _body(properties: Properties) -> Body:
    """The richest form. Outlook often keeps the HTML only inside the RTF."""
    if html := properties.binary_prop_value(tags.PID_HTML):
        try:
            return Body("html", html.decode(properties.body_encoding))
        except (LookupError, ValueError):
            return Body("html", decoded(html) or "")
    if text := _text(properties, tags.PID_BODY_HTML):
        return Body("html", text)
    rtf = properties.binary_prop_value(_RTF)
    return (rtf and body_in_rtf(rtf)) or Body("plain", _text(properties, tags.PID_BODY).replace("\r\n", "\n"))


def _recipients(storage: Storage, kind: int) -> Iterator[str]:
    for recipient in (Properties(each, _IN_OTHERS) for each in storage.iter_recipient_storages()):
        if (recipient.int_prop_value(_RECIPIENT_TYPE) or _TO) & 0xF == kind:  # the higher bits are flags
            address = _text(recipient, tags.PID_SMTP_ADDRESS, tags.PID_EMAIL_ADDRESS)
            yield _person(_text(recipient, tags.PID_DISPLAY_NAME), address)


def _person(name: str, address: str) -> str:
    """Inside a company the address may be a path in Exchange's directory, which tells a reader nothing."""
    return f"{name} <{address}>".strip() if "@" in address and address != name else name


def _attachment(storage: Storage) -> Attachment:
    name = "unnamed"
    try:
        properties = Properties(storage, _IN_OTHERS)
        name = _text(properties, tags.PID_ATTACH_LONG_FILENAME, _SHORT_NAME, tags.PID_DISPLAY_NAME) or name
        if properties.int_prop_value(tags.PID_ATTACH_METHOD) == 5:
            return Attachment(name, _message(storage.storages[0], _IN_EMBEDDED_MESSAGE))
        if (data := properties.binary_prop_value(tags.PID_ATTACH_DATA_BINARY)) is None:
            return Attachment(name, b"", "It is only a link, or an object of another program.")
        return Attachment(name, data, content_id=_text(properties, _CONTENT_ID))
    except Unreadable as fault:
        return Attachment(name, b"", str(fault))
    except (LookupError, ValueError):
        return Attachment(name, b"", "It is damaged.")


def _text(properties: Properties, *names: int) -> str:
    """The first of these properties that has any text."""
    return next(filter(None, ((properties.str_prop_value(name) or "").strip("\0 ") for name in names)), "")
