"""Reads Word's Open XML files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from xml.etree.ElementTree import Element

from agent_core.documents.readers import markers
from agent_core.documents.readers.document import Document
from agent_core.documents.readers.office import drawings
from agent_core.documents.readers.office.blocks import Block, Cell, Merged, Paragraph, flattened, table
from agent_core.documents.readers.office.docx_numbering import Numbering
from agent_core.documents.readers.office.docx_styles import Styles
from agent_core.documents.readers.office.equations import from_omml
from agent_core.documents.readers.office.fields import drawn_text, link_address, with_fragment
from agent_core.documents.readers.office.manuscript import Manuscript
from agent_core.documents.readers.office.package import (
    NOTHING,
    Package,
    Part,
    child,
    children,
    integer,
    is_true,
    main_part,
    title_of,
    value_at,
    within,
)
from agent_core.documents.readers.office.spans import DELETED, INSERTED, PLAIN, Look, Span, aside, comment
from agent_core.documents.readers.office.symbols import in_font, is_symbol_font

_CHANGES = {"ins": INSERTED, "moveTo": INSERTED, "del": DELETED, "moveFrom": DELETED}
_SIGNS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_REFERENCES = {"footnoteReference": "footnotes", "endnoteReference": "endnotes", "commentReference": "comments"}
_STAND_IN = "\ufffc"  # for an object that a converter could not carry over

ReadInserted = Callable[[bytes], str]  # gives the text of a file that a document includes whole


def read_docx(package: Package, manuscript: Manuscript, read_inserted: ReadInserted) -> Document:
    main = main_part(package)
    styles = Styles(main.related_xml("styles"))
    notes = {
        (kind, note.get("id", "")): (note, part)
        for kind in _REFERENCES.values()
        for part in main.related(kind)
        for note in part.root
    }
    shared = Shared(manuscript, styles, Numbering(main.related_xml("numbering"), styles), notes, read_inserted)
    body = Story(shared, main).blocks(child(main.root, "body"))
    for kind, margin in (("header", manuscript.headers), ("footer", manuscript.footers)):
        margin += (block for part in main.related(kind) for block in Story(shared, part).blocks(part.root))
    return manuscript.document(body, title_of(package))


@dataclass(frozen=True, slots=True)
class Shared:
    """What all the parts of a document have in common."""

    manuscript: Manuscript
    styles: Styles
    numbering: Numbering
    notes: dict[tuple[str, str], tuple[Element, Part]]  # the footnotes, endnotes and comments not yet referred to
    read_inserted: ReadInserted


@dataclass(slots=True)
class _Field:
    """A field that has begun. Its instruction and its result may each span many runs and paragraphs."""

    form: Element  # the settings of a form's check box or list
    instruction: str = ""
    address: str = ""
    is_in_result: bool = False
    has_result: bool = False


@dataclass(slots=True)
class Story:
    """Reads one flow of text, such as the body, a footnote or a text box."""

    shared: Shared
    part: Part
    _fields: list[_Field] = field(default_factory=list)
    _attached: list[Block] = field(default_factory=list)  # text boxes and charts, which follow their paragraph

    def blocks(self, container: Element, look: Look = PLAIN) -> list[Block]:
        blocks: list[Block] = []
        for element in children(container):
            if element.tag == "p":
                blocks += self._paragraph(element, look)
            elif element.tag == "tbl":
                blocks.append(table(self._cells(row, look) for row in within(element, "tr")))
            elif element.tag == "altChunk":
                inserted = self.part.target(element.get("r:id", ""))
                text = self.shared.read_inserted(inserted.data) if inserted else ""
                blocks += map(Paragraph, (text or markers.not_read("inserted file")).split("\n"))
            elif element.tag in ("oMath", "oMathPara"):
                blocks += self.shared.manuscript.paragraph([self._equation(element, look)])
            else:
                blocks += self.blocks(element, _changed(look, element.tag))
        return blocks

    def _cells(self, row: Element, look: Look) -> Iterator[Cell]:
        look = _changed(look, *(each.tag for each in child(row, "trPr")))
        yield from repeat("", integer(value_at(row, "trPr", "gridBefore")))
        for cell in within(row, "tc"):
            properties = child(cell, "tcPr")
            merged = (
                direction
                for tag, direction in (("vMerge", Merged.ABOVE), ("hMerge", Merged.LEFT))
                if properties.find(tag) is not None and value_at(properties, tag) != "restart"
            )
            direction = next(merged, None)
            yield direction if direction and cell.find(".//t") is None else flattened(self.blocks(cell, look))
            yield from repeat(Merged.LEFT, integer(value_at(properties, "gridSpan")) - 1)

    def _paragraph(self, paragraph: Element, look: Look) -> list[Block]:
        is_deleted = _changed(look, *(each.tag for each in child(paragraph, "pPr", "rPr"))).change == DELETED
        label, depth = ("", 0) if is_deleted else self.shared.numbering.label(paragraph)
        spans = [*self._spans(paragraph, value_at(paragraph, "pPr", "pStyle"), look)]
        attached, self._attached = self._attached, []
        level = self.shared.styles.heading_level(paragraph)
        return [*self.shared.manuscript.paragraph(spans, label, depth, level), *attached]

    def _spans(self, container: Element, style: str, look: Look) -> Iterator[Span]:
        for element in children(container):
            if element.tag == "r":
                yield from self._run(element, style, look)
            elif element.tag in ("oMath", "oMathPara"):
                yield self._equation(element, look)
            elif element.tag == "hyperlink":
                address = with_fragment(self.part.address(element.get("r:id", "")), element.get("anchor", ""))
                yield from self._spans(element, style, replace(look, address=address))
            elif element.tag == "fldSimple":
                instruction = element.get("instr", "")
                result = [
                    *self._spans(element, style, replace(look, address=link_address(instruction) or look.address))
                ]
                yield from result or [Span(drawn_text(instruction), look)]
            elif element.tag == "subDoc":
                yield aside(markers.not_read("linked document"), look)
            elif not element.tag.endswith("Pr"):
                yield from self._spans(element, style, _changed(look, element.tag))

    def _equation(self, equation: Element, look: Look) -> Span:
        return Span(from_omml(equation, accept_changes=self.shared.manuscript.accept_changes), look)

    def _run(self, run: Element, style: str, around: Look) -> Iterator[Span]:
        look, font = self.shared.styles.look(run, style, around)
        for element in children(run):
            if element.tag == "fldChar":
                yield Span(self._step_field(element), look)
            elif element.tag in ("instrText", "delInstrText"):
                for innermost in self._fields[-1:]:
                    innermost.instruction += element.text or ""
            elif is_true(element.get("customMarkFollows")):
                yield self._reference(element, look, label=run.findtext("t", "").strip())
                return
            elif element.tag in _REFERENCES:
                yield self._reference(element, look, label="")
            elif element.tag != "rPr":
                yield from self._content(element, style, self._in_fields(look), font)

    def _in_fields(self, look: Look) -> Look:
        """Record that the open fields have a result, and return the look that a link among them gives it."""
        for each in self._fields:
            each.has_result = each.is_in_result
            look = replace(look, address=each.address) if each.address else look
        return look

    def _step_field(self, mark: Element) -> str:
        """Follow a field's beginning, middle or end. At the end of one without a result, return what it shows."""
        if (step := mark.get("fldCharType")) == "begin":
            self._fields.append(_Field(child(mark, "ffData")))
        elif step == "separate" and self._fields:
            self._fields[-1].is_in_result = True
            self._fields[-1].address = link_address(self._fields[-1].instruction)
        elif self._fields and not (ended := self._fields.pop()).has_result:
            return _form_value(ended.form) or drawn_text(ended.instruction)
        return ""

    def _content(self, element: Element, style: str, look: Look, font: str) -> Iterator[Span]:
        match element.tag:
            case "t" | "delText":
                text = (element.text or "").replace(_STAND_IN, markers.not_read("image or object"))
                yield Span(in_font(text, font), look)
            case "sym":
                sign, font = chr(int(element.get("char", "20"), 16)), element.get("font", "")
                is_known = is_symbol_font(font) or sign.isprintable()
                yield Span(in_font(sign, font) if is_known else markers.not_read("symbol"), look)
            case "ruby":
                yield from self._spans(child(element, "rubyBase"), style, look)
                yield from (Span("(", look), *self._spans(child(element, "rt"), style, look), Span(")", look))
            case "drawing":
                for frame in element:
                    yield from self._drawing(frame, look)
            case "pict" | "object":
                yield from self._old_drawing(element, look)
            case "contentPart":
                yield aside(markers.not_read("handwriting"), look)
            case tag if tag in _SIGNS:
                yield Span(_SIGNS[tag], look)

    def _reference(self, reference: Element, look: Look, label: str) -> Span:
        kind = _REFERENCES[reference.tag]
        note, part = self.shared.notes.pop((kind, reference.get("id", "")), (NOTHING, self.part))
        blocks = Story(self.shared, part).blocks(note)
        if kind == "comments":
            text = comment(note.get("author", ""), flattened(blocks))
            return aside(text and f" {text}", Look(look.change))  # older versions of Word hide every comment's mark
        return self.shared.manuscript.note(blocks, look, is_endnote=kind == "endnotes", label=label)

    def _drawing(self, frame: Element, look: Look) -> Iterator[Span]:
        properties, data = child(frame, "docPr"), child(frame, "graphic", "graphicData")
        is_hidden = look.is_hidden or is_true(properties.get("hidden"))
        look = replace(look, is_hidden=is_hidden, address=drawings.link_of(properties, self.part) or look.address)
        if next(children(data), NOTHING).tag not in ("pic", "wsp", "wgp", "wpc", "lockedCanvas"):
            self._attach(drawings.graphic(data, properties, self.part), look)
            return
        contents = [*within(data, "pic", "txbxContent", "txBody", "graphicFrame")]
        for each in contents:
            if each.tag == "txbxContent":
                self._attach(Story(self.shared, self.part).blocks(each), look)
            elif each.tag == "txBody":
                self._attach(drawings.shape_text(each, self.part), look)
            elif each.tag == "graphicFrame":
                self._attach(drawings.graphic(child(each, "graphic", "graphicData"), properties, self.part), look)
        if any(each.tag == "pic" for each in contents) or (drawings.description(properties) and not contents):
            yield aside(drawings.picture(properties), look)

    def _old_drawing(self, drawing: Element, look: Look) -> Iterator[Span]:
        """Read VML, in which Word still stores embedded objects and watermarks."""
        description = child(drawing, "shape").get("alt", "")
        for each in within(drawing, "OLEObject", "objectEmbed", "control"):
            yield aside(drawings.embedded_object(each.get("ProgID") or each.get("progId", ""), description), look)
            return
        for each in within(drawing, "txbxContent", "imagedata", "textpath"):
            if each.tag == "txbxContent":
                self._attach(Story(self.shared, self.part).blocks(each), look)
            elif each.tag == "textpath":
                self._attach([Paragraph(each.get("string", ""))], look)
            elif each.get("r:id"):
                yield aside(markers.not_read("image", description), look)

    def _attach(self, blocks: Sequence[Block], look: Look) -> None:
        self._attached += self.shared.manuscript.attached(blocks, look)


def _changed(look: Look, *tags: str) -> Look:
    """The look inside elements with these tags. Text that one author inserted and another deleted is deleted."""
    changes = [_CHANGES[tag] for tag in tags if tag in _CHANGES]
    return replace(look, change=DELETED if DELETED in (look.change, *changes) else INSERTED) if changes else look


def _form_value(form: Element) -> str:
    if (box := form.find("checkBox")) is not None:
        states = (each.get("val", "1") for tag in ("checked", "default") for each in box.findall(tag))
        return markers.checkbox(is_true(next(states, "0")))
    choices = child(form, "ddList")
    chosen = integer(value_at(choices, "result") or value_at(choices, "default"))
    return "".join(each.get("val", "") for each in choices.findall("listEntry")[chosen : chosen + 1])
