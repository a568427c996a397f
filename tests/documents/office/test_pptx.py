"""PowerPoint's Open XML, and the charts and diagrams that it shares with Word."""

import datetime

import pptx
import pytest
from pptx.chart.data import CategoryChartData, XyChartData
from pptx.enum.chart import XL_CHART_TYPE

from agent_core.documents.readers import parse
from tests.documents.office.builders import docx_of, paragraph, pptx_of, root, saved, text_of, unzipped, zipped
from tests.documents.office.test_docx import drawing


def shape(*paragraphs, properties=""):
    body = "".join(f"<a:p>{each}</a:p>" for each in paragraphs)
    return f"<p:sp><p:nvSpPr><p:cNvPr {properties}/></p:nvSpPr><p:txBody>{body}</p:txBody></p:sp>"


def run(text, properties=""):
    return f"<a:r><a:rPr {properties}/><a:t>{text}</a:t></a:r>"


def frame(content):
    return f"<p:graphicFrame><a:graphic><a:graphicData>{content}</a:graphicData></a:graphic></p:graphicFrame>"


def blank_slide():
    deck = pptx.Presentation()
    return deck, deck.slides.add_slide(deck.slide_layouts[6])


def test_python_pptx_keeps_its_inherited_bullets_links_and_merges():
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.shapes.title.text, slide.placeholders[1].text = "Kit", "Tent\nPegs"
    second = slide.placeholders[1].text_frame.paragraphs[1]
    second.level, second.runs[0].hyperlink.address = 1, "https://example.org/pegs"
    grid = slide.shapes.add_table(2, 2, 0, 0, 99, 99).table
    grid.cell(0, 0).merge(grid.cell(1, 0))
    grid.cell(0, 0).text, grid.cell(0, 1).text, grid.cell(1, 1).text = "North", "May", "June"
    assert text_of(saved(deck)) == "Kit\n• Tent\n  • Pegs <https://example.org/pegs>\nNorth | May\nNorth | June"


def test_steps_are_counted_at_each_depth_and_start_again_after_plain_text():
    def step(depth, scheme):
        return f'<a:pPr lvl="{depth}"><a:buAutoNum type="{scheme}"/></a:pPr>{run("x")}'

    top, inner = step(0, "arabicPeriod"), step(1, "alphaLcParenBoth")
    assert text_of(pptx_of(shape(top, inner, inner, "", top, inner, run("Then"), top))).split("\n") == [
        *("1. x", "  (a) x", "  (b) x", "2. x", "  (a) x", "Then", "1. x")
    ]


@pytest.mark.parametrize(
    ("shapes", "reading"),
    [
        (shape(run("10") + run("6", 'baseline="30%"') + run(" or", 'strike="dblStrike"')), "10^6 [crossed out: or]"),
        (shape(run("Draft price"), properties='hidden="1"'), "[hidden: Draft price]"),
        (shape('<a:r><a:rPr><a:sym typeface="Wingdings"/></a:rPr><a:t>\uf0fc Done</a:t></a:r>'), "✓ Done"),
        ("<p:pic><p:nvPicPr><p:cNvPr/></p:nvPicPr></p:pic>" * 9, "[image: not read]"),
        ("<p:pic><p:nvPicPr><p:nvPr><a:videoFile/></p:nvPr></p:nvPicPr></p:pic>", "[video: not read]"),
        (frame('<p:oleObj progId="Excel.Sheet.12"/>'), "[embedded spreadsheet: not read]"),
        (
            '<mc:AlternateContent><mc:Choice Requires="a14">'
            + shape("<x:m><m:oMath><m:rad><m:e><m:r><m:t>2</m:t></m:r></m:e></m:rad></m:oMath></x:m>")
            + f"</mc:Choice><mc:Fallback>{shape(run('picture'))}</mc:Fallback></mc:AlternateContent>",
            "√2",
        ),
    ],
    ids=range(7),
)
def test_what_a_shape_shows_or_means_is_written_out(shapes, reading):
    assert text_of(pptx_of(shapes)) == reading


