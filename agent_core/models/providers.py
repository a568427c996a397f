"""Works out each provider's address, key and API from the settings."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr

from agent_core.settings import Settings, SetupError

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_MODEL = "gpt-6-luna"
ANTHROPIC_URL = "https://api.anthropic.com"
ANTHROPIC_KEYS = "https://platform.claude.com/settings/keys"
NAME_A_PROVIDER = "Set OPENAI_API_KEY or OPENAI_BASE_URL, or ANTHROPIC_API_KEY with ANTHROPIC_MODEL."
_FALLBACK = "FOOTNOTE_FALLBACK"


@dataclass(frozen=True, slots=True)
class Provider:
    model: str
    url: str
    key: str = field(default="", repr=False)
    api: Literal["chat", "responses", "messages"] = "chat"  # the last is Anthropic's
    effort: str | None = None
    enforces_schema: bool = False
    prefix: str = "OPENAI"  # of the variables that an operator is told to check
    model_variable: str = "OPENAI_MODEL"
    context_tokens: int | None = None  # the window, if the operator gave it
    context_variable: str = "FOOTNOTE_CONTEXT_TOKENS"


def uses_builtin(settings: Settings) -> bool:
    return not (settings.uses_openai or settings.uses_claude)


def providers(settings: Settings) -> list[Provider]:
    """The first model, then its fallback if it has one."""
    if settings.uses_claude:
        url, key = _anthropic_base(settings.anthropic_base_url), settings.anthropic_api_key
        first = _claude("ANTHROPIC", settings.anthropic_model or "", url, key)
    else:
        url = _base(settings.openai_base_url or OPENAI_URL)
        if not (settings.openai_model or at_openai(url)):
            fix = "Set it to a model that this provider serves."
            raise SetupError(f"OPENAI_BASE_URL is set but OPENAI_MODEL is not. {fix}")
        model = settings.openai_model or OPENAI_MODEL
        first = _openai("OPENAI", model, url, settings.openai_api_key, settings.model_api)
    found = [replace(first, effort=settings.reasoning_effort, context_tokens=settings.context_tokens)]
    if settings.fallback_model:
        found.append(
            replace(
                _fallback(settings.fallback_model, first, settings),
                model_variable=f"{_FALLBACK}_MODEL",
                context_tokens=settings.fallback_context_tokens,
                context_variable=f"{_FALLBACK}_CONTEXT_TOKENS",
            )
        )
    elif settings.fallback_base_url or settings.fallback_api_key:
        raise SetupError("The fallback has an address or a key but no model. Set FOOTNOTE_FALLBACK_MODEL.")
    return found


def verifying_provider(settings: Settings) -> Provider | None:
    """The verifier's own model, if it has one. It is sent private text, so it is at the first model's provider."""
    first = providers(settings)[0]
    if not settings.verify_model or settings.verify_model == first.model:
        return None
    return replace(
        first,
        model=settings.verify_model,
        effort=None,
        model_variable="FOOTNOTE_VERIFY_MODEL",
        context_tokens=settings.verify_context_tokens,
        context_variable="FOOTNOTE_VERIFY_CONTEXT_TOKENS",
    )


def at_openai(url: str) -> bool:
    return f".{urlsplit(url).hostname}".endswith(".api.openai.com")


def _fallback(model: str, first: Provider, settings: Settings) -> Provider:
    """A key goes only to the host that it was given for."""
    url, key = settings.fallback_base_url or _fallback_address(model, first, settings), settings.fallback_api_key
    if _same_host(url, first.url):
        is_claude = first.api == "messages" and not _is_openais(model)
    else:
        is_claude = _same_host(url, ANTHROPIC_URL) or (
            _same_host(url, settings.anthropic_base_url or ANTHROPIC_URL)
            and ("claude" in model.lower() or model == settings.anthropic_model)
        )
    if not is_claude:
        shared = _same_host(url, first.url)
        key = key or (SecretStr(first.key) if shared else None)
        return _openai(_FALLBACK, model, _base(url), key, settings.model_api if shared else "auto")
    if not key and settings.anthropic_api_key and _same_host(url, settings.anthropic_base_url or ANTHROPIC_URL):
        return _claude("ANTHROPIC", model, _anthropic_base(url), settings.anthropic_api_key)
    return _claude(_FALLBACK, model, _anthropic_base(url), key)


def _fallback_address(model: str, first: Provider, settings: Settings) -> str:
    """The first model's address, unless the fallback's name shows that it cannot be there."""
    is_claude = model.lower().startswith("claude")
    if first.api != "messages":
        is_named = model == settings.anthropic_model and settings.anthropic_api_key
        if is_named or (is_claude and at_openai(first.url)):
            return settings.anthropic_base_url or ANTHROPIC_URL
    elif _is_openais(model):
        return OPENAI_URL
    elif settings.fallback_api_key and not is_claude:
        raise SetupError("The fallback has a key of its own but no address. Set FOOTNOTE_FALLBACK_BASE_URL.")
    return first.url


def _openai(prefix: str, model: str, url: str, secret: SecretStr | None, api: str) -> Provider:
    key = secret.get_secret_value() if secret else ""
    if not key and at_openai(url):
        raise SetupError(f"OpenAI needs a key. Set {prefix}_API_KEY to one from https://platform.openai.com/api-keys.")
    if api == "responses" or (api == "auto" and at_openai(url)):
        return Provider(model, url, key, "responses", enforces_schema=True, prefix=prefix)
    return Provider(model, url, key, "chat", enforces_schema=at_openai(url), prefix=prefix)


def _claude(prefix: str, model: str, url: str, secret: SecretStr | None) -> Provider:
    key = secret.get_secret_value() if secret else ""
    if not key and _same_host(url, ANTHROPIC_URL):
        raise SetupError(f"Anthropic needs a key. Set {prefix}_API_KEY to one from {ANTHROPIC_KEYS}.")
    return Provider(model, url, key, "messages", enforces_schema=True, prefix=prefix, model_variable=f"{prefix}_MODEL")


def _is_openais(model: str) -> bool:
    return bool(re.match(r"gpt-(?!oss)|o\d", model.lower()))


def _base(url: str) -> str:
    """Strip the request path, which providers' documentation often includes in the address."""
    return url.removesuffix("/chat/completions").removesuffix("/responses")


def _anthropic_base(url: str | None) -> str:
    return _base(url or ANTHROPIC_URL).removesuffix("/messages").removesuffix("/v1")


def _same_host(url: str, other: str) -> bool:
    """Whether the scheme, host and port are the same."""
    return urlsplit(url.lower())[:2] == urlsplit(other.lower())[:2]
