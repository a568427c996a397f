"""Backlot (github.com/brekkylab/backlot, Apache-2.0), an emulator of several services, with its telemetry off."""

import json
import os
import subprocess
from contextlib import contextmanager

_SERVE = """
import json, sys, backlot
with backlot.serve(json.loads(input()), telemetry=False) as server:
    print(json.dumps([server.base_url, server.token]), flush=True)
    sys.stdin.read()
"""


@contextmanager
def backlot(records=None):
    """Serve these records, or else its own, on loopback. Yields its address and its administrator's token."""
    command = [os.environ["FOOTNOTE_TEST_BACKLOT"], "-c", _SERVE]
    env = {**os.environ, "BACKLOT_TELEMETRY": "0"}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env, text=True) as process:
        print(json.dumps(records), file=process.stdin, flush=True)
        yield tuple(json.loads(next(line for line in process.stdout if line.startswith('["http'))))
