"""Labelled wordings of reminders and briefings. Both files are model-labelled.

The grammar was tuned on wordings.jsonl. unseen.jsonl was written by a model that had not seen the code.

Each line is JSON, and is said at 10:00 on Wednesday 4 March 2026, in London:

    {"text": "remind me at three tomorrow to call Sam", "right": "2026-03-05 15:00"}
    {"text": "brief me on NVDA on Mondays at 9", "right": "2026-03-09 09:00, 2026-03-16 09:00, ..."}
    {"text": "remind me to call Sam", "then": ["tomorrow at 9"], "right": "2026-03-05 09:00"}

`right` gives the times at which something is due, with "..." if they go on. It is "ask" where nothing may be set, and
"question" for a message that is no request at all. `then` holds the answers to give if Footnote asks back.
"""

import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

WORDINGS = Path(__file__).with_name("wordings.jsonl")
ZONE = "Europe/London"
NOW = datetime(2026, 3, 4, 10, tzinfo=ZoneInfo(ZONE)).timestamp()


def read_wordings(path=WORDINGS):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8-sig").splitlines() if line.strip()]


def due_times(schedules, right):
    """When the schedules come due, written as `right` is, and with as many times."""
    count, moments = max(right.count(","), 1) if right.endswith("...") else right.count(",") + 1, []
    for schedule in schedules:
        moment = NOW
        for _ in range(1 if schedule.once else count):
            moments.append(moment := schedule.next_after(moment).timestamp())
    times = [f"{datetime.fromtimestamp(moment, ZoneInfo(ZONE)):%Y-%m-%d %H:%M}" for moment in sorted(moments)]
    return ", ".join(times if all(schedule.once for schedule in schedules) else [*times[:count], "..."])
