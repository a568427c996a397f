"""`footnote check`: the verifier alone, on answers from anywhere."""

import asyncio
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer
from pydantic import BaseModel, ValidationError

from agent_core.conversation import Claim, Source
from agent_core.settings import Settings, SetupError, load_settings
from bots.cli.logs import configure_logging
from bots.printable import printable

MOST_MEGABYTES = 100
_REASONS = {
    "unsupported": "not found in the sources",
    "contradicted": "a source says otherwise",
    "supported": "from another source than it cites",
    "unchecked": "not checked",
}
_DOUBTS = {"unsupported": "unfound", "contradicted": "conflict", "supported": "miscited"}  # the names in `--json`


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
        Path,
        typer.Argument(
            metavar="FILE", help="A JSON Lines file with id, question, sources and answer. Use - for stdin."
        ),
    ],
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each answer.")] = False,
) -> None:
    """Verify the claims in a file of answers against their sources.

    It uses the configured model.
    """
    lines, settings = _lines(file), load_settings()
    configure_logging(settings, quiet=True)
    raise typer.Exit(0 if asyncio.run(_check_all(file, lines, settings, as_json=as_json)) else 1)


async def _check_all(file: Path, lines: list[tuple[int, str]], settings: Settings, *, as_json: bool) -> bool:
    """Print a result for each line. False if one could not be read, or none of its claims was checked."""
    from agent_core.grounding.claims import split_claims
    from agent_core.grounding.grounds import Grounds
    from agent_core.grounding.verifier import Verifier
    from agent_core.models import open_model

    is_whole = True
    async with open_model(settings) as model:
        verifier = Verifier(model, settings.verify_model, settings.turn_seconds or model.profile.turn_seconds)
        for number, line in lines:
            try:
                given = _GivenAnswer.model_validate(json.loads(line))
            except (ValueError, RecursionError) as error:
                print(printable(f"{file}, line {number}: {_fault(error)}"), file=sys.stderr)
                is_whole = False
                continue
            grounds = Grounds(settings.redact(given.question or ""), _sources(given, settings))
            claims = await verifier.verify(given.answer, grounds) if grounds.sources else split_claims(given.answer)
            name = number if given.id is None else given.id
            print(_as_json(name, claims) if as_json else _as_line(name, claims), flush=True)
            is_whole &= {claim.verdict for claim in claims} != {"unchecked"}
    return is_whole


def _sources(given: _GivenAnswer, settings: Settings) -> list[Source]:
    """Passages that share a number are one source."""
    sources: dict[int, Source] = {}
    for place, each in enumerate(given.sources, 1):
        before = sources.get(number := each.number or place) or Source(each.title, "", number=number)
        sources[number] = replace(before, text=f"{before.text}\n{settings.redact(each.text)}".strip())
    return [source for source in sources.values() if source.text]


def _is_flagged(claim: Claim) -> bool:
    from agent_core.grounding.claims import is_miscited

    return claim.is_doubted or is_miscited(claim)


def _as_json(name: object, claims: Sequence[Claim]) -> str:
    def described(claim: Claim) -> dict[str, object]:
        found = {"source": claim.quotation.number, "quote": claim.quotation.text} if claim.quotation else {}
        return {"start": claim.start, "end": claim.end, "text": claim.text, "verdict": claim.verdict, **found}

    return json.dumps(
        {
            "id": name,
            "unsupported": [described(c) | {"doubt": _DOUBTS[c.verdict]} for c in claims if _is_flagged(c)],
            "claims": sum(claim.verdict not in ("no_claim", "unchecked") for claim in claims),
            "unchecked": sum(claim.verdict == "unchecked" for claim in claims),
            "verdicts": [*map(described, claims)],
        }
    )


def _as_line(name: object, claims: Sequence[Claim]) -> str:
    def described(claim: Claim) -> str:
        quote = f": [{claim.quotation.number}] “{claim.quotation.text}”" if claim.quotation else ""
        return f"{claim.start}-{claim.end} “{claim.text}” ({_REASONS[claim.verdict]}{quote})"

    if all(claim.verdict == "unchecked" for claim in claims):
        result = "not checked"
    else:
        result = "; ".join(described(c) for c in claims if _is_flagged(c) or c.verdict == "unchecked")
    return printable(" ".join(f"{name}: {result or 'nothing flagged'}".split()))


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
