"""The `stats` command. Only admins see what other people have spent."""

from agent_core.conversation import Audience, Reply
from agent_core.runtime.command_parser import say
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.records.ratings import gather_stats
from agent_core.runtime.statistics.report import cost_chart, cost_of, describe
from agent_core.runtime.turn import Turn


async def stats(turn: Turn, argument: str) -> Outcome:
    message, settings = turn.message, turn.settings
    # Where there is no workspace or server, strangers share one scope, so a person sees only their own turns.
    person = "" if message.thread.space else message.person
    found = await gather_stats(turn.records, settings.retention_days, message.thread.scope, person)
    wants_chart = argument.lower() in ("chart", "graph")
    if person or message.author.id in settings.admins:
        chart = await cost_chart(found) if wants_chart else None
        notes = ("There is no priced day to chart.",) if wants_chart and not chart else ()
        reply = Reply(describe(found, costs=True), pictures=(chart,) if chart else (), notes=notes)
        return Outcome(reply, Audience.PRIVATE)
    if not (argument or message.is_private_reply):
        return say(describe(found))
    own = found.by_person.get(message.person)
    spent = f"Your questions: {own.questions:,}. Their cost: {cost_of(own)}." if own else "You have asked nothing."
    return say(f"{describe(found)}\n\n{spent} Only admins see or chart other people's costs.", Audience.PRIVATE)
