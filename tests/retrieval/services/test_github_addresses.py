import random
from contextlib import suppress

import pytest

from agent_core.retrieval.connectors import collection_at
from agent_core.retrieval.connectors.github import GitHubConnector
from agent_core.retrieval.types import LibraryError
from agent_core.settings import Settings

ISSUES = "https://github.com/acme/widgets/issues"


@pytest.fixture(scope="module")
def settings():
    return Settings.model_construct()


def test_every_spelling_of_an_address_is_one_collection(settings):
    chance = random.Random(1)
    for _ in range(300):
        name, tab = chance.choice(["widgets", "a.js", "issues", ".github"]), chance.choice(["issues", "discussions"])
        start = chance.choice(["", "www.", "http://", "https://", "https://www.", "https://ann:secret@"])
        end = chance.choice(["", "/"]) + chance.choice(["", "?", "?page=2", "?q=is%3Aissue+sort%3Aupdated-desc", "#x"])
        typed = "".join(chance.choice([c, c.upper()]) for c in f"{start}github.com/acme/{name}/{tab}{end}")
        collection = collection_at(typed, settings)
        assert (collection.kind, collection.origin) == ("github", f"https://github.com/acme/{name}/{tab}"), typed
        assert collection.name == f"{name.strip('.')}-{tab}"


def test_a_damaged_address_gives_a_safe_origin_or_a_message(settings):
    chance, origins = random.Random(2), set()
    for _ in range(2000):
        at, damage = chance.randrange(len(ISSUES)), chance.choice([*"/.?#@%:[ \n\\\u212a", "..", "/../", "%2f"])
        with suppress(LibraryError):
            if found := GitHubConnector.collection_at(ISSUES[:at] + damage + ISSUES[at:], settings):
                origins.add(found.origin)
    assert origins
    for origin in origins:
        host, _, name, _ = origin.removeprefix("https://").split("/")
        assert host == "github.com" and name.strip(".") and not {*origin} & {*"?#@% \n\\\u212a"}


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("acme/widgets/issues/12#issuecomment-5", f"a single issue.*add {ISSUES}"),
        ("acme/widgets/discussions/7", "a single discussion"),
        ("acme/widgets/issues?q=is%3Aissue+label%3Abug", "a filtered list"),
        ("acme/widgets/issues?q=is%3Aopen", "a filtered list"),
        ("acme/widgets/discussions?discussions_q=is%3Aanswered", "a filtered list"),
        ("acme/widgets/discussions/categories/q-a", "one category"),
        ("acme/widgets/labels/bug", "a label"),
        ("acme/widgets/issues/new/choose", "another page"),
        ("orgs/acme/discussions", "github.com/acme/REPOSITORY/discussions"),
    ],
)
def test_a_page_that_shows_only_some_is_refused_with_the_address_of_all(settings, path, said):
    with pytest.raises(LibraryError, match=said):
        collection_at(f"https://github.com/{path}", settings)


@pytest.mark.parametrize(
    ("address", "kind"),
    [
        ("https://github.com/acme/widgets", "git"),
        ("https://github.com/acme/issues", "git"),
        ("https://github.com/acme/widgets/tree/main/issues", "git"),
        ("https://docs.example.com/acme/widgets/issues", "website"),
    ],
)
def test_other_addresses_are_left_to_other_connectors(settings, address, kind):
    assert collection_at(address, settings).kind == kind


def test_a_companys_own_server_must_be_the_configured_one(settings):
    address = "https://github.acme.example/acme/widgets/issues"
    with pytest.raises(LibraryError, match=r"set FOOTNOTE_GITHUB_URL=https://github\.acme\.example"):
        collection_at(address, settings)
    assert collection_at(address, Settings(github_url="https://github.acme.example/api/v3")).origin == address
