"""The server answers the statements in postgresql/*.sql as PostgreSQL did.

A blank line ends a test, and each test has a connection of its own. A statement ends with the line that ends in `;`.
PostgreSQL's answer follows it: `--:` has the names of the columns, `-->` a row, and `--!` an error, whose words are not
compared. A cell that could be misread is quoted. A statement without an answer succeeds and returns no rows.

Where servers must differ, a line before the statement says what to check: `-- check: names` of the columns only, or
that it `-- check: runs`.

To record the answers anew, run `python test_postgresql.py DSN [FILE...]`. It replaces the tables below in that
database, which must hold no others. The database and its owner, who is no superuser, are both named `linkage`. Its
locale is C, its encoding UTF8 and its time zone UTC.
"""

import json
import math
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from psycopg.pq import ExecStatus
from servers import serving

FILES = sorted(Path(__file__).with_name("postgresql").glob("*.sql"))
TYPES = {
    "bigint": pa.int64(),
    "integer": pa.int32(),
    "text": pa.string(),
    "boolean": pa.bool_(),
    "double precision": pa.float64(),
    "numeric(10,2)": pa.decimal128(10, 2),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "timestamptz": pa.timestamp("us", "UTC"),
    "text[]": pa.list_(pa.string()),
}
TABLES = {
    "people": [
        ("id", "bigint", [1, 2, 3, 4, 5]),
        ("name", "text", ["Alpha", "beta", "Gämma 100%", "O'Delta", None]),
        ("age", "integer", [34, 71, 8, 34, None]),
        ("active", "boolean", [True, False, True, None, False]),
        ("score", "double precision", [1.5, -2.25, 10.0, 2.5, None]),
        ("fee", "numeric(10,2)", ["10.50", "0.05", "1234.00", "-2.50", None]),
        ("born", "date", ["1990-01-31", "1952-02-29", "2016-01-03", "1989-12-31", None]),
        ("tags", "text[]", [["a", "b"], ["b c", None], [], ["a"], None]),
    ],
    "visits": [
        ("id", "bigint", [10, 11, 12, 13, 14, 15]),
        ("person_id", "bigint", [1, 1, 2, 3, None, 1]),
        ("kind", "text", ["check", "scan", "check", "check", "call", None]),
        ("minutes", "integer", [15, 40, 7, None, 3, 15]),
        ("cost", "numeric(10,2)", ["20.00", "310.25", "19.99", "0.00", None, "45.10"]),
        (
            "seen",
            "timestamp",
            [
                "2023-12-31 23:59:59",
                "2024-01-07 08:17:43.25",
                "2024-02-29 12:00:00",
                "2024-03-31 02:30:00",
                "2024-10-27 02:30:00.000123",
                None,
            ],
        ),
        (
            "logged",
            "timestamptz",
            [
                "2023-12-31 23:30:00Z",
                "2024-01-07 08:20:00.5Z",
                "2024-03-30 23:30:00Z",
                "2024-03-31 01:30:00Z",
                "2024-10-27 00:30:00Z",
                None,
            ],
        ),
    ],
    "lab results": [("visit_id", "bigint", [10, 11, 11]), ("Value", "double precision", [0.1, None, 250.0])],
}
VIEW = """CREATE VIEW visit_log AS
    SELECT v.id, p.name, v.kind, v.cost, v.seen FROM visits v JOIN people p ON p.id = v.person_id"""
NUMBER_OIDS = {20, 21, 23, 700, 701, 1700}
NAMES, ROW, ERROR = "--: ", "--> ", "--! "


@dataclass
class Statement:
    line: int
    lines: list[str] = field(default_factory=list)
    answer: list[str] = field(default_factory=list)

    @property
    def sql(self):
        return "\n".join(line for line in self.lines if not line.startswith("--"))


class Number(str):
    """The text of a cell whose type is a number."""


def read(path):
    """The file's tests, each a list of statements."""
    tests = [[]]
    for number, line in enumerate(path.read_text().splitlines(), 1):
        test = tests[-1]
        if not line:
            tests.append([])
        elif line.startswith((NAMES, ROW, ERROR)):
            test[-1].answer.append(line)
        elif test and not test[-1].sql.endswith(";"):
            test[-1].lines.append(line)
        else:
            test.append(Statement(number, [line]))
    return tests


