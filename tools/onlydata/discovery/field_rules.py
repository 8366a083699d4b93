"""Which of the dataset's own fields a record's quotes and pages support."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal

from onlydata.datasets.fields import FieldRule, FieldValue, parse_field
from onlydata.discovery.candidates import Candidate
from onlydata.discovery.page_facts import PageFacts
from onlydata.discovery.plain_fields import UNSEEN
from onlydata.discovery.visits import Visit
from onlydata.discovery.wording import Text, figures
from onlydata.errors import InputError
from onlydata.identity.sites import parse_site

# People are matched by these, so a guess would be a false merge.
_PROFILE_LINKS = {"linkedin_url": "https://linkedin.com/in/", "github": "https://github.com/"}
_CITED_URL = re.compile(r"https?://[^\s()<>]+")
_EMAIL = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+")
_WORD = re.compile(r"\b[A-Za-zÀ-ɏ]{2,}\b")
# Its capital letter does not make it a name.
_SENTENCE_START = re.compile(r"(?:^|[.!?:;] )[A-Z][a-z-]*(?= [a-z\d])")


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
        return self.is_at(url) or self.visit.fault is not None or _leads_to(self.visit, url)


def drop_unsupported(
    candidate: Candidate, proofs: Sequence[Proof], facts: PageFacts | None
) -> None:
    """`facts` is None while a page is unread."""
    for name, rule in candidate.rules.items():
        if not candidate.text(name):
            continue
        try:
            value = parse_field(name, rule, candidate.text(name))
        except InputError as error:  # One for which the graph would not refuse the record.
            candidate.leave_out(name, candidate.without_contacts(str(error)))
            continue
        needs_quote = rule.evidence or rule.refresh or rule.private
        if needs_quote and (lack := _lack(name, rule, value, proofs)):
            candidate.leave_out(name, lack)
        elif facts and not rule.means and not _stands_in(facts, name, rule, value):
            candidate.leave_out(name, UNSEEN)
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
    if rule.type != "string" or rule.enum:
        return _gives(quote, figures(quote), name, rule, value)
    text = str(value)
    if rule.private and Text(quote).holds(text):
        return True
    is_summary = rule.evidence == "public" and not (rule.refresh or rule.private)
    has_numbers = _gives(quote, figures(quote), name, rule, value)
    return is_summary or (has_numbers and not (rule.private and "@" in text))


def _stands_in(facts: PageFacts, name: str, rule: FieldRule, value: FieldValue) -> bool:
    """Of free text, the numbers, the names and the addresses must be on a page."""
    if rule.type == "url":
        # With a rule it was found already, perhaps as a quoted address that redirects.
        return bool(rule.evidence) or any(_leads_to(page, str(value)) for page in facts.pages)
    if not _gives(facts.text.plain, facts.figures, name, rule, value):
        return False
    if rule.type != "string" or rule.enum:
        return True
    text = _CITED_URL.sub(" ", str(value))
    sites = filter(None, map(parse_site, _CITED_URL.findall(str(value))))
    names = [word for word in _WORD.findall(_SENTENCE_START.sub(" ", text)) if not word.islower()]
    return (
        all(facts.has_domain(site.domain or site.url_key) for site in sites)
        and all(_has_email(facts.text.plain, email) for email in _EMAIL.findall(text))
        and all(map(facts.has_words, names))
    )


def _gives(text: str, stated: set[Decimal], name: str, rule: FieldRule, value: FieldValue) -> bool:
    """Whether the text, whose figures are `stated`, has the value's figures or its address."""
    if isinstance(value, bool) or rule.enum:
        return True
    if "years" in name.split("_"):
        stated = stated | _years_since(stated)
    if not isinstance(value, str):
        return Decimal(str(value)) in stated
    if rule.type == "email":
        return _has_email(text, value)
    if rule.type == "date":
        return Decimal(value[:4]) in stated
    numbers = re.findall(r"\d+(?:[.,]\d+)*", _CITED_URL.sub(" ", value))
    return all(figures(number) & stated or number in text.split() for number in numbers)


def _has_email(text: str, email: str) -> bool:
    return bool(re.search(rf"(?<![\w.+-]){re.escape(email)}(?!\.?[\w-])", text, re.I))


def _years_since(stated: set[Decimal]) -> set[Decimal]:
    """`since 2013` states a field that counts years, such as `years_active`."""
    this_year = datetime.now(UTC).year
    starts = [year for year in stated if this_year - 200 < year <= this_year]
    return {this_year - year - unfinished for year in starts for unfinished in (0, 1)}


def _leads_to(page: Visit, url: str) -> bool:
    return _key(url) in map(_key, [page.url, *(link.url for link in page.document.links)])


def _key(url: str) -> str:
    site = parse_site(url)
    return site.url_key.casefold() if site else url
