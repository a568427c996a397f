"""Unpacks the RTF form of an Outlook message's body, and the HTML that may be wrapped in it (MS-OXRTFEX)."""

import re
from dataclasses import dataclass, replace
from itertools import groupby

from agent_core.documents.readers.mail.message import Body

_TOKEN = re.compile(r"\\([a-z]+)(-?\d{1,9})? ?|\\'([\da-fA-F]{2})|\\(.)|([{}])|([^\\{}\r\n]+)", re.DOTALL)
_FONT = re.compile(r"\\f(\d{1,9})[^;{}]{0,100}?\\fcharset(\d{1,3})")
_CODE_PAGES = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256}
_CODE_PAGES |= {186: 1257, 204: 1251, 222: 874, 238: 1250}  # by a font's character set
_SIGNS = {"par": "\n", "line": "\n", "tab": "\t", "lquote": "‘", "rquote": "’", "ldblquote": "“", "rdblquote": "”"}
_SIGNS |= {"bullet": "•", "endash": "–", "emdash": "—", "~": "\xa0", "_": "-", "\\": "\\", "{": "{", "}": "}"}
_NOT_TEXT = ("*", "fonttbl", "colortbl", "stylesheet", "pntext", "pict")


@dataclass(slots=True)
class _Group:
    code_page: int
    is_skipped: bool = False
    is_only_rtf: bool = False  # after \htmlrtf, which marks what the HTML does not have
    stand_ins: int = 1  # the characters after each \u, for programs that do not know Unicode


def body_in_rtf(compressed: bytes) -> Body | None:
    """The HTML or the RTF. None if the message was plain text, or this form of it is damaged."""
    from compressed_rtf import decompress

    try:
        rtf = decompress(compressed).decode("latin-1").rstrip("\0")
        if "\\fromhtml" in rtf[:200]:
            return Body("html", _unwrapped(rtf))
    except Exception:  # which is the class that the library raises
        return None
    return None if "\\fromtext" in rtf[:200] else Body("rtf", rtf)


def _unwrapped(rtf: str) -> str:
    default = int(found[1]) if (found := re.search(r"\\ansicpg(\d{3,5})", rtf)) else 1252
    fonts = {int(font): _CODE_PAGES.get(int(charset), default) for font, charset in _FONT.findall(rtf)}
    groups, pieces, to_skip = [_Group(default)], list[tuple[str, bytes]](), 0
    for word, number, byte, sign, brace, text in _TOKEN.findall(rtf):
        group = groups[-1]
        if brace:
            groups[-1:], to_skip = [group, replace(group)] if brace == "{" else [], 0
            continue
        _apply(group, word or sign, int(number or 1), fonts, default)
        if group.is_skipped or group.is_only_rtf:
            continue
        if word == "u":
            pieces.append(("utf-16-le", (int(number) % 2**16).to_bytes(2, "little")))
            to_skip = group.stand_ins
        elif data := bytes.fromhex(byte) or text.encode("latin-1"):
            pieces.append((f"cp{group.code_page}", data[to_skip:]))
            to_skip = max(to_skip - len(data), 0)
        else:
            pieces.append(("utf-8", _SIGNS.get(word or sign, "").encode()))
    runs = groupby((piece for piece in pieces if piece[1]), key=lambda piece: piece[0])
    return "".join(b"".join(data for _, data in run).decode(encoding, "replace") for encoding, run in runs)


def _apply(group: _Group, word: str, number: int, fonts: dict[int, int], default: int) -> None:
    """Let a control word change the state of its group."""
    if word in _NOT_TEXT:
        group.is_skipped = True
    elif word == "htmltag":
        group.is_skipped, group.is_only_rtf, group.code_page = False, False, default
    elif word == "htmlrtf":
        group.is_only_rtf = number != 0
    elif word == "f":
        group.code_page = fonts.get(number, default)
    elif word == "uc":
        group.stand_ins = number
