"""Resolve the order of day, month and year in dates such as 01/02/03."""

from collections.abc import Callable, Iterator

import polars as pl

from anabranch.errors import BadInputError
from anabranch.readers.timestamps.dates import DATE_ORDERS, TokenizedDates


class DateOrderResolver:
    """Resolves one order for all files, and only if the dates rule out every other order.

    `order` is the value of --date-order. `iter_cells` yields (file name, time cells) for the entire input.
    """

    def __init__(self, order: str | None, iter_cells: Callable[[], Iterator[tuple[str, pl.Series]]]) -> None:
        self.order = order
        self._iter_cells = iter_cells

    def resolve_order(self, dates: TokenizedDates) -> str:
        """Return the order for `dates`. The input is scanned the first time that the order matters."""
        if self.order is None and not _find_order_dependent_dates(dates).is_empty():
            self.order = self._scan_input()
        return self.order or "dmy"

    def _scan_input(self) -> str:
        candidates, example = set(DATE_ORDERS), ""
        for name, cells in self._iter_cells():
            dates = _find_order_dependent_dates(TokenizedDates(cells))
            if dates.is_empty():
                continue
            example = example or f"{name}: the date {dates['cell'][0]!r}"
            previous, candidates = candidates, {order for order in candidates if not dates[order].has_nulls()}
            if len(candidates) == 1:
                return candidates.pop()
            if not candidates:
                conflicts = (
                    f"{dates.filter(pl.col(order).is_null())['cell'][0]!r} cannot be {description}"
                    for order, description in DATE_ORDERS.items()
                    if order in previous and dates[order].count()
                )
                raise BadInputError(
                    f"{name} mixes the order of day and month: {', '.join(conflicts)}. Correct the dates, or "
                    "give --date-order to find the rows that differ."
                )
        advice = " or ".join(f"--date-order {order} ({DATE_ORDERS[order]})" for order in sorted(candidates))
        raise BadInputError(f"{example} and all the others can be read in more than one way. Give {advice}.")


def _find_order_dependent_dates(dates: TokenizedDates) -> pl.DataFrame:
    dmy, mdy, ymd = map(pl.col, DATE_ORDERS)
    return dates.parse_all_orders().filter(dmy.ne_missing(mdy) | (ymd.is_not_null() & ymd.ne_missing(dmy)))
