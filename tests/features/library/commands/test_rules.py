"""Chat never widens an audience, and never points a name at another origin."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from agent_core.access import ACL, Readers
from agent_core.access.acl import NOBODY
from agent_core.features.library.commands.overview import Overview
from agent_core.features.library.commands.rules import plan_from_chat
from agent_core.features.library.commands.task import Task
from agent_core.retrieval import LibraryError
from agent_core.retrieval.admin import Options, plan_addition
from agent_core.retrieval.connectors import collection_at
from agent_core.retrieval.listing import Listing
from agent_core.retrieval.overlaps import root_of
from agent_core.retrieval.restrictions import Restrictions
from agent_core.settings import Settings

SITE, REPOSITORY = "https://example.com/hr/", "https://github.com/acme/wiki"
DRIVE, SPACE = "https://drive.google.com/drive/folders/", "https://wiki.example.com/display/HR"


def settings():
    return Settings(confluence_url="https://wiki.example.com", confluence_api_token="a-token", confluence_email="a@b.c")


def at(address, audience="team", **fields):
    collection = collection_at(address, settings())
    return replace(collection, root=root_of(collection), audience=ACL.parse(audience), **fields)


def planned(address, audience="", name=None, *, known=True, **listed):
    listing = Listing(**listed)
    overview = Overview(SimpleNamespace(settings=settings()), listing, Readers(), None, known * [*listing.collections])
    task = Task(address, name, ACL.parse(audience) if audience else None)
    return plan_from_chat(at(address, from_chat=True), task, overview).collection


@pytest.mark.parametrize("state", ["collections", "removed"])
@pytest.mark.parametrize(
    ("held", "address"),
    [(SITE, SITE), (SITE, "http://www.example.com/hr/pay/"), (REPOSITORY, f"{REPOSITORY}.git#main:docs")],
)
def test_a_collection_or_a_part_of_it_gets_no_wider_audience(state, held, address):
    listed = {state: [at(held, "C0HR1, C0IT1", name="first")]}
    assert planned(address, **listed).audience == ACL.of("C0HR1", "C0IT1")
    assert planned(address, "C0HR1", **listed).audience == ACL.of("C0HR1")
    for wider in ("team", "public", "C0HR1 C0ALL1"):
        with pytest.raises(LibraryError, match="Only the operator can widen"):
            planned(address, wider, **listed)


def test_a_part_of_a_collection_that_is_kept_to_some_channels_is_refused():
    with pytest.raises(LibraryError, match="fewer readers"):
        planned(f"{SITE}pay/", removed=[at(SITE, name="hr")], restrictions=Restrictions.listed({"C0HR1": ["hr"]}))


@pytest.mark.parametrize("state", ["collections", "removed"])
def test_a_name_is_not_pointed_at_another_origin(state):
    with pytest.raises(LibraryError, match="is taken") as refusal:
        planned(REPOSITORY, name="hr", **{state: [at(SITE, name="hr")]})
    assert "example.com" not in str(refusal.value)


def test_the_operators_collection_stays_theirs_and_a_hidden_one_is_not_named():
    held = at("https://ann:secret@example.com/hr/", name="layoffs")
    assert planned(SITE, collections=[held]) == held
    with pytest.raises(LibraryError, match=r"^Only the operator can add or change that address\.$"):
        planned(SITE, collections=[held], known=False)


def test_the_operator_adding_it_again_leaves_it_guarded_unless_they_give_a_login():
    listing = Listing(collections=[at(SITE, from_chat=True)])
    assert plan_addition(at(SITE), Options(), listing).collection.from_chat
    assert not plan_addition(at("https://ann:secret@example.com/hr/"), Options(), listing).collection.from_chat


@pytest.mark.parametrize("address", [f"{DRIVE}abcdefghijk", SPACE, f"{REPOSITORY}/issues"])
def test_a_service_is_always_read_with_its_own_permissions(address):
    assert planned(address).audience.is_source
    assert planned(address, collections=[at(address, "source")]).audience.is_source
    for listed in ({}, {"collections": [at(address, "source")]}):
        with pytest.raises(LibraryError):
            planned(address, "team", **listed)
    with pytest.raises(LibraryError, match="Only the operator can widen"):
        planned(address, removed=[at(address, "C0HR1")])


@pytest.mark.parametrize(
    ("address", "held", "reason"),
    [
        (f"https://www.notion.so/Plans-{'a' * 32}", [], "only the operator can add from Notion"),
        (f"{DRIVE}abcdefghijk", [f"{DRIVE}zyxwvutsrqp"], "cannot tell whether"),
        ("https://elsewhere.example/display/HR", [], "not the address of the Confluence"),
        ("https://alias.atlassian.net/wiki/spaces/HR", [SPACE], "whose readers the operator chose"),
    ],
)
def test_what_cannot_be_made_safe_is_refused_with_the_reason(address, held, reason):
    with pytest.raises(LibraryError, match=reason):
        planned(address, name="new", collections=[at(each, "C0HR1") for each in held])


@pytest.mark.parametrize("audience", [ACL.of("team"), ACL.of("public"), NOBODY])
def test_a_drive_folder_is_refused_if_it_could_take_documents_from_one_whose_readers_the_operator_chose(audience):
    with pytest.raises(LibraryError, match="cannot tell whether"):
        planned(f"{DRIVE}abcdefghijk", name="new", collections=[replace(at(f"{DRIVE}zyxwvutsrqp"), audience=audience)])
