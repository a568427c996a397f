"""Charts of query results: their series, alt text and fonts."""

import io

import pytest
from matplotlib.figure import Figure
from PIL import Image

from agent_core.documents.tables import Catalogue, TableError
from agent_core.documents.tables.chart_data import plot_of
from agent_core.documents.tables.charts import draw, fonts_for


@pytest.fixture
def files(files):
    return files.add(
        "Day,City,Sales\n2024-01-05,東京,$5\n2024-01-05,서울,$7\n2024-01-06,東京,$1200\n2024-01-06,Київ,\n"
    )


def test_a_bar_chart_says_its_values_in_its_alt_text(files):
    plot = plot_of(files.catalogue, "SELECT city, sum(sales) FROM t GROUP BY 1 ORDER BY 2 DESC", "bar")
    picture, notes = draw(plot, r"From $5 to $\frac")
    assert picture.alt == r"Bar chart: From $5 to $\frac. Total Sales ($) by City: 東京: 1,205, 서울: 7."
    assert Image.open(io.BytesIO(picture.data)).size == (1200, 720)
    assert (plot.notes, notes) == (("The chart leaves out 1 row with no value.",), [])


@pytest.mark.parametrize(
    ("kind", "sql"),
    [("line", "FROM t"), ("scatter", "SELECT rowid, sales, city FROM t WHERE rowid < 3 UNION ALL SELECT 9, 9, '서울'")],
)
def test_a_column_of_words_splits_the_series(files, kind, sql):
    plot = plot_of(files.catalogue, sql, kind)
    assert {name: points[0][1] for name, points in plot.series.items()} == {"東京": 5, "서울": 7}
    assert draw(plot, "")[0].alt.startswith(f"{kind.title()} chart: Sales ($) by")


def test_bars_that_do_not_fit_are_left_out_and_that_is_said(files):
    plot = plot_of(files.catalogue, "SELECT 'n' || range, range FROM range(100)", "bar")
    assert len(plot.places) == 40 and plot.notes == ("The chart shows only the first 40 of 100 labels.",)


@pytest.mark.parametrize(
    ("sql", "advice"),
    [
        ("SELECT city FROM t", "column of numbers"),
        ("FROM t LIMIT 0", "no rows"),
        ("SELECT city, sales FROM t", "group"),
    ],
)
def test_a_result_that_makes_no_chart_gets_advice(files, sql, advice):
    with pytest.raises(TableError, match=advice):
        plot_of(files.catalogue, sql, "bar")


YEARS = "FROM (VALUES (2021, 1200000, -800000, 0.00001), (2022, 1500000, 950000, 0.00004)) t(year, shop, web, rate)"


@pytest.fixture
def drawn(monkeypatch):
    """Draw a query's chart, and return its alt text and its axes."""
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))

    def drawn(sql, kind, **options):
        picture, _ = draw(plot_of(Catalogue([]), sql, kind, **options), "Sales")
        return picture.alt, *figures[-1].axes

    return drawn


def ticks(axis):
    low, high = sorted(axis.get_view_interval())
    return [
        label.get_text()
        for at, label in zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=True)
        if low <= at <= high
    ]


def test_bars_stack_on_either_side_of_zero_and_the_last_series_can_have_its_own_axis(drawn):
    alt, left, right = drawn(f"SELECT * {YEARS}", "stacked_bar", second_axis=True)
    bars = [(bar.get_y(), bar.get_height()) for bar in left.patches]
    assert bars == [(0, 1_200_000), (0, 1_500_000), (0, -800_000), (1_500_000, 950_000)]
    assert list(right.lines[0].get_ydata()) == [0.00001, 0.00004] and right.get_ylabel() == "rate"
    assert alt.startswith(
        "Stacked bar chart, with rate as a line on a second axis: Sales. shop by year: 2021: 1,200,000"
    )
    assert alt.endswith("rate by year: 2021: 0.00001, 2022: 0.00004.")


def test_axes_have_ordinary_numbers(drawn):
    _, left, right = drawn(f"SELECT year, shop, rate {YEARS}", "line", second_axis=True)
    assert ticks(left.xaxis) == ["2021", "2022"]
    assert ticks(left.yaxis) == ["1,200,000", "1,300,000", "1,400,000", "1,500,000"]
    assert ticks(right.yaxis) == ["0.00001", "0.00002", "0.00003", "0.00004"]


@pytest.mark.parametrize(
    ("sql", "across", "up"),
    [
        ("SELECT 2021, 3", ["2021"], ["3"]),
        ("SELECT make_date(2021 + range, 1, 1), 1990 + range FROM range(2)", ["2021", "2022"], ["1990", "1991"]),
        ("SELECT range, 100000000 + range FROM range(2)", ["0", "1"], ["100,000,000", "100,000,001"]),
    ],
)
def test_years_and_counts_have_whole_ticks(drawn, sql, across, up):
    _, axes = drawn(sql, "line")
    assert (ticks(axes.xaxis), ticks(axes.yaxis)) == (across, up)


def test_a_second_axis_needs_a_second_series():
    with pytest.raises(TableError, match="needs two series"):
        plot_of(Catalogue([]), f"SELECT year, shop {YEARS}", "line", second_axis=True)


def test_there_are_fonts_for_the_main_scripts_and_a_lack_is_known():
    assert fonts_for("Zoë Київ Αθήνα القاهرة חיפה 北京 とうきょう 서울") == (["DejaVu Sans", "Noto Sans CJK JP"], "")
    assert fonts_for("a\U00018b00")[1] == "\U00018b00"
