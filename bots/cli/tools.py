"""`footnote tool`, `tools` and `graph`: run one tool, list the tools, and draw the agent's loop."""

import asyncio
import json
import re
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent_core.settings import Settings, SetupError, load_settings
from bots.cli.logs import configure_logging
from bots.printable import printable

if TYPE_CHECKING:
    from agent_core.tools import Tool, ToolResult


def tool(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name that `footnote tools` lists.")],
    pairs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[KEY=VALUE]...", help="The tool's arguments. Write lists and objects as JSON."),
    ] = None,
    person: Annotated[str, typer.Option("--as", metavar="ID", help="Tell the tool that this person asked.")] = "",
    private: Annotated[
        bool, typer.Option("--private", help="Tell the tool that only the person who asked will see the answer.")
    ] = False,
) -> None:
    """Run one tool, and print what the model would see.

    The tool runs without asking for approval.
    """
    from bots.terminal import Screen

    given = _arguments(pairs or [])
    result = asyncio.run(_run(_settings(), name, given, person.strip(), private=private))
    sources = tuple(replace(source, number=number) for number, source in enumerate(result.sources, 1))
    print(printable(replace(result, sources=sources).render(addresses=True)))
    Screen(stderr=True).pictures(result.pictures)
    raise typer.Exit(1 if result.failed else 0)


def tools() -> None:
    """List the tools that are loaded."""
    for each in asyncio.run(_loaded(_settings())):
        schema = each.spec.parameters
        names = (name if name in schema.get("required", ()) else f"[{name}]" for name in schema.get("properties", ()))
        remarks = f"{each.origin}, needs approval" if each.changes else each.origin
        print(printable(f"{each.name}({', '.join(names)})  {remarks}\n    {' '.join(each.spec.description.split())}"))


def graph() -> None:
    """Print the agent's loop and its tools as a Mermaid diagram."""
    settings = _settings()
    lines = [
        "flowchart TD",
        "question([question]) --> model{model}",
        "model -->|no call| check{verifier}",
        "check -->|no claim fails| answer([answer])",
        "check -->|a claim fails| revision[one revision, verified again] --> answer",
        f"observation[observations] -->|up to {settings.max_steps} steps| model",
        "observation -->|out of steps or time| last[last answer, without tools] --> check",
    ]
    for number, each in enumerate(asyncio.run(_loaded(settings)), 1):
        label = re.sub(r"[^\w .-]", lambda found: f"#{ord(found[0])};", each.name)
        lines.append(f'model -->{"|if approved|" if each.changes else ""} tool{number}["{label}"] --> observation')
    print("\n    ".join(lines))


def _settings() -> Settings:
    settings = load_settings()
    configure_logging(settings, quiet=True)
    return settings


def _arguments(pairs: list[str]) -> dict[str, str]:
    given: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not (key := key.strip().lstrip("-")):
            raise typer.BadParameter(f'{pair!r} is not KEY=VALUE. Quote a value that has spaces: place="New York".')
        if key in given:
            raise typer.BadParameter(f"{key!r} is given twice.")
        given[key] = value
    return given


def _typed(value: str, schema: dict[str, Any]) -> object:
    """A value as the model would send it: text where the tool takes text, and otherwise JSON."""
    if any(choice.get("type") == "string" for choice in schema.get("anyOf", [schema])):
        return value
    try:
        return json.loads(value)
    except ValueError:
        return value


async def _loaded(settings: Settings) -> list["Tool"]:
    from agent_core.wiring import load_features

    async with load_features().open_tools(settings) as loaded:
        return loaded


async def _run(settings: Settings, name: str, given: dict[str, str], person: str, *, private: bool) -> "ToolResult":
    from agent_core.conversation import Audience, Author
    from agent_core.tools import Cache, Context, Http
    from agent_core.wiring import load_features

    async with load_features().open_tools(settings) as loaded, Http(settings) as http:
        named = {each.name.lower(): each for each in loaded}
        if not (chosen := named.get(name.lower().replace("-", "_")) or named.get(name.lower())):
            guess = "".join(f" Did you mean {near}?" for near in get_close_matches(name, named, 1))
            raise SetupError(f"There is no tool named {name}.{guess} These are loaded: {', '.join(named)}.")
        schemas = chosen.spec.parameters.get("properties", {})
        arguments = {key: _typed(value, schemas.get(key, {})) for key, value in given.items()}
        context = Context(
            settings,
            http,
            Cache(),
            known_urls={value.strip() for value in given.values()},  # whoever types an address here has given it
            asker=Author(person, person) if person else None,
            audience=Audience.PRIVATE if private else Audience.THREAD,
        )
        return await chosen.run(arguments, context)
