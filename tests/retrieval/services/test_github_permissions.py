import random
from collections import Counter
from contextlib import aclosing
from itertools import combinations

import pytest

from agent_core.access.document_permissions import Group, PermissionTable
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.github import GitHubConnector
from agent_core.settings import Settings
from tests.retrieval.handbook import resync
from tests.retrieval.services.syncing import add_source, checked, library_with, principals_of, readable, refresh
from tests.standins.github import running_github
from tests.standins.github.world import Organisation

ANN, BOB, STRANGER = "ann@acme.example", "bob@acme.example", "eve@elsewhere.example"


@pytest.fixture
async def github():
    async with running_github() as github:
        github.user("Ann", verified=ANN)
        github.user("bob", saml=BOB)
        yield github


@pytest.fixture
def widgets(github):
    widgets = github.repository("acme/widgets", private=True, collaborators={"Ann", "bob"})
    widgets.issue("Plan")
    return widgets


@pytest.fixture
async def library(github, widgets):
    with library_with(**github.settings) as library:
        await add_source(library, widgets.issues_url)
        yield library


async def readers(library, *people):
    return [person for person in people if await readable(library, person)]


async def test_a_private_repository_is_for_its_collaborators_until_they_are_removed(github, widgets, library):
    github.user("cy", profile="cy@home.example")
    github.user("robot", profile="robot@acme.example", type="Bot")
    widgets.collaborators |= {"cy", "dee", "robot"}
    await refresh(library)
    allowed = [ANN, BOB, "cy@home.example", "github:ann", "github:dee"]
    assert await readers(library, *allowed, "robot@acme.example", "dee@acme.example", STRANGER) == allowed
    widgets.collaborators.remove("bob")
    await refresh(library)
    assert await readers(library, ANN, BOB, "github:bob") == [ANN]


@pytest.mark.parametrize("visibility", ["private", "internal"])
@pytest.mark.parametrize("failing", ["collaborators", "/issues"])
async def test_a_repository_that_stops_being_public_closes_even_if_the_refresh_fails(
    github, widgets, library, visibility, failing
):
    widgets.visibility = "public"
    await refresh(library)
    assert await readable(library, STRANGER) == {"Plan"}
    widgets.visibility = visibility
    github.fail(failing, 401)
    with pytest.raises(OriginDown):
        await refresh(library)
    assert not await readable(library, STRANGER)


async def test_a_refresh_withholds_a_transferred_issue_and_downloads_nothing(github, widgets, library):
    widgets.issue("Kept").comment("A remark.")
    await resync(library)
    widgets.threads[1].transfer(github.repository("acme/secrets", private=True))
    github.log.clear()
    await refresh(library)
    assert await readable(library, ANN) == {"Kept"}
    assert len(github.log) == 7 and "remark" not in str(github.log)


async def test_another_repository_under_the_old_name_does_not_open_the_old_ones_issues(github, widgets, library):
    widgets.rename("acme/widgets-private")
    successor = github.repository("acme/widgets")
    successor.issue("Welcome")
    await refresh(library)
    assert not await readable(library, STRANGER)


async def test_a_team_can_be_mapped_and_failing_to_list_teams_keeps_the_collaborators(github, widgets, library):
    github.organisation.teams = {"core": set(), "sales": set()}
    widgets.teams.add("core")
    await refresh(library)
    assert await readers(library, "group:acme/core", "group:acme/sales") == ["group:acme/core"]
    github.denied.add("teams")
    await refresh(library)
    assert await readers(library, "group:acme/core", ANN) == [ANN]


async def test_collaborators_that_cannot_be_listed_withhold_everything_and_doctor_names_the_fix(github, library):
    github.denied.add("collaborators")
    await refresh(library)
    assert not await readable(library, ANN)
    for github.scopes, fix in [("repo", "scope `read:org`."), ("repo, admin:org", "write access"), (None, "Metadata")]:
        reading, permissions = await checked(library)
        assert reading.ok and not permissions.ok and fix in permissions.detail


