"""Open paths, standard input and uploads."""

import os
import shutil
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from anabranch.errors import BadInputError
from anabranch.formatting import escape_unprintable
from anabranch.readers.options import ReadOptions
from anabranch.readers.sources.archives import ARCHIVE_ERRORS, extract_files
from anabranch.readers.sources.files import CHUNK_BYTES, InputFile, Upload

Inputs = Any
"""A path, "-" for standard input, an `Upload`, a Polars or pandas frame or a NetworkX graph; a list of any of
these; or a list of records."""

_FILE_TYPES = (str, os.PathLike, Upload)


def list_inputs(inputs: Inputs) -> list[Any]:
    """Return `inputs` as a list of sources. A list of records is a single source."""
    first = inputs[0] if isinstance(inputs, list | tuple) and inputs else None
    is_frame_or_graph = hasattr(first, "columns") or hasattr(first, "is_multigraph")
    return list(inputs) if isinstance(first, _FILE_TYPES) or is_frame_or_graph else [inputs]


def open_inputs(inputs: Inputs, options: ReadOptions, stack: ExitStack) -> list[Any]:
    """Return `inputs` as a list, with paths and uploads replaced by `InputFile`s that `stack` closes."""
    sources: list[Any] = []
    for source in list_inputs(inputs):
        sources += _open_files(source, options.sheet, stack) if isinstance(source, _FILE_TYPES) else [source]
    return sources


def _open_files(
    source: str | os.PathLike[str] | Upload, member: str | None, stack: ExitStack
) -> list[InputFile]:
    max_rows = None
    if isinstance(source, Upload):
        name, content, max_rows = escape_unprintable(source.name), source.content, source.max_rows
    elif str(source) == "-":
        name, content = "standard input", sys.stdin.buffer
    else:
        name = escape_unprintable(os.fspath(source))
        try:
            content = stack.enter_context(Path(source).expanduser().open("rb"))
        except IsADirectoryError:
            raise BadInputError(
                f"{name} is a directory. Name the files in it, such as {name}/*.csv."
            ) from None
        except OSError as error:
            raise BadInputError(f"Cannot read {name}: {error.strerror}.") from None
    if not content.seekable():
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(content, copy, CHUNK_BYTES)
        content = copy
    try:
        files = extract_files(InputFile(name, content), member, stack)
    except BadInputError:
        raise
    except ARCHIVE_ERRORS as error:
        raise BadInputError(f"Cannot unpack {name}: {error}. It may be corrupt or truncated.") from None
    return [InputFile(escape_unprintable(file.name), file.content, max_rows) for file in files]
