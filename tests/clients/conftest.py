"""Real clients against the program, whose path is in LINKAGE."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from servers import LINK, serving


@pytest.fixture(scope="session")
def program():
    return os.environ["LINKAGE"]


@pytest.fixture(scope="session")
def sample(program, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    subprocess.run([program, "sample", folder, "--rows", "5000"], check=True)
    return folder


@pytest.fixture(scope="module")
def server(program, sample, tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    data = shutil.copytree(sample, home / "data")
    (home / "outside.csv").write_text("id,name\n1,Secret\n")
    (home / "outside.json").write_text((Path(__file__).parents[1] / "models/version-1.json").read_text())
    (data / "Visits 2024.csv").write_text("id;name;seen\n1;Zebulon;02.03.2024\n")
    (data / "broken.parquet").write_text("no Parquet")
    for name in ("link.csv", "folder/link.csv"):
        (data / name).parent.mkdir(exist_ok=True)
        (data / name).symlink_to(home / "outside.csv")
    (data / "model.json").symlink_to(home / "outside.json")
    (data / "up").symlink_to(home)
    (home / "init.sql").write_text(f"CREATE VIEW links AS {LINK.format('reports', repr('registry.parquet'))}")
    with serving(program, data, "-f", home / "init.sql", "-m", "2g") as server:
        yield server
        assert server.process.poll() is None


@pytest.fixture
def client(server):
    with server.connect() as client:
        yield client
