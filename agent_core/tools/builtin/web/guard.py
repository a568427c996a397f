"""Downloads from the public internet only, as a guard against server-side request forgery (SSRF)."""

import socket
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

from agent_core.offload import threaded
from agent_core.tools.http import Http, read_body, refusal
from agent_core.tools.result import ToolError

if TYPE_CHECKING:
    import httpx

_SITE = "The site"
_REDIRECTS = 5
_ACCEPT = "text/html, application/pdf, text/*;q=0.9, */*;q=0.1"
_READABLE = ("pdf", "json", "xml", "javascript", "yaml", "toml", "rtf", "zip", "rfc822", "octet-stream")
_OFFICE = (
    "application/msword",
    "application/vnd.ms-excel",
    "application/vnd.ms-outlook",
    "application/vnd.ms-powerpoint",
    "application/vnd.oasis.",
    "application/vnd.openxmlformats-officedocument.",
)


@dataclass(frozen=True, slots=True)
class Download:
    url: str  # after redirects
    media_type: str
    data: bytes


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in ip_network("192.0.0.0/24")
    if address in ip_network("64:ff9b::/96"):  # NAT64, which carries an IPv4 address
        return is_public(IPv4Address(address.packed[-4:]))
    return address.is_global and address in ip_network("2000::/3") and not (address.sixtofour or address.teredo)


@threaded(16)
def resolve(host: str) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


async def download(url: str, http: Http) -> Download:
    """Fetch a URL, following redirects.

    Each request connects to the IP address that was checked, so that DNS cannot give a private one after the check.
    """
    target = await _parsed(url)
    for _ in range(_REDIRECTS + 1):
        host = target.raw_host.decode()
        pinned = target.copy_with(host=await public_address(host))
        headers = {"Host": target.netloc.decode(), "Accept": _ACCEPT}
        async with http.stream(
            _SITE, str(pinned), direct=True, headers=headers, extensions={"sni_hostname": host}
        ) as response:
            if response.has_redirect_location:
                target = await _parsed(str(target), response.headers["Location"])
                continue
            if not response.is_success:
                raise refusal(_SITE, response.status_code)
            media_type = response.headers.get("Content-Type", "text/html").partition(";")[0].strip().lower()
            if not media_type.startswith(("text/", *_OFFICE)) and not media_type.endswith(_READABLE):
                raise ToolError("That is not a web page, a text file, a PDF or an Office file, so it cannot be read.")
            return Download(str(target), media_type, await read_body(_SITE, response))
    raise ToolError(f"The page redirects more than {_REDIRECTS} times. Try another source.")


@threaded(1)  # in a thread, because this may be the first, slow import of httpx
def _parsed(url: str, location: str = "") -> "httpx.URL":
    import httpx

    try:
        target = httpx.URL(url).join(location) if location else httpx.URL(url)
    except (httpx.InvalidURL, ValueError):
        raise ToolError("That is not a valid address.") from None
    if target.scheme not in ("http", "https") or not target.raw_host or target.userinfo or (target.port or 0) > 65_535:
        raise ToolError("Only http and https addresses with no password can be opened.")
    return target


async def public_address(host: str) -> str:
    """The IP address to connect to. Raises `ToolError` unless all of the host's addresses are public."""
    try:
        addresses = [ip_address(address) for address in await resolve(host)]
    except (OSError, ValueError):
        raise ToolError("No site of that name could be found.") from None
    if not addresses or not all(map(is_public, addresses)):
        raise ToolError("That address is not on the public internet, so it will not be opened.")
    return str(min(addresses, key=lambda address: address.version))  # many hosts have no route for IPv6
