"""Takes up a finished turn again, to post or to change its stored answer."""

from dataclasses import replace

from agent_core.conversation import Answer, Button, Reply, TurnKind
from agent_core.features.support.handover import NEED_A_PERSON, SOLVED
from agent_core.runtime.records.answers import StoredAnswer
from agent_core.runtime.replies.answers import with_answer
from agent_core.runtime.replies.long_answers import fit_for_chat
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.store import Admission


async def take_up_again(services: Services, stored: StoredAnswer, kind: TurnKind) -> Admission:
    """Put a new version of the answer's question in the inbox, so that the work survives a crash.

    Like an edit, it takes over the answer's posts. The version is the same each time, so the inbox refuses a repeat.
    """
    version = stored.at + (1 if kind is TurnKind.DISPUTE else 0)
    message = replace(stored.message, text="", mentioned=False, kind=kind, edited_at=version)
    return await services.inbox.put(services.platform_of(message.thread).lane, message)


def as_reply(turn: Turn, answer: Answer) -> Reply:
    """A verified answer or a request for details, as the desk posts it."""
    ratings = (Button("good", "👍", turn.message.turn), Button("bad", "👎", turn.message.turn))
    buttons = (*ratings, SOLVED, NEED_A_PERSON) if answer.claims else (NEED_A_PERSON,)
    known = tuple(button for button in buttons if button.action in turn.services.registry.buttons)
    return fit_for_chat(with_answer(turn.agent, Reply(buttons=known), answer), turn.platform)
