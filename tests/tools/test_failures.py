"""Every tool against every way in which its service fails, and what `footnote doctor` makes of it."""

import logging

import pytest

from agent_core.features.weather.tool import Weather
from agent_core.settings import Settings
from agent_core.tools import Http, check_tools, http
from agent_core.tools.builtin.web import google
from agent_core.tools.loader import BUILT_IN
from tests.standins.services import OPENWEATHERMAP_KEY, SERPAPI_KEY

TOOLS = {tool.name: tool for tool in (*BUILT_IN, Weather().as_tool())}


@pytest.fixture(
    params=[
        ("wikipedia", "wikipedia_search", {"query": "London"}),
        ("wikipedia", "wikipedia_read", {"title": "London"}),
        ("serpapi", "web_search", {"query": "Brad Pitt"}),
        ("geocoding", "weather", {"place": "London"}),
        ("open_meteo", "weather", {"place": "London"}),
        ("openweathermap", "weather", {"place": "London"}),
        ("yahoo", "stock_quote", {"symbol": "NVDA"}),
    ],
    ids=lambda call: f"{call[0]}-{call[1]}",
)
def call(request, configured):
    service, name, arguments = request.param

    def run(**settings):
        key = OPENWEATHERMAP_KEY if service == "openweathermap" else None
        return TOOLS[name].run(arguments, configured(openweathermap_api_key=key, **settings))

    return service, run


async def test_a_failure_is_named_leaks_no_key_and_is_not_remembered(world, call, caplog):
    service, run = call
    caplog.set_level(logging.DEBUG)
    for body, status, cause in [
        ("Too many requests", 429, "limiting requests"),
        (lambda request: f"<html>{request.url}</html>", 502, "is down"),
        ("<html>Sign in to the network</html>", 200, "could not be read"),
        ("", 200, "could not be read"),
        ("null", 200, "could not be read"),
    ]:
        world.reply(service, body, status)
        result = await run()
        assert result.failed
        assert cause in result.text
    world.recover()
    assert (await run()).sources
    assert SERPAPI_KEY not in caplog.text
    assert OPENWEATHERMAP_KEY not in caplog.text


async def test_a_silent_or_absent_service_is_given_up_on(world, call, monkeypatch, unused_tcp_port):
    service, run = call
    assert "could not be reached" in (await run(**{f"{service}_url": f"http://127.0.0.1:{unused_tcp_port}"})).text
    monkeypatch.setattr(http, "_SECONDS", 0.05)
    monkeypatch.setattr(google, "_SECONDS", 0.05)
    world.reply(service, None)
    assert "did not answer in time" in (await run()).text


async def test_a_service_that_asks_for_a_pause_gets_it(world, context):
    world.reply("wikipedia", "Slow down", 429, headers={"Retry-After": "100"})
    for query in ("one", "two"):
        assert "limiting requests" in (await TOOLS["wikipedia_search"].run({"query": query}, context)).text
    assert len(world.requests) == 1


async def test_requests_name_the_operator(world):
    async with Http(Settings(contact="zoë@example.com")) as client:
        await client.json("Yahoo", world.settings["yahoo_url"] + "/v1/finance/search", {"q": "x"})
    assert "(zoë@example.com)" in world.asked("yahoo")[0].headers["User-Agent"]


async def test_a_wrong_key_is_logged_with_its_fix(configured, caplog):
    context = configured(serpapi_api_key="wrong-one", openweathermap_api_key="wrong-two")
    await TOOLS["web_search"].run({"query": "x"}, context)
    await TOOLS["weather"].run({"place": "London"}, context)
    assert "into SERPAPI_API_KEY" in caplog.text
    assert "into OPENWEATHERMAP_API_KEY" in caplog.text


async def test_the_doctor_tries_the_service_of_each_tool_that_is_on(context):
    checks = await check_tools([*TOOLS.values()], context)
    assert [check.name for check in checks if check.ok] == ["Wikipedia", "SerpApi", "Open-Meteo", "Yahoo Finance"]
    assert [check.name for check in await check_tools([TOOLS["wikipedia_read"]], context)] == ["Wikipedia"]


async def test_the_doctor_asks_for_a_contact_before_wikimedia_refuses(context, configured):
    (without,) = await check_tools([TOOLS["wikipedia_search"]], context)
    (given,) = await check_tools([TOOLS["wikipedia_search"]], configured(contact="ops@example.com"))
    assert without.ok and "Set FOOTNOTE_CONTACT" in without.detail
    assert given.detail == "wikipedia_search works"


async def test_the_doctor_gives_each_failure_its_fix(world, context):
    await check_tools([*TOOLS.values()], context)
    world.fail(403)
    world.reply("yahoo", "", 500)
    checks = await check_tools([*TOOLS.values()], context)
    fixes = ["FOOTNOTE_CONTACT", "SERPAPI_API_KEY", "OPENWEATHERMAP_API_KEY", "FOOTNOTE_YAHOO_URL"]
    for check, fix in zip(checks, fixes, strict=True):
        assert not check.ok
        assert fix in check.detail
