"""The one place that reads the files users hand us. docs/reference/limits.md gives its rules."""

from .document import Document, read_document
from .records import NullIsAbsent, read_record
from .syntax import BadSyntax, Place
from .text import append_line, read_text, text_digest

__all__ = [
    "BadSyntax",
    "Document",
    "NullIsAbsent",
    "Place",
    "append_line",
    "read_document",
    "read_record",
    "read_text",
    "text_digest",
]
