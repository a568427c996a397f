"""The calls to Drive, and what they share with the Directory's: tokens, rate limits, errors and pages."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from pydantic import ValidationError

from agent_core.retrieval.connectors.api import Api, Malformed, Refused, Reply, retry_after
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.retrieval.connectors.drive.auth import NEW_KEY, ServiceAccount
from agent_core.retrieval.connectors.drive.resources import (
    MOST_PERMISSIONS,
    ErrorReply,
    File,
    FilePage,
    Page,
    Permission,
    Resource,
    SharedDrive,
)
from agent_core.settings import Settings

R = TypeVar("R", bound=Resource)
P = TypeVar("P", bound=Page[Any])

_RATE_LIMITS = ("userRateLimitExceeded", "rateLimitExceeded", "quotaExceeded")
_FIELDS = (
    "id,name,mimeType,parents,driveId,resourceKey,trashed,size,md5Checksum,modifiedTime,webViewLink,shortcutDetails,"
    "capabilities(canDownload,canListChildren)"
)
_MY_DRIVE_FIELDS = f"{_FIELDS},permissions"
_SHARED_DRIVE_FIELDS = f"{_FIELDS},hasAugmentedPermissions,inheritedPermissionsDisabled"
_ALL_DRIVES = {"supportsAllDrives": True}


class Disabled(OriginDown):
    """The service account's project has not enabled the API."""


def reason_of(reply: Reply) -> str:
    """Google's word for an error, such as `notFound`. It is empty if something else answered, such as a proxy."""
    try:
        return ErrorReply.model_validate_json(reply.body).error.errors[0].reason
    except ValidationError:
        return ""


def is_denial(error: Refused) -> bool:
    """Whether Google said that a thing is gone, or closed to the service account."""
    return error.status in (403, 404, 410) and bool(reason_of(error.reply))


class GoogleApi(Api):
    """One of Google's APIs, called with a token for one scope."""

    credential_fix = NEW_KEY
    default_url: str
    product: str  # its name in the Google Cloud console
    scope: str
    acting_as: str | None = None

    def __init__(self, account: ServiceAccount, settings: Settings, on_wait: Callable[[str], None]) -> None:
        super().__init__(settings.google_url or self.default_url, settings, on_wait)
        self.account = account

    async def credentials(self) -> Mapping[str, str]:
        return {"Authorization": f"Bearer {await self.account.token(self.scope, self.acting_as)}"}

    async def renew_credentials(self) -> bool:
        self.account.forget_token(self.scope)
        return True

    def throttle_seconds(self, reply: Reply) -> float | None:
        if reply.status == 403 and reason_of(reply) in _RATE_LIMITS:
            return retry_after(reply)
        return super().throttle_seconds(reply)

    async def get(self, path: str, params: Mapping[str, Any], headers: Mapping[str, str] | None = None) -> Reply:
        """Some 403s are about the whole project. They are no `Refused`, lest they be taken for lost access."""
        try:
            return await self.request(path, params, headers=headers)
        except Refused as error:
            match reason_of(error.reply):
                case "accessNotConfigured":
                    fix = "Enable it in the Google Cloud console, under APIs & Services > Library."
                    raise Disabled(f"The {self.product} is off in the service account's project. {fix}") from None
                case "dailyLimitExceeded":
                    fix = "Wait a day, or raise it in the Google Cloud console, under APIs & Services."
                    raise OriginDown(f"The daily quota of the {self.product} is used up. {fix}") from None
                case "insufficientPermissions":
                    raise OriginDown(f"{self.service} says that the token lacks the scope {self.scope}.") from None
            raise

    async def resource(
        self, shape: type[R], path: str, params: Mapping[str, Any], headers: Mapping[str, str] | None = None
    ) -> R:
        reply = await self.get(path, params, headers)
        return reply.parsed(shape, f"{self.service} sent a reply that Footnote does not understand.")

    async def pages(
        self, shape: type[P], path: str, params: Mapping[str, Any], headers: Mapping[str, str] | None = None
    ) -> list[P]:
        """A page may be short or empty, so only the lack of a token marks the end."""
        pages, used = [await self.resource(shape, path, params, headers)], set[str]()
        while token := pages[-1].next_page_token:
            if token in used:
                raise Malformed(f"{self.service} sent the same page twice. The next sync tries again.")
            used.add(token)
            pages.append(await self.resource(shape, path, {**params, "pageToken": token}, headers))
        return pages


class DriveApi(GoogleApi):
    """Reads Drive as the service account itself, which sees only what was shared with it."""

    service, product = "Google Drive", "Google Drive API"
    default_url = "https://www.googleapis.com"
    scope = "https://www.googleapis.com/auth/drive.readonly"

    async def file(self, id: str, resource_key: str | None = None) -> File:
        params = {**_ALL_DRIVES, "fields": _MY_DRIVE_FIELDS}
        return await self.resource(File, f"/drive/v3/files/{id}", params, _key_header(id, resource_key))

    async def children(self, folder: File) -> list[File]:
        """One folder at a time, since a query for several at once is known to miss files without saying so."""
        return await self._files(folder, {"q": f"'{folder.id}' in parents and trashed=false"})

    async def whole_drive(self, drive: File) -> list[File]:
        return await self._files(drive, {"q": "trashed=false", "corpora": "drive", "driveId": drive.id})

    async def shared_drive(self, id: str) -> SharedDrive:
        return await self.resource(SharedDrive, f"/drive/v3/drives/{id}", {"fields": "restrictions"})

    async def permissions(self, id: str, resource_key: str | None = None) -> list[Permission]:
        params = {**_ALL_DRIVES, "pageSize": MOST_PERMISSIONS, "fields": "nextPageToken,permissions"}
        path = f"/drive/v3/files/{id}/permissions"
        pages = await self.pages(Page[Permission], path, params, _key_header(id, resource_key))
        return [each for page in pages for each in page.entries]

    async def download(self, file: File) -> bytes:
        params = {**_ALL_DRIVES, "alt": "media"}
        return (await self.get(f"/drive/v3/files/{file.id}", params, _key_header(file.id, file.resource_key))).body

    async def export(self, file: File, mime_type: str) -> bytes:
        path = f"/drive/v3/files/{file.id}/export"
        return (await self.get(path, {"mimeType": mime_type}, _key_header(file.id, file.resource_key))).body

    async def _files(self, folder: File, query: Mapping[str, str]) -> list[File]:
        fields = _SHARED_DRIVE_FIELDS if folder.drive_id else _MY_DRIVE_FIELDS
        params = {**query, **_ALL_DRIVES, "includeItemsFromAllDrives": True, "pageSize": 1000}
        params["fields"] = f"nextPageToken,incompleteSearch,files({fields})"
        pages = await self.pages(FilePage, "/drive/v3/files", params, _key_header(folder.id, folder.resource_key))
        if any(page.incomplete_search for page in pages):
            raise OriginDown("Google Drive said that its listing is incomplete. The next sync tries again.")
        return [file for page in pages for file in page.entries]


def _key_header(id: str, resource_key: str | None) -> dict[str, str]:
    return {"X-Goog-Drive-Resource-Keys": f"{id}/{resource_key}"} if resource_key else {}
