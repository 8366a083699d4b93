"""Street addresses and places, reduced so that spellings of one compare equal."""

import re
from functools import lru_cache

from onlydata.identity.names import name_words
from onlydata.identity.text import CACHE_SIZE, bounded_key


def _short_forms(table: str) -> dict[str, str]:
    """Read entries such as `ave=avenue=av`; `_` stands for a space."""
    entries = [entry.replace("_", " ").split("=") for entry in table.split()]
    return {spelling: entry[0] for entry in entries for spelling in entry}


DIRECTIONS = _short_forms("""
    n=north s=south e=east w=west ne=northeast nw=northwest se=southeast sw=southwest
""")
STREET_TYPES = _short_forms("""
    st=street=str=saint ave=avenue=av blvd=boulevard rd=road dr=drive ln=lane ct=court pl=place
    cir=circle ter=terrace pkwy=parkway=pky hwy=highway fwy=freeway expy=expressway=expwy
    tpke=turnpike trl=trail sq=square plz=plaza aly=alley cres=crescent rte=route ext=extension
    way=wy loop pike
""")
_ABBREVIATIONS = _short_forms("""
    ft=fort mt=mount ctr=center=centre hts=heights 1st=first 2nd=second 3rd=third 4th=fourth
    5th=fifth 6th=sixth 7th=seventh 8th=eighth 9th=ninth 10th=tenth
""")
_SHORT_WORDS = DIRECTIONS | STREET_TYPES | _ABBREVIATIONS
_STATES = _short_forms("""
    al=alabama ak=alaska az=arizona ar=arkansas ca=california co=colorado ct=connecticut
    de=delaware dc=district_of_columbia fl=florida ga=georgia hi=hawaii id=idaho il=illinois
    in=indiana ia=iowa ks=kansas ky=kentucky la=louisiana me=maine md=maryland ma=massachusetts
    mi=michigan mn=minnesota ms=mississippi mo=missouri mt=montana ne=nebraska nv=nevada
    nh=new_hampshire nj=new_jersey nm=new_mexico ny=new_york nc=north_carolina nd=north_dakota
    oh=ohio ok=oklahoma or=oregon pa=pennsylvania pr=puerto_rico ri=rhode_island sc=south_carolina
    sd=south_dakota tn=tennessee tx=texas ut=utah vt=vermont va=virginia wa=washington
    wv=west_virginia wi=wisconsin wy=wyoming
""")

_UNIT = re.compile(
    r"\b(?:(?:suite|ste|unit|apt|apartment|room|rm) ){1,3}(?:no )?"
    r"(?P<suite>[a-z] \d{1,4}|\w*\d\w*(?: [a-z]| \d{1,4}$)?|[a-z]{1,2})\b"
    r"|\b(?:building|bldg) (?P<bldg>\d+[a-z]?|[a-z]\d*)\b"
    r"|\b(?P<nth>\d{1,3})(?:st|nd|rd|th) (?:floor|flr|fl)\b"
    r"|\b(?:floor|flr|fl) (?P<fl>\d{1,3})\b"
)
_UNIT_MARKS = {"suite": "", "bldg": "bldg", "nth": "fl", "fl": "fl"}
_DOTTED_LETTER = re.compile(r"(?<=\b[a-z])\.(?=[a-z]\b)", re.I)
_ZIP_AND_COUNTRY = re.compile(r"(?:\b(\d{5})(?: \d{4})?)? ?(?:\b(?:usa?|united states))?$")


@lru_cache(CACHE_SIZE)
def street_key(address: str | None) -> str | None:
    """Abbreviate an address and put its units last: `12 n main st boise #200`."""
    text = _DOTTED_LETTER.sub("", address or "").replace("#", " suite ")
    text = " ".join([_SHORT_WORDS.get(word, word) for word in name_words(text)])
    units = sorted(
        f"#{_UNIT_MARKS[kind]}{value.replace(' ', '')}"
        for unit in _UNIT.finditer(text)
        for kind, value in unit.groupdict().items()
        if value
    )
    if units:
        text = " ".join(_UNIT.sub("", text).split() + units)
    return bounded_key(text) or None


def same_street(a_key: str, b_key: str) -> bool:
    """Tell whether two street keys agree in everything that both give."""
    if a_key == b_key:
        return True
    (short, a_units), (long, b_units) = sorted(map(_street_and_units, (a_key, b_key)))
    if not short or long[: len(short)] != short:
        return False
    if not (a_units <= b_units or b_units <= a_units):
        return False
    return short == long or _is_appended_place(short, long[len(short) :])


@lru_cache(CACHE_SIZE)
def place_key(city_or_state: str | None) -> str | None:
    """Make `St. Louis` equal `Saint Louis`, and `Idaho` equal `ID`."""
    words = name_words(_DOTTED_LETTER.sub("", city_or_state or ""))
    key = _STATES.get(" ".join(words)) or " ".join([_SHORT_WORDS.get(w, w) for w in words])
    return bounded_key(key) or None


@lru_cache(CACHE_SIZE)
def state_words(key: str) -> tuple[str, ...]:
    """`new` and `york`, for the place key `ny`."""
    return tuple(word for name, code in _STATES.items() if code == key for word in name.split())


def _street_and_units(key: str) -> tuple[list[str], set[str]]:
    street, *units = key.split("#")
    return street.split(), {unit.strip() for unit in units}


def _is_appended_place(street: list[str], rest: list[str]) -> bool:
    """Tell a city, state or ZIP code from more of the street's own name."""
    named = [word for word in street if word not in DIRECTIONS]
    if len(street) < 2 or not named:
        return False
    place = _ZIP_AND_COUNTRY.sub("", " ".join(rest), count=1).split()
    if not place:
        return True
    if place[0] in DIRECTIONS or len(place[0]) == 1 or not "".join(place).isalpha():
        return False
    ends_in_state = place[-1] in _STATES or " ".join(place[-2:]) in _STATES
    city = place[:-1] if ends_in_state and len(place) > 1 else place
    if not STREET_TYPES.keys().isdisjoint(named[1:]):
        is_saint = city[0] == "st" and len(city) > 1
        return STREET_TYPES.keys().isdisjoint(city[1:] if is_saint else city)
    return (ends_in_state or place != rest) and STREET_TYPES.keys().isdisjoint(city)
