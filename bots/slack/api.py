"""The client for Slack's Web API. It applies the rate limits, and turns Slack's errors into `PlatformError`s."""

import logging
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin

import aiohttp
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from agent_core.conversation import PlatformBusy, PlatformError, Unreachable
from agent_core.settings import Settings
from bots.slack.lookup_cache import LookupCache
from bots.slack.rate_limit import RateLimit, RateLimits

Payload = dict[str, Any]
Confirm = Callable[[], Awaitable[None]]

_TAKE_JSON = ("agents.", "apps.", "chat.", "views.")
_TEMPORARY_ERRORS = ("fatal_error", "internal_error", "request_timeout", "service_unavailable", "update_failed")
_NOWHERE_TO_POST = re.compile(
    r"(channel|thread|user)_not_found|(user_)?not_in_channel|restricted_action.*|is_archived|is_inactive"
    r"|cannot_reply_to_message|cannot_dm_bot|invalid_thread_ts|messages_tab_disabled|user_disabled"
)
_FEATURE_MISSING = (
    "feature_disabled",
    "method_deprecated",
    "missing_scope",
    "not_allowed_token_type",
    "unknown_method",
)
_SLACK_HOST = re.compile(r"(.+\.)?slack(-gov)?\.com")
_QUEUED_ATTEMPTS = 3
_MOST_HOPS = 4


class SlackRefusal(PlatformError):
    """Slack refused a call, with the error `code`."""

    def __init__(self, method: str, code: str) -> None:
        super().__init__(f"Slack refused {method}: {code}. `footnote doctor` checks the token and its scopes.")
        self.code = code


class RateLimited(PlatformBusy):
    """Unlike other kinds of `PlatformBusy`, this call is known to have had no effect."""


@dataclass(frozen=True, slots=True)
class Identity:
    """Who Footnote is in the workspace: the ids of the workspace, its user and its bot."""

    team: str
    user: str
    bot: str
    label: str = ""
    scopes: frozenset[str] | None = None  # None if Slack did not say
    url: str = "https://slack.com/"  # the workspace's address, with which its permalinks begin


def sdk_logger() -> logging.Logger:
    """The logger for Slack's libraries. It passes only warnings and errors, since lower levels hold whole messages."""
    logger = logging.getLogger("bots.slack.sdk")
    logger.setLevel(logging.WARNING)
    return logger


