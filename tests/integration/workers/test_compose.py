"""The commands and health checks of docker-compose.yml, run as local processes."""

import os
import subprocess
import sys
from pathlib import Path

import yaml

from anabranch.service.analysis import AnalysisOptions, analyze_network
from anabranch.service.ingestion.batches import ingest_batch
from anabranch.storage.database import open_database
from tests.support.networks import build_cliques, build_labels, read_communities
from tests.support.servers import find_free_port, wait_until

SERVICES = yaml.safe_load((Path(__file__).parents[3] / "docker-compose.yml").read_text())["services"]


def test_passwords_have_no_default():
    secrets = [
        value
        for service in SERVICES.values()
        for name, value in service.get("environment", {}).items()
        if "PASSWORD" in name
    ]
    assert len(secrets) == 4
    assert all(secret.startswith("${POSTGRES_PASSWORD:?") for secret in secrets)


def test_only_the_api_port_is_published():
    assert [port for service in SERVICES.values() for port in service.get("ports", [])] == [
        "127.0.0.1:8000:8000"
    ]


def test_services_become_healthy_and_run_a_job(postgresql, redis, tmp_path, monkeypatch):
    settings = {"DB": postgresql.create_database(), "BROKER": redis.url, "HEARTBEAT": tmp_path / "heartbeat"}
    assert {f"ANABRANCH_{name}" for name in settings} == SERVICES["worker"]["environment"].keys() - {
        "PGPASSWORD"
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"ANABRANCH_{name}", str(value))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    port = str(find_free_port())

    def localize_command(arguments):
        return [
            argument.replace("8000", port).replace("0.0.0.0", "127.0.0.1").replace("$$", "$")
            for argument in arguments
        ]

    def is_healthy(service):
        kind, *arguments = localize_command(SERVICES[service]["healthcheck"]["test"])
        return subprocess.run(arguments, shell=kind == "CMD-SHELL", capture_output=True).returncode == 0

    subprocess.run(SERVICES["migrate"]["command"], check=True)
    assert not is_healthy("api")
    assert not is_healthy("worker")
    processes = [
        subprocess.Popen(localize_command(SERVICES[service]["command"])) for service in ("api", "worker")
    ]
    try:
        wait_until(lambda: is_healthy("api") and is_healthy("worker"))
        with open_database(create=False) as database:
            ingest_batch(database, "net", build_cliques(0, build_labels("a", 5), build_labels("b", 4)))
            analyze_network(database, "net", AnalysisOptions(window="1d", method="louvain"))
            assert read_communities(database, "net") == {
                0: {1: set(build_labels("a", 5)), 2: set(build_labels("b", 4))}
            }
    finally:
        for process in processes:
            process.terminate()
        for process in processes:
            process.wait(60)
