"""The `stock_quote` tool and its price chart, using Yahoo Finance's unofficial API."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from types import MappingProxyType
from typing import Annotated, Any
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import Field

from agent_core.conversation import Picture, Source
from agent_core.tools.builtin.charts import (
    GRID,
    MUTED,
    label_point,
    new_figure,
    on_drawing_thread,
    style_axes,
    to_picture,
)
from agent_core.tools.context import Context
from agent_core.tools.decorator import tool
from agent_core.tools.http import ServiceError, reading
from agent_core.tools.result import ToolError, ToolResult

_SERVICE = "Yahoo Finance"
_QUOTE_SECONDS = 60
_NAME_SECONDS = 86_400
_UP, _DOWN = "#12805c", "#c9372c"
_TICKER = re.compile(r"\^?[A-Z0-9][A-Z0-9.=&-]{0,14}")
_HUNDREDTHS = MappingProxyType(
    {"GBp": ("pence", "GBP"), "GBX": ("pence", "GBP"), "ZAc": ("cents", "ZAR"), "ILA": ("agorot", "ILS")}
)
# The service's ranges: the days that each covers, and an interval that gives it a fair number of points.
_RANGES = (
    *((1, "1d", "5m"), (7, "5d", "30m"), (31, "1mo", "1d"), (93, "3mo", "1d"), (186, "6mo", "1d")),
    *((366, "1y", "1d"), (732, "2y", "1wk"), (1_830, "5y", "1wk"), (3_660, "10y", "1mo")),
)


@dataclass(frozen=True, slots=True)
class _Quote:
    symbol: str
    name: str
    exchange: str
    currency: str
    price: float
    previous: float | None  # the last close before the range that was asked for
    time: datetime
    places: int
    history: tuple[tuple[datetime, float], ...]

    @property
    def unit(self) -> str:
        return _HUNDREDTHS.get(self.currency, (self.currency,))[0]

    def describe(self) -> str:
        def figure(value: float, sign: str = "") -> str:
            return f"{value:{sign}.{self.places}f}"

        text = f"{figure(self.price)} {self.unit}"
        if self.currency in _HUNDREDTHS:
            text += f" ({self.price / 100:.{self.places + 2}f} {_HUNDREDTHS[self.currency][1]})"
        text += f" at {self.time:%H:%M %Z} on {self.time.day} {self.time:%b %Y}"
        text += f", {self.exchange}." if self.exchange else "."
        if self.previous:
            change = f"{figure(self.price - self.previous, '+')} ({self.price / self.previous - 1:+.2%})"
            text += f" Previous close {figure(self.previous)}, change {change}."
        return text


@tool(status="Looking up the price of {symbol}", privacy="public")
async def stock_quote(
    symbol: str,
    context: Context,
    chart: bool = False,
    period: Annotated[str, Field(description="Of the chart: 1d, 5d, 1mo, 6mo, ytd, 1y, 5y or max")] = "6mo",
) -> ToolResult:
    """The latest price of a share, by ticker or company name. Set chart only if asked for one."""
    found = await _find(symbol, context)
    title = f"{found.name} ({found.symbol})" if found.name else found.symbol
    source = Source(title, f"https://finance.yahoo.com/quote/{quote(found.symbol, safe='')}", found.describe())
    if not chart:
        return ToolResult(sources=(source,))
    try:
        return ToolResult.of([source, await _chart(title, found.symbol, period, context)])
    except ToolError as error:
        return ToolResult(f"There is no chart: {error}", (source,))


async def _find(text: str, context: Context) -> _Quote:
    """Find a quote. Text in capitals is tried as a ticker first, and other text as a name: FORD is not Ford."""
    text = " ".join(text.split())[:100]
    if marked := re.search(r"(?:\$|\(|: ?)([A-Z][A-Z0-9.-]{0,9})\)?$", text):  # $F, Ford (F), NYSE: F
        text = marked[1]
    text = re.sub(r"(?i)^\$|(?:['’]s)? (?:stock|shares?)(?: price)?$", "", text)
    if not text:
        raise ToolError("Give a ticker or a company's name.")
    ticker = re.sub(r"(?<=[A-Z])[./]([AB])$", r"-\1", text.upper())  # BRK.B
    if text.isupper() and (found := await _quote(ticker, context)):
        return found
    for symbol in (*await _search(text, context), ticker):
        if found := await _quote(symbol, context):
            return found
    raise ToolError("Found no such ticker or listed company. It may be private; search the web for its ticker.")


async def _search(name: str, context: Context) -> list[str]:
    async def fetch() -> list[str]:
        params = {"q": name, "quotesCount": "6", "newsCount": "0"}
        reply = await context.http.json(_SERVICE, f"{context.settings.yahoo_url}/v1/finance/search", params)
        with reading(_SERVICE):
            return [row["symbol"] for row in reply["quotes"] if row.get("symbol")][:2]

    return await context.cache.get((_SERVICE, name.lower()), _NAME_SECONDS, fetch)


async def _quote(symbol: str, context: Context, span: str = "1d", interval: str = "5m") -> _Quote | None:
    async def fetch() -> _Quote | None:
        url = f"{context.settings.yahoo_url}/v8/finance/chart/{quote(symbol, safe='')}"
        try:
            reply = await context.http.json(_SERVICE, url, {"range": span, "interval": interval})
        except ServiceError as error:
            if error.status == 404:
                return None
            raise
        with reading(_SERVICE):
            return _read(results[0]) if (results := reply["chart"]["result"]) else None

    if not _TICKER.fullmatch(symbol):
        return None
    return await context.cache.get((_SERVICE, symbol, span), _QUOTE_SECONDS, fetch)


def _read(result: Any) -> _Quote | None:
    meta = result["meta"]
    if not meta.get("regularMarketPrice"):
        return None
    zone = ZoneInfo(meta.get("exchangeTimezoneName") or "UTC")
    closes = result.get("indicators", {}).get("quote", [{}])[0].get("close", ())
    bars = zip(result.get("timestamp", ()), closes, strict=False)
    return _Quote(
        symbol=meta["symbol"],
        name=meta.get("longName") or meta.get("shortName") or "",
        exchange=meta.get("fullExchangeName") or "",
        currency=meta.get("currency") or "",
        price=float(meta["regularMarketPrice"]),
        previous=meta.get("previousClose") or meta.get("chartPreviousClose"),
        time=datetime.fromtimestamp(meta["regularMarketTime"], zone),
        places=int(meta.get("priceHint", 2)),
        history=tuple((datetime.fromtimestamp(time, zone), float(close)) for time, close in bars if close),
    )


def _range(period: str) -> tuple[str, str]:
    """The shortest of the service's ranges that covers a period such as "1y", "3 months" or "week"."""
    period = period.strip().lower() or "6mo"
    if period in ("ytd", "year to date", "this year"):
        return "ytd", "1d"
    length = re.fullmatch(r"(?:last |past |a |one )?(\d{0,4})[ -]?([dwmy])[a-z]*", period.replace("today", "day"))
    if not length and period != "all":
        raise ToolError("period must be like 5d, 1mo, 6mo, ytd, 1y, 5y or max.")
    if length and period != "max":
        days = int(length[1] or 1) * {"d": 1, "w": 7, "m": 30, "y": 365}[length[2]]
        for most, span, interval in _RANGES:
            if days <= most:
                return span, interval
    return "max", "1mo"


