import pytest

TOOLS = '''
from agent_core.conversation import Source
from agent_core.tools import Context, ToolResult, tool

@tool
def shelf(title: str, pages: list[int], context: Context, note: str = "") -> ToolResult:
    """Look on the shelf."""
    sources = (Source("A", "https://a.example", repr(title)), Source("B", "https://b.example", repr(pages)))
    return ToolResult(f"known: {note in context.known_urls}", sources)

@tool
def who(context: Context) -> str:
    """Say who asked."""
    return f"{context.asker and context.asker.id} {context.audience.name}"

@tool(changes=True)
def burn() -> str:
    """Burn the shelf."""
    return "\\x1b[2Jburnt"
'''


@pytest.fixture
def env(tmp_path):
    (tmp_path / "shelf.py").write_text(TOOLS)
    return {"FOOTNOTE_TOOL_MODULES": tmp_path / "shelf.py", "FOOTNOTE_DISABLED_TOOLS": "weather"}


async def test_a_tool_prints_what_the_model_would_see(cli, env):
    ran = await cli("tool", "Shelf", "title=1984", "pages=[1, 2]", "note=https://c.example/?a=b", env=env)
    assert (ran.code, ran.out) == (
        0,
        "[1] A: '1984' <https://a.example>\n[2] B: [1, 2] <https://b.example>\nknown: True\n",
    )


@pytest.mark.parametrize(
    ("options", "told"),
    [([], "None THREAD"), (["--as", "U1"], "U1 THREAD"), (["--as", "U1", "--private"], "U1 PRIVATE")],
)
async def test_a_tool_can_be_tried_as_a_person_and_in_private(cli, env, options, told):
    assert (await cli("tool", "who", *options, env=env)).out == f"{told}\n"


async def test_a_result_cannot_drive_the_terminal(cli, env):
    assert "\x1b" not in (await cli("tool", "burn", env=env)).out


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["calculate", "expression=1/0"], 1, "zero"),
        (["calculate"], 1, "expression"),
        (["calculat", "expression=1"], 1, "Did you mean calculate?"),
        (["calculate", "expression=1", "+"], 2, "is not KEY=VALUE"),
        (["calculate", "expression=1", "expression=2"], 2, "given twice"),
    ],
)
async def test_a_failure_exits_non_zero_and_says_why(cli, arguments, code, words):
    ran = await cli("tool", *arguments)
    assert ran.code == code
    assert words in ran.out + ran.err


async def test_tools_lists_what_is_loaded(cli, env):
    listed = (await cli("tools", env=env)).out
    assert "shelf(title, pages, [note])" in listed
    assert "needs approval\n    Burn the shelf." in listed
    assert "weather(" not in listed


async def test_the_graph_has_the_current_tools_and_limit(cli, env):
    graph = (await cli("graph", env={**env, "FOOTNOTE_MAX_STEPS": 4})).out
    assert graph.startswith("flowchart TD\n")
    assert "up to 4 steps" in graph
    assert ['"burn"' in line for line in graph.splitlines() if "if approved" in line] == [True]
    assert '["calculate"]' in graph
    assert "weather" not in graph
