"""The nearest .env, which Inspect would load too late for us to see the model and its key."""

import io
from pathlib import Path

import dotenv

from orchestrator._errors import InputError

from .text import is_utf8, read_text


def load_env_file() -> None:
    if not (found := dotenv.find_dotenv(usecwd=True)):
        return
    path = Path(found)
    text = read_text(path)
    if "\0" in text or (path.is_file() and not is_utf8(path.read_bytes())):
        raise InputError(f"{path}: is not UTF-8, and Inspect reads no other. Save it as UTF-8.")
    dotenv.load_dotenv(stream=io.StringIO(text))
