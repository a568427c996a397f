"""Which pasted addresses are Confluence spaces, and where the credential goes."""

import random
import re
from urllib.parse import urlsplit

import pytest

from agent_core.retrieval.connectors import collection_at
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.confluence import ConfluenceConnector
from agent_core.retrieval.connectors.confluence.address import SpaceAddress, space_at
from agent_core.retrieval.types import LibraryError
from agent_core.settings import Settings

ACME, SERVER = "https://acme.atlassian.net/wiki", "https://wiki.example.com/confluence"
GATEWAY = "https://api.atlassian.com/ex/confluence/1b2c"


def settings(url=None):
    return Settings(confluence_url=url, confluence_email="bot@example.com", confluence_api_token="token")


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        ("acme.atlassian.net/wiki/spaces/ENG", f"{ACME}/spaces/ENG"),
        (f"<{ACME}/spaces/ENG/overview?homepageId=1#top>", f"{ACME}/spaces/ENG"),
        ("http://ann:pw@ACME.atlassian.net/wiki/spaces/ENG/pages/", f"{ACME}/spaces/ENG"),
        ("https://acme.atlassian.net:443/wiki/display/ENG", f"{ACME}/spaces/ENG"),
        (f"{ACME}/spaces/%7E7120%3Aab-c/overview", f"{ACME}/spaces/~7120:ab-c"),
        (f"{SERVER}/display/eng/", f"{SERVER}/display/eng"),
        ("http://wiki.example.com/confluence/spaces/ENG/overview", f"{SERVER}/display/ENG"),
        (f"{SERVER}/spaces/viewspace.action?key=ENG", f"{SERVER}/display/ENG"),
        (f"{SERVER}/display/~ann.lee@example.com", f"{SERVER}/display/~ann.lee@example.com"),
        ("https://public-name.example.com/display/ENG", "https://public-name.example.com/display/ENG"),
    ],
)
def test_a_space_is_recognised_however_its_address_is_spelled(typed, origin):
    collection = collection_at(typed, settings(SERVER))
    assert (collection.kind, collection.origin) == ("confluence", origin)


def test_a_space_is_named_after_its_key():
    assert collection_at(f"{ACME}/spaces/ENG", settings()).name == "confluence-eng"


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        (f"{ACME}/spaces/ENG/pages/123/Pay+day", f"Add {ACME}/spaces/ENG"),
        (f"{SERVER}/display/ENG/Pay+day", f"Add {SERVER}/display/ENG"),
        (f"{SERVER}/pages/viewpage.action?spaceKey=ENG&title=Pay", f"Add {SERVER}/display/ENG"),
        (f"{SERVER}/pages/viewpage.action?pageId=123", f"looks like {SERVER}/display/KEY."),
        (f"{ACME}/x/AbC", f"looks like {ACME}/spaces/KEY."),
        (f"{ACME}/home", f"looks like {ACME}/spaces/KEY."),
        (f'{ACME}/spaces/A"%20or%20type=page', f"looks like {ACME}/spaces/KEY."),
    ],
)
def test_an_address_of_something_else_in_confluence_gets_the_spaces_address(typed, advice):
    with pytest.raises(LibraryError, match=re.escape(advice) + "$"):
        collection_at(typed, settings(SERVER))


@pytest.mark.parametrize(
    ("typed", "configured"),
    [
        (f"{SERVER}/display/ENG", None),
        (f"{SERVER}/display/ENG", GATEWAY),
        ("https://models.example.com/spaces/ann", SERVER),
        ("https://wiki.example.com/handbook/", SERVER),
        ("https://acme.atlassian.net/browse/ENG-1", None),
        ("https://acme.atlassian.net.example.com/wiki/spaces/ENG", None),
        ("https://a.b.atlassian.net/wiki/spaces/ENG", None),
        ("https://acme.atlassian.net@example.com/wiki/spaces/ENG", None),
        ("https://acme.atlassian.net:8443/wiki/spaces/ENG", None),
    ],
)
def test_other_addresses_stay_websites(typed, configured):
    assert collection_at(typed, settings(configured)).kind == "website"


def test_a_missing_credential_is_named():
    with pytest.raises(LibraryError, match="Set CONFLUENCE_EMAIL and CONFLUENCE_API_TOKEN"):
        collection_at(f"{ACME}/spaces/ENG", Settings())
    with pytest.raises(LibraryError, match="Set CONFLUENCE_API_TOKEN to a personal access token"):
        collection_at(f"{SERVER}/display/ENG", Settings(confluence_url=SERVER))


@pytest.mark.parametrize(
    ("site", "configured", "api"),
    [
        (ACME, None, ACME),
        (ACME, ACME, ACME),
        (ACME, GATEWAY, f"{GATEWAY}/wiki"),
        (SERVER, "http://10.0.0.5:8090", "http://10.0.0.5:8090/confluence"),
        ("https://public-name.example.com/other", SERVER, SERVER),
    ],
)
def test_calls_go_to_the_configured_address(site, configured, api):
    assert SpaceAddress(site, "ENG").api_url(configured) == api


async def test_a_server_is_not_called_once_its_setting_is_gone():
    connector = ConfluenceConnector(collection_at(f"{SERVER}/display/ENG", settings(SERVER)), settings())
    with pytest.raises(OriginDown, match="Set FOOTNOTE_CONFLUENCE_URL"):
        await anext(connector.documents({}))
    await connector.aclose()


def test_no_address_leads_the_credential_to_another_host():
    chance, recognised = random.Random(1), 0
    noise = [*"@/\\:#?.%[ \n\u212a", "..", "%2F", "%0A", "example.org", ":80", "/wiki"]
    for _ in range(3000):
        pieces = ["https://", chance.choice(["acme", "wiki"]), chance.choice([".atlassian.net", ".example.com"])]
        pieces += ["/wiki", chance.choice(["/spaces/", "/display/"]), chance.choice(["ENG", "~ann"]), "/overview"]
        for _ in range(chance.randrange(3)):
            pieces.insert(chance.randrange(len(pieces) + 1), chance.choice(noise))
        configured = chance.choice([None, SERVER])
        try:
            space = space_at("".join(pieces), configured)
        except LibraryError:
            continue
        if space:
            recognised += 1
            api = space.api_url(configured)
            assert (
                urlsplit(api).netloc == "wiki.example.com"
                if configured
                else re.fullmatch(r"https://[a-z0-9-]+\.atlassian\.net/wiki", api)
            )
            assert space_at(space.origin, configured) == space == SpaceAddress.from_origin(space.origin)
    assert recognised > 500
