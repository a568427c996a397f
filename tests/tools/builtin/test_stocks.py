"""The `stock_quote` tool and its chart."""

import pytest

from agent_core.tools.builtin.stocks import stock_quote


async def ask(context, symbol, **more):
    return await stock_quote.run({"symbol": symbol, **more}, context)


@pytest.mark.parametrize(
    "typed", ["NVDA", " nvda ", "$NVDA", "NASDAQ: NVDA", "Nvidia", "NVIDIA", "Nvidia (NVDA)", "Nvidia's stock"]
)
async def test_a_quote_by_ticker_or_name(context, typed):
    (source,) = (await ask(context, typed)).sources
    assert source.title == "NVIDIA Corporation (NVDA)"
    assert source.text.startswith("187.50 USD at ")
    assert source.text.endswith("Previous close 184.25, change +3.25 (+1.76%).")


async def test_a_name_is_not_taken_for_another_companys_ticker(context):
    assert (await ask(context, "Ford")).sources[0].title == "Ford Motor Company (F)"
    assert (await ask(context, "FORD")).sources[0].title == "Forward Industries, Inc. (FORD)"


async def test_pence_are_pence(context):
    assert (await ask(context, "Tesco")).sources[0].text.startswith("412.30 pence (4.1230 GBP)")


@pytest.mark.parametrize("typed", ["ZZZZ", "Quillby Farm", "../../V1", ".."])
async def test_an_unknown_company_is_said_to_be(world, context, typed):
    assert "no such ticker" in (await ask(context, typed)).text
    assert {request.path for request in world.asked("yahoo")} <= {"/v1/finance/search", "/v8/finance/chart/ZZZZ"}


@pytest.mark.parametrize(
    ("period", "span"),
    [("", "6mo"), ("1 Year", "1y"), ("past week", "5d"), ("2 months", "3mo"), ("YTD", "ytd"), ("max", "max")],
)
async def test_a_chart_covers_its_period_and_leaves_the_days_change_alone(world, context, period, span):
    result = await ask(context, "NVDA", chart=True, period=period)
    assert result.pictures[0].data.startswith(b"\x89PNG")
    assert "to 187.50 USD" in result.pictures[0].alt
    assert "(+1.76%)" in result.sources[0].text
    assert world.asked("yahoo")[-1].query["range"] == span


async def test_a_failed_chart_does_not_cost_the_quote(world, context):
    world.reply("yahoo", "", 429, to="6mo")
    result = await ask(context, "NVDA", chart=True)
    assert result.sources
    assert result.text.startswith("There is no chart")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "aapl_intraday_no_bars",
            "244.87 USD at 16:00 EST on 19 Feb 2025, NasdaqGS. Previous close 244.47, change +0.40",
        ),
        ("ocado_GBp", "305.30 pence (3.0530 GBP)"),
        ("eurusd", "1.0436 USD"),
        ("5d_gamestop_xetra", "19.95 EUR at 17:35 CET on 29 Oct 2025"),
    ],
)
async def test_recorded_quotes(world, context, recording, name, expected):
    world.reply("yahoo", recording(f"yahoo/chart_{name}.json"))
    assert (await ask(context, "ANY", chart=True)).sources[0].text.startswith(expected)


async def test_recorded_searches(world, context, recording):
    world.reply("yahoo", recording("yahoo/search_empty.json"), to="q=none")
    world.reply("yahoo", recording("yahoo/search_bmw.json"), to="q=bmw")
    assert "no such ticker" in (await ask(context, "none")).text
    await ask(context, "bmw")
    assert "/v8/finance/chart/BMW.DE" in [request.path for request in world.asked("yahoo")]
