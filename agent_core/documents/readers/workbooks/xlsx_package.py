"""Finds the parts of an xlsx file, which is a zip archive whose parts refer to each other by relationships."""

import posixpath
import re
from functools import reduce
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, parse
from zipfile import ZipFile

from agent_core.documents.readers.workbooks.marks import Cell

WORKBOOK = "xl/workbook.xml"


class Relationship(NamedTuple):
    kind: str  # the last word of its type, which is the same in Strict and Transitional files
    target: str  # the path of a part, or an address outside the file


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._names

    def open(self, path: str) -> IO[bytes]:
        return self._archive.open(self._names[path.lower()])

    def xml(self, path: str) -> Element:
        return parse(self.open(path)).getroot()

    def relationships(self, path: str) -> dict[str, Relationship]:
        """Return a part's relationships by their ids."""
        folder, name = posixpath.split(path)
        listing, found = f"{folder}/_rels/{name}.rels", {}
        for each in self.xml(listing) if listing in self else ():
            target = each.get("Target", "")
            if each.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join("/", folder, target)).lstrip("/")
            found[each.attrib["Id"]] = Relationship(posixpath.basename(each.attrib["Type"]), target)
        return found


def relationship_id(element: Element) -> str:
    return next((value for key, value in element.items() if key.endswith("}id")), "")


def column_number(letters: str) -> int:
    return reduce(lambda number, letter: number * 26 + ord(letter) - ord("A") + 1, letters.upper(), 0) - 1


def corners(reference: str) -> list[Cell]:
    """Return the cell that "B2" names, or the two of "B2:C5"."""
    return [(int(row), column_number(letters)) for letters, row in re.findall(r"([A-Za-z]{1,3})\$?(\d+)", reference)]
