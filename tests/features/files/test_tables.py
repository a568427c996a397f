"""From an attached table to an exact answer, a chart and a file."""

import re
from pathlib import Path

from tests.documents.tables.builders import workbook
from tests.standins.model import Use

BYTES = "application/octet-stream"
ROWS = [[("North", "South", "東京")[n % 3], n + 0.25] for n in range(3000)]
BOOK = ("Sales.xlsx", BYTES, workbook(Q1=[["Our sales"], [], ["Region", "Amount"], *ROWS, ["Total", 4_499_250]]))
BOSSES = ("bosses.csv", BYTES, b"region;boss;since\nNorth;=Ann;01/02/24\nSouth;Bo;03/04/24\n")
TOTAL = "SELECT sum(amount) AS total FROM sales"


def analyst(asked):
    """The question is a tool's first word and its SQL. The answer is the first line of data in the result."""
    verb, _, sql = asked.question.partition(" ")
    if not asked.results:
        calls = {
            "query": Use("query_table", sql=sql),
            "draw": Use("draw_chart", sql=sql, kind="bar", title="Sales by region"),
            "stack": Use("draw_chart", sql=sql, kind="stacked_bar", title="Stacked", second_axis=True),
            "save": Use("save_table", sql=sql, name="list"),
        }
        return calls.get(verb, "Hello.")
    found = re.search(r"(\[\d+\]) .*\n(.*)", asked.results[-1])
    return f"The total is {found[2]} {found[1]}." if found else "That failed."


def last_post(bot, question):
    return bot.texts(question)[-1].replace("\\", "")


def databases(bot):
    return {path: path.stat().st_mtime_ns for path in bot.services.settings.data_dir.glob("files/*/*.duckdb")}


async def test_a_thread_goes_from_a_workbook_to_a_total_a_follow_up_and_a_chart(bot):
    bot.script = analyst
    question = await bot.ask(f"query {TOTAL}", files=[BOOK])
    assert (
        "sales has 3,000 rows. Columns: region TEXT ('North', 'South', '東京'), amount DECIMAL" in bot.asked[0].prompt
    )
    answer, loaded = last_post(bot, question), databases(bot)
    assert "4499250.00" in answer and "Sales.xlsx, query 1" in answer and "row 3004 as totals" in answer
    assert "Not found" not in answer and "orth checking" not in answer

    await bot.follow(question, "why")
    assert TOTAL in bot.told("ann", question)

    await bot.follow(question, f"query {TOTAL} WHERE region = '東京'")
    assert "".join(bot.asked[-1].texts("user")).count("sales has 3,000 rows") == 1
    answer = last_post(bot, question)
    assert "1500750.00" in answer and "query 2" in answer and "as totals" not in answer

    await bot.follow(question, "draw SELECT region, sum(amount) FROM sales GROUP BY 1 ORDER BY 1")
    assert bot.chat.files(bot.chat.posts(question.thread))["Sales-by-region.png"].startswith(b"\x89PNG")
    await bot.follow(question, "stack SELECT region, min(amount), max(amount), count(*) FROM sales GROUP BY 1")
    assert "Stacked.png" in bot.chat.files(bot.chat.posts(question.thread))
    assert len(loaded) == 1 and databases(bot) == loaded


async def test_two_peoples_files_join_and_each_can_be_forgotten(one_bot):
    bot, bot.script = one_bot, analyst
    question = await bot.ask("hello", files=[BOOK])
    await bot.follow(question, "hello", files=[BOSSES], user="bob")
    assert "“01/02/24” may be 1 February 2024 or 2 January 2024" in bot.asked[-1].prompt
    await bot.follow(
        question, "save SELECT boss, count(*) AS n FROM sales JOIN bosses USING (region) GROUP BY 1 ORDER BY 1"
    )
    assert bot.chat.files(bot.chat.posts(question.thread))["list.csv"].decode("utf-8-sig").split() == [
        "boss,n",
        "'=Ann,1000",
        "Bo,1000",
    ]
    await bot.follow(question, "query SELECT DISTINCT boss, since FROM sales JOIN bosses USING (region) ORDER BY 1")
    assert "2024-04-03" in await bot.stored() and "ambiguous" in last_post(bot, question)

    await bot.follow(question, "forget me", user="bob")
    await bot.follow(question, "confirm", user="bob")
    assert "2024-04-03" not in await bot.stored()  # the second row, which no answer showed
    await bot.follow(question, "query FROM bosses")
    assert "The tables are: sales." in bot.asked[-1].results[-1] and len(databases(bot)) == 1


