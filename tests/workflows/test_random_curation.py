"""Random imports, edits, removals, merges, decisions and undos keep the graph sound."""

import os
from random import Random

import pytest

from onlydata.errors import InputError
from onlydata.matching.dedup import dedup

# Few values, so that rows collide in every way.
NAMES = ["Acme", "Acme Inc", "Acme Boise", "Beta", "Rocket", ""]
SITES = ["acme.example", "acme.example/sdk", "beta.example", "github.com/a/b", "x.example", ""]
VALUES = {
    "name": NAMES,
    "website": SITES,
    "address": ["1 Main St", "2 Oak St", "", ""],
    "city": ["Boise", "Kuna", ""],
    "sector": ["Arms", "UAV", "Boats", ""],
    "parent": ["acme", "beta.example", "1", *[""] * 5],
}
EDITS = VALUES | {"domain": ["acme.example", "y.example", ""], "entity_type": ["brand", "product"]}
DATASETS = ["a", "b", None]
SEEDS = int(os.environ.get("CURATION_SEEDS", "6"))


class Player:
    def __init__(self, graph, seed):
        self.graph, self.random = graph, Random(seed)

    def pick(self, choices):
        if not choices:
            raise InputError("Nothing to act on.")
        return self.random.choice(choices)

    def entity(self):
        return self.pick(self.graph.entities())["id"]

    def standing_runs(self, after):
        query = """SELECT id FROM od_runs r WHERE id > %s AND undone_by IS NULL
                   AND NOT EXISTS (SELECT FROM od_runs u WHERE u.undone_by = r.id) ORDER BY id"""
        return [f"run_{id_}" for (id_,) in self.graph.sql(query, after)]

    def load(self):
        rows = [
            {"id": self.pick(["1", "2", "3", "", ""])}
            | {name: self.pick(choices) for name, choices in VALUES.items()}
            for _ in range(4)
        ]
        self.graph.load(
            *rows,
            file=self.pick(["one.csv", "two.csv", "three.csv"]),
            dataset=self.pick(DATASETS),
            match=self.pick(["strict", "strict", "scored"]),
            sync=self.random.random() < 0.2,
        )

    def edit(self):
        name = self.pick(list(EDITS))
        dataset = self.pick(DATASETS) if name == "sector" else None
        self.graph.edit(self.entity(), dataset=dataset, **{name: self.pick(EDITS[name])})

    def remove(self):
        self.graph.remove(self.entity(), dataset=self.pick(DATASETS))

    def merge(self):
        self.graph.merge(self.entity(), self.entity())

    def split(self):
        [merge] = self.pick(
            self.graph.sql("SELECT id FROM od_merge_audit WHERE retired_by IS NULL")
        )
        self.graph.undo(f"mrg_{merge}")

    def decide(self):
        review = self.pick(self.graph.reviews())
        option = self.pick(review.options)
        value = "Arms" if review.kind == "sector" and option.value else option.value
        self.graph.decide(review, option.decision, value)

    def dedup(self):
        dedup(self.graph.db, self.graph.actor, apply=True)

    def play(self, steps, after):
        def undo():
            [run] = self.pick(self.graph.sql("SELECT id FROM od_runs WHERE id > %s", after))
            self.graph.undo(f"run_{run}")

        moves = [self.load, self.edit, self.merge, undo] * 2
        moves += [self.remove, self.split, self.decide, self.dedup]
        while steps:
            try:
                self.pick(moves)()
            except InputError:
                continue
            steps -= 1
            self.graph.assert_sound()


@pytest.mark.parametrize("seed", range(SEEDS))
def test_the_graph_stays_sound_and_undoing_everything_restores_it(graph, seed):
    graph.define("a", taxonomy={"sectors": ["Arms", "Drones"], "synonyms": {"UAV": "Drones"}})
    player = Player(graph, seed)
    player.play(6, after=1)
    start = graph.export()
    [(last,)] = graph.sql("SELECT max(id) FROM od_runs")
    player.play(24, after=last)
    for run in reversed(player.standing_runs(after=last)):
        graph.undo(run)
    graph.assert_sound()
    assert graph.export().decode().splitlines() == start.decode().splitlines()
