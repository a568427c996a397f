"""An e-mail, whichever format it was saved in."""

import datetime
from dataclasses import dataclass
from typing import Literal

ENCRYPTED = "The message is encrypted, or sealed with a signature, so it cannot be read."


@dataclass(frozen=True, slots=True)
class Body:
    form: Literal["plain", "html", "rtf"]
    text: str


@dataclass(frozen=True, slots=True)
class Attachment:
    name: str
    content: "bytes | Message"
    problem: str = ""  # a sentence on why the content is not all there
    content_id: str = ""  # by which the body shows it, if it is a picture


@dataclass(frozen=True, slots=True)
class Message:
    headers: dict[str, str]  # From, To, Cc, Date and Subject
    date: datetime.date | None
    parts: tuple[Body | Attachment, ...]
    is_cut_short: bool = False
