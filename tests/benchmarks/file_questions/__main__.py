"""Scores the model on questions about a short attached file, in the terminal chat.

The files are the readers' samples. The questions are model-labelled, and a few of them need a calculation. An answer is
right if it contains an expected one. Tune only on `tune`.
"""

import argparse
import asyncio
import json
import os
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from agent_core.evaluation.scoring import score
from agent_core.settings import load_settings
from bots.cli.serve import serve
from bots.terminal import Screen, Terminal, talk
from tests.standins import services

HERE = Path(__file__).parent
SAMPLES = HERE.parents[1] / "documents" / "samples"


async def ask_all(cases, terminal):
    right = 0
    for case in cases:
        started = time.monotonic()
        await terminal.enter(f"/attach {SAMPLES / case['file']}")
        await talk.once(case["question"], terminal)
        reply = terminal.replies.answer
        met = not reply.failed and score(reply.text, case["expected"]).contains
        right += met
        calls = [(step.tool, step.arguments) for step in reply.trace if step.kind == "action"]
        seen = {"right": met, "answer": reply.text, "calls": calls, "seconds": round(time.monotonic() - started)}
        print(json.dumps(case | seen, ensure_ascii=False), flush=True)
        await talk.once("reset", terminal)
    print(f"{right} of {len(cases)} right.", file=sys.stderr)


async def main(name):
    cases = [json.loads(line) for line in (HERE / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
    async with services.services() as web:
        with TemporaryDirectory() as scratch:
            os.environ.update(web.env, FOOTNOTE_DATA_DIR=scratch, FOOTNOTE_QUESTIONS_PER_MINUTE="0")
            terminal = Terminal(Screen(stderr=True), partial(ask_all, cases), trace=True, withhold=True)
            await serve(load_settings(), [terminal], listen=[terminal.name], work=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=("tune", "unseen"))
    asyncio.run(main(parser.parse_args().set))
