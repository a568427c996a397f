import re
from importlib import import_module

from agent_core.runtime.records import Kind
from agent_core.wiring import load_features
from tests.runtime.records.checking import undeclared
from tests.standins.process import ROOT


def test_every_declared_kind_is_listed():
    files = [file for file in ROOT.glob("agent_core/**/*.py") if "= Kind(" in file.read_text()]
    modules = [import_module(".".join(file.relative_to(ROOT).with_suffix("").parts)) for file in files]
    assert {value for module in modules for value in vars(module).values() if isinstance(value, Kind)} == {
        *load_features().kinds
    }


def test_a_key_belongs_to_one_kind_or_is_reported():
    keys = ["pending:slack:T1:U1:advice", "tally:2026-01-01:slack:T1", "stops", "stopsign", "pending:slack:T1:U1:other"]
    assert undeclared(keys) == keys[3:]


def test_only_records_call_the_store():
    files = [*ROOT.glob("agent_core/**/*.py"), *ROOT.glob("bots/**/*.py")]
    calling = [
        file for file in files if re.search(r"store\.(get|read|put|claim|add|remove|delete)\(", file.read_text())
    ]
    outside = [file.name for file in calling if "store" not in file.relative_to(ROOT).parts]
    assert sorted(outside) == ["kinds.py"]
