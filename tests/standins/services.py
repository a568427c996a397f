"""Stand-ins for every service that the built-in tools use, with a little invented data.

    python -m tests.standins.services [CORPUS.jsonl]

prints the settings that point at them.
"""

import asyncio
import math
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from aiohttp import web

from agent_core.settings import Settings
from tests.standins.loopback import serve
from tests.standins.wikipedia import ARTICLES, read_corpus, wikipedia

SERPAPI_KEY = "serpapi-key-for-tests"
OPENWEATHERMAP_KEY = "openweathermap-key-for-tests"

# name, region, country, its code, latitude, longitude, time zone, degrees warmer than London
PLACES = [
    ("London", "England", "United Kingdom", "GB", 51.51, -0.13, "Europe/London", 0),
    ("London", "Ontario", "Canada", "CA", 42.98, -81.23, "America/Toronto", -12),
    ("Paris", "Île-de-France", "France", "FR", 48.85, 2.35, "Europe/Paris", 3),
    ("Paris", "Texas", "United States", "US", 33.66, -95.56, "America/Chicago", 22),
    ("Toronto", "Ontario", "Canada", "CA", 43.7, -79.42, "America/Toronto", -11),
    ("New York", "New York", "United States", "US", 40.71, -74.01, "America/New_York", -4),
    ("Berlin", "Berlin", "Germany", "DE", 52.52, 13.41, "Europe/Berlin", -3),
    ("Tokyo", "Tokyo", "Japan", "JP", 35.69, 139.69, "Asia/Tokyo", 5),
    ("Auckland", "Auckland", "New Zealand", "NZ", -36.85, 174.76, "Pacific/Auckland", 12),
]
# London from today on: WMO code, low, high, cloud, wind in km/h, chance of rain, rain in mm
DAYS = [
    (61, 6, 11, 90, 22, 80, 4.2),
    (1, 12, 19, 20, 12, 5, 0),
    (3, 9, 14, 85, 38, 20, 0),
    (80, 8, 13, 75, 25, 65, 2.5),
    (2, 7, 15, 45, 14, 10, 0),
    (0, 5, 16, 5, 9, 0, 0),
    (2, 8, 17, 40, 16, 15, 0),
]
# name, exchange, currency, price, previous close, time zone
SHARES = {
    "NVDA": ("NVIDIA Corporation", "NasdaqGS", "USD", 187.5, 184.25, "America/New_York"),
    "AAPL": ("Apple Inc.", "NasdaqGS", "USD", 251.4, 253.1, "America/New_York"),
    "MSFT": ("Microsoft Corporation", "NasdaqGS", "USD", 462.8, 460.05, "America/New_York"),
    "F": ("Ford Motor Company", "NYSE", "USD", 12.4, 12.4, "America/New_York"),
    "FORD": ("Forward Industries, Inc.", "NasdaqCM", "USD", 7.15, 7.3, "America/New_York"),
    "TSCO.L": ("Tesco PLC", "LSE", "GBp", 412.3, 409.9, "Europe/London"),
}
PAGES = [
    ("Jensen Huang", "https://example.com/huang", "Jensen Huang is the founder and CEO of Nvidia (NVDA)."),
    ("Brad Pitt", "https://example.com/pitt", "The actor Brad Pitt was born on December 18, 1963."),
    ("Harrowmere regatta results", "https://example.com/regatta", "The Harrowmere regatta was won by the Petrel."),
]
_ABBREVIATIONS = {"tx": "texas", "ny": "new york", "ca": "california", "de": "delaware"}


async def _serpapi(request):
    if request.query.get("api_key") != SERPAPI_KEY:
        return web.json_response({"error": "Invalid API key."}, status=401)
    words = {word for word in request.query["q"].lower().split() if len(word) > 3}
    found = [
        {"title": title, "link": link, "snippet": snippet}
        for title, link, snippet in PAGES
        if any(word in f"{title} {snippet}".lower() for word in words)
    ]
    nothing = {"error": "Google hasn't returned any results for this query."}
    return web.json_response(
        {"search_metadata": {"status": "Success"}, **({"organic_results": found} if found else nothing)}
    )


