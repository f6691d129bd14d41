"""The context of an operation on the command line: a lazily opened database, output, and a progress bar."""

import sys
from functools import cache
from typing import TYPE_CHECKING, Any, Self, override

from anabranch.cli.output import print_lines
from anabranch.service.context import Context
from anabranch.storage.database import Database, open_database

if TYPE_CHECKING:
    from rich.progress import Progress

    from anabranch.storage.jobs import Job

PHASE_DESCRIPTIONS = {
    "plan": "Waiting to start",
    "forward": "Finding communities",
    "backward": "Revising with hindsight",
    "match": "Matching the last version's ids",
    "record": "Following communities",
    "publish": "Publishing",
}


class TerminalContext(Context):
    _progress_bar: Progress | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._remove_progress_bar()
        if self.database:
            self.database.close()

    @override
    def open_database(self, *, create: bool = False) -> Database:
        self.database = self.database or open_database(self.database_url, create=create)
        return self.database

    @override
    def write_lines(self, *lines: str, to_stderr: bool = False) -> None:
        self._remove_progress_bar()
        if lines:
            print_lines(*lines, file=sys.stderr if to_stderr else sys.stdout)

    @override
    def report_row_count(self, row_count: int) -> None:
        self._update_progress_bar(description=f"Reading: {row_count:,} rows")

    @override
    def report_job(self, job: Job) -> None:
        self._update_progress_bar(
            description=PHASE_DESCRIPTIONS[job.phase], completed=job.done, total=job.total or None
        )

    @override
    def expect_compilation(self) -> None:
        _register_compilation_notice()

    def _update_progress_bar(self, **fields: Any) -> None:
        if not sys.stderr.isatty():
            return
        if self._progress_bar is None:
            from rich import progress
            from rich.console import Console

            self._progress_bar = progress.Progress(
                progress.TextColumn("{task.description}"),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeElapsedColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._progress_bar.add_task("Starting", total=None)
            self._progress_bar.start()
        self._progress_bar.update(self._progress_bar.task_ids[0], **fields)

    def _remove_progress_bar(self) -> None:
        if self._progress_bar:
            self._progress_bar.stop()
            self._progress_bar = None


@cache
def _register_compilation_notice() -> None:
    from numba.core import event

    class CompilationListener(event.Listener):
        has_printed = False

        def on_start(self, _: object) -> None:
            if not self.has_printed:
                self.has_printed = True
                print("Compiling kernels for this machine. Later runs will start at once.", file=sys.stderr)

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", CompilationListener())
