"""Reading documents again when a reader improves."""

import pytest

from agent_core.documents.readers import Unreadable, ocr
from agent_core.retrieval import ingestion, reader_versions
from agent_core.retrieval.reader_versions import VERSIONS, reader_version
from tests.retrieval.handbook import add, documents, embed, found, notes, resync, write


@pytest.fixture
def improve(monkeypatch):
    return lambda kind: monkeypatch.setattr(reader_versions, "VERSIONS", {**VERSIONS, kind: VERSIONS[kind] + 1})


async def time_out(name, data, ocr_seconds):
    raise Unreadable("Reading the file took more than 30 s.")


async def test_only_the_documents_of_an_improved_reader_are_read_again_and_keep_their_vectors(
    one_library, handbook, improve
):
    await add(one_library, handbook, embed=True)
    improve("markdown")
    assert (str(await resync(one_library)), await embed(one_library)) == ("2 documents changed", 0)
    assert str(await resync(one_library)) == "nothing changed"


async def test_old_passages_serve_while_the_new_reading_fails_unless_the_file_has_changed(
    library, handbook, improve, monkeypatch
):
    await add(library, handbook)
    improve("markdown")
    with monkeypatch.context() as failing:
        failing.setattr(ingestion, "read", time_out)
        for _ in range(2):
            assert str(await resync(library)) == "nothing changed"
            assert await found(library, "wireguard") == ["it/vpn.md"]
        assert "leave.md: It could not be read again, so its earlier reading still serves." in await notes(library)
        write(handbook, {"leave.md": "Ask your manager."})
        await resync(library)
        assert await documents(library) == {"it/vpn.md", "office.txt"}
    await resync(library)
    assert (len(await documents(library)), await notes(library)) == (3, "")


def test_mail_and_archives_gain_from_every_reader_and_only_scans_from_ocr(improve, monkeypatch):
    def risen(change):
        before = {kind: reader_version(kind) for kind in VERSIONS}
        change()
        return {kind for kind in VERSIONS if reader_version(kind) > before[kind]}

    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    assert risen(lambda: improve("word")) == {"word", "mail", "archive"}
    assert risen(lambda: monkeypatch.setattr(ocr, "is_installed", lambda: True)) == {"pdf", "image", "mail", "archive"}
