"""Word's Open XML, as Word, Google Docs and python-docx write it."""

import random
import re

import docx
import pytest

from agent_core.documents.readers import Unreadable, parse
from agent_core.documents.readers.office import blocks
from agent_core.documents.readers.word import read_word
from tests.documents.office.builders import (
    deleted,
    docx_of,
    inserted,
    paragraph,
    root,
    run,
    saved,
    text_of,
    unzipped,
    zipped,
)

STYLES = root(
    "w:styles",
    '<w:style w:styleId="Gone"><w:rPr><w:strike/></w:rPr></w:style>'
    '<w:style w:styleId="Child"><w:basedOn w:val="Gone"/></w:style>'
    '<w:style w:styleId="Loop"><w:basedOn w:val="Loop"/></w:style>'
    '<w:style w:styleId="Titre1"><w:name w:val="heading 1"/></w:style>',
)


def field(instruction, *result, form=""):
    def mark(step, inside=""):
        return f'<w:r><w:fldChar w:fldCharType="{step}">{inside}</w:fldChar></w:r>'

    halves = (instruction[:12], instruction[12:])
    code = "".join(f'<w:r><w:instrText xml:space="preserve">{half}</w:instrText></w:r>' for half in halves)
    return mark("begin", f"<w:ffData>{form}</w:ffData>") + code + mark("separate") + "".join(result) + mark("end")


def drawing(content, properties="", inside=""):
    graphic = f"<a:graphic><a:graphicData>{content}</a:graphicData></a:graphic>"
    return (
        f"<w:r><w:drawing><wp:inline><wp:docPr {properties}>{inside}</wp:docPr>{graphic}</wp:inline></w:drawing></w:r>"
    )


def cell(text, properties=""):
    return f"<w:tc><w:tcPr>{properties}</w:tcPr>{text if text.startswith('<') else paragraph(text)}</w:tc>"


def table(*rows):
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in rows)}</w:tbl>"


@pytest.mark.parametrize(
    ("content", "reading"),
    [
        (run("no", "<w:strike/>") + run("t so", '<w:b/><w:dstrike w:val="true"/>'), "[crossed out: not so]"),
        (run("so", '<w:strike w:val="0"/><w:vertAlign w:val="baseline"/>'), "so"),
        (run("so", '<w:rStyle w:val="Child"/>'), "[crossed out: so]"),
        (run("so", '<w:rStyle w:val="Child"/><w:strike w:val="false"/>'), "so"),
        (run("so", '<w:rStyle w:val="Loop"/><w:rPrChange><w:rPr><w:strike/></w:rPr></w:rPrChange>'), "so"),
        (run("a] b", "<w:vanish/>"), "[hidden: a) b]"),
        (run("10") + run("-3", '<w:position w:val="8"/>') + run(" in all", '<w:position w:val="8"/>'), "10^-3 in all"),
        (run("5 ") + run("m", '<w:rFonts w:ascii="Symbol"/>') + run("g"), "5 μg"),
        ('<w:r><w:sym w:font="Symbol" w:char="F0B3"/><w:sym w:font="Wingdings" w:char="F0FE"/></w:r>', "≥☒"),
        ('<w:r><w:sym w:font="Own" w:char="F041"/></w:r>', "[symbol: not read]"),
        (f"<w:r><w:ruby><w:rt>{run('とう')}</w:rt><w:rubyBase>{run('東')}</w:rubyBase></w:ruby></w:r>", "東(とう)"),
        (f"<w:moveFrom>{run('a')}</w:moveFrom><w:ins>{deleted('b')}</w:ins>", "[proposed deletion: ab]"),
        (f'<w:hyperlink r:id="link" w:anchor="b">{run("x")}{run("y")}</w:hyperlink>', "xy <https://example.org/a#b>"),
        (f'<w:hyperlink w:anchor="_Toc1">{run("Fees")}</w:hyperlink>', "Fees"),
        (f'<w:fldSimple w:instr="HYPERLINK mailto:a@b.org">{run("Ask")}</w:fldSimple>', "Ask <mailto:a@b.org>"),
        (field(r' HYPERLINK \o "Tip" "https://b.org" \l "c" \h', run("it")) + run("."), "it <https://b.org#c>."),
        (field('HYPERLINK "https://b.org"', run("p. "), field("PAGEREF x", run("4"))), "p. 4 <https://b.org>"),
        (field("FORMCHECKBOX", form='<w:checkBox><w:default w:val="0"/><w:checked/></w:checkBox>'), "☒"),
        (field("FORMCHECKBOX", form='<w:checkBox><w:default w:val="1"/><w:checked w:val="0"/></w:checkBox>'), "☐"),
        (
            field(
                "FORMDROPDOWN",
                form='<w:ddList><w:result w:val="1"/><w:listEntry w:val="No"/><w:listEntry w:val="Yes"/></w:ddList>',
            ),
            "Yes",
        ),
        (field(r"EQ \f(1,2)"), "[equation: not read]"),
        (drawing("<pic:pic/>", 'descr="A map"'), '[image "A map": not read]'),
        (run("so") + drawing("<pic:pic/>", inside='<a:extLst><x:decorative val="1"/></a:extLst>'), "so"),
        (drawing('<x:chart r:id="absent"/>'), "[chart: not read]"),
        (
            '<w:r><w:object><v:shape><v:imagedata/></v:shape><o:OLEObject ProgID="Equation.3"/></w:object></w:r>',
            "[equation: not read]",
        ),
        (
            '<w:r><w:pict><v:shape alt="Seal"><v:imagedata r:id="i"/></v:shape></w:pict></w:r>',
            '[image "Seal": not read]',
        ),
        ('<w:r><w:pict><v:shape><v:textpath string="DRAFT"/></v:shape></w:pict></w:r>', "DRAFT"),
        (
            f"<w:del>{drawing('<x:wsp><w:txbxContent>' + paragraph('Old') + '</w:txbxContent></x:wsp>')}</w:del>",
            "[proposed deletion: Old]",
        ),
    ],
    ids=range(28),
)
def test_what_a_run_shows_or_means_is_written_out(content, reading):
    assert text_of(docx_of(paragraph(content), styles=STYLES)) == reading


