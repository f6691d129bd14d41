from itertools import pairwise

import numpy as np

from anabranch.plotting import stream_layout


def test_chain_of_transfers_is_ordered_without_crossings():
    chain = np.random.default_rng(0).permutation(15)
    transfers = np.array([(1, a, b, 1 + index % 4) for index, (a, b) in enumerate(pairwise(chain))])
    for expected in (chain, chain[::-1]):
        assert (
            stream_layout.order_streams(np.ones((15, 2)), transfers, np.eye(15)[expected[-1]])
            == expected.tolist()
        )
