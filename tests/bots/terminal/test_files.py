"""Files, and emphasis in scripts that have no spaces."""

import tempfile

import pytest

from agent_core.conversation import File, Reply, Source
from bots.terminal import render
from tests.bots.terminal.test_screen import screen, seen


def test_a_file_is_saved_and_its_path_is_shown(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    piped = screen(styled=False)
    piped.reply(Reply("A", files=(File("../sales.csv", b"4"),), sources=(Source("q3_sales.csv", "", number=1),)))
    (saved,) = tmp_path.glob("footnote-*-sales.csv")
    assert saved.read_bytes() == b"4"
    assert f"[1] q3_sales.csv\nFile: {saved}" in seen(piped)
    assert render.as_json(Reply(), [saved])["files"] == [str(saved)]


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("**注意：**今天", ["注意："]),
        ("这是**「重点」**内容，**第二：**完", ["「重点」", "第二："]),
        ("**結果(A)**です", ["結果(A)"]),
        ("**50%**입니다", ["50%"]),
        ("~~旧：~~新", ["旧："]),
        ("`**注意：**今天` and 2 ** 3 ** 4", []),
    ],
)
def test_emphasis_needs_no_space_in_chinese_japanese_or_korean(text, marked):
    tokens = render.markdown(text).parsed[1].children
    assert [tokens[at + 1].content for at, token in enumerate(tokens) if token.nesting > 0] == marked
