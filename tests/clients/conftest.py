"""Real clients against the program, whose path is in LINKAGE."""

import os
import subprocess

import pytest


@pytest.fixture(scope="session")
def program():
    return os.environ["LINKAGE"]


@pytest.fixture(scope="session")
def sample(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    subprocess.run([program, "sample", folder, "--rows", "5000"], check=True)
    return folder
