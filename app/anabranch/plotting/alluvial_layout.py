"""The geometry of an alluvial diagram: a block per community and column, and a ribbon per transfer."""

from collections import defaultdict
from collections.abc import Collection
from itertools import pairwise

import numpy as np

from anabranch.plotting.stream_layout import compute_centers, compute_lifespan_mask, order_streams
from anabranch.plotting.streams import MAJOR_FRACTION, OTHER_COMMUNITIES, Streams, Transfer

TOP_MARGIN = 14
MAX_RIBBONS, MAX_OTHER_RIBBONS = 60, 12
THIN_RIBBON, MAX_THIN_CROSSINGS = 2.5, 3
"""A minor ribbon of less than THIN_RIBBON pixels is omitted if it crosses more streams than this."""
MIN_RIBBON_THICKNESS = 0.7
MAX_OTHER_THICKNESS = 44

type _Span = tuple[float, float]
"""(top, bottom)."""


class AlluvialLayout:
    """The 2-D arrays have one row per entry of `ids`, from top to bottom, and one column per entry of `x`."""

    def __init__(
        self, streams: Streams, x: np.ndarray, event_transfers: Collection[tuple[int, int, int]]
    ) -> None:
        """`event_transfers` holds the (column, source, target) of each transfer that belongs to an event."""
        major = {
            transfer
            for transfer in streams.transfers
            if transfer[:3] in event_transfers or _is_major_transfer(streams, transfer)
        }
        self.x, self.half_block_width = x, float(np.clip(np.diff(x).min(initial=200) * 0.05, 1, 5))
        ids = [community for community in streams.sizes if community != OTHER_COMMUNITIES]
        sizes = np.array([streams.sizes[community] for community in ids])
        total_thickness = np.clip(40 * compute_lifespan_mask(sizes).sum(axis=0).max(), 160, 320)
        self.scale = float(min(12, total_thickness / sizes.sum(axis=0).max()))  # Pixels per node.
        ribbons = _select_ribbons(streams, self.scale, major)
        self.ids = _order_ids(ids, sizes, ribbons)
        if OTHER_COMMUNITIES in streams.sizes:
            self.ids.append(OTHER_COMMUNITIES)
        self.row = {community: row for row, community in enumerate(self.ids)}
        self.ribbons = [
            ribbon
            for ribbon in ribbons
            if ribbon.nodes * self.scale >= THIN_RIBBON
            or abs(self.row[ribbon.source] - self.row[ribbon.target]) - 1 <= MAX_THIN_CROSSINGS
            or ribbon in major
        ]
        self.sizes = np.array([streams.sizes[community] for community in self.ids])
        thickness = self.sizes * self.scale
        compression = max(1, thickness[len(ids) :].max(initial=0) / MAX_OTHER_THICKNESS)
        thickness[len(ids) :] /= compression
        self.is_other_compressed = compression > 1
        self.thickness = np.where(self.sizes > 0, np.maximum(thickness, 1), 0)
        y, self.height = compute_centers(self.thickness)
        self.y = TOP_MARGIN + y
        self._ribbon_spans: dict[tuple[Transfer, str], _Span] = {}
        self._segment_spans: dict[tuple[int, int, str], _Span] = {}
        self._allocate_spans()

    def get_block_span(self, row: int, column: int) -> _Span:
        half_thickness = self.thickness[row, column] / 2
        return self.y[row, column] - half_thickness, self.y[row, column] + half_thickness

    def build_ribbon_path(self, transfer: Transfer) -> str:
        left, right = self._ribbon_spans[transfer, "out"], self._ribbon_spans[transfer, "in"]
        return self._build_band_path(transfer.column, left, right)

    def build_segment_path(self, row: int, column: int) -> str:
        """Return the outline of the stream in `row` between `column - 1` and `column`."""
        left = self._segment_spans.get((row, column - 1, "out"), self.get_block_span(row, column - 1))
        right = self._segment_spans.get((row, column, "in"), self.get_block_span(row, column))
        return self._build_band_path(column, left, right)

    def build_center_path(self, cells: list[tuple[int, int]]) -> str:
        """Return a curve through the center of each (row, column) in `cells`."""
        points = [(self.x[column], self.y[row, column]) for row, column in cells]
        curves = "".join(_format_curve(*start, *end) for start, end in pairwise(points))
        return f"M{points[0][0]:.1f} {points[0][1]:.1f}{curves}"

    def _allocate_spans(self) -> None:
        """Divide each side of a block among ribbons to higher rows, the stream, and ribbons to lower rows."""
        sides: dict[tuple[int, int, str], list[tuple[int, Transfer]]] = defaultdict(list)
        for ribbon in self.ribbons:
            source_row, target_row = self.row[ribbon.source], self.row[ribbon.target]
            sides[source_row, ribbon.column - 1, "out"].append((target_row, ribbon))
            sides[target_row, ribbon.column, "in"].append((source_row, ribbon))
        for (row, column, side), ends in sides.items():
            top, bottom = self.get_block_span(row, column)
            if self.ids[row] == OTHER_COMMUNITIES and self.is_other_compressed:
                # The block is not to scale, so ribbons overlap at its top and the stream keeps the full span.
                for _, ribbon in ends:
                    self._ribbon_spans[ribbon, side] = top, min(bottom, top + ribbon.nodes * self.scale)
                continue
            for _, ribbon in sorted(end for end in ends if end[0] < row):
                self._ribbon_spans[ribbon, side] = top, top + ribbon.nodes * self.scale
                top += ribbon.nodes * self.scale
            for _, ribbon in sorted((end for end in ends if end[0] > row), reverse=True):
                self._ribbon_spans[ribbon, side] = bottom - ribbon.nodes * self.scale, bottom
                bottom -= ribbon.nodes * self.scale
            self._segment_spans[row, column, side] = top, bottom

    def _build_band_path(self, column: int, left: _Span, right: _Span) -> str:
        start, end = self.x[column - 1] + self.half_block_width, self.x[column] - self.half_block_width
        upper = _format_curve(start, left[0], end, right[0])
        lower = _format_curve(end, right[1], start, left[1])
        return f"M{start:.1f} {left[0]:.1f}{upper}V{right[1]:.1f}{lower}z"


