"""Stops the libraries that Footnote uses from reporting to their makers."""

import os

_SWITCHES = (
    "ORT_DISABLE_TELEMETRY",  # ONNX Runtime would send Microsoft its usage, with a lasting id for the machine
    "HF_HUB_DISABLE_TELEMETRY",  # Hugging Face's client would describe the machine, and report on each download
)


def opt_out_of_reporting() -> None:
    """Call this before importing `onnxruntime`, `rapidocr` or `huggingface_hub`. They read their switches only once."""
    os.environ.update(dict.fromkeys(_SWITCHES, "1"))