async def _geocoding(request):
    name, qualifier, *_ = (part.strip().lower() for part in f"{request.query['name']},".split(","))
    qualifier = _ABBREVIATIONS.get(qualifier, qualifier)
    fields = ("name", "admin1", "country", "country_code", "latitude", "longitude", "timezone")
    found = [
        dict(zip(fields, place, strict=False))
        for place in PLACES
        if place[0].lower().startswith(name) and qualifier in ("", *map(str.lower, place[1:4]))
    ]
    return web.json_response({"results": found} if found else {"generationtime_ms": 0.5})


def _at(latitude):
    *_, zone, warmer = next(place for place in PLACES if place[4] == float(latitude))
    return ZoneInfo(zone), warmer


async def _open_meteo(request):
    zone, warmer = _at(request.query["latitude"])
    now = datetime.now(zone if request.query.get("timezone") == "auto" else UTC)
    days = (DAYS * 3)[: int(request.query.get("forecast_days", 7))]
    codes, lows, highs, clouds, winds, chances, amounts = zip(*days, strict=True)
    known = {
        "current": {
            "weather_code": 61,
            "temperature_2m": 9 + warmer,
            "apparent_temperature": 6 + warmer,
            "relative_humidity_2m": 84,
            "cloud_cover": 90,
            "wind_speed_10m": 18,
        },
        "daily": {
            "weather_code": codes,
            "temperature_2m_min": [low + warmer for low in lows],
            "temperature_2m_max": [high + warmer for high in highs],
            "cloud_cover_mean": clouds,
            "wind_speed_10m_max": winds,
            "precipitation_probability_max": chances,
            "precipitation_sum": amounts,
        },
    }
    reply = {part: {name: known[part][name] for name in request.query[part].split(",")} for part in known}
    reply["current"]["time"] = f"{now:%Y-%m-%dT%H:%M}"
    reply["daily"]["time"] = [f"{now.date() + timedelta(days=ahead)}" for ahead in range(len(days))]
    return web.json_response({"utc_offset_seconds": now.utcoffset().total_seconds(), **reply})


async def _openweathermap(request):
    query = request.query
    if query.get("appid") != OPENWEATHERMAP_KEY:
        return web.json_response({"cod": 401, "message": "Invalid API key."}, status=401)
    if request.path == "/geo/1.0/direct":
        name, *rest = (part.strip().lower() for part in query["q"].split(","))
        rest = [_ABBREVIATIONS.get(rest[0], rest[0]), rest[1]] if len(rest) == 2 else rest
        found = [p for p in PLACES if p[0].lower() == name and set(rest) <= {p[1].lower(), p[3].lower()}]
        return web.json_response(
            [{"name": p[0], "state": p[1], "country": p[3], "lat": p[4], "lon": p[5]} for p in found]
        )
    zone, warmer = _at(query["lat"])
    now = datetime.now(zone)
    offset = int(now.utcoffset().total_seconds())

    def step(time, temperature=None):
        code, low, high, cloud, wind, chance, _ = DAYS[(time.date() - now.date()).days]
        temperature = (temperature or (high if 12 <= time.hour < 18 else low)) + warmer
        return {
            "dt": int(time.timestamp()),
            "main": {"temp": temperature + (0 if query.get("units") == "metric" else 273.15)},
            "weather": [
                {"id": 500, "description": "light rain"} if code > 50 else {"id": 801, "description": "few clouds"}
            ],
            "clouds": {"all": cloud},
            "wind": {"speed": wind / 3.6},
            "pop": chance / 100,
        }

    if request.path == "/data/2.5/weather":
        return web.json_response({**step(now, 9), "timezone": offset, "name": "Some District"})
    steps = [step(now + timedelta(hours=3 * ahead)) for ahead in range(1, 41)]
    return web.json_response({"list": steps, "city": {"timezone": offset}})


async def _yahoo_search(request):
    words = request.query["q"].lower()
    quotes = [
        {"symbol": symbol, "longname": name, "quoteType": "EQUITY"}
        for symbol, (name, *_) in SHARES.items()
        if words in name.lower() or words == symbol.lower()
    ]
    return web.json_response({"quotes": quotes})


