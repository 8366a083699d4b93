"""Sending plain-text mail through the server in ONLYDATA_SMTP_URL."""

import re
import smtplib
import ssl
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import parse_qs, unquote, urlsplit

import idna

from onlydata.errors import InputError, ServiceError
from onlydata.identity.text import visible_text
from onlydata.store.settings import Settings

_TIMEOUT_SECONDS = 20
_LONGEST_ADDRESS = 254
_ATOM = r"[a-z0-9#$&'*+/^_`{|}~-]+"
_ADDRESS = re.compile(rf"({_ATOM}(?:\.{_ATOM})*)@([^@\s]+\.[^@\s.]+)")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def mail_address(typed: str) -> str:
    """One address as it is kept and sent to: in lower case, with its domain in ASCII."""
    text = visible_text(typed).lower().removeprefix("mailto:")
    refusal = InputError("That is not an email address. Give one, such as jo@acme.example.")
    if len(text) > _LONGEST_ADDRESS or not (found := _ADDRESS.fullmatch(text)):
        raise refusal
    try:
        return f"{found[1]}@{idna.encode(found[2], uts46=True).decode()}"
    except idna.IDNAError as error:
        raise refusal from error


def send_mail(settings: Settings, to: str, subject: str, text: str) -> None:
    """Off this machine the connection must be encrypted, unless the URL says `tls=off`."""
    if settings.smtp_url is None:
        raise InputError("Mail needs ONLYDATA_SMTP_URL, such as smtp://user:password@host:587.")
    url = urlsplit(settings.smtp_url.get_secret_value())
    options = {name: values[-1] for name, values in parse_qs(url.query).items()}
    host, user = url.hostname or "", unquote(url.username or "")
    site = urlsplit(settings.public_url or "").hostname or "localhost"
    message = EmailMessage()
    message["From"] = options.get("from") or (user if "@" in user else f"onlydata@{site}")
    message["To"], message["Subject"] = to, subject
    message["Date"], message["Message-ID"] = formatdate(usegmt=True), make_msgid(domain=site)
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(text, cte="7bit" if text.isascii() else "base64")
    tls = ssl.create_default_context(cafile=settings.ssl_cert_file)
    try:
        with (
            smtplib.SMTP_SSL(host, url.port or 465, site, timeout=_TIMEOUT_SECONDS, context=tls)
            if url.scheme == "smtps"
            else smtplib.SMTP(host, url.port or 587, site, _TIMEOUT_SECONDS)
        ) as server:
            server.ehlo_or_helo_if_needed()
            wants_tls = server.has_extn("starttls") or host not in _LOOPBACK
            if url.scheme == "smtp" and options.get("tls") != "off" and wants_tls:
                server.starttls(context=tls)
            if user:
                server.login(user, unquote(url.password or ""))
            server.send_message(message)
    except (OSError, UnicodeError) as error:
        raise ServiceError(
            f"The mail server {host} took no mail: {_cause(error)}. Check ONLYDATA_SMTP_URL."
        ) from None


def _cause(error: Exception) -> str:
    """Never a server's own words, which repeat the recipient and would end up in a log."""
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return "it refused the user or the password"
    if isinstance(error, smtplib.SMTPRecipientsRefused):
        return "it refused the recipient"
    if isinstance(error, smtplib.SMTPResponseException):
        return f"it answered {error.smtp_code}"
    if isinstance(error, UnicodeError):
        return "its host, user or password has characters that SMTP cannot carry"
    return str(error).rstrip(".")
