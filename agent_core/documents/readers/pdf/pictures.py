"""Decides what a page's images are: a scan of the page, illustrations, or decoration."""

from dataclasses import dataclass

from agent_core.documents.readers.layout.spans import Box, Line, Span, around
from agent_core.documents.readers.pdf.graphics import Graphics, Image

# Shares of the page.
_SIZEABLE = 0.04  # a smaller image is taken for a logo or an icon
_COVERED = 0.4
_MARGIN = 0.1

_STAMP = 100  # characters of real text that a scan may have, besides those in its margins
_OUTLINES = 500  # segments, from which the shapes on a page with no text may be letters
_MOST_MARKERS = 25


@dataclass(frozen=True, slots=True)
class Pictures:
    is_scan: bool = False  # and it has no text layer
    has_text_layer: bool = False  # it is a scan, and its text is from the scanner's OCR
    unread: tuple[Box, ...] = ()  # the images that need a marker

    @classmethod
    def of(cls, graphics: Graphics, lines: list[Line], paper: Box, backgrounds: set[int]) -> "Pictures":
        """`backgrounds` collects the checksums of images behind text. One that comes again is only stationery."""
        if not graphics.images and graphics.segments < _OUTLINES:
            return cls()
        margin = _MARGIN * paper.height
        body = [span for line in lines for span in line if paper.bottom + margin < span.box.y < paper.top - margin]
        images, sizeable = graphics.images, _SIZEABLE * paper.area
        if sum(image.box.area for image in images) > _COVERED * paper.area and graphics.has_unseen_text:
            covered = [span for span in body if any(image.box.holds(span.box) for image in images)]
            if 2 * len(covered) > len(body):
                return cls(has_text_layer=True)
        boxes = [each.box for each in images if each.box.area < sizeable or not _is_stationery(each, body, backgrounds)]
        large, area = [box for box in boxes if box.area >= sizeable], sum(box.area for box in boxes)
        is_covered = area > _COVERED * paper.area
        if not body and (area >= sizeable or graphics.segments >= _OUTLINES):
            return cls(is_scan=True)
        if is_covered and sum(len(span.text) for span in body) < _STAMP:
            return cls(is_scan=True)
        return cls(unread=tuple(large[:_MOST_MARKERS] or [around(boxes)] if large or is_covered else ()))


def _is_stationery(image: Image, body: list[Span], backgrounds: set[int]) -> bool:
    if not any(image.box.holds(span.box) for span in body):
        return False
    is_known = (checksum := image.checksum()) in backgrounds
    backgrounds.add(checksum)
    return is_known
