"""Turns a page's coordinates so that its text is upright."""

import math
import re
from collections import Counter
from dataclasses import dataclass

from pypdfium2 import PdfTextPage, raw

from agent_core.documents.readers.layout.spans import Box

_SAMPLES = 7
_LETTER = re.compile(r"\S")


@dataclass(frozen=True, slots=True)
class View:
    turns: int  # quarter turns anticlockwise

    @classmethod
    def of(cls, page: PdfTextPage, text: str) -> "View":
        """The page's own rotation is no guide, since a wide table is often set sideways on an upright page."""
        samples = (_LETTER.search(text, len(text) * at // _SAMPLES) for at in range(_SAMPLES))
        angles = [raw.FPDFText_GetCharAngle(page.raw, found.start()) for found in samples if found] or [0]
        return cls(Counter(round(angle / math.pi * 2) % 4 for angle in angles).most_common(1)[0][0])

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        for _ in range(self.turns):
            left, bottom, right, top = -top, left, -bottom, right
        return Box(left, bottom, right, top)
