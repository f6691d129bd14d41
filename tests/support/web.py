"""Small networks with known communities, and a real server on a free port."""

import re
import signal
import subprocess
import sys
from contextlib import contextmanager

from tests.support import networks
from tests.support.servers import wait_until

API = "/api/v1"
LEFT, RIGHT = networks.build_labels("a", 8), networks.build_labels("b", 8)
MARKUP = '<img src=x onerror="document.title=1">&amp;</svg>'


def build_timed_cliques(times=(1, 2, 3), groups=(LEFT, RIGHT)):
    return [row | {"time": time} for time in times for row in networks.build_cliques(0, *groups)]


def format_csv(records):
    return "source,target,time\n" + "".join("{source},{target},{time}\n".format(**row) for row in records)


def wait_for_job(client, job):
    def find_finished_job():
        [row] = client.get(f"{API}/job", params={"job": job}).json()["rows"]
        return row["status"] not in ("queued", "running") and row

    return wait_until(find_finished_job, what=f"job {job}")


@contextmanager
def start_server(database, *options, stop=signal.SIGTERM):
    """The address of `anabranch serve`."""
    command = [sys.executable, "-c", "from anabranch.cli import main; main()", "serve", "--port", "0"]
    with subprocess.Popen(
        [*command, "--db", str(database), *options], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield re.search(r"http://[^,]+", process.stdout.readline())[0]
        finally:
            process.send_signal(stop)
