"""Loads the settings from the environment and `.env`, and reports each mistake with its fix."""

import logging
import os
import re
from collections.abc import Iterator
from difflib import get_close_matches
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream
from pydantic import ValidationError

from agent_core.settings.field_types import FINDING_IDS
from agent_core.settings.fields import PREFIX, Settings
from agent_core.text.decoding import decoded, encoding_of

log = logging.getLogger(__name__)

ACCESS_LISTS = ("allowed_servers", "allowed_channels", "allowed_people")
_GUARD_PREFIXES = (f"{PREFIX}ALLOW", f"{PREFIX}DAILY")  # how the access lists and daily limits are named
_PLAIN_REASONS = {
    "bool_parsing": "it must be on or off",
    "int_parsing": "it must be a whole number",
    "float_parsing": "it must be a number of seconds, such as 2.5",
}


class SetupError(Exception):
    """A problem that the operator must fix. The text names the cause and the fix, and holds no secret."""


def load_settings(env_file: Path = Path(".env")) -> Settings:
    """Read the environment and `env_file`; the environment wins."""
    in_file = names_in(env_file)
    _warn_of_repeats(env_file)
    faults = list(_misspelt_names(in_file, env_file))
    try:
        settings = Settings(_env_file=env_file, _env_file_encoding=_encoding_of(env_file))
    except ValidationError as error:
        faults += [f"{fault} Correct it in {env_file} or the environment." for fault in invalid(error)]
    else:
        faults += [
            f"{fault} Correct it in {env_file} or the environment."
            for fault in (*mixed_up(settings), *_empty_access_lists(settings, in_file))
        ]
    if faults:
        raise SetupError("\n".join(faults))
    for field in ACCESS_LISTS:
        if not all(re.fullmatch(r"[A-Z0-9]+", entry) for entry in getattr(settings, field)):
            log.warning("%s holds what looks like a name, not an id. %s.", Settings.variable(field), FINDING_IDS)
    return settings


def invalid(error: ValidationError) -> Iterator[str]:
    """A sentence for each value that `Settings` refused."""
    for fault in error.errors():
        name = str(fault["loc"][0])
        variable = Settings.variable(name) if name in Settings.model_fields else name
        reason = _PLAIN_REASONS.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
        yield f"{variable} is not valid: {reason.replace('Input should', 'it must')}."


def mixed_up(settings: Settings) -> Iterator[str]:
    """A sentence for each Slack token that was put in the wrong setting."""
    bot, app, secret = (
        token.get_secret_value() if token else ""
        for token in (settings.slack_bot_token, settings.slack_app_token, settings.slack_signing_secret)
    )
    if bot.startswith("xapp-") and app.startswith("xoxb-"):
        yield "SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped: the bot token is the one that starts with xoxb-."
        return
    if bot.startswith(("xapp-", "xoxp-")):
        yield "SLACK_BOT_TOKEN must start with xoxb-: it is the Bot User OAuth Token under OAuth & Permissions."
    if app.startswith("xox"):
        yield "SLACK_APP_TOKEN must start with xapp-: it is under Basic Information > App-Level Tokens."
    if secret.startswith(("xox", "xapp-")):
        yield "SLACK_SIGNING_SECRET holds a token: the secret is under Basic Information > App Credentials."


def _bytes_of(env_file: Path) -> bytes:
    try:
        return env_file.read_bytes() if env_file.is_file() else b""  # a folder named .env is a virtual environment
    except OSError as error:
        raise SetupError(f"Cannot read {env_file}: {error.strerror}. Check its owner and permissions.") from None


def _encoding_of(env_file: Path) -> str | None:
    return encoding_of(data) if (data := _bytes_of(env_file)) else None


def text_of(env_file: Path) -> str:
    """The file's text, which is empty if there is no such file. Raises `SetupError`."""
    data = _bytes_of(env_file)
    if (text := decoded(data) if data else "") is None:
        raise SetupError(f"{env_file} is not text. Save it again as plain text.")
    return text


def _empty_access_lists(settings: Settings, in_file: list[str]) -> Iterator[str]:
    """A sentence for each access list that is set but empty, which would let everyone in.

    That happens when it refers to an unset ${NAME}, or when a #name is read as a comment.
    """
    present = {*in_file, *map(str.upper, os.environ)}
    for field in ACCESS_LISTS:
        if Settings.variable(field) in present and not getattr(settings, field):
            yield f"{Settings.variable(field)} is set but holds no id. Give it ids, or remove it to serve all."


def names_in(env_file: Path) -> list[str]:
    """The names that the file sets. Raises `SetupError` if it cannot be read whole."""
    return [name for name, _ in _entries_in(env_file)]


def _entries_in(env_file: Path) -> Iterator[tuple[str, str]]:
    for entry in parse_stream(StringIO(text_of(env_file))):
        if entry.error or (entry.key and (entry.value is None or not entry.key.isascii())):
            text = entry.original.string
            line = entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise SetupError(
                f"Line {line} of {env_file} is not NAME=value. Keep each value on one line, close its quotes, "
                "and start a remark with #."
            )
        if entry.key:
            yield entry.key.upper(), entry.value or ""


def _warn_of_repeats(env_file: Path) -> None:
    """Warn of each setting whose value a later line replaces. The values may be secrets, so none is shown."""
    entries = list(_entries_in(env_file))
    last, known = dict(entries), Settings.variables()
    for name in dict.fromkeys(name for name, value in entries if name in known and value not in ("", last[name])):
        log.warning("%s is set more than once in %s, and only the last value counts. Keep one line.", name, env_file)


def _misspelt_names(in_file: list[str], env_file: Path) -> Iterator[str]:
    """A sentence for each misspelt variable. Ignoring one could silently switch off an access list or a limit."""
    known = {variable.removeprefix(PREFIX): variable for variable in Settings.variables()}
    # Kubernetes adds FOOTNOTE_PORT=tcp://… and the like for a service of that name.
    around = [name for name, value in os.environ.items() if name.startswith(PREFIX) and "tcp://" not in value]
    for name in dict.fromkeys([*in_file, *around]):
        near = [known[match] for match in get_close_matches(name.removeprefix(PREFIX), known, 1, 0.8)]
        if name in near:
            continue
        place = env_file if name in in_file else "the environment"
        if name.startswith(PREFIX) and near:
            yield f"{name} in {place} is not a setting. Did you mean {near[0]}?"
        elif name.startswith(_GUARD_PREFIXES) or (name.startswith(PREFIX) and name in in_file):
            yield f"{name} in {place} is not a setting. Remove it, or find its name in docs/settings.md."
        elif near and near[0].startswith(_GUARD_PREFIXES) and near[0] not in (*in_file, *around):
            yield f"{name} in {place} is not a setting. Did you mean {near[0]}?"
        elif near := [each for each in near or get_close_matches(name, known.values(), 1, 0.9) if each not in in_file]:
            log.warning("%s in %s is not a setting, and is ignored. Did you mean %s?", name, place, near[0])
