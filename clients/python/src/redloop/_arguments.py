"""The arguments of a call, as JSON that the lab can compare with what the model meant."""

import contextlib
import dataclasses
import enum
import inspect
import json
from typing import Any


def named(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """Leaves out what no model can have sent: `self`, a framework's context, and whatever has no JSON form."""
    arguments = {}
    for name, value in (signature.bind_partial(*args).arguments | kwargs).items():
        is_context = type(value).__name__.partition("[")[0] in {
            "RunContext",
            "RunContextWrapper",
            "ToolContext",
            "ToolRuntime",
        }
        if name not in {"self", "cls"} and not is_context:
            with contextlib.suppress(TypeError, ValueError):
                arguments[name] = json.loads(json.dumps(value, default=_plain, allow_nan=False))
    return arguments


def _plain(value: Any) -> object:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, set | frozenset):
        return list(value)
    # Dates, decimals, ids, paths and URLs.
    if any("__str__" in vars(kind) for kind in type(value).__mro__[:-1]):
        return str(value)
    raise TypeError
