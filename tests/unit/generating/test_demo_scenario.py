from sklearn.metrics import adjusted_rand_score

from anabranch.generating.demo_scenario import generate_demo_steps, list_person_names
from anabranch.generating.tables import build_demo_tables
from anabranch.methods.static.multilevel import run_louvain


def test_louvain_recovers_demo_communities():
    for step in generate_demo_steps():
        assert adjusted_rand_score(step.labels, run_louvain(step.snapshot.adjacency)[-1]) == 1


def test_demo_has_named_nodes_and_four_events():
    interactions, _, events = build_demo_tables()
    assert interactions["source"].n_unique() == len(list_person_names())
    assert events["kind"].to_list() == ["merge", "split", "birth", "resurgence"]


def test_demo_gardeners_are_inactive_for_five_weeks():
    truth = build_demo_tables().truth
    assert set(truth.filter(community="Gardeners")["step"]) == {0, 1, 2, 3, 4, 10, 11, 12, 13}
