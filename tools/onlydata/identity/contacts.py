"""A person's accounts as keys, and the emails and phone numbers that are never kept."""

import re
import unicodedata
from collections.abc import Container
from urllib.parse import unquote

from onlydata.identity.text import word_set
from onlydata.identity.urls import split_url

REMOVED = "[removed]"

_LINKEDIN_PROFILE = re.compile(
    r"(?:/mwlite)?/(in/(?P<slug>[^/]{2,100})|pub/(?!dir/)[^/]{2,100}(?:/[0-9a-z]{1,3}){3})(?:/.*)?",
    re.I,
)
_OPAQUE_MEMBER_ID = re.compile(r"A[CE][a-zA-Z]AA[\w-]{20,}")
_GITHUB_USER = re.compile(r"[a-z0-9](?:[a-z0-9-]{0,38})")
_GITHUB_PAGES = word_set("about enterprise explore features login orgs search settings topics")
# What people type who have no account to give.
_PLACEHOLDERS = word_set("0 false na no none null private tbd true unknown username yes yourname")

_EMAIL = (
    r"(?:mailto:)?(?<![\w.+%'-])[\w.+%'-]{1,64}"
    r"(?:[@＠]|%40| ?[\[(]at[\])] ?)[\w-]{1,63}(?:(?:\.| ?[\[(]dot[\])] ?)[\w-]{1,63}){1,8}"
)
_PHONE = (
    r"(?:tel:)?(?<![\w$€£])(?:(?:\+\d|00[1-9])(?:[\s().\-–]{0,2}\d){6,14}"
    r"|(?:1[\s.-]?)?\(?\d{3}\)?[\s./\-–]{0,3}\d{3}[\s.\-–]{0,3}\d{4}"
    r"|\(?0\d{1,4}\)?(?:[\s./-]?\d){7,9}"
    # A local number, but not a range such as 501-1000.
    r"|(?!\d[05][01]-\d[05]00)[2-9]\d{2}[-.]\d{4})(?!\d)"
)
# After its label, a number counts however it is grouped.
_LABELLED_PHONE = (
    r"(?P<label>\b(?:(?:tele)?phone|tel|mobile|cell|fax|whatsapp)(?:[:.] ?| ))"
    r"(?!(?:19|20)\d\d[-–])(?P<number>\(?\d(?:[ ().\-–]{0,2}\d){7,14})(?!\d)"
)
_DIALLING = re.compile(
    r"\b(?:wa\.me/|whatsapp\.com/send|signal\.me/|t\.me/\+\d)|[?&#](?:tel|phone)=", re.I
)
_WEB_ADDRESS = r"https?://[^\s\"<>]+"
_EMAILS = re.compile(_EMAIL, re.I)
_PHONES = re.compile(rf"(?P<address>{_WEB_ADDRESS})|{_PHONE}", re.I)
_LABELLED_PHONES = re.compile(_LABELLED_PHONE, re.I)


def linkedin_key(text: str) -> str | None:
    """`linkedin.com/in/jo-example`, or None unless the text is the URL of a public profile."""
    parts = split_url(text)
    if parts is None or not f".{parts.host}".endswith(".linkedin.com"):
        return None
    found = _LINKEDIN_PROFILE.fullmatch(unquote(parts.path))
    if found is None or _OPAQUE_MEMBER_ID.fullmatch(found["slug"] or ""):
        return None
    if (found["slug"] or "").lower() in _PLACEHOLDERS:
        return None
    path = unicodedata.normalize("NFC", found[1]).lower()
    return f"linkedin.com/{path}" if path.isprintable() and not {" ", "@"} & set(path) else None


def github_user(text: str) -> str | None:
    """The user that a handle or a profile's URL names. A repository names nobody."""
    user = text.strip().removeprefix("@").lower()
    if parts := split_url(user):
        is_github = parts.host.removeprefix("www.") == "github.com"
        user = parts.path.strip("/") if is_github else ""
    is_nobody = user in _GITHUB_PAGES or user in _PLACEHOLDERS
    return user if _GITHUB_USER.fullmatch(user) and not is_nobody else None


def carries_contact(address: str) -> bool:
    """Whether a web address holds an email address or dials a number. Other digits are no phone."""
    plain = unquote(address)
    return bool(_EMAILS.search(plain) or _DIALLING.search(plain))


def is_contact(source_id: str) -> bool:
    """Whether an id is an email address or a phone number. Bare digits are taken for an id."""
    is_phone = without_contacts(source_id) == REMOVED and not source_id.isdigit()
    return is_phone or bool(_EMAILS.search(source_id))


def without_emails(text: str, keep: Container[str] = ()) -> str:
    return _EMAILS.sub(lambda found: _unless_kept(found[0], keep), text)


def without_contacts(text: str, keep: Container[str] = ()) -> str:
    """Replace each email address and phone number, but for those whose `contact_key` is kept."""

    def cleaned(found: re.Match[str]) -> str:
        is_harmless = found["address"] and not _DIALLING.search(found[0])
        return found[0] if is_harmless else _unless_kept(found[0], keep)

    text = _PHONES.sub(cleaned, without_emails(text, keep))
    return _LABELLED_PHONES.sub(lambda f: f["label"] + _unless_kept(f["number"], keep), text)


def contact_key(contact: str) -> str:
    """The same for the spellings of one email address or phone number."""
    plain = contact.lower().removeprefix("mailto:").lstrip("'.")
    return plain if "@" in plain else "".join(filter(str.isdigit, plain))[-10:] or plain


def _unless_kept(contact: str, keep: Container[str]) -> str:
    return contact if contact_key(contact) in keep else REMOVED
