"""What a PDF says by its layout. The files in samples/pdf are named after the programs that wrote them."""

import datetime
import io
import random
import re
from collections import Counter
from pathlib import Path

import matplotlib.figure
import pypdf
import pytest

from agent_core.documents.readers import Unreadable, markers, ocr, parse
from tests.documents.pdfs import WHOLE_PAGE, pdf_with, rule, table, text

SAMPLES = Path(__file__).with_name("samples")
ROTA = [["Task", "Monday", "Friday"], ["Boiler", "", "Crew B"], ["Windows", "Crew A", ""]]
ROTA_READ = "Task | Monday | Friday\nBoiler |  | Crew B\nWindows | Crew A |"
NOTICE = ["لا يجوز الإلغاء خلال الأسبوع", "السعر 250 ريال (مع الضريبة) في Excel فقط.", "אין לבטל תוך 14 ימים, תודה."]
SCAN = "[scanned page: not read]"
DRAWING = "[chart or drawing: not read]"
PROSE = "".join(text(60, 700 - 14 * at, f"The fee of month {at} is due on its first working day.") for at in range(5))


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)


def sample(name):
    return parse(name, (SAMPLES / name).read_bytes())


def read(*pages, **options):
    return parse("a.pdf", pdf_with(*pages, **options))


def edited(data, edit):
    edit(writer := pypdf.PdfWriter(clone_from=io.BytesIO(data)))
    writer.write(file := io.BytesIO())
    return parse("a.pdf", file.getvalue())


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("rota-table.pdf", "Task | Monday | Tuesday | Wednesday | Thursday\nBoiler check |  |  | Crew B |\n"),
        ("pdf/writer-tables.pdf", "lines.\nTask | Monday | Tuesday | Wednesday\nBoiler check |  |  | Crew B\n"),
        ("pdf/writer-tables.pdf", "Officer | Spain | 55 | 90\nOfficer on a long posting abroad | Chile |  | 80\n"),
        ("pdf/calc-table.pdf", "Item | Bought | Sold | Left\nDesks | 1200 |  | 1200\nLamps |  | 7 | 35\n"),
        ("pdf/typst-tables.pdf", "High\nSingle | 40 |  | 65\nDouble with a view |  | 80 | 1,110\n"),
        ("pdf/typst-tables.pdf", "Stock\nValve | Shuts off the water in the cellar |\nFuse |  | 12"),
        ("pdf/typst-right-to-left.pdf", "الصنف | السعر | العدد\nقلم |  | 12\nدفتر | 30"),
    ],
)
def test_a_tables_values_keep_their_columns(name, rows):
    assert rows in sample(name).text


@pytest.mark.parametrize("is_ruled", [True, False])
@pytest.mark.parametrize("turn", ["", "0 1 -1 0 842 0 cm ", "-1 0 0 -1 595 842 cm "])
def test_a_table_is_read_whichever_way_the_page_is_turned(turn, is_ruled):
    assert read(turn + table(ROTA, top=500, is_ruled=is_ruled)).text == ROTA_READ


def test_borders_that_are_drawn_cell_by_cell_as_word_does_make_a_table():
    rows = [["Task", "Who"], ["Clean the", "Crew A"], ["Roof gutters", "And B"]]
    across = [f"{x + 0.5} {y} 99.5 0.5 re f " for x in (60, 160) for y in (700, 680, 640)]
    upright = [f"{x} {y + 0.5} 0.5 {height} re f " for x in (60, 160, 260) for y, height in ((680, 19.5), (640, 39.5))]
    found = read(table(rows, is_ruled=False) + "".join(across + upright))
    assert found.text == "Task | Who\nClean the Roof gutters | Crew A And B"


def test_rules_between_columns_alone_do_not_join_the_rows():
    rows = [["Day", "Out", "In"], ["1 May", "12.50", ""], ["2 May", "", "900.00"], ["3 May", "7.00", ""]]
    rules = [rule(x, 700, x, 620) for x in (60, 160, 260, 360)] + [rule(60, y, 360, y) for y in (700, 680, 620)]
    found = read(table(rows, is_ruled=False) + "".join(rules))
    assert found.text == "Day | Out | In\n1 May | 12.50 |\n2 May |  | 900.00\n3 May | 7.00 |"


