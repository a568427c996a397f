"""Turns the agent's answer into the reply that shows it."""

from dataclasses import replace

from agent_core.agent import Agent
from agent_core.conversation import Answer, Reply
from agent_core.grounding.notes import NOT_YET, check_notes
from agent_core.runtime.replies.source_notes import source_notes


def with_answer(agent: Agent, reply: Reply, answer: Answer, *, is_follow_up: bool = False) -> Reply:
    """Put an answer in a reply, with how its check went as the first notes. The reply's other parts stay."""
    vouch = agent.model.profile.verifies_reliably
    checked = check_notes(answer, hints=agent.settings.claim_hints, vouch=vouch, is_follow_up=is_follow_up)
    own = [*checked, *source_notes(answer.sources)]
    notes = [*([] if answer.withheld else own), *(note for note in reply.notes if note != NOT_YET)]
    return replace(
        reply,
        text=answer.text,
        sources=tuple(replace(source, text="", context="") for source in answer.sources),
        cited=answer.cited,
        notes=tuple(dict.fromkeys(notes)),
        usage=answer.usage,
        unsupported=answer.unsupported,
    )
