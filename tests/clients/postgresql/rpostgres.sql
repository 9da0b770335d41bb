-- R's RPostgres. tests/bi/run runs the real one.

SET datestyle to 'iso, mdy';
SET TIMEZONE='UTC';
SHOW timezone;
--: TimeZone
--> UTC
SELECT oid, typname FROM pg_type WHERE oid IN (16, 20, 25, 701, 1082, 1184) ORDER BY oid;
--: oid | typname
--> 16 | bool
--> 20 | int8
--> 25 | text
--> 701 | float8
--> 1082 | date
--> 1184 | timestamptz

SELECT table_name FROM INFORMATION_SCHEMA.tables
WHERE (table_schema <> 'pg_catalog') AND (table_schema = ANY(current_schemas(true))) ORDER BY table_type, table_name;
--: table_name
--> lab results
--> people
--> visits
--> visit_log

SELECT EXISTS (SELECT table_name, table_schema FROM information_schema.tables
    WHERE TRUE AND table_name = 'visit_log' AND (table_schema = ANY(current_schemas(true))));
--: exists
--> t

SELECT column_name FROM (
    SELECT *, rank() OVER (ORDER BY place) AS nearest
    FROM (
        SELECT place, path[place] AS table_schema
        FROM (SELECT *, generate_subscripts(path, 1) AS place FROM (SELECT current_schemas(true) AS path) a) b
        WHERE path[place] <> 'pg_catalog'
    ) c INNER JOIN INFORMATION_SCHEMA.columns USING (table_schema)
    WHERE table_name = 'visit_log'
) d WHERE nearest = 1 ORDER BY ordinal_position;
--: column_name
--> id
--> name
--> kind
--> cost
--> seen

SELECT column_name FROM (
    SELECT *, rank() OVER (ORDER BY place) AS nearest
    FROM (SELECT * FROM unnest(current_schemas(true)) WITH ORDINALITY AS path(table_schema, place)
        WHERE table_schema != 'pg_catalog') schemas
    INNER JOIN information_schema.columns USING (table_schema)
    WHERE table_name = 'lab results'
) ranked WHERE nearest = 1 ORDER BY ordinal_position;
--: column_name
--> visit_id
--> Value

SELECT COUNT(*) FROM (SELECT 1 AS place, 'public'::varchar AS table_schema) s
INNER JOIN INFORMATION_SCHEMA.tables USING (table_schema) WHERE table_name = 'people';
--: count
--> 1

SELECT NULL AS schema, table_name AS table FROM information_schema.tables WHERE table_schema = 'public'
UNION ALL SELECT DISTINCT table_schema AS schema, NULL AS table FROM information_schema.tables ORDER BY 1, 2;
--: schema | table
--> information_schema | NULL
--> pg_catalog | NULL
--> public | NULL
--> NULL | lab results
--> NULL | people
--> NULL | visit_log
--> NULL | visits

-- dbplyr asks for the columns first.
SELECT * FROM "visit_log" AS "q01" WHERE (0 = 1);
--: id | name | kind | cost | seen

SELECT "kind", COUNT(*) AS "n", AVG("minutes") AS "mean", ROUND((SUM("cost")) :: numeric, 1) AS "cost" FROM "visits"
WHERE ("seen" > '2024-01-01'::date) AND ("minutes" IN (3.0, 7.0, 40.0)) GROUP BY "kind" ORDER BY "kind";
--: kind | n | mean | cost
--> call | 1 | 3.0000000000000000 | NULL
--> check | 1 | 7.0000000000000000 | 20.0
--> scan | 1 | 40.0000000000000000 | 310.3
