"""The addresses at which this server answers, and the sites that may call it."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import HTTPException, Request

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::[0-9]{1,5})?", re.ASCII)
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


class Origins:
    def __init__(self, listening_on: str, public_url: str | None) -> None:
        self._names = {"localhost", listening_on.lower()}
        self._public = self._public_name = None
        if public_url:
            parts = urlsplit(public_url)
            host = parts.netloc.rpartition("@")[2].encode("idna").decode().lower()
            self._public = _origin(parts.scheme, host)
            self._public_name = _name_in(host)

    def check(self, request: Request) -> None:
        name = _name_in(request.headers.get("host", ""))
        # DNS rebinding needs a name, so any IP address is safe to answer at.
        if not name or not (name in self._names or name == self._public_name or _is_address(name)):
            raise HTTPException(
                421,
                "This server does not answer at that host name. Set ONLYDATA_PUBLIC_URL to the "
                "address at which it is reached.",
            )
        direct = _origin(request.scope["scheme"], request.headers["host"])
        if request.headers.get("origin", direct).lower() not in (direct, self._public):
            raise HTTPException(
                403,
                "The request's Origin is another site. If it is this server's own address, set "
                "ONLYDATA_PUBLIC_URL to it.",
            )

    def own(self, request: Request) -> str:
        """The origin that the caller sees, which behind a proxy is not the one that we do."""
        host = request.headers.get("host", "")
        is_proxied = _name_in(host) == self._public_name or "x-forwarded-for" in request.headers
        return (
            self._public if self._public and is_proxied else _origin(request.scope["scheme"], host)
        )


def _origin(scheme: str, host: str) -> str:
    return f"{scheme}://{host.lower().removesuffix(_DEFAULT_PORTS[scheme])}"


def _name_in(host: str) -> str | None:
    found = _HOST.fullmatch(host.lower())
    return (found[1] or found[2]) if found else None


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True
