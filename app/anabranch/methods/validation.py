"""Validation of method parameters and input sizes, with uniform error messages."""

from collections.abc import Collection
from math import inf

from anabranch.errors import BadInputError, LimitError

MAX_PARAMETER_VALUE = 1e18


def check_range(
    name: str, value: float | None, low: float, high: float = inf, *, above: bool = False
) -> None:
    """Raise `BadInputError` unless `value` is None or in [low, high]; `above` excludes `low`."""
    if value is None or (low <= value <= min(high, MAX_PARAMETER_VALUE) and not (above and value == low)):
        return
    lower_bound = f"above {low:g}" if above else f"at least {low:g}"
    upper_bound = f" and at most {high:g}" if high < inf else ""
    raise BadInputError(f"The parameter {name} must be {lower_bound}{upper_bound}, not {value}.")


def check_choice(name: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise BadInputError(f"The parameter {name} cannot be {value!r}. Choose one of: {', '.join(choices)}.")


def check_size(method: str, amount: float, maximum: float, unit: str, alternative: str) -> None:
    """Raise `LimitError`, recommending `alternative`, if `amount` exceeds `maximum`."""
    if amount > maximum:
        raise LimitError(
            f"{method} handles up to {maximum:,.0f} {unit} in a step, and this one has {amount:,.0f}. "
            f"Use {alternative} instead, or a shorter window."
        )
