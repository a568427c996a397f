"""Works out the numbers that Word puts before clauses, headings and list items. They are not in a document's text."""

import re
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from agent_core.documents.readers.office.docx_styles import Styles
from agent_core.documents.readers.office.list_labels import bullet, numeral
from agent_core.documents.readers.office.package import NOTHING, child, integer, value_at
from agent_core.documents.readers.office.symbols import in_font

_SERIES = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "decimalZero": "01"}
_SERIES |= {"russianLower": "а", "russianUpper": "А", "ideographTraditional": "甲", "ganada": "가"}
_SERIES |= {"aiueo": "ア", "aiueoFullWidth": "ア"}


@dataclass(frozen=True, slots=True)
class _Level:
    start: int
    form: str  # "decimal", "lowerLetter", "bullet"
    pattern: str  # "%1.%2"
    style: str  # paragraphs with this style are at this level
    in_digits: bool  # the levels above are written in digits here, as in "Section 1.01" under "Article I"
    restarted_by: int  # only a paragraph at a depth less than this starts the level's count again

    @classmethod
    def of(cls, element: Element) -> "_Level":
        return cls(
            start=integer(value_at(element, "start")),
            form=value_at(element, "numFmt"),
            pattern=value_at(element, "lvlText")[:80]
            if value_at(element, "numFmt") != "bullet"
            else bullet(in_font(value_at(element, "lvlText"), child(element, "rPr", "rFonts").get("ascii", ""))),
            style=value_at(element, "pStyle"),
            in_digits=element.find("isLgl") is not None,
            restarted_by=integer(value_at(element, "lvlRestart"), _depth(element)),
        )


class Numbering:
    """Counts a document's numbered paragraphs. Give it each paragraph once, in order."""

    def __init__(self, definitions: Element, styles: Styles) -> None:
        self._styles = styles
        self._levels: dict[str, dict[int, _Level]] = {}  # by list, as are the next two
        self._restarts: dict[str, dict[int, int]] = {}  # each applies to the list's first paragraph at its level
        self._counts: dict[str, dict[int, int]] = {}  # lists with one definition share their counts
        abstract = {each.get("abstractNumId"): each for each in definitions.findall("abstractNum")}
        by_style = {name: each for each in abstract.values() if (name := value_at(each, "styleLink"))}
        counts: dict[Element, dict[int, int]] = {}
        for each in definitions.findall("num"):
            id, definition = each.get("numId", ""), abstract.get(value_at(each, "abstractNumId"), NOTHING)
            definition = by_style.get(value_at(definition, "numStyleLink"), definition)
            self._levels[id] = {
                _depth(level): _Level.of(level) for level in (*definition.iter("lvl"), *each.iter("lvl"))
            }
            self._counts[id] = counts.setdefault(definition, {})
            self._restarts[id] = {
                _depth(override): integer(start)
                for override in each.iter("lvlOverride")
                if (start := value_at(override, "startOverride"))
            }

    def label(self, paragraph: Element) -> tuple[str, int]:
        """Count a paragraph. Return its number or bullet, such as "4.2" or "(b)", and its depth. Plain text gets ""."""
        id, depth = self._list_of(paragraph)
        if not (level := self._levels.get(id, {}).get(depth)):
            return "", 0
        levels, counts = self._levels[id], self._counts[id]
        counts[depth] = self._restarts[id].pop(depth, counts.get(depth, level.start - 1) + 1)
        for deeper in [at for at in counts if at > depth and (at not in levels or depth < levels[at].restarted_by)]:
            del counts[deeper]

        def written(placeholder: re.Match[str]) -> str:
            above = levels.get(at := int(placeholder[1]) - 1, level)
            series = "1" if level.in_digits and at < depth else _SERIES.get(above.form, "1")
            return "" if above.form == "none" else numeral(counts.setdefault(at, above.start), series)

        return re.sub(r"%(\d)", written, level.pattern).strip(), depth

    def _list_of(self, paragraph: Element) -> tuple[str, int]:
        """The paragraph's list and its depth there, which it may have from its style."""
        depth, styles = "", list[str]()
        for element in (paragraph, *self._styles.chain(value_at(paragraph, "pPr", "pStyle"))):
            styles += filter(None, [element.get("styleId")])
            depth = depth or value_at(element, "pPr", "numPr", "ilvl")
            if id := value_at(element, "pPr", "numPr", "numId"):
                by_style = (at for at, level in self._levels.get(id, {}).items() if level.style in styles)
                return id, integer(depth) if depth else next(by_style, 0)
        return "", 0


def _depth(element: Element) -> int:
    return integer(element.get("ilvl"))
