"""Finding the differences between two documents or two tables."""

import json
import random
import re
import textwrap
from dataclasses import replace

import docx
import pytest

from agent_core.documents.comparison import NotComparable, compare
from tests.documents import pdfs
from tests.documents.contracts import CHANGES, MOVED, contract_docx, contract_pdf, pdf_of
from tests.documents.tables.builders import workbook
from tests.documents.test_readers import saved

CONTRACTS = {"pdf": contract_pdf, "docx": contract_docx}
WORDS = [
    start + end for start in ("al", "bo", "cu", "de", "fi", "go", "hu") for end in ("ka", "lem", "nor", "pit", "sa")
]


@pytest.fixture
def compared(tmp_path):
    def run(first, second, name="a.txt", other=""):
        old, new = (each.encode() if isinstance(each, str) else each for each in (first, second))
        with compare((name, old), (other or name, new), tmp_path) as found:
            changes = list(found.changes)
        assert len(changes) == found.total
        return replace(found, changes=changes)

    return run


def listed(found):
    return [(change.kind, change.old.text, change.new.text) for change in found.changes]


def word(*paragraphs, header=""):
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = header
    for text in paragraphs:
        document.add_paragraph(text)
    return saved(document)


@pytest.mark.parametrize(("first", "second"), [("pdf", "pdf"), ("docx", "docx"), ("docx", "pdf")])
def test_a_contracts_changes_are_all_found_and_its_renumbering_is_summed_up(compared, first, second):
    found = compared(CONTRACTS[first](1), CONTRACTS[second](2))
    assert found.counts == {
        "changed": 8,
        "added": 2,
        "removed": 1,
        "moved": 1,
        "renumbered": 2,
        "renumbering of references": 1,
    }
    for (section, clause), (old, new) in CHANGES.items():
        [change] = [
            c for c in found.changes[:12] if (c.new if new else c.old).place.endswith(f", clause {section}.{clause}")
        ]
        assert (new or old).endswith(
            (change.new.text or change.old.text).replace("**", "").removeprefix(f"{section}.{clause} ")
        )
    assert ("moved", f"11.25 {MOVED}", f"36.25 {MOVED}") in listed(found)
    assert listed(found)[12][1:] == (
        "22 clauses or items numbered 12.3 to 12.24",
        "22 clauses or items numbered 12.4 to 12.25",
    )


def test_a_contract_is_the_same_as_docx_and_as_pdf(compared):
    assert compared(contract_docx(), contract_pdf()).total == 0


def laid_out(rng, clauses, form):
    """A document with these clauses, whose lines and pages break at random."""
    if form == "docx":
        return word(*clauses, header="Acme draft")
    width, height = rng.randint(30, 90), rng.randint(8, 30)
    lines = [line for text in clauses for line in textwrap.wrap(text, width)]
    if form == "txt":
        return "\n".join(lines)
    pages = [lines[at : at + height] for at in range(0, len(lines), height)]
    return pdf_of(["Acme draft", *page, f"Page {n} of {len(pages)}"] for n, page in enumerate(pages, 1))


