"""How Footnote is doing: questions, ratings, latency and tokens."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agent_core.conversation.codec import decode
from agent_core.learning.answers import DAY, Tally, daily_keys, day_of
from agent_core.learning.ratings import recent_ratings, verdicts
from agent_core.store import Store

Row = tuple[Tally, list[bool]]


@dataclass(frozen=True)
class Figures:
    questions: int
    failed: int
    up: int
    down: int
    good_share: float | None
    median_seconds: float | None
    p95_seconds: float | None
    tokens: int


@dataclass(frozen=True)
class Stats(Figures):
    days: int
    by_week: dict[str, Figures]  # by the last day of each seven, oldest first
    by_tool: dict[str, Figures]
    by_model: dict[str, Figures]


async def gather(store: Store, days: int, scope: str = "", person: str = "") -> Stats:
    """The last days of all workspaces and servers, of one, or of one person in it."""
    votes = verdicts(await recent_ratings(store, days, scope))
    records = {key: await store.read(key) for key in await daily_keys(store, "tally", days, scope)}
    return await asyncio.to_thread(_summarise, records, votes, days, person)


def _summarise(records: dict[str, dict[str, str]], votes: dict[str, list[bool]], days: int, person: str) -> Stats:
    now = time.time()
    week_of = {day_of(now - ago * DAY): day_of(now - ago // 7 * 7 * DAY) for ago in range(days + 1)}
    dated = {turn: (key.split(":")[1], text) for key, record in records.items() for turn, text in record.items()}
    rows: list[Row] = []
    weeks, tools, models = (defaultdict[str, list[Row]](list) for _ in range(3))
    for turn, (date, text) in dated.items():
        tally = decode(Tally, text)
        if person not in ("", tally.person):
            continue
        rows.append(row := (tally, votes.get(turn, [])))
        weeks[week_of[date]].append(row)
        models[tally.model].append(row)
        for tool in tally.tools or ("no tool",):
            tools[tool].append(row)
    by_week, by_tool, by_model = (
        {name: _figures(group[name]) for name in sorted(group)} for group in (weeks, tools, models)
    )
    return Stats(**vars(_figures(rows)), days=days, by_week=by_week, by_tool=by_tool, by_model=by_model)


def _figures(rows: Sequence[Row]) -> Figures:
    votes = [vote for _, given in rows for vote in given]
    seconds = sorted(round(tally.seconds, 2) for tally, _ in rows)
    return Figures(
        questions=len(rows),
        failed=sum(tally.failed for tally, _ in rows),
        up=votes.count(True),
        down=votes.count(False),
        good_share=sum(votes) / len(votes) if votes else None,
        median_seconds=seconds[len(seconds) // 2] if seconds else None,
        p95_seconds=seconds[len(seconds) * 95 // 100] if seconds else None,
        tokens=sum(tally.tokens for tally, _ in rows),
    )


def describe(stats: Stats) -> str:
    """As Markdown."""
    period = "today" if stats.days == 1 else f"in the last {stats.days} days"
    if not stats.questions:
        return f"No questions {period}."
    failed = f", {stats.failed:,} of them not answered" if stats.failed else ""
    rated = f"{stats.good_share:.0%} rated good" if stats.good_share is not None else "No ratings yet"
    summary = (
        f"**{stats.questions:,} question{'s' * (stats.questions != 1)}** {period}{failed}. "
        f"{rated} ({stats.up:,} up, {stats.down:,} down). Median {stats.median_seconds:.1f} s, "
        f"95% within {stats.p95_seconds:.1f} s. {stats.tokens:,} tokens."
    )
    tables = {"Week to": stats.by_week, "Tool": stats.by_tool, "Model": stats.by_model}
    return "\n\n".join([summary, *(_table(heading, groups) for heading, groups in tables.items())])


def _table(heading: str, groups: dict[str, Figures]) -> str:
    lines = [f"| {heading} | Questions | Good | Median | Tokens |", "|---|--:|--:|--:|--:|"]
    for name, group in groups.items():
        good = "–" if group.good_share is None else f"{group.good_share:.0%} of {group.up + group.down:,}"
        lines.append(f"| {name} | {group.questions:,} | {good} | {group.median_seconds:.1f} s | {group.tokens:,} |")
    return "\n".join(lines)
