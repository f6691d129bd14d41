from anabranch.methods.igraph_conversion import convert_to_igraph
from tests.support.graphs import (
    BARBELL,
)


def test_barbell_edge_betweenness():
    assert sorted(convert_to_igraph(BARBELL.adjacency)[0].edge_betweenness()) == [1, 1, 4, 4, 4, 4, 9]
