import random

import pytest

from agent_core.access.document_permissions import ANYONE, Group, Permissions, PermissionTable, principal
from agent_core.access.people import People
from agent_core.conversation.access import STRANGER, Reader
from agent_core.retrieval import Library
from agent_core.settings import Settings, SetupError
from tests.access import companies
from tests.access.worlds import Company, Server

ROLE, BOB = "234567890123456789", "123456789012345678"
FILE = f"""
[people]
U01ANN = ["Ann Lee <Ann@Acme.com>", "GitHub: @AnnLee"]
"<@{BOB}>" = "bob@acme.com"
"cy@acme.com" = "github:cy"

[Groups]
"Eng@acme.com" = {ROLE}
"domain:acme.com" = ["<@&{ROLE}>"]
"""


def people_in(tmp_path, text, encoding="utf-8"):
    (tmp_path / "people.toml").write_text(text, encoding)
    return People.read(tmp_path / "people.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_adds_accounts_and_replaces_a_profiles_address(tmp_path, encoding):
    known_as = people_in(tmp_path, FILE, encoding).principals
    ann = {"email:ann@acme.com", "domain:acme.com", "github:annlee"}
    assert known_as(Reader("U01ANN", email="ceo@other.com")) == ann
    assert known_as(Reader(BOB)) == {"email:bob@acme.com", "domain:acme.com"}
    assert known_as(Reader("U02CY", email="CY@acme.com")) == {"email:cy@acme.com", "domain:acme.com", "github:cy"}
    assert known_as(Reader(roles=frozenset([ROLE]))) == {"group:eng@acme.com", "domain:acme.com"}
    assert known_as(STRANGER) == known_as(Reader("U03NEW")) == frozenset()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[people]\nann@acme.com = 'github:ann'", "straight quotes"),
        ("U01ANN = 'ann@acme.com'", "U01ANN is not [people] or [groups]"),
        ("[people]\nAnn = 'ann@acme.com'", "Ann is neither"),
        ("[people]\nU01ANN = 'annlee'", "for U01ANN, “annlee” is not one e-mail address"),
        ("[people]\nU01ANN = 'a@acme.com, b@acme.com'", "is not one e-mail address"),
        ("[groups]\neng = '@Engineers'", "not the id of a Discord role"),
        (f"[groups]\neng.leads = {ROLE}", "holds a dot"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, text, cause):
    with pytest.raises(SetupError) as raised:
        people_in(tmp_path, text)
    assert cause in str(raised.value)


def test_an_address_that_only_looks_like_another_is_not_it():
    assert principal("email", "\N{KELVIN SIGN}im@acme.com") != principal("email", "Kim@acme.com")


def test_nobody_at_all_is_not_an_audience_that_may_read_everything():
    table = PermissionTable({1: Permissions.of(["group:a"]), 2: Permissions.of([ANYONE])}, [Group("group:a")])
    assert (table.open_to_all([]), table.public) == (set(), {2})


def test_permissions_are_stored_as_they_are():
    rng = random.Random(0)
    for _ in range(100):
        layers = [rng.sample(['a"', "b,c", "é", "\\", "[", ""], rng.randrange(4)) for _ in range(rng.randint(1, 3))]
        permissions = Permissions.of(*layers, expires_at=rng.choice([0, 1.5]))
        assert Permissions.from_json(permissions.to_json()) == permissions
        assert Permissions.of(*layers[::-1], expires_at=permissions.expires_at).to_json() == permissions.to_json()


@pytest.mark.parametrize("kind", [Company, Server])
async def test_nothing_leaks_in_random_companies(kind):
    with Library(Settings()) as library:
        found = await companies.compare(library, kind, 60)
    assert found[True, False] == 0 and found[True, True] > 100 and found[False, False] > 100
