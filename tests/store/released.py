import shutil
from contextlib import ExitStack, asynccontextmanager

from agent_core.settings import Settings
from agent_core.store.backup import import_backup
from tests.standins.redis_server import RedisServer


@asynccontextmanager
async def as_the_store(sample, folder, monkeypatch):
    """Make a copy of a SQLite file, a Redis dump or a backup the store that the settings name."""
    monkeypatch.setenv("FOOTNOTE_DATA_DIR", str(folder))
    copy = shutil.copyfile(sample, folder / sample.name)
    with ExitStack() as stack:
        if copy.suffix == ".rdb":
            monkeypatch.setenv("REDIS_URL", stack.enter_context(RedisServer(folder, "--appendonly", "no")).url)
        elif copy.suffix == ".jsonl":
            await import_backup(Settings(), copy)
        yield
