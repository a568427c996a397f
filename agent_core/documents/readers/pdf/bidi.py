"""Puts Arabic and Hebrew into the order in which they are read. A PDF holds only where each letter is drawn."""

import re
import unicodedata

from agent_core.documents.readers.layout.spans import RIGHT_TO_LEFT, Box, Span, reads_right_to_left

# These match strings with one letter for each glyph: R is right-to-left, L left-to-right, and 0 a digit.
_NUMBER = r"[$+]?0+(?:[.,:/-]0+)*%?"
_LEFT_TO_RIGHT_RUN = re.compile(rf"0*L(?:[^R]*L)?(?:[ .-]?{_NUMBER})?|{_NUMBER}")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")
_BACKWARD_OPENING = re.compile(r"(?<!\S)[)\]](?=\w)")
_BACKWARD_CLOSING = re.compile(r"(?<=[^\s(\[])[(\[](?=[\s.,:;،؛]|$)")
_MIRRORED = str.maketrans("()[]", ")(][")
_LIGATURES_IN_ORDER = re.compile("ل[اأإآ]|ا?لله")


def glyphs_of(characters: list[Span]) -> list[Span]:
    """Group a word's characters into glyphs, from left to right. A glyph is a letter or ligature with its vowels."""
    ligatures: dict[Box, str] = {}
    vowels = [each for each in characters if unicodedata.category(each.text) == "Mn"]
    for text, box in characters:
        if unicodedata.category(text) != "Mn" or len(vowels) == len(characters):
            ligatures[box] = ligatures.get(box, "") + text
    glyphs = {box: _in_order(text) for box, text in ligatures.items()}
    for text, box in vowels if len(vowels) < len(characters) else ():
        glyphs[min(glyphs, key=lambda letter: abs(letter.x - box.x))] += text
    return [Span(glyphs[box], box) for box in sorted(glyphs, key=lambda box: box.x)]


def _in_order(ligature: str) -> str:
    """PDFium reverses the letters of a ligature along with the line, which turns لا ("no") into ال ("the")."""
    is_reversed = len(ligature) > 1 and RIGHT_TO_LEFT.match(ligature) and not _LIGATURES_IN_ORDER.fullmatch(ligature)
    return ligature[::-1] if is_reversed else ligature


def in_logical_order(glyphs: list[Span]) -> list[Span]:
    """Reorder glyphs that are given from left to right."""
    if reads_right_to_left("".join(glyph.text for glyph in glyphs)):
        return _reversed(glyphs)
    ordered = glyphs.copy()
    for run in _RIGHT_TO_LEFT_RUN.finditer(_directions(glyphs)):
        ordered[run.start() : run.end()] = _reversed(glyphs[run.start() : run.end()])
    return ordered


def with_brackets_facing_in(text: str) -> str:
    """Programs differ on whether a mirrored bracket is stored as it looks or as it was typed."""
    for backward in (_BACKWARD_OPENING, _BACKWARD_CLOSING):
        text = backward.sub(lambda found: found[0].translate(_MIRRORED), text)
    return text


def _reversed(glyphs: list[Span]) -> list[Span]:
    """Numbers and Latin words keep their own order."""
    ordered = glyphs.copy()
    for run in _LEFT_TO_RIGHT_RUN.finditer(_directions(glyphs)):
        ordered[run.start() : run.end()] = reversed(glyphs[run.start() : run.end()])
    return ordered[::-1]


def _directions(glyphs: list[Span]) -> str:
    firsts = (glyph.text[0].replace("٫", ".").replace("٬", ",") for glyph in glyphs)
    return "".join("R" if RIGHT_TO_LEFT.match(c) else "L" if c.isalpha() else "0" if c.isdigit() else c for c in firsts)