def test_cells_that_are_centred_between_two_rows_do_not_join_them():
    cells = [(64, 686, "Site"), (164, 686, "Day"), (264, 686, "Crew"), (64, 659, "Mill")]
    cells += [(164, 664, "Monday"), (264, 659, "Blue"), (164, 654, "Friday")]
    rules = [rule(x, 700, x, 650) for x in (60, 160, 260, 360)] + [rule(60, y, 360, y) for y in (700, 675, 650)]
    found = read("".join([*(text(*cell, size=9) for cell in cells), *rules, rule(160, 662, 260, 662)]))
    assert found.text == "Site | Day | Crew\nMill | Monday | Blue\nMill | Friday | Blue"


def test_narrow_columns_of_single_words_keep_their_rows_without_rules_between_them():
    rows = [["Tag", "Type"], ["xx1", "whole"], ["000", "object"], ["010", "real"]]
    rules = [rule(x, 700, x, 620) for x in (60, 95, 130)] + [rule(60, y, 130, y) for y in (700, 680, 620)]
    assert read(table(rows, is_ruled=False, width=35) + "".join(rules)).text == "\n".join(map(" | ".join, rows))


def test_lone_figures_above_one_another_do_not_become_one_number():
    assert read("".join(text(60, 700 - 30 * at, str(at)) for at in range(1, 4))).text == "1\n2\n3"


def test_a_hyphen_at_the_end_of_a_line_stays_before_a_figure():
    found = read(text(60, 700, "Use the stan-") + text(60, 686, "dard form B-") + text(60, 672, "12 today."))
    assert found.text == "Use the standard form B-12 today."


def test_columns_of_prose_that_are_written_right_across_the_page_are_read_one_after_the_other():
    left, right = ([f"and the {who} pays in week {at}. Then" for at in range(5)] for who in ("tenant", "owner"))
    assert read(table([*zip(left, right, strict=True)], is_ruled=False, width=250)).text.splitlines() == left + right


@pytest.mark.parametrize("kind", ["plot", "bar", "barh", "pie"])
def test_a_chart_that_is_drawn_with_lines_leaves_a_marker(kind):
    figure = matplotlib.figure.Figure((8, 11))
    axes = figure.add_axes((0.2, 0.5, 0.5, 0.25), title="Visitors")
    getattr(axes, kind)(*([] if kind == "pie" else [["May", "June", "July"]]), [3, 8, 4])
    figure.savefig(file := io.BytesIO(), format="pdf")
    assert parse("a.pdf", file.getvalue()).text.splitlines().count(DRAWING) == 1


@pytest.mark.parametrize("style", [{}, {"marker": "s"}, {"marker": "x"}, {"s": 2}])
def test_a_scatter_plot_leaves_a_marker(style):
    rng, figure = random.Random(1), matplotlib.figure.Figure((8, 11))
    figure.add_axes((0.2, 0.5, 0.5, 0.25)).scatter(*([rng.random() for _ in range(30)] for _ in "xy"), **style)
    figure.savefig(file := io.BytesIO(), format="pdf")
    assert parse("a.pdf", file.getvalue()).text.splitlines().count(DRAWING) == 1


def test_check_boxes_in_rows_and_a_dotted_frame_are_no_scatter_plot():
    boxes = "".join(f"{100 + 30 * x} {200 + 20 * y} 8 8 re S " for x in range(12) for y in range(12))
    dots = [(100 + 4 * at, y) for at in range(60) for y in (200, 440)]
    frame = "".join(f"{x} {y} 1 1 re f {y - 100} {x + 100} 1 1 re f " for x, y in dots)
    assert DRAWING not in read(boxes + PROSE, frame + PROSE).text


