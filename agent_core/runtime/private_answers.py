"""The offer of a private answer, for an asker who may read more than their channel may."""

from dataclasses import replace

from agent_core.conversation import Action, Button, Message, Reply
from agent_core.runtime.command_parser import ButtonResult
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.services import Services

OFFER = "You may read sources on this that not everyone there may, so I left them out. I can answer you privately."


def private_offer(message: Message) -> Reply:
    """Build the reply for `Outcome.offer`. It names no source, and only the asker sees it."""
    return Reply(OFFER, buttons=(Button("private", "Answer privately", message.turn),))


async def ask_again(services: Services, action: Action) -> ButtonResult:
    """Handle the offer's button: ask the same question again, privately, in the place where the offer was shown."""
    origin = action.origin
    if (
        not (stored := await find_answer(services.records, action.value))
        or stored.message.author.id != origin.author.id
    ):
        return Reply("I no longer have that question, so please ask it again here.")
    again = replace(origin, text=stored.message.text, private=not origin.direct)
    if origin.thread.space:
        return again
    # A direct message on Discord belongs to no server, but the question was about one.
    asked_in = stored.message.thread
    return replace(
        again, thread=replace(origin.thread, space=asked_in.space), offshoot=origin.thread, asked_in=asked_in
    )
