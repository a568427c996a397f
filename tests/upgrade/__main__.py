"""`make test-upgrade`. It upgrades a running copy of the last release, and fails if anything is lost or opened up."""

import argparse
import asyncio
import os
import shutil
import sys
import tempfile
from pathlib import Path

from agent_core.opt_out import opt_out_of_reporting
from agent_core.retrieval.embedding import Embedder
from agent_core.settings import Settings
from tests.standins import postgres_server, redis_server
from tests.upgrade.installation import installation
from tests.upgrade.releases import install_releases
from tests.upgrade.run import Report, Upgrade
from tests.upgrade.stores import open_store

STORES = {"sqlite": "SQLite", "redis": "Redis and Postgres"}
SETTINGS = {
    # `footnote doctor` would try the real services behind these tools.
    "FOOTNOTE_DISABLED_TOOLS": "wikipedia_search,wikipedia_read,web_search,read_page,weather,stock_quote",
    "FOOTNOTE_DRAIN_SECONDS": 8,
    "FOOTNOTE_QUESTIONS_PER_MINUTE": 0,
}


async def check(kind, releases, folder, model_dir, report):
    folder.mkdir()
    with open_store(kind, folder) as store:
        async with installation(folder, store, SETTINGS | {"FOOTNOTE_MODEL_DIR": model_dir}) as site:
            await Upgrade(site, *releases, report).run()


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.upgrade", description=__doc__)
    parser.add_argument("--store", choices=STORES, help="only this one; redis keeps the library in Postgres")
    parser.add_argument("--environments", type=Path, default=Path(".venv-upgrade"), help="where to install releases")
    options = parser.parse_args()
    kinds = [options.store] if options.store else STORES
    if "redis" in kinds and not shutil.which("redis-server"):
        sys.exit(f"The upgrade on Redis {redis_server.HOW_TO_GET}")
    if "redis" in kinds and not postgres_server.PostgresServer.programs():
        sys.exit(f"The upgrade on Redis {postgres_server.HOW_TO_GET}")
    for variable in {*Settings.variables()} - {"FOOTNOTE_MODEL_DIR"}:
        os.environ.pop(variable, None)
    opt_out_of_reporting()  # the old release does not do so itself, and inherits this environment

    print("Installing the last release and this checkout. Each store then takes a few minutes.", flush=True)
    releases, settings = install_releases(options.environments.resolve()), Settings()
    asyncio.run(Embedder(settings).load())  # the releases may connect only to loopback, so they cannot download it
    folder, report = Path(tempfile.mkdtemp(prefix="footnote-upgrade-")), Report()
    for kind in kinds:
        report.heading(f"== On {STORES[kind]} ==")
        asyncio.run(check(kind, releases, folder / kind, settings.model_dir, report))
    print(f"\n{report.failures} of {report.checks} checks failed.")
    if report.failures:
        sys.exit(f"The processes' logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