def test_a_strike_in_both_the_paragraphs_style_and_the_runs_is_no_strike():
    body = paragraph("out ", run("in", '<w:rStyle w:val="Gone"/>'), properties='<w:pStyle w:val="Gone"/>')
    assert text_of(docx_of(body, styles=STYLES)) == "[crossed out: out] in"


def test_python_docx_keeps_its_merges_strikes_figures_lists_and_comments():
    document = docx.Document()
    line = document.add_paragraph("2", "List Number")
    line.add_run("32").font.superscript = True
    line.add_run(" or more").font.double_strike = True
    document.add_comment(line.runs, "Sure?", author="Bo")
    document.add_paragraph("Rope", "List Bullet")
    grid = document.add_table(3, 3)
    for at, name in enumerate(["To", "Parcel", "Pallet"]):
        grid.cell(0, at).text = name
    grid.cell(1, 0).text, grid.cell(2, 0).text = "Malta", "Crete"
    grid.cell(1, 1).merge(grid.cell(2, 2)).text = "free"
    assert text_of(saved(document)).split("\n") == [
        *("1. 2^32 [crossed out: or more] [comment by Bo: Sure?]", "• Rope"),
        *("To | Parcel | Pallet", "Malta | free | free", "Crete | free | free"),
    ]


def test_a_heading_is_named_without_its_notes_and_links_which_follow_it():
    link = f'<w:hyperlink r:id="link">{run("Fees")}</w:hyperlink>'
    body = paragraph(link, '<w:r><w:footnoteReference w:id="7"/></w:r>', properties='<w:pStyle w:val="Titre1"/>')
    body += paragraph("Net", '<w:r><w:footnoteReference w:customMarkFollows="1" w:id="3"/><w:t>†</w:t></w:r>')
    notes = "".join(f'<w:footnote w:id="{id}">{paragraph(text)}</w:footnote>' for id, text in [(3, "B"), (7, "A")])
    found = parse("a", docx_of(body, styles=STYLES, footnotes=root("w:footnotes", notes)))
    assert [(each.place, each.text) for each in found.passages] == [
        ("Fees", "Fees\n<https://example.org/a> [footnote 1]\nNet [footnote †]"),
        ("Footnotes", "[footnote 1] A\n[footnote †] B"),
    ]


