"""Learning from what a person says. It runs beside the answer, and reads nothing but that person's own words."""

import asyncio
import logging

from agent_core.conversation import Audience, Button, Message, Reply
from agent_core.features.feedback.judge import Judgement, judge
from agent_core.features.feedback.ratings import rate
from agent_core.features.feedback.remarks import may_be_preference, may_be_rating, statements
from agent_core.features.weather.thresholds import describe_threshold, feelings_in, nudge
from agent_core.models import Model, ModelError
from agent_core.runtime.lessons import Lesson, LessonRefused
from agent_core.runtime.records import Records
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.idempotency import is_first, was_erased_since
from agent_core.runtime.records.origins import rating_origin, record_uses
from agent_core.runtime.records.profiles import ADVICE, OFFERS, Profile, learn, save_comfort
from agent_core.runtime.replies.delivery import at_most_as_public, remark
from agent_core.runtime.services import Services
from agent_core.text.markdown import literal

log = logging.getLogger(__name__)

RETRY = "Try again."


async def learn_comfort(records: Records, message: Message, profile: Profile) -> str:
    """Apply "I was freezing" to the last advice, once, and say what was noted."""
    if not (feelings := feelings_in(message.text)):
        return ""
    given = records.of(ADVICE, message.person)
    if not (advice := await given.get("text")) or not (message.direct or message.thread.key in advice.threads):
        return ""
    comfort = profile.comfort
    for name, felt in feelings.items():
        comfort = nudge(comfort, name, felt, advice.conditions)
    if not (moved := [name for name in feelings if getattr(comfort, name) != getattr(profile.comfort, name)]):
        return ""
    await given.delete()
    await save_comfort(records, message.person, comfort)
    thresholds = " and ".join(describe_threshold(comfort, name, profile.preferences.units) for name in moved)
    return f"Noted: for you it is now {thresholds}."


def needs_judging(message: Message, *, after_answer: bool, complaining: bool) -> bool:
    text = message.text
    if message.scheduled or text == RETRY:
        return False
    return may_be_preference(text) or (after_answer and may_be_rating(text)) or (complaining and bool(statements(text)))


async def learn_from(services: Services, model: Model, message: Message, about: str, answered: asyncio.Event) -> None:
    """Judge a message as feedback on the turn `about`, and speak of it only once the message has its answer."""
    if not model.profile.parallel_requests:  # it does one thing at a time, so judging first would delay the answer
        await answered.wait()
    try:
        judgement, _ = await judge(model, message.text)
    except (ModelError, TimeoutError) as error:
        log.warning("Feedback could not be judged, so it counts as neither good nor bad. %s", getattr(error, "fix", ""))
        return
    if await was_erased_since(services.records, message):
        return
    replies = [await _take_lesson(services.records, message, judgement)]
    if judgement.good is not None and about and (kept := await find_answer(services.records, about)):
        await record_uses(services.records, about, [message.thread.key], [rating_origin(message)])
        replies.append(await rate(services, kept, message, "words", good=judgement.good))
    await answered.wait()
    for number, reply in enumerate(replies):
        if reply and await is_first(services.records, message.turn, f"learned {number}"):
            await remark(services, message, reply, at_most_as_public(message, Audience.ASIDE), f"learned {number}")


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
