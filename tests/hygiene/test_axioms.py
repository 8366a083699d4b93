"""Each axiom: the database refuses the fault, the audit finds it, and a safe fix repairs it."""

import json
from typing import NamedTuple

import psycopg
import pytest

from onlydata.errors import InputError
from onlydata.hygiene.audit import audit, audit_and_fix
from onlydata.hygiene.axioms import load_axioms


class Fault(NamedTuple):
    axiom: str
    sql: str
    constraints: tuple[str, ...] = ()
    violations: int = 1


def business(slug, assignments):
    return f"UPDATE od_businesses SET {assignments} WHERE id = {{{slug}}};"


def link(assignments):
    return f"UPDATE od_team_links SET {assignments} WHERE business_id = {{bolt}};"


A5 = ("a5_team_link_company_resolves",)
A6 = ("a6_team_link_person_resolves",)
A10 = ("a10_active_business_has_name_and_slug",)
D1 = ("d1_domain_format_clean",)
M2 = ("m2_memberships_on_active_rows",)
HALF_MERGE = ("m1_merged_is_inactive",)

FAULTS = {
    "shared domain": Fault(
        "A1", business("bolt", "domain = 'acme.example'"), ("a1_one_domain_one_business",), 2
    ),
    "shared slug": Fault("A2", business("bolt", "slug = 'acme'"), ("a2_unique_active_slug",), 2),
    "random suffix": Fault("A3", business("acme", "slug = 'acme-9njc'")),
    "plain slug held by a dead row": Fault(
        "A3", business("acme", "slug = 'acme-2'") + business("removed", "slug = 'acme'")
    ),
    "shared LinkedIn URL": Fault(
        "A4",
        "UPDATE od_profiles SET linkedin_url = 'linkedin.com/in/test-ada' WHERE id = 902",
        ("a4_unique_linkedin_url",),
        2,
    ),
    "link to a merged company": Fault("A5", link("business_id = {loser}"), A5),
    "link to a removed company": Fault("A5", link("business_id = {removed}"), A5),
    "link to no company": Fault("A5", link("business_id = 902"), A5),
    "link to no person": Fault("A6", link("person_id = 999"), A6),
    "link from a company": Fault("A6", link("person_id = {cog}")),
    "two primaries": Fault("A7", link("is_primary = true"), ("a7_at_most_one_primary_per_person",)),
    "shared person slug": Fault(
        "A8", "UPDATE od_people SET slug = 'bo' WHERE id > 901", ("a8_unique_person_slug",), 2
    ),
    "person merged without a record": Fault(
        "M3", "UPDATE od_people SET merged_into_id = 901 WHERE slug = 'dana-quillfeather'"
    ),
    "no name": Fault("A10", business("cog", "name = ''"), A10),
    "no slug": Fault("A10", business("cog", "slug = NULL"), A10),
    "no profile": Fault(
        "A11", "DELETE FROM od_profiles WHERE id = {acme}", ("a11_active_business_has_profile",)
    ),
    "URL as domain": Fault("D1", business("bolt", "domain = 'https://bolt.example/a?b'"), D1),
    "capitals in domain": Fault("D1", business("bolt", "domain = 'Bolt.example'"), D1),
    "www in domain": Fault("D1", business("bolt", "domain = 'www.bolt.example'")),
    "unknown visibility": Fault(
        "DS1",
        "UPDATE od_custom_datasets SET visibility = 'unlisted' WHERE slug = 'robots'",
        ("ds1_dataset_visibility_enum",),
    ),
    "merged but active": Fault(
        "M1",
        business("loser", "is_active = true, slug = 'loser'"),
        (*HALF_MERGE, "a11_active_business_has_profile"),
    ),
    "merged with a domain": Fault(
        "M1", business("loser", "domain = 'loser.example'"), ("m1_inactive_holds_no_domain",)
    ),
    "merged into a dead row": Fault(
        "M1", business("loser", "merged_into_id = {removed}"), ("m1_survivor_is_active",)
    ),
    "merged into each other": Fault(
        "M1",
        business("bolt", "merged_into_id = {cog}") + business("cog", "merged_into_id = {bolt}"),
        HALF_MERGE,
        2,
    ),
    "membership on a merged row": Fault(
        "M2", "UPDATE od_business_lists SET business_id = {loser} WHERE business_id = {acme}", M2
    ),
    "membership on a removed row": Fault(
        "M2", "INSERT INTO od_business_lists VALUES ({removed}, 'robots', 'Arms', 'list')", M2
    ),
    "membership on no row": Fault(
        "M2", "INSERT INTO od_business_lists VALUES (999, 'robots', 'Arms', 'list')", M2
    ),
    "dataset row on a removed row": Fault(
        "M2", "INSERT INTO od_custom_rows (entity_id, dataset) VALUES ({removed}, 'robots')"
    ),
}
SAFE_FIXES = {"A3", "A5", "A7", "A11", "D1", "M1", "M2", "M3"}


