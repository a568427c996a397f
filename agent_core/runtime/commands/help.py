"""`help`, which describes only what is switched on where it is asked. The model is shown the same text."""

from collections.abc import Mapping, Sequence

from agent_core.runtime.command_parser import CommandSpec, say
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn

_INTRODUCTION = "Ask me anything, then follow up in the thread. I look things up and show my sources."
_HEADINGS = {"thread": "In a thread", "schedules": "On a schedule", "you": "About you"}


async def show_help(turn: Turn, argument: str) -> Outcome:
    settings = turn.settings
    policy = f" Privacy policy: {settings.privacy_url}" if settings.privacy_url else ""
    retention = f"I keep questions and answers for {settings.retention_days} days."
    return say(f"{await help_for(turn)}\n\n{retention}{policy}")


async def help_for(turn: Turn) -> str:
    services, tools = turn.services, dict[str, str]()
    for feature in services.features:
        if not (policy := turn.policies_by_feature.get(feature)) or await policy.is_available():
            tools |= feature.turn_tools
    switched_on = {name: sentence for name, sentence in tools.items() if services.offers(name, turn.message.thread)}
    return help_text(services.registry.commands, switched_on)


def help_text(commands: Sequence[CommandSpec], tools: Mapping[str, str]) -> str:
    """Build the text of `help`. `tools` maps each available tool to its sentence, as in `Feature.turn_tools`."""
    parts = [" ".join(filter(None, [_INTRODUCTION, *tools.values()]))]
    entries = [spec.help for spec in commands if spec.help and (not spec.needs or spec.needs in tools)]
    for topic, heading in _HEADINGS.items():
        if lines := [f"- {line}" for about, line in entries if about == topic]:
            parts.append("\n".join([f"**{heading}**", *lines]))
    return "\n\n".join(parts)