@pytest.mark.parametrize("seed", range(40))
def test_random_edits_are_all_found_and_nothing_else_is(compared, seed):
    rng, figures = random.Random(seed), iter(random.Random(seed).sample(range(30, 990), 200))
    old = [["The", *rng.choices(WORDS, k=rng.randint(6, 25)), str(next(figures)), "Days"] for _ in range(60)]
    new, expected = [[*each] for each in old], []
    for at in sorted(rng.sample(range(1, 58, 3), rng.randint(0, 8)), reverse=True):
        words, edit = new[at], rng.choice(["word", "not", "figure", "add", "remove"])
        if edit == "add":
            new.insert(at, ["Wholly", *(f"new{letter}" for letter in rng.sample("abcdefghijklmnopqrstuvwxyz", 5))])
            expected.append(("added", [], new[at]))
        elif edit == "remove":
            expected.append(("removed", new.pop(at), []))
        else:
            place = -2 if edit == "figure" else rng.randrange(1, len(words) - 2)
            words[place : place + (edit != "not")] = [str(next(figures)) if edit == "figure" else edit]
            expected.append(("changed", old[at], words))
    is_numbered, forms = (
        rng.random() < 0.7,
        rng.choice([("pdf", "pdf"), ("txt", "txt"), ("docx", "pdf"), ("docx", "docx")]),
    )
    texts = [[f"{f'1.{n} ' * is_numbered}{' '.join(words)}." for n, words in enumerate(each, 1)] for each in (old, new)]
    found = compared(*(laid_out(rng, clauses, form) for clauses, form in zip(texts, forms, strict=True)))
    reported = [
        (kind, *(re.findall(r"\w+", re.sub(r"^1\.\d+ ", "", text)) for text in sides))
        for kind, *sides in listed(found)
        if kind != "renumbered"
    ]
    assert sorted(reported) == sorted(expected)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            "1.4 Interest runs at\n1.5 per cent.\n1.5 Fees are due.",
            "1.4 Interest runs at\n2.5 per cent.\n1.5 Fees are due.",
        ),
        ("29.1 Pay within\n30 Business Days.\n29.2 Or else.", "29.1 Pay within\n60 Business Days.\n29.2 Or else."),
        ("The limit is\n30. It is firm.", "The limit is\n60. It is firm."),
        ("The fee is 1,000.", "The fee is 1.000."),
        ("The balance is 40.", "The balance is -40."),
        ("It covers the Services.", "It covers the services."),
        ("押金为三十天内退还。其余不变。", "押金为六十天内退还。其余不变。"),
    ],
)
def test_the_smallest_change_is_never_taken_for_layout(compared, old, new):
    [(kind, _, now)] = listed(compared(old, new))
    assert kind == "changed" and "**" in now


def test_a_section_put_first_renumbers_everything_in_one_entry(compared):
    clauses = [f"Rule {word} {other} holds." for word in WORDS for other in WORDS]
    old, new = (
        "\n".join(f"{n // 25 + first}.{n % 25 + 1} {text}" for n, text in enumerate(clauses)) for first in (1, 2)
    )
    assert compared(old, f"1.1 This comes first.\n{new}").counts == {"added": 1, "renumbered": 1}


def test_an_item_put_in_a_list_does_not_change_the_later_ones(compared):
    old = "It ends if: (a) a fee is late; or\n(b) a party fails."
    new = "It ends if: (a) a fee is late; (b) the law changes; or (c) a party fails."
    assert "a party fails" not in str([each for each in listed(compared(old, new)) if each[0] != "renumbered"])


def test_a_changed_header_is_one_change_and_a_figure_at_the_foot_of_each_page_is_not_a_page_number(compared):
    def draft(number, last):
        totals = [500, 720, 315, last]
        return pdf_of(
            [f"Draft {number}", f"Sold {WORDS[n]}.", f"Total {total}.", f"- {n} -"] for n, total in enumerate(totals, 1)
        )

    assert listed(compared(draft(7, 90), draft(8, 95))) == [
        ("changed", "Total **90**.", "Total **95**."),
        ("changed", "Draft 7", "Draft 8"),
    ]


def test_hyphenation_and_curly_quotes_are_no_changes(compared):
    typed = word("A third-party's obligations last for a 30-day term.")
    assert compared(typed, pdf_of([["A third-", "party’s obli-", "gations last for a 30-", "day term."]])).total == 0


def test_a_row_put_in_a_long_word_table_is_the_only_change(compared):
    def prices(*names):
        document = docx.Document()
        for line, name in zip(document.add_table(len(names), 2).rows, names, strict=True):
            line.cells[0].text, line.cells[1].text = name, f"the price of {name}"
        return saved(document)

    names = [f"part {n}" for n in range(100)]
    found = compared(prices("Item", *names), prices("Item", "bolt", *names))
    assert listed(found) == [("added", "", "bolt | the price of bolt")]


