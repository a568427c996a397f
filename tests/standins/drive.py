"""A strict stand-in for Google Drive, Workspace's Directory and Google's token endpoint.

    async with google(tmp_path) as drive:
        folder = drive.folder("Handbook")  # it is shared with the service account, as an Editor
        drive.share(drive.doc("Leave", "27 days a year.", folder), "ann@acme.example")
        with library_with(**drive.settings) as library:
            await add_source(library, folder.url)

A grantee is an address, a domain or "anyone". An address is a group's if `drive.groups` has it.
"""

import hashlib
import json
import re
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from itertools import count

from aiohttp import web
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from tests.standins.loopback import serve

ACCOUNT = "footnote@acme-bots.iam.gserviceaccount.com"
CLIENT_ID = "104729000000000000001"
ADMIN, OWNER = "admin@acme.example", "owner@acme.example"
COMPANY = "C01acme00"  # as a group's member, it means all of `users`
DRIVE_SCOPE, GROUP_SCOPE, USER_SCOPE = (
    f"https://www.googleapis.com/auth/{name}.readonly"
    for name in ("drive", "admin.directory.group", "admin.directory.user")
)
FOLDER, SHORTCUT, DOC, SHEET, SLIDES, FORM = (
    f"application/vnd.google-apps.{kind}"
    for kind in ("folder", "shortcut", "document", "spreadsheet", "presentation", "form")
)
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PPTX = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
ROLES = ("reader", "commenter", "writer", "fileOrganizer", "organizer", "owner")
EXPORT_LIMIT = 10 * 2**20

_EXPORTS = {DOC: ("text/markdown",), SHEET: (XLSX,), SLIDES: (PPTX, "text/plain")}
_FILE_FIELDS = """kind id name mimeType parents driveId resourceKey trashed size md5Checksum modifiedTime version
webViewLink shortcutDetails capabilities permissions hasAugmentedPermissions inheritedPermissionsDisabled"""


@dataclass
class Grant:
    role: str = "reader"
    discoverable: bool = True  # for a domain or anyone. False is sharing by link.
    expires: float | None = None
    view: str = ""
    deleted: bool = False

    @property
    def is_in_force(self):
        return not (self.view or self.deleted) and (self.expires is None or self.expires > time.time())


@dataclass(eq=False)
class Item:
    """A file, folder, shortcut or shared drive. Tests change its attributes directly."""

    id: str
    name: str
    mime_type: str
    parent: "Item | None" = None
    content: bytes = b""
    plain_text: bytes = b""  # what Slides give as text
    grants: dict[str, Grant] = field(default_factory=dict)
    target: "Item | None" = None
    is_drive: bool = False
    members_only: bool = False  # of a shared drive
    limited: bool = False  # it inherits no permissions
    trashed: bool = False
    downloadable: bool = True
    editors_can_share: bool = True
    resource_key: str = ""  # if set, a request for it must bring the key
    size: int | None = None
    modified: float = 1_740_000_000
    version: int = 1

    @property
    def url(self):
        if self.mime_type == FOLDER:
            return f"https://drive.google.com/drive/folders/{self.id}"
        if editor := {DOC: "document", SHEET: "spreadsheets", SLIDES: "presentation"}.get(self.mime_type):
            return f"https://docs.google.com/{editor}/d/{self.id}/edit"
        return f"https://drive.google.com/file/d/{self.id}/view"

    @property
    def lineage(self):
        return [self, *(self.parent.lineage if self.parent else ())]

    @property
    def drive(self):
        return top if (top := self.lineage[-1]).is_drive else None


@dataclass
class Exchange:
    path: str
    query: dict
    status: int
    reply: object  # if it is JSON


@dataclass
class _Fault:
    pattern: str
    status: int
    body: object
    times: float
    after: int


class _Refusal(Exception):
    pass


def error(status, reason):
    return {"error": {"code": status, "message": reason, "errors": [{"domain": "global", "reason": reason}]}}


