"""The limits and the fairness rules that the SQLite and Redis inboxes share."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from agent_core.conversation import Message

MESSAGE_LIFETIME = 30 * 86_400.0  # how long a message may wait, and how long a repeat of it is recognised
SEEN = "inbox:seen:"  # key prefix of the records that mark a message as seen
DERIVED = "derived:"  # key prefix of the records that are rebuilt from others, and so are not backed up
# "active:heard:" says until when Footnote listened. If it were restored, every later question would be answered again.
NOT_BACKED_UP = (DERIVED, "active:heard:")
EXPIRED = "Messages that waited 30 days for a worker were dropped unanswered: %d. Run `footnote run worker`."
TAKE_SECONDS = 0.4

MOST_IN_THREAD = 100
MOST_FROM_AUTHOR = 500
MOST_IN_ALL = 20_000

# A message is "crowded", and gets low priority, if this many from its author or its space (workspace or server) are
# already waiting. Only uncrowded messages count against a space, so one busy person does not delay their colleagues.
CROWD_FROM_AUTHOR = 3
CROWD_IN_SPACE = 100
CROWDED_SHARE = 5  # one in this many of a worker's turns is reserved for crowded messages


def queue_of(message: Message) -> str:
    """The key of the queue that a message joins, which is normally its thread's.

    Outside a thread, private questions are queued by asker, so that none waits for a colleague's.
    """
    return (message.thread if message.thread.thread else message.own_thread).key


def waits_for_disk(message: Message) -> bool:
    """Whether `put` must wait until the message is on disk.

    A scheduled message need not: no platform waits for its acknowledgement, and a power cut that lost it would also
    lose its "seen" record, so it would be queued again.
    """
    return not message.kind.is_scheduled


class QueueDraw(NamedTuple):
    """Take up to `most` threads from a lane's crowded or uncrowded queue."""

    lane: str
    crowded: bool
    most: int


def plan_draws(lanes: Sequence[str], limit: int, taken: int) -> list[QueueDraw]:
    """The order in which a worker draws up to `limit` threads, given that it has `taken` so many since it started.

    Crowded threads get their reserved share first, then uncrowded ones go, and crowded ones fill any room that is left.
    """
    share = (taken + limit) // CROWDED_SHARE - taken // CROWDED_SHARE
    shuffled = random.sample(lanes, len(lanes))
    rounds = [(True, share), (False, limit), (True, limit)]
    return [QueueDraw(lane, crowded, most) for crowded, most in rounds if most for lane in shuffled]
