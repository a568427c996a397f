"""The chat commands and buttons of team answers.

Each button becomes a command in the inbox, so that its work survives a crash and is checked like a typed one.
"""

import math
from dataclasses import replace

from agent_core.conversation import Action, Audience, Message
from agent_core.features.answers import corrections, saving
from agent_core.features.answers.answer import AnswerRefused, TeamAnswer
from agent_core.features.answers.audience import AudienceCheck, Status, is_team, status_for
from agent_core.features.answers.provenance import with_quoted_pages
from agent_core.features.answers.reviews import confirmed
from agent_core.features.answers.search import team_answers
from agent_core.features.answers.suggestions import FORGOTTEN, as_suggestion
from agent_core.features.answers.wording import in_brief, needs_library
from agent_core.runtime.command_parser import CommandSpec, Slash, say
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.services import TERMINAL, Services
from agent_core.runtime.turn import Turn

PAGE_SIZE = 15
NO_SUCH_ANSWER = "I have no team answer with that number. `answers` lists them."
NOT_THE_TEAM = "Only an admin, a moderator or whoever is on call for its channel can do that."
NOT_THE_AUTHOR = "Only its author, an admin, a moderator or whoever is on call for its channel can do that."
NONE_YET = "There are no team answers here yet. Say `correct: TEXT` or `save answer` in a thread to add one."
_NUMBERED = r" (?:team )?(?:answer|suggestion) (?:number |no\.? |#)?(\d{1,9}(?: [0-9a-f]{12})?)"


async def press(services: Services, action: Action) -> Message:
    """Turn a button into its command. The button's value, which may be empty, is the command's argument."""
    verb = "save" if action.name == "other_answer" else action.name.removesuffix("_answer")
    return replace(action.origin, text=f"{verb} answer {action.value}".strip())


