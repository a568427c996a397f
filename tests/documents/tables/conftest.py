"""The `files` fixture, which loads and queries tables."""

import pytest

from tests.documents.tables.builders import Files


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
