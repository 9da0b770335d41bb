"""Start-up options, reports of settings, COPY, and what one connection can do to another."""

import datetime
import decimal
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from servers import one, serving

NOON = "SELECT (TIMESTAMPTZ '2024-07-01 12:00Z')::text"
ENDLESS = "SELECT max(a.surname1 || b.surname1 || c.surname1) AS secret FROM registry a, registry b, registry c"
ODD = """(SELECT * FROM (VALUES (1, 'a,b', true), (2, '', false), (3, NULL, NULL), (4, E'"q"\\t\\\\\\n', true))
    AS t(id, note, ok) ORDER BY id)"""


@pytest.mark.parametrize(
    "options", ["-c timezone=Asia/Tokyo", "-cTimeZone=Asia/Tokyo", "--timezone=Asia/Tokyo -c statement_timeout=1min"]
)
def test_start_up_options_are_the_connections_defaults(server, client, options):
    with server.connect(options=options) as other:
        assert other.info.parameter_status("TimeZone") == "Asia/Tokyo"
        assert one(other, NOON) == "2024-07-01 21:00:00+09"
        other.execute("SET timezone = 'UTC'")
        other.execute("DISCARD ALL")
        assert one(other, "SHOW timezone") == "Asia/Tokyo"
        assert one(client, NOON) == "2024-07-01 12:00:00+00"


def test_start_up_takes_the_environment_and_escaped_spaces(server, monkeypatch):
    monkeypatch.setenv("PGTZ", "America/New_York")
    with server.connect(options=r"-c application_name=monthly\ report -c linkage.search=exhaustive") as client:
        assert one(client, NOON) == "2024-07-01 08:00:00-04"
        assert one(client, "SHOW application_name") == "monthly report"
        assert one(client, "SHOW linkage.search") == "exhaustive"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("timezone", "Nowhere"),
        ("statement_timeout", "soon"),
        ("datafusion.runtime.memory_limit", "1K"),
    ],
)
def test_a_bad_start_up_option_is_refused(server, name, value):
    with pytest.raises(psycopg.OperationalError, match=f"(?i){name}|{value}"):
        server.connect(options=f"-c {name}={value}")


def test_the_client_is_told_of_changed_settings(client):
    for sql, zone in [
        ("SET timezone = 'Europe/Berlin'", "Europe/Berlin"),
        ("BEGIN; SET LOCAL timezone = 'Asia/Tokyo'", "Asia/Tokyo"),
        ("COMMIT", "Europe/Berlin"),
        ("SELECT set_config('timezone', 'Asia/Tokyo', false)", "Asia/Tokyo"),
        ("RESET ALL", "UTC"),
    ]:
        client.execute(sql)
        assert client.info.parameter_status("TimeZone") == zone, sql
    client.execute("SET application_name = 'report'", prepare=True)
    assert client.info.parameter_status("application_name") == "report"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", '1\ta,b\tt\n2\t\tf\n3\t\\N\t\\N\n4\t"q"\\t\\\\\\n\tt\n'),
        ("(DELIMITER ',', NULL '-')", '1,a\\,b,t\n2,,f\n3,-,-\n4,"q"\\t\\\\\\n,t\n'),
        ("(FORMAT csv)", '1,"a,b",t\n2,"",f\n3,,\n4,"""q""\t\\\n",t\n'),
        ("WITH CSV HEADER", 'id,note,ok\n1,"a,b",t\n2,"",f\n3,,\n4,"""q""\t\\\n",t\n'),
        (
            "(FORMAT csv, HEADER true, DELIMITER ';', NULL 'NA')",
            'id;note;ok\n1;a,b;t\n2;;f\n3;NA;NA\n4;"""q""\t\\\n";t\n',
        ),
        ("(FORMAT csv, FORCE_QUOTE (id))", '"1","a,b",t\n"2","",f\n"3",,\n"4","""q""\t\\\n",t\n'),
        (
            "(FORMAT csv, QUOTE '|', FORCE_QUOTE (id, note, ok))",
            '|1|,|a,b|,|t|\n|2|,||,|f|\n|3|,,\n|4|,|"q"\t\\\n|,|t|\n',
        ),
    ],
)
def test_copy_writes_text_and_csv(client, options, expected):
    cursor = client.cursor()
    with cursor.copy(f"COPY {ODD} TO STDOUT {options}") as copy:
        assert b"".join(copy).decode() == expected
    assert cursor.rowcount == 4


