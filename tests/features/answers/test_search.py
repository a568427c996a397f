"""How team answers rank among the library's hits, in the chat and at the terminal."""

import json
import re

from agent_core.access import Readers
from agent_core.features.answers.records import AnswerStore
from agent_core.features.answers.search import team_answers
from agent_core.retrieval import Embedder, LibraryError
from agent_core.runtime.records.kinds import Record
from tests.features.answers.story import EXPERT, QUESTION, RIGHT, correct, first_hit, wrong_answer
from tests.features.answers.test_corrections import seen
from tests.standins.model import Use


async def ranking(bot, query):
    await bot.ask(query)
    return re.findall(r"(?m)^\[\d+\] .*?\((.*?)\): ", "".join(bot.asked[-1].results))


async def test_only_what_bears_on_the_query_or_corrects_a_hit_is_added(one_bot, one_library, tmp_path):
    bot = one_bot
    await correct(bot, await wrong_answer(bot, one_library, tmp_path, embed=True))
    await correct(bot, await bot.ask("Who approves expenses?"), "Dana in finance approves them.")
    assert await ranking(bot, QUESTION) == ["team answer 1", "handbook/leave.md", "handbook/parking.md"]
    assert await ranking(bot, "garage opening") == ["handbook/parking.md", "team answer 1", "handbook/leave.md"]

    bot.script = lambda asked: "Done." if asked.results else Use("read_library", document="handbook/leave.md")
    assert RIGHT in await seen(bot, bot.chat.mention("Read the page"))


async def test_words_alone_find_one_without_the_embedding_model(one_bot, monkeypatch):
    async def missing(self):
        raise LibraryError("There is no model.")

    bot = one_bot
    monkeypatch.setattr(Embedder, "load", missing)
    bot.script = first_hit
    bot.chat.make_moderator(EXPERT)
    await correct(bot, await bot.ask(QUESTION))
    assert await ranking(bot, "vacation days") == ["team answer 1"] and not await ranking(bot, "parking")


async def test_the_terminal_finds_them_under_its_own_readers(one_bot, one_library, cli, tmp_path):
    bot, chat = one_bot, one_bot.chat
    await correct(bot, await wrong_answer(bot, one_library, tmp_path))
    await chat.set_up("hr", ["ann", EXPERT], private=True)
    await correct(bot, await bot.ask("What vacation do directors get?", channel="hr"), "Directors get 44 days.")
    asked = await team_answers(bot.services).search("vacation", [], Readers(is_operator=True))  # as `footnote ask`
    assert [each.source.text.partition("\n")[0] for each in asked] == [RIGHT]
    await bot.stop()

    async def found(*options):
        return (await cli("library", "search", "vacation", *options)).out

    assert "44 days" in await found() and "44 days" in await found("--as", chat.user_id("ann"))
    assert "30 days" in (for_bob := await found("--as", chat.user_id("bob"))) and "44 days" not in for_bob
    assert "handbook/leave.md" in [each["page"] for each in json.loads((await cli("gaps", "--json")).out)]


async def test_one_read_shows_whether_any_worker_has_saved_an_answer(one_bot, monkeypatch):
    def counted(method):
        return lambda record, *arguments: (reads.append(method.__name__), method(record, *arguments))[1]

    bot, reads = one_bot, []
    other_worker = AnswerStore(bot.services.records)
    for _ in range(2):
        await other_worker.all()
    with monkeypatch.context() as patch:
        for method in (Record.get, Record.read, Record.pages):
            patch.setattr(Record, method.__name__, counted(method))
        assert not await other_worker.all() and reads == ["get"]
    bot.chat.make_moderator(EXPERT)
    await correct(bot, await bot.ask(QUESTION))
    assert [answer.text for answer in (await other_worker.all()).values()] == [RIGHT]
