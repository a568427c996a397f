"""The `Settings` class: every setting with its type, default and description."""

import logging
import re
from collections.abc import Mapping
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
    Paths,
    PostgresUrl,
    Rates,
    RedisUrl,
    TimeZone,
    Tokens,
    ToolNames,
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


def _asks_for_openai(fields: Mapping[str, object]) -> bool:
    return bool(fields.get("openai_api_key") or fields.get("openai_base_url"))


def _asks_for_claude(fields: Mapping[str, object]) -> bool:
    """OpenAI's settings win. This takes bare fields, since a validator must ask before there are `Settings`."""
    return bool(fields.get("anthropic_model")) and not _asks_for_openai(fields)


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

    slack_bot_token: Key | None = _unprefixed("SLACK_BOT_TOKEN", "The Slack app's bot token, which begins with `xoxb-`")
    slack_app_token: Key | None = _unprefixed(
        "SLACK_APP_TOKEN", "The Slack app's app-level token for Socket Mode, which begins with `xapp-`"
    )
    slack_signing_secret: Key | None = _unprefixed(
        "SLACK_SIGNING_SECRET",
        "The Slack app's signing secret. Set it in place of the app-level token to get events over HTTP",
    )
    port: int = Field(
        3000,
        description="The port on which Footnote receives Slack's events over HTTP",
        validation_alias="PORT",
        ge=0,
        le=65535,
    )
    host: str = _setting("0.0.0.0", "The network address on which Footnote receives Slack's events over HTTP")
    discord_token: Key | None = _unprefixed("DISCORD_TOKEN", "The Discord bot's token")

    openai_api_key: Key | None = _unprefixed(
        "OPENAI_API_KEY", "The API key for OpenAI, or for the provider at `OPENAI_BASE_URL`"
    )
    openai_model: str | None = _unprefixed(
        "OPENAI_MODEL", "The model's name. At OpenAI the default is `gpt-6-luna`; other providers have no default"
    )
    openai_base_url: Url | None = _unprefixed(
        "OPENAI_BASE_URL", "The address of another provider or a local server that has an OpenAI-compatible API"
    )
    model_api: Annotated[Literal["auto", "responses", "chat"], AnyCase] = _setting(
        "auto",
        "Which of OpenAI's APIs to use: `responses` or `chat`. `auto` uses Responses at OpenAI, and Chat "
        "Completions elsewhere",
    )
    reasoning_effort: str | None = _setting(
        None, "How much the model reasons, such as `low`. Without it, the model uses its own default"
    )
    context_tokens: Tokens | None = _setting(
        None, "The model's context window in tokens. Set it if Footnote cannot look the window up"
    )
    model_price: Rates = _setting(
        (),
        "The model's price in US dollars for a million tokens, as input/output or input/output/cached, such as "
        "`0.50/1.50`",
    )
    stall_seconds: float = _setting(
        45, "How many seconds the model may send nothing before Footnote tries the request again", gt=0
    )
    fallback_model: str | None = _setting(None, "A second model, which answers while the first one is down")
    fallback_base_url: Url | None = _setting(None, "The fallback model's address, if it differs from the first model's")
    fallback_api_key: Key | None = _setting(None, "The fallback model's API key, if it differs from the first model's")
    fallback_price: Rates = _setting((), "The fallback model's price, written like `FOOTNOTE_MODEL_PRICE`")
    fallback_context_tokens: Tokens | None = _setting(None, "The fallback model's context window in tokens")
    verify_model: str | None = _setting(
        None, "Another model at the same provider, which checks answers' claims in place of the first model"
    )
    verify_price: Rates = _setting((), "The price of the verifier's model, written like `FOOTNOTE_MODEL_PRICE`")
    verify_context_tokens: Tokens | None = _setting(None, "The context window of the verifier's model, in tokens")
    anthropic_model: str | None = _unprefixed(
        "ANTHROPIC_MODEL",
        "A Claude model, such as `claude-sonnet-5-5`. If `OPENAI_API_KEY` or `OPENAI_BASE_URL` is set too, that "
        "provider answers instead",
    )
    anthropic_api_key: Key | None = _unprefixed(
        "ANTHROPIC_API_KEY", "The API key for Anthropic. To answer with Claude, set `ANTHROPIC_MODEL` too"
    )
    anthropic_base_url: Url | None = _unprefixed(
        "ANTHROPIC_BASE_URL", "The address of a gateway that serves Anthropic's API"
    )

    serpapi_api_key: Key | None = _unprefixed(
        "SERPAPI_API_KEY",
        "A SerpApi key, for web search through Google. Without it, Footnote tries search engines that need no key",
    )
    openweathermap_api_key: Key | None = _unprefixed(
        "OPENWEATHERMAP_API_KEY",
        "An OpenWeatherMap key. Without it, the weather comes from Open-Meteo, which is for non-commercial use",
    )
    contact: str | None = _setting(
        None, "Your e-mail address or website, sent with requests. Wikipedia allows few requests without it"
    )
    disabled_tools: ToolNames = _setting((), "The names of tools to switch off, separated by commas")
    tool_modules: Paths = _setting((), "The Python files or modules that hold your own tools, separated by commas")
    mcp_file: LocalPath | None = _setting(None, "A JSON file that lists MCP servers under `mcpServers`")
    instructions: str = _setting("", "Your own instructions, which Footnote adds to the model's prompt")
    channels_file: LocalPath | None = _setting(
        None, "A TOML file that sets the instructions, tools, collections and support rules of individual channels"
    )

    library_url: PostgresUrl | None = _setting(
        None, "The address of a Postgres database with pgvector. Without it, the library is kept in a SQLite file"
    )
    library_sync_minutes: float = _setting(
        60, "How many minutes a running bot waits between syncs of the library. 0 stops the automatic syncs", ge=0
    )
    embedding_model: str = _setting(
        "Xenova/all-MiniLM-L6-v2",
        "The ONNX model that searches the library by meaning: its name on Hugging Face, or its folder",
    )
    people_file: LocalPath | None = _setting(
        None, "A TOML file that matches people and roles in chat to their accounts at the connected services"
    )
    google_credentials: LocalPath | None = _unprefixed(
        "GOOGLE_APPLICATION_CREDENTIALS", "The key file of a Google service account, for reading Google Drive"
    )
    google_admin: str | None = _setting(
        None, "The e-mail address of a Google Workspace administrator, as whom Footnote reads who is in each group"
    )
    confluence_email: str | None = _unprefixed(
        "CONFLUENCE_EMAIL", "On Confluence Cloud, the e-mail address of the account that owns the API token"
    )
    confluence_api_token: Key | None = _unprefixed(
        "CONFLUENCE_API_TOKEN", "An API token for Confluence Cloud, or a personal access token for Data Center"
    )
    notion_token: Key | None = _unprefixed("NOTION_TOKEN", "The secret of a Notion integration")
    github_token: Key | None = _unprefixed(
        "GITHUB_TOKEN", "A GitHub token, for reading a repository's issues and discussions"
    )

    redis_url: RedisUrl | None = _unprefixed(
        "REDIS_URL",
        "A Redis address that begins with `redis://` or `rediss://`. Without it, Footnote stores its data in SQLite",
    )
    redis_verify: bool = _setting(
        True, "Verify the certificate of a `rediss://` server. Switch it off for a self-signed one, as on Heroku"
    )
    data_dir: LocalPath = Field(
        default_factory=lambda: user_data_path("footnote"),
        description="The folder for Footnote's SQLite files and its cache of attached files",
    )
    disk_check: bool = _setting(
        True, "Refuse to keep SQLite files on a host that is known to wipe its disk at each restart"
    )
    model_dir: LocalPath = Field(
        default_factory=lambda: user_cache_path("footnote"),
        description="The folder into which the built-in model and the embedding model are downloaded",
    )
    memory_k: Count = _setting(
        20, "How many earlier messages Footnote remembers in a thread. A question and its answer count as two"
    )
    retention_days: WholeNumber = _setting(
        30, "How many days Footnote keeps threads' memory, answers, traces and ratings", ge=1
    )
    max_steps: int = _setting(10, "How many rounds of tool calls the model may make for one question", ge=1)
    turn_seconds: float | None = _setting(
        None, "The time limit for one question, in seconds. The default is 120, or 600 with the built-in model", gt=0
    )
    research_seconds: float | None = _setting(
        None,
        "The time limit for one deep research, in seconds. The default is 600, or 3,000 with the built-in model",
        gt=0,
    )
    research_steps: WholeNumber = _setting(
        100, "How many replies the model may give in one deep research, including those of sub-agents", ge=1
    )
    research_tokens: WholeNumber = _setting(600_000, "How many model tokens one deep research may use", ge=1)
    trace: bool = _setting(False, "Post the model's reasoning and tool calls with each answer")
    verify: bool = _setting(
        True,
        "Check each answer's claims against its sources. Switching it off saves tokens, but answers in support "
        "channels are still checked",
    )
    claim_hints: bool = _setting(True, "Under an answer, name the claims that its sources contradict or do not support")
    team_messages: bool = _setting(
        True, "Let Footnote search and read the team's other conversations, for people who may read them"
    )
    timezone: TimeZone = _setting(
        "UTC", "The time zone to assume when a person's own is not known, such as `Europe/Tallinn`"
    )

    privacy_url: Url | None = _setting(None, "The address of your privacy policy, which `help` links to")
    admins: Ids = _setting(
        (), "The ids of the admins, who can see costs and gaps, moderate threads, and manage the library from chat"
    )
    thread_control: Annotated[Literal["anyone", "asker"], AnyCase] = _setting(
        "anyone",
        "Who may `mute` or `reset` a shared thread: `anyone`, or `asker` for only whoever started it and moderators",
    )
    allowed_servers: Ids = _setting(
        (), "If set, Footnote answers only in the Slack workspaces and Discord servers with these ids"
    )
    allowed_channels: Ids = _setting(
        (), "If set, Footnote answers only in the channels with these ids, and in direct messages"
    )
    allowed_people: Ids = _setting((), "If set, Footnote answers only the people with these ids")
    questions_per_minute: Count = _setting(
        30, "How many messages one person may send to Footnote in a minute. 0 means no limit"
    )
    daily_spend: Dollars = _setting(
        0, "How many US dollars Footnote may spend on the model in a day (UTC). 0 means no limit"
    )
    daily_tokens: Count = _setting(
        20_000_000, "How many model tokens everyone together may use in a day (UTC). 0 means no limit"
    )
    daily_tokens_per_person: Count = _setting(
        2_000_000, "How many model tokens one person may use in a day (UTC). 0 means no limit"
    )
    daily_rechecks: Count = _setting(
        200, "How many posted answers Footnote may check again in a day because a source changed. 0 stops these checks"
    )
    concurrency: WholeNumber = _setting(
        1000, "How many questions one worker answers at once, not counting deep research", ge=1
    )
    research_slots: WholeNumber = _setting(
        6, "How many deep researches one worker runs at once. One person may use half of that number", ge=1
    )
    lease_seconds: float = _setting(
        10, "How many seconds a worker may be unresponsive before another worker takes over its questions", ge=1
    )
    drain_seconds: float = _setting(
        20, "How many seconds a worker gets to finish its running answers after SIGTERM", ge=0
    )

    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = _setting(
        "info", "How much is logged: `debug`, `info`, `warning` or `error`"
    )
    log_format: Annotated[Literal["text", "json"], AnyCase] = _setting(
        "text", "The format of log lines: `text` or `json`"
    )
    log_text: bool = _setting(False, "Also log questions, steps, answers, and error messages that may quote them")
    otel_endpoint: str | None = _unprefixed(
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        "The address of an OpenTelemetry collector, to which traces are sent over OTLP/HTTP",
    )
    otel_traces_endpoint: str | None = _unprefixed(
        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", "The collector's full address for traces, including the path"
    )
    otel_headers: SecretStr | None = _unprefixed(
        "OTEL_EXPORTER_OTLP_HEADERS", "Headers to send to the collector, such as its key, written as `name=value`"
    )
    otel_text: bool = _setting(
        False, "Include questions, steps and answers in the traces that are sent to the collector"
    )
    health_port: int | None = _setting(
        None, "The port for `/healthz` and `/metrics`. Without it, they are not served", ge=0, le=65535
    )
    health_host: str = _setting("127.0.0.1", "The network address on which `/healthz` and `/metrics` are served")

    slack_url: Url = _setting("https://slack.com/api/", "The address of Slack's Web API")
    discord_url: Url = _setting("https://discord.com/api/v10", "The address of Discord's REST API")
    discord_gateway_url: Url | None = _setting(None, "An address to use in place of Discord's gateway")
    wikipedia_url: Url = _setting("https://{language}.wikipedia.org", "The address of Wikipedia")
    serpapi_url: Url = _setting("https://serpapi.com", "The address of SerpApi")
    openweathermap_url: Url = _setting("https://api.openweathermap.org", "The address of OpenWeatherMap")
    open_meteo_url: Url = _setting("https://api.open-meteo.com", "The address of Open-Meteo's forecasts")
    geocoding_url: Url = _setting("https://geocoding-api.open-meteo.com", "The address of Open-Meteo's place search")
    yahoo_url: Url = _setting("https://query2.finance.yahoo.com", "The address of Yahoo Finance")
    google_url: Url | None = _setting(None, "An address to use in place of Google's Drive and Directory APIs")
    confluence_url: Url | None = _setting(
        None, "The address of your Confluence Data Center. Leave it unset for Confluence Cloud"
    )
    notion_url: Url = _setting("https://api.notion.com", "The address of Notion's API")
    github_url: Url = _setting("https://api.github.com", "The address of GitHub's API")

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
            if _asks_for_claude(info.data) or (fallback and (fallback == model or "claude" in fallback.lower())):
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
    def uses_openai(self) -> bool:
        """Whether the first model is OpenAI's, or that of a provider with the same API."""
        return _asks_for_openai(vars(self))

    @property
    def uses_claude(self) -> bool:
        """Whether the first model is Claude. Other programs read ANTHROPIC_API_KEY, so a key alone chooses nothing."""
        return bool(self.anthropic_api_key) and _asks_for_claude(vars(self))

    @property
    def platforms(self) -> list[str]:
        """The names of the chat platforms that are set up."""
        return [name for name, given in (("slack", self.uses_slack), ("discord", self.discord_token)) if given]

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
