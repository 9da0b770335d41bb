-- Apache Superset, with SQLAlchemy 1.4 and psycopg2. tests/bi/run runs the real one.

BEGIN;
SELECT k.oid, typarray FROM pg_namespace s JOIN pg_type k ON s.oid = typnamespace WHERE typname = 'hstore';
--: oid | typarray
-- check: names
select pg_catalog.version();
--: version
select current_schema();
--: current_schema
--> public
show transaction isolation level;
--: transaction_isolation
--> read committed
show standard_conforming_strings;
--: standard_conforming_strings
--> on
set search_path = "public";
SELECT count(*) FROM people;
--: count
--> 5
ROLLBACK;

SELECT datname FROM pg_database WHERE datistemplate = false AND datname = current_database();
--: datname
--> linkage

SELECT nspname FROM pg_namespace WHERE nspname NOT LIKE 'pg_%' ORDER BY nspname;
--: nspname
--> information_schema
--> public

SELECT r.relname FROM pg_namespace s JOIN pg_class r ON r.relnamespace = s.oid
WHERE r.relkind IN ('p', 'r', 'f') AND s.nspname = 'public' ORDER BY 1;
--: relname
--> lab results
--> people
--> visits

SELECT f.attname, pg_catalog.format_type(f.atttypid, f.atttypmod), f.attnotnull, f.attgenerated AS generated,
    (SELECT pg_catalog.pg_get_expr(d.adbin, d.adrelid) FROM pg_catalog.pg_attrdef d
        WHERE f.atthasdef AND d.adnum = f.attnum AND d.adrelid = f.attrelid) AS DEFAULT,
    note.description AS comment,
    (SELECT json_build_object('always', f.attidentity = 'a', 'start', q.seqstart, 'increment', q.seqincrement,
            'minvalue', q.seqmin, 'maxvalue', q.seqmax, 'cache', q.seqcache, 'cycle', q.seqcycle)
        FROM pg_catalog.pg_class r JOIN pg_catalog.pg_sequence q ON r.oid = q.seqrelid
        WHERE f.attidentity != '' AND r.relkind = 'S' AND q.seqrelid =
            pg_catalog.pg_get_serial_sequence(f.attrelid::regclass::text, f.attname)::regclass::oid) AS identity
FROM pg_catalog.pg_attribute f
LEFT JOIN pg_catalog.pg_description note ON (note.objsubid = f.attnum AND note.objoid = f.attrelid)
WHERE NOT f.attisdropped AND f.attnum > 0 AND f.attrelid = 'visits'::regclass
ORDER BY f.attnum;
--: attname | format_type | attnotnull | generated | default | comment | identity
--> id | bigint | f | "" | NULL | NULL | NULL
--> person_id | bigint | f | "" | NULL | NULL | NULL
--> kind | text | f | "" | NULL | NULL | NULL
--> minutes | integer | f | "" | NULL | NULL | NULL
--> cost | numeric(10,2) | f | "" | NULL | NULL | NULL
--> seen | timestamp without time zone | f | "" | NULL | NULL | NULL
--> logged | timestamp with time zone | f | "" | NULL | NULL | NULL

SELECT k.typname AS "name", pg_catalog.format_type(k.typbasetype, k.typtypmod) AS "base", NOT k.typnotnull AS "nullable",
    k.typdefault AS "default", pg_catalog.pg_type_is_visible(k.oid) AS "visible", s.nspname AS "schema"
FROM pg_catalog.pg_type k LEFT JOIN pg_catalog.pg_namespace s ON k.typnamespace = s.oid
WHERE k.typtype = 'd' AND s.nspname = 'public';
--: name | base | nullable | default | visible | schema

SELECT f.attname
FROM pg_attribute f JOIN (
    SELECT unnest(i.indkey) attnum, generate_subscripts(i.indkey, 1) place FROM pg_index i
    WHERE i.indisprimary AND i.indrelid = 'visits'::regclass
) k ON k.attnum = f.attnum
WHERE f.attrelid = 'visits'::regclass ORDER BY k.place;
--: attname

SELECT ir.relname AS label, i.indisunique, i.indexprs, f.attname, f.attnum, k.conrelid, i.indkey::varchar,
    i.indoption::varchar, ir.reloptions, m.amname, pg_get_expr(i.indpred, i.indrelid), i.indnkeyatts AS keys
FROM pg_class r
JOIN pg_index i ON i.indrelid = r.oid
JOIN pg_class ir ON i.indexrelid = ir.oid
LEFT OUTER JOIN pg_am m ON m.oid = ir.relam
LEFT OUTER JOIN pg_attribute f ON f.attnum = ANY(i.indkey) AND f.attrelid = r.oid
LEFT OUTER JOIN pg_constraint k ON (k.contype IN ('p', 'u', 'x') AND k.conindid = i.indexrelid AND k.conrelid = i.indrelid)
WHERE i.indisprimary = 'f' AND r.oid = 'visits'::regclass ORDER BY r.relname, ir.relname;
--: label | indisunique | indexprs | attname | attnum | conrelid | indkey | indoption | reloptions | amname | pg_get_expr | keys

