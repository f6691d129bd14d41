"""One-mode projection: edges between the members of a group, such as a meeting or a thread."""

from collections.abc import Iterator

import polars as pl

from anabranch.readers.options import ReadOptions
from anabranch.readers.table import BLOCK_ROWS, LINE, Table
from anabranch.readers.validation.row_errors import ErrorLog


def project_groups(
    rows: pl.DataFrame, options: ReadOptions, error_log: ErrorLog, table: Table
) -> Iterator[pl.DataFrame]:
    """Yield one edge for each pair in a group, at the time when the later of the two first appears in it.

    The default of `options.together` is inferred: a meeting's name may recur, with a list of members for each
    time, whereas the posts of a thread all differ in time.
    """
    together = options.together
    if together is None:
        simultaneous_count = rows.select("group", "time").is_duplicated().sum()
        together = "same-time" if 2 * simultaneous_count > rows.height else "any-time"
        if rows.select("group", "time").n_unique() > rows["group"].n_unique():
            phrase = "at the same time" if together == "same-time" else "at any time"
            table.notes.append(f"Tied the people who were in one group {phrase}; --together changes that.")
    key = ["group", "time"] if together == "same-time" else ["group"]
    kind = ["kind"] if "kind" in rows.columns else []
    members = (
        rows.sort(*dict.fromkeys([*key, "time", "source", *kind]))
        .unique([*key, "source"], keep="first", maintain_order=True)
        .select(LINE, "source", "time", *kind, group=pl.struct(key).rle_id())
        .with_columns(size=pl.len().over("group").cast(pl.Int64), rank=pl.int_range(pl.len()).over("group"))
    )
    sizes = members.filter(rank=0)["size"]
    too_large = f"group{{s}} of more than {options.max_group:,} people (--max-group raises the limit)"
    error_log.omitted_counts[too_large] += int((sizes > options.max_group).sum())
    error_log.omitted_counts["group{s} of one person"] += int((sizes == 1).sum())
    labels = members["source"]
    row, rank = pl.col("row").cast(pl.Int64), pl.col("rank")
    members = members.with_row_index("row").filter(pl.col("size") <= options.max_group, rank > 0)
    table.check_row_count(int(members["rank"].sum()))
    for block in members.with_columns(block=rank.cum_sum() // BLOCK_ROWS).partition_by("block"):
        pairs = block.with_columns(earlier_row=pl.int_ranges(row - rank, row)).explode("earlier_row")
        partners = labels.gather(pairs["earlier_row"])
        yield pairs.select(
            LINE,
            "time",
            *kind,
            source=pl.min_horizontal("source", partners),
            target=pl.max_horizontal("source", partners),
        )
