"""Dendrograms as arrays of merges, and their cuts.

As in SciPy, leaves are numbered from 0 and merge i creates cluster `leaf_count + i`. Heights are
non-decreasing. The dendrogram of a disconnected graph may end with more than one cluster.
"""

from dataclasses import dataclass

import numpy as np

from anabranch.errors import BadInputError
from anabranch.methods.contract import declare_parameter
from anabranch.methods.validation import check_range

HEIGHT_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Cut:
    communities: int | None = declare_parameter(None, "Cut the dendrogram into this many groups.")
    height: float | None = declare_parameter(None, "Cut the dendrogram at this height.")

    def __post_init__(self) -> None:
        check_range("communities", self.communities, 1)
        check_range("height", self.height, 0)
        if self.communities is not None and self.height is not None:
            raise BadInputError("The parameters communities and height are mutually exclusive. Set only one.")

    def count_merges(self, leaf_count: int, heights: np.ndarray) -> int | None:
        """Return the number of merges below the cut, or None if neither parameter is set."""
        if self.communities is not None:
            return min(max(leaf_count - self.communities, 0), len(heights))
        if self.height is not None:
            return int(np.searchsorted(heights, self.height + HEIGHT_TOLERANCE, "right"))
        return None


def compute_cluster_labels(leaf_count: int, merges: np.ndarray) -> np.ndarray:
    """Return the cluster of each leaf after `merges`, numbered from 0, by pointer jumping."""
    roots = np.arange(leaf_count + len(merges))
    roots[merges] = leaf_count + np.arange(len(merges))[:, None]
    for _ in range(len(merges).bit_length()):
        roots = roots[roots]
    return np.unique(roots[:leaf_count], return_inverse=True)[1]


def find_unambiguous_cuts(heights: np.ndarray) -> np.ndarray:
    """Return the merge counts that a cut by height can produce.

    Any other count separates merges of equal height, whose order is arbitrary.
    """
    return np.flatnonzero(np.diff(heights, prepend=0, append=np.inf) > HEIGHT_TOLERANCE)


def find_best_cut(scores: np.ndarray, heights: np.ndarray) -> int:
    """Return the merge count of the unambiguous cut with the highest score; the smallest among equals.

    `scores[i]` is the score after i merges.
    """
    candidates = find_unambiguous_cuts(heights)
    return int(candidates[np.argmax(scores[candidates].round(12))])
