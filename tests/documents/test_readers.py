"""Reading files of each type into passages that are labelled with their place."""

import io
import json
import random
import re
import zipfile
from functools import partial

import docx
import pptx
import pypdf
import pytest
from docx.oxml import parse_xml
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from agent_core.documents import readers
from agent_core.documents.readers import Unreadable, file_types, parse, read
from agent_core.documents.readers.excerpts import Room, in_order, search
from agent_core.documents.readers.images import LARGEST, LONGEST_SIDE, fit_for_model
from tests.documents.compound_files import compound_file
from tests.text.test_text import pdf

FACTS = [
    ("word_sample.docx", "Berries | Blueberry, Strawberry, Cranberry | 150", "Let’s swim! > Let’s eat"),
    ("textbox.docx", "within 48 hours", ""),
    ("docx_checkboxes.docx", "☐ Tea ☒ Coffee", "Table with options"),
    ("handbook-1p.docx", "under 28 U.S.C. § 586", "A. PURPOSE"),
    ("powerpoint_sample.pptx", "Some notes on the second slide.", "slide 2"),
    ("pptx_chart.pptx", "2021 | 150 | 110", "slide 1"),
    ("group-shapes-nested.pptx", "A I J B D H C E F G", "slide 1"),
    ("deaths.xlsx", "Date of death Vera Rubin | scientist | 88 | True | 1928-07-23", "sheet other, rows 6-19"),
    ("deaths.xls", "Date of death Vera Rubin | scientist | 88 | True | 1928-07-23", "sheet other, rows 6-19"),
    ("xlsx_05_table_with_title.xlsx", "2022 | 170", "sheet Duck Observations, rows 5-10"),
    ("multi_page.pdf", "was popular among legal professionals", "page 2"),
    ("REPAIR-2022-INV-001_multipage.pdf", "Subtotal | | | | 100,629", "page 2"),
]


def places(document, words):
    return [each.place for each in document.passages for _ in range(" ".join(each.text.split()).count(words))]


def saved(document, *form):
    document.save(file := io.BytesIO(), *form)
    return file.getvalue()


def zipped(parts):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as package:
        for name, text in parts.items():
            package.writestr(name, text)
    return file.getvalue()


def paged_pdf(*texts):
    writer = pypdf.PdfWriter()
    for text in texts:
        writer.append(io.BytesIO(pdf(text)))
    writer.write(file := io.BytesIO())
    return file.getvalue()


def noise(size, form):
    return saved(Image.frombytes("RGB", size, random.Random(1).randbytes(3 * size[0] * size[1])), form)


@pytest.mark.parametrize(("name", "fact", "place"), FACTS, ids=[name for name, *_ in FACTS])
def test_a_real_documents_fact_is_found_once_with_its_place_whatever_the_file_is_called(shared_data, name, fact, place):
    assert places(parse("upload.bin", (shared_data / "documents" / name).read_bytes()), fact) == [place]


def test_word_keeps_headings_tables_and_tracked_changes():
    document = docx.Document()
    document.add_heading("Setup", 1)
    document.add_heading("Keys", 2)
    change = '<w:{0} xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"><w:r><w:t>{1}</w:t></w:r></w:{0}>'
    document.add_paragraph("Rotate ")._p.extend(
        parse_xml(change.format(*c)) for c in [("del", "yearly"), ("ins", "daily")]
    )
    for number, line in enumerate(document.add_table(120, 2).rows):
        line.cells[0].text, line.cells[1].text = (f"key {number}", f"room {number}") if number else ("Key", "Door")
    document.sections[0].footer.paragraphs[0].text = "Draft 7"
    found = parse("a", saved(document))
    assert places(found, "[proposed deletion: yearly][proposed insertion: daily]") == ["Setup > Keys"]
    assert places(found, "key 119 | room 119") == ["Setup > Keys"]
    assert found.passages[-2].text.startswith("Key | Door\n") and places(found, "Draft 7") == ["Page footer"]


def test_slides_keep_notes_groups_and_a_charts_data():
    deck, figures = pptx.Presentation(), CategoryChartData()
    figures.categories = ["May", "June"]
    figures.add_series("Sold", [3, 8])
    first, second = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    first.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    second.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 9, 9, figures)
    second.notes_slide.notes_text_frame.text = "Smile"
    found = parse("a", saved(deck))
    assert [places(found, words) for words in ("Grouped", "June | 8", "Smile")] == [["slide 1"], *[["slide 2"]] * 2]


