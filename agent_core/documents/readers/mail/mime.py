"""Opens MIME files: e-mails saved as .eml, and web pages saved as .mht or exported by a wiki as .doc."""

import codecs
import email
import email.errors
import email.policy
import email.utils
import mimetypes
import quopri
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from email.message import Message as Part
from typing import cast

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.file_types import DAMAGED
from agent_core.documents.readers.mail.message import ENCRYPTED, Attachment, Body, Message
from agent_core.text.decoding import decoded

_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_SIGNATURES = ("application/pkcs7-signature", "application/x-pkcs7-signature", "application/pgp-signature")
_STATUS = "message/delivery-status"
_REPORTS = (_STATUS, "text/rfc822-headers", "message/rfc822-headers")  # the parts of a bounce
_TRANSFER_ENCODING = "Content-Transfer-Encoding"
_PADDING = re.compile(rb"(?<==)[ \t]++(?=\r?\n)")
_CUT_SHORT = "The message ends in the middle of it."
# Mail programs give these names to larger character sets.
_SUPERSETS = {"iso-8859-1": "cp1252", "us-ascii": "utf-8", "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}


def open_mime(data: bytes) -> Part:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return email.message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip())


def is_web_archive(root: Part) -> bool:
    is_mail = "To" in root or "@" in _header(root, "From")
    return not is_mail and root.get_content_type() in ("multipart/related", "text/html")


def pages_in(root: Part) -> list[str]:
    """A web archive's page and then its frames, each with the archive's style sheets."""
    if not (pages := [part for part in root.walk() if part.get_content_type() == "text/html"]):
        raise Unreadable(DAMAGED)
    if is_cut_short(root) and pages[0] is [*root.walk()][-1] and "</html>" not in _text(pages[0]).lower():
        raise Unreadable(DAMAGED)
    styles = "".join(f"<style>{_text(part)}</style>" for part in root.walk() if part.get_content_type() == "text/css")
    return [styles + _text(page) for page in pages]


def message_of(root: Part) -> Message:
    if root.get_content_maintype() == "multipart" and not root.is_multipart():
        raise Unreadable(DAMAGED)
    headers = _headers(root)
    last = [*root.walk()][-1] if is_cut_short(root) else None
    return Message(headers, _day(headers["Date"]), tuple(_parts(root, last)), last is not None)


def is_cut_short(root: Part) -> bool:
    return any(isinstance(defect, email.errors.CloseBoundaryNotFoundDefect) for defect in root.defects)


def _parts(part: Part, cut_short: Part | None) -> Iterator[Body | Attachment]:
    kind, name = part.get_content_type(), _file_name(part)
    inside = cast(list[Part], part.get_payload()) if part.is_multipart() else []
    if kind in _ENCRYPTED and part.get_filename("smime.p7m") == "smime.p7m":
        raise Unreadable(ENCRYPTED)
    if kind == "message/rfc822":
        yield _forwarded(inside[0], name)
    elif kind == "multipart/alternative" and inside:
        yield from _best_of([[*_parts(each, cut_short)] for each in inside])
    elif part.get_content_maintype() == "multipart" and not inside:
        yield Attachment(name or "unnamed", b"", "It is damaged.")
    elif kind in _REPORTS:
        yield Body("plain", "\n".join(_report(inside or [email.message_from_bytes(_bytes(part))], kind)))
    elif inside:
        for each in inside:
            yield from _parts(each, cut_short)
    elif kind in ("text/plain", "text/html") and not name and part.get_content_disposition() != "attachment":
        yield Body("html" if kind == "text/html" else "plain", _text(part))
    elif kind not in _SIGNATURES:
        name = name or f"unnamed{mimetypes.guess_extension(kind) or ''}"
        yield Attachment(name, _bytes(part), _CUT_SHORT * (part is cut_short), _header(part, "Content-ID").strip("<>"))


def _report(blocks: list[Part], kind: str) -> Iterator[str]:
    for block in blocks:
        fields = block.items() if kind == _STATUS else _headers(block).items()
        yield from (f"{key}: {value}" for key, value in fields if value)


def _forwarded(root: Part, name: str) -> Attachment:
    name = name or _header(root, "Subject") or "message"
    try:
        return Attachment(name, message_of(root))
    except Unreadable as fault:
        return Attachment(name, b"", str(fault))


def _best_of(versions: list[list[Body | Attachment]]) -> list[Body | Attachment]:
    """The last version that has text is the richest. An invitation's calendar entry is offered as a version too."""
    with_text = (each for each in reversed(versions) if any(isinstance(p, Body) and p.text.strip() for p in each))
    best = next(with_text, [])
    return best + [part for each in versions if each is not best for part in each if isinstance(part, Attachment)]


def _bytes(part: Part) -> bytes:
    """A part's content. Spaces may be added at the ends of lines on the way, and `email` does not pass over them."""
    encoding = _header(part, _TRANSFER_ENCODING).lower()
    del part[_TRANSFER_ENCODING]
    if encoding == "quoted-printable":
        part.set_payload(quopri.decodestring(_PADDING.sub(b"", cast(bytes, part.get_payload(decode=True)))))
    else:
        part[_TRANSFER_ENCODING] = encoding
    return cast(bytes, part.get_payload(decode=True) or b"")


def _text(part: Part) -> str:
    text = _in_charset(_bytes(part), part.get_content_charset("us-ascii"))
    if str(part.get_param("format", "")).lower() == "flowed":  # a space at a line's end means that it goes on
        return re.sub(
            r"(?<!^--) \n(?!\n)>* ?", "" if part.get_param("delsp") == "yes" else " ", text, flags=re.MULTILINE
        )
    return text


def _in_charset(data: bytes, charset: str) -> str:
    with suppress(LookupError, ValueError):
        text = data.decode(_SUPERSETS.get(charset, charset), "replace")
        # A few stray bytes, as where a preview was cut in the middle of a letter, do not make the label wrong.
        if text.count("\ufffd") * 10 <= len(text) - len(text.encode("ascii", "ignore")):
            return re.sub(r"\r\n?", "\n", text)
    return decoded(data) or ""


def _file_name(part: Part) -> str:
    """`email` would replace each letter that is not ASCII, unless it is encoded."""
    headers = Part()
    for key, value in part.raw_items():
        headers[key] = _in_charset(value.encode(errors="surrogateescape"), "utf-8")
    return _decoded_words(headers.get_filename(""))


def _headers(root: Part) -> dict[str, str]:
    return {name: _header(root, name) for name in ("From", "To", "Cc", "Date", "Subject")}


def _header(part: Part, name: str) -> str:
    values = (value for key, value in part.raw_items() if key.lower() == name.lower())
    return ", ".join(map(_decoded_words, values))


def _decoded_words(value: str) -> str:
    """Decode a header as plain text. Parsing its addresses would fail on those that are malformed."""
    value = _in_charset(value.encode(errors="surrogateescape"), "utf-8")
    value = re.sub(r"(?<==\?)[\w-]+(?=\?[bqBQ]\?)", lambda label: _SUPERSETS.get(label[0].lower(), label[0]), value)
    return " ".join(str(email.policy.default.header_factory("Subject", " ".join(value.split()))).split())


def _day(text: str) -> date | None:
    try:
        return email.utils.parsedate_to_datetime(text).date()
    except (ValueError, OverflowError):
        return None