async def test_doctor_says_which_addresses_and_which_content_the_token_may_not_read(github, library):
    github.denied.add("saml")
    _, permissions = await checked(library)
    assert permissions.ok and "1 of 2" in permissions.detail and "SAML identities need" in permissions.detail
    github.denied.add("issues")
    [check] = await checked(library)
    assert not check.ok and "read access to Issues" in check.detail


async def test_discussions_have_the_same_readers_and_doctor_names_their_right(github, widgets):
    widgets.discussion("Why?")
    with library_with(**github.settings) as library:
        await add_source(library, widgets.discussions_url)
        assert await readable(library, ANN, BOB) == {"Why?"} and not await readable(library, ANN, STRANGER)
        github.denied.add("discussions")
        assert (await resync(library)).removed == 1
        [check] = await checked(library)
    assert not check.ok and "read access to Discussions" in check.detail


async def test_on_a_companys_own_server_neither_public_nor_a_profile_is_believed():
    async with running_github(is_server=True) as server:
        server.user("ann", saml=ANN, profile=STRANGER)
        widgets = server.repository("acme/widgets", collaborators={"ann"})
        widgets.issue("Plan")
        with library_with(**server.settings) as library:
            await add_source(library, widgets.issues_url)
            assert await readers(library, ANN, STRANGER) == [ANN]


LOGINS, TEAMS = ["ann", "bob", "cy", "dee", "eli", "fay"], ["all", "core", "web"]


def some(chance, choices, share):
    return {each for each in choices if chance.random() < share}


def reshuffle(chance, github, repository):
    for login in LOGINS:
        sources = some(chance, ["verified", "saml", "profile"], 0.6)
        github.user(login, **dict.fromkeys(sources, f"{login}@acme.example"))
    members = some(chance, LOGINS, 0.7)
    teams = {team: some(chance, sorted(members), 0.4) for team in TEAMS}
    parents = {child: TEAMS[at] for at, child in enumerate(TEAMS[1:]) if chance.random() < 0.5}
    github.organisation = Organisation(
        some(chance, sorted(members), 0.1), members, chance.random() < 0.2, teams, parents
    )
    github.denied = some(chance, ["teams", "verified", "saml", "profile"], 0.15) | some(chance, ["collaborators"], 0.03)
    repository.visibility = chance.choice(["public", "private", "private", "private", "internal"])
    repository.collaborators, repository.teams = some(chance, LOGINS, 0.2), some(chance, TEAMS, 0.4)


def may_read(login, organisation, repository):
    """GitHub's rules, for one person."""
    if repository.visibility == "public" or login in repository.collaborators | organisation.owners:
        return True
    if login in organisation.members and (organisation.members_may_read or repository.visibility == "internal"):
        return True
    for team in [team for team, logins in organisation.teams.items() if login in logins]:
        while team and team not in repository.teams:
            team = organisation.parents.get(team)
        if team:
            return True
    return False


async def compare(count, seed):
    """How often an audience was (allowed, safe), over random companies that each change once."""
    chance, outcomes = random.Random(seed), Counter()
    audiences = [*combinations([*LOGINS, "stranger"], 1), *combinations(LOGINS, 2)]
    async with running_github() as github:
        github.page_size, settings = 4, Settings(**github.settings)
        for _ in range(count):
            github.repositories.clear()
            repository = github.repository("acme/widgets")
            tab, start = chance.choice([("issues", repository.issue), ("discussions", repository.discussion)])
            start("Plan")
            for _ in range(2):
                reshuffle(chance, github, repository)
                collection = GitHubConnector.collection_at(f"{repository.url}/{tab}", settings)
                async with aclosing(GitHubConnector(collection, settings)) as connector:
                    *groups, document = [each async for each in connector.permissions()]
                assert all(isinstance(each, Group) for each in groups)
                table = PermissionTable({1: document.permissions}, groups)
                for logins in audiences:
                    allowed = table.open_to_all(principals_of(f"{login}@acme.example") for login in logins)
                    outcomes[
                        bool(allowed), all(may_read(each, github.organisation, repository) for each in logins)
                    ] += 1
            github.log.clear()
    return outcomes


async def test_random_companies_leak_nothing():
    outcomes = await compare(8, seed=1)
    assert not outcomes[True, False]
    assert outcomes[False, False] and outcomes[True, True] > 2 * outcomes[False, True]
