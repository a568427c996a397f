"""A thread's files: referred to in the store, cached on each worker's disk, and opened only in other processes."""

from agent_core.features.files.cache import FileCache
from agent_core.features.files.records import StoredFile
from agent_core.features.files.thread_files import ThreadFiles

__all__ = ["FileCache", "StoredFile", "ThreadFiles"]
