"""Decides when a turn's text must stay out of its trace, even though the operator has set FOOTNOTE_OTEL_TEXT.

People who read traces have passed no access check, so a trace may hold the asker's words but nobody else's.
"""

from collections.abc import Sequence

from agent_core.agent import PastTurn, Question
from agent_core.conversation import Source
from agent_core.tools import Tool


def brings_messages(tool: Tool | None, sources: Sequence[Source]) -> bool:
    """Whether a tool call gives the model other people's messages, or a restricted source. An unknown tool may have."""
    return not tool or tool.privacy == "messages" or any(source.restricted for source in sources)


def holds_messages(question: Question, memory: Sequence[PastTurn]) -> bool:
    """Whether the question or the thread's memory includes other people's words, or a restricted turn.

    Any material that is neither a file's passage nor a table's outline is someone's remark or a quotation.
    """
    material = [item for asked in (question, *(turn.question for turn in memory)) for item in asked.material]
    remarks = any(not (item.is_passage or item.renewed) for item in material)
    return remarks or any(turn.restricted for turn in memory)
