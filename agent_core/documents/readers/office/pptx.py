"""Reads PowerPoint's Open XML files."""

from collections.abc import Iterator, Mapping
from xml.etree.ElementTree import Element

from agent_core.documents.readers import markers
from agent_core.documents.readers.document import Document
from agent_core.documents.readers.office import drawings
from agent_core.documents.readers.office.blocks import Block, Paragraph, flattened, with_look
from agent_core.documents.readers.office.deck import MISSING_SLIDE, Slide, deck
from agent_core.documents.readers.office.package import (
    NOTHING,
    Package,
    Part,
    child,
    children,
    is_true,
    main_part,
    title_of,
)
from agent_core.documents.readers.office.spans import Look, comment

_MASTER_TYPES = {"ctrTitle": "title", **{kind: kind for kind in ("title", "dt", "ftr", "hdr")}}  # others are "body"


def read_pptx(package: Package) -> Document:
    presentation = main_part(package)
    people = (*presentation.related_xml("commentAuthors"), *presentation.related_xml("authors"))
    authors = {each.get("id", ""): each.get("name", "") for each in people}
    parts = (presentation.target(each.get("r:id", "")) for each in child(presentation.root, "sldIdLst"))
    return deck((_slide(part, authors) if part else MISSING_SLIDE for part in parts), title_of(package))


def _slide(part: Part, authors: Mapping[str, str]) -> Slide:
    blocks = [*_shapes(child(part.root, "cSld", "spTree"), part)]
    if not any(flattened([block]) for block in blocks) and part.root.find("cSld/bg//blip") is not None:
        blocks.append(Paragraph(markers.not_read("image")))  # the background is all that the slide shows
    notes = [
        block
        for page in part.related("notesSlide")
        for shape in page.root.iter("sp")
        if _placeholder(shape).get("type") in ("body", None)
        for block in drawings.shape_text(child(shape, "txBody"), page)
    ]
    is_hidden = not is_true(part.root.get("show", "1"))
    return Slide([*blocks, *_comments(part, authors)], notes, is_hidden, [*_design(part)])


def _design(page: Part) -> Iterator[str]:
    """The texts that a slide shows from its layout and master. Their placeholders only prompt the author."""
    for kind in ("slideLayout", "slideMaster"):
        if not (is_true(page.root.get("showMasterSp", "1")) and (parents := page.related(kind))):
            return
        page = parents[0]
        for shape in page.root.iter("sp"):
            if _placeholder(shape) is NOTHING and not is_true(child(shape, "nvSpPr", "cNvPr").get("hidden")):
                yield flattened(drawings.shape_text(child(shape, "txBody"), page))


def _shapes(group: Element, part: Part) -> Iterator[Block]:
    for shape in children(group):
        properties = child(next(iter(shape), NOTHING), "cNvPr")
        blocks = _content(shape, properties, part)
        if address := drawings.link_of(properties, part):
            blocks = [Paragraph(markers.link(flattened(blocks) or "Link", address))]
        yield from with_look(blocks, Look(is_hidden=is_true(properties.get("hidden"))))


def _content(shape: Element, properties: Element, part: Part) -> list[Block]:
    match shape.tag:
        case "grpSp":
            return [*_shapes(shape, part)]
        case "graphicFrame":
            return drawings.graphic(child(shape, "graphic", "graphicData"), properties, part)
        case "pic":
            media = (thing for thing in ("video", "audio") if shape.find(f"nvPicPr/nvPr/{thing}File") is not None)
            return [Paragraph(drawings.picture(properties, next(media, "image")))]
        case "contentPart":
            return [Paragraph(markers.not_read("handwriting"))]
        case "sp" if _placeholder(shape).get("type") != "sldNum":
            text = drawings.shape_text(child(shape, "txBody"), part, _inherited_styles(shape, part))
            is_picture = shape.find("spPr/blipFill") is not None or drawings.description(properties)
            return text or ([Paragraph(drawings.picture(properties))] if is_picture else [])
    return []


def _placeholder(shape: Element) -> Element:
    return child(shape, "nvSpPr", "nvPr", "ph")


def _inherited_styles(shape: Element, slide: Part) -> list[Element]:
    """A placeholder takes its bullets and numbers from its twin in the layout, and then from the master."""
    if (own := _placeholder(shape)) is NOTHING or not (layouts := slide.related("slideLayout")):
        return []

    def placeholders(page: Element) -> list[tuple[Element, Element]]:
        return [(_placeholder(each), each) for each in page.iter("sp") if _placeholder(each) is not NOTHING]

    kind, master = _MASTER_TYPES.get(own.get("type", ""), "body"), layouts[0].related_xml("slideMaster")
    twins = [each for ph, each in placeholders(layouts[0].root) if ph.get("idx", "0") == own.get("idx", "0")][:1]
    twins += [each for ph, each in placeholders(master) if ph.get("type") == kind][:1]
    return [*(child(each, "txBody", "lstStyle") for each in twins), child(master, "txStyles", f"{kind}Style")]


def _comments(slide: Part, authors: Mapping[str, str]) -> Iterator[Block]:
    for part in slide.related("comments"):
        for thread in part.root.iter("cm"):
            for each in (thread, *thread.iter("reply")):
                text = each.findtext("text") or flattened(drawings.shape_text(child(each, "txBody"), part))
                yield Paragraph(comment(authors.get(each.get("authorId", ""), ""), text))