def ods(*rows):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    body = "".join(f"<table:table-row>{''.join(map(cell.format, cells))}</table:table-row>" for cells in rows)
    sheet = f'<office:spreadsheet><table:table table:name="Q1">{body}</table:table></office:spreadsheet>'
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return zipped({"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": sheet})


def test_a_sheets_title_is_not_its_header():
    found = parse("a", ods(["Sales"], ["town", "sold"], ["Åre", "12"]))
    assert [(each.place, each.text) for each in found.passages] == [
        ("sheet Q1, row 1", "Sales"),
        ("sheet Q1, row 3", "town | sold\nÅre | 12"),
    ]


def test_a_pdf_names_its_pages_and_says_which_have_no_text():
    found = parse("a", paged_pdf("One", "", "Three"))
    assert [(each.place, each.anchor) for each in found.passages] == [("page 1", "page=1"), ("page 3", "page=3")]
    assert "no text on page 2" in found.notes[0]


def test_a_pdf_that_only_forbids_editing_is_read():
    assert parse("a.pdf", pdf("Sales rose", owner="word")).text == "Sales rose"


def test_markdown_is_cut_at_headings_but_not_at_comments_in_code():
    found = parse(
        "a.md", b"---\ntitle: Guide\n---\n# Setup\n## API *keys*\n```\n# not a heading\n```\n## End {#z}\nBye"
    )
    assert [(each.place, each.anchor) for each in found.passages[1:]] == [
        ("Setup > API keys", "api-keys"),
        ("Setup > End", "z"),
    ]
    assert found.title == "Guide" and "# not a heading" in found.passages[1].text


@pytest.mark.parametrize("menu", ["", '<div class="menu">' + '<a href="/x">Another page</a> ' * 40 + "</div>"], ids=len)
def test_html_keeps_headings_anchors_and_tables_without_menus_or_scripts(menu):
    prose = "".join(f"<p>The ferry number {n} leaves the harbour at dawn, and is back by noon.</p>" for n in range(9))
    fares = "<table><tr><th>Who</th><th>Fare</th></tr><tr><td>Child</td><td>7</td></tr></table>"
    body = f'{menu}<article><h1>Ferry</h1>{prose}<h2 id="f">Fares</h2>{fares}</article><script>go()</script>'
    found = parse("page", f"<!DOCTYPE html><title>Boats</title><body>{body}".encode())
    assert (found.title, found.passages[-1].anchor, places(found, "Child | 7")) == ("Boats", "f", ["Ferry > Fares"])
    assert "go()" not in found.text and "Another page" not in found.text


def test_a_notebook_gives_its_cells_and_outputs_with_a_marker_for_each_picture():
    outputs = [{"data": {"text/plain": ["42"], "image/png": "AAAA"}}]
    page = {"data": {"text/plain": "<IPython.core.display.HTML object>", "text/html": ["<p>2<sup>5</sup></p>"]}}
    cells = [
        {"cell_type": "markdown", "source": ["# Sums\n", "~~Old~~ ![Plot](attachment:a.png)"]},
        {"source": ["6 * ", "7"], "outputs": outputs},
        {"cell_type": "code", "source": "~~a~~", "outputs": [page]},
    ]
    found = parse("a", json.dumps({"cells": cells, "nbformat": 4}).encode())
    assert [(each.place, each.text) for each in found.passages] == [
        ("cell 1", '# Sums\n[crossed out: Old] [image "Plot": not read]'),
        ("cell 2", "6 * 7\nOutput:\n42\n[image: not read]"),
        ("cell 3", "~~a~~\nOutput:\n2^5"),
    ]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("gbk", "城市,产品,数量\n北京,笔记本电脑,12\n上海,无线键盘,30\n广州,显示器,7"),
        ("shift_jis", "都市,商品,数量\n東京,ノートパソコン,12\n大阪,キーボード,30\n京都,ディスプレイ,7"),
        ("cp1251", "Город;Товар;Количество\nМосква;Ноутбук;12\nКазань;Клавиатура;30\nПермь;Монитор;7"),
        ("cp1252", "Ville;Produit;Prix\nOrléans;Crème brûlée;12 €\nBesançon;Pâté de campagne;30 €\nNîmes;Café;7 €"),
        ("utf-16", "town\tsold\nÅre\t12\n東京\t30"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(encoding, text):
    found = parse("export", text.replace("\n", "\r\n").encode(encoding))
    assert found == parse("export", text.encode()) and (found.kind, found.text) == ("delimited", text)


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("Dockerfile", b"FROM python\n# build\nRUN make\n", "FROM python\n# build\nRUN make"),
        ("ci.log", b"\x1b[31mERROR\x1b[0m no disk\n", "ERROR no disk"),
        ("people.txt", b"BMI is 22", "BMI is 22"),
        ("broken.ipynb", b'{"cells": [, "nbformat"', '{"cells": [, "nbformat"'),
    ],
)
def test_any_text_is_read(name, data, text):
    assert parse(name, data).text == text


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\x7fELF\2\1\1" + bytes(200), "kind that cannot be read"),
        (b" \n", "no text"),
        (zipped({"[Content_Types].xml": "", "visio/document.xml": ""}), "kind that cannot be read"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": "<"}), "damaged"),
        (zipped({"[Content_Types].xml": "", "xl/a": "x" * 2**21}), "unpacks to more"),
        (compound_file({"EncryptedPackage": b"x", "WordDocument": b"a stub"}), "password"),
        (b"\xd0\xcf\x11\xe0" + "WordDocument\0".encode("utf-16-le"), "damaged"),
        (b"x" * (2**22 + 1), "over the limit of 4 MB"),
    ],
    ids=range(8),
)
def test_what_cannot_be_read_gets_its_cause(monkeypatch, data, cause):
    monkeypatch.setattr(file_types, "LARGEST_UNPACKED", 2**20)
    monkeypatch.setattr(file_types, "LARGEST_FILE", 2**22)
    with pytest.raises(Unreadable, match=cause):
        parse("report.docx", data)