def test_a_row_put_in_a_long_pdf_table_is_the_only_change(compared):
    rows = [["Item", "Store", "Note"], *([f"part {n}", f"shelf {n} north", "kept in stock"] for n in range(30))]
    old, new = (
        pdfs.pdf_with(pdfs.table(each, top=770)) for each in (rows, [*rows[:3], ["nut", "attic", "new"], *rows[3:]])
    )
    assert compared(old, new, "a.pdf").total == 1


def test_the_sign_of_a_bullet_is_no_change_between_formats(compared):
    document = docx.Document()
    for item in ("Pack the tent.", "Lock the door."):
        document.add_paragraph(item, "List Bullet")
    assert not compared(saved(document), "<ul><li>Pack the tent.<li>Lock the door.</ul>", "a.docx", "a.html").total


def test_in_code_indentation_counts_and_a_change_has_its_line(compared):
    top = "".join(f"x{n} = {n}\n" for n in range(250))
    [change] = compared(f"{top}if a:\n    b()\n    c()\n", f"\n{top}if a:\n    b()\nc()\n", "a.py").changes
    assert (change.old.place, change.old.text, change.new.place, change.new.text) == (
        "line 253",
        "    c()",
        "line 254",
        "c()",
    )


def test_changes_far_apart_in_a_repetitive_log_are_found(compared):
    lines = [f"worker {n % 7} finished" for n in range(12_000)]
    changed = [line.replace("finished", "failed") if n in (5, 11_000) else line for n, line in enumerate(lines)]
    found = compared("\n".join(lines), "\n".join(changed), "a.log")
    assert [change.new.place for change in found.changes] == ["line 6", "line 11001"]


def test_a_table_and_a_document_cannot_be_compared(compared):
    with pytest.raises(NotComparable, match="One is a table"):
        compared(workbook(Q1=[["a", "b"], [1, 2]]), word("Hello."))


def test_sheets_columns_rows_and_totals_are_compared_each_with_its_place(compared):
    old = workbook(
        Q1=[
            ["Sales"],
            [],
            ["SKU", "Item", "Sold"],
            ["A1", "nut", 3],
            ["B2", "bolt", 4],
            ["C3", "pin", 5],
            ["Total", "", 12],
        ],
        Old=[["who", "when"], ["Ann", 1]],
    )
    rows = [["C3", "pin", 5, "x"], ["A1", "nut", 30, "y"], ["D4", "cog", 1, "z"], ["Total", "", 36]]
    found = compared(old, workbook(Q1=[["Sales"], [], ["SKU", "Product", "Sold", "Bin"], *rows]), "a.xlsx")
    assert {(c.kind, c.old.place, c.new.place, c.new.text or c.old.text) for c in found.changes} == {
        ("column renamed", "sheet Q1", "sheet Q1", "Product"),
        ("column added", "sheet Q1", "sheet Q1", "column Bin: x, y, z"),
        ("sheet removed", "sheet Old", "", "1 row with the columns who and when"),
        ("changed", "sheet Q1, row 4", "sheet Q1, row 5", "SKU: A1 | Sold: **30**"),
        ("removed", "sheet Q1, row 5", "sheet Q1", "SKU: B2 | Item: bolt | Sold: 4"),
        ("added", "sheet Q1", "sheet Q1, row 6", "SKU: D4 | Product: cog | Sold: 1 | Bin: z"),
        ("changed", "sheet Q1, row 7", "sheet Q1, row 7", "**Total | | 36**"),
    }
    assert "matched by SKU" in str(found.remarks) and "different order" in str(found.remarks)


def test_a_renamed_sheet_or_column_is_not_taken_for_a_new_one(compared):
    rows = [["Oslo", 3], ["Bergen", 4]]
    found = compared(workbook(A=[["town", "sold"], *rows]), workbook(B=[["city", "sold"], *rows]), "a.xlsx")
    assert listed(found) == [("sheet renamed", "A", "B"), ("column renamed", "town", "city")]


