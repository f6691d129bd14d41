"""Decompress gzip, bzip2, xz and zip files, within limits that stop decompression bombs."""

import bz2
import gzip
import lzma
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import PurePosixPath
from typing import IO, Any

from anabranch.errors import BadInputError, LimitError
from anabranch.readers import limits
from anabranch.readers.sources.files import CHUNK_BYTES, InputFile, check_file_size

ARCHIVE_ERRORS = (OSError, ValueError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_CODECS_BY_MAGIC: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ\x00": lzma}


def extract_files(file: InputFile, member: str | None, stack: ExitStack) -> list[InputFile]:
    """Return the decompressed contents of `file`, or `file` itself if it is uncompressed or a workbook.

    `member` selects a file in a zip archive. `stack` closes the temporary files.
    """
    magic = file.read_head(10)
    file.content.seek(0)
    for pattern, codec in _CODECS_BY_MAGIC.items():
        if re.match(pattern, magic):
            return [_decompress_stream(file.name, codec.open(file.content), file.content.tell, stack)]
    if not magic.startswith(b"PK\x03\x04"):
        return [file]
    archive_size, archive = file.size, zipfile.ZipFile(file.content)
    extracted_size = sum(entry.file_size for entry in archive.infolist())
    _check_decompressed_size(file.name, extracted_size, archive_size)
    if {"xl/workbook.xml", "xl/workbook.bin", "mimetype"} & set(archive.namelist()):
        check_file_size(file.name, extracted_size // 4)  # A sheet's XML is mostly markup.
        return [file]
    return [
        _decompress_stream(f"{file.name}/{name}", archive.open(name), lambda: archive_size, stack)
        for name in _select_members(file.name, archive, member)
    ]


def _select_members(archive_name: str, archive: zipfile.ZipFile, member: str | None) -> list[str]:
    names = sorted(name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__MACOSX/)", name))
    if member:
        selected = [name for name in names if member in (name, PurePosixPath(name).name)]
    else:
        selected = [
            name for name in names if not re.search(r"(?i)(^|/)(readme|licen[cs]e|meta\.)[^/]*$", name)
        ]
    # Names that differ only in a number are partitions of one table; others, such as a node list, are not.
    if len({re.sub(r"\d+", "", name) for name in selected}) != 1:
        raise BadInputError(
            f"{archive_name} holds {', '.join(names[:20]) or 'no file'}. Pick one with --sheet."
        )
    return selected


def _decompress_stream(
    name: str, stream: IO[bytes], get_consumed_bytes: Callable[[], int], stack: ExitStack
) -> InputFile:
    """Copy `stream` to a temporary file. The limit grows with the input consumed, so a bomb fails early."""
    output = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with stream:
        while chunk := stream.read(CHUNK_BYTES):
            output.write(chunk)
            _check_decompressed_size(name, output.tell(), get_consumed_bytes())
    return InputFile(name, output)


def _check_decompressed_size(name: str, size: int, compressed_size: int) -> None:
    ratio_limit = max(compressed_size * limits.MAX_COMPRESSION_RATIO, limits.DECOMPRESSED_BYTES_AT_ANY_RATIO)
    if size > (max_size := min(ratio_limit, limits.MAX_DECOMPRESSED_BYTES)):
        raise LimitError(
            f"{name} unpacks to more than {max_size >> 20:,} MB, the limit for a file of its size. "
            "If you trust it, unpack it first."
        )
