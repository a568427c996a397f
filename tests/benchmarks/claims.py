"""Measures the verifier with whichever model the settings name, on labelled answers under FOOTNOTE_TEST_DATA.

`support` is 48 model-labelled support answers, of which half have one planted error. `qa` is 60 answers of RAGTruth
(Niu et al. 2024), whose annotators marked the unsupported spans. It is scored by sentence, as is `unseen`: 60
others, on which no prompt or threshold was chosen.
"""

import argparse
import asyncio
import json
import os
import random
import time
from dataclasses import dataclass
from pathlib import Path

from agent_core.conversation import Source
from agent_core.grounding.grounds import Grounds
from agent_core.grounding.verifier import Verifier
from agent_core.models import open_model
from agent_core.settings import load_settings

QA_ANSWERS = 60


@dataclass(frozen=True)
class Judged:
    """An answer of `support`, or a sentence of `qa`."""

    id: str
    text: str
    is_wrong: bool
    is_doubted: bool
    is_unchecked: bool


def labelled(folder, name):
    file = folder / "claims" / ("support.jsonl" if name == "support" else "dev.jsonl")
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    if name == "support":
        return rows
    answers = [row for row in rows if row["task"] == "qa"]
    chosen = random.Random(0).sample(answers, QA_ANSWERS)
    return (
        chosen if name == "qa" else random.Random(1).sample([row for row in answers if row not in chosen], QA_ANSWERS)
    )


def judged(row, claims):
    if "sound" in row:
        doubted, unchecked = any(c.is_doubted for c in claims), any(c.verdict == "unchecked" for c in claims)
        return [Judged(row["id"], row["answer"], not row["sound"], doubted, unchecked)]

    def is_marked(claim):
        return any(span["start"] < claim.end and claim.start < span["end"] for span in row["unsupported"])

    return [Judged(row["id"], c.text, is_marked(c), c.is_doubted, c.verdict == "unchecked") for c in claims]


def score(items):
    """An unchecked claim counts against the verifier both ways: as not caught if wrong, and as flagged if right."""
    wrong, right = [each for each in items if each.is_wrong], [each for each in items if not each.is_wrong]
    caught, flagged = sum(each.is_doubted for each in wrong), sum(e.is_doubted or e.is_unchecked for e in right)
    return (caught, len(wrong)), (flagged, len(right))


async def measure(model, settings, rows):
    verifier = Verifier(model, settings.verify_model, settings.turn_seconds or model.profile.turn_seconds)
    at_once = asyncio.Semaphore(settings.concurrency if model.profile.parallel_requests else 1)

    async def one(row):
        sources = [Source(each.get("title", ""), "", each["text"], number=each["number"]) for each in row["sources"]]
        async with at_once:
            return judged(row, await verifier.verify(row["answer"], Grounds(row["question"], sources)))

    return [item for items in await asyncio.gather(*map(one, rows)) for item in items], verifier.usage


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", choices=["support", "qa", "unseen"])
    parser.add_argument("--out", type=Path, help="a folder for each answer's or sentence's result")
    arguments, settings = parser.parse_args(), load_settings()
    async with open_model(settings) as model:
        print("| Model | Set | Wrong caught | Right flagged | Unchecked | Seconds | Tokens |\n" + "|---" * 7 + "|")
        for name in arguments.sets:
            rows, started = labelled(Path(os.environ["FOOTNOTE_TEST_DATA"]), name), time.monotonic()
            items, usage = await measure(model, settings, rows)
            shares = [f"{count} of {total} ({count / total:.1%})" for count, total in score(items)]
            costs = [sum(each.is_unchecked for each in items), round(time.monotonic() - started), usage.tokens]
            print(
                "|", " | ".join(map(str, [settings.verify_model or model.name, name, *shares, *costs])), "|", flush=True
            )
            if arguments.out:
                lines = [json.dumps(vars(each), ensure_ascii=False) for each in items]
                (arguments.out / f"{name}.jsonl").write_text("\n".join(lines), encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main())
