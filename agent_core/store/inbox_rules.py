"""What both inboxes agree on: their limits, and who goes first."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from agent_core.conversation import Message

MESSAGE_LIFETIME = 30 * 86_400.0  # how long a message may wait, and how long a repeat of it is recognised
SEEN = "inbox:seen:"  # with a message's key, the record that tells a repeat
DERIVED = "derived:"  # begins the key of a record that is rebuilt from others, and so is in no backup
# Nor does a backup say until when Footnote listened, or restoring it would have all later questions answered again.
NOT_BACKED_UP = (DERIVED, "active:heard:")
EXPIRED = "Messages that waited 30 days for a worker were dropped unanswered: %d. Run `footnote run worker`."
TAKE_SECONDS = 0.4

MOST_IN_THREAD = 100
MOST_FROM_AUTHOR = 500
MOST_IN_ALL = 20_000

# A message is crowded if this many are already waiting. Only uncrowded ones count against a space,
# or else one busy person would push their colleagues back too.
CROWD_FROM_AUTHOR = 3
CROWD_IN_SPACE = 100
CROWDED_SHARE = 5  # one place in so many is kept for crowded messages


def queue_of(message: Message) -> str:
    """Where it waits its turn. Private questions in a channel share no thread, so none waits for a colleague's."""
    return (message.thread if message.thread.thread else message.own_thread).key


def waits_for_disk(message: Message) -> bool:
    """Nobody acknowledges a scheduled message. A power cut that lost it would also lose the note that it was sent."""
    return not message.scheduled


class QueueDraw(NamedTuple):
    """Take up to `most` threads from one of a lane's two queues."""

    lane: str
    crowded: bool
    most: int


def plan_draws(lanes: Sequence[str], limit: int, taken: int) -> list[QueueDraw]:
    """How a worker that has `taken` threads so far fills `limit` places. No place stays empty while a thread waits."""
    share = (taken + limit) // CROWDED_SHARE - taken // CROWDED_SHARE
    shuffled = random.sample(lanes, len(lanes))
    rounds = [(True, share), (False, limit), (True, limit)]
    return [QueueDraw(lane, crowded, most) for crowded, most in rounds if most for lane in shuffled]