def test_huge_markdown_is_read_by_line():
    assert parse("a.md", b"# a\n" * 600_000 + b"end").passages[-1].place.endswith("600001")


async def test_a_slow_file_is_given_up_on(monkeypatch):
    monkeypatch.setattr(readers, "SECONDS", 0.01)
    with pytest.raises(Unreadable, match="took more than"):
        await read("a.md", b"- a\n" * 200_000)


@pytest.mark.parametrize("name", ["a.log", "a.md", "a.csv"])
def test_passages_are_short_and_parts_lose_nothing(name):
    rng = random.Random(5)
    for _ in range(25):
        gaps = [" "] * 9 + [". ", "\n", "\n# ", ",", "\n\n", " " + "x" * 1500 + " "]
        text = "".join(f"W{n}{rng.choice(gaps)}" for n in range(rng.randint(1, 200)))
        document, query, room = parse(name, text.encode()), f"W{rng.randrange(200)}", Room(rng.randint(225, 1500))
        assert max(len(each.text) for each in document.passages) <= 1200
        for read_part in (partial(search, document, query, room), partial(in_order, document, room)):
            parts = [read_part()]
            while parts[-1].next:
                parts.append(read_part(start=parts[-1].next))
            shown = " ".join(each.text for part in parts for each in part.passages)
            assert set(re.findall(r"W\d+", shown)) >= set(re.findall(r"W\d+", text))


@pytest.mark.parametrize("query", ["why did ORDER 42 fail?", "line 15001", "refunds", "支払い"])
def test_all_of_a_long_log_is_searched(query):
    lines = [f"order {n + 100} was shipped to depot 1420" for n in range(20_000)]
    lines[15_000] = "order 42 failed: Refund due, 支払いエラー"
    [found] = search(parse("a.log", "\n".join(lines).encode()), query, Room(400)).passages
    first = int(re.findall(r"\d+", found.place)[0])
    assert found.text.split("\n")[15_001 - first] == lines[15_000]


@pytest.mark.parametrize(("size", "form"), [((2000, 900), "png"), ((50, 50), "bmp"), ((1700, 60), "jpeg")])
def test_an_image_is_fitted_to_what_models_take(size, form):
    data, media_type = fit_for_model(noise(size, form))
    image = Image.open(io.BytesIO(data))
    assert image.width == min(size[0], LONGEST_SIDE) and len(data) <= LARGEST
    assert media_type == image.get_format_mimetype() != "image/bmp"


def test_a_small_image_is_left_alone_and_half_of_one_is_refused():
    data = noise((60, 60), "png")
    assert fit_for_model(data) == (data, "image/png")
    with pytest.raises(Unreadable, match="damaged"):
        fit_for_model(data[:5000])
