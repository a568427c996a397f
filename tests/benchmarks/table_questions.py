"""Scores the model on WikiTableQuestions, in the terminal chat.

    FOOTNOTE_TEST_DATA=… python -m tests.benchmarks.table_questions sql|text [--skip N] [--limit N]

`sql` attaches each table. `text` pastes it under the question, whole. The tools that reach the web are off in both.
An answer is right if it contains every expected answer. Tune only on the questions after the first 30.
WikiTableQuestions is by Pasupat and Liang (2015) and Wikipedia's contributors, under CC BY-SA 4.0.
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

DISABLED = "wikipedia_search,wikipedia_read,web_search,read_page,weather,stock_quote,convert_units"


async def ask_all(cases, way, tables, scratch, terminal):
    right = 0
    for case in cases:
        started, question, table = time.monotonic(), case["question"], (tables / case["table"]).read_text()
        if way == "sql":
            (scratch / "data.csv").write_text(table)
            await terminal.enter(f"/attach {scratch / 'data.csv'}")
        await talk.once(question if way == "sql" else f"{question}\n\n{table}", terminal)
        reply = terminal.replies.answer
        met = not reply.failed and all(score(reply.text, [answer]).contains for answer in case["answers"])
        right += met
        calls = [step.arguments for step in reply.trace if step.kind == "action"]
        seen = {"id": case["id"], "right": met, "answer": reply.text, "expected": case["answers"], "calls": calls}
        print(json.dumps(seen | {"seconds": round(time.monotonic() - started)}, ensure_ascii=False), flush=True)
        await talk.once("reset", terminal)
    print(f"{right} of {len(cases)} right with {way}.", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=("sql", "text"))
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--limit", type=int, default=30)
    options, tables = parser.parse_args(), Path(os.environ["FOOTNOTE_TEST_DATA"], "tables")
    cases = [json.loads(line) for line in (tables / "questions.jsonl").read_text().splitlines()]
    with TemporaryDirectory() as scratch:
        os.environ.update(
            FOOTNOTE_DATA_DIR=scratch, FOOTNOTE_DISABLED_TOOLS=DISABLED, FOOTNOTE_QUESTIONS_PER_MINUTE="0"
        )
        person = partial(ask_all, cases[options.skip :][: options.limit], options.way, tables, Path(scratch))
        terminal = Terminal(Screen(stderr=True), person, trace=True, withhold=True)
        asyncio.run(serve(load_settings(), [terminal], listen=[terminal.name], work=True))


if __name__ == "__main__":
    main()
