"""Dates the files of a git checkout by the commits that wrote them."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from agent_core.documents.readers.dates import iso_date
from agent_core.offload import threaded
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.git_command import GitFailed, git

MOST_COMMITS = 1000
HISTORY_SECONDS = 60
_MOST_FILES = 50  # a commit that writes more is an import or a reformatting, and says nothing of their age
_LOG = "--first-parent -m --root --raw --full-diff --no-renames --no-abbrev --no-color --no-show-signature --date=short"
_CHANGE = re.compile(r"^:\d+ \d+ (\w+) (\w+) ", re.MULTILINE)  # the ids of a file's content before and after


@dataclass(frozen=True, slots=True)
class History:
    """A file is looked up by its content, so a move keeps its date, and an edit that is not committed has none."""

    dates: Mapping[str, date | None] = field(default_factory=dict)  # by git's id of the content

    def date_of(self, data: bytes) -> date | None:
        if not self.dates:
            return None
        return self.dates.get(hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest())


async def history_of(folder: Path) -> History:
    """The history of a folder in a checkout. It is empty if git cannot give it."""
    try:
        is_shallow = await git("rev-parse", "--is-shallow-repository", inside=folder)
        options = [*_LOG.split(), f"--max-count={MOST_COMMITS}", "--format=%x00%ad %P"]
        log = await git("log", *options, "--", ".", inside=folder, seconds=HISTORY_SECONDS)
    except (GitFailed, OriginDown):
        return History()
    return await _parsed(log, is_shallow=is_shallow.strip() == "true")


@threaded(1)
def _parsed(log: str, *, is_shallow: bool) -> History:
    dates: dict[str, date | None] = {}
    for commit in log.split("\0")[1:]:
        day, *parents = commit.partition("\n")[0].split()
        changes = _CHANGE.findall(commit)
        written = {after for _, after in changes} - {before for before, _ in changes}
        is_cut_off = is_shallow and not parents  # the first commit of a shallow clone seems to write every file
        for content in written:
            dates.setdefault(content, None if is_cut_off or len(written) > _MOST_FILES else iso_date(day))
    return History(dates)
