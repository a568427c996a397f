"""The `Settings` class: every setting with its type, default and description."""

import logging
import re
from functools import cached_property
from typing import Annotated, Any, Literal
from urllib.parse import quote, quote_plus, unquote

from platformdirs import user_cache_path, user_data_path
from pydantic import Field, SecretStr, ValidationError, ValidationInfo, ValidatorFunctionWrapHandler, field_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from agent_core.settings.field_types import (
    AnyCase,
    Count,
    Dollars,
    Ids,
    Key,
    LocalPath,
    Names,
    Paths,
    PostgresUrl,
    Rates,
    RedisUrl,
    TimeZone,
    Tokens,
    Url,
    WholeNumber,
    strip_quotes,
)

log = logging.getLogger(__name__)

PREFIX = "FOOTNOTE_"


def _setting(default: Any, description: str, **checks: Any) -> Any:
    return Field(default, description=description, **checks)


def _unprefixed(name: str, description: str, default: Any = None) -> Any:
    return Field(default, description=description, validation_alias=name)


def _is_placeholder(key: SecretStr) -> bool:
    """Whether a key is a dummy such as "ollama". Local servers accept any key, and such words must not be redacted."""
    words = (
        "ollama|lm|studio|vllm|llama|cpp|litellm|open|ai|local|host|empty|none|null|dummy|fake|test|example|placeholder"
        "|no|not|n/a|key|api|sk|needed|required|used|unused|ignored|any|thing|whatever|your|here|x"
    )
    return bool(re.fullmatch(rf"(?:(?:{words})[-_.]?)+", key.get_secret_value().lower()))


