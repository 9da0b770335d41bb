"""Where the server's SQL is not PostgreSQL's: what it adds from DataFusion, and what it refuses."""

import datetime

import psycopg
import pytest

LINKED = "PRL_LINK(reports, registry, model => 'ekr', {})"


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT to_char(seen, '%Y-%m'), to_char(seen, p) FROM v, (SELECT '%d' AS p)", ("2024-03", "02")),
        ("SELECT to_date('2024/03/02', '%Y/%m/%d') = seen FROM v", (True,)),
        ("SELECT * EXCLUDE (name, seen) REPLACE (id + 1 AS id) FROM v", (2,)),
        ("SELECT `id`, row_number() OVER () AS r FROM v QUALIFY r == 1", (1, 1)),
        ("SELECT [1, 2][2], {'a': 1}['a'], TRY_CAST(name AS INT), CAST(id AS STRING) FROM v", (2, 1, None, "1")),
        ("SELECT unnest(unnest([{a: 1, b: 2}]))", (1, 2)),
        ("SELECT max(value), count(*) FROM generate_series(1, 40000000)", (40_000_000, 40_000_000)),
        ("SELECT CASE WHEN id = 2 THEN 1 ELSE 'none' END FROM v", ("none",)),
        ("SELECT array_length(generate_series(1, 3))", (3,)),
        ('SELECT "count(*)" FROM (SELECT count(*) FROM v)', (1,)),
        ("SELECT CAST(1 AS TIMESTAMP)", (datetime.datetime(1970, 1, 1, 0, 0, 1),)),
        ("SELECT CAST(TIMESTAMP '1970-01-01 00:00:01' AS BIGINT)", (10**9,)),
        ("SELECT name FROM 'Visits 2024.csv'", ("Zebulon",)),
        ("SELECT value FROM information_schema.df_settings WHERE name = 'linkage.search'", ("auto",)),
    ],
)
def test_datafusions_own_spellings_work(client, sql, expected):
    assert client.execute(f'WITH v AS (SELECT * FROM "visits 2024") {sql}').fetchall() == [expected]


def test_datafusions_own_statements_work(client):
    assert ("linkage", "public", "links", "VIEW") in client.execute("SHOW TABLES").fetchall()
    assert [row[3] for row in client.execute("SHOW COLUMNS FROM links")] == ["a_id", "b_id", "weight"]
    assert [row[0] for row in client.execute("DESCRIBE 'Visits 2024.csv'")] == ["id", "name", "seen"]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM reports EXCEPT ALL SELECT id FROM registry",
        "SELECT id FROM reports INTERSECT ALL SELECT id FROM registry",
        "SELECT id FROM reports TABLESAMPLE SYSTEM (1)",
        "SELECT id FROM reports ORDER BY id FETCH FIRST 1 ROWS WITH TIES",
        "SELECT id FROM reports FOR UPDATE",
        "SELECT id FROM reports FULL JOIN registry USING (id)",
        "SELECT * FROM reports NATURAL RIGHT JOIN registry",
        "SELECT a.surname1 FROM (reports a RIGHT JOIN registry b USING (id)) ORDER BY id",
        "SELECT count(b.*) FROM reports a LEFT JOIN registry b ON false",
        "DECLARE c BINARY CURSOR WITH HOLD FOR SELECT 1",
        'SELECT surname1 FROM reports ORDER BY surname1 COLLATE "es_ES"',
        "SELECT to_char(1234.5, '9,999.00')",
        "SELECT to_char(now(), 'RM')",
        "SELECT to_date('24', 'CC')",
        "SELECT '03/02/2024'::date",
        "SET datestyle = 'German'; SELECT current_date",
        "SET intervalstyle = 'iso_8601'; SELECT INTERVAL '1 day'",
        "SET standard_conforming_strings = off",
    ],
)
def test_what_the_server_cannot_do_as_postgresql_does_is_an_error(client, sql):
    with pytest.raises(psycopg.Error):
        client.execute(sql)


def test_a_comparison_is_not_taken_for_postgresqls_function_by_that_name(client):
    dated = "(SELECT id, surname1, make_date(birth_year, birth_month, 1) AS born FROM {})"
    inputs = f"{dated.format('reports')}, {dated.format('registry')}"
    sql = (
        f"SELECT details FROM PRL_LINK({inputs}, compare => [date(born), name(surname1)], details => true, top_k => 1)"
    )
    details = next(details for (details,) in client.execute(sql) if details)
    assert [part["field"] for part in details] == ["born", "surname1"]


def test_only_if_is_postgresqls_sql(client):
    def count(condition):
        return client.execute(f"SELECT count(b_id) FROM {LINKED.format('only_if => ' + condition)}").fetchone()[0]

    by_pattern = count("to_char(make_date(a_birth_year, 1, 1), 'YY') < '50' AND 2 ^ 3 = 8")
    assert 0 < by_pattern == count("a_birth_year - a_birth_year / 100 * 100 < 50") < count("true")


def test_the_details_of_a_linkage_are_rows_of_a_lateral_join(client):
    sql = f"""SELECT count(*), max(abs(total - weight)) FROM (
        SELECT a_id, l.weight, sum(d.weight) AS total FROM {LINKED.format("details => true")} l, unnest(l.details) d
        GROUP BY 1, 2)"""
    count, error = client.execute(sql).fetchone()
    assert count == client.execute("SELECT count(b_id) FROM links").fetchone()[0]
    assert error < 1e-6


def test_joins_on_similarity_and_plain_subqueries_keep_their_plans(client):
    def plan(sql):
        return client.execute(f"EXPLAIN {sql}").fetchall()[1][1]

    assert "NestedLoop" not in plan(
        "SELECT 1 FROM reports a JOIN registry b ON levenshtein(a.surname1, b.surname1) <= 1"
    )
    assert "HashJoinExec" in plan("SELECT id FROM reports a WHERE EXISTS (SELECT 1 FROM registry b WHERE b.id = a.id)")
    assert "row_by_row" in plan("SELECT EXISTS (SELECT 1 FROM registry b WHERE b.id = a.id) FROM reports a")
