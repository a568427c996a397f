"""The commands, flags, tools, settings, routes and metrics that exist now.

At a release, record them: `python -m tests.surface.snapshot > tests/surface/released.json`.
"""

import json
import re
from pathlib import Path

import typer.main

import agent_core
from agent_core.features.weather.tool import Weather
from agent_core.runtime.metrics import Metrics
from agent_core.settings import Settings
from agent_core.tools.loader import BUILT_IN
from agent_core.wiring import load_features
from bots.cli.main import app
from bots.discord.manifest import commands
from bots.slack.manifest import PATH

ROOT = Path(agent_core.__file__).parents[1]


def flags(command, name="footnote"):
    yield from (f"{name} {flag}" for option in command.params for flag in [*option.opts, *option.secondary_opts])
    for word, inner in getattr(command, "commands", {}).items():
        yield f"{name} {word}"
        yield from flags(inner, f"{name} {word}")


def listed():
    health = (ROOT / "bots/cli/health.py").read_text()
    tools = (*BUILT_IN, Weather().as_tool())
    return {
        "commands": list(flags(typer.main.get_command(app))),
        "slash commands": [
            f"{command['name']} {option.get('name', '')}".strip()
            for command in commands(load_features().slash_commands)
            for option in [{}, *command.get("options", ())]
        ],
        "tools": [f"{tool.name} {name}" for tool in tools for name in tool.spec.parameters["properties"]],
        "settings": list(Settings.variables()),
        "routes": [PATH, *re.findall(r'get\("(/\w+)"', health)],
        "metrics": [
            " ".join([metric._name, *metric._labelnames])
            for metric in vars(Metrics()).values()
            if hasattr(metric, "_labelnames")
        ],
    }


if __name__ == "__main__":
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in listed().items()]
    print("{\n" + ",\n".join(lines) + "\n}")
