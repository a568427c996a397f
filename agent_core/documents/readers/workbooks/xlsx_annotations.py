"""Reads what lies on top of an xlsx sheet: notes, threaded comments, text boxes, images and charts."""

from collections.abc import Collection, Iterator
from xml.etree.ElementTree import Element, ParseError

from agent_core.documents.readers import markers
from agent_core.documents.readers.workbooks.marks import Cell, Marks
from agent_core.documents.readers.workbooks.rich_text import Run, with_markers
from agent_core.documents.readers.workbooks.sheet import cell_text
from agent_core.documents.readers.workbooks.xlsx_package import (
    WORKBOOK,
    Package,
    Relationship,
    corners,
    relationship_id,
)
from agent_core.documents.readers.workbooks.xlsx_strings import TRUE, decoded, font_of


def add_annotations(marks: Marks, package: Package, related: Collection[Relationship]) -> None:
    """Read the parts that a sheet refers to. A damaged part leaves a marker."""
    # A thread comes last, to replace the stand-in note that Excel saves with it for older programs.
    for kind, path in sorted(related, key=lambda each: each.kind == "threadedComment"):
        if kind == "drawing" and path not in package:  # some programs give every sheet this link, with no drawing
            continue
        try:
            if kind == "comments":
                marks.comments.update(_notes(package.xml(path)))
            elif kind == "threadedComment":
                marks.comments.update(_threads(package.xml(path), _people(package)))
            elif kind == "drawing":
                marks.objects.extend(_Drawing(package, path).objects())
            elif kind in ("oleObject", "package"):
                marks.objects.append((1, markers.not_read("embedded file")))
        except (LookupError, ParseError, ValueError):
            marks.objects.append((1, markers.not_read("drawing" if kind == "drawing" else "comments")))


def _notes(part: Element) -> Iterator[tuple[Cell, str]]:
    for note in part.iterfind("{*}commentList/{*}comment"):
        pieces = (*note.iterfind("{*}text"), *note.iterfind("{*}text/{*}r"))
        runs = (Run(decoded(piece.findtext("{*}t", "")), *font_of(piece.find("{*}rPr"))) for piece in pieces)
        if text := with_markers(runs):
            yield corners(note.attrib["ref"])[0], markers.labelled("note", text.strip())


def _people(package: Package) -> dict[str, str]:
    lists = (package.xml(path) for kind, path in package.relationships(WORKBOOK).values() if kind == "person")
    return {person.get("id", ""): person.get("displayName", "") for people in lists for person in people}


def _threads(part: Element, people: dict[str, str]) -> dict[Cell, str]:
    threads: dict[Cell, list[str]] = {}
    for post in part.iterfind("{*}threadedComment"):
        label = "reply" if post.get("parentId") else "resolved comment" if post.get("done") in TRUE else "comment"
        if author := people.get(post.get("personId", "")):
            label += f" by {author}"
        text = cell_text(markers.labelled(label, post.findtext("{*}text", "")))
        threads.setdefault(corners(post.attrib["ref"])[0], []).append(text)
    return {cell: " ".join(posts) for cell, posts in threads.items()}


class _Drawing:
    def __init__(self, package: Package, path: str) -> None:
        self._package, self._path, self._related = package, path, package.relationships(path)

    def objects(self) -> Iterator[tuple[int, str]]:
        for anchor in self._package.xml(self._path):
            row = int(anchor.findtext(".//{*}from/{*}row", "0")) + 1
            yield from ((row, cell_text(marker)) for marker in self._markers(anchor) if marker)

    def _markers(self, element: Element) -> Iterator[str]:
        match element.tag.rpartition("}")[2]:
            case "sp" if element.find(".//{*}compatExt") is not None:  # a tick box, say, whose state is kept elsewhere
                yield markers.not_read("control", _text(element))
            case "sp":
                yield markers.labelled("text box", _text(element))
            case "pic":
                is_decorative = any(flag.get("val") in TRUE for flag in element.iterfind(".//{*}decorative"))
                yield "" if is_decorative else markers.not_read("image", _description(element))
            case "graphicFrame":
                yield self._frame(element)
            case "Fallback":  # the same object again, for older programs
                pass
            case _:
                for child in element:
                    yield from self._markers(child)

    def _frame(self, frame: Element) -> str:
        if (chart := frame.find(".//{*}chart")) is None:
            return markers.not_read("drawing", _description(frame))
        title = self._package.xml(self._related[relationship_id(chart)].target).find("{*}chart/{*}title")
        return markers.not_read("chart", ("" if title is None else _text(title)) or _description(frame))


def _description(shape: Element) -> str:
    return next((about.get("descr") or about.get("title", "") for about in shape.iterfind(".//{*}cNvPr")), "")


def _text(shape: Element) -> str:
    runs = []
    for paragraph in shape.iterfind(".//{*}p"):
        for piece in paragraph:
            font = next((each.attrib for each in piece.iterfind("{*}rPr")), {})
            struck, shift = (
                font.get("strike", "noStrike") != "noStrike",
                int(float(font.get("baseline", "0").rstrip("%"))),
            )
            runs.append(Run(" " if piece.tag.endswith("}br") else piece.findtext("{*}t", ""), struck, shift))
        runs.append(Run("\n"))
    return with_markers(runs).strip()
