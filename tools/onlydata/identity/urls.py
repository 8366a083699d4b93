"""Finding the parts of a web address in a cell as someone typed it."""

import ipaddress
import re
from typing import NamedTuple

import idna

from onlydata.identity.text import visible_text

# Only the start of a cell is read, as only its first address counts.
MAX_ADDRESS_LENGTH = 4096

_PLAIN = re.compile(r"(?:(https?)://)?([a-z0-9-]+(?:\.[a-z0-9-]+)+)(/[\w/-]*)?", re.ASCII)
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\(((?:[^\s()]|\([^\s()]*\))+)")
_QUOTED = re.compile(r"""\[?\s*(?:"([^"]*)"|'(.*?)'\s*(?:[,\]]|$))""")
_OPENING = re.compile(r"""(?:(?:website|web|url|e-?mail):\s*)?[\s"'“”‘’«<(\[]*""", re.I)
_SCHEME = re.compile(r"(?:(https?)(?: ?[:;] ?[/\\]*|//+) ?)+|//|(mailto):", re.I)
_END_OF_FIRST = re.compile(
    r"""[\r\n\t"<>“”»]| [(\[]| [-–—|/] |[,;|] """
    r"|[ ,;|](?:(?:and|or) )?(?:https?:|www\.|[\w@-]{1,63}(?:\.[\w-]{1,63}){0,4}\.[a-z]{2,}\b)",
    re.I,
)
_SPACED_DOT = re.compile(r"(?<=^www)\. | \. ?(?=\w)|\. (?=(?:com|org|net)\b)", re.I)
_PARTS = re.compile(
    r"(?:(?P<user>[^/?#\s]*)@)?(?P<host>\[[0-9a-fA-F:.]+\]|[^/?#:@]+)(?::(?P<port>[0-9]{0,5}))?"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?"
)
_ASCII_HOST = re.compile(r"(?:[a-z0-9_-]{1,63}\.)+[a-z][a-z0-9-]{1,62}")
_MAILBOX = re.compile(r"[\w.+'-]{1,64}")
_MAX_HOST_LENGTH = 253
_MAX_PORT = 65535


class UrlParts(NamedTuple):
    """`scheme` is http, https or, if none was typed, empty. `host` is lower-case ASCII."""

    scheme: str
    host: str
    port: int | None = None
    path: str = ""
    query: str = ""
    fragment: str = ""
    mailbox: str = ""


def split_url(text: str) -> UrlParts | None:
    """Split the first URL, host or email address in the text. A login is dropped."""
    text = text[:MAX_ADDRESS_LENGTH]
    if plain := _PLAIN.fullmatch(text):
        host = _ascii_host(plain[2])
        return UrlParts(plain[1] or "", host, None, plain[3] or "") if host else None
    text = _unwrapped(visible_text(text))
    scheme = ""
    if typed := _SCHEME.match(text):
        scheme, text = (typed[1] or "").lower(), text[typed.end() :]
    parts = _PARTS.fullmatch(_first_address(text))
    if not parts or not (host := _ascii_host(parts["host"])):
        return None
    port = int(parts["port"]) if parts["port"] else None
    if port and port > _MAX_PORT:
        return None
    if parts["user"] and not scheme and not parts["path"] and _MAILBOX.fullmatch(parts["user"]):
        return UrlParts("", host, mailbox=parts["user"].lower())
    if parts["user"] is not None and not scheme:
        return None  # Another scheme, as in `sip:jo@acme.example`.
    path, query, fragment = (parts[name] or "" for name in ("path", "query", "fragment"))
    return UrlParts(scheme, host, port, path, query, fragment)


def is_ip_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host.strip("[]"))
    except ValueError:
        return False
    return True


def _unwrapped(text: str) -> str:
    """Take off a Markdown link, a list's brackets, quotes or a label."""
    if link := _MARKDOWN_LINK.match(text):
        return link[1]
    if quoted := _QUOTED.match(text):
        text = (quoted[1] or quoted[2] or "").replace("\\/", "/")
    return _OPENING.sub("", text, count=1)


def _first_address(text: str) -> str:
    host, slash, rest = text.replace("\\", "/").partition("/")
    text = _END_OF_FIRST.split(_SPACED_DOT.sub(".", host) + slash + rest, maxsplit=1)[0]
    text = text.rstrip(" .,;|'’")
    for opening, closing in ("()", "[]"):
        if opening not in text:
            text = text.rstrip(closing)
    return text


def _ascii_host(host: str) -> str | None:
    if not host.isascii():
        try:
            host = idna.encode(host, uts46=True).decode()
        except UnicodeError:
            return None
    host = host.lower().removesuffix(".")
    if len(host) <= _MAX_HOST_LENGTH and (_ASCII_HOST.fullmatch(host) or is_ip_address(host)):
        return host
    return None
