"""A strict stand-in for Confluence Cloud and Data Center, written from their documentation.

async with confluence() as site:  # or confluence(cloud=False)
    site.person("ann")  # ann@example.com
    site.group("staff", "ann")
    site.viewers = {"staff"}
    site.page("Pay", "<p>Pay day is the 25th.</p>", restricted_to={"ann"})
    # Add `site.address` to a library that has `site.settings`.
"""

from contextlib import asynccontextmanager

from tests.standins.confluence.cloud import Cloud
from tests.standins.confluence.data_center import DataCenter
from tests.standins.loopback import serve


@asynccontextmanager
async def confluence(cloud=True):
    """A request that the real service would reject as malformed fails the test."""
    site = Cloud() if cloud else DataCenter()
    async with serve(site.app()) as site.url:
        yield site
    assert not site.violations
