"""`stop`, `approve` and `deny`. They act on the running turn, so they skip the inbox and reach it through the store.

Each returns None if there is nothing to act on, and an empty reply once it is done.
"""

import time
from functools import partial

from agent_core.conversation import Action, Message, Reply
from agent_core.runtime.records.progress import STOPS, submit_verdict
from agent_core.runtime.services import Services


async def stop(services: Services, message: Message) -> Reply | None:
    if not (turn := await _turn_before(services, message)):
        return None
    await services.records.of(STOPS).put({turn: time.time()})
    return Reply()


async def press_stop(services: Services, action: Action) -> None:
    running = None if action.value else await services.running_in(action.origin)
    if turn := action.value or (running and running.turn):
        await services.records.of(STOPS).put({turn: time.time()})


async def _give(verdict: str, services: Services, message: Message) -> Reply | None:
    turn = await _turn_before(services, message)
    said = await submit_verdict(services.records, message, verdict, turn) if turn else None
    return None if said is None else Reply(said)


approve, deny = partial(_give, "approve"), partial(_give, "deny")


async def press_verdict(services: Services, action: Action) -> Reply:
    said = await submit_verdict(services.records, action.origin, action.name, *action.value.split()[:2])
    return Reply("That request is no longer open." if said is None else said)


async def _turn_before(services: Services, message: Message) -> str:
    running = await services.running_in(message)
    return running.turn if running and running.sent_at <= message.sent_at else ""
