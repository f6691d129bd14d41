"""PostgreSQL, PgBouncer and Redis servers of the tests, on free ports, which tests may stop and start."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import pytest


def skip_unless_ci(reason):
    """Skip on a developer's machine, but never in CI."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def find_free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def wait_until(condition, seconds=60, what="a condition", pause=0.02):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"Waited {seconds} s for {what}."
        time.sleep(pause)
    return outcome


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


class Server:
    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.directory)


class PostgreSQL(Server):
    def __init__(self, *, fsync=False):
        on_path = [Path(found).resolve() for found in [shutil.which("initdb")] if found]
        programs = [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]
        if not programs:
            skip_unless_ci("PostgreSQL's initdb is not installed.")
        self.programs, self.port, self.fsync = programs[0].parent, find_free_port(), fsync
        self.directory = Path(tempfile.mkdtemp(prefix="anabranch-postgresql-"))
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.directory, self.user)
        self._run_program(
            "initdb", "--no-sync", "--auth=trust", "--username=anabranch", "--encoding=UTF8", "--locale=C"
        )

    def start(self):
        settings = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={self.fsync} -c max_connections=200"
        self._run_program("pg_ctl", "start", "--wait", "-l", "server.log", "-o", settings)

    def kill(self):
        """Stop as in a crash, so that the next start has to recover."""
        self._run_program("pg_ctl", "stop", "--wait", "--mode=immediate", check=False)

    def create_database(self, options=""):
        """The URL of an empty database."""
        name = f"test_{uuid.uuid4().hex}"
        self._execute(f"CREATE DATABASE {name} {options}")
        return self._build_url(name)

    def drop_database(self, url):
        """Its files go far quicker now than once they have reached the disk."""
        self._execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def run_client(self, program, url, *arguments, given=None):
        """The output of psql, pg_dump or the like."""
        command = [self.programs / program, "--dbname", url, *arguments]
        return subprocess.run(command, input=given, check=True, stdout=subprocess.PIPE).stdout

    def _build_url(self, name):
        return f"postgresql://anabranch@127.0.0.1:{self.port}/{name}"

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self._build_url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _run_program(self, program, *arguments, check=True):
        command = [self.programs / program, *arguments, "-D", self.directory / "data"]
        subprocess.run(command, user=self.user, cwd=self.directory, check=check, stdout=subprocess.DEVNULL)


class Redis(Server):
    def __init__(self, certificate=None):
        """With `certificate`, the paths of a certificate and its key, the server speaks only TLS."""
        if not shutil.which("redis-server"):
            skip_unless_ci("redis-server is not installed.")
        self.port, self.certificate = find_free_port(), certificate
        self.url = f"{'rediss' if certificate else 'redis'}://127.0.0.1:{self.port}/0"
        self.directory = Path(tempfile.mkdtemp(prefix="anabranch-redis-"))

    def start(self):
        options = ["--port", str(self.port)]
        if self.certificate:
            options = ["--port", "0", "--tls-port", str(self.port), "--tls-auth-clients", "no"]
            options += ["--tls-cert-file", self.certificate[0], "--tls-key-file", self.certificate[1]]
        command = ["redis-server", "--bind", "127.0.0.1", "--save", "", *options]
        self.process = subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port), what="Redis to start")

    def kill(self):
        """Nothing was saved, so the next start is empty."""
        self.process.kill()
        self.process.wait()


class PgBouncer(Server):
    """A pooler in transaction mode."""

    def __init__(self, postgresql, database_url):
        if not (program := shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")):
            skip_unless_ci("pgbouncer is not installed.")
        self.program, self.port, self.user = program, find_free_port(), postgresql.user
        self.url = database_url.replace(f":{postgresql.port}/", f":{self.port}/")
        self.directory = Path(tempfile.mkdtemp(prefix="anabranch-pgbouncer-"))
        self.directory.chmod(0o755)
        (self.directory / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgresql.port} user=anabranch\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\nserver_round_robin = 1\n"
        )

    def start(self):
        command = [self.program, "--quiet", "pgbouncer.ini"]
        self.process = subprocess.Popen(command, cwd=self.directory, user=self.user)
        wait_until(lambda: is_listening(self.port), what="PgBouncer to start")

    def kill(self):
        self.process.kill()
        self.process.wait()
