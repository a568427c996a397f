"""Drawing code that the price chart and the forecast chart share."""

import io
from typing import TYPE_CHECKING

from agent_core.conversation import Picture
from agent_core.offload import threaded
from agent_core.text.passages import shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_INK, MUTED, GRID = "#1f2933", "#66727f", "#e6e9ed"
on_drawing_thread = threaded(1)  # all charts share one thread, because matplotlib is not thread-safe


def new_figure(title: str, subtitle: str, credit: str) -> "Figure":
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 4.5), dpi=150, facecolor="white")
    figure.subplots_adjust(left=0.04, right=0.96, top=0.82, bottom=0.17)
    figure.text(0.04, 0.915, shorten(title, 55), size=16, weight="bold", color=_INK, parse_math=False)
    figure.text(0.04, 0.855, subtitle, size=11.5, color=MUTED, parse_math=False)
    figure.text(0.96, 0.025, credit, size=8, color=MUTED, ha="right")
    return figure


def label_point(
    axes: "Axes", text: str, at: tuple[float, float], shift: tuple[int, int], colour: str, align: str = "center"
) -> None:
    axes.annotate(text, at, shift, textcoords="offset points", ha=align, color=colour, size=12, weight="bold")


def style_axes(axes: "Axes") -> None:
    for side, spine in axes.spines.items():
        spine.set(visible=side == "bottom", color=GRID)
    axes.tick_params(length=0, pad=6, labelsize=11, labelcolor=MUTED)
    axes.set_axisbelow(True)


def to_picture(figure: "Figure", name: str, alt: str) -> Picture:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return Picture(name, png.getvalue(), alt)
