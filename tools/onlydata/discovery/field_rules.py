"""Which of a record's fields its quotes support."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from onlydata.datasets.fields import FieldRule, FieldValue, parse_field
from onlydata.discovery.candidates import Candidate
from onlydata.discovery.visits import Visit
from onlydata.discovery.wording import Text, figures
from onlydata.errors import InputError
from onlydata.identity.sites import parse_site

# People are matched by these, so a guess would be a false merge.
_PROFILE_LINKS = {"linkedin_url": "https://linkedin.com/in/", "github": "https://github.com/"}
_CITED_URL = re.compile(r"https?://[^\s()<>]+")
_EMAIL_START = r"(?<![\w.+-])"


@dataclass(frozen=True)
class Proof:
    """A quote on a page about the entity. If the visit failed, a person will judge it."""

    url: str
    quote: str
    visit: Visit
    is_first_party: bool

    def is_at(self, url: str) -> bool:
        return _key(url) in (_key(self.url), _key(self.visit.url))

    def leads_to(self, url: str) -> bool:
        links = (_key(link.url) for link in self.visit.document.links)
        return self.is_at(url) or self.visit.fault is not None or _key(url) in links


def drop_unsupported(candidate: Candidate, proofs: Sequence[Proof]) -> None:
    for name, rule in candidate.rules.items():
        if candidate.text(name) and (rule.evidence or rule.refresh or rule.private):
            try:
                lack = _lack(name, rule, parse_field(name, rule, candidate.text(name)), proofs)
            except InputError as error:  # One for which the graph would not refuse the record.
                lack = candidate.without_contacts(str(error))
            if lack:
                candidate.leave_out(name, lack)
    for name, prefix in _PROFILE_LINKS.items() if candidate.kind == "person" else ():
        given = candidate.text(name)
        url = given if "/" in given else prefix + given.removeprefix("@")
        if given and not any(proof.leads_to(url) for proof in proofs):
            candidate.leave_out(name, "no quoted page links to it")


def _lack(name: str, rule: FieldRule, value: FieldValue, proofs: Sequence[Proof]) -> str | None:
    where = ""
    if rule.evidence == "first_party":
        proofs, where = [proof for proof in proofs if proof.is_first_party], " first-party"
        if not proofs:
            return "it needs a quote from a first-party page, on the entity's own domain"
    if rule.type == "url":
        is_linked = any(proof.leads_to(str(value)) for proof in proofs)
        return None if is_linked else f"no quoted{where} page is at that address or links to it"
    if isinstance(value, str):
        for url in _CITED_URL.findall(value):
            if not any(proof.is_at(url.rstrip(".,;")) for proof in proofs):
                return f"it cites a URL that is no quoted{where} page"
    if not any(_states(proof.quote, name, rule, value) for proof in proofs):
        return f"no{where} quote states its value"
    return None


def _states(quote: str, name: str, rule: FieldRule, value: FieldValue) -> bool:
    """Code can find figures and addresses. A label or a summary is the proposer's reading."""
    if isinstance(value, bool) or rule.enum:
        return True
    if not isinstance(value, str):
        return Decimal(str(value)) in _figures_for(name, quote)
    if rule.type == "email":
        return bool(re.search(rf"{_EMAIL_START}{re.escape(value)}(?!\.?[\w-])", quote, re.I))
    if rule.type == "date":
        return Decimal(value[:4]) in figures(quote)
    if rule.private and Text(quote).holds(value):
        return True
    is_summary = rule.evidence == "public" and not (rule.refresh or rule.private)
    stated = _figures_for(name, quote)
    numbers = re.findall(r"\d+(?:[.,]\d+)*", _CITED_URL.sub(" ", value))
    has_numbers = all(figures(number) & stated or number in quote.split() for number in numbers)
    return is_summary or (has_numbers and not (rule.private and "@" in value))


def _figures_for(name: str, quote: str) -> set[Decimal]:
    """`since 2013` states a field that counts years, such as `years_active`."""
    stated = figures(quote)
    if "years" in name.split("_"):
        this_year = datetime.now(UTC).year
        starts = [year for year in stated if this_year - 200 < year <= this_year]
        stated |= {this_year - year - unfinished for year in starts for unfinished in (0, 1)}
    return stated


def _key(url: str) -> str:
    site = parse_site(url)
    return site.url_key.casefold() if site else url
