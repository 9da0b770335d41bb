import os
import subprocess

import boto3
import pytest
from moto.server import ThreadedMotoServer

LINK = "SELECT a_id, b_id, weight FROM PRL_LINK('{}', '{}', model => 'ekr') ORDER BY a_id"


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture(scope="module")
def bucket(endpoint, sample):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test", "region_name": "us-east-1"}
    bucket = boto3.resource("s3", endpoint_url=endpoint, **keys).create_bucket(Bucket="registry")
    bucket.upload_file(str(sample / "registry.parquet"), "people/part-0.parquet")
    return bucket


@pytest.fixture
def run(program, endpoint, bucket, sample):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    variables |= {"AWS_ENDPOINT_URL": endpoint, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
    return lambda sql: subprocess.run(
        [program, "--format", "csv", "-c", sql], cwd=sample, env=variables, capture_output=True, text=True
    )


def test_files_in_a_bucket_link_like_local_ones(run):
    assert run("COPY (SELECT * FROM 'reports.parquet') TO 's3://registry/in/reports.csv'").returncode == 0
    expected = run(LINK.format("reports.parquet", "registry.parquet")).stdout
    assert expected.count("\n") == 1001
    for right in ("people/part-0.parquet", "people/", "people", "people/*.parquet"):
        found = run(LINK.format("s3://registry/in/reports.csv", f"s3://registry/{right}"))
        assert found.stdout == expected, found.stderr


def test_a_failed_copy_keeps_the_object(run, bucket):
    bucket.put_object(Key="out.csv", Body=b"previous")
    assert run("COPY (SELECT 1 / (90000 - value) FROM range(99999)) TO 's3://registry/out.csv'").returncode == 1
    assert bucket.Object("out.csv").get()["Body"].read() == b"previous"


@pytest.mark.parametrize("path", ["s3://registry/absent.csv", "s3://absent/a.parquet"])
def test_what_is_missing_is_named(run, path):
    assert run(f"SELECT * FROM '{path}'").stderr.startswith(f"Error: cannot read '{path}'")
