"""The two mails. Neither holds a word that a stranger typed."""

import logging
import threading
from ipaddress import ip_address

from fastapi import Request

from onlydata.errors import ServiceError
from onlydata.outside.mail import send_mail
from onlydata.people.claims import accepted_untold, forget_old_links, issue_link
from onlydata.store.settings import Settings
from onlydata_server.operations.operation import Context
from onlydata_server.operations.results import failure_message

_PAUSE_SECONDS = 60
_LINK = """\
Somebody asked to claim, or to sign in to, a profile at {site} with this address.
If that was you, open this link within an hour. It works once.

{site}/claim/{secret}

If it was not you, do nothing. Your address is then forgotten.
"""
_ACCEPTED = """\
A curator has accepted your claim. To sign in, enter this address on your profile:

{site}/people/{slug}

You can then correct the profile, share it in the co-op feed, or erase it.
"""
_log = logging.getLogger(__name__)


def site_for_mail(request: Request) -> str | None:
    """Where a mailed link leads, or None if none can be sent. The Host header has no say."""
    settings: Settings = request.state.visit.server.settings
    if settings.smtp_url is None:
        return None
    if settings.public_url:
        return settings.public_url
    host, port = request.scope["server"]
    if not ip_address(host).is_loopback or "x-forwarded-for" in request.headers:
        return None
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def mail_link(server: Context, site: str, person: int, email: str, note: str | None) -> None:
    """Runs after the answer has left, so that not even its timing tells what became of it."""
    try:
        with server.db.transaction() as conn:
            secret = issue_link(conn, person, email, note)
        if secret:
            text = _LINK.format(site=site, secret=secret)
            send_mail(server.settings, email, "Your link to an OnlyData profile", text)
    except ServiceError as error:
        _log.error("A link for pe_%d was not sent. %s", person, error)


def tell_owners(server: Context) -> None:
    """A claim can be accepted in any process, and the server tells its owner. It tries once."""
    settings = server.settings
    with server.db.transaction() as conn:
        forget_old_links(conn)
        untold = accepted_untold(conn) if settings.smtp_url and settings.public_url else []
    for claim, email, slug in untold:
        text = _ACCEPTED.format(site=settings.public_url, slug=slug)
        try:
            send_mail(settings, email, "Your claim was accepted", text)
        except ServiceError as error:
            _log.error("The owner by claim %d was not told. %s", claim, error)


def keep_owners_told(server: Context, stop: threading.Event) -> None:
    while not stop.wait(_PAUSE_SECONDS):
        try:
            tell_owners(server)
        except Exception as error:  # noqa: BLE001
            _log.error("Claims could not be followed up. %s", failure_message(error))
