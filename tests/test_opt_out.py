"""Libraries that report to their makers by default do not, when Footnote loads them."""

import subprocess
import sys

import pytest

from tests.retrieval.conftest import embedder, model_folder  # noqa: F401
from tests.standins.process import environment

LOADS = {
    "search": "import agent_core as a, agent_core.retrieval.embedding as e; e.Embedder(a.Settings(embedding_model=F))"
    ".load_now()",
    "ocr": "import agent_core.documents.readers.recognition as r; r._engine(); import onnxruntime",
}
HUB = "import huggingface_hub.constants as hub; assert hub.HF_HUB_DISABLE_TELEMETRY"


@pytest.mark.parametrize("load", LOADS)
def test_no_id_is_made_for_the_machine_and_reporting_is_off(load, model_folder, tmp_path):  # noqa: F811
    # If this ever fails, the report goes to a closed port.
    env = environment({"HOME": tmp_path, "XDG_CACHE_HOME": tmp_path, "https_proxy": "http://127.0.0.1:9"})
    env = {name: value for name, value in env.items() if not name.endswith("DISABLE_TELEMETRY")}
    subprocess.run([sys.executable, "-c", f"F = {str(model_folder)!r}; {LOADS[load]}; {HUB}"], env=env, check=True)
    assert not [*tmp_path.rglob("deviceid")]
