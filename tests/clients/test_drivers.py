"""What real drivers learn from the server, and what they read through it."""

import asyncio
import datetime
import decimal
import io
import os
import subprocess
from contextlib import closing
from pathlib import Path

import asyncpg
import pandas as pd
import pyodbc
import pytest
import sqlalchemy
from servers import PASSWORD, one

DAY = datetime.date(2024, 3, 2)
MOMENT = datetime.datetime(2024, 3, 2, 10, 30, 1, 500000)


@pytest.fixture
def psql(server):
    def run(command):
        login = ["psql", "-X", "-h", "127.0.0.1", "-p", str(server.port), "-U", "linkage", "-At", "-c", command]
        return subprocess.check_output(login, env=os.environ | {"PGPASSWORD": PASSWORD}, text=True)

    return run


def test_psql_lists_tables_and_columns(server, psql):
    assert {"reports", "registry", "visits 2024"} <= {line.split("|")[1] for line in psql(r"\dt").splitlines()}
    assert "public|links|view" in psql(r"\d")
    assert "birth_year|integer" in psql(r"\d reports")
    assert "weight|double precision" in psql(r"\d links")
    assert "broken.parquet" in server.log


@pytest.mark.parametrize(
    ("command", "start"),
    [
        (r"\d+ reports", "surname1|text||||extended|"),
        (r'\d+ "visits 2024"', "seen|date||||plain|"),
        (r"\d+ links", "weight|double precision||||plain|"),
        (r"\dt+ public.rep*", "public|reports|table|linkage|permanent|"),
        (r"\dv", "public|links|view|linkage"),
        (r"\l", "linkage|linkage|UTF8|"),
        (r"\dn", "public|"),
        (r"\du", "linkage|"),
        (r"\dp reports", "public|reports|table|"),
        (r"\dT int8", "pg_catalog|bigint|"),
        (r"\df pg_catalog.lower", "pg_catalog|lower|"),
    ],
)
def test_psql_describes(psql, command, start):
    lines = psql(command).splitlines()
    assert any(line.startswith(start) for line in lines), lines


def test_psql_copies_to_a_file_of_its_own(psql, tmp_path):
    psql(rf"\copy (SELECT * FROM links) TO '{tmp_path}/links.csv' CSV HEADER")
    links = pd.read_csv(tmp_path / "links.csv")
    assert (list(links), len(links)) == (["a_id", "b_id", "weight"], 1000)


def test_sqlalchemy_and_pandas(server):
    engine = sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: server.connect(autocommit=False))
    inspector = sqlalchemy.inspect(engine)
    assert {"reports", "registry"} <= set(inspector.get_table_names())
    assert inspector.get_view_names() == ["links"]
    assert "public" in inspector.get_schema_names()
    assert inspector.has_table("reports")
    assert not inspector.has_table("absent")
    columns = [(column["name"], str(column["type"])) for column in inspector.get_columns("links")]
    assert columns == [("a_id", "BIGINT"), ("b_id", "BIGINT"), ("weight", "DOUBLE PRECISION")]
    assert inspector.get_pk_constraint("reports")["constrained_columns"] == []
    assert inspector.get_foreign_keys("reports") == inspector.get_indexes("reports") == []
    assert inspector.get_unique_constraints("reports") == inspector.get_check_constraints("reports") == []
    assert inspector.get_table_comment("reports") == {"text": None}
    assert inspector.get_materialized_view_names() == inspector.get_sequence_names() == []
    assert "weight" in inspector.get_view_definition("links")
    assert len(pd.read_sql("SELECT * FROM links", engine)) == 1000
    assert pd.read_sql_table("visits 2024", engine)["name"].tolist() == ["Zebulon"]
    engine.dispose()


def test_jdbc(server, client):
    driver = os.environ.get("POSTGRESQL_JDBC", "/usr/share/java/postgresql.jar")
    url = f"jdbc:postgresql://127.0.0.1:{server.port}/linkage"
    # The driver makes Java's time zone the connection's.
    java = ["java", "-Duser.timezone=Europe/Berlin", "-cp", driver]
    output = subprocess.check_output([*java, Path(__file__).with_name("Metadata.java"), url, PASSWORD], text=True)
    schemas, catalogs, types, privileges, *lines = output.splitlines()
    links = one(client, "SELECT count(*) FROM links JOIN reports ON a_id = id WHERE gender = 'm' AND weight >= 30")
    assert links > 50
    assert "public" in schemas.split()
    assert "linkage" in catalogs.split()
    assert {"int8", "text", "float8", "timestamptz", "_int4"} <= set(types.split())
    assert "linkage SELECT" in privileges
    assert lines == [
        "tables: registry reports residents",
        "views: links",
        "columns: a_id int8 b_id int8 weight float8",
        "keys:",
        "references:",
        "indexes:",
        "functions: pg_catalog initcap",
        "procedures:",
        "domains:",
        "keywords: true",
        "result: id int8 19 name text 2147483647 seen date 13 id numeric 10",
        *["moments: 2024-03-02 10:30:01.5 2024-03-02T09:30:01.500Z true"] * 7,
        *["arrays: [1, 3] [a b, null]"] * 7,
        "described: float8",
        *[f"links: {links}"] * 7,
    ]


