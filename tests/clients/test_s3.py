import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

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
    return lambda sql, **more: subprocess.run(
        [program, "--format", "csv", "-c", sql], cwd=sample, env=variables | more, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def faulty_endpoint(endpoint):
    """The same store, but its responses stall after 10,000 bytes, and it refuses the second part of an upload."""
    finished = threading.Event()

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if "partNumber=2" in self.path:
                return self.send_error(403)
            store = HTTPConnection(endpoint.removeprefix("http://"))
            store.request(self.command, self.path, body, dict(self.headers))
            response = store.getresponse()
            content = response.read()
            self.send_response_only(response.status)
            for header in response.getheaders():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(content[:10_000])
            if len(content) > 10_000:
                finished.wait()

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        finished.set()
        proxy.shutdown()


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


def test_a_text_file_is_read_on_after_each_timeout(run, bucket, faulty_endpoint):
    bucket.put_object(Key="slow.csv", Body="id\n" + "".join(f"{number}\n" for number in range(14_000)))
    sql = "SELECT count(*), sum(id) FROM 's3://registry/slow.csv'"
    done = run(sql, AWS_ENDPOINT_URL=faulty_endpoint, AWS_TIMEOUT="500ms")
    assert done.stdout.split()[1:] == [f"14000,{sum(range(14_000))}"], done.stderr


def test_a_failed_upload_leaves_no_parts(run, bucket, faulty_endpoint):
    sql = "COPY (SELECT * FROM range(1500000)) TO 's3://registry/large.csv'"
    assert "cannot write 's3://registry/large.csv'" in run(sql, AWS_ENDPOINT_URL=faulty_endpoint).stderr
    assert list(bucket.multipart_uploads.all()) == []
    assert run(f"{sql}; SELECT count(*) FROM 's3://registry/large.csv'").stdout.split()[-1] == "1500000"


def test_a_model_is_read_from_a_bucket(run, bucket):
    model = Path(__file__).parents[1] / "models/version-1.json"
    bucket.upload_file(str(model), "model.json")
    found, expected = (run(f"SELECT * FROM PRL_MODEL('{path}')") for path in ["s3://registry/model.json", model])
    assert found.returncode == 0 and found.stdout == expected.stdout, found.stderr


def test_the_endpoint_for_s3_alone_may_be_plain_http(run, endpoint):
    sql = "SELECT count(*) FROM 's3://registry/people/'"
    done = run(sql, AWS_ENDPOINT_URL_S3=endpoint, AWS_ENDPOINT_URL="https://127.0.0.1:1")
    assert done.stdout.split()[1:] == ["5000"], done.stderr


@pytest.mark.parametrize("name", ["a#1", "a%20b", "a b", "a[1]", "a?b", "a//b", "ä+b"])
def test_a_key_is_taken_as_it_is_written(run, bucket, name):
    for ending in ("csv", "parquet"):
        key = f"odd-{ending}/{name}.{ending}"
        done = run(f"COPY (SELECT 7 AS id) TO 's3://registry/{key}'; SELECT id FROM 's3://registry/{key}'")
        assert done.stdout.split()[-1:] == ["7"], done.stderr
        assert [found.key for found in bucket.objects.filter(Prefix=key)] == [key]
        listed = run(f"SELECT id FROM 's3://registry/odd-{ending}/'")
        bucket.Object(key).delete()
        assert "two slashes in a row" in listed.stderr if "//" in name else listed.stdout.split() == ["id", "7"]


def test_a_folder_with_an_odd_name_takes_a_glob_and_partitions(run):
    copy = (
        "COPY (SELECT 7 AS id, 'a/b #1' AS town) TO 's3://registry/run [1]#/' STORED AS PARQUET PARTITIONED BY (town)"
    )
    done = run(f"{copy}; SELECT town FROM 's3://registry/run [1]#/*/*.parquet'")
    assert done.stdout.splitlines()[-1:] == ["a/b #1"], done.stderr


def test_a_folder_that_holds_data_needs_a_mode(run):
    def count_after(rows, options=""):
        copy = f"COPY (SELECT * FROM range({rows})) TO 's3://registry/modes/' STORED AS PARQUET {options}"
        done = run(f"{copy}; SELECT count(*) FROM 's3://registry/modes/'")
        return done.stderr or done.stdout.split()[-1]

    assert count_after(5) == "5"
    assert "holds data already" in count_after(5)
    assert count_after(3, "OPTIONS (mode 'append')") == "8"
    assert count_after(2, "OPTIONS (mode 'replace')") == "2"


def test_an_object_that_is_replaced_within_a_second_is_read_anew(run):
    steps = (
        f"COPY (SELECT {n} AS id) TO 's3://registry/n.parquet'; SELECT max(id) FROM 's3://registry/n.parquet'"
        for n in range(5)
    )
    assert run(";".join(steps)).stdout.splitlines()[3::4] == list("01234")


def test_every_writer_that_succeeds_has_its_row_in_the_object(run, bucket):
    bucket.put_object(Key="shared.csv", Body="id\n0\n")
    add = "COPY (SELECT id FROM 's3://registry/shared.csv' UNION ALL SELECT {}) TO 's3://registry/shared.csv'"
    with ThreadPoolExecutor(3) as pool:
        writers = list(pool.map(lambda key: run(add.format(key)), range(1, 10)))
    expected = [0, *(key for key, done in enumerate(writers, 1) if done.returncode == 0)]
    assert sorted(map(int, bucket.Object("shared.csv").get()["Body"].read().split()[1:])) == expected != [0]
    assert not list(bucket.objects.filter(Prefix=".linkage"))
    assert not list(bucket.multipart_uploads.all())
