import datetime
import decimal
import os
import re
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait

import psycopg
import pytest
from servers import LINK, one, serving

MANY = "(SELECT 'name ' || value AS x FROM range({}))"
ENDLESS = f"SELECT * FROM NGRAM_MATCH({MANY.format(10**10)}, {MANY.format(50000)}, on => x, threshold => 0.3)"
PAIRS = f"SELECT count(*) FROM {MANY.format(10**6)} a, {MANY.format(10**6)} b"
LONG = (
    "(SELECT value AS id, repeat(md5(value::TEXT), 150) || repeat(md5((value + 1)::TEXT), 150) AS x,"
    " value % 9 AS y FROM range(2000))"
)
SLOW = {
    "sending": ENDLESS,
    "silent": f"SELECT count(*) FROM ({ENDLESS})",
    "pair by pair": f"{PAIRS} WHERE a.x || b.x = 'none'",
    "cross join": f"SELECT max(a.x || b.x) FROM {MANY.format(10**6)} a, {MANY.format(10**6)} b",
    "hash join": f"{PAIRS} WHERE length(a.x) = length(b.x) AND a.x || b.x = 'none'",
    "row by row": f"SELECT max((SELECT a.x || b.x FROM {MANY.format(10)} b LIMIT 1)) FROM {MANY.format(10**7)} a",
    "damerau": "SELECT damerau(repeat('ab', 200000), repeat('cd', 200000))",
    "levenshtein": "SELECT levenshtein(repeat('ab', 200000), repeat('cd', 200000 + value)) FROM range(2)",
    "learning": f"SELECT * FROM PRL_TRAIN({LONG}, {LONG}, compare => [damerau(x, [2000]), exact(y)])",
}


def test_32_clients_get_what_the_shell_gets(server, program):
    sql = LINK.format("'reports.parquet'", "'registry.parquet'")
    printed = subprocess.check_output([program, "--format", "csv", "-c", sql], cwd=server.folder, text=True)
    rows = (line.split(",") for line in printed.splitlines()[1:])
    expected = [tuple(float(cell) if cell else None for cell in row) for row in rows]

    def fetch(number):
        with server.connect() as client:
            query = [sql, LINK.format("reports", "registry"), "SELECT * FROM links ORDER BY a_id"][number % 3]
            return client.execute(query, binary=number % 2 == 0).fetchall()

    with ThreadPoolExecutor(32) as pool:
        assert all(rows == expected for rows in pool.map(fetch, range(32)))


def test_information_schema_names_postgres_types(client):
    sql = """SELECT c.ordinal_position, data_type, udt_name FROM information_schema.columns c
        WHERE table_schema = current_schema() AND table_name = %s ORDER BY 1"""
    assert client.execute(sql, ["visits 2024"]).fetchall() == [
        (1, "bigint", "int8"),
        (2, "text", "text"),
        (3, "date", "date"),
    ]
    assert one(client, "SELECT current_user") == "linkage"


@pytest.mark.parametrize("style", ["%t", "%b"])
@pytest.mark.parametrize("binary", [False, True])
def test_values_come_back_as_they_were_sent(client, style, binary):
    moment = datetime.datetime(1970, 3, 2, 10, 30, 1, 5)
    values = [
        -7,
        2**40,
        -0.1,
        True,
        "it's; -- $1",
        moment.date(),
        moment,
        decimal.Decimal("1.25"),
        b"\0x",
        [1, 2],
        None,
    ]
    sql = "SELECT " + ", ".join(f"{style} AS c{index}" for index in range(len(values)))
    assert list(client.execute(sql, values, binary=binary).fetchone()) == values


def test_parameters_are_operator_arguments_too(client):
    sql = """SELECT b_id, details FROM PRL_LINK(reports, registry, compare => [exact(surname1, m => {}),
        exact(birth_year, m => 0.99)], top_k => {}, min_weight => {}, details => {}, only_if => a_gender = {})
        WHERE b_id IS NOT NULL ORDER BY a_id, match_rank"""
    written = client.execute(sql.format(0.9, 2, 9.5, "true", "'m'")).fetchall()
    assert len(written) > 100
    assert written[0][1][0]["field"] == "surname1"
    for values in [(0.9, 2, 9.5, True, "m"), ("0.9", "2", "9.5", "true", "m")]:
        assert client.execute(sql.format(*["%s"] * 5), values, prepare=True).fetchall() == written
    assert one(client, "SELECT count(*) FROM PRL_LINK(%s, registry, model => %s)", "reports.parquet", "ekr") == 1000


