"""How a running library follows the `library` lists of the channels file."""

import pytest

from agent_core.access import Readers
from agent_core.retrieval import Library, LibraryError
from agent_core.retrieval import library as library_module
from agent_core.settings import Settings
from tests.retrieval.handbook import SALARIES, add, write


@pytest.fixture
async def worker(one_library, handbook, tmp_path, monkeypatch):
    """A library of two collections, whose channels file is still empty."""
    monkeypatch.setattr(library_module, "COOLDOWN_SECONDS", 0)
    await add(one_library, handbook)
    await add(one_library, write(tmp_path / "payroll", SALARIES))
    with Library(Settings(channels_file=write(tmp_path, {"channels.toml": ""}) / "channels.toml")) as library:
        yield library


async def searched_in(library, channel):
    scope = await (await library.listing()).scope(Readers(channel=channel, is_operator=True))
    return {*scope.collections}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_a_changed_file_is_read_again(worker, encoding):
    assert await searched_in(worker, "C2") == {"handbook", "payroll"}
    text = '[C1]\r\ninstructions = "Répondez brièvement."\r\nlibrary = ["payroll"]\r\n'
    worker.settings.channels_file.write_bytes(text.encode(encoding))
    assert await searched_in(worker, "C2") == {"handbook"}


@pytest.mark.parametrize("mistake", ["libary = ['payroll']", "handover = '@helpers'", "support = maybe"])
async def test_any_mistake_in_the_file_closes_the_library_until_it_is_corrected(worker, mistake):
    assert await searched_in(worker, "C2") == {"handbook", "payroll"}
    worker.settings.channels_file.write_text(f"[C1]\n{mistake}")
    with pytest.raises(LibraryError, match="FOOTNOTE_CHANNELS_FILE"):
        await worker.listing()
    worker.settings.channels_file.write_text("[C1]\nlibrary = ['payroll']\n\n")
    assert await searched_in(worker, "C2") == {"handbook"}


async def test_a_file_that_has_gone_closes_the_library(worker):
    await worker.listing()
    worker.settings.channels_file.unlink()
    with pytest.raises(LibraryError, match="FOOTNOTE_CHANNELS_FILE"):
        await worker.listing()


@pytest.mark.parametrize("second", ["[c1]\nsupport = true", "['<#C1|pay>']\nlibrary = ['*']"])
async def test_a_second_table_for_one_channel_does_not_lift_the_first_ones_restriction(worker, second):
    worker.settings.channels_file.write_text(f"[C1]\nlibrary = ['payroll']\n{second}")
    assert (await searched_in(worker, "C1"), await searched_in(worker, "C2")) == ({"payroll"}, {"handbook"})
