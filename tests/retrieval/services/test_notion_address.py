"""Notion's addresses, as people paste them."""

import random
from uuid import UUID

import pytest

from agent_core.retrieval import connectors
from agent_core.retrieval.overlaps import root_of
from agent_core.retrieval.types import LibraryError
from agent_core.settings import Settings
from tests.retrieval.handbook import collection_at

ID, OTHER = "393abc1eedcd81f5ae94ec2d55fe98ed", "e234cdc84ad24371a97e999a238bf8f5"


@pytest.mark.parametrize(
    ("address", "name"),
    [
        (f"https://www.notion.so/acme/Team-Handbook-{ID}?pvs=4", "notion-team-handbook"),
        (f"https://app.notion.com/p/Team-Handbook-{ID}?source=copy_link#{OTHER}", "notion-team-handbook"),
        (f"notion.so/Caf%C3%A9-{ID}", "notion-café"),
        (f"notion://www.notion.so/{UUID(ID)}", "notion-fe98ed"),
        (f"https://www.notion.so/acme/{ID}?v={OTHER}", "notion-fe98ed"),
        (f"https://www.notion.so/acme/Tasks-{OTHER}?v={OTHER}&p={ID}&pm=s", "notion-fe98ed"),
        (f"https://www.notion.com/Wiki-{ID}", "notion-wiki"),
    ],
)
def test_an_address_gives_its_page_and_a_name(address, name):
    collection = collection_at(address)
    assert (collection.kind, collection.name, root_of(collection)) == ("notion", name, ID)


def test_every_spelling_of_an_address_is_one_collection():
    pick, settings = random.Random(1), Settings()
    for _ in range(500):
        id = UUID(int=pick.getrandbits(128))
        host = pick.choice(["notion.so", "www.notion.so", "app.notion.com/p", "WWW.Notion.SO", "ann:pw@notion.so"])
        slug = pick.choice(["", "Plan-", "2026-07-04-", "dead-beef-", f"{OTHER}-", "%E8%A8%88%E7%94%BB-", "a.git-"])
        written = pick.choice([id.hex, str(id), id.hex.upper()])
        page = pick.choice([f"{slug}{written}{pick.choice(['', '/'])}?", f"{slug}{OTHER}?p={written}&"])
        rest = pick.choice(["", "pvs=4", f"v={OTHER}", "source=copy_link"]) + pick.choice(["", f"#{OTHER}"])
        address = f"https://{host}/{pick.choice(['', 'acme/'])}{page}{rest}".rstrip("?&")
        assert connectors.collection_at(address, settings).origin == f"https://www.notion.so/{id.hex}", address


@pytest.mark.parametrize("path", ["", "acme", f"Plan-{ID[:-1]}", f"Plan-{ID}0", f"{OTHER}?p={ID[:9]}"])
def test_an_address_without_a_whole_id_is_refused_with_the_fix(path):
    with pytest.raises(LibraryError, match="Copy link"):
        collection_at(f"https://www.notion.so/{path}")


@pytest.mark.parametrize(
    "address",
    [f"https://acme.notion.site/Plan-{ID}", "https://www.notion.com/help", f"https://notion.so.example.com/{ID}"],
)
def test_published_sites_and_other_hosts_are_websites(address):
    assert collection_at(address).kind == "website"
