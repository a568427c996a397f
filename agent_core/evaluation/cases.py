"""Reads a file of questions: JSON lines, a JSON array or CSV."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent_core.settings import SetupError
from agent_core.text.decoding import decoded

BUILT_IN = Path(__file__).with_name("built-in.jsonl")
LARGEST_FILE = 100_000_000  # bytes; HotpotQA's development set takes half

_FIELDS = {
    **dict.fromkeys(("question", "questions"), "question"),
    **dict.fromkeys(("answer", "answers", "expected", "expected answer"), "answer"),
    **dict.fromkeys(("id", "question id"), "id"),
}
_HEADER_WITHIN = 20  # lines
_FORMULA_GUARD = re.compile(r"\A'(?='*\s*[=+\-@＝＋－＠]|'*[\t\r\n])")
_BETWEEN_RECORDS = re.compile(r"[\s,]*")

Row = tuple[str, list[tuple[str, object]]]  # its position in the file, for error messages, and its fields


class _Unreadable(Exception):
    """A fault in the file. Its text continues a sentence that begins with the file's name."""


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    question: str
    expected: tuple[str, ...] = ()  # any one is right; with none, the question is run but not scored


def read_cases(path: Path) -> list[Case]:
    """Every question in the file. Raises `SetupError`."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise _Unreadable(f"is over {LARGEST_FILE // 10**6} MB. Split it.")
        if (text := decoded(path.read_bytes())) is None:
            raise _Unreadable("is not text. Save it as CSV or JSON lines.")
        is_json = re.match(r"\s*(?:\{|\[\s*[{\]])", text) or path.suffix.lower() in (".json", ".jsonl")
        rows = _json_rows(text) if is_json else _csv_rows(text)
        if not (cases := [_case(row, number) for number, row in enumerate(rows, 1)]):
            raise _Unreadable("holds no questions.")
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
    except _Unreadable as fault:
        raise SetupError(f"{path} {fault}") from None
    return cases


def _json_rows(text: str) -> Iterator[Row]:
    decoder, position, count = json.JSONDecoder(parse_float=str, parse_int=str), 0, 0
    while (gap := _BETWEEN_RECORDS.match(text, position)) and gap.end() < len(text):
        try:
            value, position = decoder.raw_decode(text, gap.end())
        except json.JSONDecodeError as error:
            raise _Unreadable(f"is not valid JSON at line {error.lineno}: {error.msg}.") from None
        except RecursionError:
            raise _Unreadable("is nested too deeply to be a list of questions.") from None
        for record in value if isinstance(value, list) else [value]:
            count += 1
            yield f"record {count}", list(record.items()) if isinstance(record, dict) else []


def _csv_rows(text: str) -> Iterator[Row]:
    csv.field_size_limit(LARGEST_FILE)
    lines = io.StringIO(text).readlines()
    start, delimiter = _header(lines)
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    line = start + 1
    try:
        header = next(reader)
        line = start + reader.line_num + 1
        for cells in reader:
            if "".join(cells[len(header) :]).strip():
                raise _Unreadable(
                    f"has more cells than columns at line {line}. Quote any cell that holds {delimiter!r}."
                )
            if "".join(cells).strip() and cells != header:
                yield f"line {line}", list(zip(header, (_FORMULA_GUARD.sub("", cell) for cell in cells), strict=False))
            line = start + reader.line_num + 1
    except csv.Error:
        raise _Unreadable(f'has a stray " at line {line}. Quote the whole cell, and double each " inside it.') from None


def _header(lines: list[str]) -> tuple[int, str]:
    """Return the header's line index and delimiter.

    A title above it may read "Questions" too, so the line with the most known column names is chosen.
    """
    found = []
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for delimiter in ",;\t|":
            fields = {_field(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])}
            if "question" in fields:
                found.append((len(fields - {None}), number, delimiter))
    if not found:
        raise _Unreadable("has no `question` column. Start it with the line: question,answer")
    _, number, delimiter = max(found, key=lambda candidate: candidate[0])
    # With only one column, use a tab as the delimiter, so that a question may hold commas.
    return number, delimiter if delimiter in lines[number] else "\t"


def _field(name: str) -> str | None:
    return _FIELDS.get(" ".join(re.findall(r"[^\W_]+", name.lower())))


def _case(row: Row, number: int) -> Case:
    place, pairs = row
    fields: dict[str, object] = {}
    for name, value in pairs:
        if (field := _field(name)) and fields.setdefault(field, value) != value:
            raise _Unreadable(f"has two different values for `{field}` at {place}. Keep one.")
    if not (question := _text(fields.get("question"), place)):
        raise _Unreadable(f"has no `question` at {place}. Add one, or remove the row.")
    answer = fields.get("answer")
    expected = [_text(each, place) for each in (answer if isinstance(answer, list) else [answer])]
    return Case(_text(fields.get("id"), place) or str(number), question, tuple(filter(None, expected)))


def _text(value: object, place: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict | list):
        raise _Unreadable(f"has a list or an object where text belongs at {place}.")
    return "" if value is None else str(value).replace("\xa0", " ").strip().encode(errors="replace").decode()
