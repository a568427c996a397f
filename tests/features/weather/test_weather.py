import json
from dataclasses import replace
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent_core.features.weather.comfort import Comfort, Conditions, Preferences, verdicts
from agent_core.features.weather.forecast import Forecast, Period
from agent_core.features.weather.report import asked_days
from agent_core.features.weather.tool import Weather
from tests.standins.services import OPENWEATHERMAP_KEY


@pytest.fixture
def keyed(configured):
    return configured(openweathermap_api_key=OPENWEATHERMAP_KEY)


@pytest.fixture(params=["context", "keyed"])
def either(request, context, keyed):
    return request.getfixturevalue(request.param)


async def ask(context, place="London", weather=None, **more):
    return await (weather or Weather()).as_tool().run({"place": place, **more}, context)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (Conditions(14.9, 71, 31), ("cold", "cloudy", "windy")),
        (Conditions(15, 70, 30), ()),
        (Conditions(28.1), ("hot",)),
        (Conditions(0), ("cold",)),
        (Conditions(), ()),
    ],
)
def test_verdicts_hold_only_past_the_limits(conditions, expected):
    assert verdicts(conditions, Comfort()) == expected


async def test_now_comes_first_with_its_verdict_and_the_providers_credit(either):
    weather = Weather(reported=[])
    (source,) = (await ask(either, weather=weather)).sources
    now, _, tomorrow, later, *_ = source.text.splitlines()
    assert ": 9 °C" in now
    assert now.endswith("Verdict: cold, cloudy, wet.")
    assert "12 to 19 °C" in tomorrow
    assert later.endswith("wind 38 km/h. Verdict: cold, cloudy, windy, dry.")
    assert ("OpenWeather" if either.settings.openweathermap_api_key else "Open-Meteo") in source.credit
    assert weather.reported[0].temperature == 9


@pytest.mark.parametrize(
    ("typed", "chosen"),
    [
        *(
            (typed, "Paris, Texas, United States")
            for typed in ("Paris, TX", "paris texas", " PARIS,tx,USA ", "Paris TX US")
        ),
        *((typed, "Paris, Île-de-France, France") for typed in ("Paris", "Paris, France", "Paris (ile de france)")),
        ("London, UK", "London, England, United Kingdom"),
        ("london on", "London, Ontario, Canada"),
        ("Toronto, CA", "Toronto, Ontario, Canada"),
        ("Berlin, DE", "Berlin, Germany"),
        ("new york ny", "New York, United States"),
    ],
)
async def test_the_place_that_was_meant_is_found_and_named(either, typed, chosen):
    assert (await ask(either, typed)).sources[0].title == f"Weather in {chosen}"


async def test_an_area_is_never_dropped(either):
    result = await ask(either, "Paris, Spain")
    assert result.failed
    assert "Paris, Texas, United States" in result.text
    assert "Check the spelling" in (await ask(either, "Zzyzx")).text


@pytest.mark.parametrize("place", [None, "Here", "current location", "Ann's location", "the user's current location"])
async def test_no_place_means_home_or_else_a_question(context, place):
    arguments = {"place": place} if place else {}
    assert "Ask them which place" in (await Weather().as_tool().run(arguments, context)).text
    at_home = Weather(Preferences(home="Tokyo")).as_tool()
    assert "Tokyo" in (await at_home.run(arguments, context)).sources[0].title


async def test_a_persons_units_and_comfort_are_used(context):
    hardy = Weather(Preferences(units="imperial", comfort=Comfort(cold=5, cloudy=95, windy=10)), reported=[])
    result = await ask(context, weather=hardy, day="now")
    assert "48 °F, feels like 43 °F" in result.render()
    assert "wind 11 mph, humidity 84%. Verdict: mild, windy, wet." in result.render()
    assert "cold is below 41 °F" in result.text
    assert hardy.reported == [Conditions(9, 90, 18)]
    assert "9 °C" in (await ask(context, weather=hardy, units="Celsius")).render()


