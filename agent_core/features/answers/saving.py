"""`save answer`: shows the saver a thread's question and its accepted answer, and saves them on a button."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

from agent_core.conversation import Audience, Author, Button, Claim, Message, PlatformError, Reply
from agent_core.features.answers.answer import LONGEST_QUESTION, LONGEST_TEXT, AnswerRefused, TeamAnswer
from agent_core.features.answers.audience import Status, is_team, status_for
from agent_core.features.answers.provenance import (
    answers_up_to,
    as_copy_of,
    blank_answer,
    link_to,
    question_of,
    with_quoted_pages,
)
from agent_core.features.answers.records import DRAFTS
from agent_core.features.answers.search import team_answers
from agent_core.features.answers.suggestions import submit, tell_team
from agent_core.features.answers.wording import check_length, in_full, needs_library
from agent_core.grounding.claims import without_citations
from agent_core.runtime.command_parser import say
from agent_core.runtime.records.answers import StoredAnswer
from agent_core.runtime.records.origins import revised_since
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.revisions import ERASED
from agent_core.runtime.records.threads import is_open_ended, thread_state
from agent_core.runtime.services import TERMINAL
from agent_core.runtime.turn import Turn
from agent_core.text.passages import shorten, terms

log = logging.getLogger(__name__)

PATTERN = "save (?:the |this |that )?answer(?: ((?:show )?[0-9a-f]{20} [0-9]))?"  # only a button gives the argument
NOTHING_TO_SAVE = "I see no answer here that I could save. Say that in the thread of the answer."
NO_HISTORY = "I could not read this thread just now, so please try again."
LAPSED = "That has lapsed or its messages have changed, so please say `save answer` in its thread again."
MOST_CHOICES = 5
_LEAST_TERMS = 3  # a shorter reply is likelier to be "on it" than an answer
_MOST_LOOKED_UP = 10  # people


@needs_library
async def save_answer(turn: Turn, argument: str) -> Outcome:
    if not argument:
        drafts = await _drafts(turn)
        record = turn.records.of(DRAFTS, turn.message.author.id, turn.message.turn)
        await record.put({str(place): draft for place, draft in enumerate(drafts)})
        return _preview(drafts, 0)
    *show, id, place = argument.lower().split()
    stored = await turn.records.of(DRAFTS, turn.message.author.id, id).read()
    if not (draft := stored.get(place)) or not await _is_current(turn, draft):
        raise AnswerRefused(LAPSED)
    if show:
        return _preview([stored[each] for each in sorted(stored)], int(place))
    return await _save(turn, replace(draft, id=f"{id}{place}"))  # so that saving another choice does not replace it


def _preview(drafts: Sequence[TeamAnswer], place: int) -> Outcome:
    draft = drafts[place]
    buttons = [Button("save_answer", "Save", f"{draft.id} {place}")]
    if len(drafts) > 1:
        buttons.append(Button("other_answer", "Show another reply", f"show {draft.id} {(place + 1) % len(drafts)}"))
    text = f"Shall I save this as a team answer?\n\n{in_full(draft)}"
    typed = f"To save it, say: save answer {draft.id} {place}"
    notes = () if draft.thread.platform != TERMINAL else (typed,)
    return Outcome(Reply(text, buttons=tuple(buttons), notes=notes), Audience.PRIVATE)


async def _is_current(turn: Turn, draft: TeamAnswer) -> bool:
    is_revised = await revised_since(turn.records, draft.at - 1, {draft.message_key, *dict(draft.asked)})
    return not is_revised and await status_for(turn.services, turn.message, draft) is Status.IN_USE


async def _save(turn: Turn, draft: TeamAnswer) -> Outcome:
    answers = await team_answers(turn.services).store.all()
    saved = next((each for each in answers.values() if each.message_key == draft.message_key), None)
    if saved and not saved.is_accepted and await is_team(turn.services, turn.message.author.id, draft.thread):
        draft = replace(draft, id=saved.id)  # it takes the place of the suggestion
    elif saved and not (saved.id == draft.id and turn.progress.resumed):
        name = "team answer" if saved.is_accepted else "suggestion"
        return say(f"That is {name} {saved.number} already.", Audience.PRIVATE)
    answer = await submit(turn, draft)
    if answer.is_accepted:
        return say(f"I have saved that as team answer {answer.number}.", Audience.PRIVATE)
    # The button may have been pressed in a direct message, and the team needs to see the suggestion in its thread.
    turn.delivery.display(
        Audience.THREAD, "suggestion", Message(turn.message.id, answer.thread, Author(""), "", draft.at)
    )
    await turn.delivery.show(await tell_team(turn, answer), Audience.THREAD, "suggestion")
    return say(f"That is suggestion {answer.number}, which someone from the team can accept.", Audience.PRIVATE)


async def _drafts(turn: Turn) -> list[TeamAnswer]:
    """What could be the thread's accepted answer, likeliest first."""
    services, message = turn.services, turn.message
    is_private = message.direct or (message.private and is_open_ended(message))
    state = await thread_state(turn.records, message.own_thread if is_private else message.thread)
    history = await answers_up_to(turn.records, state.last_answer)
    said = [] if is_open_ended(message) else await _thread_so_far(turn)
    blank = await blank_answer(turn, history, is_private=is_private)
    corrections = [each for each in (await team_answers(services).store.all()).values() if each.is_accepted]
    if corrected := next((each for each in corrections if history and each.corrects == state.last_answer), None):
        raise AnswerRefused(f"My answer here was corrected, and that is team answer {corrected.number} already.")

    own = [await _from_footnote(turn, blank, history)] if history and _is_an_answer(history[0]) else []
    is_left_to_people = state.unprompted and not state.follows
    better, worse = await _replies(turn, said, after=history[0].at if own else 0, trusts_all=is_left_to_people)
    from_people = [await _from_reply(turn, blank, said[0], reply) for reply in (*better, *worse)[:MOST_CHOICES]]
    drafts = [*from_people[: len(better)], *own, *from_people[len(better) :]]
    if drafts:
        check_length(min((draft.text for draft in drafts), key=len))
    drafts = [await with_quoted_pages(services.library, each) for each in drafts if len(each.text) <= LONGEST_TEXT]
    if not (drafts := [each for each in drafts if await status_for(services, message, each) is Status.IN_USE]):
        raise AnswerRefused(NOTHING_TO_SAVE)
    return drafts


