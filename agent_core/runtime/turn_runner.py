"""One turn, from taking a message to the last thing shown. Run again after a crash, it carries on where it was."""

import asyncio
import logging
import time
from contextlib import nullcontext
from functools import partial

from agent_core.agent import Agent
from agent_core.conversation import Audience, Message, Reply, TurnLost
from agent_core.features.research.command import topic_of
from agent_core.features.research.policy import Researching
from agent_core.features.schedules.policy import barred, open_to_replies, reminding, unposted
from agent_core.features.support.policy import Supporting
from agent_core.runtime.answer import Answering
from agent_core.runtime.commands import Invocation, Outcome, run_command
from agent_core.runtime.commands.remove_answer import take_down
from agent_core.runtime.home_servers import stranger_refusal
from agent_core.runtime.last_attempt import LastAttempts
from agent_core.runtime.lease import Lease
from agent_core.runtime.limits import allow_list_refusal, daily_cap_refusal, should_tell
from agent_core.runtime.records.answers import find_answer, find_shown
from agent_core.runtime.records.progress import ANSWER, SILENCE, Progress
from agent_core.runtime.records.retracting import retract
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.replies.delivery import Delivery, at_most_as_public
from agent_core.runtime.reply_policy import names_footnote, others_are_present
from agent_core.runtime.services import Services
from agent_core.runtime.toolset import abilities

log = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
GAVE_UP = "Sorry, I was cut off three times while answering this, so I have given up on it."
BROKE = "Sorry, something went wrong inside Footnote, so please try again."
LEARNING_SECONDS = 1  # how long a thread's next turn waits, so that it can know a lesson from this one


