"""Counts the tokens and money that a turn spends, enforces the daily caps, and records the turn in the statistics."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace

from agent_core.conversation import AnswerText, Message, Observation, Retraction, Usage
from agent_core.models import Completion, Model, ModelError, ModelProfile, Request, ToolSpec
from agent_core.models.prices import UNKNOWN_RATES, at_rates
from agent_core.models.token_estimates import estimate
from agent_core.runtime.admin_alerts import alert_admins
from agent_core.runtime.limits import Refusal, caps_on, report
from agent_core.runtime.records import DAY
from agent_core.runtime.records.counters import MONEY, Reservation
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.records.progress import Progress
from agent_core.runtime.records.totals import TALLIES, Totals
from agent_core.runtime.services import TERMINAL, Services
from agent_core.runtime.statistics.costs import Charge, in_nano
from agent_core.runtime.statistics.tally import Tally, day_of

EXPECTED_OUTPUT = Usage(output_tokens=1_000)
WAIT_SECONDS = 30  # for running calls to settle, when only their reservations stand in the way
POLL_SECONDS = 0.2


class CapReached(ModelError):
    """A daily cap is reached. This has been logged already."""


class MeteredModel:
    """A turn's `Model`, through which the agent, its sub-agents and any side task all call.

    A call reserves what it may cost, and starts only while the day's spend and all reservations are under every cap.
    """

    def __init__(self, model: Model, services: Services, message: Message) -> None:
        self.name = model.name
        self.charges: list[Charge] = []  # one for each call so far, however it ended
        self._model, self._services, self._message = model, services, message
        self._caps = [cap for cap in caps_on(services.settings, message) if cap.limit]
        self._settling: list[asyncio.Task[None]] = []

    @property
    def profile(self) -> ModelProfile:
        return self._model.profile

    def warm_up(self, system: str, tools: Sequence[ToolSpec]) -> None:
        self._model.warm_up(system, tools)

    async def stream(self, request: Request) -> AsyncGenerator[AnswerText | Retraction | Completion]:
        spent: list[Usage] = []

        def charge(model: str, usage: Usage) -> Usage:
            spent.append(usage := self._charged(model, usage))
            return usage

        def on_waste(model: str, usage: Usage) -> None:
            request.on_waste(model, charge(model, usage))

        reservation = await self._reserve(request.model or self.name, estimate(request) + EXPECTED_OUTPUT)
        try:
            async with aclosing(self._model.stream(replace(request, on_waste=on_waste))) as pieces:
                async for piece in pieces:
                    if isinstance(piece, Completion):
                        piece = replace(piece, usage=charge(piece.model, piece.usage))
                    yield piece
        finally:
            # In the background, so that neither a stop nor a slow store comes between a call and its count.
            self._settling.append(self._services.background.start(self._settle(reservation, spent)))

    async def settled(self) -> None:
        """Wait until the store has all that was spent so far."""
        if running := [task for task in self._settling if not task.done()]:
            await asyncio.wait(running)

    def _charged(self, model: str, usage: Usage) -> Usage:
        cost = self._services.prices.cost_of(model, usage)
        self.charges.append(Charge(model, usage.tokens, None if cost is None else in_nano(cost)))
        self._services.metrics.tokens.inc(usage.tokens)
        self._services.metrics.cost.inc(cost or 0)
        return replace(usage, cost=cost)

    def _amounts(self, usages: Sequence[Usage]) -> dict[str, int]:
        """What to add to each counter. Under a cap on money, a call with no known price is charged a high guess."""
        rates = UNKNOWN_RATES if self._services.settings.daily_spend else (0, 0)
        cost = sum(at_rates(rates, usage) if usage.cost is None else usage.cost for usage in usages)
        tokens = sum(usage.tokens for usage in usages)
        return {"all": tokens, self._message.account: tokens, MONEY: in_nano(cost)}

    async def _settle(self, reservation: Reservation, spent: Sequence[Usage]) -> None:
        sums = await reservation.settle({counter: amount for counter, amount in self._amounts(spent).items() if amount})
        alert_admins(self._services, sums.get(MONEY, 0))

    async def _reserve(self, model: str, usage: Usage) -> Reservation:
        if self._services.settings.daily_spend:
            usage = replace(usage, cost=self._services.prices.cost_of(model, usage))
        expected = self._amounts([usage])
        amounts = {cap.counter: expected[cap.counter] for cap in self._caps}
        give_up = time.monotonic() + WAIT_SECONDS
        await self.settled()
        while True:
            reservation = Reservation(self._services.records, amounts)
            if not amounts or not (refusal := await self._try(reservation)):
                return reservation
            if refusal.reason != "reserved" or time.monotonic() > give_up:
                self._services.metrics.refusals.labels(refusal.reason).inc()
                await report(self._services, refusal)
                raise CapReached(refusal.sentence)
            await asyncio.sleep(POLL_SECONDS * random.uniform(0.5, 1.5))

    async def _try(self, reservation: Reservation) -> Refusal | None:
        """Make a reservation, and return the refusal if a cap is in the way.

        The reservation is released unless the call may start, even if the turn is stopped meanwhile.
        """
        making, kept = asyncio.create_task(reservation.make()), False

        async def take_back() -> None:
            await making
            await reservation.settle({})

        try:
            balances = await asyncio.shield(making)
            refusals = [refusal for cap in self._caps if (refusal := cap.refusal(balances[cap.counter]))]
            kept = not refusals
            return min(refusals, key=lambda refusal: refusal.reason == "reserved", default=None)
        finally:
            if not kept:
                self._services.background.start(take_back())


class UsageRecorder:
    """Writes a turn's entry in the statistics, however the turn ends."""

    def __init__(self, services: Services, progress: Progress, meter: MeteredModel) -> None:
        self._services, self._message, self._meter = services, progress.message, meter
        self._again = progress.resumed  # if so, this entry replaces that of the earlier attempt
        self._started = time.monotonic()
        self._tally: Tally | None = None

    async def carry_over(self) -> None:
        """Add the charges of an earlier attempt, or of an edited question's earlier version, to this turn's."""
        message = self._message
        tallies = self._services.records.of(TALLIES, day_of(time.time()), message.thread.scope)
        if (self._again or message.edited_at) and (earlier := await tallies.get(message.turn)):
            self._meter.charges += earlier.charges

    async def count(self, model: str, name: str, results: Sequence[Observation], *, failed: bool) -> None:
        for result in results:
            self._services.metrics.tool_calls.labels(result.tool, "failed" if result.failed else "ok").inc()
        tools, seconds = tuple(sorted({result.tool for result in results})), round(time.monotonic() - self._started, 3)
        message = self._message
        self._tally = Tally(message.person, model, tools, seconds, 0, failed, channel=_channel_of(message), name=name)
        await self.update()

    async def update(self) -> None:
        """Store the entry with all that has been spent by now."""
        if self._tally and not await was_erased_since(self._services.records, self._message):
            charges = tuple(self._meter.charges)
            await self._store(replace(self._tally, tokens=sum(charge.tokens for charge in charges), charges=charges))
        await self._meter.settled()

    async def _store(self, tally: Tally) -> None:
        records, turn, scope = self._services.records, self._message.turn, self._message.thread.scope
        again, self._again, now = self._again, True, time.time()
        if again:  # the one before may have been before midnight
            await Totals(records, day_of(now - DAY), scope).withdraw(turn)
        totals = Totals(records, day_of(now), scope)
        await totals.count(turn, tally)
        if again:
            await totals.count_ratings(turn)


async def count_background_work(services: Services, message: Message, meter: MeteredModel, work: str) -> None:
    """Add what a job has spent to the statistics, as a tool named `work`. It does not count as a question."""
    if charges := tuple(meter.charges):
        tally = Tally(message.person, meter.name, (work,), 0, sum(each.tokens for each in charges), is_question=False)
        tally = replace(tally, charges=charges, channel=_channel_of(message), name=message.author.name)
        totals = Totals(services.records, day_of(now := time.time()), message.thread.scope)
        await totals.count(f"{work} {message.turn} {now}", tally)
    await meter.settled()


def _channel_of(message: Message) -> str:
    """Name the channel for the statistics. Direct messages are counted together, since their ids identify people."""
    if message.thread.platform == TERMINAL:
        return TERMINAL
    if message.direct:
        return "briefings" if message.kind.is_scheduled else "direct messages"
    return f"{message.thread.scope}:{message.thread.channel}"
