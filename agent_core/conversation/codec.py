"""Converts the dataclasses that are stored to JSON and back."""

import json
from functools import cache
from typing import Any, TypeVar, cast

from pydantic import ConfigDict, TypeAdapter
from pydantic_core import PydanticSerializationError

T = TypeVar("T")


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    # pydantic takes a configuration for a union, though not for a bare dataclass.
    config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", ser_json_inf_nan="constants")
    return TypeAdapter(kind | None, config=config)


def encode(value: Any) -> str:
    """Return a dataclass as JSON. A lone surrogate, which a page or a model can send, becomes a question mark."""
    adapter = _adapter(cast(Any, type(value)))
    try:
        return adapter.dump_json(value).decode()
    except PydanticSerializationError:  # pydantic refuses a lone surrogate, and the standard library is slower
        fields = adapter.dump_python(value, mode="json")
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode(errors="replace").decode()


def decode(kind: type[T], text: str) -> T:
    return cast(T, _adapter(cast(Any, kind)).validate_json(text))
