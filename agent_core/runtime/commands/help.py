"""`help`, which describes only what is switched on where it is asked. The model is shown the text for non-admins."""

from collections.abc import Collection

from agent_core.runtime.command_parser import say
from agent_core.runtime.feature import Registry
from agent_core.runtime.records.progress import Outcome
from agent_core.runtime.turn import Turn

_INTRODUCTION = "Ask me anything, then follow up in the thread. I look things up and show my sources."
_HEADINGS = {"thread": "In a thread", "schedules": "On a schedule", "you": "About you"}
_ADMINS_HEADINGS = _HEADINGS | {"admins": "For admins"}


async def show_help(turn: Turn, argument: str) -> Outcome:
    settings = turn.settings
    policy = f" Privacy policy: {settings.privacy_url}" if settings.privacy_url else ""
    retention = f"I keep questions and answers for {settings.retention_days} days."
    is_admin = turn.message.author.id in settings.admins
    text = help_text(turn.services.registry, await available_tools(turn), for_admin=is_admin)
    return say(f"{text}\n\n{retention}{policy}")


async def available_tools(turn: Turn) -> frozenset[str]:
    """The names of the features' `turn_tools` that can be used where this turn is."""
    names: set[str] = set()
    for feature in turn.services.features:
        if not (policy := turn.policies_by_feature.get(feature)) or await policy.is_available():
            names.update(feature.turn_tools)
    return frozenset(name for name in names if turn.services.offers(name, turn.message.thread))


def help_text(registry: Registry, available: Collection[str], *, for_admin: bool = False) -> str:
    abilities = [sentence for name, sentence in registry.turn_tools.items() if sentence and name in available]
    parts = [" ".join([_INTRODUCTION, *abilities])]
    entries = [spec.help for spec in registry.commands if spec.help and (not spec.needs or spec.needs in available)]
    for topic, heading in (_ADMINS_HEADINGS if for_admin else _HEADINGS).items():
        if lines := [f"- {line}" for about, line in entries if about == topic]:
            parts.append("\n".join([f"**{heading}**", *lines]))
    return "\n\n".join(parts)