async def test_an_answer_has_notes_only_on_the_sheet_and_columns_that_it_used(one_bot):
    bot, bot.script = one_bot, analyst
    rows = [["item", "cost", "stock", "day"], ["a", 1, "n/a", "01/02/24"], ["b", 2, 7, "03/04/24"], ["Total", 3]]
    book = workbook(**{f"S{n}": [[f"Report {n}"], [], *rows] for n in range(9)})
    question = await bot.ask("query SELECT sum(cost), count(*) FROM m_s7", files=[("m.xlsx", BYTES, book)])
    answer = last_post(bot, question)
    assert re.findall(r"sheet (S\d)", answer) == ["S7", "S7"] and "“Report 7”" in answer and "as totals" in answer
    assert "more remark" not in answer and "In the column" not in answer

    await bot.follow(question, "query SELECT sum(stock) FROM 'm_s7'")
    assert re.findall(r"In the column (\w+)|as totals", last_post(bot, question)) == ["stock"]
    await bot.follow(question, "query SELECT * FROM m_s7")
    assert re.findall(r"In the column (\w+)|as totals", last_post(bot, question)) == ["day"]


async def test_every_sum_over_hidden_rows_says_so(one_bot):
    one_bot.script = analyst
    book = Path(__file__).parents[2] / "documents/samples/filtered-rows.xlsx"
    question = await one_bot.ask("query SELECT count(*) FROM t", files=[("t.xlsx", BYTES, book.read_bytes())])
    await one_bot.follow(question, "query SELECT sum(sum) FROM t")
    assert "5620" in (answer := last_post(one_bot, question)) and answer.count("hides 2 of these 4 rows") == 1


async def test_notes_past_the_limit_are_named(one_bot):
    one_bot.script = analyst
    rows = "\n".join(",".join(row) for row in ("abcdefghi", "123456789", ["n/a"] * 9, "987654321"))
    question = await one_bot.ask("query FROM t", files=[("t.csv", BYTES, rows.encode())])
    assert "I have 3 more remarks on how I read g, h and i." in last_post(one_bot, question)


async def test_tables_that_an_earlier_release_cached_are_read_again(one_bot):
    one_bot.script = analyst
    question = await one_bot.ask("hello", files=[BOSSES])
    [about] = one_bot.services.settings.data_dir.glob("files/*/tables.json")
    about.write_text('{"tables":[],"fault":"Loading its tables crashed, or needed too much memory."}')
    await one_bot.follow(question, "query SELECT count(*) FROM bosses")
    assert "The total is 2" in last_post(one_bot, question)


async def test_another_thread_has_neither_the_tables_nor_the_tools(one_bot):
    one_bot.script = analyst
    await one_bot.ask("hello", files=[BOOK])
    await one_bot.ask(f"query {TOTAL}", files=[BOSSES])
    assert "The tables are: bosses." in one_bot.asked[-1].results[-1]
    await one_bot.ask("hello")
    assert "query_table" not in one_bot.asked[-1].tools


async def test_another_worker_loads_the_table_again(one_bot, tmp_path):
    one_bot.script = analyst
    question = await one_bot.ask("hello", files=[BOOK])
    for folder in one_bot.services.settings.data_dir.glob("files/*"):
        folder.rename(tmp_path / folder.name)
    await one_bot.follow(question, f"query {TOTAL}")
    assert "4499250.00" in last_post(one_bot, question)


async def test_a_table_past_the_limit_is_refused_in_one_sentence(one_bot):
    question = await one_bot.ask("hello", files=[("big.csv", BYTES, b"n\n" + b"1\n" * 2_100_000)])
    assert "I cannot compute on big.csv. The table is over the limit of 2,000,000 rows." in last_post(one_bot, question)
    assert "over the limit" in one_bot.asked[-1].prompt and "query_table" not in one_bot.asked[-1].tools
    await one_bot.follow(question, "hello again")
    assert "big.csv" not in last_post(one_bot, question)


async def test_an_answer_too_long_for_chat_is_attached_under_its_lead(bot):
    text = "In short, he acts [1].\n\n## Detail\n\n" + "More is said of him here at length and so on " * (300)
    bot.script = lambda asked: text if asked.results else Use("wikipedia_search", query="Brad Pitt")
    question = await bot.ask("tell me all")
    posts = bot.chat.posts(question.thread)
    shown, whole = "".join(post.text for post in posts), bot.chat.files(posts)["answer.md"].decode()
    assert (
        "In short, he acts" in shown
        and "attached as `answer.md`" in shown
        and "More is said of him here at length and so on " * 20 not in shown
    )
    assert text.strip() in whole and "/wiki/Brad_Pitt" in whole and len(bot.answers(question)) == 1
