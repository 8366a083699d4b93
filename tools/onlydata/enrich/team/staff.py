"""One member of staff, as a page names them."""

import re
from dataclasses import dataclass

from onlydata.enrich.team.lines import Topic
from onlydata.enrich.team.wording import own_title
from onlydata.identity.person_names import PersonName

_SEATS: dict[Topic | None, tuple[str, str]] = {
    "board": ("board_member", "Board member"),
    "advisors": ("advisor", "Advisor"),
}
_LINK_TYPES = {
    "cofounder": re.compile(r"\bco\W?founder\b", re.I),
    "founder": re.compile(r"\bfounder\b(?!['’]s| associate)", re.I),
    "board_member": re.compile(r"\bboard\b(?!\W?certified)|\btrustee\b|non-executive", re.I),
    "advisor": re.compile(r"^(?:strategic |technical |scientific )?advis[oe]r$", re.I),
}


@dataclass(frozen=True, slots=True)
class Member:
    name: PersonName
    title: str
    # The words of the page that say so.
    quote: str
    relationship_type: str | None = None


def member(
    name: PersonName, title: str, quote: str, company: str, topic: Topic | None = None
) -> Member | None:
    """None for someone whose title is of another company, unless they sit on this one's board."""
    own = own_title(title, company, is_among_staff=topic == "team")
    seat, seat_title = _SEATS.get(topic, (None, None))
    if not own:
        return Member(name, seat_title, quote, seat) if seat_title else None
    # A firm's "advisors" may be its staff, so there only the title tells.
    usual = seat if topic == "board" else None
    link = next((kind for kind, words in _LINK_TYPES.items() if words.search(own)), usual)
    return Member(name, own, quote, link)
