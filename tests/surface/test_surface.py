"""Programs written against a release keep working."""

import json
from importlib import import_module
from pathlib import Path

import pytest

from tests.surface.taking import described, listed

RELEASES = [json.loads(file.read_text()) for file in Path(__file__).parent.glob("*.json")]
ALSO_DOCUMENTED = ("agent_core.conversation:Source", "agent_core.tools:ToolError")


def still_takes(before, now):
    """Whether every call that fitted the first parameters fits the second."""
    placed = [name.rstrip("=") for name in before if name[0] != "*"]
    optional, required = ({name.strip("*=") for name in now if name.endswith("=") == wanted} for wanted in (1, 0))
    return (
        [name.rstrip("=") for name in now[: len(placed)]] == placed
        and {name.strip("*=") for name in before} <= optional | required
        and required <= {name.lstrip("*") for name in before}
    )


@pytest.mark.parametrize(
    ("now", "fits"),
    [("a b= c=", True), ("a= b=", True), ("b= a", False), ("a b", False), ("a", False), ("a b= *c", False)],
)
def test_only_optional_parameters_may_be_added(now, fits):
    assert still_takes(["a", "b="], now.split()) is fits


@pytest.mark.parametrize("release", RELEASES)
def test_every_documented_name_is_where_it_was_and_takes_what_it_took(release):
    broken = []
    for place in (key for key in release if key.startswith("agent_core:") or key in ALSO_DOCUMENTED):
        module, name = place.split(":")
        now = described(getattr(import_module(module), name))
        for member, before in release[place].items():
            if member not in now or (before is not None and not still_takes(before, now[member])):
                broken.append(f"{place}.{member}")
    assert broken == []


@pytest.mark.parametrize("release", RELEASES)
def test_no_command_flag_tool_setting_route_or_metric_is_gone(release):
    gone = {group: sorted({*release[group]} - {*now}) for group, now in listed().items()}
    assert gone == {group: [] for group in release if ":" not in group}
