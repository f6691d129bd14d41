"""Limits on the size of the input. docs/reference/input.md documents them."""

MAX_LABEL_BYTES = 1_000  # A PostgreSQL index entry holds 2,704 bytes.
MAX_LINE_LENGTH = 1 << 20
MAX_COLUMNS = 2_000
MAX_BLOCK_CELLS = 20_000_000  # Bounds the memory of a block with many columns, which may be mostly empty.
MAX_IN_MEMORY_FILE_BYTES = 256 << 20  # For formats that cannot be streamed.

# Real tables have a compression ratio of 3 to 30.
MAX_COMPRESSION_RATIO = 200
DECOMPRESSED_BYTES_AT_ANY_RATIO = 64 << 20
MAX_DECOMPRESSED_BYTES = 64 << 30

MAX_SHEET_CELLS = 30_000_000  # The rectangle up to the last non-empty row and column.
MAX_SPELL_ROWS = 5_000_000
MAX_WEIGHT = 1e100  # Sums and squares of weights stay finite.

# The rows that an upload may expand to. Real files take at least 1 byte per row, or 0.2 with --group.
UPLOADED_ROWS_AT_ANY_SIZE = 5_000_000
UPLOADED_ROWS_PER_BYTE = 5
# Parquet can store wide or long rows in almost no space. This many cells, or bytes of text, count as one row.
CELLS_PER_UPLOADED_ROW = 10
BYTES_PER_UPLOADED_ROW = 50


def get_upload_row_limit(byte_count: int) -> int:
    return max(UPLOADED_ROWS_AT_ANY_SIZE, UPLOADED_ROWS_PER_BYTE * byte_count)
