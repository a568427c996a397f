"""Scans a sheet's XML with regular expressions. Over millions of cells, an XML parser is several times slower."""

import html
import io
import re
from collections.abc import Iterator
from typing import IO
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers import expat

ATTRIBUTES = r"""[^>/"']*+(?:(?:"[^"]*+"|'[^']*+')[^>/"']*+)*+"""  # all attributes of a tag, up to its ">" or "/>"
_ATTRIBUTE = re.compile(r"""([\w:-]++)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_CHUNK = 2**18  # characters


def chunks(xml: IO[bytes], root: str, item: str, *, unprefixed: bool = False) -> Iterator[str]:
    """Yield the XML in pieces that never split an `item` element. Raises `ParseError` unless `root` is complete.

    `unprefixed` removes the root's namespace prefix, which some programs put on every tag.
    """
    stream = io.TextIOWrapper(xml, "utf-8", errors="replace")
    text = stream.read(_CHUNK)
    while not (start := re.search(rf"<(\w+:|){root}\b[^>]*>", text)):
        if not (more := stream.read(_CHUNK)):
            raise ParseError
        text += more
    prefix = start[1] if unprefixed else ""

    def plain(piece: str) -> str:
        return piece.replace(f"<{prefix}", "<").replace(f"</{prefix}", "</") if prefix else piece

    while more := stream.read(_CHUNK):
        cut = max(text.rfind(f"<{prefix}{item}"), 0)
        yield plain(text[:cut])
        text = text[cut:] + more
    if f"</{start[1]}{root}" not in text and not start[0].endswith("/>"):
        raise ParseError
    yield plain(text)


def attributes_of(attributes: str) -> dict[str, str]:
    """Parse a tag's attributes, without decoding their values."""
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(attributes)}


def parsed(fragment: str) -> Element:
    """Parse a piece of XML into the children of one element. Names keep their prefixes, as in "text:p"."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(f"<fragment>{fragment}</fragment>", True)
    except expat.ExpatError:
        raise ParseError from None
    return builder.close()


def unescaped(xml: str) -> str:
    """Decode the entities and CDATA sections in text that holds no tags."""
    if "<" not in xml:
        return html.unescape(xml)
    pieces = re.split(r"<!\[CDATA\[(.*?)]]>", xml, flags=re.DOTALL)
    return "".join(piece if at % 2 else html.unescape(piece) for at, piece in enumerate(pieces))