def test_lists_follow_their_styles_restarts_and_boxes():
    def level(at, form, pattern, more=""):
        settings = f'<w:start w:val="1"/><w:numFmt w:val="{form}"/><w:lvlText w:val="{pattern}"/>{more}'
        return f'<w:lvl w:ilvl="{at}">{settings}</w:lvl>'

    def item(id, at):
        return paragraph("x", properties=f'<w:numPr><w:ilvl w:val="{at}"/><w:numId w:val="{id}"/></w:numPr>')

    levels = level(0, "upperRoman", "%1.") + level(1, "decimal", "%1.%2", "<w:isLgl/>")
    levels += level(2, "lowerLetter", "%3)", '<w:lvlRestart w:val="0"/>') + level(3, "bullet", "☐")
    numbering = root(
        "w:numbering",
        f'<w:abstractNum w:abstractNumId="0"><w:styleLink w:val="Legal"/>{levels}</w:abstractNum>'
        '<w:abstractNum w:abstractNumId="1"><w:numStyleLink w:val="Legal"/></w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="1"/></w:num><w:num w:numId="2"><w:abstractNumId w:val="0"/>'
        '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>',
    )
    body = "".join(item(*each) for each in [(1, 0), (1, 1), (1, 2), (2, 0), (1, 1), (1, 2), (1, 3), (0, 0)])
    assert text_of(docx_of(body, numbering=numbering)).split("\n") == [
        *("I. x", "1.1 x", "    a) x", "IX. x", "9.1 x", "    b) x", "      ☐ x", "x")
    ]


@pytest.mark.parametrize(
    ("form", "label"), [("russianLower", "к)"), ("russianUpper", "К)"), ("ideographTraditional", "癸)")]
)
def test_the_tenth_clause_is_lettered_in_its_own_alphabet(form, label):
    level = f'<w:lvl w:ilvl="0"><w:start w:val="10"/><w:numFmt w:val="{form}"/><w:lvlText w:val="%1)"/></w:lvl>'
    lists = f'<w:abstractNum w:abstractNumId="0">{level}</w:abstractNum>'
    lists += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    body = paragraph("x", properties='<w:numPr><w:numId w:val="1"/></w:numPr>')
    assert text_of(docx_of(body, numbering=root("w:numbering", lists))) == f"{label} x"


def test_cells_stay_under_their_headers():
    long = "word " * 50
    body = table(
        cell("Rates", '<w:gridSpan w:val="3"/>'),
        cell("A") + cell("B") + cell("C"),
        '<w:trPr><w:gridBefore w:val="1"/></w:trPr>' + cell("b") + cell("5", '<w:vMerge w:val="restart"/>'),
        cell("ab", '<w:hMerge w:val="restart"/>') + cell("<w:p/>", "<w:hMerge/>") + cell("<w:p/>", "<w:vMerge/>"),
        cell(table(cell("p") + cell("q"), cell("r") + cell("s"))) + cell(long, '<w:gridSpan w:val="2"/>'),
        "<w:trPr><w:del/></w:trPr>" + cell("old"),
    )
    assert text_of(docx_of(body)).split("\n") == [
        *("Rates", "A | B | C", " | b | 5", "ab | ab | 5"),
        *(f"p / q; r / s | {long}| (as on the left)", "[proposed deletion: old]"),
    ]


def part(tag, *content):
    inside = "".join(each if each.startswith("<") else f"<m:r><m:t>{each}</m:t></m:r>" for each in content)
    return f"<m:{tag}>{inside}</m:{tag}>"


@pytest.mark.parametrize(
    ("content", "reading"),
    [
        ([part("f", part("num", "a+b"), part("den", "2c"))], "(a+b)/(2c)"),
        (["1", part("f", part("num", "1"), part("den", "2")), "x"], "1 1/2 x"),
        ([part("sSup", part("e", part("d", part("e", "1+r"))), part("sup", "n-1")), "y"], "(1+r)^(n-1) y"),
        (
            [part("rad", "<m:deg/>", part("e", "x+1")), "+", part("rad", part("deg", "3"), part("e", "8"))],
            "√(x+1)+8^(1/3)",
        ),
        (
            [
                part(
                    "nary",
                    '<m:naryPr><m:chr m:val="∑"/></m:naryPr>',
                    part("sub", "i=1"),
                    part("sup", "n"),
                    part("e", "i"),
                )
            ],
            "∑_(i=1)^n i",
        ),
        ([part("func", part("fName", "sin"), part("e", "x"))], "sin x"),
        ([part("d", part("e", part("m", *[part("mr", part("e", "1"), part("e", "0"))] * 2)))], "(1, 0; 1, 0)"),
        (["x", f"<w:del>{part('r', '<m:t>+1</m:t>')}</w:del>"], "x[proposed deletion: +1]"),
    ],
    ids=range(8),
)
def test_an_equation_keeps_its_structure(content, reading):
    assert text_of(docx_of(paragraph(part("oMathPara", part("oMath", *content))))) == reading