def test_underscores_and_the_bars_of_fractions_are_no_scatter_plot():
    dashes = "".join(f"{100 + 37 * at % 300} {200 + 20 * at} 5 0.4 re f " for at in range(20))
    assert DRAWING not in read(dashes + PROSE).text


def test_highlights_and_a_rounded_frame_are_no_drawing_and_an_ornament_on_every_page_is_marked_once():
    highlights = "".join(f"60 {697 - 14 * at} {200 + 10 * at} 13 re f " for at in range(5))
    frame = "50 620 m 340 620 l 346 620 350 624 350 630 c 350 720 l 50 720 l h S "
    assert "not read" not in read(highlights + frame + PROSE).text
    assert read(*["300 200 m 595 200 l 595 500 l b " + PROSE] * 3).text.count(DRAWING) == 1


def test_a_header_at_the_left_of_a_column_stays_over_figures_at_its_right():
    rows = [(700, 160, "Item", "Cost"), (686, 230, "Tea", "2"), (672, 230, "Cake", "3")]
    assert read("".join(text(60, y, a) + text(x, y, b) for y, x, a, b in rows)).text == "Item | Cost\nTea | 2\nCake | 3"


def test_a_cell_of_two_lines_stays_in_its_row_without_rules():
    row = text(64, 626, "Roof and") + text(64, 613, "gutters") + text(264, 626, "Crew C")
    assert read(table(ROTA, is_ruled=False) + row).text == f"{ROTA_READ}\nRoof and gutters |  | Crew C"


def test_each_passage_of_a_long_table_has_its_header():
    found = read(table([ROTA[0], *([f"Task number {n}", "Crew number 1", "Crew number 2"] for n in range(30))]))
    assert len(found.passages) == 2 and {each.anchor for each in found.passages} == {"page=1"}
    assert all(each.text.startswith("Task | Monday | Friday\n") for each in found.passages)


def test_a_frame_with_a_few_rules_is_not_taken_for_the_table(shared_data):
    found = parse("a.pdf", (shared_data / "documents/REPAIR-2022-INV-001_multipage.pdf").read_bytes())
    assert "Claim # | SF-1008 | Make | Jeep\n" in found.text and "| 2 | 150 | 300\n" in found.text


def test_clauses_lists_and_columns_of_prose_are_not_tables():
    items = [("1.", "Fees"), ("1.1", "Pay monthly."), ("(a)", "By transfer."), ("•", "Or in cash.")]
    assert read(table(items, is_ruled=False, width=40)).text == "\n".join(map(" ".join, items))
    columns = [each.text for each in sample("pdf/typst-tables.pdf").passages if each.place == "page 2"]
    assert (
        "|" not in "".join(columns)
        and "amet, consectetur\nadipiscing elit, sed do eiusmod tempor incididunt" in columns[0]
    )


@pytest.mark.parametrize("seed", range(40))
def test_no_word_is_lost_whatever_the_layout(seed):
    rng, words = random.Random(seed), (f"w{n}x" for n in range(1000))
    parts = [rule(x, y, x + rng.choice([0, 200]), y + rng.choice([0, 90])) for x in (60, 160, 260) for y in (520, 610)]
    for _ in range(rng.randint(1, 4)):
        columns = range(rng.randint(1, 5))
        rows = [[next(words) * (rng.random() < 0.8) for _ in columns] for _ in range(rng.randint(1, 6))]
        parts.append(table(rows, rng.randrange(400, 800), rng.random() < 0.5, rng.choice([50, 100])))
    parts += [text(rng.randrange(500), rng.randrange(400, 800), next(words), rng.choice([7, 11])) for _ in range(15)]
    rng.shuffle(parts)
    drawn = "".join(bytes.fromhex(each).decode() for each in re.findall("<(.*?)>", "".join(parts)))
    found = read("".join(parts)).text.translate(str.maketrans("₀₁₂₃₄₅₆₇₈₉", "0123456789"))
    assert not Counter(re.findall(r"w\d+x", drawn)) - Counter(re.findall(r"w\d+x", found))


