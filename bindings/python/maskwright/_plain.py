"""JSON values for the objects that the native writer does not know."""

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any


def plain(value: Any) -> dict[Any, Any] | list[Any] | bytes:
    """A dict or a list that stands for `value`, or else its JSON text."""
    if isinstance(value, type) and hasattr(value, "model_json_schema"):
        return dict(value.model_json_schema())
    if hasattr(value, "model_dump"):  # An SDK's request object.
        return dict(value.model_dump(mode="json", by_alias=True, exclude_unset=True))
    if hasattr(value, "validate_python") and hasattr(value, "json_schema"):  # A TypeAdapter.
        return dict(value.json_schema())
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Decimal) and value.is_finite():
        return str(value).encode()
    if isinstance(value, str | int | float):
        return json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    raise ValueError(f"a value of type {type(value).__name__} cannot be written as JSON")
