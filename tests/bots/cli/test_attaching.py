"""Files from the command line and the terminal chat."""

import json

import pytest

from bots.terminal.attachments import file_named_by
from tests.bots.cli.command import run_forked
from tests.standins.model import Use, model_standin


def script(asked):
    if asked.question == "again" and not asked.results:
        return Use("read_file", name="b.txt")
    return f"It is {'plum [2]' if 'plum' in (asked.results or [asked.prompt])[-1] else 'unknown'}."


async def test_ask_attaches_files_that_a_later_run_still_reaches(tmp_path):
    (tmp_path / "a.txt").write_text("pear")
    (tmp_path / "b.txt").write_text("plum")
    async with model_standin(script) as provider:
        options = {"env": {**provider.env, "FOOTNOTE_DATA_DIR": str(tmp_path / "data")}, "cwd": tmp_path}
        first = await run_forked("ask", "--thread=t", "--json", "--file=a.txt", "--file=b.txt", "which?", **options)
        later = await run_forked(
            "chat", "--thread=t", stdin="again\n/attach gone.txt\n/attach b.txt\nnow?\n", **options
        )
    assert [source["title"] for source in json.loads(first.out)["sources"]] == ["b.txt, line 1"]
    assert later.out.count("It is plum") == 2 and "There is no file at gone.txt." in later.out


@pytest.mark.parametrize("line", ["/attach {}/a b.txt", "Attach '{}/a b.txt'", "{}/a\\ b.txt", '"{}/a b.txt"'])
def test_a_path_is_understood_as_it_is_typed_or_dropped(tmp_path, line):
    (path := tmp_path / "a b.txt").touch()
    assert file_named_by(line.format(tmp_path)) == path


@pytest.mark.parametrize("line", ["attach a hose to a tap how?", "/help", "pyproject.toml", "attachments"])
def test_other_lines_attach_nothing(line):
    assert file_named_by(line) is None
