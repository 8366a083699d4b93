"""Compare two cards: what speaks for them, what against, and whether that is enough."""

from dataclasses import dataclass, field

from onlydata.identity.claims import Claim
from onlydata.identity.phones import local_number, same_phone
from onlydata.matching.cards import Card
from onlydata.matching.name_fit import SIMILAR_DICE, NameFit, Names, name_fit
from onlydata.matching.sharing import CHAIN, Sharing
from onlydata.matching.streets import StreetFit, other_numbers, same_city, street_fit
from onlydata.matching.vocabulary import DEPARTMENT_WORDS

REVIEW_FROM = 50

# The score starts from the strongest of these.
_DOMAIN, _PHONE, _NAME_AND_ADDRESS, _SIMILAR_NAME, _SAME_NAME = 95, 85, 80, 50, 65
_WEAK = 60
_CITY, _EACH_FURTHER = 10, 5
_STREET_DOUBTS = {
    StreetFit.OTHER_UNIT: (20, "different suites"),
    StreetFit.OTHER_NUMBER: (15, "different house numbers"),
    StreetFit.OTHER: (20, "different street addresses"),
}
_NAME_DOUBTS = {Names.PREFIXED: 5, Names.LONGER: 10, Names.OVERLAP: 30, Names.DIFFERENT: 45}
_OTHER_CITY, _OTHER_DOMAIN, _OTHER_PHONE, _OTHER_PAGE = 20, 10, 5, 50
_WIDELY_SHARED = 4


@dataclass(slots=True)
class Comparison:
    a: Card
    b: Card
    score: int = 0
    # The evidence is of a kind that merges, unless a veto holds between the clusters.
    is_sure: bool = False
    # How much agrees. It chooses between entities that a record surely fits.
    strength: int = 0
    reasons_for: list[str] = field(default_factory=list)
    reasons_against: list[str] = field(default_factory=list)

    @property
    def reasons(self) -> list[str]:
        return self.reasons_for + [f"but {reason}" for reason in self.reasons_against]

    def doubt(self, points: int, reason: str) -> None:
        self.score -= points
        self.reasons_against.append(reason)


@dataclass(slots=True)
class _Facts:
    names: NameFit
    street: StreetFit
    # None where a side is blank.
    phone: bool | None
    city: bool | None
    domain: bool
    # Both claim one domain, or give one page.
    site: bool
    is_chain: bool
    # The name, domain or phone is in use at several addresses.
    name_is_spread: bool
    domain_is_spread: bool
    phone_is_spread: bool


def compare(a: Card, b: Card, sharing: Sharing) -> Comparison | None:
    """None if the two are not worth a person's look."""
    addresses = max(sharing.addresses(f"name {a.name}"), sharing.addresses(f"name {b.name}"))
    are_apart = a.street is not None and b.street is not None and other_numbers(a.street, b.street)
    if are_apart and addresses >= CHAIN:
        return None
    phone = same_phone(a.phone, b.phone) if a.phone and b.phone else None
    city = same_city(a.city, b.city) if a.city and b.city else None
    if are_apart and city is False and not phone:
        return None
    street = street_fit(a.street, b.street)
    if city is False and not phone and street in (StreetFit.OTHER, StreetFit.OTHER_NUMBER):
        return None
    domain = a.domain is not None and a.domain == b.domain
    are_offices = (
        domain and a.domain in sharing.brand_domains and Claim.BRAND not in (a.claim, b.claim)
    )
    is_chain = addresses >= CHAIN or are_offices
    if is_chain and (street in _STREET_DOUBTS or (city is False and not phone)):
        return None
    if street in _STREET_DOUBTS and not (city or phone or domain or (a.url and a.url == b.url)):
        return None
    names = name_fit(a, b)
    is_located = bool(phone) or street == StreetFit.SAME
    if (
        names.level in _NAME_DOUBTS
        and not is_located
        and domain
        and a.domain in sharing.brand_domains
    ):
        return None
    facts = _Facts(
        names,
        street,
        phone,
        city,
        domain,
        a.site is not None and (a.site == b.site or a.url == b.url is not None),
        is_chain,
        addresses > 1 or are_offices,
        domain and sharing.addresses(f"site {a.domain}") > 1,
        bool(phone) and sharing.addresses(f"phone {local_number(a.phone or '')}") > 1,
    )
    result = Comparison(a, b, is_sure=_is_sure(a, b, facts))
    _score_for(result, facts, sharing)
    if not result.score:
        return None
    _score_against(result, facts)
    if result.is_sure:
        result.score = max(result.score, _NAME_AND_ADDRESS)
    elif result.score < REVIEW_FROM:
        return None
    elif is_chain and street == StreetFit.UNKNOWN and not phone and (a.street or b.street):
        return None  # It could be any of the branches, or none.
    return result


