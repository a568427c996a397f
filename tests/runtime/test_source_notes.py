"""The asker hears when an answer draws on text from OCR, or on a passage of which some was not read."""

from agent_core.conversation import Source
from agent_core.documents.readers import markers
from agent_core.runtime.replies.source_notes import source_notes

IMAGE = markers.not_read("image", "Prices")
GUIDE = f"# Hours\nWe open at 9.\n# Prices\nTea is 2. {IMAGE}\n# Rota\n{markers.OCR}\nAnn has Monday."


async def test_only_the_passages_that_are_cited_get_a_note_and_it_is_given_once(one_bot):
    shown = []
    for answer in ("At 9 [1].", "It is 2 [2].", "Ann [3]."):
        one_bot.script = lambda asked, answer=answer: answer
        question = await one_bot.ask("well?", files=[("guide.md", "text/markdown", GUIDE.encode())])
        shown.append(one_bot.texts(question)[-1].replace("\\", ""))
    assert [text.count("everything in “guide.md, Prices”. Not read: image.") for text in shown] == [0, 1, 0]
    assert [text.count("I read “guide.md, Rota” by OCR") for text in shown] == [0, 0, 1]


def test_many_passages_share_one_note():
    sources = [Source(f"Page {n}", "", IMAGE + markers.not_read("video"), origin="library") for n in (1, 2, 3)]
    assert source_notes(sources) == [
        "I could not read everything in “Page 1” and 2 other sources. Not read: image, video."
    ]


def test_a_page_of_the_web_gets_a_note_for_ocr_but_not_for_its_pictures():
    [note] = source_notes([Source("Menu", "https://cafe.example", f"{markers.OCR}\nTea is 2. {IMAGE}")])
    assert "by OCR" in note
