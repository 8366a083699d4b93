#!/usr/bin/env -S uv run --no-project --script
# /// script
# requires-python = ">=3.11"
# dependencies = []
# ///
"""Write synthetic company records (records.csv) and their truth (clusters.csv).

    ./make_companies.py ROWS OUT_FOLDER [--seed N]

The same ROWS and seed give the same files. A cluster is one business at one location;
about 20% of rows are noisy copies of another row. Traps, all in different clusters:
chains (one name and website), neighbours in a building (other suite), shared
switchboards, namesakes in other cities, and platform pages given as the website.
Everything is invented, but a phone or platform page may exist by chance: never use them.
"""

import argparse
import csv
import random
import re
from collections.abc import Iterator
from itertools import accumulate, islice, product
from pathlib import Path
from typing import NamedTuple


def words(text: str) -> list[str]:
    return [word.replace("_", " ") for word in text.split()]


STARTS = words("""Al Ash Bar Bel Black Bran Cal Car Chan Cor Dal Del Dun El Fair Fal Fer Gal Gar
    Gold Hal Har Hol Iver Jan Kel Kim Kov Lan Lin Mac Mar Mon Nak Nor Oak Or Pat Pen Quin Ram
    Red Ros Sal San Stan Tal Thorn Ul Val Ver Wal West Whit Yam Zan""")
MIDDLES = ["", *words("a e i o an en er in ing el is ar ol ov am ess id un")]
ENDS = words("""berg by croft dale do ez field ford gan ham hart ini ka ker land ley low man mont
    more nett ra rick ridge sen ski son stein ta ton vic well wick win wood worth""")
COMMON = words("""Acme Advanced Allied American Apex Atlas Beacon Blue_Sky Capital Cedar Central
    Coastal Crown Eagle Elite Evergreen First Frontier Golden Harbor Heritage Horizon Keystone
    Lakeside Liberty Metro National Northern Pacific Pioneer Premier Quality Riverside Royal
    Sterling Summit Sunrise United Valley Vista""")
TRADES = words("""Accounting Advisors Analytics Architects Auto_Repair Bakery Bank Bar_&_Grill
    Biotech Books Brewing Builders Cafe Capital Catering Chiropractic Cleaners Clinic Consulting
    Dental Design Electric Energy Engineering Eye_Care Farms Fitness Florist Foods Freight
    Furniture Hardware Heating_&_Cooling Hotel Insurance Jewelers Labs Landscaping Law_Group
    Logistics Manufacturing Marketing Media Motors Pet_Care Pharmacy Pizza Plumbing Printing
    Realty Robotics Roofing Salon Security Software Staffing Supply Systems Tile_&_Stone Travel""")
STREETS = words("""Main Oak Park Maple Washington Market Lake Hill Pine Church Elm Mill Broad
    Center Union River Spring Lincoln Commerce Industrial 1st 2nd 3rd 4th 5th 12th""")
LEGAL = ["Inc", "Inc.", "LLC", "L.L.C.", "Ltd", "Corp.", "Corporation", "Co.", "Company"]
KINDS = words("Street Avenue Road Boulevard Drive Lane Parkway Court")
SHORT = dict(zip(KINDS, words("St Ave Rd Blvd Dr Ln Pkwy Ct"), strict=True))
SHORT |= {"North": "N", "South": "S", "East": "E", "West": "W", "Suite": "Ste"}
STATES = words("""CA TX FL NY PA IL OH GA NC MI NJ VA WA AZ TN MA IN MO MD WI CO MN SC AL LA KY OR
    OK CT UT IA NV AR MS KS NM NE ID WV HI NH ME MT RI DE SD ND AK VT WY""")
