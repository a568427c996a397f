"""What the stand-in holds: accounts, one organisation, and repositories. Tests change these objects directly."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count


class Clock:
    """Each change happens a minute after the last."""

    def __init__(self):
        self.now, self.ids = datetime(2024, 3, 1, tzinfo=UTC), count(1000)

    def tick(self):
        self.now += timedelta(minutes=1)
        return f"{self.now:%Y-%m-%dT%H:%M:%SZ}"


@dataclass
class User:
    login: str
    verified: str = ""  # an address in one of the organisation's verified domains
    saml: str = ""  # the name that single sign-on gives
    profile: str = ""  # the address on the public profile
    type: str = "User"


@dataclass
class Organisation:
    owners: set = field(default_factory=set)
    members: set = field(default_factory=set)
    members_may_read: bool = False  # the base permission
    teams: dict = field(default_factory=dict)  # the logins in each, by its slug
    parents: dict = field(default_factory=dict)  # of the teams that lie inside another

    def members_of(self, team):
        children = [child for child, parent in self.parents.items() if parent == team]
        return self.teams[team].union(*map(self.members_of, children))


class Post:
    def __init__(self, clock, body, author):
        self.clock, self.body, self.author, self.id = clock, body, author, next(clock.ids)
        self.created_at = self.updated_at = clock.tick()

    def edit(self, **changes):
        vars(self).update(changes, updated_at=self.clock.tick())


class Comment(Post):
    """Editing or deleting one leaves its thread's time alone, as GitHub may."""

    def __init__(self, thread, siblings, body, author):
        super().__init__(thread.clock, body, author)
        self.thread, self.siblings, self.replies = thread, siblings, []
        self.is_hidden = self.is_answer = False
        self.deleted_at = None
        siblings.append(self)

    def reply(self, body, author="bob"):
        return Comment(self.thread, self.replies, body, author)

    def delete(self):
        if self.replies:
            self.edit(body="", author=None, deleted_at=self.clock.tick())
        else:
            self.siblings.remove(self)


class Thread(Post):
    """An issue, a pull request or a discussion."""

    def __init__(self, repository, kind, title, body, author, labels):
        super().__init__(repository.clock, body, author)
        self.kind, self.title, self.labels, self.comments, self.closed_as = kind, title, labels, [], None
        self._join(repository)

    @property
    def url(self):
        return f"{self.repository.url}/{self.kind}/{self.number}"

    def comment(self, body, author="bob"):
        self.edit()
        return Comment(self, self.comments, body, author)

    def delete(self):
        del self.repository.threads[self.number]

    def transfer(self, repository):
        self.delete()
        self.repository.transferred[self.number] = self
        self._join(repository)

    def _join(self, repository):
        self.repository, self.number = repository, next(repository.numbers)
        repository.threads[self.number] = self


class Repository:
    def __init__(self, clock, full_name, *, private=False, collaborators=(), teams=(), host="https://github.com"):
        self.clock, self.full_name, self.host, self.id = clock, full_name, host, next(clock.ids)
        self.visibility = "private" if private else "public"
        self.collaborators, self.teams = {*collaborators}, {*teams}
        self.has_issues = self.has_discussions = True
        self.created_at, self.former_names = clock.tick(), set()
        self.threads, self.transferred, self.numbers = {}, {}, count(1)

    @property
    def url(self):
        return f"{self.host}/{self.full_name}"

    @property
    def issues_url(self):
        return f"{self.url}/issues"

    @property
    def discussions_url(self):
        return f"{self.url}/discussions"

    def issue(self, title, body="Some words.", author="ann", labels=()):
        return Thread(self, "issues", title, body, author, labels)

    def pull_request(self, title, body="Some words.", author="ann"):
        return Thread(self, "pull", title, body, author, ())

    def discussion(self, title, body="Some words.", author="ann", labels=()):
        return Thread(self, "discussions", title, body, author, labels)

    def rename(self, full_name):
        self.former_names.add(self.full_name.lower())
        self.full_name = full_name

    def of_kind(self, *kinds):
        return [thread for thread in self.threads.values() if thread.kind in kinds]
