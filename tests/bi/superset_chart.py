"""Lets Apache Superset sync the view `linked` and chart it, and checks the chart against a direct query.

The arguments are a folder for Superset's files and the path of the picture. libpq's variables name the server.
"""

import io
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, date, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psycopg2
from PIL import Image
from playwright.sync_api import Page, sync_playwright

SINCE, UNTIL = date(1950, 1, 1), date(1990, 1, 1)
PASSWORD = secrets.token_hex()

Counts = dict[tuple[int, str], int]


@contextmanager
def running_superset(home: Path) -> Iterator[str]:
    """Starts Superset on loopback, and yields its URL."""
    settings = {
        "SECRET_KEY": secrets.token_hex(),
        "SQLALCHEMY_DATABASE_URI": f"sqlite:///{home}/superset.db",
        "WTF_CSRF_ENABLED": False,
        "TALISMAN_ENABLED": False,
    }
    config = home / "superset_config.py"
    config.write_text("".join(f"{name} = {value!r}\n" for name, value in settings.items()))
    variables = os.environ | {"SUPERSET_CONFIG_PATH": str(config), "SUPERSET_HOME": str(home)}
    program = str(Path(sys.executable).with_name("superset"))
    admin = f"--username admin --password {PASSWORD} --firstname A --lastname B --email admin@example.invalid"
    log = home / "superset.log"
    with log.open("w") as output:
        options: dict[str, Any] = {"env": variables, "stdout": output, "stderr": output}
        try:
            for command in ["db upgrade", f"fab create-admin {admin}", "init"]:
                subprocess.run([program, *command.split()], check=True, **options)
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            with subprocess.Popen([program, "run", "-h", "127.0.0.1", "-p", str(port)], **options) as process:
                try:
                    while not is_listening(port):
                        assert process.poll() is None, "Superset did not start."
                        time.sleep(0.5)
                    yield f"http://127.0.0.1:{port}"
                finally:
                    process.kill()
        except Exception:
            print(*log.read_text().splitlines()[-60:], sep="\n", file=sys.stderr)
            raise


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def call(page: Page, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
    response = page.request.fetch(f"/api/v1/{path}", method=method, data=body, timeout=120_000)
    assert response.ok, f"{method} {path}: {response.text()}"
    return response.json()


def sync_dataset(page: Page) -> int:
    uri = "postgresql://{PGUSER}:{PGPASSWORD}@{PGHOST}:{PGPORT}/{PGDATABASE}".format_map(os.environ)
    connection = {"database_name": "linkage", "sqlalchemy_uri": uri}
    call(page, "POST", "database/test_connection/", connection)
    database = call(page, "POST", "database/", connection)["id"]
    assert "public" in call(page, "GET", f"database/{database}/schemas/")["result"]
    listed = call(page, "GET", f"database/{database}/tables/?q=(schema_name:public)")["result"]
    tables = {(table["value"], table["type"]) for table in listed}
    assert {("reports", "table"), ("registry", "table"), ("linked", "view")} <= tables, tables
    assert len(call(page, "GET", f"database/{database}/table_metadata/?name=reports&schema=public")["columns"]) == 15

    dataset = call(page, "POST", "dataset/", {"database": database, "schema": "public", "table_name": "linked"})["id"]
    call(page, "PUT", f"dataset/{dataset}/refresh")
    synced = call(page, "GET", f"dataset/{dataset}")["result"]["columns"]
    types = {column["column_name"]: column["type"] for column in synced}
    assert types == {"a_id": "BIGINT", "b_id": "BIGINT", "born": "DATE", "status": "TEXT", "weight": "DOUBLE PRECISION"}
    return dataset


def draw_chart(page: Page, dataset: int) -> Counts:
    """Opens a chart of the reports by year of birth and status, and returns the numbers that it shows."""
    period = {"subject": "born", "operator": "TEMPORAL_RANGE", "comparator": f"{SINCE} : {UNTIL}"}
    form = {
        "datasource": f"{dataset}__table",
        "viz_type": "echarts_timeseries_bar",
        "x_axis": "born",
        "time_grain_sqla": "P1Y",
        "metrics": ["count"],
        "groupby": ["status"],
        "adhoc_filters": [period | {"clause": "WHERE", "expressionType": "SIMPLE"}],
        "stack": "Stack",
    }
    chart = {
        "slice_name": "Reports by year of birth and link status",
        "viz_type": form["viz_type"],
        "datasource_id": dataset,
        "datasource_type": "table",
        "params": json.dumps(form),
    }
    number = call(page, "POST", "chart/", chart)["id"]
    with page.expect_response(lambda response: "/api/v1/chart/data" in response.url) as answer:
        page.goto(f"/explore/?slice_id={number}")
    assert answer.value.ok, answer.value.text()
    result = answer.value.json()["result"][0]
    assert all(function in result["query"] for function in ("DATE_TRUNC", "TO_DATE")), result["query"]
    page.wait_for_selector(".chart-container canvas")
    # The bars grow in an animation.
    page.wait_for_timeout(3000)
    return {
        (datetime.fromtimestamp(row["born"] / 1000, UTC).year, status): count
        for row in result["data"]
        for status, count in row.items()
        if status != "born" and count
    }


def count_directly() -> Counts:
    """Filters and groups here, so that a wrong date function on the server cannot agree with itself."""
    with closing(psycopg2.connect("")) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT born, status FROM linked")
        return Counter((born.year, status) for born, status in cursor if born and SINCE <= born < UNTIL)


def save_picture(page: Page, path: Path) -> None:
    Image.open(io.BytesIO(page.screenshot())).convert("RGB").quantize(128).save(path, optimize=True)
    assert path.stat().st_size < 100_000, "The picture is too large for the docs."


def main(home: Path, picture: Path) -> None:
    with running_superset(home) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=url, viewport={"width": 1400, "height": 960}, locale="en-US")
        # Superset's pages load a tracking pixel, and nothing here should leave the machine.
        page.route(lambda address: not address.startswith(url), lambda route: route.abort())
        page.set_default_timeout(120_000)
        page.request.post("/login/", form={"username": "admin", "password": PASSWORD})
        shown, expected = draw_chart(page, sync_dataset(page)), count_directly()
        assert len(expected) > 40
        assert shown == expected, f"The chart shows {shown}, and the view has {expected}."
        save_picture(page, picture)
    print(f"Superset {version('apache-superset')} charted {sum(expected.values())} reports: {picture}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
