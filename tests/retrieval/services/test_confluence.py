"""Syncing a Confluence space and its permissions, from stand-ins for Cloud and Data Center."""

import datetime
from contextlib import aclosing
from dataclasses import replace

import pytest

from agent_core.access import ACL, SOURCE
from agent_core.access.document_permissions import Group, PermissionTable
from agent_core.retrieval.connectors import collection_at
from agent_core.retrieval.connectors.base import DownloadFailed, OriginClosed, OriginDown
from agent_core.retrieval.connectors.confluence import ConfluenceConnector, downloads
from agent_core.settings import Settings
from tests.retrieval.handbook import resync
from tests.retrieval.services.syncing import add_source, library_with, principals_of, readable, refresh
from tests.standins.confluence import confluence
from tests.standins.confluence.company import ANONYMOUS, LICENSED

ANN, BOB, CY = (f"{name}@example.com" for name in ("ann", "bob", "cy"))
SCOPES = ("space", "space.permission", "page", "content-details", "content.metadata", "attachment", "group", "user")
on_cloud = pytest.mark.parametrize("site", ["cloud"], indirect=True)
on_data_center = pytest.mark.parametrize("site", ["data center"], indirect=True)


@pytest.fixture(params=["cloud", "data center"])
async def site(request):
    async with confluence(cloud=request.param == "cloud") as site:
        for name in ("ann", "bob", "cy"):
            site.person(name)
        site.group("All Staff", "ann", "bob", "cy")
        site.viewers = {"All Staff"}
        site.home = site.page("Home")
        yield site


def connected(site, **changes):
    settings = Settings(**site.settings | changes)
    collection = replace(collection_at(site.address, settings), audience=ACL.of(SOURCE))
    return aclosing(ConfluenceConnector(collection, settings))


async def listed(site, **changes):
    async with connected(site, **changes) as connector:
        return {each.title: each async for each in connector.documents({})}


async def checked(site, **changes):
    """The details of the checks that failed."""
    async with connected(site, **changes) as connector:
        return " ".join(each.detail for each in await connector.check() if not each.ok)


class Pass:
    """The outcome of one pass over the permissions."""

    def __init__(self, site, fetched):
        self.groups = {each.name: each for each in fetched if isinstance(each, Group)}
        self.of = {site.contents[each.name].title: each.permissions for each in fetched if not isinstance(each, Group)}

    def open_to(self, person):
        return PermissionTable(self.of, self.groups.values()).open_to_all([principals_of(person)])


async def permissions(site):
    async with connected(site) as connector:
        return Pass(site, [each async for each in connector.permissions()])


async def test_a_space_is_synced_and_follows_every_change(site):
    pay = site.page("Pay", '<p>Ask <ac:link><ri:user ri:userkey="7120:ann" /></ac:link> about pay.</p>', site.home)
    pay.restricted_to = {"ann", "bob"}
    site.attach(pay, "bands.md", b"# Bands\n\nThere are five.")
    news = site.page("News", type="blogpost")
    with library_with(**site.settings) as library:
        assert (await add_source(library, site.address)).added == 4
        assert await readable(library, ANN, BOB) == {"Home", "News", "Pay", "bands.md"}
        assert await readable(library, ANN, CY) == {"Home", "News"}
        assert [each.text for each in await library.document("confluence-eng", pay.id)] == ["Ask @Ann about pay."]

        site.requests.clear()
        assert str(await resync(library)) == "nothing changed"
        assert not site.asked("body|download")

        pay.restricted_to = {"ann"}
        await refresh(library)
        assert await readable(library, BOB) == {"Home", "News"}

        pay.edit("<p>Pay day is the 25th.</p>")
        site.delete(news)
        assert str(await resync(library)) == "1 document changed, 1 document removed"


async def test_a_document_has_its_id_its_date_and_a_link_to_the_pasted_site(site):
    home = (await listed(site))["Home"]
    assert (home.name, home.date, home.total) == (site.home.id, datetime.date(2025, 3, 4), 1)
    assert home.url in (f"https://acme.atlassian.net/wiki/spaces/ENG/pages/{site.home.id}", f"{site.address}/Home")


async def test_only_published_pages_of_this_space_and_their_documents_are_listed(site):
    draft = site.page("Draft", status="draft")
    site.page("Archived", status="archived")
    site.page("Moved", space="HR")
    for page, name in ((draft, "a.txt"), (site.home, "b.txt"), (site.home, "film.mp4"), (site.home, ".env")):
        site.attach(page, name, b"text")
    assert (await listed(site)).keys() == {"Home", "b.txt"}


async def test_a_long_list_is_read_whole_through_caps_throttling_and_time_outs(site):
    titles = {site.page(f"Page {number}").title for number in range(6)}
    site.slow_above = 70
    site.fail("/pages|/search", 429, times=2)
    assert (await listed(site)).keys() == {"Home", *titles}


