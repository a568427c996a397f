import sys

import pytest

from agent_core.runtime.reply_policy import stay_silent
from agent_core.settings import Settings, SetupError
from agent_core.wiring import load_features

SOURCE = '''from agent_core.tools import tool

@tool
def {name}(order: int) -> str:
    """Look up an order."""
    return "shipped"
'''


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


async def names(**settings):
    async with load_features().open_tools(Settings(**settings)) as tools:
        return [tool.name for tool in tools]


async def test_any_tool_can_be_switched_off():
    left = await names(disabled_tools="Web-Search, read_page;weather stock_quote")
    assert left == ["calculate", "wikipedia_search", "wikipedia_read", "convert_units"]


async def test_a_mistyped_name_is_reported():
    with pytest.raises(SetupError, match=r"FOOTNOTE_DISABLED_TOOLS.*: wether\. The tools are calculate"):
        await names(disabled_tools="wether")


async def test_own_tools_come_from_files_modules_and_entry_points(tmp_path):
    (tmp_path / "our tools").mkdir()
    (tmp_path / "our tools/calendar.py").write_text("from sibling_of_ours import *\n" + SOURCE.format(name="a"))
    (tmp_path / "our tools/sibling_of_ours.py").write_text(SOURCE.format(name="b"))
    (tmp_path / "module_of_ours.py").write_text(SOURCE.format(name="c"))
    (tmp_path / "package_of_ours.py").write_text(SOURCE.format(name="d"))
    (tmp_path / "ours-1.dist-info").mkdir()
    (tmp_path / "ours-1.dist-info/METADATA").write_text("Name: ours\nVersion: 1\n")
    (tmp_path / "ours-1.dist-info/entry_points.txt").write_text("[footnote.tools]\nours = package_of_ours:d\n")
    sys.path.append(str(tmp_path))
    found = await names(tool_modules="our tools/calendar.py, module_of_ours, module_of_ours.py")
    assert found[8:] == ["b", "a", "c", "d"]


async def test_the_teams_tools_are_extensions_and_none_of_footnotes_is(tmp_path):
    (tmp_path / "ours.py").write_text(SOURCE.format(name="order"))
    async with load_features().open_tools(Settings(tool_modules="ours.py")) as tools:
        assert [tool.name for tool in (*tools, stay_silent) if tool.spec.extension] == ["order"]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("x = 1\ndef (:", r"ours\.py:2: SyntaxError"),
        ("\n\nimport missing_library", r"ours\.py:3: ModuleNotFoundError.*missing_library"),
        ("import json\njson.loads('')", r"ours\.py:2: JSONDecodeError"),
        ("raise SystemExit(1)", r"ours\.py:1: SystemExit"),
        (SOURCE.format(name="a").replace(": int", ""), r"ours\.py:3: TypeError: `order` of a"),
        (SOURCE.format(name="weather"), r"named weather: built-in and .*ours\.py:3"),
        ("x = 1", "holds no tool"),
        (None, r"no Python file at .*ours\.py"),
    ],
)
async def test_a_broken_file_is_reported_with_its_place(tmp_path, source, complaint):
    if source:
        (tmp_path / "ours.py").write_text(source)
    with pytest.raises(SetupError, match=complaint):
        await names(tool_modules="ours.py")


@pytest.mark.parametrize(
    ("module", "encoding", "complaint"),
    [
        ("miscoded.py", "utf-16", r"miscoded\.py .*: the file seems to be saved as UTF-16"),
        ("miscoded", "utf-16-le", r"miscoded .*: the file seems to be saved as UTF-16"),
        ("ours.py", "utf-16", r"ours\.py:1: the file that this line imports seems to be saved as UTF-16"),
        ("miscoded.py", "cp1252", r"miscoded\.py:1: "),
    ],
)
async def test_a_file_in_the_wrong_encoding_is_reported_with_the_fix(tmp_path, module, encoding, complaint):
    (tmp_path / "miscoded.py").write_text('shop = "Café"', encoding)
    (tmp_path / "ours.py").write_text("import miscoded")
    with pytest.raises(SetupError, match=f"{complaint}.*Save .* as UTF-8"):
        await names(tool_modules=module)