class Google:
    def __init__(self):
        self.url, self.settings = "", {}
        self.items = {}
        self.groups = {}  # the addresses in each, by its own
        self.users = {ADMIN, OWNER}
        self.suspended = set()
        self.delegated = {GROUP_SCOPE, USER_SCOPE}
        self.page_size = 2  # and each listing's second page is empty
        self.incomplete = False
        self.lists_cut_off_grants = False  # whether items below a limited folder list those whom it keeps out
        self.key_is_revoked = False
        self.tokens = {}  # the scope of each that is still valid. Clear it to make them expire.
        self.token_seconds = 3599
        self.log = []
        self._faults, self._numbers = [], count(1)

    def shared_drive(self, name, account="organizer"):
        return self._add(name, FOLDER, None, account, is_drive=True)

    def folder(self, name, parent=None, account="writer", **attributes):
        """`account` is the service account's role, if the folder has no parent."""
        return self._add(name, FOLDER, parent, None if parent else account, **attributes)

    def doc(self, name, text, parent, **attributes):
        return self.file(name, text, parent, DOC, **attributes)

    def file(self, name, content, parent, mime_type="application/octet-stream", **attributes):
        content = content.encode() if isinstance(content, str) else content
        return self._add(name, mime_type, parent, None, content=content, **attributes)

    def shortcut(self, name, target, parent):
        return self._add(name, SHORTCUT, parent, None, target=target)

    def group(self, address, *members):
        self.groups[address] = set(members)
        return address

    def share(self, item, *grantees, **grant):
        item.grants |= {each: Grant(**grant) for each in grantees}
        item.version += 1
        return item

    def unshare(self, item, grantee):
        del item.grants[grantee]
        item.version += 1

    def edit(self, item, text):
        item.content, item.modified, item.version = text.encode(), item.modified + 60, item.version + 1

    def delete(self, item):
        self.items = {id: each for id, each in self.items.items() if item not in each.lineage}

    def fail(self, pattern, status, reason="backendError", *, times=float("inf"), after=0, body=None):
        """Answer thus where the pattern is found in a request's path and query, once `after` of them have passed."""
        self._faults.append(_Fault(pattern, status, error(status, reason) if body is None else body, times, after))

    def throttle(self, times, pattern="/drive/"):
        self.fail(pattern, 403, "userRateLimitExceeded", times=times)

    def recover(self):
        self._faults.clear()

    @property
    def downloads(self):
        """The id of the file in each request for content."""
        wanted = [each for each in self.log if each.path.endswith("/export") or each.query.get("alt") == "media"]
        return [each.path.split("/")[4] for each in wanted]

    def _add(self, name, mime_type, parent, account, **attributes):
        id = "1" + hashlib.sha256(b"%d" % next(self._numbers)).hexdigest()[:26] + "-Ab_9Z"
        item = self.items[id] = Item(id, name, mime_type, parent, **attributes)
        if not item.drive:
            item.grants[OWNER] = Grant("owner")
        return self.share(item, ACCOUNT, role=account) if account else item

    def application(self):
        app = web.Application()
        app.router.add_post("/token", self._handler(self._token, None, ""))
        for path, answer, scope, parameters in (
            (
                "files",
                self._files,
                DRIVE_SCOPE,
                "q corpora driveId includeItemsFromAllDrives supportsAllDrives pageSize pageToken",
            ),
            ("files/{id}", self._file, DRIVE_SCOPE, "alt supportsAllDrives"),
            ("files/{id}/export", self._export, DRIVE_SCOPE, "mimeType"),
            ("files/{id}/permissions", self._permission_list, DRIVE_SCOPE, "supportsAllDrives pageSize pageToken"),
            ("drives/{id}", self._drive, DRIVE_SCOPE, ""),
            ("groups", self._group_list, GROUP_SCOPE, "customer maxResults pageToken"),
            ("groups/{id}/members", self._members, GROUP_SCOPE, "includeDerivedMembership maxResults pageToken"),
            ("users", self._user_list, USER_SCOPE, "customer query maxResults pageToken"),
        ):
            prefix = "/drive/v3" if scope == DRIVE_SCOPE else "/admin/directory/v1"
            app.router.add_get(f"{prefix}/{path}", self._handler(answer, scope, f"{parameters} fields"))
        return app

    def _handler(self, answer, scope, parameters):
        async def handle(request):
            try:
                status, body = self._fault(request) or (200, None)
                if body is None:
                    self._admit(request, scope, parameters)
                    body = answer(request) if scope else answer(await request.post())
            except _Refusal as refusal:
                status, reason = refusal.args
                body = error(status, reason) if scope else {"error": reason}
            is_json = not isinstance(body, bytes)
            self.log.append(Exchange(request.path, dict(request.query), status, body if is_json else None))
            return web.json_response(body, status=status) if is_json else web.Response(body=body, status=status)

        return handle

    def _fault(self, request):
        for fault in self._faults:
            if fault.times and re.search(fault.pattern, request.path_qs):
                if not fault.after:
                    fault.times -= 1
                    return fault.status, fault.body
                fault.after -= 1
        return None

    def _admit(self, request, scope, parameters):
        if request.query.keys() - set(parameters.split()):
            raise _Refusal(400, "invalidParameter")
        if scope:
            scheme, _, token = request.headers.get("Authorization", "").partition(" ")
            if scheme != "Bearer" or token not in self.tokens:
                raise _Refusal(401, "authError")
            if self.tokens[token] != scope:
                raise _Refusal(403, "insufficientPermissions")

    def _token(self, form):
        if form.get("grant_type") != "urn:ietf:params:oauth:grant-type:jwt-bearer":
            raise _Refusal(400, "unsupported_grant_type")
        try:
            claims = jwt.decode(form["assertion"], key_pair()[1], audience=f"{self.url}/token")
        except ValueError:
            raise _Refusal(400, "invalid_grant") from None
        if self.key_is_revoked or claims["iss"] != ACCOUNT or claims["exp"] - claims["iat"] > 3600:
            raise _Refusal(400, "invalid_grant")
        if "sub" in claims and claims["sub"] != ADMIN:
            raise _Refusal(400, "invalid_grant")
        if claims["scope"] not in (self.delegated if "sub" in claims else {DRIVE_SCOPE}):
            raise _Refusal(401, "unauthorized_client")
        self.tokens[token := f"ya29.secret-{next(self._numbers)}"] = claims["scope"]
        return {"access_token": token, "expires_in": self.token_seconds, "token_type": "Bearer"}

    def _files(self, request):
        query = request.query
        if not (terms := re.fullmatch(r"(?:'([\w-]+)' in parents)?(?: and )?(trashed ?= ?false)?", query.get("q", ""))):
            raise _Refusal(400, "invalid")
        if (query.get("corpora") == "drive") != ("driveId" in query):
            raise _Refusal(400, "invalid")
        found = [each for each in self.items.values() if not each.is_drive and self._account_entry(each)]
        if "driveId" in query:
            drive = self._membership(query["driveId"], 403, "teamDriveMembershipRequired")
            found = [each for each in found if each.drive is drive]
        if not query.get("supportsAllDrives") == query.get("includeItemsFromAllDrives") == "true":
            found = [each for each in found if not each.drive]
        if terms[1]:
            folder = self._item(request, terms[1])
            found = [each for each in found if each.parent is folder and self._role(folder)]
        found = [each for each in found if not (terms[2] and _is_trashed(each))]
        page, more = self._page(request, found, "pageSize", 1000)
        reply = {"files": [*map(self._resource, page)], "incompleteSearch": self.incomplete, **more}
        return _selected(request, reply, "nextPageToken,incompleteSearch,files(id,name,mimeType)")

    def _file(self, request):
        item = self._item(request)
        if request.query.get("alt") != "media":
            return _selected(request, self._resource(item), "id,name,mimeType")
        if item.mime_type.startswith("application/vnd.google-apps."):
            raise _Refusal(403, "fileNotDownloadable")
        if not item.downloadable:
            raise _Refusal(403, "cannotDownloadFile")
        return item.content

    def _export(self, request):
        item, mime_type = self._item(request), request.query.get("mimeType")
        if item.mime_type not in _EXPORTS:
            raise _Refusal(403, "fileNotExportable")
        if mime_type not in _EXPORTS[item.mime_type]:
            raise _Refusal(400, "badRequest")
        if not item.downloadable:
            raise _Refusal(403, "cannotExportFile")
        if mime_type == "text/plain":
            return item.plain_text
        if (item.size or len(item.content)) > EXPORT_LIMIT:
            raise _Refusal(403, "exportSizeLimitExceeded")
        return item.content

    def _permission_list(self, request):
        if not self._may_share(item := self._item(request)):
            raise _Refusal(403, "insufficientFilePermissions")
        page, more = self._page(request, [*self._permissions(item).values()], "pageSize", 100)
        return _selected(request, {"permissions": page, **more}, "nextPageToken,permissions(id,type,role)")

    def _drive(self, request):
        drive = self._membership(request.match_info["id"], 404, "notFound")
        reply = {"id": drive.id, "name": drive.name, "restrictions": {"driveMembersOnly": drive.members_only}}
        return _selected(request, reply, "id,name")

    def _group_list(self, request):
        return self._directory_page(request, "groups", [{"email": each} for each in self.groups], 200)

    def _members(self, request):
        if (address := request.match_info["id"]) not in self.groups:
            raise _Refusal(404, "notFound")
        members = set(self.groups[address])
        while request.query.get("includeDerivedMembership") == "true" and (
            inner := {member for each in members for member in self.groups.get(each, ())} - members
        ):
            members |= inner
        return self._directory_page(request, "members", [*map(self._member, sorted(members))], 200)

    def _member(self, address):
        if address == COMPANY:
            return {"id": COMPANY, "type": "CUSTOMER", "role": "MEMBER"}
        member = {"email": address, "type": "GROUP" if address in self.groups else "USER", "role": "MEMBER"}
        if address in self.suspended:
            return member | {"status": "SUSPENDED"}
        return member | ({"status": "ACTIVE"} if address in self.users else {})

    def _user_list(self, request):
        if request.query.get("query") not in (None, "isSuspended=true"):
            raise _Refusal(400, "invalid")
        addresses = self.suspended if "query" in request.query else self.users | self.suspended
        users = [{"primaryEmail": each, "suspended": each in self.suspended} for each in sorted(addresses)]
        return self._directory_page(request, "users", users, 500)

    def _directory_page(self, request, name, entries, most):
        if name != "members" and request.query.get("customer") not in ("my_customer", COMPANY):
            raise _Refusal(400, "badRequest")
        page, more = self._page(request, entries, "maxResults", most)
        return _selected(request, ({name: page} if page else {}) | more, f"nextPageToken,{name}")

    def _page(self, request, entries, size_parameter, most):
        if not 1 <= (asked := int(request.query.get(size_parameter, most))) <= most:
            raise _Refusal(400, "invalid")
        if not (token := re.fullmatch(r"~(\d+)\+(\d+)=", request.query.get("pageToken", "~0+0="))):
            raise _Refusal(400, "invalid")
        number, start = map(int, token.groups())
        end = start + (0 if number == 1 else min(asked, self.page_size))
        return entries[start:end], {"nextPageToken": f"~{number + 1}+{end}="} if end < len(entries) else {}

    def _item(self, request, id=None):
        item = self.items.get(id or request.match_info["id"])
        if not (item and self._account_entry(item)):
            raise _Refusal(404, "notFound")
        if item.drive and request.query.get("supportsAllDrives") != "true" and not request.path.endswith("/export"):
            raise _Refusal(404, "notFound")
        keys = request.headers.get("X-Goog-Drive-Resource-Keys", "").split(",")
        if item.resource_key and f"{item.id}/{item.resource_key}" not in keys:
            raise _Refusal(404, "notFound")
        return item

    def _membership(self, id, *refusal):
        if not ((drive := self.items.get(id)) and drive.is_drive and ACCOUNT in drive.grants):
            raise _Refusal(*refusal)
        return drive

    def _account_entry(self, item):
        """The service account's permission, which may be only to see a limited folder's name."""
        if item.drive and item.drive.members_only and ACCOUNT not in item.drive.grants:
            return None
        return self._permissions(item, shown=False).get(ACCOUNT)

    def _role(self, item):
        entry = self._account_entry(item)
        return entry["role"] if entry and "view" not in entry else None

    def _may_share(self, item):
        if item.drive and item.mime_type == FOLDER:
            return self._role(item) in ("fileOrganizer", "organizer")
        return self._role(item) in ROLES[2:] and item.editors_can_share

    def _permissions(self, item, shown=True):
        """Direct and inherited ones, as one entry for each grantee."""
        sources, names_only, limits = {}, {}, []
        for holder in item.lineage:
            for grantee, grant in holder.grants.items():
                if holder is not item and grant.view:
                    continue
                is_excused = shown and self.lists_cut_off_grants and not item.limited
                if not limits or grant.role == "organizer" or is_excused:
                    sources.setdefault((grantee, grant.discoverable), []).append((holder, grant))
                elif limits == [item]:
                    names_only[grantee, grant.discoverable] = [
                        (holder, Grant("reader", grant.discoverable, view="metadata"))
                    ]
            limits += [holder] if holder.limited else []
        return {
            grantee if discoverable else f"{grantee} by link": self._permission(item, grantee, grants)
            for (grantee, discoverable), grants in (names_only | sources).items()
        }

    def _permission(self, item, grantee, sources):
        sources = [(holder, grant) for holder, grant in sources if grant.is_in_force] or sources
        grants = [grant for _, grant in sources]
        grant = max(grants, key=lambda each: each.expires or float("inf"))
        entry = {
            "id": hashlib.sha256(f"{grantee} {grant.discoverable}".encode()).hexdigest()[:20],
            "role": max((each.role for each in grants), key=ROLES.index),
            "permissionDetails": [{"inherited": holder is not item, "role": each.role} for holder, each in sources],
            "inheritedPermissionsDisabled": item.limited,
        }
        if "@" in grantee:
            kind = "group" if grantee in self.groups else "user"
            entry |= {"type": kind, "emailAddress": grantee, "deleted": grant.deleted}
        else:
            entry |= {"type": "anyone"} if grantee == "anyone" else {"type": "domain", "domain": grantee}
            entry["allowFileDiscovery"] = grant.discoverable
        return entry | _present(view=grant.view, expirationTime=grant.expires and _timestamp(grant.expires))

    def _resource(self, item):
        is_native, target = item.mime_type.startswith("application/vnd.google-apps."), item.target
        resource = {
            "id": item.id,
            "name": item.name,
            "mimeType": item.mime_type,
            "trashed": _is_trashed(item),
            "version": str(item.version),
            "modifiedTime": _timestamp(item.modified),
            "webViewLink": f"{item.url}?usp=drivesdk",
            "inheritedPermissionsDisabled": item.limited,
            "capabilities": {
                "canDownload": item.downloadable,
                "canListChildren": item.mime_type == FOLDER and bool(self._role(item)),
            },
        }
        if item.drive:
            resource |= {"driveId": item.drive.id, "hasAugmentedPermissions": bool(item.grants)}
        return resource | _present(
            parents=item.parent and self._account_entry(item.parent) and [item.parent.id],
            resourceKey=item.resource_key,
            size=item.content and str(item.size or len(item.content)),
            md5Checksum=not is_native and hashlib.md5(item.content).hexdigest(),
            shortcutDetails=target and _present(targetId=target.id, targetResourceKey=target.resource_key),
            permissions=not item.drive and self._may_share(item) and [*self._permissions(item).values()],
        )


