"""Fixtures of the tests of pages. A module that uses `copy` has a `run` of its own."""

import shutil

import pytest

from tests.support.browser import chromium


@pytest.fixture
def copy(run, tmp_path):
    return shutil.copytree(run, tmp_path / "copy")


@pytest.fixture(scope="module")
def browser():
    with chromium() as context:
        yield context