def cell(value, oid=None):
    if value is None:
        return "NULL"
    text = value.decode()
    if text in ("", "NULL") or text != text.strip() or "|" in text or text[0] == '"' or not text.isprintable():
        return json.dumps(text, ensure_ascii=False).replace("|", "\\u007c")
    return Number(text) if oid in NUMBER_OIDS else text


def ask(connection, statement):
    """The answer as pairs of a marker and cells. libpq is used directly, because it leaves the text as it came."""
    answer, wire = [], connection.pgconn
    wire.send_query(statement.sql.encode())
    while wire.flush():
        pass
    while result := wire.get_result():
        columns = range(result.nfields)
        if result.status == ExecStatus.TUPLES_OK:
            answer.append((NAMES, [cell(result.fname(column)) for column in columns]))
            for row in range(result.ntuples):
                answer.append((ROW, [cell(result.get_value(row, column), result.ftype(column)) for column in columns]))
        elif result.status == ExecStatus.COPY_OUT:
            data = b""
            while (part := wire.get_copy_data(0))[0] >= 0:
                data += part[1]
            lines = [data.hex().encode()] if result.binary_tuples else data.splitlines()
            answer += [(ROW, [cell(line)]) for line in lines]
        elif result.status == ExecStatus.FATAL_ERROR:
            answer.append((ERROR, [result.error_message.decode().splitlines()[0].removeprefix("ERROR:").strip()]))
    if "-- check: runs" in statement.lines:
        return [line for line in answer if line[0] == ERROR]
    if "-- check: names" in statement.lines:
        return [line for line in answer if line[0] != ROW]
    return answer


def written(answer):
    return [marker + " | ".join(cells) for marker, cells in answer]


def same_cell(expected, actual):
    # The server's literals and quotients have other types and scales than PostgreSQL's, so 2.50 may come as 2.5.
    if isinstance(actual, Number) and all(re.fullmatch(r"-?[\d.]+(e[-+]?\d+)?", text) for text in (expected, actual)):
        if not (expected + actual).replace("-", "").isdigit():
            return math.isclose(float(expected), float(actual), rel_tol=1e-12, abs_tol=1e-6)
    return expected == actual


def same_line(expected, actual):
    marker, cells = actual
    wanted = expected.removeprefix(marker).split(" | ")
    same_cells = len(wanted) == len(cells) and all(map(same_cell, wanted, cells))
    return expected.startswith(marker) and (marker == ERROR or same_cells)


def arrow_table(columns):
    return pa.table({name: pa.array(values).cast(TYPES[kind]) for name, kind, values in columns})


@pytest.fixture(scope="module")
def server(program, tmp_path_factory):
    data = tmp_path_factory.mktemp("tables")
    for name, columns in TABLES.items():
        pq.write_table(arrow_table(columns), data / f"{name}.parquet")
    views = tmp_path_factory.mktemp("views") / "init.sql"
    views.write_text(VIEW)
    with serving(program, data, "-f", views) as server:
        yield server


@pytest.mark.parametrize(
    "test",
    [pytest.param(test, id=f"{path.name}:{test[0].line}") for path in FILES for test in read(path) if test[0].sql],
)
def test_the_answer_is_postgresqls(server, test):
    with server.connect(dbname="linkage") as connection:
        for statement in test:
            expected, actual = statement.answer, ask(connection, statement)
            if len(expected) != len(actual) or not all(map(same_line, expected, actual)):
                report = [f"line {statement.line}:", statement.sql, "expected:", *expected, "actual:", *written(actual)]
                pytest.fail("\n".join(report), pytrace=False)


def record(dsn, paths):
    with psycopg.connect(dsn) as connection:
        for name, columns in TABLES.items():
            definitions = ", ".join(f'"{column}" {kind}' for column, kind, _ in columns)
            connection.execute(f'DROP TABLE IF EXISTS "{name}" CASCADE; CREATE TABLE "{name}" ({definitions})')
            with connection.cursor().copy(f'COPY "{name}" FROM STDIN') as copy:
                for row in zip(*(values for _, _, values in columns), strict=True):
                    copy.write_row(row)
        connection.execute(VIEW)
    for path in paths:
        blocks = []
        for test in read(path):
            lines = []
            with psycopg.connect(dsn, autocommit=True) as connection:
                for statement in test:
                    lines += statement.lines + written(ask(connection, statement))
            blocks.append("\n".join(lines) + "\n")
        path.write_text("\n".join(blocks))


if __name__ == "__main__":
    record(sys.argv[1], [Path(name) for name in sys.argv[2:]] or FILES)