def test_a_table_is_the_same_in_another_format_but_a_version_number_keeps_its_zero(compared):
    text, records = "item,price\nnut,12.50\nbolt,3.0\n", [{"item": "nut", "price": 12.5}, {"item": "bolt", "price": 3}]
    assert compared(text, workbook(S=[["item", "price"], ["nut", 12.5], ["bolt", 3]]), "a.csv", "b.xlsx").total == 0
    assert compared(text, json.dumps(records), "a.csv", "b.json").total == 0
    assert compared("tool,version\nsaw,1.10\naxe,2\n", "tool,version\nsaw,1.1\naxe,2\n", "a.csv").total == 1


def test_rows_without_a_key_are_paired_by_likeness_and_duplicates_count(compared):
    old = "town,item,sold\nOslo,nut,3\nOslo,nut,3\nOslo,pin,8\nBodo,nut,4\n"
    new = "town,item,sold\nBodo,nut,4\nOslo,pin,9\nOslo,nut,3\n"
    assert listed(compared(old, new, "a.csv")) == [
        ("removed", "town: Oslo | item: nut | sold: 3", ""),
        ("changed", "town: Oslo | sold: **8**", "town: Oslo | sold: **9**"),
    ]


@pytest.mark.parametrize("seed", range(6))
def test_random_edits_of_a_shuffled_table_are_all_found_and_nothing_else_is(compared, seed):
    rng = random.Random(seed)
    old = {f"K{n}": [rng.choice(WORDS), str(rng.randrange(500))] for n in range(300)}
    removed, changed = (keys := rng.sample(sorted(old), 12))[: (cut := rng.randrange(12))], keys[cut:]
    new = {key: [name, "777" if key in changed else sold] for key, (name, sold) in old.items() if key not in removed}
    new |= (added := {f"N{n}": [rng.choice(WORDS), "1"] for n in range(rng.randrange(5))})

    def as_csv(rows):
        lines = (f"{key},{','.join(cells)}" for key, cells in rng.sample(sorted(rows.items()), len(rows)))
        return "\n".join(["code,name,sold", *lines])

    found = compared(as_csv(old), as_csv(new), "a.csv")
    expected = {"removed": removed, "changed": changed, "added": added}
    reported = [(kind, (was or now).split()[1]) for kind, was, now in listed(found)]
    assert sorted(reported) == sorted((kind, key) for kind, keys in expected.items() for key in keys)


def test_of_several_equal_rows_the_one_that_changed_is_named(compared):
    old = "town,item,sold\n" + "Oslo,nut,3\n" * 5
    [change] = compared(old, old.replace("3", "4", 1), "a.csv").changes
    assert (change.old.place, change.new.place) == ("row 2", "row 2")


def test_an_item_put_in_a_markdown_list_is_the_only_change(compared):
    found = compared(
        "# Kit\n- tent\n- stove\n## Food\nBring nuts.", "# Kit\n- tent\n- map\n- stove\n## Food\nBring\nnuts.", "a.md"
    )
    assert listed(found) == [("added", "", "- map")]


@pytest.mark.parametrize("approved", [5, 7, 9])
def test_a_field_at_the_top_of_each_page_is_not_a_header(compared, approved):
    def forms(count):
        states = ["approved"] * count + ["rejected"] * (10 - count)
        return pdf_of(["Leave", f"Status: {state}", f"For {WORDS[n]}."] for n, state in enumerate(states))

    [change] = compared(forms(approved), forms(approved - 1), "a.pdf").changes
    assert "**rejected**" in change.new.text and change.new.place == f"page {approved}"


