"""Bytes as text. It stands alone so that the watch need not import the mock APIs."""


def as_text(data: bytes) -> str:
    """Bytes that are not UTF-8 become escapes, so that the trace loses none."""
    return data.decode(errors="backslashreplace")
