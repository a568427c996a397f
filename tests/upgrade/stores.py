"""The two ways to keep Footnote's data, with what an operator does to copy the library and to put it back."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.standins.postgres_server import PostgresServer
from tests.standins.redis_server import RedisServer


class Sqlite:
    def __init__(self, folder):
        self._data, self._copy, self._empty = folder / "data", folder / "copy", folder / "empty"
        self.env = {"FOOTNOTE_DATA_DIR": self._data}

    def copy_library(self):
        shutil.copytree(self._data, self._copy)

    def put_library_back(self):
        for file in self._data.glob("library.db*"):
            file.unlink()
        _copy_library(self._copy, self._data)

    def empty_store(self):
        """The settings for a store that holds nothing, beside the library as it was copied."""
        self._empty.mkdir()
        _copy_library(self._copy, self._empty)
        return {"FOOTNOTE_DATA_DIR": self._empty}


def _copy_library(source, target):
    for file in source.glob("library.db*"):  # after a kill, its last changes are in library.db-wal
        shutil.copy(file, target)


class RedisAndPostgres:
    def __init__(self, folder, redis, postgres):
        self._dump, self._redis, self._postgres = folder / "library.sql", redis, postgres
        library = postgres.new_database()
        self.env = {"FOOTNOTE_DATA_DIR": folder / "data", "REDIS_URL": redis.url, "FOOTNOTE_LIBRARY_URL": library}

    def copy_library(self):
        self._call("pg_dump", self.env["FOOTNOTE_LIBRARY_URL"])

    def put_library_back(self):
        self.env["FOOTNOTE_LIBRARY_URL"] = self._loaded()

    def empty_store(self):
        """The settings for a store that holds nothing, beside the library as it was copied."""
        return {"REDIS_URL": self._redis.url.removesuffix("/0") + "/1", "FOOTNOTE_LIBRARY_URL": self._loaded()}

    def _loaded(self):
        self._call("psql", url := self._postgres.new_database())
        return url

    def _call(self, program, url):
        command = [PostgresServer.programs() / program, "--file", self._dump, url]
        subprocess.run(command, check=True, capture_output=True)


@contextmanager
def open_store(kind, folder):
    if kind == "sqlite":
        yield Sqlite(folder)
        return
    with RedisServer(folder / "redis") as redis, PostgresServer() as postgres:
        yield RedisAndPostgres(folder, redis, postgres)
