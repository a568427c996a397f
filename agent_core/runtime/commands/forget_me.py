"""`forget me`, and its confirmation."""

from dataclasses import replace
from typing import Any

from agent_core.conversation import Action, Audience, Button, Message, Reply
from agent_core.runtime.command_parser import say
from agent_core.runtime.events import PersonErased
from agent_core.runtime.home_servers import is_from_stranger
from agent_core.runtime.records import Kind
from agent_core.runtime.records.answers import ANSWERS
from agent_core.runtime.records.erasure import erase_person, was_erased_lately
from agent_core.runtime.records.profiles import LESSONS, erasure_request
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.totals import RATINGS
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.text.plurals import counted

ONCE_A_DAY = (
    "I erased what I held about you less than a day ago. To erase anything newer, ask again tomorrow, or ask in one of "
    "my team's servers."
)


async def forget_me(turn: Turn, argument: str) -> Outcome:
    await erasure_request(turn.records, turn.message).put({"text": "asked"})
    text = (
        "This erases your lessons, preferences, ratings, briefings, questions and traces, and cannot be undone. "
        "Press the button or say `confirm` within ten minutes."
    )
    return Outcome(Reply(text, buttons=(Button("erase", "Erase it all", "erase"),)), Audience.ASIDE)


async def confirm(turn: Turn, argument: str) -> Outcome:
    services, message = turn.services, turn.message
    asked = await erasure_request(turn.records, message).get("text")
    if not await turn.progress.choose_once("erasure", asked or ""):
        return say("There is nothing to confirm.", Audience.ASIDE)
    # Anyone may be forgotten, but it scans the whole store, so a stranger can cause that only once a day.
    if await was_erased_lately(turn.records, message) and await is_from_stranger(services, message):
        return say(ONCE_A_DAY, Audience.ASIDE)
    await services.inbox.withdraw(message.thread.platform, message.author.id)
    counts = await erase_person(turn.records, services.registry.kinds, message)
    await services.emit(PersonErased())
    of_features = {kind.noun: kind for kind in services.registry.kinds if kind.noun}
    named: dict[str, Kind[Any]] = {"lesson": LESSONS, "rating": RATINGS, **of_features, "question": ANSWERS}
    things = ", ".join(counted(counts[kind], noun) for noun, kind in named.items())
    erased = f"I have erased {things} with answers and traces, and your preferences."
    return say(f"{erased} What was posted in the chat itself stays there.", Audience.ASIDE)


async def press(services: Services, action: Action) -> Message:
    return replace(action.origin, text="confirm")