async def list_answers(turn: Turn, argument: str) -> Outcome:
    services, message, page = turn.services, turn.message, int(argument or 1)
    check = AudienceCheck(services, await services.readers_of(message))
    answers = [*(await team_answers(services).store.all()).values()]
    shown = await check.first([each for each in answers if each.is_accepted], page * PAGE_SIZE + 1, Status.PAUSED)
    listed = shown[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    statuses = await check.statuses(listed)
    lines = [
        in_brief(each) + " *Paused: a source has changed.*" * (statuses[each.id] is Status.PAUSED) for each in listed
    ]
    parts = ["**Team answers**", "\n".join(lines), "`forget answer N` removes one."] if lines else []
    parts = parts or ["There are no more." if shown else NONE_YET]
    if len(shown) > page * PAGE_SIZE:
        parts[-1] += f" `answers page {page + 1}` has more."
    waiting = await check.first([each for each in answers if not each.is_accepted], PAGE_SIZE, Status.PAUSED)
    if waiting := [each for each in waiting if await is_team(services, message.author.id, each.thread)]:
        parts += ["**Suggestions**", "\n".join(map(in_brief, waiting)), "`accept answer N` accepts one."]
    return say("\n\n".join(parts))


@needs_library
async def forget_answer(turn: Turn, argument: str) -> Outcome:
    store, person = team_answers(turn.services).store, turn.message.author.id
    number, _, wording = argument.partition(" ")
    if not turn.progress.checkpoints("answers"):
        answer, _ = await _find(turn, number)
        is_own = answer.is_by(person) or answer.suggested_by == person
        if not (is_own or await _is_team(turn, answer)):
            raise AnswerRefused(NOT_THE_AUTHOR)
        if wording and answer.is_accepted:  # the Dismiss button of a suggestion
            raise AnswerRefused(f"That has been accepted since. `forget answer {answer.number}` removes it.")
        await turn.progress.save_checkpoint("answers", "may forget", number)
    if found := await store.numbered(int(number)):
        await corrections.take_back(turn.services, found)  # first, since nothing would be left to find after a crash
        await store.forget(found)
    return say(f"I have forgotten {'suggestion' if wording else 'team answer'} {int(number)}.", Audience.ASIDE)


@needs_library
async def accept_answer(turn: Turn, argument: str) -> Outcome:
    services = turn.services
    number, _, wording = argument.partition(" ")
    answer, status = await _find(turn, number)
    if status is Status.HIDDEN or not await _is_team(turn, answer):
        raise AnswerRefused(NOT_THE_TEAM)
    if not answer.is_accepted:
        if wording != answer.wording and (wording or answer.edited_at):
            note = "It has been edited, so please read it again."
            return Outcome(replace(as_suggestion(answer), notes=(note,)), Audience.PRIVATE)
        answer = await with_quoted_pages(services.library, answer)
        answer = replace(answer, is_accepted=True, accepted_by=turn.message.author.id, suggested_by="")
        if not await team_answers(services).store.save(answer):
            raise AnswerRefused(FORGOTTEN)
    await corrections.apply_to_thread(services, answer)
    return say(f"That is now team answer {answer.number}.")


@needs_library
async def keep_answer(turn: Turn, argument: str) -> Outcome:
    """Only the team may put a paused answer back in use, since its source may have been withdrawn for a reason."""
    services = turn.services
    answer, status = await _find(turn, argument.partition(" ")[0])
    is_own = status is Status.IN_USE and answer.is_by(turn.message.author.id)
    if status is Status.HIDDEN or not (is_own or await _is_team(turn, answer)):
        raise AnswerRefused(NOT_THE_AUTHOR if status is Status.IN_USE else NOT_THE_TEAM)
    if not answer.is_accepted:
        raise AnswerRefused(f"That is still a suggestion. `accept answer {answer.number}` accepts it.")
    if not await team_answers(services).store.save(await confirmed(services.library, answer)):
        raise AnswerRefused(FORGOTTEN)
    return say(f"I have kept team answer {answer.number}.", Audience.ASIDE)


async def _find(turn: Turn, number: str) -> tuple[TeamAnswer, Status]:
    """One that is hidden from the asker looks like a missing one, unless they wrote it or are the operator."""
    message = turn.message
    if answer := await team_answers(turn.services).store.numbered(int(number)):
        status = await status_for(turn.services, message, answer)
        is_own = answer.is_by(message.author.id) and answer.thread.platform == message.thread.platform
        if status > Status.HIDDEN or is_own or message.thread.platform == TERMINAL:
            return answer, status
    raise AnswerRefused(NO_SUCH_ANSWER)


async def _is_team(turn: Turn, answer: TeamAnswer) -> bool:
    message = turn.message
    return message.thread.platform == TERMINAL or await is_team(turn.services, message.author.id, answer.thread)


COMMANDS = (
    CommandSpec(
        "correct", corrections.PATTERN, corrections.correct, verbatim=True, in_answered_threads=True,
        follows_edits=math.inf, help=("thread", "`correct: TEXT`: correct my last answer, for everyone who asks next"),
        slash=Slash(
            "Correct the last answer in this thread", ("text", "What is right"), template="correct: {argument}"
        ),
    ),
    CommandSpec(
        "save answer", saving.PATTERN, saving.save_answer, askable=False, in_answered_threads=True,
        buttons=dict.fromkeys(("save_answer", "other_answer"), press),
        help=("thread", "`save answer`, `answers`, `forget answer 2`: the answers that the team has saved"),
    ),
    CommandSpec(
        "answers", "(?:list )?(?:team |saved )?answers(?: page ([1-9][0-9]{0,2}))?", list_answers, askable=False,
        slash=Slash("See the answers that the team has saved", private=True),
    ),
    CommandSpec("forget answer", f"forget{_NUMBERED}", forget_answer, askable=False, buttons={"forget_answer": press}),
    CommandSpec("accept answer", f"accept{_NUMBERED}", accept_answer, askable=False, buttons={"accept_answer": press}),
    CommandSpec("keep answer", f"keep{_NUMBERED}", keep_answer, askable=False, buttons={"keep_answer": press}),
)  # fmt: skip
