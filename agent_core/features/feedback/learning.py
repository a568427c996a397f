"""Learning ratings and lessons from a person's own words. It runs beside the answer."""

import logging
from dataclasses import replace

from agent_core.conversation import Action, Audience, Button, Message, Reply
from agent_core.features.feedback.judge import Judgement, judge
from agent_core.features.feedback.ratings import RETRY, rate, rating_origin
from agent_core.features.feedback.remarks import may_be_preference, may_be_rating
from agent_core.models import ModelError
from agent_core.runtime.command_parser import say
from agent_core.runtime.lessons import Lesson, LessonRefused
from agent_core.runtime.records import Records
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.idempotency import is_first, was_erased_since
from agent_core.runtime.records.kinds import DAY, Kind, erase_own
from agent_core.runtime.records.origins import record_uses
from agent_core.runtime.records.profiles import learn
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.replies.delivery import at_most_as_public, post_notice
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.text.clauses import statements
from agent_core.text.markdown import literal

log = logging.getLogger(__name__)


OFFERS = Kind("pending:{}:lesson", str, DAY, "A lesson that you were offered", erase_own)


def needs_judging(message: Message, *, after_answer: bool, complaining: bool) -> bool:
    text = message.text
    if message.kind.is_scheduled or text == RETRY:
        return False
    return may_be_preference(text) or (after_answer and may_be_rating(text)) or (complaining and bool(statements(text)))


async def learn_from(turn: Turn, message: Message, about: str) -> None:
    """Judge a message as feedback on the turn `about`. Any notice is posted only after the message's own answer."""
    services, model, answered = turn.services, turn.agent.model, turn.answered
    if not model.profile.parallel_requests:  # judging first would delay the answer
        await answered.wait()
    try:
        judgement, _ = await judge(model, message.text)
    except ModelError as error:
        log.warning("Feedback could not be judged, so it counts as neither good nor bad. %s", error.fix)
        return
    if await was_erased_since(services.records, message):
        return
    replies = [await _take_lesson(services.records, message, judgement)]
    if judgement.good is not None and about and (stored := await find_answer(services.records, about)):
        await record_uses(services.records, about, [message.thread.key], [rating_origin(message)])
        replies.append(await rate(services, stored, message, "words", good=judgement.good))
    await answered.wait()
    for number, reply in enumerate(replies):
        if reply and await is_first(services.records, message.turn, f"learned {number}"):
            await post_notice(services, message, reply, at_most_as_public(message, Audience.ASIDE), f"learned {number}")


async def _take_lesson(records: Records, message: Message, judgement: Judgement) -> Reply | None:
    if not judgement.lesson:
        return None
    # The model alone cannot make a lesson stick: the wording must state a preference too, or the person must agree.
    if judgement.stated and may_be_preference(message.text):
        try:
            return Reply(literal(await learn(records, message.person, judgement.lesson, message.version)))
        except LessonRefused as refusal:
            return Reply(str(refusal))
    await records.of(OFFERS, message.person).put({"text": judgement.lesson})
    offer = f"Shall I remember this about you: “{literal(judgement.lesson)}”? Say `keep` if so."
    return Reply(offer, buttons=(Button("keep", "Keep it", Lesson(judgement.lesson, 0).id),))


async def keep(turn: Turn, argument: str) -> Outcome | None:
    """Keep the lesson that was offered. A button's argument names it, since a newer one may have been offered."""
    records, person = turn.records, turn.message.person
    offered = await turn.progress.choose_once("offer", await records.of(OFFERS, person).get("text") or "")
    if not offered or argument not in ("", Lesson(offered, 0).id):
        return say("That offer has lapsed, or was for someone else.", Audience.ASIDE) if argument else None
    noted = await learn(records, person, offered)
    await records.of(OFFERS, person).delete()
    return say(literal(noted), Audience.ASIDE)


async def press_keep(services: Services, action: Action) -> Message:
    """Turn a press of the button into the `keep` command, which then goes through the inbox as usual."""
    return replace(action.origin, text=f"keep {action.value}")
