"""What records can say of a person and of their links to companies."""

import re
from collections.abc import Sequence
from typing import Literal

from onlydata.errors import InputError

# Name to SQL type. Each is a column of `od_profiles`. No email or phone is among them.
PERSON_ATTRIBUTES: dict[str, str] = {
    "name": "text",
    "title": "text",
    "company": "text",
    "company_domain": "text",
    "linkedin_url": "text",
    "github": "text",
    "website": "text",
    "description": "text",
    "city": "text",
    "state": "text",
    "country": "text",
}

LinkType = Literal[
    "employee",
    "founder",
    "cofounder",
    "board_member",
    "advisor",
    "contractor",
    "consultant",
    "investor",
    "fractional",
    "volunteer",
    "sole_proprietor",
]
LinkStatus = Literal["active", "former", "advisory", "on_leave"]

# The import fields that describe the link to the row's company, and their columns there.
LINK_FIELDS = {
    "relationship_type": "relationship_type",
    "link_status": "status",
    "is_primary": "is_primary",
    "start_date": "start_date",
    "end_date": "end_date",
    "display_order": "display_order",
}

PERSON_FIELDS = ("id", "slug", "first_name", "last_name", *PERSON_ATTRIBUTES, *LINK_FIELDS)

_BETWEEN_WORDS = re.compile(r"[\W_]")


def link_word(field: str, typed: str, allowed: Sequence[str]) -> str:
    """Read `Co-Founder` as cofounder, and `On leave` as on_leave."""
    key = _BETWEEN_WORDS.sub("", typed.lower()).replace("adviser", "advisor")
    for word in allowed:
        if word.replace("_", "") == key:
            return word
    raise InputError(f"{field} cannot be {typed[:60]!r}. Use one of: {', '.join(allowed)}.")
