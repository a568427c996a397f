"""Runs one turn from start to finish: a command, a refusal or an answer, then its delivery and its check.

Progress is stored on the way, so a turn that is run again after a crash carries on where it was.
"""

import asyncio
import logging
import time
from contextlib import nullcontext

from agent_core.conversation import Audience, Reply, TurnLost
from agent_core.conversation.refusals import RequestRefused
from agent_core.runtime.answer import Answerer
from agent_core.runtime.command_parser import Command
from agent_core.runtime.commands.remove_answer import delete_answer
from agent_core.runtime.events import CommandRan, QuestionDeleted
from agent_core.runtime.home_servers import stranger_refusal
from agent_core.runtime.last_attempt import LastAttempts
from agent_core.runtime.late_check import check_shown, left_unchecked
from agent_core.runtime.lease import Lease
from agent_core.runtime.limits import Refusal, allow_list_refusal, daily_cap_refusal, refusal_of, should_notify
from agent_core.runtime.records.answers import find_answer, find_posted_reply
from agent_core.runtime.records.erasure import erase_turn
from agent_core.runtime.records.progress import ANSWER, SILENCE, Outcome
from agent_core.runtime.replies.delivery import at_most_as_public
from agent_core.runtime.turn import Turn

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
GAVE_UP = "Sorry, I was cut off three times while answering this, so I have given up on it."
GAVE_UP_ON_COMMAND = "Sorry, I was cut off three times while doing this, so it may be done only in part or not at all."
BROKE = "Sorry, something went wrong inside Footnote, so please try again."
SIDE_TASK_SECONDS = 1  # how long the thread's next turn waits for side tasks, so that it can use what they store


