"""Estimates token counts without a tokenizer: to keep a request inside a window, and where a provider reports none."""

import re
import string
from functools import lru_cache

from agent_core.conversation import Usage
from agent_core.models.protocol import Entry, ModelEntry, Request, UserEntry

# Hundredths of a token for each byte of UTF-8. A character outside ASCII is charged on its first byte. The figures err
# high for the tokenizers of models that can call tools; `python -m tests.benchmarks.tokens` measures by how much.
_COSTS = (
    (range(0x80), 100),  # digits, which many models read one by one, and line breaks
    (string.punctuation.encode(), 85),
    (string.ascii_uppercase.encode(), 60),
    (string.ascii_lowercase.encode(), 21),
    (b"jkqz", 140),  # rare in English, so they stand for the other languages, whose words break into more pieces
    (b" ", 16),
    (range(0xC2, 0xCE), 150),  # accented Latin
    (range(0xCE, 0xE0), 80),  # Greek, Hebrew, Arabic
    (range(0xD0, 0xD4), 45),  # Cyrillic
    ([0xE0], 150),  # the scripts of India, and Thai
    ([0xE1], 210),  # Georgian, Khmer, Ethiopic
    (range(0xE2, 0xF0), 115),  # symbols, Chinese, Japanese, Korean
    (range(0xF0, 0x100), 250),  # emoji
)
_COST_OF_BYTE = bytes(next((cost for kind, cost in reversed(_COSTS) if byte in kind), 0) for byte in range(256))
_PICTURE_TOKENS = 1_600
_ENTRY_TOKENS = 5  # the markers around each message
_CLAUDE_FACTOR = 1.3  # its tokenizer is not public. Recent models count up to 1.47 times what earlier ones did.
_NO_WORD = re.compile(r"[\W_]+")
_RUN = re.compile(r"(.{1,2}?)\1+")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]")


def tokens_in(text: str) -> int:
    """About how many tokens a text takes. It errs high: by a fifth or so for English, and more for some scripts."""
    return -(-sum(text.encode(errors="replace").translate(_COST_OF_BYTE)) // 100)


_tokens_in_fixed = lru_cache(256)(tokens_in)  # the system prompt and the tools are the same in most requests


def estimate(request: Request, *written: str) -> Usage:
    """The tokens in a request, and in the texts that the model wrote in reply."""
    read = sum(map(_tokens_in_fixed, [request.system, *(tool.as_text for tool in request.tools)]))
    read += sum(map(tokens_in, map(text_of, request.entries)))
    pictures = sum(len(entry.pictures) for entry in request.entries if isinstance(entry, UserEntry))
    framing = (len(request.entries) + len(request.tools) + 1) * _ENTRY_TOKENS
    return Usage(read + framing + pictures * _PICTURE_TOKENS, sum(map(tokens_in, written)))


def input_tokens_at(model: str, request: Request) -> int:
    """The tokens in a request, with a margin for a model that is known to count more than others."""
    return round(estimate(request).input_tokens * (_CLAUDE_FACTOR if "claude" in model.lower() else 1))


def fewest_tokens(request: Request) -> int:
    """A count that no tokenizer goes below: one token for each word, or for eight characters of Chinese or Thai.

    It leaves out pictures and tools, which providers count in their own ways, and punctuation, of which one token may
    hold a whole line. Very short words count for less, since some gateways report one token for every four characters.
    """
    texts = (request.system, *(entry.text for entry in request.entries))
    words = [word for text in texts for word in text.split() if not _NO_WORD.fullmatch(word)]
    unspaced = sum(len(_UNSPACED.findall(_RUN.sub(r"\1", word))) for word in words if not word.isascii()) // 8
    return max(min(len(words), sum(map(len, texts)) // 4), unspaced)


def text_of(entry: Entry) -> str:
    calls = entry.calls if isinstance(entry, ModelEntry) else ()
    return entry.text + "".join(f"{call.tool}{call.arguments}" for call in calls)
