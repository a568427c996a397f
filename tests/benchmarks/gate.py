"""Compares the audience rule with a look at every person, in 20,000 random worlds of each platform."""

import asyncio
import logging
import sys

from tests.access.worlds import Company, Server, compare, compare_collections

WORLDS = 20_000


def main():
    logging.getLogger("discord").setLevel(logging.ERROR)
    print("| | Leaks | Unsafe | Safe | Safe, yet denied |\n|---|---|---|---|---|")
    leaks = 0
    for name, kind in (("Slack", Company), ("Discord", Server)):
        for what, comparison in (("messages", compare), ("documents", compare_collections)):
            found = asyncio.run(comparison(kind, WORLDS, seed=1))
            safe, leaks = found[True, True] + found[False, True], leaks + found[True, False]
            denied = found[False, True] / safe
            print(f"| {name}, {what} | {found[True, False]} | {found.total() - safe:,} | {safe:,} | {denied:.0%} |")
    sys.exit(bool(leaks))


if __name__ == "__main__":
    main()
