"""A service that lives in memory, for what all connectors share."""

from dataclasses import dataclass, field

from agent_core.access import ACL, SOURCE
from agent_core.access.document_permissions import Group, Permissions
from agent_core.retrieval import Collection
from agent_core.retrieval.connectors.base import Connector, FetchedDocument, FetchedPermissions, OriginDown

COLLECTION = Collection("top", "drive", "https://drive.google.com/drive/folders/top", audience=ACL.of(SOURCE))


@dataclass
class File:
    permissions: Permissions
    text: str | bytes | Exception = "Some text."
    version: str = "1"
    ancestors: tuple = ()


@dataclass
class FakeService:
    files: dict = field(default_factory=dict)  # by title. Each one's name is `id-` and its title.
    groups: dict = field(default_factory=dict)  # the members of each
    fails_after: int | None = None  # so many items of a listing
    failure: Exception = OriginDown("It is down.")  # noqa: RUF009
    downloads: list = field(default_factory=list)

    def _listed(self, items):
        for number, item in enumerate(items):
            if number == self.fails_after:
                raise self.failure
            yield item

    async def _download(self, title):
        self.downloads.append(title)
        text = self.files[title].text
        if callable(text):
            text = await text()
        if isinstance(text, Exception):
            raise text
        return text if isinstance(text, bytes) else text.encode()

    def connector(self):
        service = self

        class FakeConnector(Connector):
            has_permissions = True

            @classmethod
            def collection_at(cls, address, settings):
                is_own = address.startswith("https://drive.google.com/")
                return Collection(cls.root_of(address), "drive", address) if is_own else None

            @classmethod
            def root_of(cls, origin):
                return origin.rpartition("/")[2]

            async def permissions(self):
                groups = [Group(name, frozenset(members)) for name, members in service.groups.items()]
                files = [FetchedPermissions(f"id-{title}", file.permissions) for title, file in service.files.items()]
                for each in service._listed([*groups, *files]):
                    yield each

            async def documents(self, known):
                for title, file in service._listed([*service.files.items()]):
                    if self.collection.root in ("top", *file.ancestors):
                        yield FetchedDocument(
                            f"id-{title}",
                            f"https://docs.example.com/d/id-{title}",
                            read_as="file.md",
                            title=title,
                            version=file.version,
                            download=lambda title=title: service._download(title),
                            ancestors=file.ancestors,
                        )

        return FakeConnector
