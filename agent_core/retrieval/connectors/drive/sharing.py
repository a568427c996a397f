"""Works out who may read each file, from Drive's permissions."""

import time
from collections.abc import Collection, Sequence

from agent_core.access.document_permissions import ANYONE, Permissions, principal
from agent_core.retrieval.connectors.api import Malformed, Refused
from agent_core.retrieval.connectors.drive.client import DriveApi, is_denial
from agent_core.retrieval.connectors.drive.directory import person
from agent_core.retrieval.connectors.drive.resources import File, Permission
from agent_core.retrieval.connectors.drive.tree import Item

_READING_ROLES = ("owner", "organizer", "fileOrganizer", "writer", "commenter", "reader")


class Sharing:
    """Reads permissions for one pass, and each folder's only once. Its methods raise `OriginDown`."""

    def __init__(self, api: DriveApi, suspended: Collection[str] = ()) -> None:
        self._api, self._suspended = api, suspended
        self._folders: dict[str, Permissions] = {}
        self._drives: dict[str, Permissions | None] = {}

    async def permissions(self, item: Item) -> Permissions:
        own = await self._granted(item)
        if own.problem or not item.file.drive_id or not (members := await self._members_only(item.file)):
            return own
        if members.problem:
            return members
        return Permissions(own.layers | members.layers, _earliest([own.expires_at, members.expires_at]))

    async def _granted(self, item: Item) -> Permissions:
        """Whom a file or folder is shared with, as one layer."""
        file = item.file
        if file.id in self._folders:
            return self._folders[file.id]
        if item.parent and not (file.has_augmented_permissions or file.inherited_permissions_disabled):
            granted = await self._granted(item.parent)  # this spares a call for most files of a shared drive
        else:
            granted = await self._listed(item)
        if file.is_folder:
            self._folders[file.id] = granted
        return granted

    async def _listed(self, item: Item) -> Permissions:
        """Drive lists inherited permissions too, and marks those that a folder with limited access cuts off.

        It documents that mark only for the folder itself. So below it, an inherited permission is believed only if
        the folder above really grants it.
        """
        file = item.file
        try:
            listed = file.permissions or await self._api.permissions(file.id, file.resource_key)
        except (Refused, Malformed) as error:
            return await self._unreadable(file, error)
        if item.parent and any(each.is_only_inherited for each in listed):
            if (above := await self._granted(item.parent)).problem:
                return above
            [passed_down] = above.layers
            return self._layer([each for each in listed if not each.is_only_inherited or _grantee(each) in passed_down])
        return self._layer(listed) if listed else await self._unreadable(file)

    async def _members_only(self, file: File) -> Permissions | None:
        """The members of a shared drive that is closed to all others. Its files go on listing the others."""
        id = file.drive_id or ""
        if id not in self._drives:
            try:
                is_closed = await self._is_closed(id)
                self._drives[id] = self._layer(await self._api.permissions(id)) if is_closed else None
            except (Refused, Malformed) as error:
                self._drives[id] = await self._unreadable(file, error)
        return self._drives[id]

    async def _is_closed(self, drive_id: str) -> bool:
        try:
            return (await self._api.shared_drive(drive_id)).restrictions.drive_members_only
        except Refused as error:
            if is_denial(error):  # the service account is no member and yet sees a file, so others may too
                return False
            raise

    def _layer(self, listed: Sequence[Permission]) -> Permissions:
        now = time.time()
        grants = [
            (_grantee(each), each.expiration_time.timestamp() if each.expiration_time else None) for each in listed
        ]
        valid = [(who, end) for who, end in grants if who and who not in self._suspended and (end is None or end > now)]
        return Permissions.of([who for who, _ in valid], expires_at=_earliest([end for _, end in valid]))

    async def _unreadable(self, file: File, error: Refused | Malformed | None = None) -> Permissions:
        if error and not (isinstance(error, Refused) and is_denial(error)):
            return Permissions.unreadable(f"{error} The next refresh tries again.")
        email = (await self._api.account.key()).email
        right = "a Manager of the shared drive" if file.drive_id else "an Editor, and let editors change permissions"
        return Permissions.unreadable(
            f"Drive shows who may read a file or folder only to those who may share it. Make {email} {right}."
        )


def _grantee(permission: Permission) -> str:
    """The principal whom a permission lets find and read the file, if any. Sharing by link lets nobody find it."""
    if permission.view or permission.deleted or permission.role not in _READING_ROLES:
        return ""
    match permission.type:
        case "user":
            return person(permission.email_address)
        case "group" if permission.email_address:
            return principal("group", permission.email_address)
        case "domain" if permission.allow_file_discovery and permission.domain:
            return principal("domain", permission.domain)
        case "anyone" if permission.allow_file_discovery:
            return ANYONE
    return ""


def _earliest(ends: Sequence[float | None]) -> float:
    return min(filter(None, ends), default=0)


def groups_in(permissions: Permissions) -> set[str]:
    """The addresses of the groups that are named."""
    return {each.removeprefix("group:") for layer in permissions.layers for each in layer if each.startswith("group:")}
