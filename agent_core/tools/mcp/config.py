"""Reads the standard `mcpServers` JSON file, and redacts the secrets that it holds from a server's output."""

import json
import os
import re
from collections.abc import Mapping
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from dotenv import dotenv_values
from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator

from agent_core.settings import SetupError
from agent_core.settings.loader import text_of
from agent_core.text.decoding import decoded

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^{}]*))?\}")
# Names of settings that are not secrets, and whose redaction would damage ordinary results. Any other value may be a
# secret.
_HARMLESS = re.compile(r"(?i)(?:^|[_-])(?:tz|timezone|path|dir|home|pwd|lang|level|accept|content-type)$")
_SHORTEST_SECRET = 6
# Most arguments are paths and names, so only those that are labelled as a secret count: `--api-key X`, `-e TOKEN=X`.
_LABELLED = re.compile(
    r"(?:key|token|secret|password|auth|authorization)(?:=|: ?|\0)(?:(?:Bearer|Basic) )?([^-\0][^\0]*)", re.IGNORECASE
)
_URL_PASSWORD = re.compile(r"://[^\s:/@]*:([^\s/]+)@")
# Some services put the key in the path of their address: a long run with a digit in it, or a UUID.
_RANDOM = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{20}|[\da-f]{8}-[\da-f-]{27}")


class Server(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, str_strip_whitespace=True)

    name: str
    command: str = ""
    args: tuple[str, ...] = Field((), repr=False)
    env: dict[str, str] = Field({}, repr=False)
    cwd: str | None = None
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"), repr=False)
    headers: dict[str, str] = Field({}, repr=False)
    type: str = ""
    variables: dict[str, str] = Field({}, repr=False)  # those that `${NAME}` brought in

    @field_validator("headers")
    @classmethod
    def _plain_spaces(cls, headers: dict[str, str]) -> dict[str, str]:
        """A header copied from a web page may hold a no-break space, which HTTP cannot carry."""
        return {name: " ".join(value.split()) for name, value in headers.items()}

    @property
    def origin(self) -> str:
        return f"MCP server {self.name}"

    def redact(self, text: str) -> str:
        query = parse_qsl(urlsplit(self.url).query)
        named = [*self.env.items(), *self.headers.items(), *self.variables.items(), *query]
        values = [value for name, value in named if not _HARMLESS.search(name)]
        values += _LABELLED.findall("\0".join(self.args))
        for setting in (self.url, *self.args, *self.env.values()):
            values += _URL_PASSWORD.findall(setting)
            if setting.startswith(("http://", "https://")):
                values += filter(_RANDOM.search, setting.partition("?")[0].split("/")[3:])
        secrets = {part for value in values for part in (value, value.rpartition(" ")[2])}  # Bearer …
        spellings = {spell(secret) for secret in secrets if len(secret) >= _SHORTEST_SECRET for spell in (str, quote)}
        for secret in sorted(spellings, key=len, reverse=True):
            text = text.replace(secret, "[secret]")
        return text


def read_servers(path: Path) -> list[Server]:
    try:
        content = json.loads(
            decoded(path.read_bytes()) or "", object_pairs_hook=lambda pairs: _without_repeats(pairs, path)
        )
    except OSError as error:
        raise SetupError(f"FOOTNOTE_MCP_FILE names {path}, which cannot be read: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise SetupError(
            f"{path}, line {error.lineno}, column {error.colno} is not valid JSON: {error.msg}. "
            "JSON takes straight double quotes, no comments or code fences, and no comma after the last item."
        ) from None
    entries = content.get("mcpServers", content.get("servers")) if isinstance(content, dict) else None
    if not isinstance(entries, dict) or not all(isinstance(entry, dict) for entry in entries.values()):
        raise SetupError(f'{path} must have the form {{"mcpServers": {{"name": {{"command": …}}}}}}.')
    environment = {
        name: value for name, value in dotenv_values(stream=StringIO(text_of(Path(".env")))).items() if value
    }
    environment |= os.environ
    return [
        _server(name, entry, environment, f"{path}: server “{name}”")
        for name, entry in entries.items()
        if str(entry.get("disabled")).lower() != "true" and str(entry.get("enabled")).lower() != "false"
    ]


def _without_repeats(pairs: list[tuple[str, Any]], path: Path) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise SetupError(f"{path} has “{name}” twice in one object. Remove or rename one.")
        found[name] = value
    return {name: value for name, value in found.items() if value is not None}


def _server(name: str, entry: dict[str, Any], environment: Mapping[str, str], place: str) -> Server:
    used: dict[str, str] = {}

    def variable(match: re.Match[str]) -> str:
        if match[1] in environment:
            return used.setdefault(match[1], environment[match[1]])
        if match[2] is None:
            raise SetupError(f"{place} uses {match[1]}, which is not set. Set it in .env or the environment.")
        return match[2]

    def expanded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: expanded(item) for key, item in value.items()}
        if isinstance(value, list):
            return [expanded(item) for item in value]
        return _VARIABLE.sub(variable, value) if isinstance(value, str) else json.dumps(value)

    try:
        server = Server.model_validate(expanded(entry) | {"name": name, "variables": used})
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].replace("Input should be a valid", "should be a").replace("tuple", "list")
        raise SetupError(f"{place}: {'.'.join(map(str, fault['loc']))} {reason}.") from None
    if bool(server.command) == bool(server.url):
        raise SetupError(f'{place} needs either a "command" or a "url".')
    if server.url and not re.match(r"https?://(?:[^\s/\[\]]+|\[[\da-f:]+\][:\d]*)(?:/|$)", server.url):
        raise SetupError(f'{place}: "url" must be a whole address, such as https://example.com/mcp.')
    return server
