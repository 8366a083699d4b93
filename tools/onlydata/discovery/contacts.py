"""A person's contacts in what an agent proposes, and in the quotes that were stored."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from onlydata.identity.contacts import without_contacts

_CONTACT_KEY = re.compile(r"e-?mail|phone|mobile|whatsapp|^(?:mail|tel|cell|fax)$", re.I)


@dataclass(frozen=True)
class ContactsIn:
    """The keys of the contacts that a quote spells out."""

    quote: str

    def __contains__(self, key: object) -> bool:
        return str(key) in self.quote.lower() or str(key) in re.sub(r"\D", "", self.quote)


def is_contact_key(key: str) -> bool:
    return _CONTACT_KEY.search(key) is not None


def scrubbed(value: Any) -> Any:
    """JSON data of any shape, without email addresses and phone numbers."""
    match value:
        case Mapping():
            return {
                without_contacts(str(key)): scrubbed(each)
                for key, each in value.items()
                if not is_contact_key(str(key))
            }
        case list() | tuple():
            return [scrubbed(each) for each in value]
        case str():
            return without_contacts(value)
        case _:
            return value
