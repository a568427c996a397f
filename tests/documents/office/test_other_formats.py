"""RTF, OpenDocument, EPUB and ppt, as programs other than LibreOffice write them."""

import random
import struct

import pytest

from agent_core.documents.readers import Unreadable, parse
from agent_core.documents.readers.office.ppt import slides_in
from agent_core.documents.readers.office.records import Kind
from tests.documents.compound_files import compound_file
from tests.documents.office.builders import epub_of, odt_of, text_of, zipped

FONTS = r"{\fonttbl{\f0\fcharset0 Arial;}{\f1\fcharset204{\*\panose 0202}Arial;}"
FONTS += r"{\f2\fcharset128 Mincho;}{\f3\fcharset2 Symbol;}}"


def rtf(body):
    return rf"{{\rtf1\ansi\ansicpg1252\deff0{FONTS}{{\*\generator Some 1.0;}}{body}}}".encode("latin-1")


@pytest.mark.parametrize(
    ("body", "reading"),
    [
        (r"Caf\'e9 {\f1 \'e4\'e0} {\f2 \'93\'8c\'8b\'9e} 5 {\f3 m}g \{a\}", "Café да 東京 5 μg {a}"),
        (r"\uc2\u26481\'93\'8c\uc1\u-10179?\u-8704?\uc0\u233 s", "東😀és"),
        (r"10\super 6\nosupersub  or 2{\up6 8} \strike not\strike0  so", "10^6 or 2^8 [crossed out: not] so"),
        ("{\\listtext\t1.\t}One\\\n{\\listtext\\f3 \\'b7\\tab}Two", "1. One\n• Two"),
        (r"{\pntext a)\tab}{\*\pn\pnlvlbody{\pntxta )}}One\par", "a) One"),
        (
            r"{\field{\*\fldinst{HYPERLINK https://b.org}{\*\datafield 00}}{\fldrslt{\ul it}}}",
            "it <https://b.org>",
        ),
        (r"{\field{\*\fldinst{FORMCHECKBOX}{\*\formfield{\fftype1\ffres25\ffdefres1}}}{\fldrslt}}", "☒"),
        (r"{\field{\*\fldinst SYMBOL 179 \\f " + '"Symbol"' + r" \\s 10}{\fldrslt\f3}}5", "≥5"),
        (r"a{\pict\pngblip\bin3 }}}}b", "a[image: not read]b"),
        (r"{\object\objemb{\*\objclass Equation.3}{\*\objdata 01}{\result{\pict 00}}}", "[equation: not read]"),
        (
            r"\intbl A\cell B\cell{\trowd\cellx900\cellx1800\row}\intbl\itap2 p\nestcell q\nestcell"
            r"{\*\nesttableprops\trowd\cellx400\cellx800\nestrow}{\nonesttables\par}\itap1\cell c\cell"
            r"{\trowd\cellx910\cellx1800\row}\pard End",
            "A | B\np / q | c\nEnd",
        ),
        (r"{\field{\*\fldinst MACROBUTTON NoMacro [Your name]}{\fldrslt}}", "[Your name]"),
        (r"{\field{\*\fldinst EQ \\* jc2 \\o\\ad(\\s\\up 9(too),{\f2 \'93\'8c})}{\fldrslt}}", "東(too)"),
        (r"a{\shp{\*\shpinst{\sp{\sn gtextUNICODE}{\sv DRAFT}}}}", "a\nDRAFT"),
        (
            r"a{\super *}{\footnote * Own.} b{\super\chftn}{\footnote{\super\chftn} Next.}",
            "a [footnote *] b [footnote 1]\n[footnote *] Own.\n[footnote 1] Next.",
        ),
        (r"{\listtext\tab}Unnumbered\par", "Unnumbered"),
        (
            r"{\*\listtable{\list{\listlevel\levelnfc0\levelstartat7{\leveltext\'02\'00.;}}"
            r"{\listlevel\levelnfc4\levelstartat1{\leveltext\'04\'00(\'01);}}\listid5}}{\*\listoverridetable"
            r"{\listoverride\listid5\ls1}{\listoverride\listid5{\lfolevel\listoverridestartat\levelstartat2}\ls2}}"
            r"\ls1 A\par\ilvl1 B\par C\par\pard D\par\ls2 E\par",
            "7. A\n  7(a) B\n  7(b) C\nD\n2. E",
        ),
    ],
    ids=range(17),
)
def test_rtf_is_read_as_word_wordpad_and_textedit_write_it(body, reading):
    assert text_of(rtf(body)) == reading


def test_any_text_comes_back_from_rtf():
    rng = random.Random(3)
    for _ in range(50):
        text = f"x{''.join(rng.choices(['a', '1', ' ', '-', '{', '}', chr(92), 'é', 'я', '東', '😀'], k=40))}x"
        units = struct.unpack(f"<{len(raw := text.encode('utf-16-le')) // 2}h", raw)
        escaped = (f"\\{chr(n)}" if n in (92, 123, 125) else chr(n) if 0 < n < 128 else f"\\u{n}\\'3f" for n in units)
        assert text_of(rtf("".join(each + rng.choice(["", "", "\r\n", r"\b0 "]) for each in escaped))) == text


