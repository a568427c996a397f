"""Tells whose secret a pasted value is by its shape, so that `footnote init` never tries it at the wrong service."""

import re
from dataclasses import dataclass

from agent_core.settings import Settings

MODEL_PROMPT = "OPENAI_API_KEY or ANTHROPIC_API_KEY"
_MODEL_KEYS = ("openai_api_key", "anthropic_api_key")


@dataclass(frozen=True, slots=True)
class _Shape:
    noun: str
    pattern: str
    fields: tuple[str, ...]  # the settings that take it
    may_be_a_model_key: bool = False  # some model providers' keys look the same

    @property
    def advice(self) -> str:
        if not self.fields:
            return f"That looks like {self.noun}, which Footnote does not use."
        prompt = MODEL_PROMPT if self.fields == _MODEL_KEYS else Settings.variable(self.fields[0])
        return f"That looks like {self.noun}, which belongs at the prompt {prompt}."


_SHAPES = (
    _Shape("a Slack bot token", r"(xoxe\.)?xoxb-", ("slack_bot_token",)),
    _Shape("a Slack app-level token", r"xapp-", ("slack_app_token",)),
    _Shape("a Slack user or configuration token", r"xox[a-z][-.]", ()),
    _Shape("a Discord token", r"[\w-]{23,}\.[\w-]{6}\.[\w-]{27,}", ("discord_token",)),
    _Shape("a model provider's key", r"sk-", _MODEL_KEYS),
    _Shape("a Notion token", r"ntn_|secret_", ("notion_token",)),
    _Shape("a Confluence token", r"ATATT", ("confluence_api_token",)),
    _Shape("a GitHub token", r"gh[pousr]_|github_pat_", ("github_token",), may_be_a_model_key=True),
    _Shape("a SerpApi key", r"[0-9a-f]{64}\b", ("serpapi_api_key",), may_be_a_model_key=True),
    _Shape("an OpenWeatherMap key", r"[0-9a-f]{32}\b", ("openweathermap_api_key",), may_be_a_model_key=True),
)
# Where every valid value has one shape: that shape, and how to say it.
_REQUIRED = {
    "slack_bot_token": (r"(xoxe\.)?xoxb-", "must start with xoxb-"),
    "slack_app_token": (r"xapp-", "must start with xapp-"),
    "discord_token": (r"(?!eyJ)[\w-]+\.[\w-]+\.[\w-]+", "must have three parts with dots between them"),
}


def belongs_elsewhere(field: str, pasted: str) -> str:
    """If the value looks like a secret for another setting, a sentence that says which. Otherwise it is empty."""
    shape = next((each for each in _SHAPES if re.match(each.pattern, _bare(pasted))), None)
    if not shape or field in shape.fields or (shape.may_be_a_model_key and field in _MODEL_KEYS):
        return ""
    return shape.advice


def wrong_shape(field: str, pasted: str, *, has_model_address: bool = False) -> str:
    """If the value cannot be right for the setting, a sentence that says why. Otherwise it is empty."""
    if field == "openai_api_key" and not has_model_address and not re.match(r"sk-(?!or-)", _bare(pasted)):
        return "That is not a key of OpenAI's. For another provider, give its address as OPENAI_BASE_URL too."
    pattern, rule = _REQUIRED.get(field, ("", ""))
    return "" if re.match(pattern, _bare(pasted)) else f"{Settings.variable(field)} {rule}."


def _bare(pasted: str) -> str:
    """The value without what people copy along with it: a variable's name, an opening quote, or "Bot"."""
    return re.sub(r"^(export +)?([A-Z_]+ *=)?\W*((Bot|Bearer) +)?", "", pasted)