@pytest.mark.parametrize(
    ("chunk", "reading"),
    [
        ("<html><body><p>Pay 10<sup>3</sup></p></body></html>", "Pay 10^3"),
        (
            "MIME-Version: 1.0\nContent-Type: text/html; charset=utf-8\nContent-Transfer-Encoding: quoted-printable\n\n"
            "<p>Caf=C3=A9</p>",
            "Café",
        ),
        (r"{\rtf1 Pay {\strike now}}", "Pay [crossed out: now]"),
        (docx_of(paragraph("Inner")), "Inner"),
        ("Plain words", "Plain words"),
        (b"\x7fELF\2\1\1" + bytes(200), "[inserted file: not read]"),
        (zipped({"[Content_Types].xml": "", "word/a.xml": "<"}), "[inserted file: not read]"),
    ],
    ids=["html", "mht", "rtf", "docx", "text", "other", "damaged"],
)
def test_a_file_that_is_included_whole_is_read_at_its_place(chunk, reading):
    body = paragraph("Before") + '<w:altChunk r:id="aFChunk"/>' + paragraph("After")
    assert text_of(docx_of(body, aFChunk=chunk)) == f"Before\n{reading}\nAfter"


def test_files_inside_files_are_followed_only_so_far():
    data = docx_of(paragraph("Core"))
    for _ in range(4):
        data = docx_of('<w:altChunk r:id="aFChunk"/>', aFChunk=data)
    assert text_of(data) == "[inserted file: not read]"


def test_a_footnote_that_refers_to_itself_is_read_once():
    text = paragraph("See", '<w:r><w:footnoteReference w:id="1"/></w:r>')
    assert (
        text_of(docx_of(text, footnotes=root("w:footnotes", f'<w:footnote w:id="1">{text}</w:footnote>'))).count("See")
        == 2
    )


def test_a_cell_that_spans_a_billion_columns_is_refused(monkeypatch):
    monkeypatch.setattr(blocks, "_LARGEST_TABLE", 10_000)
    with pytest.raises(Unreadable, match="too large"):
        parse("a", docx_of(table(cell("x", '<w:gridSpan w:val="999999999"/>'))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_xml_that_defines_entities_is_refused(encoding):
    xml = '<!DOCTYPE d [<!ENTITY a "aaaa">]>' + root("w:document", f"<w:body>{paragraph('&a;')}</w:body>")
    with pytest.raises(Unreadable, match="damaged"):
        parse("a", zipped(unzipped(docx_of("")) | {"word/main.xml": xml.encode(encoding)}))


def standing(text):
    """The numbered words of a passage that are inside no marker."""
    while (outer := re.sub(r"\[[^\[\]]*\]", "", text)) != text:
        text = outer
    return re.findall(r"W\d+", text)


@pytest.mark.parametrize("seed", range(15))
def test_no_cut_between_passages_makes_withdrawn_text_stand_or_loses_a_word(seed):
    rng, numbers, kept, accepted, body = random.Random(seed), iter(range(10**6)), [], [], []
    ways = [run, run, deleted, inserted, lambda text: run(text, "<w:strike/><w:vanish/>")]
    for _ in range(rng.randint(1, 6)):
        runs = []
        for way in rng.choices(ways, k=rng.randint(1, 5)):
            words = [f"W{next(numbers)}" for _ in range(rng.choice([1, 5, 60, 400]))]
            gaps = [" ", " ", ". ", ", "] + ([] if way in (run, inserted) else ["] ", " ["])
            runs.append(way("".join(word + rng.choice(gaps) for word in words)))
            kept += words * (way is run)
            accepted += words * (way in (run, inserted))
        text = paragraph(*runs)
        body.append(table(cell("No.") + cell("Clause"), cell("1") + cell(text)) if rng.random() < 0.4 else text)
    data = docx_of("".join(body))
    marked, final = read_word(data), read_word(data, accept_changes=True)
    assert [word for each in marked.passages for word in standing(each.text)] == kept
    assert [word for each in final.passages for word in standing(each.text)] == accepted
    assert len(re.findall(r"W\d+", marked.text)) == next(numbers)