class Turn:
    def __init__(self, services: Services, agent: Agent, progress: Progress, lease: Lease) -> None:
        self._services = services
        self._platform = services.platform_of(progress.message.thread)
        self._agent = agent
        self._progress = progress
        self._lease = lease
        self._delivery = Delivery(self._platform, progress)
        self._answered = asyncio.Event()
        self._answering: Answering | None = None

    async def run(self, last_chance: LastAttempts) -> None:
        """Raises `TurnLost`."""
        progress, started = self._progress, time.monotonic()
        attempts = progress.attempts
        if progress.done or attempts > 2 * MOST_ATTEMPTS:  # the latter: not even an apology gets through
            return
        if progress.superseded or progress.message.deleted:
            await self._withdraw()
            return
        alone = attempts == MOST_ATTEMPTS - 1 and not topic_of(progress.message)
        try:
            async with last_chance.taken(progress.is_awaiting) if alone else nullcontext():
                await progress.begin()
                outcome = await self._outcome(attempts)
            with self._services.telemetry.stage("delivery"):
                shown = outcome == SILENCE or await self._show(outcome)
            if outcome.private_trace:
                trace = Reply("Only you see this trace, as it drew on your preferences.", trace=outcome.private_trace)
                await self._delivery.show(trace, Audience.PRIVATE, "trace")
            if outcome.offer and shown:
                await self._delivery.show(outcome.offer, Audience.PRIVATE, "offer")
        finally:
            self._answered.set()
            await self._delivery.close()
        await progress.finish()
        self._report(outcome.reply, time.monotonic() - started, shown=shown)
        if self._answering and (learning := self._answering.learning):
            await asyncio.wait(
                [learning], timeout=LEARNING_SECONDS if self._agent.model.profile.parallel_requests else None
            )

    async def _show(self, outcome: Outcome) -> bool:
        message, delivery = self._progress.message, self._delivery
        if message.to_channel and outcome.audience is Audience.DIRECT:
            return await delivery.show(outcome.reply, Audience.DIRECT, "owner")
        if message.edited_at and outcome.reply.failed and await find_answer(self._services.records, message.turn):
            return await delivery.show(
                outcome.reply, at_most_as_public(message, Audience.ASIDE), "apology"
            )  # that one stays
        shown = await delivery.show(outcome.reply, at_most_as_public(message, outcome.audience))
        if shown and message.scheduled:
            await open_to_replies(self._services, message, self._progress.receipt(ANSWER)[0])
        elif message.to_channel:
            await self._show(unposted(message))
        return shown

    async def _withdraw(self) -> None:
        """The question was edited or deleted. An answer that was finished before a deletion stays in the chat."""
        records, message = self._services.records, self._progress.message
        if message.deleted:
            shown = await find_shown(records, message.turn)
            if shown and shown.at > message.edited_at:
                await take_down(records, self._platform, message)
            await retract(records, message)
            await self._services.file_cache.sweep(records)
        await self._progress.finish()

    async def _outcome(self, earlier_attempts: int) -> Outcome:
        """What to show. It is stored first, so that a failed post never runs the model again."""
        services, progress = self._services, self._progress
        if (stored := progress.outcome()) and earlier_attempts <= MOST_ATTEMPTS:
            return stored
        if earlier_attempts >= MOST_ATTEMPTS:
            log.error("Giving up on a turn whose worker died or froze %d times.", earlier_attempts)
            return await (await self._answerer()).failure(GAVE_UP)
        if services.settings.log_text:
            log.info("Asked: %s", progress.message.text)
        try:
            outcome = await self._turned_away() or await run_command(self._invocation()) or await self._without_model()
            outcome = outcome or await (await self._answerer()).run(self._lease)
            await progress.save_outcome(outcome)
        except TurnLost:
            raise
        except Exception:
            log.exception("A turn failed. This is a fault in Footnote: please report it with this traceback.")
            return await (await self._answerer()).failure(BROKE)
        return outcome

    async def _answerer(self) -> Answering:
        if not self._answering:
            way = await _way_to_answer(self._services, self._progress.message)
            self._answering = way(self._services, self._agent, self._progress, self._delivery, self._answered)
        return self._answering

    def _invocation(self) -> Invocation:
        services, message = self._services, self._progress.message
        return Invocation(
            message, self._progress, services.records, services.settings, self._platform, services.inbox,
            services.channel_of(message.thread), services.library, partial(abilities, services, message),
            partial(services.readers_of, message),
        )  # fmt: skip

    async def _turned_away(self) -> Outcome | None:
        """A stranger gets one sentence a day, and nothing that anyone would have to pay for."""
        services, message = self._services, self._progress.message
        if not (refusal := await stranger_refusal(services, message)):
            return None
        if message.support or not await should_tell(services, message, refusal):
            return SILENCE
        return Outcome(Reply(refusal.sentence, failed=True), Audience.DIRECT if message.to_channel else Audience.THREAD)

    async def _without_model(self) -> Outcome | None:
        """A list or a right may have changed, or a cap been reached, while the question waited."""
        services, message = self._services, self._progress.message
        refusal = allow_list_refusal(services.settings, message)
        if not refusal and (outcome := await barred(services, message) or reminding(message)):
            return outcome
        if not (refusal := refusal or await daily_cap_refusal(services, message)):
            return None
        audience = Audience.DIRECT if message.to_channel else Audience.THREAD
        return SILENCE if message.support else Outcome(Reply(refusal.sentence, failed=True), audience)

    def _report(self, reply: Reply, seconds: float, *, shown: bool) -> None:
        metrics, platform = self._services.metrics, self._progress.message.thread.platform
        ending = "failed" if reply.failed else "silent" if reply == SILENCE.reply else "answered"
        ending = ending if shown else "undelivered"
        metrics.turns.labels(platform, ending).inc()
        metrics.seconds.observe(seconds)
        self._services.telemetry.ended(ending)
        log.info("Turn %s on %s in %.1f s, %d tokens.", ending, platform, seconds, reply.usage.tokens)


async def _way_to_answer(services: Services, message: Message) -> type[Answering]:
    """Among others, "Research team meets at 3" asks for nothing unless it names Footnote."""
    if topic_of(message) and (
        names_footnote(message) or not others_are_present(message, await thread_state(services.records, message.thread))
    ):
        return Researching
    is_open = not (message.is_private_reply or message.scheduled)
    return Supporting if message.support or (is_open and services.channel_of(message.thread).support) else Answering
