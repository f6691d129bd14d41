"""Output destinations, and atomic file replacement."""

import gzip
import os
import secrets
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from anabranch.errors import AnabranchError, BadInputError

type Destination = str | os.PathLike[str] | IO[bytes]
"""A path, "-" for standard output, or an open binary file."""


def resolve_format(destination: Destination, requested: str | None, supported: Collection[str]) -> str:
    """Return `requested`, else the format of the extension of `destination`, else "csv"."""
    name = os.fspath(destination).lower() if isinstance(destination, str | os.PathLike) else ""
    format = requested or Path(name.removesuffix(".gz")).suffix.removeprefix(".") or "csv"
    format = {"txt": "csv", "ndjson": "jsonl", "pq": "parquet"}.get(format, format)
    if format not in supported:
        raise BadInputError(f"Unsupported output format {format!r}. The formats are: {', '.join(supported)}.")
    return format


def check_writable(destination: Destination) -> None:
    """Raise `BadInputError` if `destination` is not writable, so that callers can fail before long work."""
    if not isinstance(destination, str | os.PathLike) or destination == "-":
        return
    path = Path(destination).expanduser()
    if path.is_dir():
        raise BadInputError(f"Cannot write {path}: it is a directory. Specify a file name.")
    if not path.parent.is_dir():
        raise BadInputError(f"Cannot write {path}: the directory {path.parent} does not exist.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise BadInputError(f"Cannot write {path}: permission denied.")


@contextmanager
def open_atomic(destination: Destination) -> Iterator[IO[bytes]]:
    """Open `destination` for writing. A regular file is replaced only on success; .gz adds compression."""
    if not isinstance(destination, str | os.PathLike):
        yield destination
    elif destination == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    else:
        check_writable(destination)
        path = Path(destination).expanduser()
        try:
            with ExitStack() as stack:
                is_device = path.exists() and not path.is_file()
                opened = path.open("wb") if is_device else _open_replacement(path.resolve())
                file = stack.enter_context(opened)
                if path.suffix.lower() == ".gz":
                    file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 4, file, mtime=0)))
                yield file
        except BrokenPipeError:
            raise
        except OSError as error:
            raise AnabranchError(f"Cannot write {path}: {error.strerror or error}.") from None


@contextmanager
def _open_replacement(path: Path) -> Iterator[IO[bytes]]:
    temporary_path = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with temporary_path.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
