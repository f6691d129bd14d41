"""Inputs for plotting tests, and accessors for the SVG that they produce."""

from xml.etree import ElementTree

import numpy as np

from anabranch.tracking.membership import MembershipTable


def find_elements(figure, tag):
    return ElementTree.fromstring(figure.svg).findall(f".//{{*}}{tag}")


def get_tooltip(element):
    return element.findtext("{*}title")


def build_memberships(assignments):
    nodes = sorted(assignments)
    return MembershipTable(
        np.array(nodes, np.int32),
        np.array([assignments[node] for node in nodes], np.int32),
        np.ones(len(nodes)),
    )


def generate_assignments(seed, nodes=200, community_count=12, step_count=8):
    """Yield `{node: community}` for each step, with random moves and inactive nodes."""
    rng, assignments = np.random.default_rng(seed), {}
    for step in range(step_count):
        assignments = {
            node: assignments[node]
            if node in assignments and rng.random() < 0.8
            else int(rng.integers(step, step + community_count))
            for node in range(nodes)
            if rng.random() < 0.9
        }
        yield assignments
