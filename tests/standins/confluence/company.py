"""What a Confluence site holds: people, groups and one space. Tests change these values directly."""

from dataclasses import dataclass, field
from itertools import count

ANONYMOUS, LICENSED = "anonymous-users", "all-licensed-users"


@dataclass
class Person:
    name: str
    email: str
    hides_email: bool = False
    active: bool = True
    bot: bool = False
    guest: bool = False  # only on Cloud

    @property
    def id(self):
        return f"7120:{self.name}"


@dataclass(eq=False)
class Content:
    id: str
    title: str
    body: str | bytes
    parent: "Content | None" = None  # for an attachment, its page
    type: str = "page"  # or blogpost, attachment, folder, whiteboard, database, embed
    status: str = "current"  # or draft, archived, trashed
    restricted_to: set = field(default_factory=set)  # names of people and groups. The token's account sees it anyway.
    version: int = 1
    space: str = "ENG"
    indexed_in: str | None = "ENG"  # the space in which search finds it, since the index lags

    def edit(self, body):
        self.body, self.version = body, self.version + 1

    @property
    def ancestors(self):
        """From the top down."""
        return [*self.parent.ancestors, self.parent] if self.parent else []


class Company:
    def __init__(self):
        self.clear()

    def clear(self):
        self.key = "ENG"
        self.people, self.groups, self.contents = {}, {}, {}
        self.viewers = set()  # names of people and groups, ANONYMOUS, or on Cloud LICENSED
        self.editors = set()  # those who have some other permission, which does not let them view
        self.roles = None  # on a Cloud site that uses roles: "viewer" or "no-view", by name
        self.admits_anonymous = False  # the setting for the whole site
        self._ids = count(1001)

    def person(self, name, email=None, **details):
        self.people[name] = Person(name, email or f"{name}@example.com", **details)
        return self.people[name]

    def group(self, name, *members):
        """Its members are the names of people and of other groups."""
        self.groups[name] = set(members)

    def page(self, title, body=None, parent=None, **details):
        body = f"<p>All about {title}.</p>" if body is None else body
        content = Content(str(next(self._ids)), title, body, parent, **details)
        self.contents[content.id] = content
        return content

    def attach(self, page, name, data):
        return self.page(name, data, page, type="attachment")

    def delete(self, content):
        """As in Confluence, its children move up, and its attachments go with it."""
        del self.contents[content.id]
        for each in [each for each in self.contents.values() if each.parent is content]:
            each.parent = content.parent
            if each.type == "attachment":
                del self.contents[each.id]

    def members(self, group):
        found, waiting = set(), [group]
        while waiting:
            new = self.groups.get(waiting.pop(), set()) - found
            found |= new
            waiting += new
        return [self.people[name] for name in sorted(found & self.people.keys())]
