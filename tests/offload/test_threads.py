"""Each thread's stack counts towards a process's memory, so a pool that grows with the cores fails on a large host."""

import sys
from pathlib import Path

import pytest

from agent_core.documents.tables.engine import connect
from agent_core.offload import Processes


def threads_with_every_pool_open():
    import numpy as np

    with connect() as connection:
        connection.execute("SELECT sum(range) FROM range(100000)").fetchall()
        np.linalg.inv(np.eye(300))
        return len(list(Path("/proc/self/task").iterdir()))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits a process's memory")
async def test_no_library_starts_a_thread_for_each_core():
    assert (
        await Processes(1, 1000).run(60, threads_with_every_pool_open) == 3
    )  # its own, the deadlines', and DuckDB's for I/O
