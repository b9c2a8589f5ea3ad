"""Puts a program's own words into the record of what was removed."""

import re
from typing import Any


def shown(name: Any) -> str:
    if not isinstance(name, str) or not name:
        return "without a name"
    return re.sub(r"[^\w.:/-]", "?", name[:64], flags=re.ASCII)
