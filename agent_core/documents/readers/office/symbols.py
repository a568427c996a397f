"""Reads text in symbol fonts, where the letter m is a μ and þ is a ticked box."""

from agent_core.documents.readers import markers

_PRIVATE = 0xF000  # Office may add this to a symbol's code
_EMPTY, _TICKED = markers.checkbox(False), markers.checkbox(True)


def _from(first: int, signs: str) -> dict[int, str]:
    return dict(enumerate(signs, first))


_FONTS = {
    "symbol": _from(
        0x21, "!∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
    )
    | _from(0xA0, "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…|—↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑"),
    "wingdings": dict.fromkeys((0x6F, 0x70, 0x71, 0x72, 0xA8), _EMPTY)
    | dict.fromkeys((0x78, 0xFD, 0xFE), _TICKED)
    | {0x28: "☎", 0x2A: "✉", 0x6C: "●", 0x6D: "○", 0x6E: "■", 0x75: "◆", 0x76: "❖", 0x9F: "•", 0xA1: "○", 0xA7: "▪"}
    | {0xAB: "★", 0xD8: "➢", 0xFB: "✗", 0xFC: "✓"}
    | _from(0x4A, "☺😐☹")
    | _from(0x80, "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿")
    | _from(0xDF, "←→↑↓↖↗↙↘←→↑↓↖↗↙↘⇦⇨⇧⇩⬄⇳"),
    "wingdings 2": {0x2A: _EMPTY, 0xA3: _EMPTY, 0x4F: "✗", 0x50: "✓"} | dict.fromkeys(range(0x51, 0x55), _TICKED),
    "wingdings 3": {},
    "webdings": {0x61: "✓", 0x63: _EMPTY, 0x72: "✗"},
}


def is_symbol_font(font: str) -> bool:
    return font.lower() in _FONTS


def in_font(text: str, font: str) -> str:
    """Return the characters that a text shows in this font."""
    if (signs := _FONTS.get(font.lower())) is None:
        return text

    def shown(character: str) -> str:
        code = ord(character) - _PRIVATE if 0 <= ord(character) - _PRIVATE <= 0xFF else ord(character)
        return signs.get(code, markers.not_read("symbol")) if 0x20 < code <= 0xFF else chr(code)

    return "".join(map(shown, text))


def in_private_range(text: str, font: str) -> str:
    """Like `in_font`, for a font that applies only to the codes that Office keeps for symbols."""
    return (
        "".join(in_font(each, font) if 0 <= ord(each) - _PRIVATE <= 0xFF else each for each in text) if font else text
    )