class Api:
    def __init__(self, settings: Settings, session: aiohttp.ClientSession) -> None:
        token = settings.slack_bot_token.get_secret_value() if settings.slack_bot_token else None
        # The SDK's own retry after a dropped connection could post twice.
        self.client = AsyncWebClient(token, settings.slack_url, session=session, retry_handlers=[], logger=sdk_logger())
        self.rate_limits = RateLimits()
        self.lookup_cache = LookupCache()
        self._session = session
        self._identity: Identity | None = None

    async def identity(self) -> Identity:
        if self._identity is None:
            found = await self.call("auth.test", {})
            if "bot_id" not in found:
                raise SlackRefusal("auth.test", "not_allowed_token_type")
            label = f"@{found.get('user')} in {found.get('team')}"
            me = Identity(found["team_id"], found["user_id"], found["bot_id"], label, _scopes(found["scopes"]))
            self._identity = replace(me, url=found.get("url") or me.url)
        return self._identity

    async def call(
        self, method: str, arguments: Payload, *, wait: bool = False, confirm: Confirm | None = None
    ) -> Payload:
        """Call an API method, leaving out empty arguments.

        Under a rate limit it queues if `wait` is set, and otherwise raises `RateLimited`. `confirm` is awaited just
        before each attempt, and can stop it by raising.
        """
        rate_limit = self.rate_limits.of(method, arguments.get("channel", ""))
        limited = RateLimited(f"Slack is rate-limiting {method}.", max(rate_limit.pause, 1))
        if not rate_limit.congested:
            try:
                return await self._send(method, arguments, rate_limit, confirm)
            except RateLimited as error:
                limited = error
        if wait:
            async with rate_limit.queue():
                for _ in range(_QUEUED_ATTEMPTS):
                    await rate_limit.wait()
                    try:
                        return await self._send(method, arguments, rate_limit, confirm)
                    except RateLimited as error:
                        limited = error
        raise limited

    async def _send(self, method: str, arguments: Payload, rate_limit: RateLimit, confirm: Confirm | None) -> Payload:
        rate_limit.spend()
        given = {name: value for name, value in arguments.items() if value not in ("", [], None)}
        body: Payload = {"json" if method.startswith(_TAKE_JSON) else "data": given}
        if confirm:
            await confirm()
        try:
            response = await self.client.api_call(method, **body)
        except SlackApiError as error:
            raise _translated(method, error.response, rate_limit) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            raise PlatformBusy(f"Slack did not answer {method} ({type(error).__name__}).") from None
        assert isinstance(response.data, dict)
        return response.data | {"scopes": response.headers.get("x-oauth-scopes")}

    @asynccontextmanager
    async def request(self, verb: str, address: str, **options: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        """Make a request to an address that Slack gave out: a file's, an upload's or a `response_url`."""
        options |= {"allow_redirects": False, "proxy": self.client.proxy}
        try:
            # Enterprise Grid redirects downloads to another host, and aiohttp would drop the token on the way.
            for _ in range(_MOST_HOPS):
                if not self._is_slack(address):
                    raise PlatformError("The address is not one of Slack's.")
                async with self._session.request(verb, address, **options) as response:
                    if verb == "GET" and 300 < response.status < 400 and "Location" in response.headers:
                        address = urljoin(address, response.headers["Location"])
                        continue
                    if response.status != 200:
                        is_temporary = response.status == 429 or response.status >= 500
                        raise (PlatformBusy if is_temporary else PlatformError)(
                            f"Slack answered HTTP {response.status}."
                        )
                    yield response
                    return
            raise PlatformError("Slack redirected too often.")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise PlatformBusy(f"Slack did not answer ({type(error).__name__}).") from None

    def _is_slack(self, address: str) -> bool:
        try:
            url = URL(address)
            official = url.scheme == "https" and _SLACK_HOST.fullmatch(url.host or "")
            return bool(official) or url.origin() == URL(self.client.base_url).origin()
        except ValueError:
            return False


@asynccontextmanager
async def open_api(settings: Settings) -> AsyncIterator[Api]:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(sock_connect=10, sock_read=30)) as session:
        yield Api(settings, session)


def _scopes(header: str | None) -> frozenset[str] | None:
    return frozenset(re.findall(r"[^\s,]+", header)) if header else None


def _translated(method: str, response: Any, rate_limit: RateLimit) -> PlatformError:
    # For a body that is not JSON, the SDK gives text, nothing, or aiohttp's own response.
    data, status = getattr(response, "data", None), getattr(response, "status_code", None)
    code = data.get("error", "") if isinstance(data, dict) else ""
    if status == 429 or code in ("ratelimited", "rate_limited"):
        rate_limit.refused(retry_after := float(response.headers.get("Retry-After", 1)))
        return RateLimited(f"Slack is rate-limiting {method}.", retry_after)
    if not code or code in _TEMPORARY_ERRORS or (status or 0) >= 500:
        return PlatformBusy(f"Slack failed at {method}: {code or f'HTTP {status}'}.")
    if _NOWHERE_TO_POST.fullmatch(code):
        return Unreachable(f"Slack refused {method}: {code}.")
    if code in _FEATURE_MISSING:
        rate_limit.switch_off(600)
    return SlackRefusal(method, code)


def next_cursor(page: Payload) -> str:
    """The cursor for the next page. Empty on the last page."""
    return str(page.get("response_metadata", {}).get("next_cursor") or "")
