"""An uncompressed file that can be read repeatedly, as bytes or as text."""

import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import IO, Any

from anabranch.errors import BadInputError, LimitError
from anabranch.readers import limits
from anabranch.tuning import get_tuning

CHUNK_BYTES = 1 << 20

# With more candidates, charset_normalizer misidentifies some UTF-8 text and many Western European names.
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]


@dataclass(frozen=True)
class Upload:
    """An open binary file and its display name. `max_rows` limits the rows that it may expand to."""

    name: str
    content: IO[bytes]
    max_rows: int | None = None


@dataclass(frozen=True)
class InputFile:
    name: str
    content: IO[bytes]
    max_rows: int | None = None

    @property
    def size(self) -> int:
        return self.content.seek(0, io.SEEK_END)

    @property
    def suffix(self) -> str:
        return PurePosixPath(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower())).suffix

    def read_head(self, size: int) -> bytes:
        self.content.seek(0)
        return self.content.read(size)

    def read_all(self) -> bytes:
        check_file_size(self.name, self.size)
        return self.read_head(-1)

    def read_text(self, encoding: str) -> str:
        check_file_size(self.name, self.size)
        with self.open_text(encoding) as stream:
            return stream.read()

    def compute_digest(self) -> str:
        self.content.seek(0)
        return hashlib.file_digest(self.content, "sha256").hexdigest()  # type: ignore[call-overload]

    def detect_encoding(self) -> str:
        from charset_normalizer import from_bytes

        sample = self.read_head(get_tuning().encoding_sample_bytes)
        if self.size > len(sample):  # Complete lines and an even length, so that no character is truncated.
            sample = sample[: (sample.rfind(b"\n") + 1) // 2 * 2]
        match = from_bytes(sample, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
        if match is None:
            raise BadInputError(
                f"{self.name} is not text in a common encoding. If it is text, give --encoding."
            )
        return "utf_8" if match.encoding == "ascii" else match.encoding  # Later lines may not be ASCII.

    @contextmanager
    def open_text(self, encoding: str, errors: str = "strict") -> Iterator[IO[str]]:
        """Open an independent text stream, with universal newlines and without a byte-order mark."""
        with io.TextIOWrapper(
            io.BufferedReader(_Cursor(self.content), CHUNK_BYTES), encoding, errors
        ) as stream:
            try:
                if stream.read(1) != "\ufeff":
                    stream.seek(0)
                yield stream
            except UnicodeError as error:
                raise BadInputError(
                    f"{self.name} is not {encoding} text throughout ({error}). "
                    "Give --encoding, or save it as UTF-8."
                ) from None


class _Cursor(io.RawIOBase):
    """An independent read position in a shared file."""

    def __init__(self, content: IO[bytes]) -> None:
        self._content, self._position = content, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._content.seek(self._position)
        self._position = self._content.seek(offset, whence)
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._content.seek(self._position)
        byte_count = self._content.readinto(buffer)  # type: ignore[attr-defined]
        self._position += byte_count
        return byte_count


def make_parse_error(file: InputFile, format_name: str, error: Exception) -> BadInputError:
    reason = (str(error).strip() or type(error).__name__).splitlines()[0][:200]
    return BadInputError(f"Cannot read {file.name} as {format_name}: {reason.rstrip('.')}.")


def check_file_size(name: str, byte_count: int) -> None:
    """Raise `LimitError` if `byte_count` is too large for a format that cannot be streamed."""
    if byte_count > limits.MAX_IN_MEMORY_FILE_BYTES:
        raise LimitError(
            f"{name} holds more than {limits.MAX_IN_MEMORY_FILE_BYTES >> 20} MB, the limit for its format. "
            "Save it as CSV, Parquet or JSON Lines."
        )
