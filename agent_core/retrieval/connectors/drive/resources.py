"""The parts of Google's replies that the connector reads. A reply that does not fit them is not used."""

from typing import Annotated, Generic, TypeVar

from pydantic import (
    AliasChoices,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic.alias_generators import to_camel

from agent_core.retrieval.connectors.drive.address import ID

Id = Annotated[str, StringConstraints(pattern=f"^{ID}$")]
T = TypeVar("T")

FOLDER = "application/vnd.google-apps.folder"
MOST_PERMISSIONS = 100  # in one reply


class Resource(BaseModel):
    model_config = ConfigDict(frozen=True, alias_generator=to_camel)


class PermissionDetail(Resource):
    inherited: bool


class Permission(Resource):
    type: str
    role: str
    email_address: str = ""
    domain: str = ""
    allow_file_discovery: bool = False
    view: str = ""  # if set, it shows only a folder's name, or a published copy
    deleted: bool = False
    expiration_time: AwareDatetime | None = None
    permission_details: tuple[PermissionDetail, ...] = ()

    @property
    def is_only_inherited(self) -> bool:
        return bool(self.permission_details) and all(each.inherited for each in self.permission_details)


class Capabilities(Resource):
    """What the service account may do with a file."""

    can_download: bool = True
    can_list_children: bool = True


class Shortcut(Resource):
    target_id: Id
    target_resource_key: Id | None = None


class File(Resource):
    """A file, a folder or a shortcut."""

    id: Id
    name: str
    mime_type: str
    parents: tuple[Id, ...] = ()
    drive_id: Id | None = None  # of its shared drive
    resource_key: Id | None = None
    trashed: bool = False
    size: int = 0
    md5_checksum: str = ""
    modified_time: AwareDatetime | None = None
    web_view_link: str = ""
    capabilities: Capabilities = Capabilities()
    shortcut_details: Shortcut | None = None
    permissions: tuple[Permission, ...] = ()  # only outside shared drives, and if the service account may share it
    has_augmented_permissions: bool = True  # false only in a shared drive, if nobody was added to this very file
    inherited_permissions_disabled: bool = False

    @field_validator("permissions", mode="wrap")
    @classmethod
    def _whole_or_none(cls, value: object, validate: ValidatorFunctionWrapHandler) -> tuple[Permission, ...]:
        """A list that is malformed, or may be cut off, is asked for separately. It must not fail the whole listing."""
        try:
            permissions: tuple[Permission, ...] = validate(value)
        except ValidationError:
            return ()
        return permissions if len(permissions) < MOST_PERMISSIONS else ()

    @property
    def is_folder(self) -> bool:
        return self.mime_type == FOLDER


class Restrictions(Resource):
    drive_members_only: bool = False


class SharedDrive(Resource):
    restrictions: Restrictions


class Member(Resource):
    type: str
    id: str = ""
    email: str = ""
    status: str = ""


class User(Resource):
    primary_email: str
    suspended: bool = False
    archived: bool = False


class Page(Resource, Generic[T]):
    """The Directory leaves an empty list out."""

    entries: tuple[T, ...] = Field((), validation_alias=AliasChoices("permissions", "members", "users"))
    next_page_token: str = ""


class FilePage(Page[File]):
    entries: tuple[File, ...] = Field(validation_alias="files")  # required, or any JSON would pass for an empty folder
    incomplete_search: bool = False


class _Cause(Resource):
    reason: str = ""


class _Error(Resource):
    errors: tuple[_Cause, ...] = Field(min_length=1)


class ErrorReply(Resource):
    error: _Error
