import os
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import anabranch
from anabranch.service.ingestion.demo import create_demo
from anabranch.storage.database import open_database
from anabranch.tuning import bind_tuning, get_tuning
from anabranch.web.app import create_app
from anabranch.web.background import run_job_loop
from anabranch.web.settings import Settings
from tests.support.servers import PostgreSQL, Redis

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(autouse=True, scope="session")
def clear_environment():
    """A developer's own database and broker stay out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ANABRANCH_")]:
            patch.delenv(name)
        yield


@pytest.fixture
def set_tuning():
    """A function that overrides fields of `Tuning` until the test ends."""
    with ExitStack() as stack:
        yield lambda **fields: stack.enter_context(bind_tuning(get_tuning()._replace(**fields)))


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def redis():
    with Redis() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """An empty database on each engine."""
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path / 'test.db'}"
    else:
        server = request.getfixturevalue("postgresql")
        yield (database_url := server.create_database())
        server.drop_database(database_url)


@pytest.fixture
def database(url):
    with open_database(url) as opened:
        yield opened


@pytest.fixture
def db(database):
    """The Python client, on each engine."""
    return anabranch.Client(database)


@pytest.fixture
def sqlite(tmp_path):
    """For tests to which the engine makes no difference."""
    with open_database(tmp_path / "sqlite.db") as opened:
        yield opened


@pytest.fixture(scope="session")
def shared():
    """Real networks, which their terms keep out of the repository."""
    if not SHARED.is_dir():
        pytest.skip("The directory ../shared, with real networks, is absent.")
    return SHARED


@pytest.fixture(scope="session")
def demo_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("web") / "demo.db"
    with open_database(path) as database:
        create_demo(database)
    return path


@pytest.fixture
def story(demo_file, tmp_path):
    """A copy of the demo, which a test may change."""
    with open_database(shutil.copy(demo_file, tmp_path)) as database:
        yield database


@pytest.fixture
def serving():
    """A factory of HTTP clients. Jobs run in a thread, which starts faster than a process."""
    stop_event = threading.Event()

    def create_client(database, **options):
        threads.submit(run_job_loop, database, stop_event.wait)
        settings = Settings(**options)
        headers = {"authorization": f"Bearer {settings.secret}"} if settings.uses_secret else {}
        return TestClient(create_app(database, settings), base_url="http://localhost", headers=headers)

    with ThreadPoolExecutor() as threads:
        yield create_client
        stop_event.set()


@pytest.fixture
def client(serving, story):
    return serving(story)
