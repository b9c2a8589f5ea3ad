"""A pack's regular expressions, run in time linear in the agent's text, where `re` could hang."""

import functools
from collections.abc import Callable

from pydantic_core import SchemaError, SchemaValidator, core_schema


@functools.lru_cache(maxsize=256)
def searcher(pattern: str) -> Callable[[str], bool]:
    """Whether a text holds a match, in any case. Raises ValueError for a pattern it cannot run."""
    schema = core_schema.str_schema(pattern=f"(?i){pattern}", regex_engine="rust-regex")
    try:
        validator = SchemaValidator(schema)
    except SchemaError as error:
        why = str(error).splitlines()[-1].rpartition("rror: ")[2].rstrip(".")
        raise ValueError(
            f"is not a regular expression that runs in linear time: {why}. Rewrite it."
        ) from None
    # Half a character would read as no match, whatever else the text held.
    return lambda text: validator.isinstance_python(text.encode(errors="replace").decode())
