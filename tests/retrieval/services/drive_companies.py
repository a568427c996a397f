"""Random companies on Drive, with an oracle that decides who may read what by Drive's rules alone."""

import random
import tempfile
import time
from collections import Counter
from pathlib import Path

from tests.retrieval.handbook import resync
from tests.retrieval.services.syncing import add_source, library_with, readable, refresh
from tests.standins.drive import ACCOUNT, COMPANY, DOC, FOLDER, google

STAFF = [f"{name}@acme.example" for name in ("ann", "bob", "cat", "dan")] + ["eve@acme-labs.example"]
PEOPLE = [*STAFF, "guy@partner.example"]
GROUPS = [f"team{number}@acme.example" for number in range(4)]
DOMAINS = ["acme.example", "partner.example", "anyone"]


def may_read(drive, person, file):
    def is_in(grantee):
        if grantee in drive.groups:
            return any(map(is_in, drive.groups[grantee]))
        return grantee in (person, person.partition("@")[2], "anyone") or (grantee == COMPANY and person in STAFF)

    def roles_on(item):
        return {
            grant.role
            for grantee, grant in item.grants.items()
            if is_in(grantee) and grant.discoverable and not (grant.view or grant.deleted)
            if grant.expires is None or grant.expires > time.time()
        }

    def opens(item):
        if roles_on(item):
            return True
        if item.limited:
            return bool(item.drive) and "organizer" in roles_on(item.drive)
        return bool(item.parent) and opens(item.parent)

    if person in drive.suspended or file.id not in drive.items or any(each.trashed for each in file.lineage):
        return False
    return opens(file) and not (file.drive and file.drive.members_only and not roles_on(file.drive))


class Company:
    def __init__(self, drive, rng):
        self.drive, self.rng = drive, rng
        drive.users |= set(STAFF)
        drive.page_size, drive.lists_cut_off_grants = rng.choice([3, 100, 100]), rng.random() < 0.3
        for address in GROUPS:
            self.fill(address)
        self.tops = [drive.shared_drive("Top") if rng.random() < 0.5 else drive.folder("Top") for _ in range(2)]
        self.root = rng.choice([self.tops[0], self.tops[0], drive.folder("Part", self.tops[0])])
        self.folders = [self.root, self.root, self.tops[1]]
        for number in range(4):
            self.folders.append(drive.folder(f"Folder {number}", rng.choice(self.folders)))
        self.files = [drive.doc(f"File {n}", "Text.", rng.choice(self.folders) if n else self.root) for n in range(8)]
        for _ in range(2):
            drive.shortcut("Link", rng.choice(self.folders + self.files), rng.choice(self.folders))
        for _ in range(12):
            self.share()
        for _ in range(3):
            self.change()

    def fill(self, group):
        inner = GROUPS[GROUPS.index(group) + 1 :]
        self.drive.group(group, *self.rng.sample([*PEOPLE, *inner, COMPANY], self.rng.randint(0, 3)))

    def share(self):
        rng, item = self.rng, self.rng.choice(self.tops + self.folders + self.files)
        if item.is_drive:
            self.drive.share(item, rng.choice(PEOPLE + GROUPS), role=rng.choice(["reader", "writer", "organizer"]))
        elif rng.random() < 0.25:
            view = "published" if item.mime_type == DOC and rng.random() < 0.2 else ""
            self.drive.share(item, rng.choice(DOMAINS), discoverable=rng.random() < 0.5, view=view)
        else:
            expires = rng.choice([None, None, None, time.time() - 60, time.time() + 86_400])
            self.drive.share(item, rng.choice(PEOPLE + GROUPS), expires=expires, deleted=rng.random() < 0.05)

    def change(self):
        rng, drive = self.rng, self.drive
        item = rng.choice(self.folders[3:] + self.files[1:])
        match rng.choice(["share", "unshare", "unshare", "group", "limit", "limit", "move", "suspend", "close", "end"]):
            case "share":
                self.share()
            case "unshare":
                grants = [(each, grantee) for each in drive.items.values() for grantee in each.grants]
                drive.unshare(*rng.choice([grant for grant in grants if grant[1] in PEOPLE + GROUPS + DOMAINS]))
            case "group":
                self.fill(rng.choice(GROUPS))
            case "limit":
                item.limited = not item.limited
                if rng.random() < 0.9 and not item.drive:
                    drive.share(item, ACCOUNT, role="writer")
            case "move":
                places = [each for each in self.folders if item not in each.lineage and each.drive is item.drive]
                item.parent = rng.choice(places)
            case "suspend":
                # Sharing with a domain cannot leave one person out, so this one is of a domain that has no grants.
                drive.suspended ^= {"eve@acme-labs.example"}
            case "close":
                rng.choice(self.tops).members_only ^= True
            case "end":
                item.trashed = True

    def covered(self):
        """The files that lie below the root, or below something that a shortcut there leads to."""
        items, starts = self.drive.items.values(), {self.root}
        while True:
            inside = [each for each in items if starts & {*each.lineage} and not any(up.trashed for up in each.lineage)]
            if not (targets := {each.target for each in inside if each.target} - starts):
                return [each for each in inside if each.mime_type != FOLDER]
            starts |= targets

    def is_safe(self, audience, file):
        # "Anyone" needs no login, so it lets in even a suspended person.
        return all(may_read(self.drive, person, file) or may_read(self.drive, "no@body", file) for person in audience)


async def compare(count, seed):
    """How often a document was (allowed, safe) for an audience, in `count` companies that change twice."""
    outcomes = Counter()
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        with tempfile.TemporaryDirectory() as folder:
            async with google(Path(folder)) as drive:
                company = Company(drive, rng)
                with library_with(**drive.settings, data_dir=folder) as library:
                    await add_source(library, company.root.url)
                    outcomes += await _judged(library, company)
                    for update in (refresh, resync):
                        for _ in range(3):
                            company.change()
                        await update(library)
                        outcomes += await _judged(library, company)
    return outcomes


async def _judged(library, company):
    outcomes, covered = Counter(), company.covered()
    for audience in [*([person] for person in PEOPLE), company.rng.sample(PEOPLE, 2), company.rng.sample(PEOPLE, 3)]:
        allowed = await readable(library, *audience)
        outcomes.update(
            (each.name in allowed, each in covered and company.is_safe(audience, each)) for each in company.files
        )
    return outcomes
