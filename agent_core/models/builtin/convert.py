"""Write a SmolLM2 or SmolLM3 checkpoint as the 4-bit GGUF file that llama.cpp runs."""

import json
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401  (teaches numpy the checkpoint's bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from agent_core.models.builtin.progress import ProgressBar

Quantization = gguf.GGMLQuantizationType
Config = dict[str, Any]

_PRETOKENIZERS = {"llama": "smollm", "smollm3": "smaug-bpe"}
# The embeddings double as the output layer. They, the keys and the values suffer most from rounding.
_FINER = ("embed_tokens", "k_proj", "v_proj")
_ROWS = 1024  # rows converted to float32 at a time, which keeps peak memory near the size of the result


def convert(folder: Path, shards: list[Path], target: Path) -> None:
    """`folder` holds the configuration and the tokenizer."""
    config = json.loads((folder / "config.json").read_bytes())
    out = gguf.GGUFWriter(target, config["model_type"])
    _describe(out, config)
    _add_vocabulary(out, folder, config)
    _add_weights(out, shards, config)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def _describe(out: gguf.GGUFWriter, config: Config) -> None:
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_vocabulary(out: gguf.GGUFWriter, folder: Path, config: Config) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    added, kind = tokenizer["added_tokens"], gguf.TokenType
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    kinds = {token["content"]: kind.CONTROL if token["special"] else kind.USER_DEFINED for token in added}
    tokens = sorted(ids, key=ids.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre(_PRETOKENIZERS[config["model_type"]])
    out.add_token_list(tokens)
    out.add_token_types([kinds.get(token, kind.NORMAL) for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(out, quiet=True)
    out.add_add_bos_token(False)


def _add_weights(out: gguf.GGUFWriter, shards: list[Path], config: Config) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    total, done = sum(shard.stat().st_size for shard in shards), 0
    progress = ProgressBar("Converting", total)
    for shard in shards:
        with safe_open(shard, "numpy") as tensors:
            for key in tensors.keys():  # noqa: SIM118  (it is no dictionary)
                weight, part = tensors.get_tensor(key), key.split(".")[-2]
                name = names.get_name(key, try_suffixes=[".weight"]) or key
                if heads := rotary.get(part):
                    weight = _interleave(weight, heads)
                if weight.ndim == 1:
                    out.add_tensor(name, weight.astype(np.float32))
                else:
                    kind = Quantization.Q8_0 if part in _FINER else Quantization.Q4_0
                    out.add_tensor(name, _quantize(weight, kind), raw_dtype=kind)
                progress.show(done := done + weight.nbytes)
    progress.show(total)


def _interleave(weight: NDArray[Any], heads: int) -> NDArray[Any]:
    """Reorder each head's rows from two rotary halves into adjacent pairs."""
    rows, columns = weight.shape
    return weight.reshape(heads, 2, -1, columns).transpose(0, 2, 1, 3).reshape(rows, columns)


def _quantize(weight: NDArray[Any], kind: Quantization) -> NDArray[Any]:
    blocks = (weight[start : start + _ROWS].astype(np.float32) for start in range(0, len(weight), _ROWS))
    return np.concatenate([gguf.quantize(block, kind) for block in blocks])
