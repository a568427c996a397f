"""The channels file: a TOML table of instructions, tools, collections and support rules for each channel."""

import logging
import re
import tomllib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, field_validator, model_validator

from agent_core.settings import Settings, SetupError
from agent_core.settings.field_types import FINDING_IDS, ToolName, normalise_tool_name
from agent_core.text.decoding import decoded

log = logging.getLogger(__name__)

_SYNTAX = 'Write values like `support = true` and `handover = "U012AB3CD"`.'


class ChannelRules(BaseModel):
    """One channel's table. A field that is None leaves the channel with the bot's default."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, frozen=True)

    instructions: str | None = None
    tools: list[ToolName] | None = None
    library: list[str] | None = None
    support: bool | Literal["preview"] = False
    handover: str = ""

    @field_validator("handover", mode="before")
    @classmethod
    def _parse_handover(cls, value: object) -> str:
        """Accept only an id, since it is put into a mention unescaped. It may be a pasted mention or a bare number."""
        mention = r"(?:<(?:@[!&]?|!SUBTEAM\^))?([UWS](?=\w*\d)[A-Z0-9]{2,}|\d+|)(?:(?:\|.*)?>)?"
        if not (found := re.fullmatch(mention, f"{value}".strip().upper())):
            raise ValueError(f"it takes the id of one person, user group or role. {FINDING_IDS}")
        return found[1]

    @field_validator("support", mode="before")
    @classmethod
    def _parse_support(cls, value: object) -> object:
        if f"{value}".strip().lower() == "preview":
            return "preview"
        try:
            return TypeAdapter(bool).validate_python(value)
        except ValidationError:
            raise ValueError('it takes true, false or "preview"') from None

    @model_validator(mode="after")
    def _needs_someone_to_preview(self) -> Self:
        if self.support == "preview" and not self.handover:
            raise ValueError('support = "preview" needs a `handover`, who gets the drafts')
        return self

    def allows(self, tool: str) -> bool:
        return self.tools is None or normalise_tool_name(tool) in self.tools


def channel_id(typed: str) -> str:
    """The channel id in a table's key, which may be in lower case or a pasted mention such as `<#C01|help>`."""
    return re.sub(r"^<#(\w+)(?:\|.*)?>$", r"\1", typed.strip()).upper()


def read_channels(settings: Settings) -> dict[str, ChannelRules]:
    """Each channel's rules, by channel id. If two tables name one channel, the later wins. Raises `SetupError`."""
    if not settings.channels_file:
        return {}
    tables = parse_channels_file(settings.channels_file)
    for key in tables:
        if not re.search(r"\d", key):
            log.warning("FOOTNOTE_CHANNELS_FILE: [%s] is no channel's id, so it applies nowhere. %s", key, FINDING_IDS)
    return {channel_id(key): rules for key, rules in tables.items()}


def parse_channels_file(path: Path) -> dict[str, ChannelRules]:
    """Every table in the file, under its key as typed, so `[c1]` and `[C1]` are both kept. Raises `SetupError`."""
    try:
        if (text := decoded(path.read_bytes())) is None:
            raise ValueError("it is not text")
        return TypeAdapter(dict[str, ChannelRules]).validate_python(tomllib.loads(text))
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        fix = f"Each [channel-id] table takes {', '.join(ChannelRules.model_fields)}: see docs/channels-file.md."
        raise SetupError(
            f"FOOTNOTE_CHANNELS_FILE: {path}, {place}: {fault['msg'].removeprefix('Value error, ').rstrip('.')}. {fix}"
        ) from None
    except FileNotFoundError:
        fix = "Create it there, or correct the setting."
        raise SetupError(f"FOOTNOTE_CHANNELS_FILE: {path.absolute()} was not found. {fix}") from None
    except OSError as error:
        raise SetupError(f"FOOTNOTE_CHANNELS_FILE: {path} could not be opened: {error.strerror}.") from None
    except ValueError as error:
        raise SetupError(f"FOOTNOTE_CHANNELS_FILE: {path} could not be read as TOML: {error}. {_SYNTAX}") from None
