import numpy as np
from scipy.cluster.hierarchy import linkage

from anabranch.plotting.hierarchies import draw_dendrogram
from anabranch.plotting.svg import get_color
from tests.unit.plotting.helpers import find_elements


def draw_single_linkage(coordinates, communities):
    tree = linkage(coordinates[:, None], "single")
    return draw_dendrogram(tree[:, :2].astype(int), tree[:, 2], communities, str, None)


def test_outlier_leaves_do_not_hide_main_branches():
    # Two clusters of 200 leaves merge, and then 100 outliers join one at a time.
    coordinates = np.r_[np.arange(200) / 1000, 1 + np.arange(200) / 1000, 10 * np.arange(1, 101) ** 2]
    figure = draw_single_linkage(coordinates, [1] * 200 + [2] * 200 + [0] * 100)
    assert {circle.get("fill") for circle in find_elements(figure, "circle")} == {get_color(1), get_color(2)}


def test_chain_dendrogram_is_truncated_to_leaf_limit():
    assert len(find_elements(draw_single_linkage(np.arange(300) ** 2, [0] * 300), "circle")) == 40