@pytest.mark.parametrize("seed", range(20))
def test_no_cell_moves_to_another_row_or_column(seed):
    rng = random.Random(seed)
    rows = [[f"Head {column}" for column in range(rng.randint(3, 5))]]
    for row in range(rng.randint(2, 12)):
        kept = {0, rng.randrange(1, len(rows[0]))}
        rows.append([f"R{row} c{at}" * (at in kept or rng.random() < 0.5) for at in range(len(rows[0]))])
    found = read(table(rows, is_ruled=seed % 2))
    assert found.text.splitlines() == [" | ".join(row).rstrip(" |") + " |" * (not row[-1]) for row in rows]


def test_a_forms_answers_stand_beside_their_labels():
    assert "First day: | 9 August\nWorking days: | 13\nStand-in: | Stores team" in sample("filled-form.pdf").text
    assert sample("pdf/reportlab-form.pdf").text.splitlines()[1:] == [
        "Street: 12 Mill Lane Town: Ashby",  # labels above their fields
        "Size: Large",  # which is stored as "L"
        "Gift wrap ☒",
        "☐ Card ☒ Cash",
        "Phone: [not filled in]",
        "[Reference: K-77]",  # which has no label on the page
    ]


def test_a_form_that_another_program_filled_in_gives_the_new_answers():
    def fill(writer):
        writer.update_page_form_field_values(writer.pages[0], {"t": "Åre", "g": "/Off", "p": "/card", "z": "S"})

    found = edited((SAMPLES / "pdf/reportlab-form.pdf").read_bytes(), fill)
    assert "Town: Åre\nSize: Small\nGift wrap ☐\n☒ Card ☐ Cash" in found.text


def test_fields_that_lost_their_form_in_a_merge_are_read():
    fields = [
        {"Subtype": "/Widget", "FT": "/Tx", "V": "Zoë", "Rect": [110, 695, 200, 712]},
        {"Subtype": "/Widget", "FT": "/Btn", "AS": "/Yes", "Rect": [60, 658, 72, 670]},
        {"Subtype": "/Widget", "FT": "/Tx", "V": "unseen", "F": 2, "Rect": [210, 695, 300, 712]},
    ]
    assert read(text(60, 700, "Name:") + text(78, 660, "Parking"), annotations=fields).text == "Name: Zoë\n☒ Parking"


def test_answers_that_were_typed_over_a_form_or_flattened_into_it_stand_beside_their_labels():
    labels = text(60, 700, "Name:") + text(60, 670, "Room: ____________")
    assert read(labels + text(110, 701, "Ann") + text(110, 672, "4B")).text == "Name: Ann\nRoom: ____________ 4B"
    typed = {"Subtype": "/FreeText", "Contents": "Ann", "Rect": [110, 695, 200, 712]}
    assert read(labels, annotations=[typed]).text.startswith("Name: Ann\n")


def test_a_column_of_prose_is_not_taken_for_the_answer_to_a_label():
    found = read(text(10, 686, "Terms:") + text(10, 600, "None") + PROSE)
    assert found.text.startswith("Terms:\nNone\nThe fee of month 0")


def test_arabic_and_hebrew_are_in_the_order_in_which_they_are_read():
    assert sample("arabic-notice.pdf").text == NOTICE[0]
    assert sample("pdf/typst-right-to-left.pdf").text.splitlines()[:3] == NOTICE
    assert sample("pdf/writer-right-to-left.pdf").text.splitlines() == [*NOTICE, "The sign says שלום עולם at the door."]


@pytest.mark.parametrize(
    ("glyphs", "expected"),
    [
        (["ﻻ", " ", "ب"], "لا ب"),  # a presentation form
        (["في", " ", "لأ", "ن"], "في لأن"),  # a ligature of other letters
        (["ا", "ل", "آ", "ن"], "الآن"),  # no ligature
        (["ب", " ", *"tfoS weN", " ", "ب", "ب", "ب", " ", *"%5.2", " ", *"ببببب"], "ب New Soft ببب 2.5% ببببب"),
    ],
)
def test_ligatures_numbers_and_latin_words_keep_their_order_in_arabic(glyphs, expected):
    codes = {glyph: chr(65 + at) for at, glyph in enumerate(dict.fromkeys(glyphs))}
    pairs = " ".join(f"<{ord(code):02x}> <{glyph.encode('utf-16-be').hex()}>" for glyph, code in codes.items())
    font = {"ToUnicode": f"begincmap {len(codes)} beginbfchar {pairs} endbfchar endcmap"}
    assert read(text(60, 700, "".join(codes[glyph] for glyph in reversed(glyphs))), font=font).text == expected