def _is_an_answer(stored: StoredAnswer) -> bool:
    """A handover is none, and nor is a request for details."""
    answer = stored.answer
    is_request = not answer.sources and answer.text.endswith(("?", "？"))
    return not (answer.withheld or is_request or answer.text in ("", ERASED))


async def _thread_so_far(turn: Turn) -> list[Message]:
    try:
        return await turn.platform.history(turn.message.thread)
    except PlatformError as error:
        log.warning("A thread could not be read for `save answer`. %s", error)
        raise AnswerRefused(NO_HISTORY) from None


async def _replies(
    turn: Turn, said: Sequence[Message], *, after: float, trusts_all: bool
) -> tuple[list[Message], list[Message]]:
    """People's replies to the asker: those that outrank Footnote's answer, which came at `after`, and the others.

    The team's come first, and then those that say most. On Discord, the one that `save answer` replies to leads.
    """
    services, message = turn.services, turn.message
    replies = [
        each
        for each in said[1:]
        if each.text and not (each.author.is_bot or each.mentioned or services.parse_command(each))
    ]
    people = [*dict.fromkeys(each.author.id for each in reversed(replies))][:_MOST_LOOKED_UP]
    team = {person for person in people if await is_team(services, person, message.thread)}

    def rank(reply: Message) -> tuple[bool, bool, bool, bool, int]:
        size, author = len(terms(reply.text)), reply.author.id
        is_statement = size >= _LEAST_TERMS and not re.search(r"[?？]\W*$", reply.text)
        is_answer = is_statement and author != said[0].author.id
        leads = is_answer and reply.sent_at > after and (trusts_all or author in team)
        return reply.id == message.quoted_id, leads, author != said[0].author.id, author in team, size

    ranked = sorted(replies, key=lambda reply: (rank(reply), reply.sent_at), reverse=True)
    better = [reply for reply in ranked if any(rank(reply)[:2])]
    return better, ranked[len(better) :]


async def _from_reply(turn: Turn, blank: TeamAnswer, asked: Message, reply: Message) -> TeamAnswer:
    redact = turn.settings.redact
    return replace(
        blank,
        asked=((asked.key, shorten(" ".join(redact(asked.text).split()), LONGEST_QUESTION)),),
        text=redact(reply.text),
        author=Author(reply.author.id, shorten(reply.author.name, 60)),
        url=await link_to(turn.team, reply),
        message_key=reply.key,
    )


async def _from_footnote(turn: Turn, blank: TeamAnswer, history: Sequence[StoredAnswer]) -> TeamAnswer:
    asked, given = history[0].message, history[0].answer
    draft = replace(
        blank,
        asked=question_of(history),
        text=without_citations(Claim(given.text, 0, len(given.text))),
        url=await link_to(turn.team, asked),
        message_key=asked.key,
    )
    return await as_copy_of(turn.services, draft, given)
