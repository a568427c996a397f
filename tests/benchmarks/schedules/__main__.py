"""Are reminders and briefings set for the time that was meant?

    python -m tests.benchmarks.schedules [FILE] [--limit N] [--skip N] [--model-only]

Each wording is said in the terminal chat, to the model that the environment configures. labels.py describes the file.
A wording is right, or Footnote asked back or said that it set nothing, or it is wrong: something was set for another
time, or a request was taken for a question without a word. Where Footnote offers a reading to confirm, the line also
says what a `yes` then set.
"""

import argparse
import asyncio
import os
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch
from uuid import uuid4

from agent_core.conversation.refusals import RequestRefused
from agent_core.features.schedules import job as schedules
from agent_core.features.schedules.agent import CONFIRM, NOTHING_SET
from agent_core.features.schedules.clarification import NOT_YET
from agent_core.features.schedules.parser import Unplaced, read_request
from agent_core.features.schedules.records import BRIEFINGS
from agent_core.features.schedules.tools import SCHEDULE_TOOLS
from agent_core.settings import load_settings
from bots.cli.serve import serve
from bots.terminal import Screen, Terminal, talk
from tests.benchmarks.schedules.labels import NOW, WORDINGS, ZONE, due_times, read_wordings

OFFLINE = "wikipedia_search,wikipedia_read,web_search,read_page,weather,stock_quote"


class Stage(Terminal):
    """A terminal whose clock stands at `NOW`."""

    def start_afresh(self):
        self._thread = replace(self._thread, thread="", channel=uuid4().hex)

    def _message(self, text):
        return replace(super()._message(text), sent_at=NOW, author=replace(self._author, timezone=ZONE))

    @property
    def stored(self):
        return self._receiver._services.records.of(BRIEFINGS)

    async def say(self, text, right):
        """The reply, and the times that are then set."""
        await talk.once(text, self)
        found = await self.stored.read()
        return self.replies.answer, due_times([each.schedule for each in found.values()], right)


def needs_the_model(wording):
    try:
        read_request(wording["text"], ZONE, NOW)
    except RequestRefused as doubt:
        return isinstance(doubt, Unplaced)
    return False


def verdict_on(reply, due, wording):
    right = wording["right"]
    if due:
        return "right" if due == right else "wrong"
    if reply.failed and needs_the_model(wording):
        return "failed"
    is_by_code = not reply.buttons or any(getattr(step, "tool", "") in SCHEDULE_TOOLS for step in reply.trace)
    is_answered = not (is_by_code or reply.text.startswith(NOT_YET))
    if right == "question":
        return "right" if is_answered else "asked back"
    if is_answered and NOTHING_SET not in reply.notes:
        return "wrong"
    return "right" if right == "ask" else "asked back"


async def ask_all(wordings, terminal):
    counts, offers = Counter(), Counter()
    for wording in wordings:
        started, right = time.monotonic(), wording["right"]
        terminal.start_afresh()
        reply, due = await terminal.say(wording["text"], right)
        for answer in wording.get("then", ()):
            if reply.text.startswith(NOT_YET):
                reply, due = await terminal.say(answer, right)
        verdict = verdict_on(reply, due, wording)
        counts[verdict] += 1
        shown = " ".join([reply.text, *reply.notes]).replace("\n", " ")[:200]
        if reply.text.endswith(CONFIRM):
            _, confirmed = await terminal.say("yes", right)
            offers[confirmed == right] += 1
            shown += f" | yes sets {confirmed}"
        print(verdict, wording["text"], right, shown, f"{time.monotonic() - started:.0f} s", sep=" | ", flush=True)
        await terminal.stored.delete()
    print(f"Of {len(wordings)}: {counts['right']} right, {counts['asked back']} asked back, {counts['wrong']} wrong.")
    print(f"Of {offers.total()} readings offered for a yes, {offers[True]} were the labelled time.")
    if counts["failed"]:
        print(f"The model failed to answer {counts['failed']}.")


async def nothing_is_due(services, after, now):
    """`NOW` is long past, so what is set would be sent and removed before it could be read."""
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", nargs="?", default=WORDINGS)
    parser.add_argument("--limit", type=int)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--model-only", action="store_true", help="only the wordings that the grammar leaves to it")
    options = parser.parse_args()
    wordings = [each for each in read_wordings(options.file) if needs_the_model(each) or not options.model_only]
    with TemporaryDirectory() as scratch, patch.object(schedules, "enqueue_due", nothing_is_due):
        os.environ.update(FOOTNOTE_DATA_DIR=scratch, FOOTNOTE_DISABLED_TOOLS=OFFLINE, REDIS_URL="")
        os.environ.update(FOOTNOTE_DAILY_TOKENS="0", FOOTNOTE_DAILY_TOKENS_PER_PERSON="0")
        person = partial(ask_all, wordings[options.skip :][: options.limit])
        terminal = Stage(Screen(stderr=True), person, trace=True, withhold=True)
        asyncio.run(serve(load_settings(), [terminal], listen=[terminal.name], work=True))


if __name__ == "__main__":
    main()
