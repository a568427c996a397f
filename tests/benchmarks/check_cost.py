"""The share of tokens that verification adds to a typical turn with sources.

    FOOTNOTE_TEST_DATA=… python -m tests.benchmarks.check_cost

The whole bot runs on the Slack stand-in, with its default settings, prompts and tools. Each question starts a thread.
A scripted model looks it up and answers in five cited sentences, and the verifier supports each with a quotation.
A token is taken to be four characters of a request or a reply. There is no reasoning, caching or revision.
"""

import asyncio
import itertools
import json
import os
import re
import sys
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from aiohttp import web

from agent_core.grounding.notes import CHECKED, NOT_YET
from agent_core.settings import Settings
from tests.benchmarks.rig import rig
from tests.standins.loopback import serve, until
from tests.standins.model import Use, verdicts
from tests.standins.process import ROOT, output_of
from tests.standins.services import services
from tests.standins.wikipedia import read_corpus

SENTENCES, SENTENCE_WORDS, QUOTED_WORDS = 5, 20, 12
WIKIPEDIA_QUESTIONS = 20
SNIPPET_CHARS = 160  # as Google's are
# Each with the page that answers it.
ABOUT_THE_DOCS = {
    "How do I add a website to the library?": "library.md",
    "What does Footnote store about me, and for how long?": "privacy.md",
    "How do I back up and restore the data?": "backups.md",
    "Which scopes does the Slack app need?": "slack.md",
    "How do I write a tool of my own?": "writing-tools.md",
    "Which model providers can I use?": "models.md",
    "How do I schedule a daily briefing?": "reminders.md",
    "Which permissions does the Discord bot need?": "discord.md",
}


def wikipedia(asked):
    return None if asked.results else Use("wikipedia_search", query=asked.question)


def library(asked):
    return None if asked.results else Use("search_library", query=asked.question)


def search_then_read(asked):
    if not asked.results:
        return Use("web_search", query=asked.question)
    first_hit = re.search(r"<(http://127\.0\.0\.1:\S+)>", asked.results[0])[1]  # a snippet may name a real site
    return Use("read_page", url=first_hit) if len(asked.results) == 1 else None


def answer_from(result):
    """Each sentence is a run of a source's own words, so that the verifier has something real to quote."""
    sources = re.findall(r"(?ms)^\[(\d+)\] (.*?)(?=^\[\d+\] |\Z)", result)
    runs = [
        [(number, run) for run in re.findall(rf"(?<= )(?:[^\W_]+,? ){{{QUOTED_WORDS}}}", text)]
        for number, text in sources
    ]
    in_turn = [each for row in itertools.zip_longest(*runs) for each in row if each]
    rest = " and so on" * ((SENTENCE_WORDS - QUOTED_WORDS - 2) // 3)
    chosen = itertools.islice(itertools.cycle(in_turn), SENTENCES)
    return " ".join(f"It says {run.strip(' ,')}{rest} [{number}]." for number, run in chosen)


def quoting(asked):
    cited = [(int(re.search(r"\[(\d+)\]", claim)[1]), claim.split()[2 : 2 + QUOTED_WORDS]) for claim in asked.claims]
    return verdicts(*(("supported", number, " ".join(words)) for number, words in cited))


def tokens(asked, reply):
    """In and out."""
    sent = json.dumps([asked.body["tools"], asked.messages], ensure_ascii=False, separators=(",", ":"))
    return len(sent) / 4, len(reply if isinstance(reply, str) else reply.tool + reply.arguments) / 4


def has_ended(chat, question):
    posts = chat.posts(question.thread)
    return posts and not chat.busy(question.thread) and not any(NOT_YET in post.text for post in posts)


async def measure(label, look_up, questions, env, before=lambda question: None):
    def script(asked):
        answering.append(tokens(asked, reply := look_up(asked) or answer_from(asked.results[-1])))
        return reply

    def verifier(asked):
        assert len(asked.claims) == SENTENCES, asked.claims
        checking.append(tokens(asked, reply := quoting(asked)))
        return reply

    turns = []
    async with rig("watched", "slack", script, env) as running:  # which may read pages on loopback
        running.provider.verifier = verifier
        for question in questions:
            answering, checking = [], []
            before(question)
            sent = await running.chat.mention(question, user=f"asker{len(turns)}")
            await until(lambda sent=sent: has_ended(running.chat, sent))
            [post] = running.chat.posts(sent.thread)
            assert CHECKED in post.text and len(checking) == 1, post.text
            turns.append([*map(sum, zip(*answering, strict=True)), *checking[0]])
    shares = [sum(turn[2:]) / sum(turn[:2]) for turn in turns]
    read, written, check_read, check_written = map(fmean, zip(*turns, strict=True))
    print(
        f"| {label} | {len(turns)} | {read:,.0f} + {written:,.0f} | {check_read:,.0f} + {check_written:,.0f} "
        f"| **{(check_read + check_written) / (read + written):.0%}** | {min(shares):.0%} to {max(shares):.0%} |",
        flush=True,
    )


def hits(address, first):
    """A page of search results, with the best at the top."""
    names = [first, *(name for name in ABOUT_THE_DOCS.values() if name != first)]
    texts = {name: (ROOT / "docs" / name).read_text().partition("\n") for name in names}
    found = [
        {"title": title.strip("# "), "link": f"{address}/{name}", "snippet": " ".join(rest.split())[:SNIPPET_CHARS]}
        for name, (title, _, rest) in texts.items()
    ]
    return {"search_metadata": {"status": "Success"}, "organic_results": found}


async def page(request):
    return web.Response(text=(ROOT / "docs" / request.match_info["name"]).read_text())


async def main(hotpotqa):
    questions = [each["question"] for each in read_corpus(hotpotqa / "questions.jsonl")[:WIKIPEDIA_QUESTIONS]]
    site = web.Application()
    site.router.add_get("/{name:[a-z-]+\\.md}", page)
    print("| Turn | Questions | Answer, tokens in + out | Check, in + out | Added | Range |\n|---|--:|--:|--:|--:|--:|")
    async with services(read_corpus(hotpotqa / "corpus.jsonl")) as world, serve(site) as address:
        await measure("A Wikipedia search", wikipedia, questions, world.env)
        with TemporaryDirectory() as folder:
            env = world.env | {"FOOTNOTE_DATA_DIR": folder}
            await output_of("library", "add", ROOT / "docs", "--audience", "public", env=env)
            await measure("A library search", library, ABOUT_THE_DOCS, env)

        def list_its_page_first(question):
            world.reply("serpapi", hits(address, ABOUT_THE_DOCS[question]))

        await measure("A web search, then a page", search_then_read, ABOUT_THE_DOCS, world.env, list_its_page_first)


if __name__ == "__main__":
    if not (data := os.environ.get("FOOTNOTE_TEST_DATA")):
        sys.exit("Set FOOTNOTE_TEST_DATA to the folder that holds hotpotqa/questions.jsonl and hotpotqa/corpus.jsonl.")
    for variable in Settings.variables():
        os.environ.pop(variable, None)
    asyncio.run(main(Path(data) / "hotpotqa"))
