"""Recognises `research TOPIC`. With a topic it is treated as a question, so it may be long and have files."""

import re

from agent_core.conversation import Message
from agent_core.runtime.command_parser import CommandSpec, Slash, say
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn

_ASKS = re.compile(
    r"[\s`*_]{0,9}(?P<sign>[/!])?(?:[,:]? ?)(?P<please>pl(?:ease|s|z),?\s{1,9})?(?:deep[ -])?research[`*_]{0,3}"
    r"(?:(?P<colon>\s{0,9}[:：])|\s{0,9},|\s{1,9}[-–—]\s|\s++|[.!\s]*+\Z)",
    re.I,
)
# After these, "research" is an order: "research how heat pumps work?"
_AS_A_VERB = r"(?:the|a|an|our|my|your|this|these|those|it|whether|if|how|what|why|who|which|where|when)\b"
# After these it is a noun, or part of one: "Research shows that…", "Research budget for Q3".
_AS_A_NOUN = (
    r"(?:shows?|showed|suggests?|suggested|says|said|indicates?|finds|found|proves|claims|seems|has|had|is|was|will"
    r"|needs|wants|by|from|and|or|vs|versus|at|in(?! depth)|papers?|grants?|assistants?|budgets?|funding|spend(?:ing)?"
    r"|costs?(?! of)|teams?|groups?|labs?|departments?|staff|leads?|meetings?|sync|roadmap|plans?|projects?|proposals?"
    r"|questions?|methods?|methodology|design|ethics|results|findings|reports?|notes|updates?|cent(?:er|re)s?"
    r"|institutes?|scientists?|engineers?|fellows?(?:hips?)?|interns?(?:hips?)?|jobs?|triangle|gate)\b"
    # A clause of which it is the subject: "Research on sleep suggests…", "Research output is down".
    r"|(?:(?!(?:that|which|who|what|how|why|where|when|whether|if)\b)[\w'’-]+ ){1,4}"
    r"(?:is|are|was|were|has|have|shows|suggests|says|indicates|finds|meets|seems)\b"
)


def _is_an_order(asking: re.Match[str], topic: str) -> bool:
    """Research is costly, so what may be a question or a remark about research is answered in the ordinary way."""
    if asking["sign"] or asking["please"] or asking["colon"] or re.match(_AS_A_VERB, topic, re.I):
        return True
    return not (re.search(r"[?？](?!\w)", topic) or re.match(_AS_A_NOUN, topic[:200], re.I))


def topic_of(message: Message) -> str:
    """Return the topic to research, or "" if the message does not ask for deep research."""
    if not message.kind.asker_is_waiting or not (asking := _ASKS.match(message.text)):
        return ""
    topic = message.text[asking.end() :].strip()
    if not _is_an_order(asking, topic):
        return ""
    if message.text.lstrip().startswith("`") and "`" not in asking[0].lstrip(" `"):
        topic = topic.removesuffix("`")  # copied from `help`, code marks and all
    if any(map(str.isalnum, topic)) and topic.lower().rstrip(".!") != "please":
        return topic
    return "What is this about?" if message.quoted or message.attachments else ""


async def ask_for_topic(turn: Turn, argument: str) -> Outcome | None:
    if topic_of(turn.message):
        return None
    return say("What shall I research? Say `research` and then the topic, such as `research heat pumps in old houses`.")


RESEARCH = CommandSpec(
    "research", "(?:deep[ -])?research:?", ask_for_topic, askable=False, needs="investigate",
    help=("thread", "`research heat pumps in old houses`: look into it in depth, and attach a report"),
    slash=Slash(
        "Research a topic in depth, and get a report", ("topic", "What you want researched"), opens_thread=True,
        template="research: {argument}",  # with a colon it is the command, whatever word comes next
    ),
)  # fmt: skip
