"""Releases of Footnote, each installed in an environment of its own and run as an operator runs it."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tests.standins.forking import ROOT
from tests.standins.process import Footnote, environment

LAST_RELEASE = "8d340a8"  # 0.2.0
_numbers = count(1)


@dataclass(frozen=True)
class Release:
    folder: Path  # its environment
    slack_scopes: frozenset[str]  # those that its manifest asks for

    @asynccontextmanager
    async def running(self, *arguments, env, cwd):
        """Start the installed command, with its output in a file in `cwd`, and kill it on leaving."""
        log = cwd / f"{next(_numbers):02}-{self.folder.name}-{arguments[0]}.log"
        # Without the checkout on its path, the command can import only what was installed.
        env = environment(env | {"PYTHONPATH": ROOT / "tests/standins/guard"})
        with log.open("wb") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            command = (self.folder / "bin/footnote", *arguments)
            process = await asyncio.create_subprocess_exec(*command, env=env, cwd=cwd, **streams)
        try:
            yield Footnote(process, log)
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def install_releases(folder):
    """Return the last release, and the checkout installed over another copy of it, as an upgrade installs it."""
    old, new = folder / "old", folder / "new"
    for each in (old, new):
        _uv("venv", "--allow-existing", "--python", sys.executable, each)
        _install(each, f"git+{ROOT.as_uri()}@{LAST_RELEASE}", _released("requirements.txt"))
    _install(new, ROOT.as_uri(), (ROOT / "requirements.txt").read_text(), "--reinstall-package=footnote-bot")
    manifest = "manifests/slack.json"
    return Release(old, _scopes(_released(manifest))), Release(new, _scopes((ROOT / manifest).read_text()))


def _install(folder, address, requirements, *options):
    (pins := folder / "pins.txt").write_text("\n".join(line for line in requirements.splitlines() if "==" in line))
    _uv("pip", "install", "--python", folder, "--constraint", pins, *options, f"footnote-bot[postgres] @ {address}")


def _uv(*arguments):
    subprocess.run([Path(sys.executable).with_name("uv"), "--quiet", *arguments], check=True)


def _released(path):
    return subprocess.check_output(["git", "show", f"{LAST_RELEASE}:{path}"], cwd=ROOT, text=True)


def _scopes(manifest):
    return frozenset(json.loads(manifest)["oauth_config"]["scopes"]["bot"])
