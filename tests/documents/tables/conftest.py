import pytest

from tests.documents.tables.making import Files


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
