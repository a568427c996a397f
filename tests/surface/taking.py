"""What programs may rely on: names, signatures, commands, flags, settings, routes and metrics.

To take a release's snapshot, run this file in a checkout of it: `PYTHONPATH=. python taking.py > VERSION.json`.
"""

import inspect
import json
import re
from enum import Enum
from importlib import import_module
from pathlib import Path

import typer.main

import agent_core
from agent_core.runtime.metrics import Metrics
from agent_core.settings import Settings
from agent_core.tools.loader import BUILT_IN
from bots.cli.main import app
from bots.discord.manifest import commands
from bots.slack.manifest import PATH

ROOT = Path(agent_core.__file__).parents[1]


def parameters(function):
    """In order. `*` marks one that is given only by name, and `=` one that may be left out."""
    return [
        f"{'*' * (each.kind is each.KEYWORD_ONLY)}{each.name}{'=' * (each.default is not each.empty)}"
        for each in inspect.signature(function).parameters.values()
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]


def members(kind):
    """A class's public attributes of our own making, each with its parameters if it is a method."""
    ours = [base for base in kind.__mro__ if base.__module__.startswith(("agent_core", "bots"))]
    names = {name for base in ours for name in [*vars(base), *inspect.get_annotations(base)]}
    found = {name: getattr(kind, name, None) for name in sorted(names) if name[0] != "_" or name == "__init__"}
    return {
        name: parameters(value) if callable(value) and inspect.isroutine(value) and not issubclass(kind, Enum) else None
        for name, value in found.items()
    }


def described(value):
    if inspect.isclass(value):
        return members(value)
    return {"__call__": parameters(value)} if inspect.isfunction(value) else {}


def exported():
    for file in sorted([*ROOT.glob("agent_core/**/__init__.py"), *ROOT.glob("bots/**/__init__.py")]):
        package = import_module(".".join(file.parent.relative_to(ROOT).parts))
        own = re.findall(r"(?m)^(?:(?:async )?def |class |(?=[A-Z_]+ = ))([A-Za-z]\w*)", file.read_text())
        for name in getattr(package, "__all__", own):
            yield f"{package.__name__}:{name}", described(getattr(package, name))


def flags(command, name="footnote"):
    yield from (f"{name} {flag}" for option in command.params for flag in [*option.opts, *option.secondary_opts])
    for word, inner in getattr(command, "commands", {}).items():
        yield f"{name} {word}"
        yield from flags(inner, f"{name} {word}")


def listed():
    health = (ROOT / "bots/cli/health.py").read_text()
    return {
        "commands": list(flags(typer.main.get_command(app))),
        "slash commands": [
            f"{command['name']} {option.get('name', '')}".strip()
            for command in commands()
            for option in [{}, *command.get("options", ())]
        ],
        "tools": [f"{tool.name} {name}" for tool in BUILT_IN for name in tool.spec.parameters["properties"]],
        "settings": list(Settings.variables()),
        "routes": [PATH, *re.findall(r'get\("(/\w+)"', health)],
        "metrics": [
            " ".join([metric._name, *metric._labelnames])
            for metric in vars(Metrics()).values()
            if hasattr(metric, "_labelnames")
        ],
    }


if __name__ == "__main__":
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in [*exported(), *listed().items()]]
    print("{\n" + ",\n".join(lines) + "\n}")