def test_rtf_that_is_nested_without_end_is_refused():
    with pytest.raises(Unreadable, match="damaged"):
        parse("a", rtf("{" * 5000 + "x" + "}" * 5000))


def test_an_odt_list_is_continued_restarted_and_numbered_by_levels():
    def items(attributes, *contents):
        return f'<text:list text:style-name="L" {attributes}>{"".join(contents)}</text:list>'

    def item(inner="", attributes=""):
        return f"<text:list-item {attributes}><text:p>x</text:p>{inner}</text:list-item>"

    style = '<text:list-style style:name="L"><text:list-level-style-number style:num-format="1"/>'
    style += (
        '<text:list-level-style-number text:level="2" text:display-levels="2" style:num-format="1"/></text:list-style>'
    )
    body = items('xml:id="a"', item(items("", item()))) + items("", item(attributes='text:start-value="8"'))
    body += items('text:continue-list="a"', f"<text:list-item>{items('', item())}</text:list-item>", item())
    body += items('text:continue-numbering="true"', item())
    assert text_of(odt_of(body, style)).split("\n") == ["1 x", "1.1 x", "8 x", "1.2 x", "2 x", "3 x"]


@pytest.mark.parametrize(
    ("level", "label"),
    [
        ('style:num-format="a" text:display-levels="2" style:num-list-format="Part %2%:"', "Part b:"),
        ('style:num-format="甲, 乙, 丙, ..." style:num-prefix="(" style:num-suffix=")"', "(乙)"),
    ],
)
def test_an_odt_lists_label_follows_its_pattern_and_alphabet(level, label):
    style = '<text:list-style style:name="L"><text:list-level-style-number style:num-format="1"/>'
    style += f'<text:list-level-style-number text:level="2" text:start-value="2" {level}/></text:list-style>'
    inner = "<text:list><text:list-item><text:p>x</text:p></text:list-item></text:list>"
    body = f'<text:list text:style-name="L"><text:list-item>{inner}</text:list-item></text:list>'
    assert text_of(odt_of(body, style)) == f"{label} x"


def test_an_odp_has_its_footer_where_it_shows_and_no_stand_in_for_a_slides_number():
    def page(style, content):
        box = f'<draw:text-box><text:p text:class-names="">{content}</text:p></draw:text-box>'
        frame = f'<draw:frame presentation:class="title" presentation:placeholder="false">{box}</draw:frame>'
        return f'<draw:page draw:style-name="{style}" presentation:use-footer-name="f">{frame}</draw:page>'

    styles = '<style:style style:name="bare" style:family="drawing-page">'
    styles += '<style:drawing-page-properties presentation:display-footer="false"/></style:style>'
    styles += '<style:style style:name="up" style:family="text"><style:text-properties style:text-position="30% 66%"/>'
    body = '<presentation:footer-decl presentation:name="f">Internal</presentation:footer-decl>'
    body += page("bare", '10<text:span text:style-name="up">6</text:span>')
    body += page("usual", "Plan <text:page-number>&lt;number&gt;</text:page-number>")
    slides = parse("a", odt_of(body, styles + "</style:style>", kind="presentation")).passages
    assert [(each.place, each.text) for each in slides] == [("slide 1", "10^6"), ("slide 2", "Plan\nInternal")]


def test_an_odt_marks_hidden_sections_changes_over_paragraphs_and_ticks():
    body = (
        '<office:forms><form:form><form:checkbox form:id="c" form:label="Tea" form:current-state="checked"/>'
        "</form:form>"
        '</office:forms><text:tracked-changes><text:changed-region text:id="n"><text:insertion/></text:changed-region>'
        '</text:tracked-changes><text:section text:display="none"><text:p>Old</text:p></text:section>'
        '<text:change-start text:change-id="n"/><text:p>New</text:p><text:p>More<text:change-end text:change-id="n"/>'
        '<text:s/>text</text:p><text:p><draw:control draw:control="c"/></text:p>'
    )
    assert text_of(odt_of(body)) == "[hidden: Old]\n[proposed insertion: New]\n[proposed insertion: More] text\n☒ Tea"


def test_repeated_cells_are_written_out_within_a_limit():
    def grid(text, times):
        cell = f'<table:table-cell table:number-columns-repeated="{times}"><text:p>{text}</text:p></table:table-cell>'
        return (
            f'<table:table><table:table-row table:number-rows-repeated="{times}">{cell}</table:table-row></table:table>'
        )

    assert text_of(odt_of(grid("x", 2) + grid("", 10**8))) == "x | x\nx | x"
    with pytest.raises(Unreadable, match="too large"):
        parse("a", odt_of(grid("x" * 1000, 10**8)))


