"""Backlot imitates version 1 of Cloud's API, most of which Data Center shares. It has no space permissions."""

import httpx
import pytest

from agent_core.retrieval.connectors.confluence.payloads import Restriction
from tests.retrieval.handbook import add, resync
from tests.retrieval.services.syncing import add_source, checked, library_with, readable
from tests.standins.backlot import backlot

pytestmark = pytest.mark.backlot

ADDRESS = "https://wiki.example.com/display/HANDBOOK"
PAGES = 205  # more than one reply holds


def record(number, **details):
    return {
        "source_type": "confluence",
        "space": "handbook",
        "content_id": number,
        "title": f"Page {number}",
        "content": f"Rule {number} says that 1 < 2.",
        "author_email": "ann@example.com",
        "created": "2025-03-04T09:30:00Z",
        "visibility": "public",
        **details,
    }


@pytest.fixture(scope="module")
def settings():
    records = [record(number) for number in range(1, PAGES + 1)]
    records += [record(901, subtype="blogpost"), record(902, space="other"), record(903, readers=["bob@example.com"])]
    with backlot(records) as (url, token):
        yield {"confluence_url": f"{url}/atlassian/wiki", "confluence_api_token": token}


async def test_a_space_is_read_from_backlot(settings):
    with library_with(**settings) as library:
        assert (await add(library, ADDRESS)).added == PAGES + 2
        [passage] = await library.document("confluence-handbook", "901")
        assert passage.text == "Rule 901 says that 1 < 2."
        assert str(await resync(library)) == "nothing changed"
        assert [each.ok for each in await checked(library)] == [True]


async def test_everything_is_withheld_since_backlot_does_not_tell_the_spaces_permissions(settings):
    with library_with(**settings) as library:
        await add_source(library, ADDRESS.replace("HANDBOOK", "OTHER"))
        assert not await readable(library, "ann@example.com")
        assert [each.ok for each in await checked(library)] == [True, False]


def test_backlots_restrictions_are_understood(settings):
    """It serves them only for all operations at once, where the connector asks for `read` alone."""
    headers = {"Authorization": f"Bearer {settings['confluence_api_token']}"}
    url = settings["confluence_url"] + "/rest/api/content/{}/restriction/byOperation"
    shut, public = (Restriction(**httpx.get(url.format(id), headers=headers).json()["read"]) for id in (903, 1))
    assert "bob@example.com" in [user.email for user in shut.users.results if user.id and user.is_active_person]
    assert not (public.users.results or public.groups.results or shut.may_go_on)