class Settings(BaseSettings):
    """Each field is read from `FOOTNOTE_` plus its name in capitals, unless it gives another variable's name."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file_encoding="utf-8-sig",
        extra="ignore",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        validate_by_name=True,
    )

    slack_bot_token: Key | None = _unprefixed("SLACK_BOT_TOKEN", "Slack's bot token (`xoxb-…`)")
    slack_app_token: Key | None = _unprefixed("SLACK_APP_TOKEN", "Slack's app token (`xapp-…`), for Socket Mode")
    slack_signing_secret: Key | None = _unprefixed("SLACK_SIGNING_SECRET", "For Slack over HTTP")
    port: int = Field(3000, description="Where Slack over HTTP listens", validation_alias="PORT", ge=0, le=65535)
    host: str = _setting("0.0.0.0", "The address on which Slack over HTTP listens")
    discord_token: Key | None = _unprefixed("DISCORD_TOKEN", "Discord's bot token")

    openai_api_key: Key | None = _unprefixed("OPENAI_API_KEY", "The model provider's key")
    openai_model: str | None = _unprefixed("OPENAI_MODEL", "The model's name; `gpt-6-luna` at OpenAI")
    openai_base_url: Url | None = _unprefixed("OPENAI_BASE_URL", "Another provider's Chat Completions address")
    model_api: Annotated[Literal["auto", "responses", "chat"], AnyCase] = _setting(
        "auto", "`responses` or `chat`; `auto` takes Responses at OpenAI and Chat Completions elsewhere"
    )
    reasoning_effort: str | None = _setting(None, "Sent to the model only if set, such as `low`")
    context_tokens: Tokens | None = _setting(None, "The model's context window, where it cannot be looked up")
    model_price: Rates = _setting((), "Dollars a million tokens in/out, or in/out/cached, such as `0.50/1.50`")
    stall_seconds: float = _setting(45, "How long a model's stream may be silent before it is retried", gt=0)
    fallback_model: str | None = _setting(None, "A model that takes over while the first is down")
    fallback_base_url: Url | None = _setting(None, "Its address, if not the first model's")
    fallback_api_key: Key | None = _setting(None, "Its key, if not the first model's")
    fallback_price: Rates = _setting((), "Its price")
    fallback_context_tokens: Tokens | None = _setting(None, "Its context window")
    verify_model: str | None = _setting(None, "Another model of the same provider, to check answers' claims")
    verify_price: Rates = _setting((), "Its price")
    verify_context_tokens: Tokens | None = _setting(None, "Its context window")
    anthropic_model: str | None = _unprefixed(
        "ANTHROPIC_MODEL", "A Claude model, such as `claude-sonnet-5-5`. OpenAI's key or address wins over it"
    )
    anthropic_api_key: Key | None = _unprefixed("ANTHROPIC_API_KEY", "Anthropic's key; alone, it chooses no model")
    anthropic_base_url: Url | None = _unprefixed("ANTHROPIC_BASE_URL", "A gateway that serves Anthropic's API")

    serpapi_api_key: Key | None = _unprefixed("SERPAPI_API_KEY", "Google search; keyless search without it")
    openweathermap_api_key: Key | None = _unprefixed("OPENWEATHERMAP_API_KEY", "Open-Meteo without it")
    contact: str | None = _setting(None, "Your e-mail address or site, which Wikimedia asks to be sent with requests")
    disabled_tools: Names = _setting((), "Tools to switch off")
    tool_modules: Paths = _setting((), "Files or modules that hold your own tools, with commas between")
    mcp_file: LocalPath | None = _setting(None, "A JSON file of `mcpServers`")
    instructions: str = _setting("", "Your own instructions to the model")
    channels_file: LocalPath | None = _setting(
        None, "A TOML file of instructions, tools, collections and support for single channels"
    )

    library_url: PostgresUrl | None = _setting(None, "Postgres with pgvector; a SQLite file without it")
    library_sync_minutes: float = _setting(60, "Between a running bot's syncs; 0 stops them", ge=0)
    embedding_model: str = _setting("Xenova/all-MiniLM-L6-v2", "An ONNX model on Hugging Face, or its folder")
    people_file: LocalPath | None = _setting(None, "A TOML file that matches people and roles to services' accounts")
    google_credentials: LocalPath | None = _unprefixed(
        "GOOGLE_APPLICATION_CREDENTIALS", "A service account's key file, for Google Drive"
    )
    google_admin: str | None = _setting(None, "The address of an administrator to act as, to read Google's groups")
    confluence_email: str | None = _unprefixed("CONFLUENCE_EMAIL", "Whose token it is, on Confluence Cloud")
    confluence_api_token: Key | None = _unprefixed("CONFLUENCE_API_TOKEN", "Confluence's API token, or personal token")
    notion_token: Key | None = _unprefixed("NOTION_TOKEN", "The secret of a Notion integration")
    github_token: Key | None = _unprefixed("GITHUB_TOKEN", "For a repository's issues and discussions")

    redis_url: RedisUrl | None = _unprefixed("REDIS_URL", "`redis://` or `rediss://`; SQLite without it")
    redis_verify: bool = _setting(True, "Verify the certificate of `rediss://`; off for a self-signed one (Heroku)")
    data_dir: LocalPath = Field(
        default_factory=lambda: user_data_path("footnote"), description="The folder of the SQLite file"
    )
    disk_check: bool = _setting(True, "Refuse to keep SQLite files on a disk that the host wipes at each restart")
    model_dir: LocalPath = Field(
        default_factory=lambda: user_cache_path("footnote"), description="The folder of the built-in model"
    )
    memory_k: Count = _setting(20, "Earlier questions and answers that a thread remembers; a turn is two")
    retention_days: WholeNumber = _setting(30, "How long memory, answers, traces and ratings are kept", ge=1)
    max_steps: int = _setting(10, "Rounds of tool calls in one turn", ge=1)
    turn_seconds: float | None = _setting(None, "A turn's deadline; 120, or 600 on the built-in model", gt=0)
    research_seconds: float | None = _setting(None, "Deep research's time; 600, or 3,000 on the built-in model", gt=0)
    research_steps: WholeNumber = _setting(
        100, "Replies from the model in one deep research, sub-agents included", ge=1
    )
    research_tokens: WholeNumber = _setting(600_000, "Model tokens in one deep research", ge=1)
    trace: bool = _setting(False, "Post a trace with each answer")
    verify: bool = _setting(True, "Check answers against their sources. Off saves tokens, except in support channels")
    claim_hints: bool = _setting(True, "Name the sentences that the sources do not seem to bear out, under the answer")
    team_messages: bool = _setting(True, "Search and read the team's other conversations, for those who may read them")
    timezone: TimeZone = _setting("UTC", "The time zone of people whose own is not known")

    privacy_url: Url | None = _setting(None, "Your privacy policy, which `help` links to")
    admins: Ids = _setting((), "Ids of the people who see costs and gaps, moderate, and manage the library")
    thread_control: Annotated[Literal["anyone", "asker"], AnyCase] = _setting(
        "anyone", "Who may `mute` and `reset` a shared thread: `anyone`, or its `asker` and moderators"
    )
    allowed_servers: Ids = _setting((), "Ids of the only workspaces and servers to serve")
    allowed_channels: Ids = _setting((), "Ids of the only channels to serve")
    allowed_people: Ids = _setting((), "Ids of the only people to serve")
    questions_per_minute: Count = _setting(30, "For each person; 0 lifts it")
    daily_spend: Dollars = _setting(0, "US dollars a day (UTC) in all; 0 lifts it")
    daily_tokens: Count = _setting(20_000_000, "Model tokens a day (UTC) in all; 0 lifts it")
    daily_tokens_per_person: Count = _setting(2_000_000, "Model tokens a day for each person; 0 lifts it")
    daily_rechecks: Count = _setting(200, "Posted answers checked again in a day, after a source changed; 0 stops it")
    concurrency: WholeNumber = _setting(1000, "Turns that one worker runs at once, besides deep research", ge=1)
    research_slots: WholeNumber = _setting(6, "Deep researches that one worker runs at once; half for one person", ge=1)
    lease_seconds: float = _setting(10, "How long a silent worker keeps a turn before another takes it", ge=1)
    drain_seconds: float = _setting(20, "How long running turns get to finish after SIGTERM", ge=0)

    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = _setting(
        "info", "`debug`, `info`, `warning` or `error`"
    )
    log_format: Annotated[Literal["text", "json"], AnyCase] = _setting("text", "`text` or `json`")
    log_text: bool = _setting(False, "Log questions, steps, answers, and error messages that may quote them")
    otel_endpoint: str | None = _unprefixed("OTEL_EXPORTER_OTLP_ENDPOINT", "A collector of traces, over OTLP/HTTP")
    otel_traces_endpoint: str | None = _unprefixed("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "The same, with its path")
    otel_headers: SecretStr | None = _unprefixed("OTEL_EXPORTER_OTLP_HEADERS", "Its key, as `name=value`")
    otel_text: bool = _setting(False, "Put questions, steps and answers in exported traces")
    health_port: int | None = _setting(None, "Serves `/healthz` and `/metrics` when set", ge=0, le=65535)
    health_host: str = _setting("127.0.0.1", "The address on which they are served")

    slack_url: Url = _setting("https://slack.com/api/", "Slack's Web API")
    discord_url: Url = _setting("https://discord.com/api/v10", "Discord's REST API")
    discord_gateway_url: Url | None = _setting(None, "Discord's gateway, if not the real one")
    wikipedia_url: Url = _setting("https://{language}.wikipedia.org", "Wikipedia")
    serpapi_url: Url = _setting("https://serpapi.com", "SerpApi")
    openweathermap_url: Url = _setting("https://api.openweathermap.org", "OpenWeatherMap")
    open_meteo_url: Url = _setting("https://api.open-meteo.com", "Open-Meteo's forecasts")
    geocoding_url: Url = _setting("https://geocoding-api.open-meteo.com", "Open-Meteo's place search")
    yahoo_url: Url = _setting("https://query2.finance.yahoo.com", "Yahoo Finance")
    google_url: Url | None = _setting(None, "Google's APIs for Drive and the Directory, if not the real ones")
    confluence_url: Url | None = _setting(None, "Your Confluence Data Center; Cloud needs none")
    notion_url: Url = _setting("https://api.notion.com", "Notion's API")
    github_url: Url = _setting("https://api.github.com", "GitHub's API")

    @field_validator("*", mode="before")
    @classmethod
    def _strip_quotes(cls, value: object) -> object:
        return strip_quotes(value)

    @field_validator("anthropic_api_key", "anthropic_base_url", mode="wrap")
    @classmethod
    def _unless_stray(cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        """Other programs read these variables too, so a wrong value stops the start only if Claude is asked for."""
        try:
            return validate(value)
        except ValidationError:
            model, fallback = info.data.get("anthropic_model"), info.data.get("fallback_model")
            is_first = model and not (info.data.get("openai_api_key") or info.data.get("openai_base_url"))
            if is_first or (fallback and (fallback == model or "claude" in fallback.lower())):
                raise
            return None

    @field_validator("github_token", "notion_token", "confluence_api_token", mode="wrap")
    @classmethod
    def _unless_malformed(cls, value: object, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> object:
        """These may be meant for another program, so a wrong one does not stop the start."""
        try:
            return validate(value)
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            log.warning("%s is not used: %s.", cls.variable(str(info.field_name)), reason)
            return None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        """Read only the documented variables, and skip empty ones. A bare HOST or TRACE belongs to another program."""
        names, sources = cls.variables(), [init_settings]
        for source in (env_settings, dotenv_settings):
            assert isinstance(source, EnvSettingsSource)
            source.env_vars = {
                key: text for key, text in source.env_vars.items() if key.upper() in names and strip_quotes(text)
            }
            if source.env_vars:  # even an empty one would be searched for every field
                sources.append(source)
        return tuple(sources)

    @classmethod
    def variables(cls) -> dict[str, str]:
        """Map each environment variable to the name of its field."""
        return {cls.variable(field): field for field in cls.model_fields}

    @classmethod
    def variable(cls, field: str) -> str:
        """The environment variable behind a field."""
        return str(cls.model_fields[field].validation_alias or PREFIX + field.upper())

    @property
    def uses_slack(self) -> bool:
        """Whether any Slack setting is given. One is enough, so that the missing ones are reported."""
        return bool(self.slack_bot_token or self.slack_app_token or self.slack_signing_secret)

    @property
    def health_at(self) -> int | None:
        """The port for health checks: `health_port`, or the next port if Slack over HTTP already uses that one.

        They collide when a host sets PORT to 8080, which is also the Docker image's health port.
        """
        taken = self.port and self.slack_signing_secret and not self.slack_app_token and self.health_port == self.port
        return self.port + 1 if taken else self.health_port

    def without_fallback(self) -> "Settings":
        return self.model_copy(update=dict.fromkeys(("fallback_model", "fallback_base_url", "fallback_api_key")))

    @property
    def retention(self) -> float:
        """`retention_days` in seconds."""
        return self.retention_days * 86_400

    @cached_property
    def _secrets(self) -> list[str]:
        found = {value.get_secret_value() for _, value in self if isinstance(value, SecretStr)}
        model_keys = filter(None, (self.openai_api_key, self.anthropic_api_key, self.fallback_api_key))
        found -= {key.get_secret_value() for key in model_keys if _is_placeholder(key)}
        headers = unquote(self.otel_headers.get_secret_value()) if self.otel_headers else ""
        found |= set(re.findall(r"[=\s]([^\s,]{16,})", headers))
        urls = {value for name, value in self if name.endswith(("_url", "_endpoint")) and isinstance(value, str)}
        addresses = found | urls
        passwords = {match[1] for url in addresses if (match := re.match(r"\w+://[^:/]*:([^/]*)@", url))}
        found |= passwords | set(map(unquote, passwords))
        spellings = {spell(secret) for secret in found if len(secret) >= 6 for spell in (str, quote, quote_plus)}
        return sorted(spellings, key=len, reverse=True)

    def redact(self, text: str) -> str:
        """The text with every secret setting blanked out."""
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text
