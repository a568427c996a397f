"""Refuses to keep SQLite files on a host that wipes its disk at each restart, such as Heroku or Cloud Run."""

import os

from agent_core.settings.fields import Settings
from agent_core.settings.loader import SetupError

# Each host is recognised by a variable that it sets in every process. Only a mounted volume survives a restart there.
_HOSTS_WITH_VOLUMES = {
    "RENDER": "Render",
    "RAILWAY_REPLICA_ID": "Railway",
    "FLY_MACHINE_ID": "Fly.io",
    "K_SERVICE": "Cloud Run",
    "CLOUD_RUN_WORKER_POOL": "Cloud Run",
    "CONTAINER_APP_REPLICA_NAME": "Azure Container Apps",
}


def require_lasting_store(settings: Settings) -> None:
    """Raises `SetupError` if questions, reminders and memory would be kept on a disk that is wiped."""
    if not settings.redis_url:
        _require_lasting_disk(settings, "reminders, memory and waiting questions", "REDIS_URL to a Redis")


def require_lasting_library(settings: Settings) -> None:
    """Raises `SetupError` if the library would be kept on a disk that is wiped."""
    if not settings.library_url:
        _require_lasting_disk(settings, "the library", "FOOTNOTE_LIBRARY_URL to a Postgres with pgvector")


def _require_lasting_disk(settings: Settings, contents: str, setting: str) -> None:
    if not settings.disk_check:
        return
    folder = settings.data_dir.resolve()
    variable = next((name for name in ("DYNO", *_HOSTS_WITH_VOLUMES) if os.environ.get(name)), None)
    if variable == "DYNO":  # Heroku has no volumes, so whatever is mounted there is wiped too
        host, fix = "Heroku", f"Set {setting}."
    elif variable and not any(os.path.ismount(each) for each in (folder, *folder.parents) if each != each.parent):
        host, fix = _HOSTS_WITH_VOLUMES[variable], f"Set {setting}, or FOOTNOTE_DATA_DIR to a folder on a volume."
    else:
        return
    raise SetupError(
        f"This is {host} ({variable} is set), which wipes {folder} at each restart, so {contents} would be lost. "
        f"{fix} If that folder does outlast a restart, set FOOTNOTE_DISK_CHECK=off."
    )
