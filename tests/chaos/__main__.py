"""`make chaos`. It fails if an answer is lost, doubled, out of order, wrongly labelled, or wrong in support."""

import argparse
import asyncio
import os
import shutil
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from agent_core.settings import Settings
from tests.chaos.run import run_chaos
from tests.standins.redis_server import HOW_TO_GET

parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
parser.add_argument("--questions", type=int, default=1000)
parser.add_argument("--seed", type=int, default=1)
options = parser.parse_args()
if not shutil.which("redis-server"):
    sys.exit(f"The chaos run {HOW_TO_GET}")
for variable in Settings.variables():
    os.environ.pop(variable, None)

folder, started = Path(tempfile.mkdtemp(prefix="footnote-chaos-")), time.monotonic()
print(
    f"Asking {options.questions:,} questions with seed {options.seed}. A thousand take about three minutes.", flush=True
)
report = asyncio.run(run_chaos(options.questions, options.seed, folder))
for name, count in [
    *sorted(report.faults.items()),
    ("seconds", round(time.monotonic() - started)),
    *asdict(report.verdict).items(),
]:
    print(f"{count:6,}  {name.replace('_', ' ')}")
if report.spoilt:
    print(*report.spoilt, f"The processes' logs are in {folder}", sep="\n")
else:
    shutil.rmtree(folder)
sys.exit(not report.verdict.kept_the_promise)
