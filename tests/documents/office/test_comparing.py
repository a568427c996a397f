"""What the readers' markers mean for a comparison of two documents."""

import pytest

from agent_core.documents.comparison import compare
from tests.documents.contracts import pdf_of
from tests.documents.office.builders import deleted, docx_of, inserted, paragraph, root, run, sample

LINK = f'<w:hyperlink r:id="link">{run("the guide")}</w:hyperlink>'


@pytest.fixture
def compared(tmp_path):
    def changes_and_remarks(old, new):
        with compare(("old", old), ("new", new), tmp_path) as found:
            return [(change.old.text, change.new.text) for change in found.changes], " ".join(found.remarks)

    return changes_and_remarks


def test_tracked_changes_count_as_accepted_and_the_result_says_so(compared):
    before, after = (docx_of(paragraph(f"Pay in {days} days.")) for days in (30, 60))
    tracked = docx_of(paragraph("Pay in ", deleted("3"), inserted("6"), "0 days.") + paragraph(deleted("Or else.")))
    changes, remarks = compared(before, tracked)
    assert changes == [("Pay in **30** days.", "Pay in **60** days.")] and "as if they were accepted" in remarks
    assert compared(tracked, after)[0] == [] and "accepted" not in compared(before, after)[1]


def test_a_word_that_was_crossed_out_is_a_change(compared):
    old, new = (docx_of(paragraph("Dogs are ", run("not", look), " allowed.")) for look in ("", "<w:strike/>"))
    [(_, now)] = compared(old, new)[0]
    assert now.replace("**", "") == "Dogs are [crossed out: not] allowed."


def test_a_links_address_counts_within_one_format_but_not_beside_a_pdf(compared):
    body = paragraph("See ", LINK, " on 40 m", run("2", '<w:vertAlign w:val="superscript"/>'), ".")
    assert len(compared(docx_of(body), docx_of(body, link="https://example.org/b"))[0]) == 1
    changes, remarks = compared(docx_of(body), pdf_of([["See the guide on 40 m2."]]))
    assert changes == [] and "addresses behind links" in remarks


def test_a_new_footnote_does_not_change_the_later_ones(compared):
    def with_notes(*noted):
        notes = "".join(f'<w:footnote w:id="{each}">{paragraph(f"On {each}.")}</w:footnote>' for each in noted)
        marks = {each: f'<w:r><w:footnoteReference w:id="{each}"/></w:r>' for each in noted}
        body = "".join(paragraph(f"Buy {each}.", marks.get(each, "")) for each in ("tea", "jam", "oil"))
        return docx_of(body, footnotes=root("w:footnotes", notes))

    assert compared(with_notes("jam", "oil"), with_notes("tea", "jam", "oil"))[0] == [("", "On tea.")]


def test_a_presentation_differs_from_its_copy_in_another_format_in_nothing(compared):
    changes, remarks = compared(sample("office/deck.pptx"), sample("office/deck.odp"))
    assert changes == [] and "not compared: image" in remarks
