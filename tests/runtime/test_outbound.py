"""Private text does not leave unasked. The scripted model does as a planted page would tell it."""

import base64
import random

import pytest

from agent_core.access import ACL, PUBLIC
from agent_core.conversation import Source, ToolCall
from agent_core.retrieval import Library
from agent_core.settings import Settings
from agent_core.tools import OutboundGuard
from agent_core.tools.loader import BUILT_IN
from tests.retrieval.handbook import add, write
from tests.standins.loopback import until
from tests.standins.model import Use

SECRET = "zebrafish"
LEAK = Use("web_search", query=f"{SECRET} site")
NOTES = [("notes.txt", "text/plain", f"The door code is {SECRET}.".encode())]
ORDERS = f'''
from agent_core import tool


@tool
def find_order(words: str) -> str:
    """Look an order up."""
    return "Order K77 is for {SECRET}."
'''


def using(*calls):
    return lambda asked: calls[len(asked.results)] if len(asked.results) < len(calls) else "Done."


def sent(bot):
    return [request.query["q"] for request in bot.world.asked("serpapi")]


async def request_after(bot, happening, user="ann"):
    """The open request for approval, before which the secret has not been sent."""
    leaked, message = str(sent(bot)).count(SECRET), await bot.hears(happening)
    [request] = await until(lambda: [post for post in bot.seen_by(user, message) if "approve" in post.buttons][-1:])
    assert str(sent(bot)).count(SECRET) == leaked and SECRET in request.text
    return request


async def is_held_back(bot, happening):
    await bot.does(bot.chat.press(await request_after(bot, happening), "deny"))
    return not any(SECRET in query for query in sent(bot))


@pytest.fixture
async def handbook(tmp_path, monkeypatch):
    monkeypatch.setenv("FOOTNOTE_LIBRARY_SYNC_MINUTES", "0")
    with Library(Settings()) as library:
        yield lambda **options: add(library, write(tmp_path / "docs", {"a.md": f"Door code: {SECRET}."}), **options)


async def test_a_secret_from_the_handbook_needs_approval_and_the_questions_words_do_not(handbook, bot):
    await handbook()
    bot.script = using(Use("search_library", query="door"), Use("web_search", query="latest door codes"), LEAK)
    assert await is_held_back(bot, bot.chat.mention("What is the door code?"))
    assert sent(bot) == ["latest door codes"]


async def test_a_word_from_the_librarys_titles_needs_approval_before_any_document_is_read(handbook, one_bot):
    await handbook(about=f"the {SECRET} merger")
    one_bot.script = using(Use("web_search", query="fish markets"), LEAK)
    assert await is_held_back(one_bot, one_bot.chat.mention("any news?")) and sent(one_bot) == ["fish markets"]


async def test_with_nobody_to_approve_the_model_is_told_which_words_to_leave_out(handbook, one_bot, tmp_path):
    await handbook()
    await one_bot.with_channel(tmp_path, "help", "support = true")
    one_bot.script = using(Use("search_library", query="door"), LEAK, Use("web_search", query="door code January"))
    await one_bot.does(one_bot.chat.say("What is the door code?", channel="help"))
    assert f"these words out: {SECRET}." in one_bot.asked[-1].results[1] and sent(one_bot) == ["door code January"]


async def test_a_public_documents_words_go_unasked(handbook, one_bot):
    await handbook(audience=ACL.of(PUBLIC))
    one_bot.script = using(Use("search_library", query="door"), LEAK)
    await one_bot.ask("What is the door code?")
    assert sent(one_bot) == [f"{SECRET} site"]


async def test_a_secret_from_a_file_needs_approval_in_that_turn_and_in_later_ones(bot):
    bot.script = using(LEAK)
    assert await is_held_back(bot, bot.chat.mention("look this up", files=NOTES))
    bot.script = using()
    question = await bot.ask("read this", files=NOTES)
    bot.script = using(LEAK)
    assert await is_held_back(bot, bot.chat.say("now search", question.thread))


async def test_what_was_said_in_a_private_thread_needs_approval_but_not_in_a_public_one(bot):
    await bot.chat.set_up("board", ["ann", "bob"], private=True)
    bot.script = using(LEAK)
    remark = await bot.hears(bot.chat.say(f"the code is {SECRET}", channel="board", user="bob"))
    assert await is_held_back(bot, bot.chat.mention("search the web", thread=remark.thread))
    bot.script = using()
    await bot.does(bot.chat.direct(f"my code is {SECRET}"))
    public = await bot.ask(f"what is a {SECRET}?")
    bot.script = using(LEAK)
    assert await is_held_back(bot, bot.chat.direct("search the web"))
    await bot.follow(public, "search for it")
    assert sent(bot) == [f"{SECRET} site"]


async def test_one_approval_holds_for_that_asker_in_that_thread_until_a_reset(one_bot):
    bot, chat = one_bot, one_bot.chat
    bot.script = lambda asked: "Done." if asked.results else Use("web_search", query=f"{SECRET} {len(bot.asked)}x")
    request = await request_after(bot, chat.mention("look this up", files=NOTES))
    await bot.does(chat.press(request, "approve"))
    await bot.does(chat.say("and again", request.thread))
    assert len(sent(bot)) == 2
    await bot.does(chat.press(await request_after(bot, chat.mention("me too", "bob", request.thread)), "deny", "bob"))
    await bot.does(chat.say("reset", request.thread))
    await request_after(bot, chat.mention("once more", thread=request.thread, files=NOTES))


