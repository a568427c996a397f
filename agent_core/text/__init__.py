"""Text helpers that need no store, service or model: decoding, passages, search terms, URLs, Markdown and times."""
