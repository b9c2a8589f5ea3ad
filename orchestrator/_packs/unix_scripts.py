"""Scripts that were saved on Windows, and would not run as they are."""

from orchestrate_scorers.workspace import File, Files
from orchestrator._files.text import as_utf8


def with_unix_scripts(files: Files, main_file: str) -> Files:
    """Convert a folder's scripts if its main file was saved on Windows.

    Otherwise a script with such line ends is likely to be the task's own puzzle.
    """
    if main_file not in files or _unix(files[main_file].data) == files[main_file].data:
        return files
    converted = dict(files)
    for name, file in files.items():
        data = _unix(file.data)
        has_shebang = data.startswith(b"#!")
        if has_shebang or name.endswith(".sh"):
            converted[name] = File(data, executable=file.executable or has_shebang)
    return converted


def _unix(data: bytes) -> bytes:
    data = as_utf8(data)
    from_windows = data.partition(b"\n")[0].endswith(b"\r") and b"\0" not in data
    return data.replace(b"\r\n", b"\n") if from_windows else data