async def _yahoo_chart(request):
    if (symbol := request.match_info["symbol"].upper()) not in SHARES:
        return web.json_response({"chart": {"result": None, "error": {"code": "Not Found"}}}, status=404)
    name, exchange, currency, price, previous, zone = SHARES[symbol]
    days = {"1d": 1, "5d": 5, "1mo": 30, "3mo": 90, "6mo": 180, "ytd": 200, "1y": 365}.get(request.query["range"], 1800)
    now = int(datetime.now(UTC).timestamp())
    closes = [price * (1 - ago / 400 + math.sin(ago / 3) / 50) for ago in range(60, -1, -1)]
    meta = {
        "symbol": symbol,
        "longName": name,
        "fullExchangeName": exchange,
        "currency": currency,
        "regularMarketPrice": price,
        "regularMarketTime": now,
        "exchangeTimezoneName": zone,
        "chartPreviousClose": previous if days == 1 else closes[0],
        "priceHint": 2,
    }
    times = [now - ago * days * 1_440 for ago in range(60, -1, -1)]
    result = {"meta": meta, "timestamp": times, "indicators": {"quote": [{"close": closes}]}}
    return web.json_response({"chart": {"result": [result], "error": None}})


_ROUTES = {
    "serpapi": {"/search": _serpapi},
    "geocoding": {"/v1/search": _geocoding},
    "open_meteo": {"/v1/forecast": _open_meteo},
    "openweathermap": dict.fromkeys(("/geo/1.0/direct", "/data/2.5/weather", "/data/2.5/forecast"), _openweathermap),
    "yahoo": {"/v1/finance/search": _yahoo_search, "/v8/finance/chart/{symbol}": _yahoo_chart},
}


@dataclass
class Services:
    """Services are named as their settings are: wikipedia, serpapi, geocoding, open_meteo, openweathermap, yahoo."""

    settings: dict = field(default_factory=lambda: {"serpapi_api_key": SERPAPI_KEY})
    requests: list = field(default_factory=list)  # (service, request)
    _replies: dict = field(default_factory=dict)

    @property
    def env(self):
        return {Settings.variable(name): value for name, value in self.settings.items()}

    def asked(self, service):
        return [request for name, request in self.requests if name == service]

    def reply(self, service, body=b"", status=200, *, to="", headers=None):
        """From now on, answer so to requests whose address holds `to`. A body of None never comes."""
        self._replies[service, to] = (body, status, headers)

    def fail(self, status=500):
        """Fail every service, with a page that echoes the request, key and all."""
        for service in ("wikipedia", *_ROUTES):
            self.reply(service, lambda request: f"<html>Error at {request.url}</html>", status)

    def recover(self):
        self._replies.clear()

    def middleware(self, service):
        @web.middleware
        async def intercept(request, handler):
            self.requests.append((service, request))
            for (name, to), (body, status, headers) in self._replies.items():
                if name == service and to in request.path_qs:
                    if body is None:
                        await asyncio.Event().wait()
                    if isinstance(body, dict | list):
                        return web.json_response(body, status=status, headers=headers)
                    return web.Response(body=body(request) if callable(body) else body, status=status, headers=headers)
            return await handler(request)

        return intercept


@asynccontextmanager
async def services(articles=ARTICLES):
    """Start them all. The SerpApi key is set, since keyless search would leave loopback."""
    world = Services()
    async with AsyncExitStack() as stack:
        standin = await stack.enter_async_context(wikipedia(articles, [world.middleware("wikipedia")]))
        world.settings["wikipedia_url"] = standin.url
        for service, routes in _ROUTES.items():
            app = web.Application(middlewares=[world.middleware(service)])
            app.add_routes(web.get(path, handler) for path, handler in routes.items())
            world.settings[f"{service}_url"] = await stack.enter_async_context(serve(app))
        yield world


async def _main(corpus=None):
    async with services(read_corpus(corpus) if corpus else ARTICLES) as world:
        print("\n".join(f"{name}={value}" for name, value in world.env.items()), flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
