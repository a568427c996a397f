import re
import shlex
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from agent_core.settings import Settings, load_settings
from agent_core.settings.loader import ACCESS_LISTS
from tests.bots.cli.command import run_forked
from tests.bots.cli.reference import ROOT, pages


def test_the_generated_pages_are_current():
    stale = [path.name for path, text in pages().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make docs`"


def test_the_example_file_uncommented_gives_the_defaults(tmp_path):
    text = re.sub(r"(?m)^# (?=[A-Z_]+=)", "", (ROOT / ".env.example").read_text("utf-8"))
    (tmp_path / ".env").write_text(text, "utf-8")
    assert re.findall(r"(?m)^(\w+)=", text) == list(Settings.variables())
    assert load_settings(tmp_path / ".env") == Settings(**dict.fromkeys(ACCESS_LISTS, "ID"))


def test_the_settings_pages_example_loads(tmp_path):
    example = re.search(r"```sh\n(.*?)```", (ROOT / "docs/settings.md").read_text("utf-8"), re.DOTALL)[1]
    (tmp_path / ".env").write_text(example, "utf-8")
    settings = load_settings(tmp_path / ".env")
    assert (settings.daily_tokens, len(settings.admins), settings.instructions.count("\n")) == (5_000_000, 2, 1)


def test_the_manual_names_each_make_target():
    targets = re.search(r"\.PHONY: (.*)", (ROOT / "Makefile").read_text("utf-8"))[1].split()
    tables = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("commands.md", "development.md"))
    assert set(re.findall(r"`make ([a-z-]+)`", tables)) == set(targets)


DEPENDENCIES = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]


@pytest.mark.parametrize("line", DEPENDENCIES)
def test_each_dependency_is_pinned_within_its_bounds(line):
    wanted = Requirement(line)
    pinned = re.findall(
        rf"(?m)^{canonicalize_name(wanted.name)}==(\S+)", (ROOT / "requirements.txt").read_text("utf-8")
    )
    assert pinned, "run `make requirements`"
    bounds = [each.specifier for each in map(Requirement, DEPENDENCIES) if each.name == wanted.name]  # by platform
    assert all(any(version in each for each in bounds) for version in pinned)
    assert any(version in wanted.specifier for version in pinned)


async def test_the_commands_pages_examples_run(world, tmp_path):
    example = re.search(r"```sh\n(.*?)```", (ROOT / "docs/commands.md").read_text("utf-8"), re.DOTALL)[1]
    for line in example.splitlines():
        piped, _, command = line.rpartition(" | ")
        stdin = shlex.split(piped)[1].replace("\\n", "\n") if piped else ""
        ran = await run_forked(*shlex.split(command)[1:], env=world.env, cwd=tmp_path, stdin=stdin)
        assert (ran.code, bool(ran.out)) == (0, True), line
    assert "3 questions" in ran.out
