"""What tests of out-of-date marks share: a model that reads the library, a verifier that compares, and waiting."""

import asyncio
import re
import time

import pytest

from agent_core.features.library.rechecks import job
from agent_core.features.library.rechecks.changes import has_changes
from agent_core.features.library.rechecks.documents import Documents
from agent_core.features.library.rechecks.records import DUE
from agent_core.features.library.rechecks.wording import LABEL
from agent_core.retrieval.locks import locked
from agent_core.text.passages import sentences, terms
from tests.standins.model import Use, verdicts


@pytest.fixture(autouse=True)
def quick_rechecks(clean_environment, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_LIBRARY_SYNC_MINUTES", "0")  # the tests sync, and need no vectors
    monkeypatch.setattr(job, "POLL_SECONDS", 0.05)


def _closest(sources, text):
    """The number of a source, and its sentence that has the most words of the text."""
    found = [(n, each) for n, source in sources.items() for line in source.splitlines() for each in sentences(line)]
    return max(found, key=lambda each: len(terms(each[1]) & terms(text)))


def reader(asked):
    """Repeats the library's sentence that is closest to the question."""
    if not asked.results:
        return Use("search_library", query=asked.question)
    sources = dict(re.findall(r"(?ms)^\[(\d+)\] [^\n]*?\): (.*?)(?=^\[\d+\] |</data>|\Z)", asked.results[-1]))
    number, sentence = _closest(sources, asked.question)
    return f"{sentence} [{number}]"


def comparer(asked):
    """A verifier. A sentence with most of a claim's words supports it, unless its figures differ."""

    def verdict(claim):
        claim = re.sub(r"\[\d+\]", "", claim)
        number, sentence = _closest({n: text.partition("): ")[2] for n, text in asked.sources.items()}, claim)
        if 2 * len(terms(sentence) & terms(claim)) <= len(terms(claim)):
            return "unsupported"
        agrees = re.findall(r"\d+", sentence) == re.findall(r"\d+", claim)
        return "supported" if agrees else "contradicted", number, sentence

    return verdicts(*map(verdict, asked.claims))


async def queued(bot):
    return [due for record in await bot.services.records.all(DUE) for due in (await record.read()).values()]


async def rechecked(bot, library, waiting=0):
    """Wait until the bot has followed the library's changes, and at most `waiting` answers still await their turn."""
    async with asyncio.timeout(bot.patience):
        while True:
            async with locked(library.index, job.LOCK, None) as is_between_rounds:
                ready = [due for due in await queued(bot) if not due.attempts or due.not_before <= time.time()]
                is_behind = await has_changes(bot.services.records, await Documents.of(library))
                if is_between_rounds and not is_behind and len(ready) <= waiting:
                    return
            await asyncio.sleep(0.03)


def mark_on(bot, question):
    """The out-of-date mark in a question's thread as it reads, or "" if there is none. It fails on a second one."""
    lines = [line for text in bot.texts(question) for line in text.splitlines() if LABEL in line]
    assert len(lines) <= 1, lines
    return "".join(lines).replace("\\", "").replace("\u200b", "")