async def _chart(title: str, symbol: str, period: str, context: Context) -> Picture:
    past = await _quote(symbol, context, *_range(period))
    if not past or len(past.history) < 2:
        raise ToolError("the service has too few prices for that period.")
    times, prices = zip(*past.history, strict=True)
    return await _price_chart(title, times, prices, past.unit, past.places)


@on_drawing_thread
def _price_chart(name: str, times: Sequence[datetime], prices: Sequence[float], unit: str, places: int) -> Picture:
    from matplotlib import dates

    first, last = prices[0], prices[-1]
    period = f"{times[0].day} {times[0]:%b %Y} to {times[-1].day} {times[-1]:%b %Y}"
    change = f"{last / first - 1:+.1%}"
    figure = new_figure(name, f"{period}, in {unit}: {change}", "Yahoo Finance; prices may be delayed")
    axes, colour = figure.subplots(), _UP if last >= first else _DOWN
    latest = f"{last:,.{places}f}"
    figure.subplots_adjust(left=0.04 + 0.012 * len(latest), right=0.95 - 0.014 * len(latest), bottom=0.14)
    at = dates.date2num(times)  # type: ignore[no-untyped-call]
    axes.plot(at, prices, color=colour, linewidth=2)
    axes.plot(at[-1], last, "o", color=colour, clip_on=False)
    axes.axhline(first, color=MUTED, linewidth=0.8, linestyle=":")
    axes.margins(x=0, y=0.1)
    floor, _ = axes.set_ylim(axes.get_ylim())
    axes.fill_between(at, prices, floor, color=colour, alpha=0.08, linewidth=0)
    label_point(axes, latest, (at[-1], last), (8, -4), colour, align="left")
    locator = dates.AutoDateLocator(times[0].tzinfo, minticks=4, maxticks=8)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_locator(locator)
    labels = dates.ConciseDateFormatter(locator, times[0].tzinfo, show_offset=False)  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(labels)
    axes.yaxis.set_major_formatter("{x:,.10g}")
    axes.grid(axis="y", color=GRID)
    style_axes(axes)
    start, end, low, high = (f"{price:,.{places}f}" for price in (first, last, min(prices), max(prices)))
    alt = f"Chart of {name}, {period}: from {start} to {end} {unit} ({change}), low {low}, high {high}."
    return to_picture(figure, "price.png", alt)