@pytest.mark.parametrize(("status", "body"), [(404, "{}"), (503, "{}"), (200, '{"results": [{}]}'), (200, "<html>")])
async def test_a_listing_that_breaks_off_is_an_outage(site, status, body):
    site.page("Second"), site.page("Third")
    site.fail("cursor=|start=2", status, body=body)
    with pytest.raises(OriginDown) as raised:
        await listed(site)
    assert not isinstance(raised.value, OriginClosed)


@on_cloud
async def test_a_list_that_goes_round_in_a_circle_is_an_outage(site):
    site.fail("/pages", 200, body='{"results": [], "_links": {"next": "/wiki/next?cursor=same"}}')
    with pytest.raises(OriginDown, match="never ends"):
        await listed(site)


async def test_a_space_that_is_gone_is_closed(site):
    site.key = "OTHER"
    with pytest.raises(OriginClosed, match="no space ENG"):
        await listed(site)


@pytest.mark.parametrize("requests", [0, 1])
async def test_an_expired_token_is_not_taken_for_a_deleted_space_or_deleted_pages(site, requests):
    site.token_lasts = requests
    with pytest.raises(OriginDown, match="CONFLUENCE_API_TOKEN") as raised:
        await listed(site)
    assert not isinstance(raised.value, OriginClosed) and site.token not in str(raised.value)


@pytest.mark.parametrize("status", [400, 404])
async def test_pages_are_read_from_a_server_without_search_or_blog_posts(site, status):
    site.page("Pay", restricted_to={"ann"})
    site.fail("/search|blogpost", status)
    found = await permissions(site)
    assert (found.open_to(ANN), found.open_to(BOB)) == ({"Home", "Pay"}, {"Home"})


@on_cloud
async def test_a_failed_download_says_whether_the_earlier_text_must_go(site, monkeypatch):
    monkeypatch.setattr(downloads, "LARGEST_FILE", 5)
    site.fail(f"/pages/{site.page('Broken').id}", 500)
    site.fail(f"/pages/{site.page('Gone').id}", 404)
    site.attach(site.home, "large.txt", b"many bytes")
    outcomes = {}
    async with connected(site) as connector:
        async for each in connector.documents({}):
            try:
                await each.download()
            except DownloadFailed as failure:
                outcomes[each.title] = failure.withdrawn, failure.lasting
    assert outcomes == {"Broken": (False, False), "Gone": (True, False), "large.txt": (True, True)}


async def test_a_reader_must_pass_the_space_and_every_restriction_above_a_page(site):
    site.person("dee")
    upper = site.page("Upper", parent=site.home, restricted_to={"ann", "bob", "dee"})
    lower = site.page("Lower", parent=upper, restricted_to={"ann", "cy", "dee"})
    site.page("Leaf", parent=lower)
    found = await permissions(site)
    assert found.open_to(ANN) == {"Home", "Upper", "Lower", "Leaf"}
    assert (found.open_to(BOB), found.open_to(CY)) == ({"Home", "Upper"}, {"Home"})
    assert not found.open_to("dee@example.com")


@on_cloud
async def test_a_restriction_far_up_a_tree_of_folders_counts_and_is_read_once(site):
    above = top = site.page("Top", parent=site.home, type="folder", restricted_to={"ann"})
    for kind in ("whiteboard", "database", "embed", "folder", "folder"):
        above = site.page(kind, parent=above, type=kind)
    site.page("One", parent=above), site.page("Two", parent=above)
    found = await permissions(site)
    assert (found.open_to(ANN), found.open_to(BOB)) == ({"Home", "One", "Two"}, {"Home"})
    assert len(site.asked(f"{top.id}/restriction")) == 1
    assert len(site.asked("/ancestors")) == len(set(site.asked("/ancestors"))) == 5


async def test_a_page_below_a_draft_that_cannot_be_seen_is_withheld(site):
    site.page("Below", parent=site.page("Draft", parent=site.home, status="draft"))
    found = await permissions(site)
    assert found.open_to(ANN) == {"Home"} and "draft" in found.of["Below"].problem


@on_cloud
async def test_a_page_whose_parent_is_left_out_of_its_ancestors_is_withheld(site):
    below = site.page("Below", parent=site.page("Hidden", parent=site.home, type="folder"))
    site.fail(f"{below.id}/ancestors", 200, body=f'{{"results": [{{"id": "{site.home.id}", "type": "page"}}]}}')
    assert (await permissions(site)).open_to(ANN) == {"Home"}


@pytest.mark.parametrize(("status", "body"), [(403, "{}"), (500, "{}"), (200, '{"restrictions": {}}')])
async def test_a_restriction_that_cannot_be_read_withholds_only_what_it_covers(site, status, body):
    pay = site.page("Pay", restricted_to={"ann", "bob", "cy"})
    site.attach(site.page("Below", parent=pay), "bands.txt", b"five")
    site.fail(f"{pay.id}/restriction", status, body=body)
    found = await permissions(site)
    assert found.open_to(ANN) == {"Home"}
    assert {title for title, each in found.of.items() if each.problem} == {"Pay", "Below", "bands.txt"}


