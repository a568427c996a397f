"""The parts of the docs that are made from the code. `make docs` writes them, and a test fails when they are stale."""

import re
from pathlib import Path

import typer.main

from agent_core.runtime.core import CoreFeature
from agent_core.settings import Settings
from agent_core.wiring import load_features
from bots.cli.main import app

ROOT = Path(__file__).parents[3]
UNITS = {"day": 86_400, "hour": 3600, "minute": 60, "second": 1}
GROUPS = {  # by the first field of each
    "slack_bot_token": "Slack and Discord",
    "openai_api_key": "Model",
    "serpapi_api_key": "Tools",
    "library_url": "Library",
    "redis_url": "Storage and turns",
    "admins": "People and limits",
    "log_level": "Logs and health",
    "slack_url": "Addresses of services",
}


def groups():
    found = {}
    for name, field in Settings.model_fields.items():
        if name in GROUPS:
            rows = found[GROUPS[name]] = []
        default = {True: "on", False: "off"}[field.default] if field.annotation is bool else field.default
        unset = field.default_factory or default in (None, "", ())
        rows.append((Settings.variable(name), "" if unset else str(default), field.description))
    return found.items()


def settings_tables():
    return "\n\n".join(
        f"## {title}\n\n| Setting | Default | Meaning |\n|---|---|---|\n"
        + "\n".join(f"| `{name}` | {default and f'`{default}`'} | {meaning} |" for name, default, meaning in rows)
        for title, rows in groups()
    )


def env_example():
    head = (
        "# Copy this to .env and uncomment what you need, or run `footnote init`. The values shown are the defaults.\n"
    )
    return head + "".join(
        f"\n# --- {title} ---\n"
        + "".join(
            f"\n## {meaning.replace('`', '')}\n# {name}={default or ('ID' if '_ALLOWED_' in name else '')}\n"
            for name, default, meaning in rows
        )
        for title, rows in groups()
    )


def command_help():
    group = typer.main.get_command(app)
    commands = {
        f"{name} {part}".strip(): each
        for name, command in group.commands.items()
        for part, each in getattr(command, "commands", {"": command}).items()
    }

    def spelt(parameter):
        if parameter.param_type_name == "option":
            option = parameter.opts[0] + (
                "" if parameter.is_flag else f" {parameter.metavar or parameter.name.upper()}"
            )
            return option if parameter.required else f"[{option}]"
        word = re.sub(r"[][.]", "", parameter.metavar or parameter.name.upper()) + (
            "…" if parameter.nargs == -1 else ""
        )
        return word if parameter.required else f"[{word}]"

    return "\n".join(
        f"- `{' '.join(['footnote', name, *map(spelt, command.params)])}`\n\n  {' '.join(command.help.split())}"
        for name, command in commands.items()
    )


def stored_kinds():
    def lasting(seconds):
        unit, size = next(pair for pair in UNITS.items() if seconds % pair[1] == 0)
        return f"{seconds // size:g} {unit}{'s' if seconds > size else ''}"

    kinds = dict.fromkeys([*CoreFeature.kinds, *load_features().kinds])
    rows = [
        (kind.holds, lasting(kind.lifetime or Settings().retention), "yes" if kind.erase else "no") for kind in kinds
    ]
    return "| What | Kept after its last change | Erased by `forget me` |\n|---|---|---|\n" + "\n".join(
        f"| {' | '.join(row)} |" for row in rows
    )


def pages():
    """Each file, with the text that it should have."""
    found = {ROOT / ".env.example": env_example()}
    for name, part in {"settings": settings_tables(), "commands": command_help(), "privacy": stored_kinds()}.items():
        path = ROOT / "docs" / f"{name}.md"
        before = re.match(r".*<!-- `make docs` writes the rest. -->\n", path.read_text("utf-8"), re.DOTALL)[0]
        found[path] = f"{before}\n{part}\n"
    return found


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
