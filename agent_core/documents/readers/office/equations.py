"""Writes Office's equations, whose markup is called OMML, on one line, as in `(a+b)/2+x^2`."""

import re
from collections.abc import Callable, Iterable, Mapping
from xml.etree.ElementTree import Element

from agent_core.documents.readers import markers
from agent_core.documents.readers.office.package import child, is_true, value_at
from agent_core.documents.readers.office.spans import DELETED, INSERTED

_ATOM = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d_]+|\([^()]*\)|\S")
_END = "\0"  # follows a fraction, power or root, until it is known whether a space must keep the next term out of it
_START = "\1"  # likewise precedes a fraction, since 1½ is not 11/2


def from_omml(equation: Element, *, accept_changes: bool = False) -> str:
    def text(element: Element) -> str:
        if element.tag in ("t", "delText"):
            return element.text or ""
        if element.tag.endswith("Pr"):
            return ""
        if write := _OMML.get(element.tag):
            return write(element, lambda tag: [text(part) for part in element.findall(tag)] or [""])
        inner = ("\n" if element.tag == "oMathPara" else "").join(map(text, element))
        if change := {"ins": INSERTED, "del": DELETED}.get(element.tag):
            return markers.labelled(change, inner) if not accept_changes else "" if change == DELETED else inner
        return inner

    return _spaced(text(equation))


def _spaced(text: str) -> str:
    return re.sub(f"[{_END}{_START}]", "", re.sub(rf"{_END}+(?=[\w(√{_START}])|(?<=[\w)]){_START}", " ", text)).strip()


def _grouped(text: str) -> str:
    return text if _ATOM.fullmatch(text := _spaced(text)) else f"({text})"


def _fraction(above: str, below: str) -> str:
    return f"{_START}{_grouped(above)}/{_grouped(below)}{_END}"


def _scripts(base: str, lower: str = "", upper: str = "") -> str:
    base = _grouped(base) if upper and re.search(r"[-+−/^=]", base) else base.rstrip(_END)
    return base + (lower and markers.lowered(_spaced(lower))) + (upper and f"^{_grouped(upper)}") + _END


def _root(value: str, degree: str = "") -> str:
    return (f"{_START}{_grouped(value)}^(1/{_grouped(degree)})" if degree else f"√{_grouped(value)}") + _END


def _rows(rows: Iterable[str]) -> str:
    return "; ".join(filter(None, rows))


_Parts = Callable[[str], list[str]]  # gives the texts of an element's children with a tag, and at least one


def _sign(element: Element, name: str, default: str) -> str:
    return child(element, f"{element.tag}Pr", name).get("val", default)


def _delimited(element: Element, parts: _Parts) -> str:
    inside = _sign(element, "sepChr", "|").join(parts("e"))
    return _sign(element, "begChr", "(") + inside + _sign(element, "endChr", ")")


def _stacked(element: Element, parts: _Parts) -> str:
    above, below = parts("num")[0], parts("den")[0]
    return f"{above} over {below}" if value_at(element, "fPr", "type") == "noBar" else _fraction(above, below)


def _boxed(element: Element, parts: _Parts) -> str:
    strikes = (each for each in child(element, "borderBoxPr") if each.tag.startswith("strike"))
    return markers.struck(parts("e")[0]) if any(is_true(each.get("val", "1")) for each in strikes) else parts("e")[0]


def _with_scripts(_: Element, parts: _Parts) -> str:
    return _scripts(parts("e")[0], parts("sub")[0], parts("sup")[0])


_OMML: Mapping[str, Callable[[Element, _Parts], str]] = {
    "f": _stacked,
    "d": _delimited,
    "borderBox": _boxed,
    **dict.fromkeys(("sSub", "sSup", "sSubSup"), _with_scripts),
    "sPre": lambda _, parts: _scripts("", parts("sub")[0], parts("sup")[0]) + parts("e")[0],
    "rad": lambda _, parts: _root(parts("e")[0], parts("deg")[0]),
    "nary": lambda e, parts: _scripts(_sign(e, "chr", "∫"), parts("sub")[0], parts("sup")[0]) + _grouped(parts("e")[0]),
    "func": lambda _, parts: parts("fName")[0] + _END + _grouped(parts("e")[0]),
    "limLow": lambda _, parts: _scripts(parts("e")[0], parts("lim")[0]),
    "limUpp": lambda _, parts: _scripts(parts("e")[0], "", parts("lim")[0]),
    "acc": lambda e, parts: _grouped(parts("e")[0]) + _sign(e, "chr", "\u0302"),
    "bar": lambda e, parts: _grouped(parts("e")[0]) + ("\u0305" if _sign(e, "pos", "bot") == "top" else "\u0332"),
    "phant": lambda e, parts: parts("e")[0] if is_true(_sign(e, "show", "1")) else "",
    "eqArr": lambda _, parts: _rows(parts("e")).replace("&", ""),
    "m": lambda _, parts: _rows(parts("mr")),
    "mr": lambda _, parts: ", ".join(parts("e")),
}