def result_of(result, axiom):
    return next(found for found in result.axioms if found.id == axiom)


def fix(graph, name):
    graph.plant(FAULTS[name].sql, without=FAULTS[name].constraints)
    return audit_and_fix(graph.db, graph.actor)


def test_every_axiom_has_a_fault_to_find():
    axioms = load_axioms()
    assert {axiom.id for axiom in axioms} == {fault.axiom for fault in FAULTS.values()}
    assert {axiom.id for axiom in axioms if axiom.fix} == SAFE_FIXES
    assert [axiom.id for axiom in axioms if axiom.severity == "soft"] == ["A3"]


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_planted_fault_is_found_and_if_safe_fixed(sound_graph, fault):
    sound = sound_graph.entities()
    if fault.constraints:
        with pytest.raises(psycopg.IntegrityError):
            sound_graph.plant(fault.sql)
    sound_graph.plant(fault.sql, without=fault.constraints)

    found = audit(sound_graph.db)
    assert result_of(found, fault.axiom).violations == fault.violations
    assert len(result_of(found, fault.axiom).samples) == fault.violations
    assert found.ok == (fault.axiom == "A3")

    fixed = audit_and_fix(sound_graph.db, sound_graph.actor)
    after = result_of(fixed, fault.axiom)
    if fault.axiom in SAFE_FIXES:
        assert (after.violations, after.fixed, after.error) == (0, fault.violations, None)
        assert fixed.ok
        assert sound_graph.entities() == sound
    else:
        assert (after.violations, after.fixed) == (fault.violations, 0)
        assert not fixed.ok


@pytest.mark.parametrize(
    ("fault", "links"),
    [
        ("link to a merged company", [("Acme", True), ("Acme", False)]),
        ("link to a removed company", [("Acme", True)]),
        ("two primaries", [("Acme", False), ("Bolt", True)]),
    ],
)
def test_links_follow_merges_and_the_latest_stays_primary(sound_graph, fault, links):
    fix(sound_graph, fault)
    assert links == sound_graph.rows(
        """SELECT name, is_primary FROM od_team_links t
           JOIN od_businesses b ON b.id = t.business_id ORDER BY t.id"""
    )


def test_a_half_merge_is_completed_and_its_domain_moves_to_the_survivor(sound_graph):
    sound_graph.plant(
        business("bolt", "merged_into_id = {cog}, is_active = false"),
        without=("m1_inactive_holds_no_domain", "m1_survivor_is_active", *A5, *M2),
    )
    assert audit_and_fix(sound_graph.db, sound_graph.actor).ok
    entities = sound_graph.entities()
    assert "bolt" not in entities
    assert entities["cog"]["domain"] == "bolt.example"
    assert sound_graph.sectors("cog") == ["Drones"]
    assert sound_graph.rows("SELECT count(*) FROM od_team_links WHERE business_id = {cog}") == [
        (1,)
    ]


def test_a_merge_that_was_undone_is_not_made_again(sound_graph):
    sound_graph.plant("UPDATE od_merge_audit SET retired_by = run_id WHERE loser_id = {loser}")
    assert audit_and_fix(sound_graph.db, sound_graph.actor).ok
    assert sound_graph.entities()["loser"]["domain"] == "loser.example"


def test_a_row_inserted_with_sql_is_repaired_and_loses_nothing(sound_graph):
    sound_graph.plant(
        """INSERT INTO od_businesses (id, name, slug, domain, city)
           VALUES (950, 'By Hand', 'by-hand-9njc', 'www.byhand.example', 'Boise');
           INSERT INTO od_business_lists VALUES (950, 'robots', 'Arms', 'sql')""",
        without=["a11_active_business_has_profile"],
    )
    result = audit_and_fix(sound_graph.db, sound_graph.actor)
    assert result.ok
    assert {found.id for found in result.axioms if found.fixed} == {"A3", "A11", "D1"}
    entity = sound_graph.entities()["by-hand"]
    assert (entity["id"], entity["domain"], entity["city"]) == ("co_950", "byhand.example", "Boise")
    assert sound_graph.sectors("by-hand") == ["Arms"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"severity": "fatal"}, r"\[1\].severity"),
        ({"check": []}, r"\[1\].check"),
        ({"fix": {"refould": True}}, r"\[1\].fix.refould: unknown key"),
        ({}, "X1 is given 2 times"),
    ],
)
def test_a_mistake_in_the_file_is_pointed_at(tmp_path, change, message):
    entry = {"id": "X1", "name": "x", "description": "X.", "severity": "hard", "check": "SELECT 1"}
    path = tmp_path / "axioms.json"
    path.write_text(json.dumps([entry, entry | change]))
    with pytest.raises(InputError, match=message):
        load_axioms(path)
