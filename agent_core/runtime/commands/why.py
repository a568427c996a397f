"""`why`: the steps behind the last answer, and each claim with its verdict and its quotation."""

from dataclasses import replace
from zoneinfo import ZoneInfo

from agent_core.access import AudienceGate
from agent_core.conversation import Audience, Reply
from agent_core.runtime.command_parser import say
from agent_core.runtime.records.answers import StoredAnswer, find_answer
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.revisions import ERASED
from agent_core.runtime.records.threads import thread_state
from agent_core.runtime.replies.explanation import explanation
from agent_core.runtime.team_sources import refetch_team_messages
from agent_core.runtime.turn import Turn
from agent_core.runtime.visibility import may_see_trace

NOT_YOURS = "That answer was to someone else, and I could not confirm that you may read earlier messages here."
NO_TRACE = "That answer drew on text that has since changed, or that not everyone here may read, so I cannot show more."


async def why(turn: Turn, argument: str) -> Outcome:
    records, message = turn.records, turn.message
    last = [(await thread_state(records, thread)).last_answer for thread in {message.thread, message.own_thread}]
    answers = [stored for id in last if id and (stored := await find_answer(records, id))]
    if not answers:
        return say("There is no answer here to explain yet.", Audience.ASIDE)
    stored = max(answers, key=lambda stored: stored.at)
    answer, theirs = stored.answer, stored.message.author.id == message.author.id
    if not await turn.may_read_from([stored.message.author.id]):
        return say(NOT_YOURS, Audience.ASIDE)
    if stored.personal and not theirs and answer.withheld:  # the team needs the verdicts, but not the thoughts
        stored = replace(stored, trace=())
    elif stored.personal and not theirs:
        return say("That answer drew on the asker's saved preferences, so only they can see its trace.", Audience.ASIDE)
    if answer.text == ERASED or not await may_see_trace(
        turn.services.library, await turn.services.readers_of(message), stored
    ):
        return say(NO_TRACE, Audience.ASIDE)
    stored, missing = await _with_team_messages(turn, stored)
    text, notes = await explanation(stored.answer), tuple[str, ...]()
    if missing:
        notes = (f"I cannot show {missing} of its sources, which may be deleted or not for everyone here.",)
    elif not text and answer.withheld:
        text = "I had no answer to check, and no passage to quote."
    elif not text:
        text = "That answer rests on no source." if stored.tools else "I answered without using a tool."
    reply = Reply(text, trace=stored.trace, sources=stored.answer.sources, cited=answer.cited, notes=notes)
    audience = Audience.PRIVATE if stored.personal or answer.withheld else Audience.ASIDE
    outcome = Outcome(reply, audience, storable=not stored.restricted)
    for feature in turn.services.features:
        outcome = await feature.explain(message, outcome)
    return outcome


async def _with_team_messages(turn: Turn, stored: StoredAnswer) -> tuple[StoredAnswer, int]:
    """Fetch the answer's team messages again, checking access, since their text is not stored.

    Returns the answer with those sources and quotations filled in, and the number that could not be fetched.
    """
    message, answer = turn.message, stored.answer
    wanted = {source.number: source for source in (*answer.sources, *answer.quotations) if source.team}
    if not wanted:
        return stored, 0
    team = turn.team if turn.settings.team_messages else None
    gate = AudienceGate(team, message, private=message.is_private_reply) if team else None
    fetched = await refetch_team_messages([*wanted.values()], team, gate, ZoneInfo((await turn.profile()).timezone))
    found = {source.number: replace(source, text=turn.settings.redact(source.text)) for source in fetched}
    answer = answer.with_sources(lambda source: found.get(source.number, source))
    sources = tuple(source for source in answer.sources if source.number in found or not source.team)
    return replace(stored, answer=replace(answer, sources=sources)), len(wanted) - len(found)
