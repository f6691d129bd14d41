"""Reject an upload whose parser would need too much memory.

Some parsers build everything before a row can be counted: a workbook's shared strings, a Parquet list with
millions of items, a compressed JSON document. Such an upload is first parsed in a subprocess with a memory
limit.
"""

import io
import re
import sys
from collections.abc import Callable
from pathlib import Path

from anabranch.errors import LimitError
from anabranch.readers import limits
from anabranch.readers.sources.files import InputFile
from anabranch.subprocesses import call_in_subprocess
from anabranch.tuning import get_tuning

MAX_TEXT_EXPANSION = 100
"""An upper bound on the bytes of Python objects that one byte of JSON or XML becomes."""


def check_parser_memory(file: InputFile, parse: Callable[[InputFile], object], *, is_text: bool) -> None:
    """Raise `LimitError` if `parse`, which must be picklable, exceeds the memory that an upload may use."""
    if file.max_rows is None or sys.platform != "linux" or file.size > limits.MAX_IN_MEMORY_FILE_BYTES:
        return
    byte_limit = get_tuning().memory_per_uploaded_row * max(file.max_rows, limits.UPLOADED_ROWS_AT_ANY_SIZE)
    if is_text and file.size * MAX_TEXT_EXPANSION <= byte_limit:
        return
    copy = InputFile(file.name, io.BytesIO(file.read_all()), file.max_rows)
    try:
        call_in_subprocess(_parse_within_limit, parse, copy, byte_limit)
    except MemoryError, ChildProcessError:  # Native code aborts where Python would raise.
        raise LimitError(
            f"Reading {file.name} needs more than {byte_limit >> 20:,} MB of memory, the limit for an "
            "upload of its size. Send it as CSV, uncompressed or in parts, or use the command line."
        ) from None


def _parse_within_limit(parse: Callable[[InputFile], object], file: InputFile, byte_limit: int) -> None:
    import resource

    [used_kilobytes] = re.findall(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())
    old_limits = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (1024 * int(used_kilobytes) + byte_limit, old_limits[1]))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    try:
        parse(file)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, old_limits)
