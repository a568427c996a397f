"""`footnote init`: ask for each token and key, try it, and save it in `.env`. Then offer to add a first collection."""

import asyncio
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from getpass import getpass
from pathlib import Path
from typing import Any

import typer
from dotenv import set_key
from pydantic import SecretStr, ValidationError

from agent_core.access import ACL
from agent_core.conversation import Check
from agent_core.settings import Settings, SetupError, load_settings
from agent_core.settings.loader import invalid, names_in, text_of
from agent_core.text.decoding import encoding_of
from bots.cli import doctor
from bots.cli.library import add_origin
from bots.cli.logs import configure_logging
from bots.cli.token_shapes import MODEL_PROMPT, belongs_elsewhere, wrong_shape
from bots.printable import printable

ENV_FILE = Path(".env")
CLAUDE_MODEL = "claude-sonnet-5-5"
_OPENAI = ("openai_api_key", "openai_base_url", "openai_model")
_CLAUDE = ("anthropic_api_key", "anthropic_base_url", "anthropic_model")
_SHOWN = (*_OPENAI[1:], *_CLAUDE[1:], "contact", "google_credentials", "google_admin", "confluence_email")
_LIBRARY_GUIDE = (
    "Footnote can answer from your team's documents. Give a file, a folder, a website, a git repository, a Drive "
    "folder,\na Confluence space, a Notion page, or the issues or discussions of a GitHub repository.\n"
    "For your own Confluence or GitHub server, FOOTNOTE_CONFLUENCE_URL or FOOTNOTE_GITHUB_URL must be in .env first."
)
_AUDIENCE_GUIDE = "Who may read it? Give `team`, `public`, or ids of channels, user groups or roles."
# What each service needs before anything can be read from it.
_CREDENTIALS = {
    "drive": ("google_credentials", "google_admin"),
    "confluence": ("confluence_email", "confluence_api_token"),
    "notion": ("notion_token",),
    "github": ("github_token",),
}


@dataclass(frozen=True, slots=True)
class _Part:
    """One step of the set-up: the settings that are asked for and tested together."""

    name: str
    guide: str
    fields: tuple[str, ...]
    checker: doctor.Checker
    decisive: str = ""  # only checks with this in their names are about these values; others are advice
    needs: str = ""  # a field without which there is no point in asking


async def _bot_token_checks(settings: Settings) -> list[Check]:
    """Run Slack's checks, except that of the app token, which is asked for in the next step."""
    return [check for check in await doctor.slack(settings) if "app token" not in check.name]


async def _discord_checks(settings: Settings) -> list[Check]:
    """Run Discord's checks. A new bot is in no server yet, so show its invite link instead of failing on that."""
    from bots.discord import invite_link

    checks = [check for check in await doctor.discord(settings) if check.name != "Discord servers"]
    return [*checks, Check("Add it to a server", True, await invite_link(settings))] if checks[0].ok else checks


def _parts() -> list[_Part]:
    from agent_core.models.providers import ANTHROPIC_KEYS
    from bots.slack import create_app_link

    slack = (
        f"Create the app with this link, and install it in your workspace:\n{create_app_link()}\n"
        "Then copy the Bot User OAuth Token (xoxb-…) from OAuth & Permissions."
    )
    app_token = "Under Basic Information > App-Level Tokens, generate one (xapp-…) with the scope connections:write."
    discord = (
        "Make an application at https://discord.com/developers/applications. On its Bot page, "
        "turn on Message Content Intent, press Reset Token, and copy the token."
    )
    model = (
        "For OpenAI, give a key from https://platform.openai.com/api-keys, and skip the address and the model.\n"
        f"For Claude, give a key from {ANTHROPIC_KEYS}, and skip the rest for {CLAUDE_MODEL}.\n"
        "For another provider, give its address and model too, such as http://localhost:11434/v1 for Ollama.\n"
        "With none of them, a small built-in model answers."
    )
    search = "A key from https://serpapi.com/manage-api-key gives Google's results. Search works without one."
    weather = "A key from https://home.openweathermap.org/api_keys is optional. Open-Meteo is used without one."
    contact = (
        "Give an e-mail address or a site at which Wikimedia can reach you, or it allows only about five searches a "
        "minute.\nIt is sent with the tools' requests, to other sites too."
    )
    return [
        _Part("Slack", slack, ("slack_bot_token",), _bot_token_checks, "bot token"),
        _Part("Socket Mode", app_token, ("slack_app_token",), doctor.slack, "app token", needs="slack_bot_token"),
        _Part("Discord", discord, ("discord_token",), _discord_checks, "token"),
        _Part("Model", model, _OPENAI, doctor.model, "Model"),
        _Part("Web search", search, ("serpapi_api_key",), partial(doctor.tools, only=["web_search"])),
        _Part("Weather", weather, ("openweathermap_api_key",), partial(doctor.tools, only=["weather"])),
        _Part("Wikipedia", contact, ("contact",), partial(doctor.tools, only=["wikipedia_search"])),
    ]


