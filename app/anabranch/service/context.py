"""What an interface provides to the operation that it invokes."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from anabranch.options import Interface
from anabranch.storage.database import Database

if TYPE_CHECKING:
    from anabranch.storage.jobs import Job


@dataclass
class Context:
    """A context on an open database. It collects the output in `lines`, and ignores progress."""

    database: Database | None
    interface: Interface = Interface.PYTHON
    database_url: str | None = None
    """As the user gave it, if `database` is not open yet."""
    lines: list[str] = field(default_factory=list)

    def open_database(self, *, create: bool = False) -> Database:
        """Return the database. Only operations that store data pass `create`."""
        assert self.database
        return self.database

    def write_lines(self, *lines: str, to_stderr: bool = False) -> None:
        self.lines += lines

    def report_row_count(self, row_count: int) -> None:
        """Called while input is read."""

    def report_job(self, job: Job) -> None:
        """Called while a job runs."""

    def expect_compilation(self) -> None:
        """Called before work that compiles kernels on its first run."""
