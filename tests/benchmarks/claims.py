"""Fits the claim check's weights, and measures it by cross-validation on answers that people labelled.

The answers are RAGTruth's (Niu et al. 2024), in `claims/dev.jsonl` under FOOTNOTE_TEST_DATA.
"""

import json
import os
import random
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent_core.conversation import Source
from agent_core.grounding.claims import check_claims
from agent_core.grounding.claims.check import weigh

FOLDS, SHUFFLES = 10, 5
FALSE_FLAGS = 0.024  # the share of sound `qa` sentences that the threshold flags; unseen ones come nearer 3%


@dataclass(frozen=True)
class Sentences:
    """A column for each thing known of the labelled claims."""

    features: np.ndarray
    ruled: np.ndarray  # flagged by a rule, whatever the threshold
    marked: np.ndarray
    conflict: np.ndarray
    task: np.ndarray
    group: np.ndarray
    answer: np.ndarray
    in_sound_answer: np.ndarray


def labelled(folder):
    return [json.loads(line) for line in (folder / "claims/dev.jsonl").read_text(encoding="utf-8").splitlines()]


def arguments(row):
    return (
        row["answer"],
        [Source("", "", each["text"], number=each["number"]) for each in row["sources"]],
        row["question"],
    )


def marks(row, start, end):
    return [span for span in row["unsupported"] if span["start"] < end and start < span["end"]]


def sentences_of(rows):
    table = []
    for row in rows:
        for each in weigh(*arguments(row)):
            spans = marks(row, each.statement.start, each.statement.end)
            conflict = any("Conflict" in span["kind"] for span in spans)
            known = (row["task"], row["group"], row["id"], not row["unsupported"])
            table.append(((1, *each.novelty), bool(each.doubt), bool(spans), conflict, *known))
    return Sentences(*map(np.array, zip(*table, strict=True)))


def fit(data, chosen):
    """Newton's method with a slight ridge, on the sentences that no rule decides."""
    x, y = data.features[chosen & ~data.ruled], data.marked[chosen & ~data.ruled]
    weights, ridge = np.zeros(x.shape[1]), np.diag([0] + [1] * (x.shape[1] - 1))
    for _ in range(12):
        p = 1 / (1 + np.exp(-x @ weights))
        weights += np.linalg.solve((x.T * p * (1 - p)) @ x + ridge, x.T @ (y - p) - ridge @ weights)
    return weights


def scores(data, weights):
    return np.where(data.ruled, 99, data.features @ weights)


def threshold(data, weights, chosen, false_flags):
    return np.quantile(scores(data, weights)[chosen & (data.task == "qa") & ~data.marked], 1 - false_flags)


def cross_validated(data, false_flags, seed):
    """Each sentence's flag, from weights and a threshold that never saw its group."""
    groups = sorted(set(data.group))
    random.Random(seed).shuffle(groups)
    flags = np.zeros(len(data.marked), dtype=bool)
    for fold in range(FOLDS):
        held = np.isin(data.group, groups[fold::FOLDS])
        weights = fit(data, ~held)
        flags[held] = (scores(data, weights) > threshold(data, weights, ~held, false_flags))[held]
    return flags


def measures(data, flags, task, rows):
    part = data.task == task
    sound_answers = sum(row["task"] == task and not row["unsupported"] for row in rows)
    return (
        flags[part & data.marked].mean(),
        flags[part & ~data.marked].mean(),
        flags[part & data.conflict].mean(),
        len(set(data.answer[part & flags & data.in_sound_answer])) / sound_answers,
    )


def main():
    rows = labelled(Path(os.environ["FOOTNOTE_TEST_DATA"]))
    data = sentences_of(rows)
    print(
        "| Answers | Set to | Recall | False flags | Contradictions found | Sound answers flagged |\n"
        + "|---" * 6
        + "|"
    )
    for false_flags in (FALSE_FLAGS, 0.05):
        runs = [cross_validated(data, false_flags, seed) for seed in range(SHUFFLES)]
        for task in ("qa", "summary"):
            means = np.mean([measures(data, flags, task, rows) for flags in runs], axis=0)
            print(f"| {task} | {false_flags:.1%} | {' | '.join(f'{mean:.1%}' for mean in means)} |")
    for task in ("qa", "summary"):
        part, started = [row for row in rows if row["task"] == task], time.process_time()
        checked = [(row, claim) for row in part for claim in check_claims(*arguments(row))]
        milliseconds = 1000 * (time.process_time() - started) / len(part)
        flags = Counter(
            (claim.doubt, bool(marks(row, claim.start, claim.end))) for row, claim in checked if claim.doubt
        )
        kinds = ", ".join(f"{kind} {flags[kind, True]}/{flags[kind, False]}" for kind in sorted({k for k, _ in flags}))
        print(f"{task}: {len(checked)} claims, {milliseconds:.1f} ms an answer. Flags marked/unmarked: {kinds}")
    everything = np.ones(len(data.marked), dtype=bool)
    weights = fit(data, everything)
    print(f"INTERCEPT = {weights[0]:.2f}\nWEIGHTS = {tuple(round(float(weight), 2) for weight in weights[1:])}")
    print(f"THRESHOLD = {threshold(data, weights, everything, FALSE_FLAGS):.2f}")


if __name__ == "__main__":
    main()
