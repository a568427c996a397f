"""The forecast chart: daily highs and lows above the chance of rain or snow."""

import math
from collections.abc import Sequence
from datetime import date

from agent_core.conversation import Picture
from agent_core.tools.builtin.charts import (
    label_point,
    new_figure,
    on_drawing_thread,
    style_axes,
    to_picture,
)

_WARM, _COOL, _RAIN = "#d9541e", "#2272b4", "#a5cdee"


@on_drawing_thread
def forecast_chart(
    place: str,
    days: Sequence[date],
    *,
    lows: Sequence[float],
    highs: Sequence[float],
    chances: Sequence[float | None],
    scale: str,
    credit: str,
) -> Picture:
    """Draw the chart, with alt text. Pass NaN for a low that is not known."""
    figure = new_figure(place, f"Daily high and low ({scale}), and chance of rain or snow", credit)
    above, below = figure.subplots(2, sharex=True, height_ratios=(4, 1), gridspec_kw={"hspace": 0.04})
    at = range(len(days))
    above.fill_between(at, lows, highs, color=_WARM, alpha=0.07, linewidth=0)
    for values, colour, lift in ((highs, _WARM, 9), (lows, _COOL, -19)):
        above.plot(at, values, "o-", color=colour, linewidth=2.4)
        for x, value in enumerate(values):
            if not math.isnan(value):
                label_point(above, f"{round(value)}°", (x, value), (0, lift), colour)
    above.margins(y=0.22)
    bars = below.bar(at, [chance or 0 for chance in chances], width=0.5, color=_RAIN)
    below.bar_label(bars, ["" if c is None else f"{c:.0f}%" for c in chances], color=_COOL, padding=2, fontsize=11)
    below.set_ylim(0, 135)
    below.set_xticks(at, [f"{day:%a}\n{day.day} {day:%b}" for day in days])
    for axes in (above, below):
        style_axes(axes)
        axes.set_yticks([])
    above.spines["bottom"].set_visible(False)
    spans = (f"{day:%A} {_span(low, high)} {scale}" for day, low, high in zip(days, lows, highs, strict=True))
    return to_picture(figure, "forecast.png", f"Chart of daily temperatures in {place}: {', '.join(spans)}.")


def _span(low: float, high: float) -> str:
    return f"up to {round(high)}" if math.isnan(low) else f"{round(low)} to {round(high)}"
