"""The process that prepares and serves the built-in model.

It is a process of its own because llama.cpp cannot be stopped or silenced from Python, and because a crash in it must
not end the bot. It reads one line of JSON, answers with one, and ends when its input does.
"""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

from agent_core.models.builtin.checkpoints import Checkpoint
from agent_core.opt_out import opt_out_of_reporting
from agent_core.settings import SetupError

TEMPLATE = Path(__file__).with_name("chat.jinja")


def main() -> None:
    order = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_end_with_input, daemon=True)
    watcher.start()
    checkpoint, folder = Checkpoint(**order["checkpoint"]), Path(order["folder"])
    # OpenMP's threads spin for milliseconds as they wait for each other, which on a busy machine is most of the work.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    replies = os.fdopen(os.dup(1), "w")
    try:
        import xllamacpp  # noqa: F401  (a missing extra is found before the download, not after)

        if not (folder / checkpoint.file).exists():
            opt_out_of_reporting()
            from agent_core.models.builtin.prepare import prepare

            prepare(checkpoint, folder)
        server = _serve(folder / checkpoint.file, order["key"])
        reply = {"address": server.listening_address}
    except SetupError as error:
        reply = {"error": str(error)}
    except ImportError as error:
        reply = {
            "error": f"The built-in model needs the `local` extra ({error}). In Footnote's folder, run "
            '`make run` or `pip install ".[local]"`, or set OPENAI_API_KEY to use a provider\'s model.'
        }
    print(json.dumps(reply), file=replies, flush=True)
    watcher.join()


def _end_with_input() -> None:
    """Exit when stdin closes, which happens however the parent ends, even by `kill -9`."""
    os.read(0, 1)
    os._exit(0)


def _serve(model: Path, key: str) -> Any:
    import xllamacpp

    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    params = xllamacpp.CommonParams()
    params.model.path = str(model)
    params.hostnames, params.port, params.api_keys, params.ui = ["127.0.0.1"], 0, [key], False
    params.use_jinja, params.chat_template = True, TEMPLATE.read_text(encoding="utf-8")
    params.n_ctx, params.n_parallel, params.kv_unified = 8192, 3, True
    params.cache_idle_slots, params.cache_ram_mib = False, 0  # each slot keeps its own prompt, and no others are kept
    params.n_batch = params.n_ubatch = 64  # a request that is given up stops at the end of a batch
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE  # mmap would hold the weights twice
    params.sampling.temp = 0
    params.slot_save_path = f"{model.parent}{os.sep}"
    params.verbosity = 0
    try:
        return xllamacpp.Server(params)
    except RuntimeError:
        raise SetupError(
            f"The built-in model could not be loaded. It needs 3 GB of memory. If that is free, delete {model}, "
            "and it will be prepared again."
        ) from None


if __name__ == "__main__":
    main()
