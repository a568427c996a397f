"""A team's own tools: from the files and modules of FOOTNOTE_TOOL_MODULES, and from packages' entry points."""

import importlib
import importlib.util
import sys
import sysconfig
import traceback
import zlib
from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from agent_core.settings import Settings, SetupError
from agent_core.tools.decorator import Tool

ENTRY_POINTS = "footnote.tools"


def own_tools(settings: Settings) -> list[Tool]:
    loaders: dict[str, Callable[[], object]] = {
        f"{name} (in FOOTNOTE_TOOL_MODULES)": partial(_import, name) for name in settings.tool_modules
    }
    for point in entry_points(group=ENTRY_POINTS):
        loaders[f"{point.value} (the entry point {point.name})"] = point.load
    return [tool for place, load in loaders.items() for tool in _tools_of(place, load, settings)]


def _tools_of(place: str, load: Callable[[], object], settings: Settings) -> list[Tool]:
    try:
        loaded = load()
    except (Exception, SystemExit) as error:
        raise SetupError(settings.redact(f"Cannot load {place}: {_fault(error)}")) from None
    values = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
    if not (tools := [value for value in values if isinstance(value, Tool)]):
        raise SetupError(f"{place} holds no tool. Put @tool above a function, after `from agent_core import tool`.")
    return tools


def _import(name: str) -> ModuleType:
    path = Path(name).expanduser().resolve()
    if path.suffix.lower() != ".py" and not {"/", "\\"} & set(name):
        _look_in(Path.cwd())
        return importlib.import_module(name)
    # A name of its own, so that a file called calendar.py does not take the place of the standard library's.
    module_name = f"footnote_tools_{zlib.crc32(bytes(path)):x}"
    if module_name in sys.modules:
        return sys.modules[module_name]
    spec = importlib.util.spec_from_file_location(module_name, path)
    if not path.is_file() or not spec or not spec.loader:
        raise FileNotFoundError(f"there is no Python file at {path}")
    _look_in(path.parent)
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[module_name]
        raise
    return module


def _look_in(folder: Path) -> None:
    """Add a folder to the end of the import path, so that nothing in it hides an installed package."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _fault(error: BaseException) -> str:
    """The error, at the last line of the team's own code that led to it."""
    if isinstance(error, SyntaxError) and error.filename:
        advice = ". Save the file as UTF-8." if "'utf-8' codec can't decode" in error.msg else ""
        return f"{error.filename}:{error.lineno}: SyntaxError: {error.msg}{advice}"
    libraries = ("<", str(Path(__file__).parent), sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]
    line = f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""
    if "source code string cannot contain null bytes" in str(error):  # Python does not say which file it was reading
        file = "the file that this line imports" if frames else "the file"
        return f"{line}{file} seems to be saved as UTF-16, which Python cannot read. Save it as UTF-8."
    return f"{line}{type(error).__name__}: {error}"
