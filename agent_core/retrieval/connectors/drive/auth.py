"""Gets access tokens for a service account, by signing a request with its key file."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, HttpUrl, SecretStr

from agent_core.offload import threaded
from agent_core.retrieval.connectors.api import Api, Refused
from agent_core.retrieval.connectors.base import OriginDown
from agent_core.settings import Settings

if TYPE_CHECKING:
    from google.auth.crypt import Signer

NEW_KEY = (
    "In the Google Cloud console, open IAM & Admin > Service Accounts > Keys, add a JSON key, "
    "and set GOOGLE_APPLICATION_CREDENTIALS to its file."
)
_GRANT_TYPE = "urn:ietf:params:oauth:grant-type:jwt-bearer"
_LIFETIME = 3600  # seconds, the most that Google allows
_MARGIN = 60  # seconds before its end at which a token is replaced


class TokenRefused(OriginDown):
    """Google will not give this token, however often it is asked."""


@dataclass(frozen=True, slots=True)
class Key:
    email: str
    client_id: str
    token_uri: str
    signer: "Signer"


class _KeyFile(BaseModel):
    client_email: str
    client_id: str = ""
    private_key: SecretStr
    private_key_id: str | None = None
    token_uri: HttpUrl


class _Token(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", repr=False)
    expires_in: int = _LIFETIME


class _TokenApi(Api):
    service = "Google's sign-in"

    async def renew_credentials(self) -> bool:
        """A 401 is how Google says that the account may not act as someone. There is nothing to renew."""
        raise TokenRefused


class ServiceAccount:
    """Its methods raise `OriginDown`. No message quotes the key file or a reply, since both hold secrets."""

    def __init__(self, settings: Settings, on_wait: Callable[[str], None]) -> None:
        self._settings, self._on_wait = settings, on_wait
        self._key: Key | None = None
        self._api: _TokenApi | None = None
        self._tokens: dict[str, tuple[str, float]] = {}  # by scope, each with when to replace it

    async def key(self) -> Key:
        if not self._settings.google_credentials:
            raise OriginDown(f"Google Drive needs a service account's key. {NEW_KEY}")
        self._key = self._key or await _read_key(self._settings.google_credentials)
        return self._key

    async def token(self, scope: str, acting_as: str | None) -> str:
        if scope not in self._tokens or self._tokens[scope][1] <= time.time():
            token = await self._fetch(scope, acting_as)
            self._tokens[scope] = token.access_token, time.time() + token.expires_in - _MARGIN
        return self._tokens[scope][0]

    def forget_token(self, scope: str) -> None:
        self._tokens.pop(scope, None)

    async def aclose(self) -> None:
        if self._api:
            await self._api.aclose()

    async def _fetch(self, scope: str, acting_as: str | None) -> _Token:
        key = await self.key()
        self._api = self._api or _TokenApi(key.token_uri, self._settings, self._on_wait)
        form = {"grant_type": _GRANT_TYPE, "assertion": await _assertion(key, scope, acting_as)}
        try:
            return _Token.model_validate_json((await self._api.request("", method="POST", data=form)).body)
        except ValueError:
            raise OriginDown("Google's sign-in sent no token. Check the token_uri in the key file.") from None
        except (Refused, TokenRefused) as error:
            if isinstance(error, Refused) and error.status not in (400, 403):
                raise
            raise TokenRefused(_refusal(key, scope, acting_as)) from None


def _refusal(key: Key, scope: str, acting_as: str | None) -> str:
    if not acting_as:
        return f"Google refused the key of {key.email}. Check this machine's clock, or replace the key. {NEW_KEY}"
    return (
        f"Google does not let {key.email} act as {acting_as}. Check that FOOTNOTE_GOOGLE_ADMIN is a current "
        "administrator. Then, in the Admin console, under Security > Access and data control > API controls > "
        f"Domain-wide delegation, give the client {key.client_id or key.email} the scope {scope}."
    )


@threaded(1)
def _read_key(path: Path) -> Key:
    from google.auth.crypt import RSASigner

    try:
        file = _KeyFile.model_validate_json(path.read_bytes())
        signer = RSASigner.from_string(file.private_key.get_secret_value(), file.private_key_id)  # type: ignore[no-untyped-call]
        signer.sign(b"")  # a key of another kind than RSA fails only when it is used
    except OSError as error:  # the path is not shown, since people set the variable to the key itself by mistake
        raise OriginDown(
            f"The file that GOOGLE_APPLICATION_CREDENTIALS names cannot be opened: {error.strerror}. "
            "Set it to the path of a service account's key file."
        ) from None
    except (ValueError, TypeError):
        raise OriginDown(f"GOOGLE_APPLICATION_CREDENTIALS names no service account's key file. {NEW_KEY}") from None
    return Key(file.client_email, file.client_id, str(file.token_uri), signer)


@threaded(1)
def _assertion(key: Key, scope: str, acting_as: str | None) -> str:
    from google.auth import jwt

    now = int(time.time())
    claims = {"iss": key.email, "aud": key.token_uri, "scope": scope, "iat": now, "exp": now + _LIFETIME}
    claims |= {"sub": acting_as} if acting_as else {}
    signed: bytes = jwt.encode(key.signer, claims)  # type: ignore[no-untyped-call]
    return signed.decode()