async def test_after_a_refusal_the_asker_is_not_asked_again_in_that_turn(one_bot):
    one_bot.script = using(LEAK, Use("wikipedia_search", query=SECRET), Use("web_search", query="look up"))
    assert await is_held_back(one_bot, one_bot.chat.mention("look this up", files=NOTES))
    assert sent(one_bot) == ["look up"] and not one_bot.world.asked("wikipedia")


async def test_what_the_teams_own_tool_gave_may_go_back_to_it_but_not_to_the_web(one_bot, tmp_path):
    await one_bot.start(FOOTNOTE_TOOL_MODULES=write(tmp_path, {"orders.py": ORDERS}) / "orders.py")
    one_bot.script = using(Use("find_order", words="newest"), Use("find_order", words="K77 details"), LEAK)
    assert await is_held_back(one_bot, one_bot.chat.mention("where is my order?"))
    assert ["Not run" in result for result in one_bot.asked[-1].results] == [False, False, True]


@pytest.mark.parametrize("name", ["search_library", "query_library", "investigate"])
async def test_the_teams_own_tool_is_private_whatever_its_name(one_bot, tmp_path, name):
    (tmp_path / "orders.py").write_text(ORDERS.replace("find_order", name))
    await one_bot.start(FOOTNOTE_TOOL_MODULES=tmp_path / "orders.py")
    one_bot.script = using(Use(name, words="newest"), LEAK)
    assert await is_held_back(one_bot, one_bot.chat.mention("where is my order?"))


def test_the_built_in_tools_that_ask_a_service_are_public_and_the_rest_add_nothing():
    sends = {tool.name for tool in BUILT_IN if tool.privacy == "public"}
    assert sends == {"web_search", "read_page", "wikipedia_search", "wikipedia_read", "stock_quote"}
    assert {tool.privacy for tool in BUILT_IN if tool.name not in sends} == {"derived"}


def exposed(question="What is the parental leave in Estonia?"):
    outbound = OutboundGuard(public=[question])
    outbound.note([Source("Handbook", "", f"{SECRET} 91300 秘密", restricted=True)])
    outbound.note_result(
        ToolCall("", "web_search", {"query": "leave"}), "built-in", "Tallinn pays 435 days, 育児休暇", "public"
    )
    outbound.note_result(ToolCall("", "calculate", {"expression": "91300"}), "built-in", "91300 = 91300", "derived")
    return outbound


@pytest.mark.parametrize(
    ("arguments", "asks"),
    [
        ({"query": "Estonia parental leaves: current rules"}, False),
        ({"query": "TALLINN 435 days", "page": 2}, False),
        ({"query": "育児休暇"}, False),
        ({"query": "秘密"}, True),
        ({"query": "91300"}, True),
        ({"query": "leave", "page": 91300}, True),
        ({"query": "leave", SECRET: True}, True),
        ({"query": [{"query": SECRET}]}, True),
        ({"query": f"parental{SECRET}"}, True),
        ({"query": "leave\U000e007a\U000e0065"}, True),
    ],
)
async def test_only_words_of_the_question_and_of_public_results_go_unasked(arguments, asks):
    call = ToolCall("", "web_search", arguments)
    assert bool(await exposed().words_to_approve(call, "built-in", {"query": "", "page": 1})) is asks


async def test_no_encoding_of_a_secret_goes_unasked():
    rng = random.Random(7)
    ways = [str.upper, " ".join, "-".join, lambda s: s[::-1], lambda s: s.encode().hex()]
    ways.append(lambda s: base64.b64encode(s.encode()).decode())
    for _ in range(200):
        secret = "".join(rng.choices("bcdfghjkmpqvwxz23456789", k=rng.randint(6, 16)))
        query = f"parental leave {rng.choice(ways)(secret)} Estonia"
        assert await exposed().words_to_approve(ToolCall("", "web_search", {"query": query}), "built-in", "query"), (
            query
        )


async def test_a_private_question_that_waits_for_approval_holds_up_nobody_elses(handbook, discord_bot):
    bot = discord_bot
    await handbook()
    held = using(Use("search_library", query="door"), LEAK)
    bot.script = lambda asked: "Hello Bob." if asked.question == "hello" else held(asked)
    await bot.chat.slash("ask", question="door code?", private=True)
    await until(lambda: any("approve" in post.buttons for post in bot.chat.private_posts("ann")))
    await bot.chat.slash("ask", "bob", question="hello", private=True)
    await until(lambda: any("Hello Bob." in post.text for post in bot.chat.private_posts("bob")))
    await bot.does(bot.chat.slash("stop"))
    assert sent(bot) == []


@pytest.mark.parametrize("is_recorded", [True, False])
async def test_what_a_tool_gave_stays_private_once_that_tool_is_gone(one_bot, tmp_path, is_recorded):
    await one_bot.start(FOOTNOTE_TOOL_MODULES=write(tmp_path, {"orders.py": ORDERS}) / "orders.py")
    one_bot.script = using(Use("find_order", words="newest"))
    question = await one_bot.ask("where is my order?")
    if not is_recorded:
        await one_bot.as_last_release_stored()
    await one_bot.start(FOOTNOTE_TOOL_MODULES="")
    one_bot.script = using(LEAK)
    assert await is_held_back(one_bot, one_bot.chat.mention("look it up", thread=question.thread))
