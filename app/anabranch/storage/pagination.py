"""Limit and offset pagination."""

from typing import Any, NamedTuple

import sqlalchemy as sa

from anabranch.errors import BadInputError

type Select = sa.Select[*tuple[Any, ...]]


class Page(NamedTuple):
    """`slice` and `apply_to` select `limit` + 1 rows. The extra row shows whether another page follows."""

    limit: int | None = None
    offset: int = 0

    @classmethod
    def from_arguments(cls, limit: int | None, offset: int) -> Page:
        if offset < 0 or (limit is not None and limit < 1):
            raise BadInputError("`limit` must be at least 1, and `offset` at least 0.")
        return cls(limit, offset)

    @property
    def slice(self) -> slice:
        return slice(self.offset, None if self.limit is None else self.offset + self.limit + 1)

    def apply_to(self, query: Select) -> Select:
        limit = None if self.limit is None else sa.literal(self.limit + 1, sa.BigInteger)
        return query.limit(limit).offset(sa.literal(self.offset, sa.BigInteger))
