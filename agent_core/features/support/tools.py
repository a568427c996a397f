"""What the model is told in a support thread, and the tools with which it ends its turn without an answer."""

import re

from agent_core.text.passages import sentences
from agent_core.tools import ToolError, tool

INSTRUCTIONS = """\
You are at a support desk. A report of a fault is a question, however it is worded. Search before you answer, also in \
the library's language if the asker uses another. Say only what the sources say, and cite them: the answer is checked \
before anyone sees it. If it is unclear what the asker needs, or the answer depends on something that only they know, \
call ask_for_details. If the sources do not answer it, or someone must act or decide, call hand_over instead of \
saying so."""
_MOST_QUESTIONS = 3
_LONGEST_QUESTION = 300


@tool(local=True, privacy="derived")
async def ask_for_details(question: str) -> str:
    """Ask for something that only the asker knows and that the answer depends on. Their reply comes as the next message.

    Give only questions: any other sentence is left out.
    """  # noqa: E501
    written = [sentence for line in question.splitlines() for sentence in sentences(line)]
    asked = [each for each in written if re.search(r"[?？؟]\W{0,3}\Z", each) and len(each) <= _LONGEST_QUESTION]
    if not asked:
        raise ToolError("Nothing was asked. Give a short question that ends with a question mark.")
    return " ".join(asked[:_MOST_QUESTIONS])


@tool(local=True, privacy="derived")
async def hand_over(reason: str) -> None:
    """Call a person from the team, whenever you are not sure of the answer. `reason` is a short note for them."""