def init() -> None:
    """Set Footnote up step by step, and write .env.

    It asks about Slack, Discord, the model, the keys and a first collection.
    """
    names_in(ENV_FILE)  # a file that cannot be read whole is not rewritten
    if (text := text_of(ENV_FILE)) and encoding_of(ENV_FILE.read_bytes()) not in ("ascii", "utf-8", "UTF-8-SIG"):
        ENV_FILE.write_text(text, "utf-8")  # its own encoding may lack a character of what is added
    print(f"Each value is tried, then saved in {ENV_FILE.absolute()}. Keys stay hidden as you paste them.")
    print("Enter alone skips a question, and keeps what is there.")
    refused = []
    for part in _parts():
        if not part.needs or getattr(_settings({}), part.needs):
            print(f"\n{part.name}\n{part.guide}")
            if _ask_until_valid(part):
                continue
            if _is_set(part):
                print(f"Nothing has changed for {part.name}: what was set before stays.")
            else:
                refused.append(part.name)
    program = "make" if "MAKELEVEL" in os.environ else "footnote"  # make installs the command outside the PATH
    if refused:
        raise SetupError(f"Not saved: {', '.join(refused)}. Run `{program} init` again to add what is missing.")
    _offer_collection(load_settings(ENV_FILE))  # loading names whatever else is wrong in the file
    print(f"\nDone. `{program} doctor` checks everything, and `{program} run` starts the bot.")


def _offer_collection(settings: Settings) -> None:
    """Ask for an origin until one is added or none is given. It comes last, so a failure here loses no answer."""
    from agent_core.retrieval import Library

    with Library(settings) as library, suppress(SetupError):  # adding one reports the same error
        if asyncio.run(library.collections()):
            return None
    print(f"\nLibrary\n{_LIBRARY_GUIDE}")
    while origin := _read("Path or address: "):
        try:
            return _add_collection(origin)
        except (SetupError, typer.Exit) as error:
            print(printable(str(error)) if isinstance(error, SetupError) else "It could not be read whole.")
            print("Your settings are saved. Try again, or press Enter and use `footnote library add` later.")
    return None


def _add_collection(origin: str) -> None:
    from agent_core.retrieval import Library
    from agent_core.retrieval.admin import Options
    from agent_core.retrieval.connectors import CONNECTORS, collection_at

    # A Confluence address is refused until there are credentials, so its kind is found with made-up ones.
    kind = collection_at(origin, _settings(dict.fromkeys(_CREDENTIALS["confluence"], "unknown"))).kind
    if given := _ask_for(_CREDENTIALS.get(kind, ())):
        _save_credentials(given)
    audience = None if CONNECTORS[kind].has_permissions else _ask_for_audience(CONNECTORS[kind].needs_audience)
    configure_logging(settings := load_settings(ENV_FILE), quiet=True)
    with Library(settings) as library:
        asyncio.run(add_origin(library, origin, Options(audience=audience)))


def _save_credentials(given: Mapping[str, str]) -> None:
    if faults := _shape_faults(given):
        raise SetupError(faults)
    try:
        settings = _settings(given)
    except ValidationError as error:
        raise SetupError("\n".join(invalid(error))) from None
    if malformed := [Settings.variable(field) for field in given if getattr(settings, field) is None]:
        raise SetupError(f"{' and '.join(malformed)} is not a token. Copy it again.")
    _save(settings, given)


def _ask_for_audience(is_needed: bool) -> ACL | None:
    print(_AUDIENCE_GUIDE)
    while typed := _read("Audience: " if is_needed else "Audience [team]: "):
        try:
            return ACL.parse(typed)
        except ValueError as error:
            print(printable(f"That is no audience: {error}."))
    return None


def _ask_until_valid(part: _Part) -> bool:
    """Ask for a part's values until they are saved or skipped. False if they were skipped after failing a check."""
    refused: dict[str, str] = {}
    while given := _ask_for_model() if part.fields == _OPENAI else _ask_for(part.fields):
        if faults := _shape_faults(given):
            print(faults)
            if not any(belongs_elsewhere(*each) for each in given.items()):  # or it was never meant for this part
                refused = given
            continue
        try:
            # Claude is tried even where OpenAI's settings will win over it.
            settings = _settings(given | dict.fromkeys(_OPENAI) if _CLAUDE[-1] in given else given)
        except ValidationError as error:
            print(*invalid(error), sep="\n")
        else:
            if given == refused or _works(part, settings):
                _save(settings, given)
                if _CLAUDE[-1] in given and _settings({}).uses_openai:
                    print("OPENAI_API_KEY or OPENAI_BASE_URL is set too, which wins. Remove both to use Claude.")
                return True
            print("This was not saved. Enter a corrected value, or repeat the same one to save it anyway.")
        refused = given
    return not refused


