"""JSON that another program wrote as its record. It may be large, and is read as leniently as it would."""

import json
from collections.abc import Collection
from typing import Any

from pydantic import BaseModel, model_validator

from orchestrator._errors import InputError

from .document import Document
from .syntax import TOO_DEEP


class NullIsAbsent(BaseModel, frozen=True):
    """A part of a record whose writer puts null in every field that is unset."""

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return {key: item for key, item in value.items() if item is not None}


def read_record(name: str, text: str, without: Collection[str] = ()) -> Document:
    """Keys named in `without` are dropped as they are read, to spare memory."""

    def slimmed(mapping: dict[str, Any]) -> dict[str, Any]:
        for key in without:
            mapping.pop(key, None)
        return mapping

    try:
        value = json.loads(text, object_hook=slimmed)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{name}, line {error.lineno}: this is not valid JSON: {error.msg.removesuffix(' at')} "
            f"at column {error.colno}. If the file was cut short, copy it again."
        ) from None
    except RecursionError:
        raise InputError(f"{name}: {TOO_DEEP}") from None
    except ValueError:
        raise InputError(f"{name}: a number has too many digits. Write it as text.") from None
    return Document(value, lambda _: name)