def _order_ids(ids: list[int], sizes: np.ndarray, ribbons: list[Transfer]) -> list[int]:
    rows = {community: row for row, community in enumerate(ids)}
    transfers, other_weights = [], np.zeros(len(ids))
    for column, source, target, node_count in ribbons:
        if OTHER_COMMUNITIES in (source, target):
            other_weights[rows[max(source, target)]] += node_count
        else:
            transfers.append((column, rows[source], rows[target], node_count))
    order = order_streams(sizes, np.array(transfers, np.int64).reshape(-1, 4), other_weights)
    return [ids[row] for row in order]


def _select_ribbons(streams: Streams, scale: float, major: Collection[Transfer]) -> list[Transfer]:
    """Return the `major` transfers, plus visible minor ones if all fit in MAX_RIBBONS, thinnest first."""
    ribbons, other_ribbons = [], []
    for transfer in sorted(streams.transfers, key=lambda transfer: -transfer.nodes):
        if OTHER_COMMUNITIES in (transfer.source, transfer.target):
            other_ribbons.append(transfer)
        elif transfer.nodes * scale >= MIN_RIBBON_THICKNESS or transfer in major:
            ribbons.append(transfer)
    if len(ribbons) > MAX_RIBBONS:
        ribbons = [ribbon for ribbon in ribbons if ribbon in major]
    return sorted(ribbons[:MAX_RIBBONS] + other_ribbons[:MAX_OTHER_RIBBONS], key=lambda ribbon: ribbon.nodes)


def _is_major_transfer(streams: Streams, transfer: Transfer) -> bool:
    column, source, target, node_count = transfer
    min_size = min(streams.sizes[source][column - 1], streams.sizes[target][column])
    return OTHER_COMMUNITIES in (source, target) or node_count >= MAJOR_FRACTION * min_size


def _format_curve(x1: float, y1: float, x2: float, y2: float) -> str:
    """Return a cubic Bézier command with horizontal tangents at both ends."""
    mid_x = (x1 + x2) / 2
    return f"C{mid_x:.1f} {y1:.1f} {mid_x:.1f} {y2:.1f} {x2:.1f} {y2:.1f}"
