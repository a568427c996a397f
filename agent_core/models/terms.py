"""What may be logged of a provider's error message.

The message may quote the question, a document or the model's reply, whole or in part and in any encoding, so it cannot
be cleaned. Instead it is searched for well-known terms, and only those are repeated, as they are spelled here.
"""

import re

_TERMS = (
    # Keys and accounts
    "invalid API key",
    "incorrect API key",
    "API key not valid",
    "API key expired",
    "authentication error",
    "permission denied",
    "missing scopes",
    "must be verified",
    "unsupported country",
    "location is not supported",
    "insufficient quota",
    "insufficient balance",
    "insufficient credits",
    "credit balance",
    "data policy",
    # Load
    "rate limit exceeded",
    "rate-limited upstream",
    "resource exhausted",
    "tokens per minute",
    "tokens per day",
    "requests per minute",
    "requests per day",
    "overloaded",
    "over capacity",
    "out of memory",
    "more system memory",
    "loading model",
    "timed out",
    "server error",
    # Models and their parameters
    "model not found",
    "deployment not found",
    "does not exist",
    "decommissioned",
    "no endpoints found",
    "unsupported parameter",
    "unsupported value",
    "unknown parameter",
    "missing required parameter",
    "reasoning_effort",
    "reasoning_content",
    "thought_signature",
    "stream_options",
    "response_format",
    "v1/responses",
    "roles must alternate",
    "required following item",
    # Tools and images
    "--enable-auto-tool-choice",
    "--tool-call-parser",
    "--jinja",
    "does not support tools",
    "tool_choice",
    "tool_use_failed",
    "invalid schema",
    "function_declarations",
    "image_url",
    "image input",
    "invalid image",
    # Length and filters
    "context length",
    "context window",
    "exceeds the available context",
    "token limit reached",
    "request too large",
    "content filter",
    "content policy",
    "moderation",
    # Whatever else
    "invalid prompt",
    "invalid argument",
    "a web page, not an API's reply",
)


def known_terms(message: str) -> list[str]:
    """The terms that it holds, whatever its case and punctuation: `model_not_found`, `ModelNotFound`."""
    letters = _letters(message)
    return [term for term in _TERMS if _letters(term) in letters]


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.lower())