def test_raised_and_lowered_figures_stay_apart_from_their_neighbours():
    assert "holds 2^32 rows of H₂O, as of the 3rd of May." in sample("pdf/writer-tables.pdf").text
    assert "has 10^6 tiles" in sample("pdf/typst-tables.pdf").text
    risen = "BT /F 11 Tf 60 700 Td (Turnover was 740) Tj /F 7 Tf 4 Ts (1) Tj /F 11 Tf 0 Ts (, up a little.) Tj ET"
    assert read(risen).text == "Turnover was 740^1, up a little."


def test_small_capitals_and_a_drop_capital_are_not_raised():
    assert read("BT /F 11 Tf 60 700 Td (T) Tj /F 8 Tf (ERMS) Tj ET").text == "TERMS"
    assert "^" not in read(text(60, 686, "O", 30) + text(84, 700, "nce upon a time")).text


def test_text_with_a_line_through_it_is_crossed_out_and_underlined_text_is_not():
    assert "Dogs are [crossed out: not] allowed, and cats are always welcome." in sample("pdf/writer-tables.pdf").text
    assert "opens on [crossed out: 3 June] 17 June." in sample("pdf/typst-tables.pdf").text
    assert read(text(60, 700, "3060 days") + "60 703 12 0.6 re f").text == "[crossed out: 30]60 days"
    assert read(text(60, 700, "A label") + rule(20, 703, 500, 703)).text == "A label"


def test_a_rule_under_one_part_of_a_line_does_not_cross_out_what_is_level_with_the_rule():
    underlined = text(60, 700, "Pay", 24) + text(108, 707, "12 000", 8) + rule(108, 706, 133, 706)
    assert "crossed out" not in (found := read(underlined + text(140, 700, "a month", 24)).text) and "12 000" in found
    overlined = text(60, 700, "The mean is x", 20) + rule(174, 712, 184, 712)
    assert read(overlined).text == "The mean is x"


@pytest.mark.parametrize(
    ("line", "letters", "is_struck"),
    [
        ("1 G 60 703 m 80 703 l S", "0 g", False),
        ("1 g 60 703 20 0.6 re f", "0 g", False),
        ("1 0 0 RG 60 703 m 80 703 l S", "0 g", True),
        ("1 g 0 G 60 703 m 80 703 l S", "0 g", True),
        ("0 g 40 680 200 40 re f 1 G 60 703 m 80 703 l S", "1 g", True),
    ],
)
def test_a_white_line_crosses_out_only_white_text(line, letters, is_struck):
    found = read(f"{line} {letters} " + text(60, 700, "Pay today")).text
    assert found == ("[crossed out: Pay] today" if is_struck else "Pay today")


def test_a_broad_stroke_is_a_highlight_and_no_strike():
    assert read("1 1 0 RG 12 w " + rule(60, 703, 110, 703) + text(60, 700, "Pay today")).text == "Pay today"


def test_a_reviewers_strikes_and_comments_and_the_addresses_of_links_are_read():
    annotations = [
        {"Subtype": "/StrikeOut", "Rect": [0, 0, 1, 1], "QuadPoints": [107, 710, 124, 710, 107, 697, 124, 697]},
        {"Subtype": "/Text", "Contents": "Ask\rBo", "Rect": [400, 695, 420, 715]},
        {"Subtype": "/Link", "Rect": [59, 676, 84, 692], "A": {"S": "/URI", "URI": "https://example.org/pets"}},
        {"Subtype": "/Ink", "Rect": [60, 600, 200, 640]},
    ]
    assert read(
        text(60, 700, "Dogs are not allowed.") + text(60, 680, "Here it is."), annotations=annotations
    ).text == (
        "Dogs are [crossed out: not] allowed. [comment: Ask Bo]\n"
        "Here <https://example.org/pets> it is. [handwriting: not read]"
    )


