"""Random companies go through the connector, and the outcome is compared with Confluence's rules, applied directly."""

import random
from collections import Counter
from contextlib import aclosing
from itertools import combinations

from agent_core.access.document_permissions import Group, PermissionTable
from agent_core.retrieval.connectors.confluence import ConfluenceConnector
from agent_core.settings import Settings
from tests.retrieval.services.syncing import principals_of
from tests.standins.confluence import confluence
from tests.standins.confluence.cloud import Cloud
from tests.standins.confluence.company import ANONYMOUS, LICENSED

PEOPLE, GROUPS = ("ann", "bob", "cy", "dee", "eve", "flo"), ("staff", "R&D team", "leads")
AUDIENCES = [*combinations((*PEOPLE, "stranger"), 1), *combinations(PEOPLE[:4], 2)]


def is_named(site, name, names):
    """Whether a person is one of these, or in one of these groups at any depth."""
    reached = set(names)
    for _ in GROUPS:
        reached |= {member for group in reached for member in site.groups.get(group, ())}
    return name in reached


def may_view(site, name, content):
    viewers = site.viewers | {holder for holder, role in (site.roles or {}).items() if role == "viewer"}
    person = site.people.get(name)
    can_log_in = bool(person and person.active and not person.bot)
    is_let_in = can_log_in and (
        name in viewers if person.guest else LICENSED in viewers or is_named(site, name, viewers)
    )
    if content.space != "ENG" or not (is_let_in or (ANONYMOUS in viewers and site.admits_anonymous)):
        return False
    while content:
        if content.restricted_to and not (can_log_in and is_named(site, name, content.restricted_to)):
            return False
        content = content.parent
    return True


def some(chance, names, most):
    return set(chance.sample(names, chance.randint(1, most)))


def build(site, chance):
    is_cloud = isinstance(site, Cloud)
    site.clear()
    site.page_size = chance.choice([2, 5, 200, 200])
    site.version = chance.choice([(8, 5), (9, 2)])
    for name in PEOPLE:
        bot, guest = (is_cloud and chance.random() < share for share in (0.03, 0.1))
        site.person(name, hides_email=chance.random() < 0.05, bot=bot, guest=guest)
    for name in GROUPS:
        site.group(name, *some(chance, PEOPLE + GROUPS, 5))
    share_space(site, chance)
    tree = [site.page("Home")]
    kinds = ["page"] * 4 + ["folder", "whiteboard", "database"] * is_cloud
    for number in range(7):
        status = chance.choices(["current", "archived", "draft"], [30, 2, 1])[0]
        parent = chance.choice([tree[-1], chance.choice([None, *tree])])
        tree.append(site.page(f"Page {number}", parent=parent, type=chance.choice(kinds), status=status))
    for content in (*tree[1:], site.page("News", type="blogpost")):
        content.restricted_to = some(chance, PEOPLE + GROUPS, 5) if chance.random() < 0.3 else set()
    site.attach(chance.choice([each for each in tree if each.type == "page"]), "notes.txt", b"text")


def share_space(site, chance):
    is_cloud = isinstance(site, Cloud)
    holders = (*PEOPLE, *GROUPS, ANONYMOUS, *[LICENSED] * is_cloud)
    site.viewers, site.editors = some(chance, holders, 4), some(chance, holders, 2)
    site.admits_anonymous = chance.random() < 0.4
    if is_cloud and chance.random() < 0.5:
        site.roles = {name: chance.choice(["viewer", "no-view"]) for name in sorted(some(chance, holders, 3))}


def change(site, chance):
    tree = [each for each in site.contents.values() if each.type not in ("attachment", "blogpost")]
    content, other = chance.sample(tree, 2)
    match chance.randrange(7):
        case 0:
            content.restricted_to = set() if content.restricted_to else some(chance, PEOPLE + GROUPS, 3)
        case 1 if content not in other.ancestors:
            content.parent = other
        case 2:
            site.groups[chance.choice(GROUPS)] ^= some(chance, PEOPLE, 3)
        case 3:
            site.people[chance.choice(PEOPLE)].active = False
        case 4:
            site.delete(content)
        case 5:
            content.space = "HR"  # search still finds it here
        case _:
            share_space(site, chance)


async def outcomes(site, settings):
    collection = ConfluenceConnector.collection_at(site.address, settings)
    async with aclosing(ConfluenceConnector(collection, settings)) as connector:
        fetched = [each async for each in connector.permissions()]
    permissions = {each.name: each.permissions for each in fetched if not isinstance(each, Group)}
    table = PermissionTable(permissions, [each for each in fetched if isinstance(each, Group)])
    documents = [each for kind in ("page", "blogpost", "attachment") for each in site.current(kind)]
    documents = [each for each in documents if each.type != "attachment" or each.parent.status == "current"]
    assert permissions.keys() <= {each.id for each in documents}
    counts = Counter()
    for audience in AUDIENCES:
        allowed = table.open_to_all(principals_of(f"{name}@example.com") for name in audience)
        counts.update((each.id in allowed, all(may_view(site, name, each) for name in audience)) for each in documents)
    return counts


async def compare(count, seed):
    """How often a document was (allowed, safe) for an audience, in `count` companies, before and after changes."""
    chance, counts = random.Random(seed), Counter()
    async with confluence() as cloud, confluence(cloud=False) as server:
        sites = [(site, Settings(**site.settings)) for site in (cloud, server)]
        for number in range(count):
            site, settings = sites[number % 2]
            build(site, chance)
            counts += await outcomes(site, settings)
            for _ in range(3):
                change(site, chance)
            counts += await outcomes(site, settings)
            site.requests.clear()
    return counts


async def test_random_companies_leak_nothing_and_are_denied_little():
    counts = await compare(8, seed=1)
    assert not counts[True, False]
    assert counts[False, False] > 300 and counts[True, True] > 3 * counts[False, True]