def test_a_statement_that_is_described_first_keeps_its_fractions(client):
    float8 = 701
    client.pgconn.prepare(b"s", b"SELECT id * $1 FROM reports WHERE id = 1", [float8])
    assert client.pgconn.describe_prepared(b"s").ftype(0) == float8
    assert client.pgconn.exec_prepared(b"s", [b"1.5"]).get_value(0, 0) == b"1.5"


def test_a_query_over_data_is_never_rewritten(client):
    sql = "SELECT (SELECT count(*) FROM registry b WHERE b.gender = a.gender) AS pg_n FROM reports a WHERE gender = 'm'"
    assert one(client, sql) == one(client, "SELECT count(*) FROM registry WHERE gender = 'm'")


def test_transactions_cursors_and_notices(server):
    with server.connect(autocommit=False) as client, client.cursor("named") as cursor:
        notices = []
        client.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        cursor.execute("SELECT a_id FROM PRL_LINK((SELECT * REPLACE (1 AS id) FROM reports), registry, model => 'ekr')")
        assert [len(cursor.fetchmany(700)), len(cursor.fetchall()), len(cursor.fetchall())] == [700, 300, 0]
        assert notices[0].startswith("999 left rows have the key")


def test_set_is_per_connection(server, client):
    client.execute("SET linkage.search = 'exhaustive'")
    explain = "EXPLAIN " + LINK.format("reports", "registry")
    with server.connect() as other:
        assert "search=auto" in str(other.execute(explain).fetchall())
    assert "search=exhaustive" in str(client.execute(explain).fetchall())
    client.execute("RESET linkage.search")
    assert one(client, "SHOW linkage.search") == "auto"
    with pytest.raises(psycopg.Error, match="cannot be 'quick'"):
        client.execute("SET linkage.search = 'quick'")


@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT 1) TO 'new.csv'",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'new.csv'",
        "DROP VIEW links",
        "CREATE VIEW v AS SELECT 1",
        "SELECT 1 AS x INTO v",
        "EXPLAIN ANALYZE SELECT 1 AS x INTO v",
        "INSERT INTO reports SELECT * FROM reports",
        "DELETE FROM reports",
        "CREATE EXTERNAL TABLE t STORED AS CSV LOCATION '{home}/outside.csv'",
        "SET datafusion.runtime.memory_limit = '1K'",
        "SELECT * FROM '{home}/outside.csv'",
        "SELECT * FROM 'file://{home}/outside.csv'",
        "SELECT * FROM '../outside.csv'",
        "SELECT * FROM '../*.csv'",
        "SELECT * FROM 'link.csv'",
        "SELECT * FROM 'l*.csv'",
        "SELECT * FROM 'folder'",
        "SELECT * FROM 'up/outside.csv'",
        "SELECT * FROM '*/outside.csv'",
        "SELECT * FROM link",
        "SELECT * FROM PRL_MODEL('{home}/outside.json')",
        "SELECT * FROM PRL_MODEL('../outside.json')",
        "SELECT * FROM PRL_MODEL('model.json')",
        "SELECT range(99999999999)",
        "SELECT repeat(surname1, 999999999) FROM registry",
        "SELECT " + "(" * 5000 + "1" + ")" * 5000,
        "SELECT 1" + " + 1" * 50000,
        "SELECT 1" + " UNION SELECT 1" * 50000,
    ],
    ids=lambda sql: sql[:60],
)
def test_what_is_refused_leaves_the_server_well(server, client, sql):
    with pytest.raises(psycopg.Error):
        client.execute(sql.format(home=server.folder.parent))
    assert one(client, "SELECT count(*) FROM links") == 1000


@pytest.mark.parametrize("value", ["CAST(name AS INT)", "to_date(name, '%Y')", "regexp_like('a', name || '(')"])
def test_errors_hold_no_values(client, value):
    with pytest.raises(psycopg.DataError, match="details could hold values") as caught:
        client.execute(f'SELECT {value} FROM "visits 2024"')
    assert "Zebulon" not in str(caught.value)