SELECT DATE_TRUNC('month', seen) AS seen, kind AS kind, sum(cost) AS "SUM(cost)"
FROM public.visit_log
WHERE seen >= TO_TIMESTAMP('2024-01-01 00:00:00.000000', 'YYYY-MM-DD HH24:MI:SS.US')
    AND seen < TO_TIMESTAMP('2024-03-31 02:30:00.000001', 'YYYY-MM-DD HH24:MI:SS.US')
GROUP BY DATE_TRUNC('month', seen), kind ORDER BY "SUM(cost)" DESC LIMIT 10000;
--: seen | kind | SUM(cost)
--> 2024-01-01 00:00:00 | scan | 310.25
--> 2024-02-01 00:00:00 | check | 19.99
--> 2024-03-01 00:00:00 | check | 0.00

SELECT DATE_TRUNC('year', born) AS born, COUNT(*) AS count FROM public.people
WHERE born >= TO_DATE('1989-12-31', 'YYYY-MM-DD') AND born < TO_DATE('2016-01-03', 'YYYY-MM-DD')
GROUP BY DATE_TRUNC('year', born) ORDER BY count DESC, 1 LIMIT 10000;
--: born | count
--> 1989-01-01 00:00:00+00 | 1
--> 1990-01-01 00:00:00+00 | 1

SELECT DATE_TRUNC('second', seen) AS a,
    DATE_TRUNC('minute', seen) + INTERVAL '5 seconds' * FLOOR(EXTRACT(SECOND FROM seen) / 5) AS b,
    DATE_TRUNC('hour', seen) + INTERVAL '15 minutes' * FLOOR(EXTRACT(MINUTE FROM seen) / 15) AS c,
    DATE_TRUNC('week', seen) AS d, DATE_TRUNC('quarter', logged) AS e
FROM public.visits ORDER BY id;
--: a | b | c | d | e
--> 2023-12-31 23:59:59 | 2023-12-31 23:59:55 | 2023-12-31 23:45:00 | 2023-12-25 00:00:00 | 2023-10-01 00:00:00+00
--> 2024-01-07 08:17:43 | 2024-01-07 08:17:40 | 2024-01-07 08:15:00 | 2024-01-01 00:00:00 | 2024-01-01 00:00:00+00
--> 2024-02-29 12:00:00 | 2024-02-29 12:00:00 | 2024-02-29 12:00:00 | 2024-02-26 00:00:00 | 2024-01-01 00:00:00+00
--> 2024-03-31 02:30:00 | 2024-03-31 02:30:00 | 2024-03-31 02:30:00 | 2024-03-25 00:00:00 | 2024-01-01 00:00:00+00
--> 2024-10-27 02:30:00 | 2024-10-27 02:30:00 | 2024-10-27 02:30:00 | 2024-10-21 00:00:00 | 2024-10-01 00:00:00+00
--> NULL | NULL | NULL | NULL | NULL

SELECT (timestamp 'epoch' + minutes * interval '1 second') AS a, (timestamp 'epoch' + (id / 1000) * interval '1 second') AS b
FROM public.visits ORDER BY id;
--: a | b
--> 1970-01-01 00:00:15 | 1970-01-01 00:00:00
--> 1970-01-01 00:00:40 | 1970-01-01 00:00:00
--> 1970-01-01 00:00:07 | 1970-01-01 00:00:00
--> NULL | 1970-01-01 00:00:00
--> 1970-01-01 00:00:03 | 1970-01-01 00:00:00
--> 1970-01-01 00:00:15 | 1970-01-01 00:00:00

-- A series limit joins the chart's query to its top groups.
SELECT DATE_TRUNC('day', seen) AS seen, kind AS kind, AVG(minutes) AS "AVG(minutes)"
FROM (SELECT * FROM visits) AS virtual_table
JOIN (SELECT kind AS kind__, COUNT(*) AS top__ FROM visits GROUP BY kind ORDER BY top__ DESC LIMIT 1) AS series_limit
    ON kind = kind__
WHERE kind ILIKE '%C%' AND (kind NOT IN ('call') OR kind IS NULL) AND true
GROUP BY DATE_TRUNC('day', seen), kind ORDER BY 1 LIMIT 10000;
--: seen | kind | AVG(minutes)
--> 2023-12-31 00:00:00 | check | 15.0000000000000000
--> 2024-02-29 00:00:00 | check | 7.0000000000000000
--> 2024-03-31 00:00:00 | check | NULL

-- The stop button names the connection by a quoted number.
-- check: names
SELECT pg_backend_pid();
--: pg_backend_pid
SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid='0';
--: pg_terminate_backend
SELECT count(*) FROM pg_stat_activity WHERE pid = pg_backend_pid();
--: count
--> 1
