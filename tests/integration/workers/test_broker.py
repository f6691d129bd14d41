"""The connection to Redis, and the worker's default concurrency."""

import os
import shutil
import subprocess
import sys

import pytest
import redis as redis_client

from anabranch.jobs import broker
from tests.support.servers import Redis, skip_unless_ci


@pytest.fixture
def certificate(tmp_path):
    """A self-signed certificate for 127.0.0.1, and its key."""
    if not shutil.which("openssl"):
        skip_unless_ci("openssl is not installed.")
    paths = tmp_path / "certificate.pem", tmp_path / "key.pem"
    options = "-x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = ["openssl", "req", *options.split(), "-out", paths[0], "-keyout", paths[1]]
    subprocess.run(command, check=True, capture_output=True)
    return paths


def test_tls_broker_requires_a_trusted_certificate_for_its_host(certificate, monkeypatch):
    def try_publish(url):
        monkeypatch.setenv("ANABRANCH_BROKER", url)
        return broker.publish_job(1)

    with Redis(certificate) as server:
        trusted_url = f"{server.url}?ssl_ca_certs={certificate[0]}"
        assert not try_publish(server.url)
        assert not try_publish(trusted_url.replace("127.0.0.1", "localhost"))
        assert try_publish(trusted_url)


def test_publisher_reconnects_after_a_failover(redis, monkeypatch):
    def count_connections():
        return client.info("stats")["total_connections_received"]

    monkeypatch.setenv("ANABRANCH_BROKER", redis.url)
    client = redis_client.from_url(redis.url)
    assert broker.publish_job(1)
    with Redis() as new_primary:
        client.replicaof("127.0.0.1", new_primary.port)
        assert not broker.publish_job(1)
        client.replicaof("NO", "ONE")
    connection_count = count_connections()
    assert broker.publish_job(1)
    assert count_connections() > connection_count


def test_celery_variables_do_not_override_the_broker(redis, monkeypatch):
    with Redis() as other:
        monkeypatch.setenv("ANABRANCH_BROKER", redis.url)
        for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
            monkeypatch.setenv(f"CELERY_{name}", other.url)
        monkeypatch.setenv("CELERY_CONFIG_MODULE", "another_application.settings")
        assert broker.publish_job(1)
        assert broker.load_celery_app(redis.url).connection_for_read().port == redis.port
        assert [redis_client.from_url(server.url).llen("anabranch") for server in (redis, other)] == [1, 0]


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="This system has no CPU affinity.")
def test_default_concurrency_follows_cpu_affinity(redis):
    program = (
        "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]);"
        "from anabranch.workers import app; print(app.conf.worker_concurrency)"
    )
    environment = os.environ | {"ANABRANCH_BROKER": redis.url}
    assert subprocess.check_output([sys.executable, "-c", program], env=environment, text=True) == "1\n"
