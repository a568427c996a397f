"""Draws a bar, line or scatter chart, with its alt text and with fonts for the scripts that it uses."""

import io
import textwrap
import warnings
from collections.abc import Iterable, Sequence
from datetime import date
from functools import partial
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from agent_core.conversation import Picture
from agent_core.documents.tables.chart_data import BAR_KINDS, Plot, Points
from agent_core.documents.tables.chart_numbers import are_years, number_text, scale_axis
from agent_core.documents.tables.export import file_name
from agent_core.documents.tables.formatting import format_value, in_quotes, listed
from agent_core.text.passages import shorten
from agent_core.text.plurals import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INK, _MUTED, _GRID = "#1f2933", "#52606d", "#e6e9ed"
# Okabe and Ito's colours, which people who are colour-blind can tell apart.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#000000", "#999999")
_ROW_OF_LABELS = 70  # how many letters fit side by side under a chart
_BAR = 0.76  # the share of its place that a bar, or a group of bars, fills


def draw(plot: Plot, title: str) -> tuple[Picture, list[str]]:
    import matplotlib
    from matplotlib.figure import Figure

    subject = plot.measure if plot.measure and not plot.second else listed(list(plot.series))
    title = " ".join(title.split()) or f"{subject} by {plot.across}"
    families, lacking = fonts_for("".join([title, plot.across, plot.measure, plot.files, *plot.series, *_labels(plot)]))
    style: dict[Any, Any] = {
        "font.family": families,
        "font.size": 11,
        "text.parse_math": False,
        "text.color": _INK,
        **dict.fromkeys(("axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _MUTED),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "legend.frameon"), False),
        **dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), _GRID),
        "axes.axisbelow": True,
        "axes.prop_cycle": matplotlib.cycler(color=_COLOURS),  # type: ignore[attr-defined]
    }
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):
        figure = Figure(figsize=(8, 4.8), dpi=150, layout="constrained")
        axes = figure.subplots()
        marks = _bars(axes, plot) if plot.kind in BAR_KINDS else _points(axes, plot)
        figure.suptitle(_fitted(title, 62, lines=2), x=0.015, ha="left", size=15)
        figure.supxlabel(_fitted(plot.files, 100), x=0.99, ha="right", size=8, color=_MUTED)
        if plot.second:
            marks.append(_second_axis(axes, plot))
            names = [_fitted(name, 22) + (" (right)" if name == plot.second else "") for name in plot.series]
            axes.legend(marks, names, loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
        elif len(plot.series) > 1:
            axes.legend(marks, [_fitted(name, 22) for name in plot.series], loc="upper left", bbox_to_anchor=(1, 1))
        png = io.BytesIO()
        figure.savefig(png, format="png")
    notes = [f"I have no font for some of the chart's characters, such as {in_quotes(lacking[:5])}."] if lacking else []
    return Picture(file_name(title, "png"), png.getvalue(), _alt_text(plot, title)), notes


def _bars(axes: "Axes", plot: Plot) -> list[Any]:
    """Draw the bars. They are horizontal if the labels would not fit under vertical ones, and there is one axis."""
    labels, series = _labels(plot), _first_axis_series(plot)
    upright = bool(plot.second) or _fit_in_a_row(labels)
    abreast = 1 if plot.kind == "stacked_bar" else len(series)
    marks = (_stacked_bars if plot.kind == "stacked_bar" else _grouped_bars)(axes, plot, upright=upright)
    if upright:
        _label_places(axes, labels, most=len(labels))
        axes.set_xlabel(_fitted(plot.across, 45))
        axes.margins(0.04, 0.14)
    else:
        axes.set_yticks(range(len(labels)), [_fitted(label, 36) for label in labels])
        axes.set_ylabel(_fitted(plot.across, 45))
        axes.margins(0.18, 0.04)
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.figure.set_figheight(min(max(4.8, 1.6 + len(labels) * (0.14 + 0.13 * abreast)), 14))  # type: ignore[union-attr]
    values = _values(series)
    is_wide = max(len(number_text(value)) for value in values) > 7
    _value_axis(axes.yaxis if upright else axes.xaxis, plot.measure, values, 4 if is_wide and not upright else 6)
    return marks


def _grouped_bars(axes: "Axes", plot: Plot, *, upright: bool) -> list[Any]:
    series, marks = _first_axis_series(plot), []
    thickness = _BAR / len(series)
    for index, points in enumerate(series):
        at = [plot.places.index(place) + (index - (len(series) - 1) / 2) * thickness for place, _ in points]
        values = _values([points])
        marks.append(bars := axes.bar(at, values, thickness) if upright else axes.barh(at, values, thickness))
        _label_bars(axes, plot, bars, values, abreast=len(series))
    return marks


def _stacked_bars(axes: "Axes", plot: Plot, *, upright: bool) -> list[Any]:
    """Stack positive values on one side of zero, and negative ones on the other."""
    marks, bar = [], axes.bar if upright else axes.barh
    above, below = [0.0] * len(plot.places), [0.0] * len(plot.places)
    for points in _first_axis_series(plot):
        at, starts = [plot.places.index(place) for place, _ in points], []
        for index, (_, value) in zip(at, points, strict=True):
            stack = below if value < 0 else above
            starts.append(stack[index])
            stack[index] += value
        marks.append(bar(at, _values([points]), _BAR, starts))
    for patch in axes.patches:  # matplotlib leaves no margin past the start of a bar, even one that starts aloft
        for edges in patch.sticky_edges:
            edges[:] = [edge for edge in edges if edge == 0]
    if not any(below):  # otherwise a stack's end is not its total
        _label_bars(axes, plot, bar(range(len(above)), above, _BAR, color="none"), [round(v, 10) for v in above])
    return marks


def _label_bars(axes: "Axes", plot: Plot, bars: Any, values: Sequence[float], abreast: int = 1) -> None:
    """Write each bar's value at its end, if there is room and no line would run through it."""
    is_year = are_years(values)
    texts = [number_text(value, is_year=is_year) for value in values]
    width = max(map(len, texts)) if bars.orientation == "vertical" else 1
    if not plot.second and len(plot.places) * abreast * width <= _ROW_OF_LABELS:
        axes.bar_label(bars, texts, padding=3, size=9.5)


def _points(axes: "Axes", plot: Plot) -> list[Any]:
    series = _first_axis_series(plot)
    marks = [_line(axes, plot, points) for points in series]
    if labels := _labels(plot):
        _label_places(axes, labels, most=16)
    elif isinstance(plot.places[0], date):
        _date_axis(axes.xaxis, plot.places)
    else:
        scale_axis(axes.xaxis, plot.places, 8 if max(map(abs, plot.places)) < 1e5 else 4)
    axes.set_xlabel(_fitted(plot.across, 70))
    _value_axis(axes.yaxis, plot.measure, _values(series))
    return marks


def _line(axes: "Axes", plot: Plot, points: Points, colour: str | None = None) -> Any:
    """Draw one series as a line or, in a scatter chart, as dots."""
    order = {label: index for index, label in enumerate(_labels(plot))}
    at, values = zip(*sorted((order.get(place, place), value) for place, value in points), strict=True)
    if plot.kind == "scatter":
        size = 6 if len(at) < 300 else 2.5
        return axes.plot(at, values, "o", color=colour, markersize=size, alpha=0.7, markeredgewidth=0)[0]
    return axes.plot(at, values, "o-" if len(at) <= 40 else "-", color=colour, linewidth=2, markersize=4.5)[0]


def _second_axis(axes: "Axes", plot: Plot) -> Any:
    """Draw the last series against an axis on the right, whose label has the series' colour."""
    right, points, colour = axes.twinx(), plot.series[plot.second], _COLOURS[len(plot.series) - 1]
    mark = _line(right, plot, points, colour)
    mark.set_marker("D")
    if plot.kind == "line":  # two scales can lay one line on top of another
        mark.set_linestyle("--")
    right.set_ylabel(_fitted(plot.second, 45), color=colour)
    scale_axis(right.yaxis, _values([points]), 6)
    return mark


def _label_places(axes: "Axes", labels: Sequence[str], most: int) -> None:
    """Write at most so many of the labels under the chart, slanted if they would not fit side by side."""
    step = -(-len(labels) // most)
    if _fit_in_a_row(shown := labels[::step]):
        axes.set_xticks(range(0, len(labels), step), shown)
    else:
        slant: dict[str, Any] = {"rotation": 35 if len(shown) <= 16 else 70, "ha": "right", "rotation_mode": "anchor"}
        axes.set_xticks(range(0, len(labels), step), [_fitted(label, 20) for label in shown], **slant)


def _date_axis(axis: Any, days: Sequence[date]) -> None:
    from matplotlib import dates

    years = max(day.year for day in days) - min(day.year for day in days)
    if years and all((day.month, day.day) == (1, 1) for day in days):
        locator = dates.YearLocator(-(-years // 9))  # type: ignore[no-untyped-call]
    else:
        locator = dates.AutoDateLocator(minticks=3, maxticks=9)  # type: ignore[no-untyped-call,assignment]
    axis.set_major_locator(locator)
    axis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def _value_axis(axis: Any, label: str, values: Sequence[float], most_ticks: int = 6) -> None:
    axis.set_label_text(_fitted(label, 45))
    scale_axis(axis, values, most_ticks)
    axis.grid(True)


def _alt_text(plot: Plot, title: str) -> str:
    def named(place: object) -> str:
        place = round(place, 3) if isinstance(place, float) and abs(place) >= 1 else place
        return shorten(format_value(place).removesuffix(" 00:00:00"), 40)

    def summary(points: Points) -> str:
        written = partial(number_text, is_year=are_years(_values([points])))
        if len(points) * len(plot.series) <= 12:
            return ", ".join(f"{named(place)}: {written(value)}" for place, value in points)
        low, high = (pick(points, key=lambda point: point[1]) for pick in (min, max))
        ends = f"lowest {written(low[1])} at {named(low[0])}, highest {written(high[1])} at {named(high[0])}"
        return f"{counted(len(points), 'value')}, {ends}"

    kind = f"{plot.kind.replace('_', ' ').capitalize()} chart"
    if plot.second:
        kind += f", with {plot.second} {'as a line ' if plot.kind in BAR_KINDS else ''}on a second axis"
    series = " ".join(f"{name} by {plot.across}: {summary(points)}." for name, points in plot.series.items())
    return shorten(f"{kind}: {title.rstrip('.')}. {series}", 1000)  # Slack's limit


def _first_axis_series(plot: Plot) -> list[Points]:
    return [points for name, points in plot.series.items() if name != plot.second]


def _values(series: Iterable[Points]) -> list[float]:
    return [float(value) for points in series for _, value in points]


def _labels(plot: Plot) -> list[str]:
    return [place for place in plot.places if isinstance(place, str)]


def _fit_in_a_row(labels: Sequence[str]) -> bool:
    return len(labels) * (max(map(_width, labels)) + 1) <= _ROW_OF_LABELS


def _width(text: str) -> int:
    from wcwidth import wcswidth

    return max(wcswidth(text), len(text))


def _fitted(text: str, width: int, lines: int = 1) -> str:
    """Shorten text to a width that is measured in Latin letters."""
    letters = max(width * len(text) // max(_width(text), 1), 2)
    if lines > 1:
        return textwrap.fill(text, letters, max_lines=lines, placeholder="…")
    end = letters // 3  # keep the end, since long labels often differ only there
    return text if len(text) <= letters else f"{text[: letters - end - 1]}…{text[len(text) - end :]}"


def fonts_for(text: str) -> tuple[list[str], str]:
    """Return the font families to try in order, and the characters that none of them has.

    matplotlib's own font has Latin, Greek, Cyrillic, Hebrew and Arabic, and Noto has Chinese, Japanese and Korean. Any
    other script needs a font on the machine.
    """
    from matplotlib.font_manager import fontManager, get_font

    if not any(font.name == "Noto Sans CJK JP" for font in fontManager.ttflist):
        fontManager.addfont(str(files("noto_cjk_sans_jp_regular") / "NotoSansCJKjp-Regular.otf"))
    first = ("DejaVu Sans", "Noto Sans CJK JP")
    upright = [f for f in fontManager.ttflist if (f.style, f.weight) == ("normal", 400) and "Last Resort" not in f.name]
    families, lacking = [first[0]], {ord(sign) for sign in text if sign.isprintable()}
    for font in sorted(upright, key=lambda font: ((*first, font.name).index(font.name), "Sans" not in font.name)):
        if not lacking:
            break
        if covered := lacking & get_font(font.fname).get_charmap().keys():
            families.append(font.name)
            lacking -= covered
    return list(dict.fromkeys(families)), "".join(map(chr, sorted(lacking)))
