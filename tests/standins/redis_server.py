"""A real Redis server on loopback, and fixtures that run a test on each store."""

import shutil
import socket
import subprocess
import time

import pytest
import redis

HOW_TO_GET = "needs redis-server: `apt install redis-server` or `brew install redis`"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class RedisServer:
    """Keeps an append-only file in `folder`, so its data and its port outlast a restart."""

    def __init__(self, folder, *options):
        self.folder = folder
        self.options = options
        self.port = free_port()
        self.process = None

    def __enter__(self):
        if not shutil.which("redis-server"):
            pytest.skip(HOW_TO_GET)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self, *words):
        with redis.Redis.from_url(self.url, decode_responses=True, protocol=2) as client:
            return client.execute_command(*words)

    def start(self):
        log = self.folder / "redis.log"
        log.write_text("")
        usual = ["--bind", "127.0.0.1", "--port", self.port, "--dir", self.folder, "--logfile", log]
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        self.process = subprocess.Popen(["redis-server", *map(str, [*usual, *durable, *self.options])])
        while "Ready to accept connections" not in log.read_text():
            assert self.process.poll() is None, log.read_text()
            time.sleep(0.005)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def store_env(request, tmp_path):
    """The environment variables that choose a new, empty store."""
    environment = {"FOOTNOTE_DATA_DIR": str(tmp_path / "data")}
    if request.param == "redis":
        environment["REDIS_URL"] = request.getfixturevalue("redis_server").url
    return environment
