"""Saves a new team answer. From anyone but the team it is a suggestion, which waits until one of them accepts it."""

import asyncio
import logging
from dataclasses import replace

from agent_core.access.permissions import is_role
from agent_core.conversation import Button, Ping, PlatformError, Reply
from agent_core.features.answers.answer import AnswerRefused, TeamAnswer
from agent_core.features.answers.audience import Status, is_team, stand_in_message, status_for
from agent_core.features.answers.search import team_answers
from agent_core.features.answers.wording import in_full, linked
from agent_core.runtime.admin_alerts import admins_on
from agent_core.runtime.records.idempotency import was_erased_since
from agent_core.runtime.turn import Turn

log = logging.getLogger(__name__)

MOST_WAITING = 10  # suggestions by one person, each of which sends the team a message
MOST_TOLD = 20
FORGOTTEN = "That team answer has been forgotten, so I have not saved it again."
NOBODY_TO_ACCEPT = "Nobody from the team can read this conversation to accept that, so please say it in a channel."


async def submit(turn: Turn, answer: TeamAnswer) -> TeamAnswer:
    """Save it for the author of the turn's message, and return it with its number. Raises `AnswerRefused`."""
    store, person = team_answers(turn.services).store, turn.message.author.id
    if await was_erased_since(turn.records, turn.message):
        raise AnswerRefused("You have said `forget me` since, so I did not save that.")
    if await is_team(turn.services, person, answer.thread):
        answer = replace(answer, is_accepted=True, accepted_by=person)
    elif answer.owner:
        raise AnswerRefused(NOBODY_TO_ACCEPT)
    else:
        answer = replace(answer, suggested_by=person)
        waiting = [
            each for each in (await store.all()).values() if each.suggested_by == person and each.id != answer.id
        ]
        if len(waiting) >= MOST_WAITING:
            raise AnswerRefused(
                f"{MOST_WAITING} of your suggestions are still waiting for the team, so I took no more."
            )
    if not (saved := await store.save(answer)):
        raise AnswerRefused(FORGOTTEN)
    return saved


def as_suggestion(answer: TeamAnswer) -> Reply:
    name = f"{answer.number} {answer.wording}"
    opening = (
        f"This is {linked(f'suggestion {answer.number}', answer)}. I will use it once someone from the team accepts it."
    )
    buttons = (Button("accept_answer", "Accept", name), Button("forget_answer", "Dismiss", name))
    return Reply(f"{opening}\n\n{in_full(answer)}", buttons=buttons)


async def tell_team(turn: Turn, answer: TeamAnswer) -> Reply:
    """Send a suggestion to the channel's `handover` or else the admins, and return it as its thread should show it.

    Only those who may read it are sent it. If that reaches nobody, the thread's copy pings `handover`.
    """
    services, reply = turn.services, as_suggestion(answer)
    team, handover = services.team_of(stand_in_message("", answer)), services.channel_of(answer.thread).handover
    on_call = []
    try:
        on_call = await team.people_in(handover) if team and handover else []
    except PlatformError as error:
        log.warning("The team could not be listed, so the admins are told of a suggestion. %s", error)

    async def tell(person: str) -> bool:
        may_read = await status_for(services, stand_in_message(person, answer), answer)
        return may_read > Status.HIDDEN and await turn.delivery.send_directly(reply, person, f"suggestion {person}")

    for people in (on_call if len(on_call) <= MOST_TOLD else [], admins_on(turn.platform, services)):
        if any(await asyncio.gather(*map(tell, people))):
            return replace(reply, notes=("I have told the team.",))
    if handover:
        return replace(reply, ping=Ping(handover, role=await is_role(team, handover)))
    return replace(reply, notes=("I could not reach anyone, so please ask an admin or a moderator to look here.",))
