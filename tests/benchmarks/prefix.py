"""How much of a thread's input a provider can take from its cache, which holds only what starts a request."""

import itertools
import json
import os

from tests.benchmarks import stacks
from tests.benchmarks.rig import rig
from tests.standins.loopback import until
from tests.standins.model import Use

TABLE = [("sales.csv", "text/csv", b"town,sold\nOslo,3\nBergen,4\n")]
# For each of ten turns: who speaks, whether they name Footnote, and what they attach.
ALONE = [("ann", turn == 0, ()) for turn in range(10)]
MIXED = [
    ("ann" if turn < 6 else ("bob", "ann")[turn % 2], turn in (0, 6, 8), TABLE if turn == 3 else [])
    for turn in range(10)
]


def script(asked):
    return stacks.ANSWER if asked.results else Use("calculate", expression="6 * 7")


async def repeated_share(turns):
    """Each request's longest start in common with an earlier one, in the providers' order: tools, then messages.

    The verifier's requests are input too.
    """
    async with rig("footnote", "slack", script, {"FOOTNOTE_QUESTIONS_PER_MINUTE": "0"}) as running:
        chat, thread = running.chat, None
        running.provider.requests.clear()
        for count, (user, named, files) in enumerate(turns, 1):
            say = chat.mention if named else chat.say
            question = await say(f"When does ferry {count} leave?", user=user, thread=thread, files=files)
            thread = question.thread
            await until(
                lambda thread=thread, count=count: sum("good" in p.buttons for p in chat.posts(thread)) == count
            )
            await running.until_checked(question)
        requests = [*running.provider.requests, *running.provider.checks]
        sent = [json.dumps([asked.body["tools"], asked.messages]) for asked in requests if asked.tools]
    repeated = [
        max(len(os.path.commonprefix([text, earlier])) for earlier in sent[:place])  # noqa: RUF071
        for place, text in itertools.islice(enumerate(sent), 1, None)
    ]
    return sum(repeated) / sum(map(len, sent))
