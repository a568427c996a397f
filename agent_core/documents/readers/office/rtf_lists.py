"""Works out the numbers of RTF's lists. Word also writes each one as text, but other programs may not."""

from xml.etree.ElementTree import Element

from agent_core.documents.readers.office.doc_definitions import element, list_level
from agent_core.documents.readers.office.docx_numbering import Numbering
from agent_core.documents.readers.office.docx_styles import Styles
from agent_core.documents.readers.office.package import NOTHING
from agent_core.documents.readers.office.rtf_syntax import Group


class Lists:
    def __init__(self, root: Group, encoding: str) -> None:
        definitions = (_definition(each, encoding) for each in root.first("listtable").groups("list"))
        uses = map(_use, root.first("listoverridetable").groups("listoverride"))
        self._numbering = Numbering(element("numbering", *definitions, *uses), Styles(NOTHING))

    def label(self, id: int, depth: int) -> str:
        """Count a paragraph, and return its number or bullet."""
        place = element("numPr", element("numId", val=id), element("ilvl", val=depth))
        return self._numbering.label(element("p", element("pPr", place)))[0]


def _definition(group: Group, encoding: str) -> Element:
    levels = (_level(each, depth, encoding) for depth, each in enumerate(group.groups("listlevel")))
    return element("abstractNum", *levels, abstractNumId=group.numbers().get("listid"))


def _level(group: Group, depth: int, encoding: str) -> Element:
    pattern = group.first("leveltext").text(encoding)[1:].removesuffix(";")  # its length comes first
    settings = group.numbers()
    start, form = settings.get("levelstartat", 1), settings.get("levelnfc", 0)
    return list_level(depth, start, form, pattern, in_digits=bool(settings.get("levellegal")))


def _use(group: Group) -> Element:
    starts = ({**each.first("listlevel").numbers(), **each.numbers()} for each in group.groups("lfolevel"))
    overrides = (
        element("lvlOverride", element("startOverride", val=each.get("levelstartat", 1)), ilvl=depth)
        for depth, each in enumerate(starts)
        if "listoverridestartat" in each
    )
    definition = element("abstractNumId", val=group.numbers().get("listid"))
    return element("num", definition, *overrides, numId=group.numbers().get("ls"))
