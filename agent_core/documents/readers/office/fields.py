"""Reads the instructions of Word's fields, which docx and RTF write alike."""

import re

from agent_core.documents.readers import markers
from agent_core.documents.readers.office.symbols import in_font

_ARGUMENT = re.compile(r'(?:\\([lotf])\s*)?(?:"([^"]*)"|([^\s"\\]+))|\\\S')
_BUTTON = re.compile(r"\s*(?:MACRO|GOTO)BUTTON\s+\S+\s+(.*)", re.IGNORECASE)
_RUBY = re.compile(r"\\o ?(?:\\a[dclr] ?)?\(\\s ?\\(?:up|do) ?\d+\(([^()]*)\)[,;]([^()]*)\)")  # a reading over a word


def link_address(instruction: str) -> str:
    """The address in `HYPERLINK "https://example.org" \\l "top"`, or "" unless the field leads out of the document."""
    name, arguments = _parsed(instruction)
    return with_fragment(arguments.get("", ""), arguments.get("l", "")) if name == "HYPERLINK" else ""


def with_fragment(address: str, fragment: str) -> str:
    return f"{address}#{fragment}" if address and fragment and "#" not in address else address


def drawn_text(instruction: str) -> str:
    """What a field shows that Word draws afresh each time, so that the file holds no result for it."""
    name, arguments = _parsed(instruction)
    if name == "SYMBOL" and re.fullmatch(r"[1-9]\d{1,3}|6[12]\d{3}", code := arguments.get("", "")):
        return in_font(chr(int(code)), arguments.get("f", ""))
    if button := _BUTTON.match(instruction):
        return button[1].strip()
    if name == "EQ" and (ruby := _RUBY.search(instruction)):
        return f"{ruby[2]}({ruby[1]})"
    things = {"EQ": "equation", "FORMCHECKBOX": "check box", "AUTONUM": "number", "AUTONUMLGL": "number"}
    return markers.not_read(things[name]) if name in things else ""


def _parsed(instruction: str) -> tuple[str, dict[str, str]]:
    """A field's name, and its arguments by their switches. The first one without a switch is under ""."""
    name, _, rest = instruction.strip().partition(" ")
    arguments: dict[str, str] = {}
    for switch, quoted, bare in _ARGUMENT.findall(rest):
        if quoted or bare:
            arguments.setdefault(switch, (quoted or bare).replace("\\\\", "\\"))
    return name.upper(), arguments
