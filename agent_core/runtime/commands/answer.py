"""Commands about an answer that has been given."""

import time
from dataclasses import replace
from zoneinfo import ZoneInfo

from agent_core.access import AudienceGate
from agent_core.conversation import Action, Audience, Reply
from agent_core.features.feedback.policy import RETRY
from agent_core.features.feedback.ratings import rate
from agent_core.runtime.command_parser import FollowUp, Invocation, say
from agent_core.runtime.commands.why import explanation
from agent_core.runtime.records.answers import StoredAnswer, find_answer
from agent_core.runtime.records.idempotency import is_first
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.revisions import ERASED
from agent_core.runtime.records.threads import expect_complaint, thread_state
from agent_core.runtime.services import Services
from agent_core.runtime.team_sources import fetched_again
from agent_core.runtime.visibility import may_see_trace

NO_TRACE = "That answer drew on text that has since changed, or that not everyone here may read, so I cannot show more."


async def press(services: Services, action: Action) -> FollowUp:
    records, origin = services.records, action.origin
    if not (kept := await find_answer(records, action.value)):
        return Reply("I no longer have that answer.")
    if action.name != "retry":
        return await rate(services, kept, origin, "button", good=action.name == "good")
    if not await is_first(records, kept.message.turn, f"retried {origin.author.id}"):
        return None
    again = replace(origin, text=RETRY, mentioned=False, private=kept.message.private)
    await expect_complaint(records, again.own_thread, origin.author.id, action.value)
    return replace(again, sent_at=time.time())


async def ask_privately(services: Services, action: Action) -> FollowUp:
    """The offer's button asks the same question again, where the offer is."""
    origin = action.origin
    if not (kept := await find_answer(services.records, action.value)) or kept.message.author.id != origin.author.id:
        return Reply("I no longer have that question, so please ask it again here.")
    again = replace(origin, text=kept.message.text, private=not origin.direct)
    if origin.thread.space:
        return again
    # A direct message on Discord belongs to no server, but the question was about one.
    asked_in = kept.message.thread
    return replace(
        again, thread=replace(origin.thread, space=asked_in.space), offshoot=origin.thread, asked_in=asked_in
    )


async def why(invocation: Invocation, argument: str) -> Outcome:
    records, message = invocation.records, invocation.message
    turns = [(await thread_state(records, thread)).last_answer for thread in {message.thread, message.own_thread}]
    answers = [kept for turn in turns if turn and (kept := await find_answer(records, turn))]
    if not answers:
        return say("There is no answer here to explain yet.", Audience.ASIDE)
    kept = max(answers, key=lambda kept: kept.at)
    answer, theirs = kept.answer, kept.message.author.id == message.author.id
    if kept.personal and not theirs:
        return say("That answer drew on the asker's saved preferences, so only they can see its trace.", Audience.ASIDE)
    if answer.text == ERASED or not await may_see_trace(invocation.library, await invocation.readers(), kept):
        return say(NO_TRACE, Audience.ASIDE)
    kept, missing = await _with_team_messages(invocation, kept)
    bare = "That answer rests on no source." if kept.tools else "I answered without using a tool."
    notes = (f"I cannot show {missing} of its sources, which may be deleted or not for everyone here.",) * bool(missing)
    text = await explanation(kept) or bare * (not missing)
    reply = Reply(text, trace=kept.trace, sources=kept.answer.sources, cited=answer.cited, notes=notes)
    return Outcome(reply, Audience.PRIVATE if kept.personal else Audience.ASIDE, storable=not kept.restricted)


async def _with_team_messages(invocation: Invocation, kept: StoredAnswer) -> tuple[StoredAnswer, int]:
    """They are not stored, so each is fetched again through the gate. The count is of those that were not."""
    message, sources = invocation.message, kept.answer.sources
    if not any(source.team for source in sources):
        return kept, 0
    team = invocation.team if invocation.settings.team_messages else None
    gate = AudienceGate(team, message, private=message.is_private_reply) if team else None
    found = await fetched_again(sources, team, gate, ZoneInfo((await invocation.profile()).timezone))
    redacted = tuple(replace(source, text=invocation.settings.redact(source.text)) for source in found)
    return replace(kept, answer=replace(kept.answer, sources=redacted)), len(sources) - len(found)
