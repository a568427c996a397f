"""Parses RTF into nested groups of control words and text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.file_types import DAMAGED
from agent_core.documents.readers.office.code_pages import encoding_named

_TOKEN = re.compile(
    rb"\\(?P<word>[a-zA-Z]{1,32})(?P<number>-?\d{1,10})? ?|\\'(?P<byte>[0-9a-fA-F]{2})|\\(?P<symbol>.)"
    rb"|(?P<brace>[{}])|(?P<text>[^\\{}]+)",
    re.DOTALL,
)
_DEEPEST = 200
_CODE_PAGES = {  # by the number of a font's character set
    77: 10000,
    128: 932,
    129: 949,
    130: 1361,
    134: 936,
    136: 950,
    161: 1253,
    162: 1254,
    163: 1258,
    177: 1255,
    178: 1256,
    186: 1257,
    204: 1251,
    222: 874,
    238: 1250,
    254: 437,
    255: 850,
    0: 1252,
}


@dataclass(frozen=True, slots=True)
class Word:
    name: str
    number: int | None = None


@dataclass(slots=True)
class Group:
    """What stands between two braces. Bytes are text in the current font's encoding, and strings are Unicode."""

    items: list["Word | Group | bytearray | str"] = field(default_factory=list)
    is_optional: bool = False  # a reader that does not know its name is to pass over it

    @property
    def name(self) -> str:
        return self.items[0].name if self.items and isinstance(self.items[0], Word) else ""

    def groups(self, *names: str) -> Iterator["Group"]:
        """The outermost groups in this one that have one of these names."""
        for item in self.items:
            if isinstance(item, Group):
                yield from [item] if item.name in names else item.groups(*names)

    def first(self, name: str) -> "Group":
        """The first group in this one with that name, or else an empty group."""
        return next(self.groups(name), Group())

    def has(self, name: str) -> bool:
        """Whether a control word stands anywhere in this group."""
        return name in self.numbers() or any(item.has(name) for item in self.items if isinstance(item, Group))

    def numbers(self) -> dict[str, int]:
        return {item.name: item.number or 0 for item in self.items if isinstance(item, Word)}

    def text(self, encoding: str, by_font: Mapping[int, str] | None = None) -> str:
        """Its text without any formatting. `by_font` has the encodings of the fonts that it may change to."""
        parts: list[str] = []
        for item in self.items:
            if isinstance(item, Word):
                encoding = by_font.get(item.number or 0, encoding) if by_font and item.name == "f" else encoding
            elif isinstance(item, Group):
                parts.append("" if item.is_optional else item.text(encoding, by_font))
            else:
                parts.append(item if isinstance(item, str) else item.decode(encoding, "replace"))
        return whole("".join(parts))


def whole(text: str) -> str:
    """Join the halves in which RTF writes characters such as emoji."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def encoding_of(numbers: dict[str, int], default: str) -> str:
    """The encoding that a font's or the document's control words name."""
    page = numbers.get("ansicpg") or numbers.get("cpg") or _CODE_PAGES.get(numbers.get("fcharset", 1))
    return encoding_named(page or 0, default)


def parse_rtf(data: bytes) -> Group:
    stack = [Group()]
    widths = [1]  # for each open group, how many characters follow a \u for programs that lack Unicode
    to_skip = 0
    for token in _tokens(data):
        if token == "{":
            stack[-1].items.append(group := Group())
            stack.append(group)
            widths.append(widths[-1])
            if len(stack) > _DEEPEST:
                break
        elif token == "}":
            group, to_skip = stack.pop(), 0
            widths.pop()
            if len(stack) == 1:
                return group
        elif isinstance(token, bytes):
            _add_text(stack[-1], token[to_skip:])
            to_skip = max(to_skip - len(token), 0)
        elif isinstance(token, Word):
            widths[-1] = max(token.number or 0, 0) if token.name == "uc" else widths[-1]
            to_skip = widths[-1] if token.name == "u" else 0
            _add_word(stack[-1], token)
    raise Unreadable(DAMAGED)


def _add_text(group: Group, text: bytes) -> None:
    if group.items and isinstance(last := group.items[-1], bytearray):
        last.extend(text)  # the two bytes of one character may be written apart
    elif text:
        group.items.append(bytearray(text))


def _add_word(group: Group, word: Word) -> None:
    if word.name == "*":
        group.is_optional |= not group.items
    elif word.name != "u":
        group.items.append(word)
    else:
        unit = chr((word.number or 0) % 0x10000)
        at = next((at for at in range(len(group.items))[::-1] if not isinstance(group.items[at], Word)), None)
        if "\udc00" <= unit <= "\udfff" and at is not None and isinstance(first_half := group.items[at], str):
            group.items[at] = first_half + unit
        else:
            group.items.append(unit)


def _tokens(data: bytes) -> Iterator[Word | bytes | str]:
    at = 0
    while token := _TOKEN.match(data, at):
        at = token.end()
        if token["word"] == b"bin":
            at += max(int(token["number"] or 0), 0)
        elif token["word"]:
            yield Word(token["word"].decode(), int(token["number"]) if token["number"] else None)
        elif token["brace"]:
            yield token["brace"].decode()
        elif token["byte"]:
            yield bytes([int(token["byte"], 16)])
        elif symbol := token["symbol"]:
            yield symbol if symbol in b"\\{}" else Word("par" if symbol in b"\r\n" else symbol.decode("latin-1"))
        else:
            yield token["text"].translate(None, b"\r\n\0")
