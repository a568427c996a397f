"""Writes formulas on one line, as in `S/12 + 5^2`."""

import re

from agent_core.documents.readers import markers
from agent_core.documents.readers.html.tree import Element, replace_with

_INVISIBLE = str.maketrans("\u2062\u2063\u2064", " ,+", "\u2061")
_DRAWN = "//*[@class='katex-html'][preceding-sibling::*[1][@class='katex-mathml']] | //mjx-math[..//math]"
_SPACED = "=+−-×÷±<>≤≥≠≈→"


def write_formulas(tree: Element) -> None:
    for script in tree.xpath("//script[starts-with(@type, 'math/tex')]"):  # MathJax 2
        replace_with(script, f" {script.text or ''} ")
    for drawn in tree.xpath(_DRAWN):
        replace_with(drawn, "")  # the same formula, laid out glyph by glyph
    for formula in tree.xpath("//math[not(ancestor::math)]"):
        if len(parent := formula.getparent()) == 1 and not (parent.text or "").strip():
            parent.attrib.pop("style", None)  # MediaWiki hides it, and shows a picture of it
        text = " ".join(_linear(formula).split())
        replace_with(formula, f" {text} " if formula.get("display") == "block" else text)


def _linear(element: Element) -> str:
    parts = [_linear(child) for child in element if child.tag not in ("annotation", "annotation-xml", "mphantom")]
    match element.tag, parts:
        case "mfrac", [above, below]:
            is_binomial = re.fullmatch(r"0[a-z]*", element.get("linethickness", ""))
            return f"{above} choose {below}" if is_binomial else f" {_grouped(above)}/{_grouped(below)} "
        case (("msup" | "mover"), [base, above]):
            return _base(base) + _raised(above)
        case (("msub" | "munder"), [base, below]):
            return base + markers.lowered(below.strip()) + " "
        case (("msubsup" | "munderover"), [base, below, above]):
            return base + markers.lowered(below.strip()) + _raised(above)
        case "msqrt", _:
            return f"√({''.join(parts).strip()})"
        case "mroot", [base, degree]:
            return f"{_grouped(base)}^(1/{_grouped(degree)})"
        case (("mfenced" | "mtable" | "mtr"), _):
            inside = ("; " if element.tag == "mtable" else ", ").join(map(str.strip, parts))
            return inside if element.tag == "mtr" else f"{element.get('open', '(')}{inside}{element.get('close', ')')}"
    return _token(element) + "".join(parts)


def _token(element: Element) -> str:
    if element.tag in ("mtext", "mspace"):
        return f" {element.text or ''} "
    text = str(element.text or "").strip().translate(_INVISIBLE)
    is_between_terms = element.tag == "mo" and text in _SPACED and element.getprevious() is not None
    is_name = element.tag == "mi" and len(text) > 1
    return f" {text} " if is_between_terms or is_name else text


def _raised(text: str) -> str:
    """A space follows, so that the next factor does not seem to be raised too."""
    return f"^{_grouped(text)} "


def _base(text: str) -> str:
    return (
        f"({text.strip()})" if re.search(r"[\s/]", text.strip()) and not _is_bracketed(text.strip()) else text.strip()
    )


def _grouped(text: str) -> str:
    text = " ".join(text.split())
    return text if re.fullmatch(r"[-−]?(?:[\d.]+|\S)", text) or _is_bracketed(text) else f"({text})"


def _is_bracketed(text: str) -> bool:
    return bool(re.fullmatch(r"\([^()]*\)", text))