class TurnRunner:
    def __init__(self, turn: Turn, lease: Lease) -> None:
        self._turn, self._services, self._message = turn, turn.services, turn.message
        self._progress, self._delivery = turn.progress, turn.delivery
        self._lease, self._answerer = lease, Answerer(turn, lease)

    async def run(self, last_attempts: LastAttempts) -> None:
        """Raises `TurnLost`."""
        turn, progress, started = self._turn, self._progress, time.monotonic()
        attempts = progress.attempts
        if progress.done or attempts > 2 * MOST_ATTEMPTS:  # the latter: not even an apology gets through
            return
        if progress.superseded or self._message.deleted:
            await self._withdraw()
            return
        runs_alone = attempts == MOST_ATTEMPTS - 1 and not self._message.kind.is_long_running
        try:
            async with last_attempts.taken(progress.is_awaiting) if runs_alone else nullcontext():
                await progress.begin()
                outcome = await self._outcome(attempts)
            shown = await self._deliver(outcome)
            waited = time.monotonic() - started
            turn.answered.set()
            if shown and outcome.awaits_check:
                outcome = await self._check(outcome, attempts)
        finally:
            turn.answered.set()
            await self._delivery.close()
        await progress.finish()
        self._report(outcome.reply, waited, shown=shown)
        if turn.side_tasks:
            # A model that serves one request at a time would make the next turn wait anyway.
            seconds = SIDE_TASK_SECONDS if turn.agent.model.profile.parallel_requests else None
            await asyncio.wait(turn.side_tasks, timeout=seconds)

    async def _withdraw(self) -> None:
        """End the turn of an edited or deleted question. An answer finished before the deletion stays in the chat."""
        records, message = self._services.records, self._message
        if message.deleted:
            shown = await find_posted_reply(records, message.turn)
            if shown and shown.at > message.edited_at:
                await delete_answer(records, self._turn.platform, message)
            await erase_turn(records, message)
            await self._services.emit(QuestionDeleted(message))
        await self._progress.finish()

    async def _outcome(self, earlier_attempts: int) -> Outcome:
        """What to show. It is stored first, so that a failed post never runs the model again."""
        stored, (posts, _) = self._progress.outcome(), self._progress.receipt(ANSWER)
        is_on_screen = stored and posts and (stored.awaits_check or stored.reply.amends)  # no apology may replace it
        if stored and (earlier_attempts <= MOST_ATTEMPTS or is_on_screen):
            return stored
        if earlier_attempts >= MOST_ATTEMPTS:
            log.error("Giving up on a turn whose worker died or froze %d times.", earlier_attempts)
            return await self._answerer.failure(GAVE_UP_ON_COMMAND if self._turn.command else GAVE_UP)
        if self._services.settings.log_text:
            log.info("Asked: %s", self._message.text)
        try:
            outcome = await self._without_model() or await self._answerer.run()
            await self._progress.save_outcome(outcome)
        except TurnLost:
            raise
        except Exception:
            log.exception("A turn failed. This is a fault in Footnote: please report it with this traceback.")
            return await self._answerer.failure(BROKE)
        return outcome

    async def _check(self, outcome: Outcome, earlier_attempts: int) -> Outcome:
        """Verify an answer that has been shown, and edit it in place."""
        await self._progress.record_posts()
        if earlier_attempts >= MOST_ATTEMPTS:
            checked = left_unchecked(outcome)
        else:
            checked = await check_shown(self._turn, self._lease, outcome, self._answerer.shown)
        await self._progress.save_outcome(checked)
        await self._deliver(checked)
        return checked

    async def _without_model(self) -> Outcome | None:
        """Return a refusal, a command's reply or a feature's own reply, or None if the model must answer.

        The limits are checked again here, since they may have changed while the message waited.
        """
        services, message, command = self._services, self._message, self._turn.command
        if refusal := await stranger_refusal(services, message):
            is_told = not message.kind.is_unprompted and await should_notify(services, message, refusal)
            return self._refused(refusal) if is_told else SILENCE
        if command and (outcome := await self._run_command(command)):
            await services.emit(CommandRan(message))
            return outcome
        if refusal := allow_list_refusal(services, message):
            return self._refused(refusal)
        for policy in self._turn.policies:
            if outcome := await policy.intercept():
                return outcome
        if message.kind.is_unprompted:  # the daily caps stop only its model calls, since it may manage without them
            if (refusal := await refusal_of(services, message, costs_tokens=False)) is None:
                return None
            await should_notify(services, message, refusal)
            return await self._answerer.failure(refusal.sentence)
        refusal = await daily_cap_refusal(services, message)
        return self._refused(refusal) if refusal else None

    async def _run_command(self, command: Command) -> Outcome | None:
        """Run a command. Returns None if the message turns out to be a question."""
        try:
            return await command.spec.run(self._turn, command.argument) if command.spec.run else None
        except RequestRefused as refusal:
            return Outcome(Reply(str(refusal), failed=True), refusal.audience)

    def _refused(self, refusal: Refusal) -> Outcome:
        """Return the outcome for a refusal. A channel sees one only if someone there has just asked."""
        kind = self._message.kind
        if kind.is_unprompted:
            return SILENCE
        return Outcome(Reply(refusal.sentence, failed=True), Audience.DIRECT if kind.is_scheduled else Audience.THREAD)

    async def _deliver(self, outcome: Outcome) -> bool:
        """Show the outcome, and return whether the main reply arrived."""
        with self._services.telemetry.stage("delivery"):
            shown = outcome == SILENCE or await self._show(outcome)
            for policy in self._turn.policies:
                await policy.after_delivery(outcome, shown=shown)
        if outcome.private_trace:
            trace = Reply("Only you see this trace, as it drew on your preferences.", trace=outcome.private_trace)
            await self._delivery.show(trace, Audience.PRIVATE, "trace")
        if outcome.offer and shown:
            await self._delivery.show(outcome.offer, Audience.PRIVATE, "offer")
        return shown

    async def _show(self, outcome: Outcome) -> bool:
        message, delivery = self._message, self._delivery
        if outcome.audience is Audience.DIRECT and not message.is_private_reply:  # it is not the thread's answer
            return await delivery.show(outcome.reply, Audience.DIRECT, "owner")
        if message.edited_at and outcome.reply.failed and await find_answer(self._services.records, message.turn):
            # The answer to the earlier version stays.
            return await delivery.show(outcome.reply, at_most_as_public(message, Audience.ASIDE), "apology")
        return await delivery.show(outcome.reply, at_most_as_public(message, outcome.audience))

    def _report(self, reply: Reply, seconds: float, *, shown: bool) -> None:
        metrics, platform = self._services.metrics, self._message.thread.platform
        if not shown:
            ending = "undelivered"
        elif reply.failed or self._turn.has_failed:
            ending = "failed"
        else:
            ending = "silent" if reply == SILENCE.reply else "answered"
        metrics.turns.labels(platform, ending).inc()
        metrics.seconds.observe(seconds)
        self._services.telemetry.ended(ending)
        log.info("Turn %s on %s in %.1f s, %d tokens.", ending, platform, seconds, reply.usage.tokens)
