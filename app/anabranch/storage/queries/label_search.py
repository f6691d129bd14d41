"""Find nodes by part of their label."""

import numpy as np
import sqlalchemy as sa

from anabranch.storage.pagination import Page
from anabranch.storage.schema.networks import nodes


def search_labels(
    connection: sa.Connection, network_id: int, text: str, mask: np.ndarray, page: Page
) -> list[tuple[str]]:
    """Return a page of the labels that contain `text`, among the node ids that are set in `mask`."""
    label = nodes.c.label
    query = sa.select(nodes.c.id, label).where(
        nodes.c.network_id == network_id, nodes.c.id < len(mask), label.is_not(None)
    )
    if text:
        query = query.where(label.icontains(text, autoescape=True))
        query = query.order_by(label.istartswith(text, autoescape=True).desc(), sa.func.length(label))
    # The page is within this many matches, even if they include every node that `mask` excludes.
    limit = None if page.limit is None else page.offset + page.limit + int(np.count_nonzero(~mask))
    matches = connection.execute(Page(limit).apply_to(query.order_by(label)))
    return [(match.label,) for match in matches if mask[match.id]][page.slice]