async def test_a_refresh_makes_no_request_for_each_page(site):
    site.page_size = 200
    for number in range(150):
        site.page(f"Page {number}", parent=site.home, restricted_to={"ann"} if number % 2 else set())
    assert len((await permissions(site)).open_to(BOB)) == 76
    assert len(site.requests) <= 12


async def test_everything_is_withheld_if_the_spaces_permissions_are_refused(site):
    site.is_admin = False
    assert "administrator of the space" in (await permissions(site)).of["Home"].problem
    assert "administrator of the space" in await checked(site)


async def test_a_group_that_cannot_be_listed_has_no_members(site):
    site.fail("member.*start=2", 403)
    found = await permissions(site)
    assert not found.open_to(ANN) and "HTTP 403" in found.groups["group:all staff"].problem
    assert found.open_to("group:all staff") == {"Home"}


@on_cloud
async def test_two_groups_with_one_name_do_not_share_members(site):
    site.group("all staff", "ann")
    site.page("Pay", restricted_to={"all staff"})
    found = await permissions(site)
    assert (found.open_to(ANN), found.open_to(BOB)) == ({"Home", "Pay"}, {"Home"})


async def test_someone_who_hides_their_address_is_known_by_their_account(site):
    site.people["ann"].hides_email = True
    found = await permissions(site)
    assert not found.open_to(ANN) and found.open_to("confluence:7120:ann") == {"Home"}


async def test_a_page_restricted_to_someone_who_left_is_open_to_nobody(site):
    site.people["ann"].active = False
    site.page("Pay", restricted_to={"ann"})
    found = await permissions(site)
    assert (found.open_to(ANN), found.open_to(BOB)) == (set(), {"Home"})


@on_data_center
async def test_a_companys_own_server_that_needs_no_login_is_open_to_its_users_and_not_to_anyone(site):
    site.group("confluence-users", "ann")
    site.viewers, site.admits_anonymous = {ANONYMOUS}, True
    found = await permissions(site)
    assert (found.open_to(ANN), found.open_to("stranger@example.org")) == ({"Home"}, set())


@on_cloud
@pytest.mark.parametrize(("in_space", "on_site"), [(True, True), (True, False), (False, True)])
async def test_anyone_may_read_only_if_both_the_space_and_the_site_admit_anonymous_users(site, in_space, on_site):
    site.viewers |= {ANONYMOUS} if in_space else set()
    site.admits_anonymous = on_site
    site.page("Pay", restricted_to={"ann"})
    assert (await permissions(site)).open_to("stranger@example.org") == ({"Home"} if in_space and on_site else set())


@on_cloud
async def test_a_role_counts_only_if_it_may_view_the_space(site):
    site.viewers, site.roles = set(), {"ann": "viewer", "bob": "no-view"}
    found = await permissions(site)
    assert found.open_to(ANN) and not found.open_to(BOB)


@on_cloud
async def test_guests_and_bots_are_not_among_all_licensed_users(site):
    site.viewers, site.roles = set(), {LICENSED: "viewer"}
    site.people["bob"].guest = site.people["cy"].bot = True
    assert (await permissions(site)).groups[f"group:{LICENSED}"].members == {"confluence:7120:ann"}


@on_data_center
async def test_a_server_before_9_1_is_asked_through_json_rpc(site):
    site.version, site.viewers, site.editors = (8, 5), {"ann"}, {"bob"}
    found = await permissions(site)
    assert found.open_to(ANN) and not found.open_to(BOB)
    site.websudo = True
    assert "WebSudo" in (await permissions(site)).of["Home"].problem


@on_cloud
async def test_a_token_with_scopes_works_through_the_gateway(site):
    site.scopes = {f"read:{each}:confluence" for each in SCOPES}
    site.page("Second"), site.page("Third")
    assert len((await permissions(site)).open_to(ANN)) == 3
    assert not await checked(site)
    assert "api.atlassian.com/ex/confluence/CLOUDID" in await checked(site, confluence_url=site.url)


@on_cloud
async def test_doctor_names_each_missing_scope(site):
    site.attach(site.home, "notes.txt", b"text")
    for missing in SCOPES[:-1]:
        site.scopes = {f"read:{each}:confluence" for each in SCOPES if each != missing}
        assert f"needs read:{missing}:confluence" in await checked(site)


async def test_doctor_names_a_wrong_token_and_hidden_addresses(site):
    assert not await checked(site)
    assert "CONFLUENCE_API_TOKEN" in await checked(site, confluence_api_token="wrong")
    for person in site.people.values():
        person.hides_email = True
    assert "0 of 3 accounts" in await checked(site)


@on_cloud
async def test_doctor_notices_when_confluence_denies_someone_whom_the_space_lets_in(site):
    site.unlicensed = {"ann"}
    assert "7120:ann, yet Confluence says that it may not" in await checked(site)


@on_cloud
async def test_another_sites_address_does_not_bring_in_the_configured_sites_space(site):
    settings = Settings(**site.settings)
    theirs = collection_at(site.address.replace("://", "://partner-"), settings)
    async with aclosing(ConfluenceConnector(theirs, settings)) as connector:
        with pytest.raises(OriginDown, match="on another site"):
            await anext(connector.documents({}))
