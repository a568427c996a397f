"""Opens the zip files of Office, OpenDocument and EPUB, and parses the XML in them."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring

from agent_core.documents.readers.document import Unreadable
from agent_core.documents.readers.file_types import DAMAGED

NOTHING = Element("")  # stands for an element that is missing


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(data))
        self._names = {_key(name): name for name in self._zip.namelist()}
        self._parts: dict[str, Part] = {}

    @classmethod
    def empty(cls) -> "Package":
        zipfile.ZipFile(file := io.BytesIO(), "w").close()
        return cls(file.getvalue())

    def __contains__(self, name: str) -> bool:
        return _key(name) in self._names

    def read(self, name: str) -> bytes:
        return self._zip.read(self._names[_key(name)])

    def part(self, name: str) -> "Part":
        return self._parts.setdefault(name, Part(self, name))

    def xml(self, name: str) -> Element:
        """The root of a part that may be missing."""
        return self.part(name).root if name in self else NOTHING


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lower()


@dataclass(frozen=True)
class Part:
    """A file in a package. In Open XML it has relationships to other parts and to addresses, each with an id."""

    package: Package
    name: str

    @property
    def data(self) -> bytes:
        return self.package.read(self.name)

    @cached_property
    def root(self) -> Element:
        return parse_xml(self.data)

    @cached_property
    def _relationships(self) -> Mapping[str, Element]:
        folder, file = posixpath.split(self.name)
        return {each.get("Id", ""): each for each in self.package.xml(posixpath.join(folder, "_rels", f"{file}.rels"))}

    def beside(self, path: str) -> "Part | None":
        """The part at a path that is relative to this one."""
        name = posixpath.normpath(posixpath.join("/", posixpath.dirname(self.name), path)).lstrip("/")
        return self.package.part(name) if name in self.package else None

    def target(self, id: str) -> "Part | None":
        return self.beside(self._relationships.get(id, NOTHING).get("Target", ""))

    def address(self, id: str) -> str:
        """The address outside the package that a relationship leads to, if any."""
        relationship = self._relationships.get(id, NOTHING)
        return relationship.get("Target", "") if relationship.get("TargetMode") == "External" else ""

    def related(self, kind: str) -> list["Part"]:
        """The parts of a kind, such as "footer"."""
        ids = (id for id, each in self._relationships.items() if each.get("Type", "").endswith(f"/{kind}"))
        return [part for id in ids if (part := self.target(id))]

    def related_xml(self, kind: str) -> Element:
        return next((part.root for part in self.related(kind)), NOTHING)


def parse_xml(data: bytes) -> Element:
    """Parse XML and drop its namespaces, which are all that sets Strict Open XML apart for a reader.

    The id of a relationship keeps its prefix, as "r:id", since it can stand beside a plain id.
    """
    if any("<!ENTITY".encode(encoding) in data for encoding in ("ascii", "utf-16-le")):  # they can expand without end
        raise Unreadable(DAMAGED)
    root = fromstring(data)
    for element in root.iter():
        element.tag = _local(element.tag)
        if attributes := element.items():
            element.attrib = {_local(name): value for name, value in attributes}
    return root


@lru_cache(maxsize=4096)
def _local(name: str) -> str:
    return "r:id" if name.endswith("/relationships}id") else name.rpartition("}")[2]


def child(element: Element, *path: str) -> Element:
    """The element at this path, or `NOTHING`."""
    for step in path:
        if (found := element.find(step)) is None:
            return NOTHING
        element = found
    return element


def value_at(element: Element, *path: str) -> str:
    return child(element, *path).get("val", "")


def children(element: Element) -> Iterator[Element]:
    """An element's children. Of content that is given in two forms, for new programs and old ones, it takes one."""
    for each in element:
        if each.tag != "AlternateContent":
            yield each
        elif len(each):
            is_emoji = each[0].get("Requires") == "w16se"  # only its fallback is text
            yield from children(each[-1 if is_emoji else 0])


def within(element: Element, *tags: str) -> Iterator[Element]:
    """The outermost elements with these tags, whatever wraps them."""
    for each in children(element):
        if each.tag in tags:
            yield each
        else:
            yield from within(each, *tags)


def is_true(value: str | None) -> bool:
    return value in ("1", "true", "on")


def integer(text: str | None, default: int = 0) -> int:
    """The whole number that a text begins with, as in "-25%"."""
    found = re.match(r"-?[0-9]{1,9}", text or "")
    return int(found[0]) if found else default


def title_of(package: Package) -> str:
    """The title in an Open XML file's properties."""
    return package.part("").related_xml("core-properties").findtext("title", "")


def main_part(package: Package) -> Part:
    if not (parts := package.part("").related("officeDocument")):
        raise Unreadable(DAMAGED)
    return parts[0]