def test_copy_writes_binary(client):
    links = client.execute("SELECT * FROM links ORDER BY a_id").fetchall()
    with client.cursor().copy("COPY (SELECT * FROM links ORDER BY a_id) TO STDOUT (FORMAT binary)") as copy:
        copy.set_types(["int8", "int8", "float8"])
        assert list(copy.rows()) == links
    with client.cursor().copy('COPY (SELECT *, 1.25::numeric(5, 2) FROM "visits 2024") TO STDOUT BINARY') as copy:
        copy.set_types(["int8", "text", "date", "numeric"])
        assert list(copy.rows()) == [(1, "Zebulon", datetime.date(2024, 3, 2), decimal.Decimal("1.25"))]


@pytest.mark.parametrize(
    "sql",
    [
        "COPY reports TO '{home}/new.csv'",
        "COPY (SELECT 1) TO PROGRAM 'touch {home}/new.csv'",
        "COPY reports FROM '{home}/outside.csv'",
        "COPY reports FROM PROGRAM 'touch {home}/new.csv'",
        "COPY reports FROM STDIN",
        "COPY (SELECT * FROM '{home}/outside.csv') TO STDOUT",
        "COPY (SELECT 1 AS x INTO v) TO STDOUT",
        "COPY (SELECT 1) TO STDOUT (FORMAT parquet)",
        'COPY (SELECT name::int FROM "visits 2024") TO STDOUT',
    ],
)
def test_copy_only_reads_the_folder(server, client, sql):
    home = server.folder.parent
    with pytest.raises(psycopg.DatabaseError) as caught, client.cursor().copy(sql.format(home=home)) as copy:
        list(copy)
    assert caught.value.sqlstate, "The server refuses it, and not the driver."
    assert "Zebulon" not in str(caught.value)
    assert not (home / "new.csv").exists()
    assert one(client, "SELECT count(*) FROM reports") == 1000


@pytest.fixture
def busy(server, client):
    """Another connection, and its query while it runs."""
    with server.connect() as other, ThreadPoolExecutor(1) as pool:
        # The timeout ends the query if the test cannot.
        other.execute("SET statement_timeout = '30s'")
        process = one(other, "SELECT pg_backend_pid()")
        assert process == other.info.backend_pid != client.info.backend_pid
        query = pool.submit(other.execute, ENDLESS)
        while one(client, "SELECT state FROM pg_stat_activity WHERE pid = %s", process) != "active":
            assert not query.done(), query.exception()
            time.sleep(0.05)
        yield other, query
        if not query.done():
            other.cancel()


def test_one_connection_cancels_anothers_query(client, busy):
    other, query = busy
    assert one(client, "SELECT pg_cancel_backend(%s)", other.info.backend_pid) is True
    assert isinstance(query.exception(timeout=10), psycopg.errors.QueryCanceled)
    assert one(other, "SELECT 1") == 1


def test_one_connection_ends_another(client, busy):
    other, query = busy
    sql = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid = '{other.info.backend_pid}'"
    assert client.execute(sql).fetchall() == [(True,)]
    assert isinstance(query.exception(timeout=10), psycopg.OperationalError)
    with pytest.raises(psycopg.OperationalError):
        other.execute("SELECT 1")
    assert one(client, "SELECT pg_terminate_backend(0)") is False


def test_planning_stops_no_connection(server, client):
    with server.connect() as other:
        sql = f"SELECT pg_terminate_backend({other.info.backend_pid})"
        client.execute(f"EXPLAIN {sql}")
        assert client.execute(f"{sql} FROM reports WHERE id < 0").fetchall() == []
        assert one(other, "SELECT 1") == 1


def test_no_connection_sees_anothers_query(client, busy):
    other, _ = busy
    row = client.execute("SELECT query, * FROM pg_stat_activity WHERE pid = %s", [other.info.backend_pid]).fetchone()
    assert row[0] is None
    assert "secret" not in str(row)


