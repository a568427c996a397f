"""How Footnote is doing: questions, ratings, latency, tokens and cost."""

import json
import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from agent_core.runtime.statistics.costs import NANO, Charge

_STEP = 1.1  # times are counted in steps of this ratio, so a median is right to 5%
_KINDS = ("week", "day", "tool", "model", "person", "channel")


@dataclass(frozen=True, slots=True)
class Tally:
    """All that statistics need of a turn. It holds nothing that was said."""

    person: str
    model: str
    tools: tuple[str, ...]
    seconds: float
    tokens: int
    failed: bool = False
    charges: tuple[Charge, ...] = ()  # without them, all the tokens are unpriced
    channel: str = "not recorded"
    name: str = ""  # the person's
    is_question: bool = True  # False for background work, of which only the tokens and the cost count


@dataclass(frozen=True)
class Figures:
    questions: int
    failed: int
    up: int
    down: int
    good_share: float | None
    median_seconds: float | None  # not kept for people and channels
    p95_seconds: float | None
    tokens: int
    # In US dollars, for the tokens that are priced; None if none of them is.
    cost: float | None = field(default=None, kw_only=True)
    unpriced_tokens: int = field(default=0, kw_only=True)


@dataclass(frozen=True)
class Stats(Figures):
    days: int
    by_week: dict[str, Figures]  # by the last day of each seven, oldest first
    by_tool: dict[str, Figures]
    by_model: dict[str, Figures]
    by_day: dict[str, Figures] = field(default_factory=dict)
    by_person: dict[str, Figures] = field(default_factory=dict)
    by_channel: dict[str, Figures] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)  # of the people, where the platform told them


def day_of(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).date().isoformat()


def counts_of(tally: Tally, votes: Sequence[bool] = ()) -> dict[str, int]:
    """What a turn adds to its day's totals, by group and measure."""
    charges, up = tally.charges or (Charge(tally.model, int(tally.tokens)),), sum(votes)
    outcome = {"failed": int(tally.failed), "up": up, "down": len(votes) - up}
    took = {f"took:{round(math.log(max(tally.seconds, 0.01), _STEP))}": int(tally.is_question)}
    asked = {"asked": int(tally.is_question)}
    spent = _spent(charges)
    groups: list[tuple[tuple[str, ...], dict[str, int]]] = [
        (("model", tally.model), took | outcome),
        *((("model", charge.model), _spent([charge])) for charge in charges),  # a fallback may have shared the turn
        *((("tool", tool), took | outcome | spent) for tool in tally.tools or ("no tool",)),
        # Durations are not kept for people and channels, or the totals would grow with the number of answers.
        (("person", tally.person, tally.name), asked | outcome | spent),
        (("channel", tally.channel), asked | outcome | spent),
    ]
    # With no workspace or server, strangers share one scope, and each may see only their own turns.
    owner = tally.person if "::" in tally.person else ""
    counts = Counter[str]()
    for group, measures in groups:
        name = json.dumps([owner, *group])
        counts.update({f"{name} {measure}": count for measure, count in measures.items() if count})
    return dict(counts)


def _spent(charges: Sequence[Charge]) -> dict[str, int]:
    return {
        "tokens": sum(charge.tokens for charge in charges),
        "cost": sum(charge.cost or 0 for charge in charges),
        "unpriced": sum(charge.tokens for charge in charges if charge.cost is None),
    }


def summarise(totals: Sequence[tuple[str, Mapping[str, int]]], days: int, person: str = "") -> Stats:
    """Compute statistics from `totals`, which pairs each date with its sums of `counts_of`."""
    now = time.time()
    week_of = {day_of(now - ago * 86_400): day_of(now - ago // 7 * 7 * 86_400) for ago in range(days + 1)}
    overall, names, parsed = Counter[str](), dict[str, str](), dict[str, list[str]]()
    groups = {kind: defaultdict[str, Counter[str]](Counter) for kind in _KINDS}
    for date, counts in sorted(totals, key=lambda day: day[0]):
        for key, count in counts.items():
            group, _, measure = key.rpartition(" ")
            owner, kind, name, *label = parsed.get(group) or parsed.setdefault(group, json.loads(group))
            if person in ("", owner):
                groups[kind][name][measure] += count
                if any(label):
                    names[name] = label[0]
                if kind == "model":  # each turn and each token counts under exactly one model
                    for sums in (overall, groups["week"][week_of[date]], groups["day"][date]):
                        sums[measure] += count
    figures = dict(vars(_figures(overall)))
    for kind, each in groups.items():
        figures[f"by_{kind}"] = {name: _figures(each[name]) for name in sorted(each)}
    return Stats(**figures, days=days, names=names)


def _figures(sums: Counter[str]) -> Figures:
    steps = sorted((int(name.removeprefix("took:")), count) for name, count in sums.items() if name.startswith("took:"))
    questions, votes = sums["asked"] + sum(count for _, count in steps), sums["up"] + sums["down"]
    return Figures(
        questions=questions,
        failed=sums["failed"],
        up=sums["up"],
        down=sums["down"],
        good_share=sums["up"] / votes if votes else None,
        median_seconds=_seconds_at(steps, questions // 2),
        p95_seconds=_seconds_at(steps, questions * 95 // 100),
        tokens=sums["tokens"],
        cost=None if 0 < sums["unpriced"] == sums["tokens"] else sums["cost"] / NANO,
        unpriced_tokens=sums["unpriced"],
    )


def _seconds_at(steps: Sequence[tuple[int, int]], place: int) -> float | None:
    for step, count in steps:
        if (place := place - count) < 0:
            return round(_STEP**step, 2)
    return None