@pytest.fixture(params=["", "UseDeclareFetch=1;Fetch=300"], ids=["at once", "by cursor"])
def odbc(server, request):
    login = f"Server=127.0.0.1;Port={server.port};Database=linkage;Uid=linkage;Pwd={PASSWORD}"
    with closing(pyodbc.connect(f"Driver={{PostgreSQL Unicode}};{login};{request.param}")) as connection:
        yield connection.cursor()


def test_odbc_lists_tables_and_columns(odbc):
    assert odbc.connection.getinfo(pyodbc.SQL_DBMS_NAME) == "PostgreSQL"
    tables = {(row.table_schem, row.table_name, row.table_type) for row in odbc.tables()}
    assert {("public", "reports", "TABLE"), ("public", "visits 2024", "TABLE"), ("public", "links", "VIEW")} <= tables
    assert [row.table_name for row in odbc.tables(schema="public", tableType="VIEW")] == ["links"]
    columns = [(row.column_name, row.type_name) for row in odbc.columns("links", schema="public")]
    assert columns == [("a_id", "int8"), ("b_id", "int8"), ("weight", "float8")]
    assert [row.type_name for row in odbc.columns("visits 2024")] == ["int8", "text", "date"]
    assert odbc.primaryKeys("reports", schema="public").fetchall() == []
    assert odbc.foreignKeys(table="reports", schema="public").fetchall() == []
    assert odbc.foreignKeys(foreignTable="reports", foreignSchema="public").fetchall() == []
    assert [row for row in odbc.statistics("reports", schema="public") if row.index_name] == []
    assert odbc.procedures(schema="public").fetchall() == []
    assert {"int8", "text", "date"} <= {row.type_name for row in odbc.getTypeInfo()}


def test_odbc_reads_a_linkage_and_binds_parameters(odbc, client):
    sql = "SELECT a_id, b_id FROM links WHERE weight >= {} OR b_id IS NULL ORDER BY a_id"
    expected = client.execute(sql.format(30.5)).fetchall()
    assert len(expected) > 300
    assert [tuple(row) for row in odbc.execute(sql.format("?"), 30.5)] == expected

    # The driver keeps the transaction usable by a savepoint around each statement.
    with pytest.raises(pyodbc.Error):
        odbc.execute("SELECT absent FROM links")
    sql = """SELECT * FROM "visits 2024"
        WHERE id = ? AND name LIKE ? AND seen = ? AND seen::timestamp < ? AND id::numeric < ? LIMIT ?"""
    assert tuple(odbc.execute(sql, 1, "Z%", DAY, MOMENT, decimal.Decimal("1.5"), 5).fetchone()) == (1, "Zebulon", DAY)
    sql = """SELECT {fn UCASE(name)}, {fn YEAR(seen)} FROM "visits 2024" WHERE seen = {d '2024-03-02'}"""
    assert tuple(odbc.execute(sql).fetchone()) == ("ZEBULON", 2024)
    odbc.commit()


@pytest.fixture
def with_asyncpg(server):
    """Runs a coroutine function on a pool of one connection."""

    def run(work, **options):
        async def main():
            login = {"host": "127.0.0.1", "port": server.port, "user": "linkage", "password": PASSWORD}
            async with asyncpg.create_pool(**login, min_size=1, max_size=1, **options) as pool:
                return await work(pool)

        return asyncio.run(main())

    return run


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("smallint", -7),
        ("integer", 2**30),
        ("bigint", 2**40),
        ("real", 1.5),
        ("double precision", float("-inf")),
        ("numeric(10,2)", decimal.Decimal("-1.25")),
        ("numeric", decimal.Decimal("0.05")),
        ("numeric", decimal.Decimal("0.00")),
        ("numeric[]", [decimal.Decimal("1.25"), decimal.Decimal("30")]),
        ("boolean", True),
        ("text", "it's ä"),
        ("varchar", None),
        ("bytea", b"\0x"),
        ("date", DAY),
        ("time", MOMENT.time()),
        ("timestamp", MOMENT),
        ("timestamptz", MOMENT.replace(tzinfo=datetime.UTC)),
        ("interval", datetime.timedelta(days=2, seconds=3)),
        ("oid", 1259),
        # For these, asyncpg first looks the type up with a recursive query over the catalog.
        ("integer[]", [1, None, 3]),
        ("bigint[]", []),
        ("float8[]", [0.1]),
        ("date[]", [DAY]),
        ("text[]", ["a b", None]),
    ],
)
def test_asyncpg_gets_a_typed_parameter_back(with_asyncpg, kind, value):
    assert with_asyncpg(lambda pool: pool.fetchval(f"SELECT $1::{kind}", value)) == value


