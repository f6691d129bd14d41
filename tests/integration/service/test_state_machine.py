"""A seeded state machine over every operation that changes a network.

After each one, every retained version must return its original results. At the end, each analysis
must equal a replay of the remaining rows into a new network. STATE_MACHINE_SEEDS=50 makes a longer run.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime

import polars as pl
import pytest

import anabranch
from anabranch.errors import AnabranchError, NotFoundError
from anabranch.service.export import export_frame
from tests.support.networks import build_cliques, execute_operation, read_partitions

LABELS = [f"person-{number:02}" for number in range(24)]
SETTINGS = [
    {"window": "1d", "method": "louvain"},
    {"window": "1d", "hindsight": True},
    {"window": "2d", "every": "1d", "method": "leiden"},
]
OPERATION_COUNTS = {
    "ingest_rows": 6,
    "run_analysis": 7,
    "retract_batch": 2,
    "load_attributes": 3,
    "prune_versions": 2,
    "forget_node": 2,
    "rename_network": 1,
    "delete_analysis": 1,
    "delete_network": 1,
}
# `forget` changes these by design, so they are checked for the label and then recorded again.
LABEL_QUERIES = {
    "nodes": {},
    "lifespans": {},
    "communities": {},
    "events": {},
    "feed": {},
    "makeup": {"community": 1, "attribute": "mentor"},
    "compare": {"attribute": "mentor"},
    "where": {"node": LABELS[0]},
    "history": {"node": LABELS[-1]},
}


@dataclass
class NetworkModel:
    name: str
    batches: dict[int, list[dict]] = field(default_factory=dict)
    forgotten: set[str] = field(default_factory=set)
    settings: dict[str, dict] = field(default_factory=dict)
    default: str | None = None
    results: dict[tuple[str, int], dict] = field(default_factory=dict)
    """By analysis and version, for the retained ones."""
    publication_times: dict[tuple[str, int], str] = field(default_factory=dict)
    """For pruned versions too."""
    pinned: set[tuple[str, int]] = field(default_factory=set)

    def list_rows(self):
        rows = (row for rows in self.batches.values() for row in rows)
        return [row for row in rows if not {row["source"], row["target"]} & self.forgotten]


class StateMachine:
    def __init__(self, database, seed):
        self.db, self.rng = anabranch.Client(database), random.Random(seed)
        self.networks = [self.create_network(name) for name in ("first", "second")]

    def create_network(self, name):
        network = NetworkModel(name)
        self.ingest_rows(network)
        return network

    def run_operation(self, name):
        # Most operations go to one network, so that it builds up versions before it is deleted.
        [network] = self.rng.choices(self.networks, [1, 4] if name == "delete_network" else [4, 1])
        getattr(self, name)(network)
        for network in self.networks:
            self.check_versions(network)

    def ingest_rows(self, network):
        members = self.rng.sample(LABELS, 12) if self.rng.random() < 0.4 else LABELS[:12]
        rows = [
            row
            for day in self.rng.sample(range(8), 3)
            for row in build_cliques(day, members[:6], members[6:])
        ]
        network.batches[self.db.ingest(network.name, rows, append=True).batch] = rows

    def retract_batch(self, network):
        if network.batches:
            self.db.retract(network.name, batch := self.rng.choice(list(network.batches)))
            del network.batches[batch]

    def run_analysis(self, network):
        if network.list_rows():
            settings = self.rng.choice(SETTINGS)
            name = self.db.analyze(network.name, **settings).analysis
            network.settings[name], network.default = settings, network.default or name

    def load_attributes(self, network):
        rows = pl.DataFrame({"node": LABELS, "mentor": self.rng.choices(LABELS[1:4], k=len(LABELS))})
        self.db.attributes(network.name, rows, at=self.rng.choice([None, "2024-01-03"]))

    def prune_versions(self, network):
        if network.results:
            analysis, number = self.rng.choice(list(network.results))
            if self.rng.random() < 0.5:
                self.db.pin(network.name, analysis=analysis, version=number)
                network.pinned.add((analysis, number))
            self.db.prune(network.name, analysis=analysis, keep=1)
            for key in sorted(key for key in network.results if key[0] == analysis)[:-1]:
                if key not in network.pinned:
                    del network.results[key]

    def forget_node(self, network):
        candidates = {row["source"] for row in network.list_rows()} & set(LABELS[1:-1])
        if not candidates:
            return
        self.db.forget(network.name, label := self.rng.choice(sorted(candidates)))
        network.forgotten.add(label)
        for key, before in network.results.items():
            network.results[key] = after = self.read_results(network, *key)
            assert label not in repr(after)
            assert after["timeline"] == before["timeline"]
            expected = [
                (step, None if node == label else node, *rest) for step, node, *rest in before["memberships"]
            ]
            assert Counter(after["memberships"]) == Counter(expected)
            assert after["edges"] == [edge for edge in before["edges"] if label not in edge]

    def rename_network(self, network):
        self.db.rename(network.name, new_name := f"{network.name}+")
        network.name = new_name

    def delete_analysis(self, network):
        if names := [name for name in network.settings if name != network.default]:
            self.db.delete(network.name, analysis=(name := self.rng.choice(names)))
            del network.settings[name]
            network.results = {key: value for key, value in network.results.items() if key[0] != name}
            network.publication_times = {
                key: value for key, value in network.publication_times.items() if key[0] != name
            }
            network.pinned = {key for key in network.pinned if key[0] != name}

    def delete_network(self, network):
        self.db.delete(network.name)
        self.networks[self.networks.index(network)] = self.create_network(network.name)

    def read_results(self, network, analysis, version):
        selection = {"network": network.name, "analysis": analysis, "version": version}
        results = {
            table: export_frame(self.db.database, what=table, **selection).drop("start").rows()
            for table in ("memberships", "edges")
        }
        for name, arguments in (LABEL_QUERIES | {"timeline": {}}).items():
            try:
                result = execute_operation(self.db.database, name, **selection, **arguments)
                results[name] = result.rows, result.notes, result.facts
            except AnabranchError as error:
                results[name] = str(error).replace(network.name, "NETWORK")
        return results

    def check_versions(self, network):
        for analysis, latest_version, is_default in (
            self.db.analyses(network.name).select("analysis", "version", "default").rows()
        ):
            assert is_default == (analysis == network.default)
            if (analysis, latest_version) not in network.publication_times:
                network.publication_times[analysis, latest_version] = datetime.now(UTC).isoformat()
                network.results[analysis, latest_version] = self.read_results(
                    network, analysis, latest_version
                )
        for (analysis, number), timestamp in network.publication_times.items():
            if (analysis, number) in network.results:
                assert self.read_results(network, analysis, number) == network.results[analysis, number]
                assert self.db.versions(network.name, analysis=analysis, as_of=timestamp).version == number
            else:
                with pytest.raises(NotFoundError, match="was pruned"):
                    self.db.versions(network.name, analysis=analysis, as_of=timestamp)

    def check_replay(self, network, replay_db):
        if not (rows := network.list_rows()):
            return
        replay_db.ingest(network.name, rows)
        counts = [
            db.networks().filter(network=network.name).select("interactions", "nodes").rows()
            for db in (self.db, replay_db)
        ]
        assert counts[0] == counts[1]
        for analysis, settings in network.settings.items():
            self.db.analyze(network.name, analysis=analysis)
            replayed = replay_db.analyze(network.name, **settings).analysis
            expected = read_partitions(replay_db.database, network.name, analysis=replayed)
            assert read_partitions(self.db.database, network.name, analysis=analysis) == expected


@pytest.mark.parametrize("seed", range(int(os.environ.get("STATE_MACHINE_SEEDS", 2))))
def test_retained_versions_never_change(database, sqlite, seed):
    machine = StateMachine(database, f"{seed} {database.is_sqlite}")
    operations = [name for name, count in OPERATION_COUNTS.items() for _ in range(count)]
    for name in ["run_analysis", *machine.rng.sample(operations, len(operations))]:
        machine.run_operation(name)
    for network in machine.networks:
        machine.check_replay(network, anabranch.Client(sqlite))
