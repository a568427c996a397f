"""Compares the audience rule with a look at every person, in 20,000 random worlds of each platform.

To run only some comparisons, name them: `messages`, `collections` or `permissions`.
"""

import asyncio
import logging
import sys
from tempfile import TemporaryDirectory

from agent_core.retrieval import Library
from agent_core.settings import Settings
from tests.access import companies
from tests.access.worlds import Company, Server, compare, compare_collections

WORLDS = 20_000


async def compare_permissions(kind, count, seed):
    with TemporaryDirectory() as folder, Library(Settings(data_dir=folder, library_url=None)) as library:
        return await companies.compare(library, kind, count, seed)


def report(results):
    """Print each label's counts of (allowed, safe) as they come, and fail if anything leaked."""
    print("| | Leaks | Unsafe | Safe | Safe, yet denied |\n|---|---|---|---|---|")
    leaks = 0
    for label, found in results:
        safe, leaks = found[True, True] + found[False, True], leaks + found[True, False]
        counts = f"{found[True, False]} | {found.total() - safe:,} | {safe:,} | {found[False, True] / safe:.0%}"
        print(f"| {label} | {counts} |", flush=True)
    sys.exit(bool(leaks))


def main():
    logging.getLogger("discord").setLevel(logging.ERROR)
    comparisons = {"messages": compare, "collections": compare_collections, "permissions": compare_permissions}
    report(
        (f"{name}, {what}", asyncio.run(comparisons[what](kind, WORLDS, seed=1)))
        for name, kind in (("Slack", Company), ("Discord", Server))
        for what in sys.argv[1:] or comparisons
    )


if __name__ == "__main__":
    main()
