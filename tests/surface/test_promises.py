"""The promises that the docs make to programmers and to people in the chat."""

import asyncio
import re
import subprocess
import sys

import agent_core
from agent_core.conversation import Author, Message, ThreadId
from agent_core.features.research.command import topic_of
from agent_core.runtime.command_parser import parse_command
from agent_core.runtime.commands.help import help_text
from agent_core.wiring import load_features
from tests.standins.model import Use, model_standin
from tests.standins.process import ROOT, environment

REGISTRY = load_features()
TYPED = {spec.name for spec in REGISTRY.commands if spec.pattern}
PUBLIC = """Agent Answer AnswerText Context ModelError Observation Picture Retraction Settings SetupError Source Step
Thought Tool ToolCall ToolError ToolResult Usage tool"""


def section(page, heading):
    return (ROOT / "docs" / page).read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]


def command_named_by(text):
    message = Message("1", ThreadId("test", "", ""), Author("ann"), text, 0)
    return "research" if topic_of(message) else parse_command(message, REGISTRY.commands).name


def test_the_public_names_are_the_documented_ones_and_all_load():
    rows = "".join(re.findall(r"^\|.*", section("python-api.md", "Public names"), re.M))
    assert sorted(re.findall(r"`(\w+)`", rows)) == agent_core.__all__ == PUBLIC.split()
    assert all(getattr(agent_core, name) for name in agent_core.__all__)


async def test_the_library_example_runs_with_no_platform_or_store():
    [example] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.S)
    example += "import sys; print([m for m in ('agent_core.store', 'bots', 'redis', 'discord') if m in sys.modules])"

    def script(asked):
        return f"It has {asked.results[0].split()[-2]}." if asked.results else Use("headcount", team="Support")

    async with model_standin(script) as provider:
        command = [sys.executable, "-c", example]
        printed = await asyncio.to_thread(subprocess.check_output, command, env=environment(provider.env), text=True)
    assert printed.splitlines() == ["Calling headcount {'team': 'Support'}", "It has 11.", "[]"]


def test_every_chat_command_is_documented_by_an_example_that_works():
    rows = "".join(re.findall(r"^\| (`.*?) \|", section("using.md", "Commands"), re.M))
    assert {command_named_by(text) for text in re.findall(r"`(.+?)`", rows)} == TYPED
    assert {
        command_named_by(text) for text in re.findall(r"`(.+?)`", help_text(REGISTRY, REGISTRY.turn_tools))
    } <= TYPED


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_between_the_pages_lead_to_a_page_and_a_heading():
    pages, broken = [ROOT / "README.md", ROOT / "CHANGELOG.md", *(ROOT / "docs").rglob("*.md")], []
    for page in pages:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, file, anchor))
    assert broken == []


def test_the_readme_links_to_every_page():
    linked = {ROOT / link for link in re.findall(r"\]\((docs/[^)#]+)", (ROOT / "README.md").read_text())}
    assert linked == set((ROOT / "docs").rglob("*.md"))


def test_the_pages_that_messages_name_exist():
    files = [*ROOT.glob("agent_core/**/*.py"), *ROOT.glob("bots/**/*.py")]
    named = {page for file in files for page in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text())}
    assert named and [page for page in named if not (ROOT / page).exists()] == []


def test_each_button_belongs_to_one_command():
    files = [*ROOT.glob("agent_core/**/*.py"), *ROOT.glob("bots/**/*.py")]
    shown = {action for file in files for action in re.findall(r'\bButton\("(\w+)"', file.read_text())}
    assert sorted(action for spec in REGISTRY.commands for action in spec.buttons) == sorted({*shown, "home"})
