"""When a turn's text must stay out of its trace, though the operator has opted in.

Whoever reads traces has passed no audience gate, so they get no one's words but the asker's.
"""

from collections.abc import Sequence

from agent_core.agent import PastTurn, Question
from agent_core.conversation import Source

_MESSAGE_TOOLS = ("search_messages", "read_channel", "read_message")


def brings_messages(tool: str, sources: Sequence[Source]) -> bool:
    return tool in _MESSAGE_TOOLS or any(source.restricted for source in sources)


def holds_messages(question: Question, memory: Sequence[PastTurn]) -> bool:
    """Material that is neither a file's passage nor a table's outline is a remark or a quotation."""
    material = [item for asked in (question, *(turn.question for turn in memory)) for item in asked.material]
    remarks = any(not (item.number or item.renewed) for item in material)
    return remarks or any(turn.restricted for turn in memory)
