"""The name of a person's employer, as far as it tells people apart."""

from onlydata.identity.names import name_key

# What people write who have no employer to name. Two of them are not colleagues.
_NO_EMPLOYER = """
    self, self-employed, freelance, freelancer, independent, independent consultant,
    independent contractor, consultant, stealth, stealth startup, stealth mode startup,
    stealth ai startup, startup, retired, student, unemployed, confidential, private, various,
    none, unknown, other, home, open to work
"""
_NOBODY = frozenset(map(name_key, _NO_EMPLOYER.split(",")))


def employer_name_key(company: str | None) -> str | None:
    key = name_key(company) if company else None
    return None if key in _NOBODY else key
