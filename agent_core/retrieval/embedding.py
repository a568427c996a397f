"""Embeds text with a small ONNX model, which is downloaded and loaded when it is first needed."""

import hashlib
import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from agent_core.offload import threaded
from agent_core.opt_out import opt_out_of_reporting
from agent_core.retrieval.types import LibraryError
from agent_core.settings import Settings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]

MOST_TOKENS = 256
RETRY_SECONDS = 300
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_FIX = f"Set FOOTNOTE_EMBEDDING_MODEL to a Hugging Face model, or a folder, with {_TOKENIZER} and {_WEIGHTS[1]}."
_NO_BUILD = "Install it, or use a Python that it has a build for: up to 3.14, or 3.13 on an Intel Mac or macOS 13."


class Encoder:
    """A loaded model. Any number of threads may use it at once."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        self.key = _key(weights)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        cutter = Tokenizer.from_file(str(tokenizer))
        cutter.padding, cutter.truncation = None, Truncation(MOST_TOKENS)
        self._tokenizer = cutter.compile()

    def encode(self, texts: Sequence[str]) -> "Vectors":
        """A unit vector for each text, so that a dot product is a cosine. It blocks."""
        import numpy as np

        rows = []
        for text in texts:  # one at a time: a padded batch takes more CPU and far more memory
            ids = np.array([self._tokenizer.encode(text[: MOST_TOKENS * 20].encode(errors="replace").decode()).ids])
            given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            tokens = self._session.run(None, {name: given[name].astype(np.int64) for name in self._inputs})[0][0]
            mean = np.atleast_2d(tokens).mean(axis=0)
            rows.append(mean / np.linalg.norm(mean))
        return np.array(rows, dtype=np.float32)


class Embedder:
    """Downloads, loads and runs the embedding model that the settings name."""

    def __init__(self, settings: Settings) -> None:
        opt_out_of_reporting()
        self.name = settings.embedding_model
        self._cache = settings.model_dir / "embedding"
        self._lock = threading.Lock()
        self._encoder: Encoder | None = None
        self._failure, self._retry_at = "", 0.0

    async def load(self) -> Encoder:
        """Load the model, downloading it if needed. Raises `LibraryError`; a failure is cached for `RETRY_SECONDS`."""
        return self._encoder or await _on_thread(self)

    async def embed(self, texts: Sequence[str]) -> "Vectors":
        """As `Encoder.encode`, off the event loop. Raises `LibraryError`."""
        return await encode(await self.load(), texts)

    def local_key(self) -> str | None:
        """`Encoder.key`, with nothing loaded or downloaded. None if the model is not on this machine."""
        with suppress(LibraryError):
            return _key(self._files(download=False)[0])
        return None

    def load_now(self) -> Encoder:
        with self._lock:
            if not self._encoder and time.monotonic() >= self._retry_at:
                try:
                    encoder = Encoder(*self._files(download=True))
                    encoder.encode(["a trial"])
                    self._encoder = encoder
                except LibraryError as error:
                    self._failure = str(error)
                except ImportError as error:
                    self._failure = f"Search by meaning needs {error.name}. {_NO_BUILD}"
                except Exception as error:  # onnxruntime's and tokenizers' errors share no narrower class
                    self._failure = f"The embedding model {self.name} could not be run ({_short_reason(error)}). {_FIX}"
                self._retry_at = time.monotonic() + RETRY_SECONDS
            if not self._encoder:
                raise LibraryError(self._failure)
            return self._encoder

    def _files(self, *, download: bool) -> tuple[Path, Path]:
        if (folder := Path(self.name).expanduser()).is_dir() or self.name.startswith((".", "/", "~")):
            weights = [folder / name for name in _WEIGHTS if (folder / name).is_file()]
            if not (weights and (folder / _TOKENIZER).is_file()):
                raise LibraryError(f"There is no embedding model in {folder}. {_FIX}")
            return weights[0], folder / _TOKENIZER
        try:
            return self._fetch(_WEIGHTS[:2], download), self._fetch([_TOKENIZER], download)
        except Exception as error:  # the hub's client passes on those of its transports
            problem = (
                f"The embedding model {self.name} could not be downloaded from Hugging Face ({_short_reason(error)})."
            )
            raise LibraryError(f"{problem} Check the connection. {_FIX}") from None

    def _fetch(self, choices: Sequence[str], download: bool) -> Path:
        """The first of these files that the model has. Once it is here, the hub is never asked again."""
        kept = self._cache / self.name
        for name in choices:
            if (kept / name).is_file():
                return kept / name
        if download:
            from huggingface_hub import hf_hub_download
            from huggingface_hub.errors import RemoteEntryNotFoundError
            from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

            disable_progress_bars()
            logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
            for name in choices:
                with suppress(RemoteEntryNotFoundError):
                    return Path(hf_hub_download(self.name, name, local_dir=kept))
        raise FileNotFoundError(f"it has no {choices[-1]}")


_on_thread = threaded(2)(Embedder.load_now)
encode = threaded(8)(Encoder.encode)


def _key(weights: Path) -> str:
    """A hash of the weights. Vectors are stored under it, so two models' vectors never mix, even if named alike."""
    with weights.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _short_reason(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].partition(". ")[0][:200].rstrip(".") or type(error).__name__