def _shape_faults(given: Mapping[str, str]) -> str:
    """Why these values must not be tried, since a secret could reach the wrong service. Empty if they may be."""
    has_address = bool(given.get("openai_base_url") or _settings({}).openai_base_url)
    faults = [wrong_shape(field, value, has_model_address=has_address) for field, value in given.items()]
    faults += [belongs_elsewhere(field, value) for field, value in given.items()]
    if not any(faults):
        return ""
    return "\n".join([*filter(None, faults), "It was not sent or saved. Give another value, or press Enter to skip."])


def _is_set(part: _Part) -> bool:
    settings = _settings({})
    if part.fields == _OPENAI:
        return settings.uses_openai or settings.uses_claude
    return bool(getattr(settings, part.fields[0]))


def _ask_for(fields: Iterable[str]) -> dict[str, str]:
    return {field: value for field in fields if (value := _without_name(field, _ask(field)))}


def _ask_for_model() -> dict[str, str]:
    """One question takes either kind of key, and the key decides whose address and model are asked for."""
    on_claude = _settings({}).uses_claude
    pasted = _ask((_CLAUDE if on_claude else _OPENAI)[0], MODEL_PROMPT)
    if re.search(r"^\W*sk-ant-|ANTHROPIC_API_KEY *=", pasted) or (on_claude and not pasted):
        key, address, model = _CLAUDE
    else:
        key, address, model = _OPENAI
    given = ({key: _without_name(key, pasted)} if pasted else {}) | _ask_for([address, model])
    if given and model in _CLAUDE:
        # A key alone does not choose Claude, so a model is always saved with it.
        given.setdefault(model, _settings({}).anthropic_model or CLAUDE_MODEL)
    return given


def _works(part: _Part, settings: Settings) -> bool:
    configure_logging(settings.model_copy(update={"log_level": "error"}))
    return all(check.ok for check in doctor.report(part.name, part.checker, settings) if part.decisive in check.name)


def _settings(given: Mapping[str, Any]) -> Settings:
    """The settings with the given values. Others that are wrong count as unset, so that they can be mended here."""
    try:
        return Settings(_env_file=ENV_FILE, **given)
    except ValidationError as error:
        fields = Settings.variables()
        wrong = {fields.get(name, name) for name in (str(fault["loc"][0]) for fault in error.errors())} - set(given)
        unset = {field: Settings.model_fields[field].get_default(call_default_factory=True) for field in wrong}
        return Settings(_env_file=ENV_FILE, **given, **unset)


def _ask(field: str, label: str = "") -> str:
    current = getattr(settings := _settings({}), field)
    now = "set" if isinstance(current, SecretStr) else printable(settings.redact(str(current or "")))
    prompt = (label or Settings.variable(field)) + (f" [{now}]: " if now else ": ")
    return _read(prompt, is_secret=field not in _SHOWN)


def _read(prompt: str, *, is_secret: bool = False) -> str:
    if not sys.stdin.isatty():
        print(prompt, flush=True)
        pasted = sys.stdin.readline()
    else:
        pasted = getpass(prompt) if is_secret else input(prompt)
    return pasted.strip()


def _without_name(field: str, pasted: str) -> str:
    """People paste a whole line of another `.env`."""
    return re.sub(rf"^(export +)?{Settings.variable(field)} *= *", "", pasted)


def _save(settings: Settings, fields: Iterable[str]) -> None:
    """Write the fields to `.env`. `set_key` replaces the file in one step, so an interruption leaves it whole."""
    for field in fields:
        name, value = Settings.variable(field), getattr(settings, field)
        text = value.get_secret_value() if isinstance(value, SecretStr) else str(value)
        try:
            ENV_FILE.touch(0o600)
            ENV_FILE.chmod(0o600)
            # Not every reader of the file strips quotes, so they are used only where needed.
            plain = re.fullmatch(r"[\w.:/@+=-]+", text)
            set_key(ENV_FILE, name, text, "never" if plain else "always", follow_symlinks=True)
        except OSError as error:
            raise SetupError(f"Cannot write {ENV_FILE}: {error.strerror}. Run this in a folder of your own.") from None
        print(f"Saved {name}.")
        if os.environ.get(name, "").strip() not in ("", text):
            print("The environment has another value for it, which wins. Unset it there.")
