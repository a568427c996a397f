"""Runs `footnote eval` on HotpotQA, with its corpus served as Wikipedia.

    FOOTNOTE_TEST_DATA=… python -m tests.benchmarks.hotpotqa [--skip N] [--limit N] [--out FOLDER] [--fresh] [--json]

The options are those of `footnote eval`, and so is the model. Every tool's service is a loopback stand-in.
HotpotQA is by Yang et al. (2018) and Wikipedia's contributors, under CC BY-SA 4.0.
"""

import asyncio
import os
import sys
from pathlib import Path

from tests.standins.services import services
from tests.standins.wikipedia import read_corpus

# `read_page` opens real addresses, so no stand-in can serve it. The corpus has no other pages for `web_search` to find.
DISABLED = "read_page,web_search"


async def run(folder, options, env=os.environ):
    """Returns the command's exit status."""
    async with services(read_corpus(folder / "corpus.jsonl")) as world:
        disabled = f"{DISABLED},{env.get('FOOTNOTE_DISABLED_TOOLS', '')}"
        command = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "bots.cli", "eval", folder / "questions.jsonl", *options),
            env={**env, **world.env, "FOOTNOTE_DISABLED_TOOLS": disabled},
        )
        return await command.wait()


if __name__ == "__main__":
    if not (data := os.environ.get("FOOTNOTE_TEST_DATA")):
        sys.exit("Set FOOTNOTE_TEST_DATA to the folder that holds hotpotqa/questions.jsonl and hotpotqa/corpus.jsonl.")
    sys.exit(asyncio.run(run(Path(data) / "hotpotqa", sys.argv[1:])))
