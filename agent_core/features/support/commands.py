"""Commands of support channels. Elsewhere, "solved" and "I need a person" are ordinary messages."""

import logging
from dataclasses import replace

from agent_core.access import AudienceGate
from agent_core.access.permissions import is_among, may_moderate
from agent_core.conversation import Action, Audience, Button, Message, PlatformError, Reply, TraceStep
from agent_core.conversation.platform import Forums
from agent_core.features.support import preview
from agent_core.features.support.gaps import (
    describe_gaps,
    describe_pages,
    group_gaps,
    pages_to_mend,
    without_team_answers,
)
from agent_core.features.support.handover import CALL, NEEDS_A_PERSON, SOLVED, leave_to_team, summary, with_ping
from agent_core.features.support.records import IS_SOLVED, called_by, support_posts
from agent_core.runtime.command_parser import CommandSpec, say
from agent_core.runtime.records.answers import find_answer
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.threads import ThreadState, thread_state, update_thread
from agent_core.runtime.replies.answers import with_answer
from agent_core.runtime.services import Services
from agent_core.runtime.turn import Turn
from agent_core.runtime.visibility import may_see_trace

log = logging.getLogger(__name__)

MOST_GAPS = 15
_THANKS = r"(?:,? ?(?:thanks?(?: you)?|thx|ty)[,!.]? ?)?"
OFFER_TO_SAVE = "If someone from the team saves the answer, I can give it myself next time."
# The answers feature handles this button. With no value, pressing it is the same as saying `save answer`.
SAVE_ANSWER = Button("save_answer", "Save the answer", "")
NOT_THE_ASKER = "Only whoever asked, or someone from the team, can say that."


async def press(services: Services, action: Action) -> Message:
    return replace(action.origin, text="solved" if action.name == "solved" else "I need a person")


async def solved(turn: Turn, argument: str) -> Outcome | None:
    records, message = turn.records, turn.message
    if not (state := await _support_thread(turn)):
        return None
    if not await _is_asker_or_team(turn, state.starter):
        return say(NOT_THE_ASKER, Audience.ASIDE)
    await update_thread(records, message.thread, {IS_SOLVED: "True"}, follows="", since=message.sent_at)
    if isinstance(turn.platform, Forums):
        try:
            await turn.platform.tag_solved(message.thread)
        except PlatformError as error:
            log.warning("A solved post did not get its forum's tag. %s", error)
    if called_by(state) and SAVE_ANSWER.action in turn.services.registry.buttons:
        return say("Marked as solved.").with_note(OFFER_TO_SAVE).with_buttons(SAVE_ANSWER)
    return say("Marked as solved.")


async def person(turn: Turn, argument: str) -> Outcome | None:
    records, message = turn.records, turn.message
    if not (state := await _support_thread(turn)):
        return None
    if not await _is_asker_or_team(turn, state.starter):
        return say(NOT_THE_ASKER, Audience.ASIDE)
    services = turn.services
    if not message.private and services.channel_of(message.thread).handover and await leave_to_team(services, message):
        trace = await _last_trace(turn, state.last_answer)
        found = await summary(services, message, CALL + NEEDS_A_PERSON, trace, with_message=False)
        call = with_answer(turn.agent, Reply(buttons=(SOLVED,)), found)
        return Outcome(await with_ping(services, message, call))
    await update_thread(records, message.thread, follows="", since=message.sent_at)
    if called_by(state):
        return say("I have called someone already.", Audience.ASIDE)
    return say("I cannot call anyone from here, so I will leave this thread to people.")


async def _support_thread(turn: Turn) -> ThreadState | None:
    """The thread's state, if it began with a support post, or with a mention in a support channel."""
    state = await thread_state(turn.records, turn.message.thread)
    is_mentioned_there = turn.services.channel_of(turn.message.thread).support and state.last_answer
    return state if state.unprompted or is_mentioned_there else None


async def _last_trace(turn: Turn, last_answer: str) -> tuple[TraceStep, ...]:
    """The steps of the thread's last answer, if everyone here may see them."""
    stored = await find_answer(turn.records, last_answer)
    readers = await turn.services.readers_of(turn.message)
    is_shared = stored and not stored.personal and await may_see_trace(turn.services.library, readers, stored)
    return stored.trace if stored and is_shared else ()


async def gaps(turn: Turn, argument: str) -> Outcome:
    """Show an admin the unanswered support questions and the corrected pages, of those that they may read."""
    message, team = turn.message, turn.team
    if message.author.id not in turn.settings.admins:
        return say("Only an admin can see the gaps.", Audience.ASIDE)
    if not team:
        return say("Say that in the workspace or server that it is for, or run `footnote gaps`.", Audience.ASIDE)
    gate = AudienceGate(team, message, private=True)
    posts = await support_posts(turn.records, message.thread.scope)
    library = turn.services.library
    posts = await without_team_answers([post for post in posts if await gate.admit(post.thread.channel)], library)
    pages = await pages_to_mend(library, await turn.services.readers_of(message, private=True))
    unanswered = describe_gaps(posts, await group_gaps(posts, library.embedder), MOST_GAPS)
    return say(f"{unanswered}\n\n{describe_pages(pages, MOST_GAPS)}".strip(), Audience.PRIVATE)


async def _is_asker_or_team(turn: Turn, asker: str) -> bool:
    message, team, whom = turn.message, turn.team, turn.services.channel_of(turn.message.thread).handover
    if message.author.id == asker or (team and whom and await is_among(team, message.author.id, whom)):
        return True
    return await may_moderate(turn.settings, team, message)


COMMANDS = (
    CommandSpec(
        "solved",
        f"{_THANKS}(?:(?:it['’]?s |it is |problem )?(?:re)?solved|(?:that|it) (?:worked|(?:solved|fixed) it)){_THANKS}",
        solved, askable=False, buttons={"solved": press},
    ),
    CommandSpec(
        "person",
        "(?:.{1,80}[,.!] )?(?:(?:I )?(?:need|want)|(?:(?:can I|I (?:want|need) to) )?(?:talk|speak) to) "
        "a (?:real )?(?:person|human)",
        person, in_new_posts=True, buttons={"person": press},
    ),
    CommandSpec("draft", "", buttons=dict.fromkeys(("draft", "post"), preview.press)),
    CommandSpec("gaps", "gaps", gaps, askable=False),
)  # fmt: skip
