"""`footnote stats`, `feedback` and `gaps`: how Footnote is doing."""

import asyncio
import csv
import json
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from agent_core.settings import SetupError, load_settings
from agent_core.text.markdown import plain
from bots.cli.logs import configure_logging

if TYPE_CHECKING:
    from agent_core.features.feedback.complaints import Complaint
    from agent_core.retrieval.supplements import PageToMend
    from agent_core.runtime.records import Records

T = TypeVar("T")

_COLUMNS = ("id", "question", "answer", "given", "comments", "up", "down", "model", "time", "trace", "private")


def stats(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    days: Annotated[int, typer.Option(min=1, max=3650, metavar="N", help="How many days to cover.")] = 30,
    chart: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the cost by day in a .png file.", dir_okay=False)
    ] = None,
) -> None:
    """Report on questions, ratings, answer times, tokens and cost."""
    from agent_core.runtime.records.ratings import gather_stats
    from agent_core.runtime.statistics.report import cost_chart, describe
    from bots.terminal import Screen

    if chart and chart.suffix.lower() != ".png":
        raise typer.BadParameter("the file's name must end in .png.", param_hint="--chart")
    found = _from_store(lambda records: gather_stats(records, days))
    if as_json:
        print(json.dumps(asdict(found), indent=2))
    else:
        Screen().markdown(describe(found, costs=True))
    if chart:
        if not (picture := asyncio.run(cost_chart(found))):
            raise SetupError(
                "There is no priced day to chart. FOOTNOTE_MODEL_PRICE prices answers from when it is set."
            )
        try:
            chart.expanduser().write_bytes(picture.data)
        except OSError as error:
            raise SetupError(
                f"Cannot write {chart}: {error.strerror}. Give --chart a file in a folder of yours."
            ) from None
        Screen(stderr=True).say(f"Wrote {chart}.")


def feedback(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write them to a new .jsonl or .csv file for `footnote eval`.")
    ] = None,
) -> None:
    """List badly rated answers, with the steps behind each one."""
    from agent_core.features.feedback.complaints import badly_rated
    from bots.terminal import Screen

    if out and out.suffix.lower() not in (".jsonl", ".csv"):
        raise typer.BadParameter("the file's name must end in .jsonl or .csv.", param_hint="--out")
    complaints, screen = _from_store(badly_rated), Screen()
    if not complaints:
        screen.say("No answer has been rated badly.")
    elif out:
        _write(out, [_row(complaint) for complaint in complaints])
        screen.say(f"Wrote {len(complaints):,} to {out}. Fill in each `answer`, then run: footnote eval {out}")
    else:
        for each in complaints:
            private = "  private" if each.private else ""
            screen.say(f"{_time(each)}  {each.down} down, {each.up} up  {each.model}{private}", "dim")
            screen.say(f"> {each.question}", "bold")
            screen.trace(each.trace)
            screen.markdown(each.answer)
            screen.say("".join(f"Complaint: {comment}\n" for comment in each.comments))


def gaps(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """List the support questions that the sources could not answer.

    It also lists the pages that need correcting.
    """
    from agent_core.features.support.gaps import (
        SupportPost,
        describe_gaps,
        describe_pages,
        group_gaps,
        pages_to_mend,
        without_team_answers,
    )
    from agent_core.features.support.records import support_posts
    from agent_core.retrieval.embedding import Embedder
    from bots.cli.previews import open_supplemented
    from bots.terminal import Screen

    async def with_library(posts: list[SupportPost]) -> "tuple[list[SupportPost], list[PageToMend]]":
        async with open_supplemented(load_settings()) as library:
            return await without_team_answers(posts, library), await pages_to_mend(library, None)

    posts, pages = asyncio.run(with_library(_from_store(support_posts)))
    groups = asyncio.run(group_gaps(posts, Embedder(load_settings())))
    if as_json:
        found = [{"count": len(g), "questions": [q.text for q in g], "links": [q.url for q in g]} for g in groups]
        found += [
            {
                "count": len(page.corrections),
                "questions": [],
                "links": [each.url for each in page.corrections],
                "page": page.handle,
                "corrections": [each.text for each in page.corrections],
            }
            for page in pages
        ]
        print(json.dumps(found, indent=2))
    else:
        unanswered = describe_gaps(posts, groups, most=len(groups))
        Screen().say(_as_text(f"{unanswered}\n\n{describe_pages(pages, most=len(pages))}".strip()))


def _as_text(markdown: str) -> str:
    """Plain text that reads the same in a terminal and in a file, with each link's address after its label."""
    return plain(re.sub(r"(?<!\\)\[([^\[\]]+)\]\((\S+)\)", r"\1: \2", markdown))


def _from_store(read: Callable[["Records"], Awaitable[T]]) -> T:
    from agent_core.runtime.records import Records
    from agent_core.store import open_storage

    async def opened() -> T:
        async with open_storage(settings) as (store, _):
            return await read(Records(store, settings.retention))

    settings = load_settings()
    configure_logging(settings, quiet=True)
    return asyncio.run(opened())


def _time(complaint: "Complaint") -> str:
    return datetime.fromtimestamp(complaint.at, UTC).isoformat(timespec="seconds")


def _row(each: "Complaint") -> dict[str, Any]:
    """Build a row for `footnote eval`. `answer` is left for a person to fill in, and `given` is Footnote's answer."""
    trace = [asdict(step) for step in each.trace]
    values = (
        each.turn,
        each.question,
        "",
        each.answer,
        each.comments,
        each.up,
        each.down,
        each.model,
        _time(each),
        trace,
        each.private,
    )
    return dict(zip(_COLUMNS, values, strict=True))


def _cell(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula; a leading apostrophe keeps it text."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"'{text}" if re.match(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])", text) else text


def _write(out: Path, rows: list[dict[str, Any]]) -> None:
    as_csv = out.suffix.lower() == ".csv"
    try:
        # Never over an earlier file, in which answers may have been filled in; private, as it holds people's words.
        descriptor = os.open(out, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(
            descriptor, "w", encoding="utf-8-sig" if as_csv else "utf-8", errors="replace", newline=""
        ) as file:
            if as_csv:
                csv.writer(file, quoting=csv.QUOTE_ALL).writerows(
                    [_COLUMNS, *(map(_cell, row.values()) for row in rows)]
                )
            else:
                file.writelines(json.dumps(row) + "\n" for row in rows)
    except OSError as error:
        raise SetupError(f"Cannot write {out}: {error.strerror}. Give --out a new file in a folder of yours.") from None