def test_odd_and_even_pages_may_have_different_headers(compared):
    def book(size):
        lines = [f"It is {each}." for each in WORDS[:24]]
        return pdf_of([("Acme", "Rules")[n % 2], *lines[n * size : (n + 1) * size]] for n in range(24 // size))

    assert compared(book(3), book(4), "a.pdf").total == 0


@pytest.mark.parametrize(("pages", "old", "new"), [(2, 20, 15), (2, 1, 0), (8, 20, 15)])
def test_a_figure_that_rises_with_the_pages_is_compared(compared, pages, old, new):
    def offers(days):
        return pdf_of([f"Offer for {WORDS[n]}.", f"Days of leave: {days + n}"] for n in range(pages))

    [change] = compared(offers(old), offers(new), "a.pdf").changes
    assert change.kind == "changed" and "Days of leave" in change.new.text


@pytest.mark.parametrize("part", ["<footer>Fee {}</footer>", "<a href='/{}'></a>", "<script>a = {}</script>"])
def test_what_lies_outside_a_pages_main_text_is_compared_or_said_not_to_be(compared, part):
    page = f"<html><body><main><p>Pay {{}}.</p></main>\n{part}\n</body></html>"
    assert listed(compared(page.format("now", 5), page.format("now", 9), "a.html")) == [
        ("changed", part.format(5), part.format(9))
    ]
    assert "footer, link addresses or scripts" in str(compared(page.format("now", 5), page.format("soon", 9)).remarks)


@pytest.mark.parametrize(
    ("old", "new"), [("1", 1), ("true", True), (None, ""), (None, "null"), ({}, None), ("a ", "a")]
)
def test_a_json_values_type_counts_beside_other_changes(compared, old, new):
    first, second = ([{"id": "a", "v": value}, {"id": "b", "v": other}] for value, other in ((old, "x"), (new, "y")))
    found = compared(json.dumps(first), json.dumps(second), "a.json")
    assert [change.new.place for change in found.changes] == ["record 1", "record 2"]


@pytest.mark.parametrize(("old", "new"), [("a:\n  b: 1\nc: 2", "a:\n  b: 1\n  c: 2"), ("# note\ngo()", "# note go()")])
def test_the_layout_of_code_counts_in_markdown_too(compared, old, new):
    assert compared(old, new, "a.py").total
    text = "# Setup\n```\n{}\n```\n# Use\nRun it {}."
    found = compared(text.format(old, "once"), text.format(new, "twice"), "a.md")
    assert {change.new.place for change in found.changes} == {"Setup", "Use"}


def test_a_space_inside_a_line_of_code_counts(compared):
    assert listed(compared("ls /tmp/x", "ls / tmp/x", "a.sh")) == [("changed", "ls /tmp/x", "ls / tmp/x")]


def test_a_total_that_moves_to_another_column_is_a_change(compared):
    rows = "name,q1,q2\nAnn,1,1\nBo,3,3\n"
    assert listed(compared(f"{rows}Total,4,\n", f"{rows}Total,,4\n", "a.csv")) == [
        ("changed", "**Total | 4**", "**Total | | 4**")
    ]


@pytest.mark.parametrize("figures", [("2", "3", "4"), ("2.1", "2.2", "2.3")])
def test_quantities_in_a_tables_first_column_are_not_clause_numbers(compared, figures):
    def order(first, second):
        return word("Qty | Item", f"{first} | Laptops", f"{second} | Screens")

    found = compared(order(*figures[:2]), order(*figures[1:]))
    assert [now for _, _, now in listed(found)] == [f"**{figures[1]}** | Laptops", f"**{figures[2]}** | Screens"]


@pytest.mark.parametrize("labels", [["city", "people"], ["item", "cost"]])
def test_a_table_put_above_another_does_not_hide_its_changes(compared, labels):
    costs, above = [["item", "cost"], ["nut", 1]], [labels, ["x", 5], ["y", 7], [], [], ["Parts"]]
    found = compared(workbook(S=[*costs, ["pin", 2]]), workbook(S=[*above, *costs, ["pin", 99]]), "a.xlsx")
    assert ("changed", "item: pin | cost: **2**", "item: pin | cost: **99**") in listed(found)


@pytest.mark.parametrize("changed", [range(14), range(16, 30), range(5, 30)])
def test_a_renamed_columns_changed_values_are_listed(compared, changed):
    old = "id,price\n" + "".join(f"a{n},{n}\n" for n in range(30))
    new = "id,cost\n" + "".join(f"a{n},{n + 100 * (n in changed)}\n" for n in range(30))
    assert compared(old, new, "a.csv").counts == {"column renamed": 1, "changed": len(changed)}