async def test_tomorrow_is_the_places_own(either):
    days = [datetime.now(ZoneInfo("Pacific/Auckland")) + timedelta(days=1)]
    weather = Weather(reported=[])
    text = (await ask(either, "Auckland", weather, day="Tomorrow")).sources[0].text
    days.append(datetime.now(ZoneInfo("Pacific/Auckland")) + timedelta(days=1))
    assert text.startswith(tuple(f"Tomorrow, {day:%a} {day.day} {day:%b}: 24 to 31 °C" for day in days))
    assert weather.reported == [Conditions(31, 20, 12)]


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ("tonight", [3]),
        ("tomorrow morning", [4]),
        ("the day after tomorrow", [5]),
        ("in 3 days", [6]),
        ("Friday", [6]),
        ("this weekend", [7, 8]),
        ("2026-3-5", [5]),
        ("March 5th", [5]),
        ("Thu 05 Mar", [5]),
        ("5 April", []),
        ("last Friday", []),
    ],
)
def test_days_as_people_name_them(asked, expected):
    days = tuple(Period(date(2026, 3, day), "", Conditions(), False) for day in range(3, 10))
    forecast = Forecast(datetime.now().astimezone(), days[0], days, "", "")
    assert [period.day.day for period in asked_days(forecast, asked)] == expected


async def test_a_day_beyond_the_forecast_is_said_to_be(context):
    assert "not among the 7" in (await ask(context, day="1999-01-01")).text


async def test_a_small_budget_gets_whole_days(context):
    result = await ask(replace(context, budget=600))
    assert "Tomorrow" in result.render()
    assert "…" not in result.render()


async def test_a_chart_is_drawn_only_on_request(world, context):
    assert not (await ask(context)).pictures
    (picture,) = (await ask(context, chart=True)).pictures
    assert picture.data.startswith(b"\x89PNG")
    assert "London" in picture.alt
    assert "12 to 19 °C" in picture.alt
    assert len(world.requests) == 2


async def test_recorded_open_meteo(world, context, recording):
    def load(name):
        return json.loads(recording(f"open-meteo/{name}.json"))

    world.reply("open_meteo", load("current_berlin") | load("daily_berlin"))
    for name, label in [("hollywood", "Hollywood, California, United States"), ("missing_fields_EDITED", "Antarctica")]:
        world.reply("geocoding", load(f"geocode_{name}"))
        (source,) = (await ask(context, name)).sources
        assert source.title == f"Weather in {label}"
    assert "Now (01:15 local time): 2.6 °C, overcast, wind 11 km/h. Verdict: cold, dry." in source.text
    assert "Mon 23 Dec: 1.5 to 4.1 °C, snow showers. Verdict: cold, wet." in source.text

    world.recover()
    world.reply("open_meteo", load("current_berlin") | load("forecast_nulls_EDITED"))
    result = await ask(context, chart=True)
    assert result.sources[0].text.endswith("Sat 17 Oct: 18.3 °C, clear. Verdict: mild, dry.")
    assert result.pictures
    world.reply("geocoding", load("geocode_empty"))
    assert "no such place" in (await ask(context, "Nowhere")).text


async def test_recorded_openweathermap(world, keyed, recording):
    coming = json.loads(recording("openweathermap/forecast_5day_london.json"))
    for step in coming["list"]:
        step["main"]["temp"] -= 273.15  # it was recorded without `units`
    now = json.loads(recording("openweathermap/current_metric_rain.json")) | {"dt": coming["list"][0]["dt"]}
    world.reply("openweathermap", recording("openweathermap/geocode_springfield.json"), to="/geo")
    world.reply("openweathermap", now, to="/weather")
    world.reply("openweathermap", coming, to="/forecast")
    (source,) = (await ask(keyed, "Springfield, MO")).sources
    assert source.title == "Weather in Springfield, Missouri, United States"
    assert "29.5 °C, feels like 36.4 °C, moderate rain, cloud 100%, wind 7 km/h" in source.text
    assert source.text.splitlines()[-1].startswith("Tue 25 Mar")
