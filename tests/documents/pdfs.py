"""Builds PDFs from drawing commands, and pictures of text."""

import io
from pathlib import Path

import matplotlib
import pypdf
from PIL import Image, ImageDraw, ImageFont
from pypdf import generic

FONT = Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf")
WHOLE_PAGE = "q 595 0 0 842 0 0 cm /Picture Do Q "


def text(x, y, words, size=11, mode=0):
    return f"BT /F {size} Tf {mode} Tr {x} {y} Td <{words.encode('cp1252').hex()}> Tj ET "


def rule(x, y, to_x, to_y):
    return f"{x} {y} m {to_x} {to_y} l S "


def table(rows, top=700, is_ruled=True, width=100):
    xs, ys = [60 + width * at for at in range(len(rows[0]) + 1)], [top - 20 * at for at in range(len(rows) + 1)]
    cells = [text(xs[c] + 4, ys[r] - 14, cell) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell]
    rules = [rule(x, ys[0], x, ys[-1]) for x in xs] + [rule(xs[0], y, xs[-1], y) for y in ys]
    return "".join(cells + rules * is_ruled)


def picture_of(*lines, size=(480, 200)):
    """A line may be a tuple of cells."""
    picture = Image.new("L", size, "white")
    for row, line in enumerate(lines):
        for column, cell in enumerate([line] if isinstance(line, str) else line):
            ImageDraw.Draw(picture).text((20 + 160 * column, 20 + 36 * row), cell, font=ImageFont.truetype(FONT, 20))
    return picture


def saved(picture, form="png", **options):
    picture.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def pdf_with(*pages, annotations=(), picture=None, font=None):
    """Each page is given as commands, which may use the font /F and the image /Picture. Annotations go on the first."""
    writer, picture = pypdf.PdfWriter(), picture or Image.new("L", (8, 8), "gray")
    image = _stream(picture.tobytes(), Subtype="/Image", ColorSpace="/DeviceGray", BitsPerComponent=8)
    image.update(_object({"Width": picture.width, "Height": picture.height}))
    font = {"Subtype": "/Type1", "BaseFont": "/Helvetica", "Encoding": "/WinAnsiEncoding"} | (font or {})
    if "ToUnicode" in font:
        font["ToUnicode"] = writer._add_object(_stream(font["ToUnicode"].encode()))
    resources = {"Font": {"F": font}, "XObject": {"Picture": writer._add_object(image)}}
    for commands in pages:
        page = writer.add_blank_page(595, 842)
        page.update(_object({"Resources": resources, "Contents": writer._add_object(_stream(commands.encode()))}))
    if annotations:
        writer.pages[0].update(_object({"Annots": [writer._add_object(_object(each)) for each in annotations]}))
    writer.write(file := io.BytesIO())
    return file.getvalue()


def _stream(data, **entries):
    stream = generic.DecodedStreamObject()
    stream.set_data(data)
    stream.update(_object(entries))
    return stream


def _object(value):
    match value:
        case dict():
            return generic.DictionaryObject({_object(f"/{key}"): _object(each) for key, each in value.items()})
        case list():
            return generic.ArrayObject(map(_object, value))
        case str():
            return generic.NameObject(value) if value.startswith("/") else generic.TextStringObject(value)
        case int():
            return generic.NumberObject(value)
    return value