@pytest.mark.parametrize("how", ["cancel", "timeout", "vanish"])
@pytest.mark.parametrize("sql", SLOW.values(), ids=SLOW)
def test_work_stops_with_its_client(server, client, how, sql):
    client.execute("SET linkage.device = 'native'")
    if how == "vanish":
        client.pgconn.send_query(sql.encode())
        time.sleep(1)
        with socket.socket(fileno=os.dup(client.pgconn.socket)) as connection:
            connection.shutdown(socket.SHUT_RDWR)
        client.close()
    else:
        threading.Timer(1, client.cancel).start() if how == "cancel" else client.execute("SET statement_timeout = '1s'")
        with pytest.raises(psycopg.errors.QueryCanceled):
            client.execute(sql)
        assert one(client, "SELECT 1") == 1
    assert any(server.is_idle() for _ in range(6))


def test_slow_queries_hold_up_no_other_and_no_signal(program, sample):
    with serving(program, sample) as server:
        slow = [server.connect() for _ in range(2 * os.cpu_count() + 1)]
        for client, sql in zip(slow, [SLOW["learning"], *[SLOW["pair by pair"]] * len(slow)], strict=False):
            client.pgconn.send_query(sql.encode())
        time.sleep(1)
        with server.connect(connect_timeout=30) as client:
            client.execute("SET statement_timeout = '60s'")
            assert len(client.execute(LINK.format("reports", "registry")).fetchall()) == 1000
        server.process.terminate()
        assert server.process.wait(timeout=30) == 0


def test_open_cursors_are_limited(client):
    with client.transaction():
        for number in range(64):
            client.execute(f"DECLARE c{number} CURSOR FOR SELECT 1")
        with pytest.raises(psycopg.errors.ProgramLimitExceeded):
            client.execute("DECLARE another CURSOR FOR SELECT 1")


def test_logins(server, program, sample):
    for wrong in [{"password": "wrong"}, {"password": ""}, {"user": "other"}]:
        with pytest.raises(psycopg.OperationalError, match=r"(?i)password"):
            server.connect(**wrong)
    server.connect(require_auth="scram-sha-256").close()
    with serving(program, sample, "--no-password", password=None) as open_server:
        open_server.connect(password="").close()
    with pytest.raises(AssertionError, match="needs a password"):
        serving(program, sample, "--no-password", "--host", "0.0.0.0", password=None).__enter__()


def test_a_password_is_made_up_if_none_is_given(program, sample):
    passwords = set()
    for _ in range(2):
        with serving(program, sample, password=None) as server:
            with pytest.raises(psycopg.OperationalError, match=r"(?i)password"):
                server.connect(password="")
            password = re.search(r"The password is (\w{32}) ", server.log)[1]
            with server.connect(password=password) as client:
                assert one(client, "SELECT count(*) FROM reports") == 1000
            passwords.add(password)
    assert len(passwords) == 2


def test_the_longest_statements_do_not_overflow_a_stack(client):
    assert one(client, "SELECT max(value::text" + " || 'a'" * 1900 + ") FROM range(2)") == "1" + "a" * 1900


def test_tls_is_required_once_it_is_on(program, sample, tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*request, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with serving(program, sample, "--tls-cert", certificate, "--tls-key", key) as server:
        with server.connect(sslmode="verify-full", sslrootcert=str(certificate)) as client:
            assert one(client, "SELECT count(*) FROM reports") == 1000
            with ThreadPoolExecutor(1) as pool:
                running = pool.submit(client.execute, SLOW["silent"])
                # libpq sends this request over TLS too. It is repeated until the query has begun.
                while not wait([running], timeout=0.2).done:
                    client.cancel_safe()
                assert isinstance(running.exception(), psycopg.errors.QueryCanceled)
        with pytest.raises(psycopg.OperationalError, match="requires TLS"):
            server.connect(sslmode="disable")
    with pytest.raises(AssertionError, match="cannot read"):
        serving(program, sample, "--tls-cert", certificate, "--tls-key", certificate).__enter__()