def _is_sure(a: Card, b: Card, facts: _Facts) -> bool:
    """A score never merges: the names must agree, and so must something that locates them."""
    level = facts.names.level
    is_near = facts.street == StreetFit.NEAR and not facts.is_chain
    at_one_door = facts.street == StreetFit.SAME or (is_near and bool(facts.phone))
    if facts.street in _STREET_DOUBTS:
        return False
    if facts.city is False and not (at_one_door and facts.phone):
        return False
    if level == Names.UNKNOWN:
        return facts.site and (at_one_door or facts.phone is not False)
    if level == Names.PREFIXED:
        return at_one_door and bool(facts.phone)
    if level == Names.LONGER:
        return (
            at_one_door
            and _has_one_page(a, b)
            and DEPARTMENT_WORDS.isdisjoint(facts.names.unexplained)
        )
    if level < Names.VARIANT:
        return False
    if at_one_door:
        # `Castle Restaurant`, with a phone of its own, need not be `Castle`.
        return not facts.names.unexplained or facts.phone is not False or facts.domain
    if (
        level == Names.SAME
        and facts.phone is None
        and not facts.name_is_spread
        and _on_one_street(a, b, facts)
    ):
        return True
    if facts.phone and not facts.phone_is_spread:
        return True
    if not facts.site or facts.phone is False:
        return False
    if facts.domain_is_spread or facts.is_chain:
        is_own_page = _has_one_page(a, b)
        is_bare = not any(card.street or card.city or card.phone for card in (a, b))
        return level == Names.SAME and (is_bare or (is_own_page and facts.street == StreetFit.NEAR))
    return level == Names.SAME or bool(facts.city)


def _on_one_street(a: Card, b: Card, facts: _Facts) -> bool:
    """They name one street or site, and one of them gives no house number."""
    if not a.street or not b.street or facts.street != StreetFit.NEAR:
        return False
    return bool(a.street.words and b.street.words) and not (a.street.numbers and b.street.numbers)


def _has_one_page(a: Card, b: Card) -> bool:
    """Both give one page below a site's root, as a chain has for each of its branches."""
    return a.url is not None and a.url == b.url and not a.url.endswith("/")


def _score_for(result: Comparison, facts: _Facts, sharing: Sharing) -> None:
    a, names = result.a, facts.names
    points = []
    if names.level >= Names.VARIANT:
        points.append(_SAME_NAME)
        result.reasons_for.append(
            "same name" if names.level == Names.SAME else "variants of a name"
        )
    elif names.level >= Names.LONGER:
        points.append(_SAME_NAME)
        result.reasons_for.append("one name contains the other")
    elif names.dice >= SIMILAR_DICE:
        above = (names.dice - SIMILAR_DICE) / (1 - SIMILAR_DICE)
        points.append(_SIMILAR_NAME + round(above * (_SAME_NAME - _SIMILAR_NAME)))
        result.reasons_for.append("similar names")
    if facts.site or facts.domain:
        is_page = facts.site and not (facts.domain and a.claim)
        result.reasons_for.append("same URL" if is_page else f"same domain {a.domain}")
        points.append(_DOMAIN if is_page else _worth(result, _DOMAIN, f"site {a.domain}", sharing))
    if facts.phone:
        result.reasons_for.append("same phone")
        points.append(_worth(result, _PHONE, f"phone {local_number(a.phone or '')}", sharing))
    if facts.street in (StreetFit.SAME, StreetFit.NEAR):
        is_same = facts.street == StreetFit.SAME
        result.reasons_for.append("same street address" if is_same else "same street")
        points.append(_NAME_AND_ADDRESS if is_same and names.level > Names.UNKNOWN else _WEAK)
    if points:
        result.score = max(points) + _EACH_FURTHER * (len(points) - 1)
        result.strength = 2 * len(points) + (facts.street == StreetFit.SAME)
    if points and facts.city:
        result.score += _CITY
        result.reasons_for.append("same city")


def _worth(result: Comparison, points: int, value: str, sharing: Sharing) -> int:
    """Chains, hospitals and switchboards share a domain or phone."""
    count = max(sharing.addresses(value), sharing.names(value))
    if count < _WIDELY_SHARED:
        return points
    what = "phone" if value.startswith("phone") else "domain"
    result.doubt(0, f"at least {count} names or addresses share that {what}")
    return _WEAK


def _score_against(result: Comparison, facts: _Facts) -> None:
    a, b, names = result.a, result.b, facts.names
    if names.level == Names.DIFFERENT:
        result.doubt(_NAME_DOUBTS[names.level], "different names")
    elif names.level in _NAME_DOUBTS:
        words = ", ".join(map(repr, names.unexplained[:4]))
        result.doubt(_NAME_DOUBTS[names.level], f"only one name has {words}")
    if facts.street in _STREET_DOUBTS:
        result.doubt(*_STREET_DOUBTS[facts.street])
    if facts.city is False:
        is_loose = facts.street in (StreetFit.SAME, StreetFit.NEAR) or facts.phone
        result.doubt(_EACH_FURTHER if is_loose else _OTHER_CITY, "different cities")
    if facts.phone is False:
        result.doubt(0 if facts.street in _STREET_DOUBTS else _OTHER_PHONE, "different phones")
    if a.claim and b.claim and not facts.domain:
        result.doubt(_OTHER_DOMAIN, f"different domains, {a.domain} and {b.domain}")
    elif a.url and b.url and not facts.site and not (a.street or b.street):
        is_product = facts.domain and names.level < Names.VARIANT
        result.doubt(_OTHER_PAGE if is_product else _OTHER_DOMAIN, "different web pages")
    is_located = result.is_sure or facts.phone or facts.street != StreetFit.UNKNOWN
    if (facts.domain_is_spread or facts.is_chain) and not is_located:
        result.doubt(_EACH_FURTHER, "it has several locations")