PLATFORMS = words("facebook.com facebook.com instagram.com linkedin.com/company yelp.com/biz")
PHONES = ["({}) {}-{}", "{}-{}-{}", "{}.{}.{}", "{}{}{}", "+1{}{}{}", "+1 {} {} {}", "1-{}-{}-{}"]
EMPTY = {"website": 0.25, "address": 0.08, "city": 0.04, "state": 0.06, "phone": 0.18}
COPIES = [0] * 82 + [1] * 13 + [2] * 3 + [3] * 2  # 25 copies per 100 businesses


class City(NamedTuple):
    name: str
    state: str
    area: int


class Business(NamedTuple):
    name: str
    legal: str
    site: str
    street: str
    suite: int
    city: City
    phone: str


class Maker:
    """Invents businesses, then spells each one as different sources would."""

    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        self.used: set[str] = set()
        self.stems = sorted({"".join(parts) for parts in product(STARTS, MIDDLES, ENDS)})
        areas = [area for area in range(201, 790) if area % 100 != 11]
        self.cities = [
            City(stem, rng.choice(STATES), rng.choice(areas))
            for stem in rng.sample(self.stems, 3000)
        ]
        self.sizes = list(accumulate(1 / (rank + 3) for rank in range(len(self.cities))))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def fresh(self, key: str) -> bool:
        new = key not in self.used
        self.used.add(key)
        return new

    def city(self) -> City:
        return self.rng.choices(self.cities, cum_weights=self.sizes)[0]

    def name(self) -> str:
        pick = self.rng.choice
        while True:
            a, b, common, trade = pick(self.stems), pick(self.stems), pick(COMMON), pick(TRADES)
            forms = [f"{a} {trade}", f"{a} {trade}", f"{a}'s {trade}", f"{a} & {b}"]
            forms += [f"{a} {b} {trade}", f"{common} {a} {trade}", f"{a} {common} {trade}"]
            name = pick(forms) if self.chance(0.96) else pick([a, f"{common} {trade}"])
            if self.fresh(name.replace("'s", "")):
                return name

    def site(self, name: str, *, own: bool = False) -> str:
        parts = re.findall(r"[a-z]+", name.lower().replace("'", ""))
        slug = base = self.rng.choice(["", "", "", "-"]).join(parts[: self.rng.randint(2, 4)])
        while not self.fresh(f"site {slug}"):
            slug = f"{base}{self.rng.randrange(1000)}"
        if own or self.chance(0.8):
            return f"{slug}.example"
        return f"{self.rng.choice(PLATFORMS)}/{slug}" if self.chance(0.4) else ""

    def street(self, city: City) -> str:
        pick = self.rng.choice
        while True:
            side = pick(["North ", "South ", "East ", "West "]) if self.chance(0.3) else ""
            road = pick(STREETS if self.chance(0.5) else self.stems)
            street = f"{int(10 ** self.rng.uniform(1, 4.2))} {side}{road} {pick(KINDS)}"
            if self.fresh(f"{street} {city.name}"):
                return street

    def phone(self, city: City) -> str:
        while not self.fresh(phone := f"{city.area}{self.rng.randrange(2_000_000, 10**7)}"):
            pass
        return phone

    def business(self, city: City, name: str = "", site: str = "") -> Business:
        name = name or self.name()
        legal = self.rng.choice(LEGAL) if self.chance(0.45) else ""
        suite = self.rng.randrange(100, 999) if self.chance(0.15) else 0
        site = site or self.site(name)
        return Business(name, legal, site, self.street(city), suite, city, self.phone(city))

    def businesses(self) -> Iterator[Business]:
        rng = self.rng
        while True:
            roll, city = rng.random(), self.city()
            if roll < 0.008:  # a chain; some branches share the home city
                name = self.name()
                site = self.site(name, own=True)
                for _ in range(min(300, int(4 * rng.paretovariate(1.2)))):
                    yield self.business(city if self.chance(0.3) else self.city(), name, site)
            elif roll < 0.022:  # one building
                street = self.street(city)
                for suite in rng.sample(range(100, 999), rng.randint(2, 10)):
                    yield self.business(city)._replace(street=street, suite=suite)
            elif roll < 0.030:  # one switchboard, half the time in one building too
                host, together = self.business(city), self.chance(0.5)
                for suite in rng.sample(range(100, 999), rng.randint(2, 6)):
                    one = self.business(city)._replace(phone=host.phone)
                    yield one._replace(street=host.street, suite=suite) if together else one
            elif roll < 0.048:  # unrelated namesakes
                name = self.name()
                for place in dict.fromkeys(self.city() for _ in range(rng.randint(2, 4))):
                    yield self.business(place, name)
            else:
                yield self.business(city)

    def typo(self, text: str) -> str:
        spots = [i for i in range(1, len(text) - 1) if text[i : i + 2].isalpha()]
        if not spots:
            return text
        i = self.rng.choice(spots)
        a, b = text[i], text[i + 1]
        slip = self.rng.choice([b, b + a, a + a + b, self.rng.choice("aeinorst") + b])
        return text[:i] + slip + text[i + 2 :]

    def spell(self, one: Business, *, copy: bool) -> list[str]:
        """Return one row. Copies carry more errors and gaps than first rows."""
        pick, chance = self.rng.choice, self.chance
        noise = 1.0 if copy else 0.25
        name, legal, site, address, suite, city, phone = one
        if chance(0.15 * noise):
            name = self.typo(name)
        if chance(0.4):
            name = name.replace("&", "and")
        if chance(0.4 * noise):
            name = name.replace("'", "")
        if chance(0.4 * noise):
            legal = "" if legal else pick(LEGAL)
        if legal:
            name += pick([" ", ", "]) + legal
        if chance(0.06 * noise):
            address = self.typo(address)
        if suite and not chance(0.25 * noise):
            address += pick([" Suite ", ", Suite ", " #"]) + str(suite)
        if chance(0.55):
            dot = pick(["", "", "."])
            address = " ".join(SHORT[w] + dot if w in SHORT else w for w in address.split())
        if site:
            path = "" if "/" in site else pick(["/about", "/contact", f"/{city.name.lower()}"])
            site = pick(["", "http://", "https://", "https://"]) + pick(["", "www."]) + site
            site += pick(["", "", "/", "/", path, "/?utm_source=listing"])
        if copy and chance(0.06):  # a second line
            phone = self.phone(city)
        phone = pick(PHONES).format(phone[:3], phone[3:6], phone[6:])
        town = city.name
        if chance(0.15):
            name, address, town = map(pick([str.upper, str.lower]), (name, address, town))
        fields = zip((site, address, town, city.state, phone), EMPTY.values(), strict=True)
        return [name, *("" if chance(rate * noise) else value for value, rate in fields)]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        for cluster, one in enumerate(self.businesses(), 1):
            for n in range(1 + self.rng.choice(COPIES)):
                yield cluster, self.spell(one, copy=n > 0)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", type=int)
    parser.add_argument("out_folder", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    if args.rows < 1:
        parser.error("rows must be at least 1")
    maker = Maker(args.seed)
    rows = list(islice(maker.rows(), args.rows))
    maker.rng.shuffle(rows)  # so that neither order nor id gives the truth away
    args.out_folder.mkdir(parents=True, exist_ok=True)
    with (
        (args.out_folder / "records.csv").open("w", newline="", encoding="utf-8") as records,
        (args.out_folder / "clusters.csv").open("w", newline="", encoding="utf-8") as clusters,
    ):
        out, truth = (csv.writer(file, lineterminator="\n") for file in (records, clusters))
        out.writerow(["id", "name", *EMPTY])
        truth.writerow(["id", "cluster"])
        for number, (cluster, row) in enumerate(rows, 1):
            out.writerow([number, *row])
            truth.writerow([number, cluster])
    print(f"{len(rows)} rows, {len({cluster for cluster, _ in rows})} businesses")


if __name__ == "__main__":
    main()
