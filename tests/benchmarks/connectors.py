"""Syncs random companies through each real connector and its stand-in, and compares their readers with an oracle."""

import asyncio

from agent_core.retrieval.connectors import api
from tests.benchmarks.gate import report
from tests.retrieval.services import drive_companies, test_confluence_oracle, test_github_permissions

COMPANIES = 200


def main():
    api.FIRST_PAUSE = 0.001
    oracles = {"Drive": drive_companies, "Confluence": test_confluence_oracle, "GitHub": test_github_permissions}
    report((name, asyncio.run(oracle.compare(COMPANIES, seed=1))) for name, oracle in oracles.items())


if __name__ == "__main__":
    main()
