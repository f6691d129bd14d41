"""The same operations over the Python client, the command line, HTTP and Celery workers."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx2
import pytest

import anabranch
from anabranch.service.catalog import load_operations
from benchmarks.reporting import measure_peak_megabytes
from tests.support.cluster import ANABRANCH, Cluster
from tests.support.servers import Redis
from tests.support.web import API, start_server


class PythonInterface:
    startup_seconds = 0.0
    """The time budget for starting a process."""
    peak_megabytes: int | None = None
    """The last operation's peak memory, if it ran in its own process."""

    def __init__(self, url: str, network: str, stack: ExitStack) -> None:
        self.url, self.network = url, network
        self.client = stack.enter_context(anabranch.connect(url))

    def ingest_file(self, file: Path) -> None:
        self.client.ingest(self.network, file)

    def ingest_attributes(self, file: Path) -> None:
        self.client.attributes(self.network, file)

    def analyze_network(self, **settings: object) -> None:
        self.client.analyze(self.network, **settings)

    def execute(self, operation_name: str, **arguments: object) -> None:
        getattr(self.client, operation_name.replace("-", "_"))(**arguments)

    def export_table(self, output_path: Path, table_name: str) -> None:
        self.client.export(self.network, output_path, table_name)

    def write_report(self, output_path: Path) -> None:
        self.client.report(self.network, output_path)


class WorkerInterface(PythonInterface):
    """The Python client, with jobs on a Celery worker."""

    def __init__(self, url: str, network: str, stack: ExitStack) -> None:
        super().__init__(url, network, stack)
        redis, patch = stack.enter_context(Redis()), stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("ANABRANCH_DB", url)
        patch.setenv("ANABRANCH_BROKER", redis.url)
        cluster = Cluster(None, redis, self.client.database)
        stack.callback(cluster.kill_workers)
        cluster.start_worker()


class CliInterface(PythonInterface):
    startup_seconds = 0.6

    def ingest_file(self, file: Path) -> None:
        self._run_command("ingest", self.network, file)

    def ingest_attributes(self, file: Path) -> None:
        self._run_command("attributes", self.network, file)

    def analyze_network(self, **settings: object) -> None:
        self._run_command("analyze", self.network, **settings)

    def execute(self, operation_name: str, **arguments: object) -> None:
        positional_names = [
            option.name for option in load_operations()[operation_name].arguments if option.positional
        ]
        self._run_command(
            operation_name,
            *(arguments.pop(name) for name in positional_names if name in arguments),
            **arguments,
        )

    def export_table(self, output_path: Path, table_name: str) -> None:
        self._run_command("export", self.network, out=output_path, what=table_name)

    def write_report(self, output_path: Path) -> None:
        self._run_command("report", self.network, out=output_path)

    def _run_command(self, *arguments: object, **flags: object) -> None:
        for name, value in (flags | {"db": self.url}).items():
            arguments += (f"--{name.replace('_', '-')}", *([] if value is True else [value]))
        self.peak_megabytes = measure_peak_megabytes([*ANABRANCH, *arguments])


class HttpInterface(PythonInterface):
    def __init__(self, url: str, network: str, stack: ExitStack) -> None:
        super().__init__(url, network, stack)
        server_url = stack.enter_context(start_server(url, "--no-auth"))
        self.http = stack.enter_context(
            httpx2.Client(base_url=server_url + API, timeout=None, trust_env=False)
        )

    def ingest_file(self, file: Path) -> None:
        self._upload_file("ingest/files", file)

    def ingest_attributes(self, file: Path) -> None:
        self._upload_file("attributes", file)

    def analyze_network(self, **settings: object) -> None:
        job = self._send_request("POST", "analyze", json=settings).json()["job"]
        while (
            job
            and (status := self.http.get("/job", params={"job": job}).json()["rows"][0]["status"]) != "done"
        ):
            assert status != "failed"
            time.sleep(0.05)

    def execute(self, operation_name: str, **arguments: object) -> None:
        arguments.pop("detach", None)  # No request waits for a job.
        request_options = (
            {"method": "POST", "json": arguments}
            if load_operations()[operation_name].writes
            else {"method": "GET", "params": arguments}
        )
        path = (
            f"/networks/{arguments.pop('network')}/{operation_name}"
            if "network" in arguments
            else f"/{operation_name}"
        )
        self.http.request(url=path, **request_options).raise_for_status()

    def export_table(self, output_path: Path, table_name: str) -> None:
        output_path.write_bytes(
            self._send_request(
                "GET", "export", params={"what": table_name, "format": output_path.suffix[1:]}
            ).content
        )

    def write_report(self, output_path: Path) -> None:
        output_path.write_bytes(self._send_request("GET", "report").content)

    def _upload_file(self, route: str, file: Path) -> None:
        with file.open("rb") as content:
            self._send_request("POST", route, files={"files": content})

    def _send_request(self, method: str, route: str, **content: object) -> httpx2.Response:
        return self.http.request(method, f"/networks/{self.network}/{route}", **content).raise_for_status()


INTERFACES = {
    "python": PythonInterface,
    "cli": CliInterface,
    "http": HttpInterface,
    "workers": WorkerInterface,
}


@contextmanager
def open_interface(name: str, url: str) -> Iterator[PythonInterface]:
    assert "ANABRANCH_BROKER" not in os.environ, "The benchmark starts a broker of its own."
    with ExitStack() as stack:
        yield INTERFACES[name](url, "measured", stack)
