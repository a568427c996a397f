"""Taking turns from the inbox, keeping hold of them while they run, and handing them back at shutdown."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agent_core.agent import Agent
from agent_core.conversation import Message, TurnLost
from agent_core.offload import asker
from agent_core.runtime.last_attempt import LastAttempts
from agent_core.runtime.lease import Lease
from agent_core.runtime.metrics import turn_id
from agent_core.runtime.records.progress import PROGRESS, STOPS, Progress
from agent_core.runtime.services import Services
from agent_core.runtime.toolset import channel_agent, check_channel_tools
from agent_core.runtime.turn import Turn
from agent_core.runtime.turn_runner import TurnRunner
from agent_core.store import Ticket
from agent_core.store.retry import RetryingStore

log = logging.getLogger(__name__)

SAFE_SHARE = 0.7  # the share of a lease in which writes may start; the rest gives them time to arrive
# A burst is taken a little at a time. Otherwise all its turns would go through each step together and end together, and
# no other worker would get a share.
TAKEN_AT_ONCE = 12
STOP_POLL_SECONDS = 0.25
COUNT_SECONDS = 15
HAND_BACK_SECONDS = 3


class Worker:
    def __init__(self, services: Services, agent: Agent) -> None:
        self._store = RetryingStore(services.store)
        self._services = replace(services, store=self._store, model=agent.model)
        self._agent = agent
        channels = self._services.channels
        check_channel_tools(channels, agent.tools, services.registry, services.settings)
        self._channel_agents = {id: channel_agent(agent, rules) for id, rules in channels.items()}
        self._running: dict[Lease, asyncio.Task[None]] = {}
        self._long_running: set[Lease] = set()  # these do not count towards FOOTNOTE_CONCURRENCY
        self._last_attempts = LastAttempts()
        self._room = asyncio.Event()
        for price in self._services.prices.unknown:  # looked up now, since that is too slow for a turn
            log.log(logging.WARNING if services.settings.daily_spend else logging.INFO, "%s", price.warning)
        services.metrics.running.set_function(lambda: len(self._running))

    async def run(self, stopping: asyncio.Event, *, one_shot: bool = False) -> None:
        """Work until `stopping` is set, then drain. `one_shot` is as in `Job.in_one_shot`."""
        async with asyncio.TaskGroup() as group:
            intake = [group.create_task(self._take_turns())]
            for job in (job for feature in self._services.features for job in feature.jobs()):
                if job.in_one_shot or not one_shot:
                    intake.append(group.create_task(self._store.retry(job.run)))
            upkeep = [group.create_task(job()) for job in (self._keep_leases, self._watch_stops, self._count_waiting)]
            try:
                await stopping.wait()
                for task in intake:
                    task.cancel()
                await self._drain(self._services.settings.drain_seconds)
            finally:
                for task in [*intake, *upkeep, *self._running.values()]:
                    task.cancel()
                await self._drain(HAND_BACK_SECONDS)
                self._services.library.close()

    async def _take_turns(self) -> None:
        services = self._services
        lanes = [platform.lane for platform in services.platforms.values()]
        while True:
            while (room := services.settings.concurrency - len(self._running) + len(self._long_running)) <= 0:
                self._room.clear()
                await self._room.wait()
            safe_until = self._safe_until()
            for ticket in await self._store.retry(partial(services.inbox.take, lanes, min(room, TAKEN_AT_ONCE))):
                lease = Lease(ticket, safe_until, lambda lease: self._renew([lease]))
                self._running[lease] = asyncio.create_task(self._run_turn(lease))
            await asyncio.sleep(0)  # `take` need not yield, and the turns that have begun go first

    async def _run_turn(self, lease: Lease) -> None:
        services, ticket, message = self._services, lease.ticket, lease.ticket.message
        turn_id.set(message.turn[:12])
        asker.set(message.account)
        try:
            message = await self._classify(message)
            if message.kind.is_long_running:
                self._long_running.add(lease)
                self._room.set()
            fields = await services.records.of(PROGRESS, message.turn).read()
            progress = Progress(services.records, message, fields, lease.confirm)
            if progress.resumed:
                self._drop_earlier_runs(ticket)
            agent = self._channel_agents.get(message.thread.channel, self._agent)
            try:
                with (
                    services.telemetry.turn(message, resumed=progress.resumed),
                    Turn(services, agent, progress) as turn,
                ):
                    await TurnRunner(turn, lease).run(self._last_attempts)
            except asyncio.CancelledError:
                await progress.hand_back()
                await services.inbox.release(ticket)
                log.info("Handed back an unfinished turn.")
                raise
            await self._store.retry(lambda: services.inbox.finish(ticket))
        except TurnLost:
            log.warning("This worker was silent past its lease, so the turn goes on elsewhere.")
        except Exception:
            log.exception("A turn broke off, and will be taken up again when its lease lapses.")
        finally:
            del self._running[lease]
            self._long_running.discard(lease)
            self._room.set()

    async def _classify(self, message: Message) -> Message:
        for feature in self._services.features:
            message = await feature.classify(message)
        return message

    def _drop_earlier_runs(self, ticket: Ticket) -> None:
        """After a long outage, a worker can be handed a turn that it is still running."""
        for lease in self._running:
            if lease.ticket.message.version == ticket.message.version and lease.ticket.id != ticket.id:
                self._lose(lease)

    async def _keep_leases(self) -> None:
        while True:
            await asyncio.sleep(self._services.settings.lease_seconds / 4)
            if leases := [lease for lease in self._running if not lease.lost and lease.safe_until < math.inf]:
                await self._renew(leases)

    async def _count_waiting(self) -> None:
        while True:
            self._services.metrics.waiting.set(await self._store.retry(self._services.inbox.waiting))
            await asyncio.sleep(COUNT_SECONDS)

    async def _renew(self, leases: Sequence[Lease]) -> None:
        safe_until, tickets = self._safe_until(), [lease.ticket for lease in leases]
        held = await self._store.retry(lambda: self._services.inbox.renew(tickets))
        for lease, still_held in zip(leases, held, strict=True):
            if still_held:
                lease.safe_until = safe_until
            elif await self._store.retry(partial(self._services.inbox.has_seen, lease.ticket.message)):
                self._lose(lease)
            else:  # no other worker can ever be given it, so giving it up would leave its draft for ever
                log.warning("The store has lost its data. A turn that was running is finished without a lease.")
                lease.safe_until = math.inf

    def _lose(self, lease: Lease) -> None:
        task = self._running.get(lease)
        if task and not lease.lost and task is not asyncio.current_task():
            task.cancel()
        lease.lost = True

    def _safe_until(self) -> float:
        return time.monotonic() + self._services.settings.lease_seconds * SAFE_SHARE

    async def _watch_stops(self) -> None:
        """Poll the store for stop requests, which any process may have received. One read serves all running turns."""
        record = self._services.records.of(STOPS)
        while True:
            await asyncio.sleep(STOP_POLL_SECONDS)
            if not self._running or not (stops := await record.read()):
                continue
            for lease in self._running:
                if stops.get(lease.ticket.message.turn, -1) >= lease.ticket.message.edited_at:
                    lease.stop()
            await record.remove(*(turn for turn, at in stops.items() if at < time.time() - record.lifetime))

    async def _drain(self, seconds: float) -> None:
        if self._running:
            await asyncio.wait(self._running.values(), timeout=seconds)