def test_a_comment_and_its_reply_follow_their_slide():
    ask, answer = (f"<x:txBody><a:p>{run(text)}</a:p></x:txBody>" for text in ("Why?", "Cost."))
    thread = f'<x:cm authorId="a"><x:replyLst><x:reply authorId="b">{answer}</x:reply></x:replyLst>{ask}</x:cm>'
    authors = '<x:author id="a" name="Ann"/><x:author id="b" name="Bo"/>'
    data = pptx_of(shape(run("Close it")), authors, comments=root("x:cmLst", thread))
    assert text_of(data) == "Close it\n[comment by Ann: Why?]\n[comment by Bo: Cost.]"


def test_a_missing_slide_leaves_a_marker_and_the_others_keep_their_numbers():
    deck, _ = blank_slide()
    deck.slides.add_slide(deck.slide_layouts[5]).shapes.title.text = "End"
    parts = unzipped(saved(deck))
    del parts["ppt/slides/slide1.xml"]
    found = [(each.place, each.text) for each in parse("a", zipped(parts)).passages]
    assert found == [("slide 1", "[slide: not read]"), ("slide 2", "End")]


@pytest.mark.parametrize("host", ["pptx", "docx"])
def test_smartart_is_read_in_its_order_with_its_levels(host):
    names = {"c": "Clerk", "b": "Deputy", "a": "Head", "d": "Auditor"}
    points = "".join(f'<dgm:pt modelId="{id}"><dgm:t><a:p>{run(n)}</a:p></dgm:t></dgm:pt>' for id, n in names.items())
    points += '<dgm:pt modelId="top" type="doc"/><dgm:pt modelId="look" type="pres"/>'
    links = "".join(
        f'<dgm:cxn srcId="{above}" destId="{below}" srcOrd="{order}"/>'
        for above, below, order in [("top", "d", 1), ("top", "a", 0), ("b", "c", 0), ("a", "b", 0), ("c", "a", 0)]
    )
    model = root("dgm:dataModel", f"<dgm:ptLst>{points}</dgm:ptLst><dgm:cxnLst>{links}</dgm:cxnLst>")
    content = '<dgm:relIds r:dm="data"/>'
    data = pptx_of(frame(content), data=model) if host == "pptx" else docx_of(paragraph(drawing(content)), data=model)
    assert text_of(data) == "Diagram:\n• Head\n  • Deputy\n    • Clerk\n• Auditor"


def test_a_charts_dates_percentages_and_axes_stay_what_they_are():
    deck, slide = blank_slide()
    figures = CategoryChartData(number_format="0.0%")
    figures.categories = [datetime.date(2024, 3, 1), datetime.date(2024, 4, 1)]
    figures.add_series("Churn", [0.004, None])
    figures.add_series("Growth", [0.02, 0.031])
    slide.shapes.add_chart(
        XL_CHART_TYPE.LINE, 0, 0, 9, 9, figures
    ).chart.value_axis.axis_title.text_frame.text = "Share"
    assert (
        text_of(saved(deck)) == "Chart (axes: Share) | Churn | Growth\n2024-03-01 | 0.4% | 2.0%\n2024-04-01 |  | 3.1%"
    )


def test_a_chart_in_word_keeps_its_grouped_categories_or_its_points():
    grouped, points = CategoryChartData(), XyChartData()
    for year in ("2023", "2024"):
        category = grouped.add_category(year)
        category.add_sub_category("H1")
        category.add_sub_category("H2")
    grouped.add_series("Sold", [1, 2, 3, 4])
    points.add_series("Load").add_data_point(1.5, 7)
    readings = [
        text_of(docx_of(paragraph(drawing('<c:chart r:id="chart"/>')), chart=figures.xml_bytes(kind)))
        for figures, kind in [(grouped, XL_CHART_TYPE.BAR_STACKED), (points, XL_CHART_TYPE.XY_SCATTER)]
    ]
    assert readings == ["Chart | Sold\n2023 H1 | 1\n2023 H2 | 2\n2024 H1 | 3\n2024 H2 | 4", "Chart | Load\n1.5 | 7"]
