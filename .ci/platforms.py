"""Check that Footnote and its extras install with no compiler on each platform that docs/deploying.md supports.

Nothing is installed. Run it with the Python of the development environment, which has uv beside it.
"""

import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[1]
PYTHONS = ("3.11", "3.12", "3.13", "3.14")
PURE_SOURCE = "google-search-results"  # it has no wheel, but is plain Python


@dataclass(frozen=True)
class Platform:
    name: str
    target: str  # as uv names it
    machine: str
    macos: int = 0

    def markers(self, python: str) -> dict[str, str]:
        """uv leaves `platform_release` empty for a platform other than its own, so markers are evaluated here."""
        return {
            "sys_platform": "darwin" if self.macos else "linux",
            "platform_system": "Darwin" if self.macos else "Linux",
            "platform_machine": self.machine,
            "platform_release": f"{self.macos + 9}.0.0" if self.macos else "6.1.0",
            "python_version": python,
            "python_full_version": f"{python}.0",
        }


# The oldest system of each kind: a newer one takes the same wheels.
PLATFORMS = (
    Platform("Linux on x86-64", "x86_64-manylinux_2_28", "x86_64"),
    Platform("Linux on ARM64", "aarch64-manylinux_2_28", "aarch64"),
    Platform("macOS 13 on Intel", "x86_64-apple-darwin", "x86_64", macos=13),
    Platform("macOS 13 on Apple silicon", "aarch64-apple-darwin", "arm64", macos=13),
    Platform("macOS 14 on Apple silicon", "aarch64-apple-darwin", "arm64", macos=14),
)


def dependencies() -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
    return project["dependencies"] + extras


def pins() -> list[str]:
    return [line for line in (ROOT / "requirements.txt").read_text("utf-8").splitlines() if "==" in line]


def uv_compile(lines: list[str], *options: str, macos: int = 0) -> list[str]:
    """The releases that uv chooses. Raises `CalledProcessError`."""
    command = [Path(sys.executable).with_name("uv"), "pip", "compile", "-", "--python", sys.executable, *options]
    command += ["--quiet", "--no-header", "--no-annotate"]
    env = os.environ | ({"MACOSX_DEPLOYMENT_TARGET": f"{macos}.0"} if macos else {})
    ran = subprocess.run(command, input="\n".join(lines), env=env, capture_output=True, text=True, check=True)
    return ran.stdout.splitlines()


def resolve(lines: list[str], platform: Platform, python: str, *options: str) -> list[str]:
    applicable = [
        line.partition(";")[0]
        for line in lines
        if not (marker := Requirement(line).marker) or marker.evaluate(platform.markers(python))
    ]
    options += ("--python-version", python, "--python-platform", platform.target)
    try:
        return uv_compile(applicable, *options, "--offline", macos=platform.macos)  # many times quicker
    except subprocess.CalledProcessError:
        return uv_compile(applicable, *options, macos=platform.macos)


def failure(platform: Platform, python: str, pinned: bool) -> str:
    # An installer prefers a new release's source to an old one's wheel. So choose as it would, then demand wheels.
    try:
        chosen = resolve(dependencies() + (pins() if pinned else []), platform, python)
        resolve(chosen, platform, python, "--no-deps", "--only-binary", ":all:", "--no-binary", PURE_SOURCE)
    except subprocess.CalledProcessError as error:
        return f"{platform.name}, Python {python}, {'pinned' if pinned else 'newest'} releases:\n{error.stderr}"
    return ""


def main() -> None:
    uv_compile(dependencies(), "--universal", "--python-version", PYTHONS[0])  # brings uv's cache up to date
    cases = list(product(PLATFORMS, PYTHONS, (True, False)))
    if failures := [text for case in cases if (text := failure(*case))]:
        sys.exit("\n".join(failures))
    print(f"The dependencies have wheels in all {len(cases)} cases.")


if __name__ == "__main__":
    main()
