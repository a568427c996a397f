"""The Hugging Face checkpoint that the built-in model is made from."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Checkpoint:
    repository: str  # on Hugging Face
    shards: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.repository.partition("/")[2]

    @property
    def file(self) -> str:
        return f"{self.name}-Q4_0.gguf"


SMOLLM3 = Checkpoint(
    "HuggingFaceTB/SmolLM3-3B", ("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors")
)
