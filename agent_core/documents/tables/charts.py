"""Draws a bar, line or scatter chart, with its alt text and with fonts for the scripts that it uses."""

import io
import textwrap
import warnings
from datetime import date
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from agent_core.conversation import Picture
from agent_core.documents.tables.chart_data import Plot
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


def draw(plot: Plot, title: str) -> tuple[Picture, list[str]]:
    import matplotlib
    from matplotlib.figure import Figure

    title = " ".join(title.split()) or f"{plot.measure or listed(list(plot.series))} by {plot.across}"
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
        marks = _bars(axes, plot) if plot.kind == "bar" else _points(axes, plot)
        figure.suptitle(_fitted(title, 62, lines=2), x=0.015, ha="left", size=15)
        figure.supxlabel(_fitted(plot.files, 100), x=0.99, ha="right", size=8, color=_MUTED)
        if len(plot.series) > 1:
            axes.legend(marks, [_fitted(name, 22) for name in plot.series], loc="upper left", bbox_to_anchor=(1, 1))
        png = io.BytesIO()
        figure.savefig(png, format="png")
    notes = [f"I have no font for some of the chart's characters, such as {in_quotes(lacking[:5])}."] if lacking else []
    return Picture(file_name(title, "png"), png.getvalue(), _alt_text(plot, title)), notes


def _bars(axes: "Axes", plot: Plot) -> list[Any]:
    """Draw the bars. They are horizontal if the labels would not fit under vertical ones."""
    labels, count = _labels(plot), len(plot.series)
    upright = len(labels) * (max(map(_width, labels)) + 1) <= _ROW_OF_LABELS
    thickness, marks = 0.76 / count, []
    for index, points in enumerate(plot.series.values()):
        at = [plot.places.index(place) + (index - (count - 1) / 2) * thickness for place, _ in points]
        values = [value for _, value in points]
        marks.append(bars := axes.bar(at, values, thickness) if upright else axes.barh(at, values, thickness))
        texts = [_figure(value) for value in values]
        if len(labels) * count * (max(map(len, texts)) if upright else 1) <= _ROW_OF_LABELS:
            axes.bar_label(bars, texts, padding=3, size=9.5)
    names, numbers = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    names.set_ticks(range(len(labels)), [_fitted(label, 36) for label in labels])
    names.set_label_text(_fitted(plot.across, 45))
    _scale(numbers, plot.measure)
    axes.margins(*((0.04, 0.14) if upright else (0.18, 0.04)))
    if not upright:
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.figure.set_figheight(min(max(4.8, 1.6 + len(labels) * (0.14 + 0.13 * count)), 14))  # type: ignore[union-attr]
    return marks


def _points(axes: "Axes", plot: Plot) -> list[Any]:
    from matplotlib import dates, ticker

    labels, marks = _labels(plot), []
    order = {label: index for index, label in enumerate(labels)}
    for points in plot.series.values():
        at, values = zip(*sorted((order.get(place, place), value) for place, value in points), strict=True)
        if plot.kind == "line":
            marks += axes.plot(at, values, "o-" if len(at) <= 40 else "-", linewidth=2, markersize=4.5)
        else:
            marks += axes.plot(at, values, "o", markersize=6 if len(at) < 300 else 2.5, alpha=0.7, markeredgewidth=0)
    if labels:
        step = -(-len(labels) // 16)
        slanted = len(labels[::step]) * (max(map(_width, labels)) + 1) > _ROW_OF_LABELS
        slant: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        axes.set_xticks(range(0, len(labels), step), [_fitted(label, 20) for label in labels[::step]], **slant)
    elif isinstance(plot.places[0], date):
        locator = dates.AutoDateLocator(minticks=3, maxticks=9)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    else:
        whole = all(place.is_integer() for place in plot.places)
        years = whole and all(1000 < place < 2200 for place in plot.places)
        axes.xaxis.set_major_locator(ticker.MaxNLocator(8, integer=whole, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:.0f}" if years else _tick(value))
    axes.set_xlabel(_fitted(plot.across, 70))
    _scale(axes.yaxis, plot.measure)
    return marks


def _scale(axis: Any, label: str) -> None:
    axis.set_label_text(_fitted(label, 45))
    axis.get_major_locator().set_params(nbins=6)
    axis.set_major_formatter(lambda value, _: _tick(value))
    axis.grid(True)


def _alt_text(plot: Plot, title: str) -> str:
    def named(place: object) -> str:
        return shorten(
            format_value(round(place, 3) if isinstance(place, float) else place).removesuffix(" 00:00:00"), 40
        )

    def summary(points: list[tuple[Any, float]]) -> str:
        if len(points) * len(plot.series) <= 12:
            return ", ".join(f"{named(place)}: {_figure(value)}" for place, value in points)
        low, high = (pick(points, key=lambda point: point[1]) for pick in (min, max))
        ends = f"lowest {_figure(low[1])} at {named(low[0])}, highest {_figure(high[1])} at {named(high[0])}"
        return f"{counted(len(points), 'value')}, {ends}"

    series = " ".join(f"{name} by {plot.across}: {summary(points)}." for name, points in plot.series.items())
    return shorten(f"{plot.kind.title()} chart: {title.rstrip('.')}. {series}", 1000)  # Slack's limit


def _labels(plot: Plot) -> list[str]:
    return [place for place in plot.places if isinstance(place, str)]


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value.is_integer() else f"{value:,.2f}" if abs(value) >= 1 else f"{value:.3g}"


def _tick(value: float) -> str:
    size, sign = next(((size, sign) for size, sign in ((1e9, "bn"), (1e6, "M")) if abs(value) >= size), (1, ""))
    return f"{round(value / size, 10) + 0:,.10g}{sign}"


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