@pytest.mark.parametrize(
    "value",
    [
        "(SELECT v.name::int + r.id FROM reports r WHERE r.id >= v.id ORDER BY r.id LIMIT 1)",
        "EXISTS (SELECT 1 FROM reports r WHERE r.id > v.name::int)",
        "ARRAY(SELECT to_date(v.name, 'YYYY') FROM reports r WHERE r.id = v.id)",
        "(SELECT count(*) FROM generate_series(1, v.name::int))",
        "(SELECT r.id FROM reports r WHERE r.surname1 ~ (v.name || '(') LIMIT 1)",
        "name::regclass",
        "name::interval",
        "name::int[]",
        "current_setting(name)",
        "now() AT TIME ZONE name",
        "date_trunc(name, seen)",
    ],
)
def test_errors_of_subqueries_and_postgresqls_functions_hold_no_values(client, value):
    sql = f'SELECT {value} FROM "visits 2024" v WHERE id = %s'
    # Without the row there is no error, so the error below comes from its value.
    assert client.execute(sql, [0]).fetchall() == []
    with pytest.raises(psycopg.DatabaseError) as caught:
        client.execute(sql, [1])
    assert b"zebulon" not in caught.value.pgresult.error_message.lower()


@pytest.mark.parametrize("marker", ["%t", "%b"])
def test_numbers_keep_their_value_and_kind_as_parameters(client, marker):
    def value_of(template, value):
        return client.execute(f"SELECT {template.format(marker)}", [value]).fetchone()[0]

    for number in map(decimal.Decimal, ["0.001", "0.00", "-12345678901234567890.5", "1E+3"]):
        assert value_of("{}", number) == number
    assert value_of("{}", [decimal.Decimal("1.25"), decimal.Decimal("30")]) == [1.25, 30]
    assert (value_of("round({})", 2.5), value_of("round({})", decimal.Decimal("2.5"))) == (2, 3)
    assert value_of("1-{}", -1) == 2


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_numerics_keep_all_their_digits(client, placeholder):
    digits = "12345678901234567890123456789012345678"
    texts = ["0", "0.00", "10000", "0.0001", "-0.00001", "9" * 38]
    texts += [f"{sign}{digits[:at]}.{digits[at:]}" for at in range(0, 38, 3) for sign in ("", "-")]
    for number in map(decimal.Decimal, texts):
        sql = f"SELECT {placeholder}, {placeholder}::text, ARRAY[{placeholder}, NULL]"
        found, text, items = client.execute(sql, [number] * 3, binary=True).fetchone()
        assert (found.as_tuple(), text, items) == (number.as_tuple(), f"{number:f}", [number, None])


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_a_uuid_parameter_is_its_text(client, placeholder):
    key = uuid.UUID("a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11")
    assert client.execute(f"SELECT {placeholder} = '{key}', '{key}' = ANY({placeholder})", [key, [key]]).fetchone() == (
        True,
        True,
    )


def test_only_the_start_up_script_may_use_a_secret(program, sample, tmp_path, monkeypatch):
    monkeypatch.setenv("LINKAGE_SECRET_STUDY", "a secret of the tests, 32 bytes.")
    encoded = "SELECT * FROM PRL_ENCODE(residents, secret => 'study')"
    (tmp_path / "init.sql").write_text(f"CREATE VIEW encoded AS {encoded}")
    with serving(program, sample, "-f", tmp_path / "init.sql") as server, server.connect() as client:
        assert one(client, "SELECT count(DISTINCT filter) FROM encoded") > 4900
        for sql in (encoded, "SELECT hmac('study', 'Abel')", "SELECT 1 WHERE clk('{}', 'study', 'Abel') > ''"):
            with pytest.raises(psycopg.Error, match="clients may not use it"):
                client.execute(sql)


def test_a_notice_carries_its_code(client):
    notices = []
    client.add_notice_handler(lambda notice: notices.append((notice.severity, notice.message_detail)))
    twice = "(SELECT 1 AS id, 'a' AS x UNION ALL SELECT 1, 'b')"
    client.execute(f"SELECT * FROM NGRAM_MATCH({twice}, (SELECT 'a' AS x), on => x)")
    assert notices == [("WARNING", "code: bad_keys")]
