"""Works out each provider's address, key and API from the settings."""

from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr

from agent_core.settings import Settings, SetupError

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_MODEL = "gpt-6-luna"


@dataclass(frozen=True, slots=True)
class Provider:
    model: str
    url: str
    key: str = field(default="", repr=False)
    api: Literal["chat", "responses"] = "chat"
    effort: str | None = None
    enforces_schema: bool = False
    prefix: str = "OPENAI"  # of the variables that an operator is told to check
    model_variable: str = ""  # the one that names the model, if it does not have that prefix


def providers(settings: Settings) -> list[Provider]:
    """The first model, then its fallback if it has one."""
    url = _base(settings.openai_base_url or OPENAI_URL)
    if not (settings.openai_model or _at_openai(url)):
        raise SetupError("OPENAI_BASE_URL is set but OPENAI_MODEL is not. Set it to a model that this provider serves.")
    model = settings.openai_model or OPENAI_MODEL
    found = [_provider("OPENAI", model, url, settings.openai_api_key, settings.model_api, settings.reasoning_effort)]
    if settings.fallback_model:
        other = _base(settings.fallback_base_url or url)
        # A key goes only to the host that it was given for.
        shared = urlsplit(other.lower())[:2] == urlsplit(url.lower())[:2]
        key = settings.fallback_api_key or (settings.openai_api_key if shared else None)
        api = settings.model_api if shared else "auto"
        found.append(_provider("FOOTNOTE_FALLBACK", settings.fallback_model, other, key, api, None))
    elif settings.fallback_base_url or settings.fallback_api_key:
        raise SetupError("The fallback has an address or a key but no model. Set FOOTNOTE_FALLBACK_MODEL.")
    return found


def verifying_provider(settings: Settings) -> Provider | None:
    """The verifier's own model, if it has one. It is sent private text, so it is at the first model's provider."""
    first = providers(settings)[0]
    if settings.verify_model in (None, "", first.model):
        return None
    return replace(first, model=settings.verify_model, effort=None, model_variable="FOOTNOTE_VERIFY_MODEL")


def _provider(prefix: str, model: str, url: str, secret: SecretStr | None, api: str, effort: str | None) -> Provider:
    key = secret.get_secret_value() if secret else ""
    if not key and _at_openai(url):
        raise SetupError(f"OpenAI needs a key. Set {prefix}_API_KEY to one from https://platform.openai.com/api-keys.")
    if api == "responses" or (api == "auto" and _at_openai(url)):
        return Provider(model, url, key, "responses", effort, enforces_schema=True, prefix=prefix)
    return Provider(model, url, key, "chat", effort, enforces_schema=_at_openai(url), prefix=prefix)


def _base(url: str) -> str:
    """Strip the request path, which providers' documentation often includes in the address."""
    return url.removesuffix("/chat/completions").removesuffix("/responses")


def _at_openai(url: str) -> bool:
    return f".{urlsplit(url).hostname}".endswith(".api.openai.com")
