"""How schedules change a turn: one that may ask for a schedule, and one that a schedule began."""

import logging
import time
from collections.abc import AsyncGenerator, Sequence
from dataclasses import replace

from agent_core.access.permissions import may_post_in
from agent_core.conversation import (
    Answer,
    Audience,
    Message,
    PlatformError,
    Reply,
    Step,
    ToolCall,
    TurnKind,
)
from agent_core.conversation.platform import ReplyHistory
from agent_core.features.schedules.agent import SchedulingAgent
from agent_core.features.schedules.commands import unlisted_request
from agent_core.features.schedules.scheduler import Scheduler
from agent_core.features.schedules.tools import SCHEDULE_TOOLS
from agent_core.runtime.command_parser import say
from agent_core.runtime.context import TurnContext
from agent_core.runtime.records.memory import MEMORY
from agent_core.runtime.records.origins import record_uses
from agent_core.runtime.records.progress import ANSWER, Outcome
from agent_core.runtime.records.threads import EVERYONE, update_thread
from agent_core.runtime.services import Services
from agent_core.runtime.turn_policy import AgentRun, TurnPolicy
from agent_core.text.markdown import literal

log = logging.getLogger(__name__)

LATE_SECONDS = 600


class RequestPolicy(TurnPolicy):
    """For a message that someone has just sent. Patterns read a request first, and then the model."""

    async def intercept(self) -> Outcome | None:
        turn, message = self.turn, self.turn.message
        outcome = None if turn.command and turn.command.spec.run else await unlisted_request(turn)
        if message.edited_at and (outcome or message.kind is not TurnKind.QUESTION):
            await Scheduler(turn.services, message).withdraw_earlier_version()
        return outcome

    def steps(self, context: TurnContext, run: AgentRun) -> AsyncGenerator[Step] | None:
        return SchedulingAgent(self.turn, context).steps(run) if context.message.kind is TurnKind.QUESTION else None

    async def review(self, context: TurnContext, answer: Answer) -> None:
        if any(isinstance(step, ToolCall) and step.tool in SCHEDULE_TOOLS for step in self.turn.draft.trace):
            context.may_offer_private_answer = False  # asking again would set it a second time


class DuePolicy(TurnPolicy):
    """For a briefing or a reminder that has come due."""

    async def intercept(self) -> Outcome | None:
        message, team = self.turn.message, self.turn.team
        # Its owner must still be allowed to post where it goes.
        if not message.direct and not (team and await may_post_in(team, message.author.id, message.thread)):
            return Outcome(_not_posted(message), Audience.DIRECT)
        return _reminder(message) if message.kind is TurnKind.REMINDER else None

    async def prepare(self, context: TurnContext) -> None:
        context.question = replace(context.question, text=f"Brief me on this: {context.message.text}")

    async def finish(self, context: TurnContext, outcome: Outcome) -> Outcome:
        message = self.turn.message
        whose = "Your" if message.direct else f"{message.author.name or 'A colleague'}'s"
        return outcome.with_note(f"{whose} briefing on “{message.text}”")

    async def after_delivery(self, outcome: Outcome, *, shown: bool) -> None:
        turn, message = self.turn, self.turn.message
        if outcome.audience is Audience.DIRECT:  # a refusal, which went to its owner
            return
        if shown:
            await _open_to_replies(turn.services, message, turn.progress.receipt(ANSWER)[0])
        elif not message.direct:
            await turn.delivery.show(_not_posted(message), Audience.DIRECT, "owner")


def _not_posted(message: Message) -> Reply:
    text = (
        f"I did not post “{literal(message.text)}”, as I could not make sure that you and I may both post in its "
        "channel. `briefings` lists what you have set."
    )
    return Reply(text, failed=True)


def _reminder(message: Message) -> Outcome:
    sender = f" from {literal(message.author.name)}" if message.author.name and not message.direct else ""
    outcome = say(f"Reminder{sender}: {literal(message.text) or 'the time that you set has come'}")
    if time.time() > message.sent_at + LATE_SECONDS:
        return outcome.with_note("This is late, as I was not running when it was due.")
    return outcome


async def _open_to_replies(services: Services, message: Message, posts: Sequence[str]) -> None:
    """Copy a briefing into the memory of the threads under it, so that people can follow up as on any answer."""
    records, platform = services.records, services.platform_of(message.thread)
    remembered = await records.of(MEMORY, message.thread.key).get(message.turn)
    if not (remembered and isinstance(platform, ReplyHistory)):
        return
    try:
        threads = await platform.threads_under(message, posts)
    except PlatformError as error:
        log.warning("Replies to a briefing will not go on from it: %s", error)
        return
    await record_uses(records, message.turn, [thread.key for thread in threads], remembered.origins)
    for thread in threads:
        await records.of(MEMORY, thread.key).put({message.turn: remembered})
        await update_thread(records, thread, last_answer=message.turn)
        if not message.direct:
            await update_thread(
                records,
                thread,
                follows=EVERYONE,
                since=min(message.sent_at, remembered.kept_at),
                starter=message.author.id,
                company=True,
            )
