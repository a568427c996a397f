"""`footnote check`: the claim check alone, on answers from anywhere."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel, ValidationError

from agent_core.settings import SetupError
from bots.printable import printable

MOST_MEGABYTES = 100
_REASONS = {
    "unfound": "not found in the sources",
    "figure": "a new figure",
    "conflict": "a source seems to differ",
    "miscited": "perhaps from another source",
}


class _GivenSource(BaseModel):
    text: str
    number: int | None = None
    title: str = ""


class _GivenAnswer(BaseModel):
    id: Any = None
    question: str | None = None
    sources: list[_GivenSource]
    answer: str


def check(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="JSON lines: id, question, sources, answer; - is stdin.")
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each answer.")] = False,
) -> None:
    """Find the sentences of answers that their sources do not seem to bear out."""
    from agent_core.conversation import Source
    from agent_core.grounding.claims import check_claims

    failed = False
    for number, line in _lines(file):
        try:
            given = _GivenAnswer.model_validate(json.loads(line))
        except (ValueError, RecursionError) as error:
            print(printable(f"{file}, line {number}: {_fault(error)}"), file=sys.stderr)
            failed = True
            continue
        sources = [Source(s.title, "", s.text, number=s.number or place) for place, s in enumerate(given.sources, 1)]
        claims = check_claims(given.answer, sources, given.question or "")
        name, doubted = number if given.id is None else given.id, [claim for claim in claims if claim.doubt]
        if as_json:
            spans = [{"start": c.start, "end": c.end, "text": c.text, "doubt": c.doubt} for c in doubted]
            print(json.dumps({"id": name, "unsupported": spans, "claims": len(claims)}))
        else:
            flags = "; ".join(f"{c.start}-{c.end} “{c.text}” ({_REASONS[c.doubt]})" for c in doubted)
            print(printable(" ".join(f"{name}: {flags or ('nothing flagged' if claims else 'not checked')}".split())))
    raise typer.Exit(int(failed))


def _lines(file: Path) -> list[tuple[int, str]]:
    from agent_core.text.decoding import decoded

    try:
        with sys.stdin.buffer if str(file) == "-" else file.expanduser().open("rb") as stream:
            data = stream.read(MOST_MEGABYTES * 2**20 + 1)
    except OSError as error:
        raise SetupError(f"{file} cannot be read: {error.strerror}.") from None
    if len(data) > MOST_MEGABYTES * 2**20:
        raise SetupError(f"{file} is over {MOST_MEGABYTES} MB. Split it.")
    if (text := decoded(data)) is None:
        raise SetupError(f"{file} is not text. Save it as JSON lines.")
    if not text.strip():
        raise SetupError(f"{file} holds no answers.")
    with suppress(ValueError, RecursionError):
        json.loads(text)
        return [(1, text)]  # one answer, which may be indented over many lines
    return [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]


def _fault(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return "it is not JSON. Give each answer as one object on one line."
    first = error.errors()[0]
    return f"{'.'.join(map(str, first['loc']))}: {first['msg']}." if first["loc"] else "it is not a JSON object."
