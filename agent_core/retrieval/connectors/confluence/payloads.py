"""The parts of Confluence's replies that Footnote reads. Cloud and Data Center often name one thing differently."""

from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, RootModel, StringConstraints

Row = TypeVar("Row")
Id = Annotated[str, StringConstraints(min_length=1)]


def at(*paths: str, default: Any = ...) -> Any:
    """A field that is at the first of these dotted paths that the reply has."""
    return Field(default, validation_alias=AliasChoices(*(AliasPath(*path.split(".")) for path in paths)))


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, populate_by_name=True, defer_build=True)


class Batch(Payload, Generic[Row]):
    """One page of a list."""

    results: tuple[Row, ...]
    limit: int | None = None  # the one that the server used, which may be lower than the one asked for
    next_url: str | None = at("_links.next", default=None)

    @property
    def is_full(self) -> bool:
        return self.limit is not None and 0 < self.limit <= len(self.results)

    @property
    def may_go_on(self) -> bool:
        return bool(self.results and (self.next_url or self.is_full or self.limit is None))


class Links(Payload):
    site: str = at("_links.base", default="")  # the address that the site knows as its own


class User(Payload):
    id: str | None = at("accountId", "userKey", default=None)
    username: str | None = None  # only on Data Center
    type: str = "known"
    account_type: str | None = at("accountType", default=None)
    status: str | None = at("accountStatus", "status", default=None)
    email: str | None = None  # blank if its owner hides it
    name: str | None = at("displayName", "publicName", default=None)
    is_guest: bool | None = at("isGuest", default=None)
    is_external: bool | None = at("isExternalCollaborator", "externalCollaborator", default=None)

    @property
    def is_active_person(self) -> bool:
        is_active = (self.status or "active").lower() in ("active", "current")
        return is_active and self.account_type != "app" and self.type not in ("anonymous", "unknown")


class UserGroup(Payload):
    id: str | None = None  # only on Cloud
    name: str | None = None


class Restriction(Payload):
    """Both lists must be there. A reply that leaves them out does not say that the page is unrestricted."""

    users: Batch[User] = at("restrictions.user")
    groups: Batch[UserGroup] = at("restrictions.group")

    @property
    def may_go_on(self) -> bool:
        return self.users.may_go_on or self.groups.may_go_on


class Space(Payload):
    id: Id
    key: Id
    alias: str | None = at("currentActiveAlias", "alias", default=None)  # its key in addresses, if that was changed


class Ancestor(Payload):
    id: Id
    type: str = "page"


class Content(Payload):
    """A page, a blog post or an attachment, as it is listed."""

    id: Id
    type: str = "page"
    status: str = "current"
    title: str
    version: int = at("version.number")
    changed_at: datetime | None = at("version.createdAt", "version.when", default=None)
    link: str | None = at("_links.webui", default=None)
    space_key: str | None = at("space.key", default=None)
    parent_id: str | None = at("parentId", default=None)  # only on Cloud
    ancestors: tuple[Ancestor, ...] | None = None  # only on Data Center
    restriction: Annotated[Restriction | object, Field(union_mode="left_to_right")] = at(
        "restrictions.read", default=None
    )
    container_id: str | None = at("container.id", default=None)  # an attachment's page
    size: int | None = at("extensions.fileSize", default=None)
    download_link: str | None = at("_links.download", default=None)


class Body(Payload):
    markup: str = at("body.storage.value")


class Grant(Payload):
    """One space permission."""

    operation: str = at("operation.key", "operation.operationKey")
    target: str | None = at("operation.targetType", default=None)
    kind: str = at("principal.type", "subject.type", default="anonymous")
    holder: str | None = at("principal.id", "subject.userKey", "subject.name", default=None)

    @property
    def is_to_view(self) -> bool:
        return (self.operation, self.target) == ("read", "space")


class Grants(RootModel[tuple[Grant, ...]]):
    """Data Center sends them all at once, as a bare list."""


class RoleAssignment(Payload):
    kind: str = at("principal.principalType")
    holder: Id = at("principal.principalId")
    role_id: Id = at("roleId")


class Role(Payload):
    permissions: tuple[str, ...] = at("spacePermissions")


class Verdict(Payload):
    is_allowed: bool = at("hasPermission")


class RpcGrant(Payload):
    """With neither name, it is for anonymous users."""

    username: str | None = at("userName", default=None)
    group: str | None = at("groupName", default=None)


class RpcGrantSet(Payload):
    type: str
    grants: tuple[RpcGrant, ...] = at("spacePermissions")


class RpcGrantSets(Payload):
    result: tuple[RpcGrantSet, ...]
