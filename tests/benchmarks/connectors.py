"""Syncs random companies through each real connector and its stand-in, and compares their readers with an oracle."""

import asyncio
import sys

from agent_core.retrieval.connectors import api
from tests.retrieval.services import drive_companies, test_confluence_oracle, test_github_permissions

COMPANIES = 200


def main():
    api.FIRST_PAUSE, leaks = 0.001, 0
    print("| | Leaks | Unsafe | Safe | Safe, yet denied |\n|---|---|---|---|---|")
    oracles = {"Drive": drive_companies, "Confluence": test_confluence_oracle, "GitHub": test_github_permissions}
    for name, oracle in oracles.items():
        found = asyncio.run(oracle.compare(COMPANIES, seed=1))
        safe, leaks = found[True, True] + found[False, True], leaks + found[True, False]
        counts = f"{found[True, False]} | {found.total() - safe:,} | {safe:,} | {found[False, True] / safe:.0%}"
        print(f"| {name} | {counts} |", flush=True)
    sys.exit(bool(leaks))


if __name__ == "__main__":
    main()