def test_a_sizeable_image_leaves_a_marker_at_its_place_and_a_logo_none():
    images = "q 300 0 0 200 60 400 cm /Picture Do Q q 40 0 0 40 500 780 cm /Picture Do Q "
    found = read(images + PROSE + text(60, 380, "Figure 1"))
    assert found.text.endswith("day.\n[image: not read]\nFigure 1") and found.text.count("not read") == 1
    assert not found.notes


def test_a_background_that_every_page_has_is_marked_once():
    found = read(*[WHOLE_PAGE + PROSE] * 3)
    assert found.text.count("not read") == 1 and markers.OCR not in found.text and not found.notes


def test_a_scanned_page_is_marked_and_the_note_names_the_extra():
    found = sample("scan-with-page-number.pdf")
    assert [each.text for each in found.passages if each.place == "page 2"] == [SCAN, "Page 2 of 2"]
    [note] = found.notes
    assert "scan of page 2 was not read" in note and "pip install 'footnote-bot[ocr]'" in note


@pytest.mark.parametrize(
    "page",
    [
        WHOLE_PAGE + text(300, 500, "RECEIVED 4 May"),
        "".join(f"q 595 0 0 21 0 {21 * strip} cm /Picture Do Q " for strip in range(40)),
        "q 150 0 0 300 60 400 cm /Picture Do Q",
        "60 700 m " + "70 720 80 720 90 700 c " * 200 + "f",
    ],
    ids=["stamped", "in strips", "a receipt", "letters as outlines"],
)
def test_other_pages_that_show_only_a_picture_count_as_scans(page):
    found = read(PROSE, page)
    assert (found.passages[1].text, found.passages[1].place) == (SCAN, "page 2") and "page 2" in found.notes[0]


def test_a_scan_that_matplotlib_saved_is_refused_with_the_name_of_the_extra():
    figure = matplotlib.figure.Figure((2, 2))
    figure.add_axes((0, 0, 1, 1), xticks=[], yticks=[]).imshow([[0, 1], [1, 0]])
    figure.savefig(file := io.BytesIO(), format="pdf")
    with pytest.raises(Unreadable, match=r"The PDF is a scan\..*footnote-bot\[ocr\]"):
        parse("a.pdf", file.getvalue())


def test_text_whose_font_does_not_name_its_letters_counts_as_a_scan():
    font = {"ToUnicode": "begincmap 1 beginbfrange <20> <7e> <e020> endbfrange endcmap"}
    with pytest.raises(Unreadable, match="is a scan"):
        read(PROSE, font=font)


@pytest.mark.parametrize("page", [WHOLE_PAGE + text(60, 500, "Pay 40", mode=3), text(60, 500, "Pay 40") + WHOLE_PAGE])
def test_a_scanners_own_text_layer_is_used_and_marked_as_ocr(page):
    found = read(page)
    assert found.text == f"{markers.OCR}\nPay 40" and not found.notes


def test_files_inside_a_pdf_get_a_note():
    found = edited(pdf_with(PROSE), lambda writer: writer.add_attachment("invoice.xml", b"<a/>"))
    assert found.notes == ("The files that are attached to it were not read.",)


def test_a_pdf_gives_its_date():
    assert sample("pdf/typst-tables.pdf").date == datetime.date(2025, 3, 4)
    assert edited(pdf_with(PROSE), lambda writer: writer.add_metadata({"/ModDate": "D:20251399"})).date is None


def test_half_of_a_pdf_gets_one_sentence():
    with pytest.raises(Unreadable, match=r"^The PDF is damaged, so it cannot be read\.$"):
        parse("a.pdf", (SAMPLES / "pdf/writer-tables.pdf").read_bytes()[:5000])