@pytest.mark.parametrize(
    ("sql", "values", "expected"),
    [
        ("SELECT $1", ["a"], ["a"]),
        ("SELECT id FROM reports WHERE id = $1", [7], [7]),
        ("SELECT id + $1 FROM reports WHERE id BETWEEN $2 AND $3 ORDER BY id", [10, 1, 2], [11, 12]),
        ("SELECT id FROM reports WHERE id IN ($1, $2) ORDER BY id", [2, 1], [1, 2]),
        ("SELECT id FROM reports WHERE id = ANY($1) ORDER BY id", [[3, 1]], [1, 3]),
        ("SELECT id FROM reports WHERE id <> ALL($1) ORDER BY id LIMIT 2", [[1, 3]], [2, 4]),
        ("SELECT id FROM reports ORDER BY id LIMIT $1 OFFSET $2", [2, 5], [6, 7]),
        ("SELECT a_id FROM links WHERE a_id = ANY($1) ORDER BY a_id LIMIT $2", [[4, 5, 6], 2], [4, 5]),
        ('SELECT id FROM "visits 2024" WHERE name = ANY($1) AND name ILIKE $2', [["Zebulon"], "z%"], [1]),
        ('SELECT id FROM "visits 2024" WHERE seen >= $1 AND lower(name) = lower($2)', [DAY, "ZEBULON"], [1]),
        ('SELECT name || $1 FROM "visits 2024" WHERE $2::bool', ["!", True], ["Zebulon!"]),
        ("SELECT * FROM unnest($1::int[])", [[2, 1]], [2, 1]),
        ("SELECT coalesce(nullif(id, 1), $1) FROM reports WHERE id < 3 ORDER BY id", [9], [9, 2]),
        ("SELECT CASE id WHEN $1 THEN $2 ELSE id END AS n FROM reports WHERE id < 3 ORDER BY id", [1, 9], [9, 2]),
        ("SELECT round(2.25, $1) + (ARRAY[10, 20])[$2]", [1, 2], [22.3]),
        ("SELECT relname FROM pg_class WHERE relname = $1 AND relnamespace = $2", ["links", 2200], ["links"]),
    ],
)
def test_asyncpg_is_told_the_types_of_parameters(with_asyncpg, sql, values, expected):
    assert [row[0] for row in with_asyncpg(lambda pool: pool.fetch(sql, *values))] == expected


def test_asyncpg_prepares_and_reads_by_cursor(with_asyncpg):
    async def work(pool):
        async with pool.acquire() as connection, connection.transaction(isolation="repeatable_read", readonly=True):
            query = await connection.prepare("SELECT a_id, weight FROM links WHERE a_id > $1 ORDER BY a_id")
            assert [kind.name for kind in query.get_parameters()] == ["int8"]
            columns = [(column.name, column.type.name) for column in query.get_attributes()]
            assert columns == [("a_id", "int8"), ("weight", "float8")]
            assert [await query.fetchval(0), await query.fetchval(500)] == [1, 501]
            assert [row["a_id"] async for row in query.cursor(700, prefetch=64)] == list(range(701, 1001))
            async with connection.transaction():
                cursor = await query.cursor(0)
                assert len(await cursor.fetch(10)) == 10
                assert [row["a_id"] for row in await cursor.fetch(2)] == [11, 12]

    with_asyncpg(work)


def test_asyncpg_copies(with_asyncpg):
    output = io.BytesIO()

    async def work(pool):
        sql = "SELECT a_id FROM links WHERE a_id < $1 ORDER BY a_id"
        assert await pool.copy_from_query(sql, 3, output=output, format="csv", header=True) == "COPY 2"
        assert await pool.copy_from_table("visits 2024", columns=["name", "seen"], output=output) == "COPY 1"

    with_asyncpg(work)
    assert output.getvalue() == b"a_id\n1\n2\nZebulon\t2024-03-02\n"


def test_asyncpgs_pool_resets_to_the_settings_of_the_start(with_asyncpg):
    async def work(pool):
        async with pool.acquire() as connection:
            await connection.execute("SET timezone = 'Europe/Berlin'")
            assert connection.get_settings().TimeZone == "Europe/Berlin"
            process = connection.get_server_pid()
        sql = "SELECT pg_backend_pid(), current_setting('timezone'), current_setting('application_name')"
        assert tuple(await pool.fetchrow(sql)) == (process, "Asia/Tokyo", "report")

    with_asyncpg(work, server_settings={"timezone": "Asia/Tokyo", "application_name": "report"})
