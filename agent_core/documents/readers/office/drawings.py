"""Reads DrawingML, in which Word and PowerPoint both store shapes' text, tables, pictures and other graphics."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from agent_core.documents.readers import markers
from agent_core.documents.readers.office.blocks import Block, Cell, Merged, Paragraph, flattened, table
from agent_core.documents.readers.office.charts import chart, smartart
from agent_core.documents.readers.office.equations import from_omml
from agent_core.documents.readers.office.list_labels import BULLET, SlideNumbering, bullet, with_label
from agent_core.documents.readers.office.package import NOTHING, Part, child, children, integer, is_true, within
from agent_core.documents.readers.office.spans import Look, Span, marked
from agent_core.documents.readers.office.symbols import in_font, in_private_range

_BULLETS = ("buNone", "buAutoNum", "buChar", "buBlip")


def shape_text(body: Element, part: Part, inherited: Sequence[Element] = ()) -> list[Block]:
    """`inherited` are the list styles of the layout and master that the shape takes its defaults from."""
    styles, numbering, blocks = [child(body, "lstStyle"), *inherited], SlideNumbering(), list[Block]()
    for paragraph in body.findall("p"):
        depth = integer(child(paragraph, "pPr").get("lvl"))
        defaults = [child(style, f"lvl{depth + 1}pPr") for style in styles]
        if text := marked([*_spans(paragraph, part, [child(each, "defRPr") for each in defaults])]):
            label = _label([child(paragraph, "pPr"), *defaults], depth, numbering)
            blocks.append(Paragraph(with_label(text, label, depth)))
    return blocks


def _label(properties: Sequence[Element], depth: int, numbering: SlideNumbering) -> str:
    sign, font = (
        next((each for owner in properties for each in owner if each.tag in tags), NOTHING)
        for tags in (_BULLETS, ("buFont",))
    )
    scheme = sign.get("type", "arabicPeriod") if sign.tag == "buAutoNum" else ""
    number = numbering.label(depth, scheme, integer(sign.get("startAt"), 1))
    if sign.tag == "buChar":
        return bullet(in_font(sign.get("char", ""), font.get("typeface", "")))
    return BULLET if sign.tag == "buBlip" else number


def _spans(paragraph: Element, part: Part, defaults: Sequence[Element]) -> Iterator[Span]:
    for run in children(paragraph):
        if run.tag == "br":
            yield Span("\n")
        elif run.tag == "m":
            yield Span(from_omml(next(iter(run), NOTHING)))
        elif run.tag in ("r", "fld"):
            own = child(run, "rPr")
            looks = {name: value for each in (*defaults[::-1], own) for name, value in each.items()}
            text = in_private_range(run.findtext("t", ""), child(own, "sym").get("typeface", ""))
            look = Look(
                is_struck=looks.get("strike", "noStrike") != "noStrike",
                address=link_of(own, part),
                height=integer(looks.get("baseline")),
            )
            yield Span(in_font(text, child(own, "latin").get("typeface", "")), look)


def link_of(properties: Element, part: Part) -> str:
    return part.address(child(properties, "hlinkClick").get("r:id", ""))


def description(properties: Element) -> str:
    """The alternative text in a shape's `cNvPr` or `docPr`."""
    return properties.get("descr") or properties.get("title", "")


def picture(properties: Element, thing: str = "image") -> str:
    """The marker for a picture, or "" if its author declared it decorative."""
    is_decorative = any(is_true(each.get("val")) for each in properties.iter("decorative"))
    return "" if is_decorative else markers.not_read(thing, description(properties))


def embedded_object(program: str, description: str = "") -> str:
    """The marker for another program's object. `program` is its name in Windows, such as "Excel.Sheet.12"."""
    things = {"Equation": "equation", "Chart": "chart", "Excel": "embedded spreadsheet"}
    return markers.not_read(next((things[key] for key in things if key in program), "embedded object"), description)


def graphic(data: Element, properties: Element, part: Part) -> list[Block]:
    """The content of a `graphicData` that is a table, a chart, a diagram, or something that cannot be read."""
    content = next(children(data), NOTHING)
    if content.tag == "tbl":
        return [table(_cells(row, part) for row in content.findall("tr"))]
    if content.tag == "chart":
        source = part.target(content.get("r:id", ""))
        return [chart(source.root) if source else Paragraph(picture(properties, "chart"))]
    if content.tag == "relIds":
        if not (model := part.target(content.get("dm", ""))):
            return [Paragraph(picture(properties, "diagram"))]
        return smartart(model.root, lambda body: flattened(shape_text(body, model)))
    return [Paragraph(embedded_object(content.get("progId", ""), description(properties)))]


def _cells(row: Element, part: Part) -> Iterator[Cell]:
    for cell in within(row, "tc"):
        if is_true(cell.get("hMerge")):
            yield Merged.LEFT
        else:
            yield Merged.ABOVE if is_true(cell.get("vMerge")) else flattened(shape_text(child(cell, "txBody"), part))