def test_a_book_is_read_in_its_order_with_its_headings_styles_and_gaps():
    chapters = ['<h1><a id="a"/>One</h1><p>10<span class="up">6</span></p>', "", "<h1>Two</h1><ol><li>Go</li></ol>"]
    fonts = {"META-INF/encryption.xml": '<e><CipherReference URI="b/font.otf"/></e>'}
    book = parse("a", epub_of(*chapters, css=".up { vertical-align: 0.4em }", **fonts))
    assert [(each.place, each.text) for each in book.passages] == [
        ("One", "One\n10^6"),
        ("", "[chapter: not read]"),
        ("Two", "Two\n1. Go"),
    ]


def record(kind, *parts, instance=0):
    """A container of the records given, or an atom if it is given a format for `struct` and values."""
    is_atom = isinstance(parts[0], str)
    body = struct.pack(f"<{parts[0]}", *parts[1:]) if is_atom else b"".join(parts)
    return struct.pack("<HHI", instance << 4 | (0 if is_atom else 0xF), kind, len(body)) + body


def save(stream, earlier, *objects):
    """Append a save to a ppt's stream. Return the stream, and the offset of the edit."""
    offsets = [len(stream) + len(b"".join(objects[:at])) for at in range(len(objects))]
    directory = len(stream := stream + b"".join(objects))
    stream += record(0x1772, f"{len(offsets) + 1}I", len(offsets) << 20 | 1, *offsets)
    return stream + record(Kind.USER_EDIT, "5I", 0, 0, earlier, directory, 1), len(stream)


def ppt_streams(*shapes, slides=(2,), more=b""):
    """The one slide that is stored has the id 2. `more` goes in the document's record."""
    listed = record(Kind.SLIDE_LIST, *(record(Kind.SLIDE_PERSIST, "4I", id, 0, 0, 256 + id) for id in slides))
    group = record(Kind.SHAPE_GROUP, record(Kind.SHAPE, b""), *shapes)
    stream, edit = save(b"", 0, record(1000, more, listed), record(1006, group))
    return {"PowerPoint Document": stream, "Current User": struct.pack("<12xII", 0xE391C05F, edit)}


def text_box(text, *more):
    return record(Kind.SHAPE, record(Kind.TEXT_BOX, record(Kind.TEXT_BYTES, f"{len(text)}s", text), *more))


def footer(flags):
    text = record(Kind.STRING, "16s", "Internal".encode("utf-16-le"), instance=2)
    return record(Kind.MARGINS, record(Kind.MARGINS_ATOM, "HH", 0, flags), text, instance=3)


@pytest.mark.parametrize(
    ("streams", "reading"),
    [
        (ppt_streams(text_box(b"Plan"), more=record(Kind.TABLE_STYLES, zipped({"a.xml": "<a/>"}))), "Plan"),
        (ppt_streams(text_box(b"Plan"), more=record(Kind.TAG_DATA, "12s", b"add-in's own")), "Plan"),
        (ppt_streams(text_box(b"Plan"), slides=(9, 2)), "[slide: not read]\nPlan"),
        (ppt_streams(text_box(b"*"), text_box(b"Page *", record(0xFD8, "I", 5))), "*\nPage"),
        (ppt_streams(text_box(b"Plan"), more=footer(0x20)), "Plan\nInternal"),
        (ppt_streams(text_box(b"Plan"), more=footer(0)), "Plan"),
        (ppt_streams(text_box(b"Internal"), more=footer(0x20)), "Internal"),
    ],
    ids=["table styles", "add-in", "lost slide", "asterisks", "footer", "footer turned off", "footer in a shape"],
)
def test_a_ppt_is_read_as_powerpoint_writes_it(streams, reading):
    assert text_of(compound_file(streams)) == reading


def test_a_ppt_for_powerpoint_95_is_read_only_if_it_also_has_the_newer_form():
    old = dict.fromkeys(["PowerPoint Document", "Current User", "PersistentStorage Directory"], b"old")
    assert text_of(compound_file(old | {"PP97_DUALSTORAGE": ppt_streams(text_box(b"Plan"))})) == "Plan"
    with pytest.raises(Unreadable, match="PowerPoint 95"):
        text_of(compound_file(old))


def test_a_ppt_is_read_as_last_saved_with_the_texts_that_its_outline_holds():
    def document(text):
        styles = record(Kind.TEXT_STYLE, "IHI" + "II" + "IIh", len(text) + 1, 0, 0, len(text) - 1, 0, 2, 0x80000, 30)
        texts = record(Kind.TEXT_HEADER, "I", 1) + record(Kind.TEXT_BYTES, f"{len(text)}s", text) + styles
        return record(1000, record(Kind.SLIDE_LIST, record(Kind.SLIDE_PERSIST, "4I", 2, 0, 1, 256), texts))

    shape = record(Kind.SHAPE, record(Kind.TEXT_BOX, record(Kind.OUTLINE_TEXT_REFERENCE, "I", 0)))
    slide = record(1006, record(Kind.SHAPE_GROUP, record(Kind.SHAPE, b""), shape))
    stream, edit = save(*save(b"", 0, document(b"Old 23"), slide), document(b"Now 106"))
    [found] = slides_in(stream, struct.pack("<12xII", 0xE391C05F, edit))
    assert [block.text for block in found.blocks if block.text] == ["• Now 10^6"]
