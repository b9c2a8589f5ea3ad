"""What a container has as `typing_extensions`: enough of it to declare a tool's arguments.

The host has read the real annotations, so here they need only be importable.
"""

from typing import Annotated, Any, Literal, Optional, TypedDict, Union

__all__ = [
    "Annotated",
    "Any",
    "Literal",
    "NotRequired",
    "Optional",
    "ReadOnly",
    "Required",
    "TypedDict",
    "Union",
]


class _Qualifier:
    """Stands for the type that it is given."""

    def __getitem__(self, hint: Any) -> Any:
        return hint


NotRequired = ReadOnly = Required = _Qualifier()
