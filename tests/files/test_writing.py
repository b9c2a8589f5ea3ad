"""A file is written whole or not at all, and a folder has one writer."""

import pytest

from orchestrator._errors import InputError
from orchestrator._files.locks import folder_lock, is_locked
from orchestrator._files.writing import remove_drafts, replacing, write_whole


def test_a_write_that_fails_leaves_the_old_file_and_nothing_else(tmp_path):
    file = tmp_path / "new/file"
    write_whole(file, b"old", mode=0o600)
    with pytest.raises(KeyboardInterrupt), replacing(file) as out:
        out.write(b"half")
        raise KeyboardInterrupt
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], b"old")
    assert file.stat().st_mode & 0o777 == 0o600


def test_the_draft_of_a_killed_write_is_removed(tmp_path):
    write_whole(tmp_path / "file", b"old")
    with pytest.raises(FileNotFoundError), replacing(tmp_path / "file"):
        assert len(list(tmp_path.iterdir())) == 2
        remove_drafts(tmp_path)
        assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_locked_folder_refuses_another_and_is_not_left_behind_empty(tmp_path):
    folder = tmp_path / "a/b"
    with folder_lock(folder, "first"):
        assert is_locked(folder) and not is_locked(tmp_path)
        with pytest.raises(InputError, match="b: is taken"), folder_lock(folder, "is taken"):
            pass
    assert not list(tmp_path.iterdir())