def _is_trashed(item):
    return any(each.trashed for each in item.lineage)


def _present(**values):
    return {name: value for name, value in values.items() if value}


def _timestamp(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def field_mask(text):
    """`a,b(c)` gives {"a": {}, "b": {"c": {}}}."""
    levels = [{}]
    for name, mark in re.findall(r"(\w*)([(),]?)", text):
        if name:
            levels[-1][name] = {}
        if mark == "(":
            levels.append(levels[-1][name])
        elif mark == ")":
            levels.pop()
    return levels[0]


def _selected(request, reply, default):
    """Like Google, send only the fields that were asked for."""
    mask = field_mask(request.query.get("fields", default))
    if re.fullmatch(r"/drive/v3/files(/[^/]+)?", request.path) and mask.get("files", mask).keys() - set(
        _FILE_FIELDS.split()
    ):
        raise _Refusal(400, "invalidParameter")
    return _masked(reply, mask)


def _masked(value, mask):
    if isinstance(value, list):
        return [_masked(each, mask) for each in value]
    return {name: _masked(value[name], inner) for name, inner in mask.items() if name in value} if mask else value


@cache
def key_pair():
    """The private and the public key, as PEM. They are short, since loading a long one is slow."""
    key, pem = rsa.generate_private_key(65537, 1024), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return private.decode(), key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)


@asynccontextmanager
async def google(folder):
    """Serve an empty company, and write its key file in the folder. Its `settings` point Footnote at it."""
    standin = Google()
    async with serve(standin.application()) as standin.url:
        key = {"type": "service_account", "client_email": ACCOUNT, "client_id": CLIENT_ID, "private_key_id": "k1"}
        path = folder / "google-key.json"
        path.write_text(json.dumps(key | {"private_key": key_pair()[0], "token_uri": f"{standin.url}/token"}))
        standin.settings = {"google_credentials": path, "google_admin": ADMIN, "google_url": standin.url}
        yield standin
