"""Recognises the text in one picture, with RapidOCR. It runs in the OCR process, and only there is it imported."""

import cmath
import functools
import io
import re
import statistics
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageOps

from agent_core.documents.readers import markers
from agent_core.documents.readers.layout.spans import Box, Line, Span, in_lines
from agent_core.opt_out import opt_out_of_reporting

_DETECTED_PIXELS = 2_200_000  # an A4 page at 150 dpi. Finding the lines takes memory in proportion.
_MOST_PIXELS = 9_000_000  # the lines are then cut from a sharper picture
_LONGEST_SIDE = 8_000
_OVERLAP = 100  # pixels
_MARGIN = 32
_DPI = 200
_SURE = 0.85  # the least confidence for a line to be given
_SAMPLES = 3
_GREEK_WORD = re.compile("[α-ω]{3}")  # the model knows the letters as symbols, and drops those with accents

ILLEGIBLE = markers.not_read("illegible text")

_Array = np.ndarray[Any, Any]


def lines_in(scan: bytes) -> list[Line]:
    """The lines of an image or a one-page PDF, which may be turned or skewed. There are none if most are illegible."""
    picture = _trimmed(_rendered(scan) if scan.startswith(b"%PDF-") else _opened(scan))
    outlines, crops = _detected(picture)
    if sum(_width(each) - _height(each) for each in outlines) < 0:
        outlines, crops = _detected(picture := picture.transpose(Image.Transpose.ROTATE_90))
    if not crops:
        return []
    if _is_upside_down(crops):
        outlines, crops = [-np.roll(each, 2) for each in outlines], [np.rot90(crop, 2) for crop in crops]
    texts = [_if_legible(*found, crop) for found, crop in zip(_recognised(crops), crops, strict=True)]
    widths = [_width(each) for each in outlines]
    if 2 * sum(width for width, text in zip(widths, texts, strict=True) if text == ILLEGIBLE) > sum(widths):
        return []
    longest = sorted(outlines, key=_width)[len(outlines) // 2 :]
    level = cmath.rect(1, -statistics.median(cmath.phase(each[1] - each[0]) for each in longest))
    spans = [Span(text, _box(each * level)) for text, each in zip(texts, outlines, strict=True) if text]
    return in_lines(spans)


@functools.cache
def _engine() -> Any:
    """The models are named by their paths in the package, since RapidOCR downloads any that it has to look for."""
    opt_out_of_reporting()
    import cv2
    import rapidocr

    cv2.setNumThreads(1)
    models = Path(rapidocr.__file__).with_name("models")
    return rapidocr.RapidOCR(
        params={
            "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
            "Det.limit_type": "max",
            "Det.limit_side_len": _LONGEST_SIDE,
            "Rec.rec_batch_num": 1,
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        }
    )


def _rendered(scan: bytes) -> Image.Image:
    import pypdfium2

    with closing(pypdfium2.PdfDocument(scan)) as pdf:
        width, height = pdf[0].get_size()
        scale = min(_DPI / 72, (_MOST_PIXELS / (width * height)) ** 0.5, _LONGEST_SIDE / max(width, height))
        picture: Image.Image = pdf[0].render(scale).to_pil().convert("RGB")
    return picture


def _opened(scan: bytes) -> Image.Image:
    with Image.open(io.BytesIO(scan)) as image:
        picture = _within(ImageOps.exif_transpose(image).convert("RGBA"), _MOST_PIXELS)
    flat = Image.new("RGB", picture.size, "white")
    flat.paste(picture, mask=picture)
    return flat


def _trimmed(picture: Image.Image) -> Image.Image:
    """Give it a narrow, even margin. The model overlooks small text at an edge or in a wide blank area."""
    paper = tuple(picture.crop((0, 0, 1, 1)).tobytes())  # the colour of its corner
    contrast = ImageChops.difference(picture, Image.new("RGB", picture.size, paper)).convert("L")
    return ImageOps.expand(picture.crop(contrast.point(lambda level: level > 24).getbbox()), _MARGIN, paper)


def _within(picture: Image.Image, pixels: int) -> Image.Image:
    scale = (pixels / (picture.width * picture.height)) ** 0.5
    return (
        picture
        if scale >= 1
        else picture.resize((round(picture.width * scale) or 1, round(picture.height * scale) or 1))
    )


def _detected(picture: Image.Image) -> tuple[list[_Array], list[_Array]]:
    """Each line's corners, clockwise from its top left, as complex numbers. And each line cut out."""
    if not (boxes := [*_boxes(picture)]):
        return [], []
    crops = _engine().crop_text_regions(np.asarray(picture)[:, :, ::-1].copy(), boxes)
    outlines = [box[:, 0] - 1j * box[:, 1] for box in boxes]
    # RapidOCR takes a narrow box for vertical writing and turns it, but here it is a lone figure.
    return outlines, [
        np.rot90(crop, -1) if _is_turned(each, crop) else crop for each, crop in zip(outlines, crops, strict=True)
    ]


def _boxes(picture: Image.Image) -> Iterator[_Array]:
    """A long screenshot is searched in overlapping bands, since scaling all of it down would lose its text."""
    width, height = picture.size
    step = max(width * 5 // 3, _DETECTED_PIXELS // width)
    for start in range(0, height, step):
        top = max(start - _OVERLAP, 0)
        small = _within(picture.crop((0, top, width, min(start + step + _OVERLAP, height))), _DETECTED_PIXELS)
        found = _engine()(small, use_det=True, use_cls=False, use_rec=False).boxes
        for box in () if found is None else (found * (width / small.width) + (0, top)).astype(np.float32):
            if start <= box[:, 1].mean() < start + step:
                yield box


def _is_turned(outline: _Array, crop: _Array) -> bool:
    return bool(_height(outline) > 1.4 * _width(outline) and crop.shape[1] > crop.shape[0])


def _recognised(crops: list[_Array]) -> list[tuple[str, float]]:
    found = _engine().recognize_txt([np.ascontiguousarray(crop) for crop in crops])
    return [*zip(found.txts, found.scores, strict=True)]


def _is_upside_down(crops: list[_Array]) -> bool:
    """Try the start of a few lines both ways. RapidOCR's own test judges each line alone, and turns 999 into 666."""

    def confidence(samples: list[_Array]) -> float:
        return statistics.mean(score for _, score in _recognised(samples))

    samples = [crop[:, : 10 * len(crop)] for crop in sorted(crops, key=lambda crop: -crop.shape[1])[:_SAMPLES]]
    upright = confidence(samples)
    return upright < 0.95 and confidence([np.rot90(each, 2) for each in samples]) > upright + 0.05


def _if_legible(text: str, confidence: float, crop: _Array) -> str:
    """Length counts too: of a script that it does not know, the model gives only the figures, and is sure of them."""
    text, room = text.strip(), crop.shape[1] / crop.shape[0]
    length = sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text if each != " ")
    if confidence >= _SURE and length >= room - 1 and not _GREEK_WORD.search(text):
        return text
    return ILLEGIBLE if room > 2 or any(map(str.isalnum, text)) else ""  # else an icon or a speck


def _width(outline: _Array) -> float:
    return float(abs(outline[1] - outline[0]))


def _height(outline: _Array) -> float:
    return float(abs(outline[3] - outline[0]))


def _box(outline: _Array) -> Box:
    """Without the margin that detection adds, which would close the gaps between columns."""
    margin = min(_height(outline), _width(outline)) / 8
    xs, ys = outline.real.tolist(), outline.imag.tolist()
    return Box(min(xs) + margin, min(ys) + margin, max(xs) - margin, max(ys) - margin)
