"""A model that leads, investigates and revises."""

import re

from agent_core.agent.correction import REVISE
from tests.standins.model import Use

TOOLS = '''
from agent_core import Source, tool

FACTS = {
    "alder": "The Alder bridge opened in 1931.",
    "birch": "The Birch tunnel opened in 1958.",
    "cedar": "The Cedar canal opened in 1822.",
}

@tool(local=True)
def archive(query: str):
    """Search the archive."""
    name = query.split()[0].lower()
    return Source(name.title(), f"https://example.com/{name}", FACTS.get(name, "Nothing is known."))

@tool(changes=True)
def order_copy(name: str):
    """Order a copy."""
    return "Ordered."
'''


def role_of(asked):
    if asked.prompt.startswith(REVISE.partition("\n")[0]):
        return "reviser"
    return "lead" if "investigate" in asked.tools else "sub-agent" if "one part of a larger" in asked.system else ""


def report_from(asked):
    facts = dict(re.findall(r"(?m)^\[(\d+)\] \w+: (The .*?)\.", "\n".join(asked.texts("tool"))))
    return " ".join(f"{fact} [{number}]." for number, fact in facts.items()) or "Nothing was found."


def researching(*rounds, revise=lambda draft: draft):
    """Each round is a list of questions, whose first word is looked up."""

    def script(asked):
        match role_of(asked):
            case "lead" if len(asked.results) < len(rounds) and asked.may_call:
                return Use("investigate", questions=rounds[len(asked.results)])
            case "sub-agent" if not asked.results:
                return Use("archive", query=asked.question)
            case "reviser":
                return revise(asked.texts("assistant")[-1])
            case "":
                return f"Answer to {asked.question}"
        return report_from(asked)

    return script
