"""The built-in model: a small one that runs on this machine, so that Footnote can be tried with no account."""

NOTICE = (
    "This is the built-in model (SmolLM3-3B), which is small, slow and often wrong on hard questions. "
    "For a stronger one, set OPENAI_API_KEY in .env, or ANTHROPIC_API_KEY and ANTHROPIC_MODEL, or OPENAI_BASE_URL and "
    "OPENAI_MODEL."
)
