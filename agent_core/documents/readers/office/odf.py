"""Reads OpenDocument texts (odt) and presentations (odp)."""

from agent_core.documents.readers import markers
from agent_core.documents.readers.document import Document, Unreadable
from agent_core.documents.readers.file_types import NEEDS_PASSWORD
from agent_core.documents.readers.office.blocks import Paragraph, flattened
from agent_core.documents.readers.office.deck import Slide, deck, with_footer
from agent_core.documents.readers.office.manuscript import Manuscript
from agent_core.documents.readers.office.odf_styles import Styles
from agent_core.documents.readers.office.odf_text import TextReader
from agent_core.documents.readers.office.package import NOTHING, Package, child

_SHOWS_DESIGN = "background-objects-visible"


def read_odt(package: Package, manuscript: Manuscript) -> Document:
    _refuse_encrypted(package)
    text = child(package.part("content.xml").root, "body", "text")
    body = TextReader(package, _styles(package, "content.xml"), manuscript, text).blocks(text)
    margins = TextReader(package, _styles(package, "styles.xml"), manuscript, NOTHING)
    for each in package.xml("styles.xml").iterfind("master-styles/master-page/*"):
        if each.get("display") != "false" and each.tag.startswith(("header", "footer")):
            (manuscript.headers if each.tag.startswith("header") else manuscript.footers).extend(margins.blocks(each))
    return manuscript.document(body, _title(package))


def read_odp(package: Package) -> Document:
    _refuse_encrypted(package)
    styles, designs, slides = _styles(package, "content.xml"), _designs(package), []
    presentation = child(package.part("content.xml").root, "body", "presentation")
    margins = {(each.tag.removesuffix("-decl"), each.get("name")): each.text or "" for each in presentation}
    for page in presentation.iterfind("page"):
        reader = TextReader(package, styles, Manuscript(), page)
        settings = styles.properties("drawing-page", page.get("style-name", ""))
        shown = (kind for kind in ("date-time", "footer") if settings.get(f"display-{kind}") != "false")
        footer = (margins.get((kind, page.get(f"use-{kind}-name", "")), "") for kind in shown)
        blocks = with_footer(reader.blocks(page), footer)
        blocks += (Paragraph(reader.comment(each)) for each in page.findall("annotation"))
        notes, is_hidden = reader.blocks(child(page, "notes")), settings.get("visibility") == "hidden"
        design = designs.get(page.get("master-page-name"), [])
        slides.append(Slide(blocks, notes, is_hidden, () if settings.get(_SHOWS_DESIGN) == "false" else design))
    return deck(slides, _title(package))


def _designs(package: Package) -> dict[str | None, list[str]]:
    """The texts on each master page, by its name. A shape with a class is a placeholder, which only prompts."""
    reader, designs = TextReader(package, _styles(package, "styles.xml"), Manuscript(), NOTHING), {}
    for master in package.xml("styles.xml").iterfind("master-styles/master-page"):
        shapes = (each for each in master if each.tag != "notes" and not each.get("class"))
        texts = (flattened([block]) for block in reader.blocks(shapes))
        designs[master.get("name")] = [text for text in texts if not markers.things_not_read(text)]  # logos
    return designs


def _refuse_encrypted(package: Package) -> None:
    if package.xml("META-INF/manifest.xml").find(".//encryption-data") is not None:
        raise Unreadable(NEEDS_PASSWORD)


def _styles(package: Package, part: str) -> Styles:
    """The named styles, and a part's automatic ones. Two parts may use one name for different automatic styles."""
    own = (child(package.xml(part), tag) for tag in ("automatic-styles", "font-face-decls"))
    return Styles(child(package.xml("styles.xml"), "styles"), *own)


def _title(package: Package) -> str:
    return package.xml("meta.xml").findtext("meta/title", "")
