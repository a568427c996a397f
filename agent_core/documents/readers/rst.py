"""Reads reStructuredText into passages, split at its headings.

The text stays as it was typed, since most projects use directives and roles that only their own build knows. No
directive is run, so no other file is ever opened.
"""

import re
from collections.abc import Iterator

from agent_core.documents.readers import markers
from agent_core.documents.readers.chunking import SIZE, Outline, chunk_rows
from agent_core.documents.readers.document import Document
from agent_core.documents.readers.html.media import image_text

_RULE = re.compile(r"([!-/:-@\[-`{-~])\1*")
_DIRECTIVE = re.compile(r"(\s*)\.\. +(\|[^|]+\| +)?([\w:-]+?)::(?: +(.*))?")
_CODE = ("code", "code-block", "sourcecode", "parsed-literal", "doctest", "raw", "math")
_INCLUDES = ("include", "literalinclude", "mdinclude")
_ROLE = re.compile(r"``.+?``|(?:\\ )?:(sup|superscript|sub|subscript|strike|del|strikethrough):`([^`]+)`(?:\\ )?")
_STEP = re.compile(r"(\s*)(#|\d{1,9})([.)] )")
_TABLE_BORDER = re.compile(r"\s*(?:\+[-=+]+\+|=+(?: +=+)+)")


def read_rst(text: str) -> Document:
    outline, styles = Outline(), list[str]()
    for lines in _paragraphs(_as_shown([line.rstrip() for line in text.split("\n")])):
        at = 0
        while heading := _heading(lines[at : at + 3]):
            title, style = heading
            at += len(style) + 1
            styles += [style] * (style not in styles)  # a style's level is the order in which it first appears
            title = re.sub(r":[\w:-]+:(?=`)|`+_*|\*\*", "", title)
            outline.heading(styles.index(style) + 1, title, re.sub(r"[\W_]+", "-", title.lower()).strip("-"))
        lines = lines[at:]
        if len(block := "\n".join(lines)) > SIZE and _TABLE_BORDER.fullmatch(lines[0]) and len(lines) > 2:
            start = 1 if len(lines[1]) > SIZE // 2 else 2  # a header that will be shortened is also given whole
            outline.add(*(part for part, _, _ in chunk_rows(lines[1], enumerate(lines[start:]))))
        else:
            outline.add(block)
    return Document(outline.title, outline.passages())


def _paragraphs(lines: Iterator[str]) -> Iterator[list[str]]:
    """Runs of lines. What is indented stays with the line that introduces it, such as a warning or `::`."""
    run: list[str] = []
    size, is_after_gap = 0, False
    for line in lines:
        if line and is_after_gap and run and (not line[0].isspace() or size > SIZE / 2):
            yield run
            run, size = [], 0
        if line:
            run += ["", line] if is_after_gap and run else [line]
            size += len(line)
        is_after_gap = not line
    if run:
        yield run


def _heading(lines: list[str]) -> tuple[str, str] | None:
    """If the lines open with a heading: its text, and its style, which has a sign for each rule."""
    match lines:
        case [over, title, under] if over == under and _underlines(under, title.strip()):
            return title.strip(), under[0] * 2
        case [title, under, *_] if not title[:1].isspace() and _underlines(under, title):
            return title, under[0]
    return None


def _underlines(rule: str, title: str) -> bool:
    is_long_enough = len(rule) >= min(len(title), 4)
    return bool(title and _RULE.fullmatch(rule) and is_long_enough and not _RULE.fullmatch(title))


def _as_shown(lines: list[str]) -> Iterator[str]:
    """Number the steps, and put markers for pictures, included files and raised text. Code is left alone."""
    code_margin: int | None = None  # lines that are indented further are code
    steps: dict[int, int] = {}  # the last number, by margin
    for at, line in enumerate(lines):
        margin = len(line) - len(line.lstrip())
        if not line or (code_margin is not None and margin > code_margin):
            yield line
            continue
        steps = {left: number for left, number in steps.items() if left <= margin}
        if step := _STEP.match(line):
            steps[margin] = steps.get(margin, 0) + 1 if step[2] == "#" else int(step[2])
            line = line.replace(step[2], str(steps[margin]), 1)
        else:
            steps.pop(margin, None)
        if directive := _DIRECTIVE.fullmatch(line):
            code_margin = margin if directive[3] in _CODE else None
            yield _directive(directive, lines[at + 1 : at + 10])
        else:
            code_margin = (len(step[0]) if step else margin) if line.endswith("::") else None
            yield _ROLE.sub(_role, line)


def _directive(directive: re.Match[str], following: list[str]) -> str:
    margin, substitution, name, argument = directive.groups("")
    if name in ("image", "figure"):  # its description follows, in the option `alt`
        return margin + substitution + image_text("", argument)
    if name in _INCLUDES:
        return margin + markers.not_read("included file", argument)
    options = "\n".join(following).partition("\n\n")[0]
    if name in ("csv-table", "raw") and (file := re.search(r":(?:file|url): *(.+)", options)):
        return f"{directive[0]} {markers.not_read('included file', file[1])}"
    return directive[0]


def _role(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    return {"sup": markers.raised, "sub": markers.lowered}.get(found[1][:3], markers.struck)(found[2])
