"""Statistics for people: as Markdown, and as a chart."""

from datetime import date, timedelta

from agent_core.conversation import Picture
from agent_core.documents import tables
from agent_core.runtime.statistics.costs import dollars
from agent_core.runtime.statistics.tally import Figures, Stats
from agent_core.text.markdown import literal
from agent_core.text.plurals import counted

MOST_ROWS = 10  # of days, of people and of channels


def describe(stats: Stats, *, costs: bool = False) -> str:
    period = "today" if stats.days == 1 else f"in the last {stats.days} days"
    if not stats.questions:
        return f"No questions {period}."
    failed = f", {stats.failed:,} of them not answered" if stats.failed else ""
    rated = f"{stats.good_share:.0%} rated good" if stats.good_share is not None else "No ratings yet"
    summary = (
        f"**{counted(stats.questions, 'question')}** {period}{failed}. "
        f"{rated} ({stats.up:,} up, {stats.down:,} down). Median {stats.median_seconds:.1f} s, "
        f"95% within {stats.p95_seconds:.1f} s. {stats.tokens:,} tokens."
    )
    groups = {"Week to": stats.by_week, "Tool": stats.by_tool, "Model": stats.by_model}
    parts = [_table(heading, each, costs) for heading, each in groups.items()]
    if not costs:
        return "\n\n".join([summary, *parts])
    unpriced = f" {stats.unpriced_tokens:,} tokens have no known price." if stats.unpriced_tokens else ""
    spenders = [
        _spending("Day (UTC)", list(stats.by_day.items())[::-1], "earlier"),
        _spending("Person", _costliest_first(stats.by_person, stats.names), "more"),
        _spending("Channel", _costliest_first(stats.by_channel, {}), "more"),
    ]
    return "\n\n".join([f"{summary} **Cost: {cost_of(stats)}.**{unpriced}", *parts, *spenders])


async def cost_chart(stats: Stats) -> Picture | None:
    """Cost by day, if any is known. A day with no question is 0, and one with no price is left out."""
    if stats.cost is None or not stats.by_day:
        return None
    first, last = (date.fromisoformat(pick(stats.by_day)) for pick in (min, max))
    days = [first + timedelta(ago) for ago in range((last - first).days + 1)]
    costs = {day: stats.by_day[str(day)].cost if str(day) in stats.by_day else 0.0 for day in days}
    points = [(f"{day:%Y-%m-%d}", cost) for day, cost in costs.items() if cost is not None]
    credit = f"Without {stats.unpriced_tokens:,} unpriced tokens" if stats.unpriced_tokens else ""
    return await tables.series_chart(points, "Day (UTC)", "US dollars", "Footnote's cost by day", credit)


def cost_of(figures: Figures) -> str:
    if figures.cost is None:
        return "unpriced"
    return f"{dollars(figures.cost)} + unpriced" if figures.unpriced_tokens else dollars(figures.cost)


def _costliest_first(groups: dict[str, Figures], names: dict[str, str]) -> list[tuple[str, Figures]]:
    """Sort the groups by cost, and label each with its id, and its name if it has one."""
    ranked = sorted(groups.items(), key=lambda group: (-(group[1].cost or 0), -group[1].tokens))
    ids = {key: key.rpartition(":")[2] for key in groups}
    return [
        (f"{names[key]} ({ids[key]})" if names.get(key, ids[key]) != ids[key] else ids[key], group)
        for key, group in ranked
    ]


def _table(heading: str, groups: dict[str, Figures], costs: bool) -> str:
    rows = [[heading, "Questions", "Good", "Median", "Tokens", "Cost"]]
    for name, group in groups.items():
        good = "–" if group.good_share is None else f"{group.good_share:.0%} of {group.up + group.down:,}"
        median = "–" if group.median_seconds is None else f"{group.median_seconds:.1f} s"
        rows.append([name, f"{group.questions:,}", good, median, f"{group.tokens:,}", cost_of(group)])
    return _markdown([row if costs else row[:-1] for row in rows])


def _spending(heading: str, groups: list[tuple[str, Figures]], others: str) -> str:
    rows = [[literal(name), f"{g.questions:,}", f"{g.tokens:,}", cost_of(g)] for name, g in groups[:MOST_ROWS]]
    rest = f"\n\n`footnote stats --json` has {len(groups) - MOST_ROWS:,} {others}." if len(groups) > MOST_ROWS else ""
    return _markdown([[heading, "Questions", "Tokens", "Cost"], *rows]) + rest


def _markdown(rows: list[list[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([head, "|---|" + "--:|" * (len(rows[0]) - 1), *body])
