"""The connector against what others made: GitHub's specifications, a recording, and the Backlot emulator."""

import json
import re
from contextlib import aclosing
from dataclasses import replace

import pytest
from aiohttp import web
from graphql import build_schema

from agent_core.retrieval.connectors.github import GitHubConnector
from agent_core.settings import Settings
from tests.retrieval.handbook import resync
from tests.retrieval.services.syncing import add_source, checked, library_with, readable
from tests.standins.backlot import backlot
from tests.standins.github import rest, running_github
from tests.standins.github.world import Clock, Repository
from tests.standins.loopback import serve
from tests.standins.openapi import Specification


@pytest.fixture
def published(shared_data):
    return shared_data / "connectors" / "github"


def as_specified(exchange):
    """GitHub's own links name a repository by its id and carry a cursor, and its specification has neither."""
    query = {name: value for name, value in exchange.query.items() if name != "after"}
    return replace(exchange, path=re.sub(r"^/repositories/\d+", "/repos/acme/widgets", exchange.path), query=query)


async def test_every_request_and_reply_fits_githubs_specifications(published):
    async with running_github() as github:
        github.schema = build_schema((published / "schema.graphql").read_text(), assume_valid=True, no_location=True)
        for login in ("ann", "bob", "cy"):
            github.user(login, verified=f"{login}@acme.example", saml=f"{login}@sso.example")
        widgets = github.repository("acme/gadgets", private=True, collaborators=github.users)
        widgets.rename("acme/widgets")
        widgets.pull_request("Fix")
        for start, reason in [(widgets.issue, "completed"), (widgets.discussion, "resolved")] * 3:
            thread = start("Plan", labels=["bug"])
            thread.edit(closed_as=reason)
            *_, last = [thread.comment("Yes.", author) for author in ("ann", "bob", None)]
            last.edit(is_hidden=True)
        for _ in range(3):
            last.reply("No.")
        with library_with(**github.settings) as library:
            for tab in ("issues", "discussions"):
                assert (await add_source(library, f"github.com/acme/gadgets/{tab}")).added == 3
    queries = [each for each in github.log if each.path == "/graphql"]  # they ran on GitHub's own schema
    assert len({each.body["query"] for each in queries}) == 8
    assert not [each for each in queries if "errors" in each.reply]
    specification = Specification(published / "openapi-reads.json")
    calls = [as_specified(each) for each in github.log if not each.path.endswith(("/graphql", "/teams"))]
    assert len({*map(specification.template_of, calls)}) == 5
    assert not [fault for each in calls for fault in specification.faults(each)]


async def test_recorded_pages_are_followed_on_the_configured_host(published):
    first, *later = json.loads((published / "recorded-paginate-issues.json").read_text())
    name = "octokit-fixture-org/paginate-issues"

    async def replay(request):
        if request.path == f"/repos/{name}":
            return web.json_response(rest.repository("", Repository(Clock(), name), "Organization"))
        page = {each["url"]: each for each in later}[request.path_qs] if "page" in request.query else first
        return web.json_response(page["response"], headers={"Link": page["link"]})

    app = web.Application()
    app.router.add_get("/{path:.*}", replay)
    async with serve(app) as url:
        settings = Settings(github_url=url)
        collection = GitHubConnector.collection_at(f"https://github.com/{name}/issues", settings)
        async with aclosing(GitHubConnector(collection, settings)) as connector:
            _, *listed = [each.name async for each in connector.permissions()]
    assert [name.partition("-")[0] for name in listed] == [str(number) for number in range(13, 0, -1)]


@pytest.mark.backlot
async def test_backlots_issues_are_read_for_its_collaborators():
    common = {"source_type": "github", "repo": "widgets", "group": "core", "visibility": "group", "state": "open"}
    common |= {"author_email": "ann@acme.com", "author_groups": ["core"], "created": "2024-03-01T10:00:00Z"}
    comments = [{"content": "Clear the cache.", "author_email": "ann@acme.com", "created_ts": "2024-03-02T10:00:00Z"}]
    records = [
        common | {"title": "Crash", "content": "It crashes.", "number": 1, "comments": comments},
        common | {"title": "Fix", "content": "It is fixed.", "number": 2, "subtype": "pull_request"},
        *(common | {"title": f"Wish {n}", "content": "Please.", "number": n} for n in range(3, 104)),
        common
        | {"title": "Deal", "content": "Won.", "repo": "sales", "group": "sales"}
        | {"author_email": "bob@acme.com", "author_groups": ["sales"]},
    ]
    with backlot(records) as (url, token), library_with(github_url=f"{url}/github", github_token=token) as library:
        assert (await add_source(library, "github.com/acme/widgets/issues")).added == 102
        [crash] = [name for name, title in (await library.titles("widgets-issues")).items() if title == "Crash"]
        assert "Clear the cache." in (await library.document("widgets-issues", crash))[1].text
        assert len(await readable(library, "github:ann")) == 102 and not await readable(library, "github:bob")
        assert str(await resync(library)) == "nothing changed"
        assert [check.ok for check in await checked(library)] == [True, True]
