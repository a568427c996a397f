"""Converts the LaTeX that models write to plain text, because no chat platform renders it."""

import re
from functools import cache
from typing import Any

_LONGEST = 1_000
_INSIDE = rf"(?:[^\\]|\\[^\[\]()]){{0,{_LONGEST}}}+"
# If a word comes before any LaTeX command, the dollar signs are money or shell syntax: "$5 or so, in US$".
_NO_WORD = r"(?:[^$\n\\^a-zA-Z，。、]|[a-zA-Z](?:[a-zA-Z](?! \w))?+(?![a-zA-Z])){0,80}+"
_BETWEEN_DOLLARS = rf"(?![\s$]){_NO_WORD}(?:[\\^](?:\\\$|[^$\n]){{0,300}}+)?"
_DOLLAR = r"(?<![\\$a-zA-Z0-9/=])\$"
_FORMULA = re.compile(
    rf"\\\[(?P<display>{_INSIDE})\\\]|\\\((?P<inline>{_INSIDE})\\\)"
    rf"|{_DOLLAR}\$(?P<block>(?:\\\$|[^$]){{1,{_LONGEST}}}+)\$\$(?!\$)"
    rf"|{_DOLLAR}(?P<dollars>{_BETWEEN_DOLLARS})(?<=[\w)}}\]|%!'])\$(?![$a-zA-Z0-9])"
)
_UNCLOSED = re.compile(rf"(?:\\[\[(]{_INSIDE}\\?|{_DOLLAR}\$[^$]{{0,{_LONGEST}}}+\$?|{_DOLLAR}{_BETWEEN_DOLLARS})\Z")
_SIGNS = re.compile(r"\\[a-zA-Z]|[\^=]")
_ATOM = re.compile(r"[\w.,]+|√?\([^()]*\)")
_UNCHANGED = ("boxed", "operatorname", "text", "textrm", "mathrm", "mathbf", "textbf", "mathit", "mbox")
_SILENT = re.compile(r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|limits)(?![a-zA-Z])\.?|\\!")


def plain_maths(prose: str) -> str:
    """Convert formulas, so that `$\\times$` becomes ×. Prices, escaped brackets and unreadable formulas stay."""

    def shown(found: re.Match[str]) -> str:
        kind = found.lastgroup or ""
        latex = found[kind]
        if kind in ("display", "inline") and not (_SIGNS.search(latex) or latex[:1].isspace()):
            before, after = prose[max(0, found.start() - 9) : found.start()], prose[found.end() : found.end() + 9]
            alone = not before.rpartition("\n")[2].strip() and not after.partition("\n")[0].strip()
            if re.search(r"[^\W\d]{3}", latex) or (kind == "display" and not alone):
                return found[0]
        if kind == "block" and not _SIGNS.search(latex) and re.search(r"[^\W\d]{3}", latex):
            return found[0]  # "$$ for lunch, $$ for dinner"
        return _text(latex) or found[0]

    return _FORMULA.sub(shown, prose)


def without_open_formula(prose: str) -> str:
    """Cut an unfinished formula from the end of a draft. The draft must already have been through `plain_maths`."""
    found = _UNCLOSED.search(prose, max(0, len(prose) - _LONGEST))
    return prose[: found.start()] if found else prose


def _text(latex: str) -> str:
    latex = re.sub(r"\^\{?\\circ\b\}?|\\degree\b", "°", _SILENT.sub("", latex))
    latex = re.sub(r"\\[dt]frac", r"\\frac", re.sub(r"(?<!\\)%", r"\\%", latex))
    if "\\" in latex or "{" in latex:
        parsing, writer = _converter()
        names = set(re.findall(r"\\([a-zA-Z]+)", latex.replace("\\\\", " "))) - {"begin", "end"}
        if not all(map(writer.latex_context.get_macro_spec, names)):
            return ""  # pylatexenc would drop the unknown command, and change the meaning
        try:
            latex = writer.latex_to_text(latex, latex_context=parsing)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            return ""
    text = re.sub(r"\{([^{}]*)\}", _braced, latex)
    text = re.sub(r"(?<= [×·÷≈≤≥≠→⇒])(?=\S)", " ", text)  # a command swallows the space before the next
    lines = (" ".join(line.split()) for line in text.splitlines())
    return re.sub(r"[*`]", r"\\\g<0>", "\n".join(filter(None, lines)))


def _braced(found: re.Match[str]) -> str:
    return _grouped(found[1]) if found.string[found.start() - 1 : found.start()] in ("^", "_") else found[0]


def _grouped(text: str) -> str:
    return text if _ATOM.fullmatch(text := text.strip()) and not re.search(r"\d[^\W\d]", text) else f"({text})"


@cache
def _converter() -> tuple[Any, Any]:
    """Set up pylatexenc to keep the meaning. By default it writes (a+b)/2 as a+b/2, and a cube root as √."""
    from pylatexenc import latex2text, latexwalker, macrospec

    def arguments(node: Any, writer: Any) -> list[str]:
        parts = [getattr(part, "nodelist", [part]) if part else [] for part in node.nodeargd.argnlist]
        return [writer.nodelist_to_text(part) for part in parts]

    def fraction(node: Any, l2tobj: Any) -> str:
        mixed = node.parsing_state.s[: node.pos][-1:].isdigit()  # 1\frac{1}{2} is not 11/2
        return (" " if mixed else "") + "/".join(map(_grouped, arguments(node, l2tobj)))

    def root(node: Any, l2tobj: Any) -> str:
        degree, value = arguments(node, l2tobj)
        return f"{_grouped(value)}^(1/{_grouped(degree)})" if degree else f"√{_grouped(value)}"

    written = {"frac": fraction, "sqrt": root, "binom": "C(%s, %s)", "ne": "≠", "bmod": "mod", "implies": "⇒"}
    written |= dict.fromkeys(_UNCHANGED, "%s") | {name: name for name in ("log", "ln", "lim", "min", "max", "exp")}
    parsing, writing = latexwalker.get_default_latex_context_db(), latex2text.get_default_latex_context_db()
    shapes = [macrospec.MacroSpec("binom", "{{"), *(macrospec.MacroSpec(name, "{") for name in _UNCHANGED)]
    parsing.add_context_category("chat", macros=shapes, prepend=True)
    writing.add_context_category("chat", [latex2text.MacroTextSpec(*each) for each in written.items()], prepend=True)
    spaces = {"between-macro-and-chars": False, "between-latex-constructs": True}
    return parsing, latex2text.LatexNodes2Text(writing, keep_braced_groups=True, strict_latex_spaces=spaces)
