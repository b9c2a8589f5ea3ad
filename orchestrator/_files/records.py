"""JSON that another program wrote as its record. It may be large, and is read as leniently as it would."""

import json
from collections.abc import Collection
from typing import Any

from orchestrator._errors import InputError

from .document import Document
from .syntax import TOO_DEEP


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
