import shutil

import pytest

from tests.support.projects import SMALL, copy_project, run_once


@pytest.fixture(scope="session")
def small_run(tmp_path_factory):
    return run_once(copy_project(tmp_path_factory.mktemp("workflow"), SMALL))


@pytest.fixture
def finished(small_run):
    """A module that needs another run defines its own."""
    return small_run


@pytest.fixture
def project(finished):
    """The finished run, put back as it was after the test."""
    yield finished
    shutil.rmtree(finished)
    shutil.copytree(finished.with_name("pristine"), finished, symlinks=True)
