-- Grafana.

SELECT current_setting('server_version_num')::int / 100 >= 1500 AS recent;
--: recent
--> t

SELECT extversion FROM pg_extension WHERE extname = 'timescaledb';
--: extversion

SET search_path = "$user", public;
SELECT CASE WHEN trim(parts[n]) = '"$user"' THEN user ELSE trim(parts[n]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
        array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS n,
        string_to_array(current_setting('search_path'), ',') parts
ORDER BY n;
--: btrim
--> linkage
--> public

SELECT CASE WHEN quote_ident(table_schema) IN (
    SELECT CASE WHEN trim(parts[n]) = '"$user"' THEN user ELSE trim(parts[n]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
        array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS n,
        string_to_array(current_setting('search_path'), ',') parts
) THEN quote_ident(table_name) ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
FROM information_schema.tables
WHERE quote_ident(table_schema) NOT IN ('pg_catalog', 'information_schema')
ORDER BY CASE WHEN quote_ident(table_schema) IN (
    SELECT CASE WHEN trim(parts[n]) = '"$user"' THEN user ELSE trim(parts[n]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
        array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS n,
        string_to_array(current_setting('search_path'), ',') parts
) THEN 0 ELSE 1 END, 1;
--: table
--> "\"lab results\""
--> people
--> visit_log
--> visits

SELECT quote_ident(column_name) AS "column", data_type AS "type"
FROM information_schema.columns
WHERE CASE WHEN array_length(parse_ident('"lab results"'), 1) = 2
    THEN quote_ident(table_name) = (parse_ident('"lab results"'))[2] AND quote_ident(table_schema) = (parse_ident('"lab results"'))[1]
    ELSE quote_ident(table_name) = '"lab results"' AND quote_ident(table_schema) IN (
    SELECT CASE WHEN trim(parts[n]) = '"$user"' THEN user ELSE trim(parts[n]) END
    FROM generate_series(array_lower(string_to_array(current_setting('search_path'), ','), 1),
        array_upper(string_to_array(current_setting('search_path'), ','), 1)) AS n,
        string_to_array(current_setting('search_path'), ',') parts
) END
ORDER BY ordinal_position;
--: column | type
--> visit_id | bigint
--> "\"Value\"" | double precision

-- A new panel starts with a table that has a time and a number.
SELECT quote_ident(table_name) AS table_name,
    (SELECT quote_ident(column_name) AS column_name FROM information_schema.columns f
        WHERE udt_name IN ('timestamp', 'timestamptz') AND f.table_name = t.table_name AND f.table_schema = t.table_schema
        ORDER BY ordinal_position LIMIT 1) AS time_column
FROM information_schema.tables t
WHERE table_schema = 'public' AND EXISTS (SELECT 1 FROM information_schema.columns f
    WHERE udt_name = 'numeric' AND f.table_name = t.table_name AND f.table_schema = t.table_schema)
ORDER BY 1;
--: table_name | time_column
--> people | NULL
--> visit_log | seen
--> visits | seen

-- $__timeGroup and $__timeFilter.
SELECT floor(extract(epoch from seen)/86400)*86400 AS "time", kind AS metric, avg(minutes) AS "minutes"
FROM visits WHERE seen BETWEEN '2024-01-01T00:00:00Z' AND '2024-12-31T23:59:59.999Z' GROUP BY 1, 2 ORDER BY 1, 2;
--: time | metric | minutes
--> 1704585600 | scan | 40.0000000000000000
--> 1709164800 | check | 7.0000000000000000
--> 1711843200 | check | NULL
--> 1729987200 | call | 3.0000000000000000

SELECT floor(extract(epoch from logged)/0.5)*0.5 AS "time", cost FROM visits
WHERE logged BETWEEN '2024-01-07T08:20:00.5Z' AND '2024-03-31T01:30:00Z' ORDER BY 1;
--: time | cost
--> 1704615600.5 | 310.25
--> 1711841400.0 | 19.99
--> 1711848600.0 | 0.00

-- $__timeEpoch, $__unixEpochGroup, and a rate.
SELECT extract(epoch from seen) as "time", floor((id)/2)*2 AS bucket,
    (minutes - lag(minutes) OVER (ORDER BY seen)) / extract(epoch from seen - lag(seen) OVER (ORDER BY seen)) * 86400 AS rate
FROM visits WHERE id >= 10 AND id <= 12 ORDER BY 1;
--: time | bucket | rate
--> 1704067199.000000 | 10 | NULL
--> 1704615463.250000 | 10 | 3.939706081510877282284800
--> 1709208000.000000 | 12 | -0.620833355334608917420800

SELECT DISTINCT quote_literal(kind) FROM visits WHERE kind IS NOT NULL ORDER BY 1 LIMIT 100;
--: quote_literal
--> 'call'
--> 'check'
--> 'scan'

-- The driver's ping is an empty statement.
;
