"""`footnote eval`: scores a model on questions with known answers, with tools and without."""

import asyncio
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from agent_core.evaluation import Arm, Attempt, Case, Evaluation
    from agent_core.features.research.runner import Research
    from agent_core.settings import Settings

Results = dict["Arm", list["Attempt"]]

_MEASURES = (
    ("Exact match", "exact_match", ".0%"),
    ("F1", "f1", ".2f"),
    ("Holds the expected text", "contains", ".0%"),
    ("Cites a source", "citation_rate", ".0%"),
    ("Has an unverified claim", "unverified_rate", ".0%"),
    ("Steps (mean)", "steps", ".1f"),
    ("Tokens (mean)", "tokens", ",.0f"),
    ("Seconds (median)", "seconds", ".1f"),
    ("Failed", "failed", "d"),
)


def evaluate(
    file: Annotated[
        Path | None,
        typer.Argument(help="A CSV or JSON file with `question` and `answer`. The default is a short built-in set."),
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Ask only this many questions.")] = None,
    skip: Annotated[int, typer.Option(min=0, help="Leave out this many questions at the start.")] = 0,
    out: Annotated[Path, typer.Option(help="The folder for the traces.")] = Path("footnote-eval"),
    fresh: Annotated[bool, typer.Option("--fresh", help="Discard earlier results, and ask again.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with each question's result.")] = False,
    whole: Annotated[bool, typer.Option("--whole", help="Score whole answers, without shortening.")] = False,
    deep: Annotated[bool, typer.Option("--deep", help="Use deep research for the run with tools.")] = False,
) -> None:
    """Score the model on questions, with its tools and without.

    Run the same command again to continue after an interruption.
    """
    from agent_core.evaluation import BUILT_IN, read_cases
    from agent_core.settings import SetupError, load_settings
    from bots.cli.logs import configure_logging
    from bots.printable import printable

    # A fallback's answers would count as the first model's.
    settings = load_settings().without_fallback()
    configure_logging(settings, quiet=True)
    file = (file or BUILT_IN).expanduser()
    cases = read_cases(file)
    if skip >= len(cases):
        raise SetupError(f"--skip {skip} leaves nothing to ask: {file} holds {len(cases)}.")
    try:
        chosen = cases[skip:][:limit]
        run = _run(settings, chosen, out.expanduser(), file.stem, fresh, not whole, deep)
        evaluation, results = asyncio.run(run)
    except KeyboardInterrupt:
        print("Stopped. Run the same command, without --fresh, to go on.", file=sys.stderr)
        raise typer.Exit(130) from None
    print(settings.redact(_json(evaluation, results) if as_json else printable(_table(evaluation, results))))


def _researcher() -> "type[Research]":
    from agent_core.features.research.runner import Research

    return Research


async def _run(
    settings: "Settings", cases: list["Case"], out: Path, name: str, fresh: bool, short: bool, deep: bool
) -> tuple["Evaluation", Results]:
    from agent_core import Agent
    from agent_core.evaluation import Evaluation
    from bots.printable import printable

    def say(line: str) -> None:
        print(printable(settings.redact(line)), file=sys.stderr, flush=True)

    results: Results = {"with_tools": [], "without_tools": []}
    async with Agent.open(settings) as agent:
        evaluation = Evaluation(agent, cases, out, name, fresh, short, _researcher() if deep else None)
        say(f"Asking {agent.model.name}, with tools and then without. Traces go to {evaluation.folder}")
        async for arm, attempt, earlier in evaluation.run():
            results[arm].append(attempt)
            took = "earlier" if earlier else f"{attempt.seconds:.1f} s"
            say(f"{arm.replace('_', ' ')} {len(results[arm])}/{len(cases)}  {took:>8}  {_outcome(attempt)}")
    return evaluation, results


def _outcome(attempt: "Attempt") -> str:
    from agent_core.evaluation import score_of
    from agent_core.text.passages import shorten

    found = score_of(attempt)
    match = "unscored" if not found else "right" if found.exact_match else "close" if found.contains else "wrong"
    verdict = "failed" if attempt.error else match
    return f"{verdict:8}  {shorten(' '.join(attempt.case.question.split()), 60)} {attempt.error}".strip()


def _table(evaluation: "Evaluation", results: Results) -> str:
    from agent_core.evaluation import summarise

    summaries = [summarise(attempts) for attempts in results.values()]
    first = summaries[0]
    lines = [f"{evaluation.agent.model.name}: {first.questions} asked, {first.scored} scored", ""]
    lines.append(f"{'':24}{'With tools':>12}{'Without':>12}")
    for label, field, style in _MEASURES:
        values = (getattr(summary, field) for summary in summaries)
        lines.append(
            f"{label:24}" + "".join(f"{'-' if value is None else format(value, style):>12}" for value in values)
        )
    calls = [
        f"{tool} {count}" + (f" ({failed} failed)" if (failed := first.failed_calls.get(tool)) else "")
        for tool, count in first.calls.items()
    ]
    return "\n".join([*lines, "", f"Tool calls: {', '.join(calls) or 'none'}", f"Traces: {evaluation.folder}"])


def _json(evaluation: "Evaluation", results: Results) -> str:
    from agent_core.evaluation import score_of, summarise

    report: dict[str, object] = {"model": evaluation.agent.model.name, "folder": str(evaluation.folder)}
    for arm, attempts in results.items():
        rows = [
            {
                **asdict(attempt.case),
                "answer": attempt.answer.text,
                "short": attempt.short,
                "score": asdict(found) if (found := score_of(attempt)) else None,
                "error": attempt.error,
                "trace": str(evaluation.file(arm, attempt.case)),
            }
            for attempt in attempts
        ]
        report[arm] = {**asdict(summarise(attempts)), "results": rows}
    return json.dumps(report, indent=2)
