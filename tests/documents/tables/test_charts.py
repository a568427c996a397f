"""Charts of query results: their series, alt text and fonts."""

import io

import pytest
from PIL import Image

from agent_core.documents.tables import TableError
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


def test_there_are_fonts_for_the_main_scripts_and_a_lack_is_known():
    assert fonts_for("Zoë Київ Αθήνα القاهرة חיפה 北京 とうきょう 서울") == (["DejaVu Sans", "Noto Sans CJK JP"], "")
    assert fonts_for("a\U00018b00")[1] == "\U00018b00"
