-- Metabase. Its JDBC driver's own statements are in test_drivers.py.

SET extra_float_digits = 3;
SET application_name = 'Metabase';
SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
-- check: names
SHOW TRANSACTION ISOLATION LEVEL;
--: transaction_isolation
show timezone;
--: TimeZone
--> UTC
SET SESSION TIMEZONE TO 'America/New_York';
SELECT 1;
--: ?column?
--> 1
BEGIN READ ONLY;
SELECT "public"."visits"."logged" AS "logged" FROM "public"."visits" ORDER BY "public"."visits"."id" ASC LIMIT 2;
--: logged
--> 2023-12-31 18:30:00-05
--> 2024-01-07 03:20:00.5-05
COMMIT;

SELECT "s"."nspname" AS "schema", "r"."relname" AS "name",
    CASE "r"."relkind" WHEN 'v' THEN 'VIEW' WHEN 'r' THEN 'TABLE' WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE NULL END AS "type",
    "note"."description" AS "description", NULLIF("use"."n_live_tup", 0) < 0 IS TRUE AS "negative"
FROM "pg_catalog"."pg_class" AS "r"
INNER JOIN "pg_catalog"."pg_namespace" AS "s" ON "s"."oid" = "r"."relnamespace"
LEFT JOIN "pg_stat_user_tables" AS "use" ON ("use"."relname" = "r"."relname") AND ("use"."schemaname" = "s"."nspname")
LEFT JOIN "pg_catalog"."pg_description" AS "note"
    ON ("note"."classoid" = 'pg_class'::regclass) AND ("note"."objoid" = "r"."oid") AND ("note"."objsubid" = '0')
WHERE ("s"."nspname" <> 'information_schema') AND ("s"."nspname" !~ '^pg_') AND r.relkind in ('f', 'm', 'p', 'r', 'v')
    AND ("s"."nspname" IN ('public'))
ORDER BY "type" ASC, "schema" ASC, "name" ASC;
--: schema | name | type | description | negative
--> public | lab results | TABLE | NULL | f
--> public | people | TABLE | NULL | f
--> public | visits | TABLE | NULL | f
--> public | visit_log | VIEW | NULL | f

with rights as (
    select NULL as role, o.schemaname as schema, o.label as table,
        pg_catalog.has_any_column_privilege(current_user,
            '"' || replace(o.schemaname, '"', '""') || '"."' || replace(o.label, '"', '""') || '"', 'select') as select
    from (
        select schemaname, viewname as label from pg_catalog.pg_views
        union select schemaname, matviewname as label from pg_catalog.pg_matviews
        union select schemaname, tablename as label from pg_catalog.pg_tables
    ) o
    where pg_catalog.has_schema_privilege(current_user, o.schemaname, 'usage')
        and o.schemaname <> 'information_schema' and o.schemaname !~ '^pg_'
)
select r.* from rights r order by 3;
--: role | schema | table | select
--> NULL | public | lab results | t
--> NULL | public | people | t
--> NULL | public | visit_log | t
--> NULL | public | visits | t

-- The tables' owner may write in PostgreSQL.
-- check: names
select has_any_column_privilege(current_user, '"public"."people"', 'update') as update,
    has_any_column_privilege(current_user, '"public"."people"', 'insert') as insert,
    pg_catalog.has_table_privilege(current_user, '"public"."people"', 'delete') as delete;
--: update | insert | delete

SELECT TRUE AS "_" FROM "public"."lab results" WHERE 1 <> 1 LIMIT 0;
--: _

SELECT typname, nspname FROM pg_namespace s JOIN pg_type k ON k.typnamespace = s.oid
WHERE k.oid IN (SELECT DISTINCT enumtypid FROM pg_enum labels);
--: typname | nspname

SELECT "f"."table_schema" AS "in-schema", "f"."table_name" AS "in-table", "f"."column_name" AS "name",
    "f"."ordinal_position" - 1 AS "at",
    CASE WHEN "f"."udt_schema" IN ('pg_catalog', 'public') THEN FORMAT('%s', "f"."udt_name")
        ELSE FORMAT('"%s"."%s"', "f"."udt_schema", "f"."udt_name") END AS "type",
    "keys"."column_name" IS NOT NULL AS "key?",
    COL_DESCRIPTION(CAST(CAST(FORMAT('%I.%I', CAST("f"."table_schema" AS TEXT), CAST("f"."table_name" AS TEXT))
        AS REGCLASS) AS OID), "f"."ordinal_position") AS "note",
    ("is_nullable" = 'NO') AND (("column_default" IS NULL) OR (LOWER("column_default") = 'null'))
        AND NOT (("is_identity" <> 'NO') OR ("column_default" LIKE '%nextval(%')) AS "required",
    "column_default" AS "default", "is_identity" <> 'NO' AS "counted", "is_generated" = 'ALWAYS' AS "generated"
FROM "information_schema"."columns" AS "f"
LEFT JOIN (
    SELECT "c"."table_schema", "c"."table_name", "u"."column_name"
    FROM "information_schema"."key_column_usage" AS "u"
    INNER JOIN "information_schema"."table_constraints" AS "c" ON ("u"."table_name" = "c"."table_name")
        AND ("u"."table_schema" = "c"."table_schema") AND ("u"."constraint_name" = "c"."constraint_name")
    WHERE "c"."constraint_type" = 'PRIMARY KEY'
) AS "keys" ON ("keys"."column_name" = "f"."column_name") AND ("keys"."table_name" = "f"."table_name")
    AND ("keys"."table_schema" = "f"."table_schema")
WHERE f.table_schema !~ '^information_schema|pg_' AND ("f"."table_schema" IN ('public'))
UNION ALL
SELECT "s"."nspname" AS "in-schema", "r"."relname" AS "in-table", "a"."attname" AS "name", "a"."attnum" - 1 AS "at",
    CASE WHEN "ts"."nspname" IN ('pg_catalog', 'public') THEN FORMAT('%s', "t"."typname")
        ELSE FORMAT('"%s"."%s"', "ts"."nspname", "t"."typname") END AS "type",
    FALSE AS "key?", COL_DESCRIPTION("r"."oid", "a"."attnum") AS "note", FALSE AS "required", NULL AS "default",
    FALSE AS "counted", FALSE AS "generated"
FROM "pg_catalog"."pg_attribute" AS "a"
INNER JOIN "pg_catalog"."pg_class" AS "r" ON "r"."oid" = "a"."attrelid"
INNER JOIN "pg_catalog"."pg_type" AS "t" ON "a"."atttypid" = "t"."oid"
INNER JOIN "pg_catalog"."pg_namespace" AS "s" ON "r"."relnamespace" = "s"."oid"
INNER JOIN "pg_catalog"."pg_namespace" AS "ts" ON "t"."typnamespace" = "ts"."oid"
WHERE ("a"."attnum" >= 1) AND ("r"."relkind" = 'm')
ORDER BY "in-schema" ASC, "in-table" ASC, "at" ASC;
--: in-schema | in-table | name | at | type | key? | note | required | default | counted | generated
--> public | lab results | visit_id | 0 | int8 | f | NULL | f | NULL | f | f
--> public | lab results | Value | 1 | float8 | f | NULL | f | NULL | f | f
--> public | people | id | 0 | int8 | f | NULL | f | NULL | f | f
--> public | people | name | 1 | text | f | NULL | f | NULL | f | f
--> public | people | age | 2 | int4 | f | NULL | f | NULL | f | f
--> public | people | active | 3 | bool | f | NULL | f | NULL | f | f
--> public | people | score | 4 | float8 | f | NULL | f | NULL | f | f
--> public | people | fee | 5 | numeric | f | NULL | f | NULL | f | f
--> public | people | born | 6 | date | f | NULL | f | NULL | f | f
--> public | people | tags | 7 | _text | f | NULL | f | NULL | f | f
--> public | visit_log | id | 0 | int8 | f | NULL | f | NULL | f | f
--> public | visit_log | name | 1 | text | f | NULL | f | NULL | f | f
--> public | visit_log | kind | 2 | text | f | NULL | f | NULL | f | f
--> public | visit_log | cost | 3 | numeric | f | NULL | f | NULL | f | f
--> public | visit_log | seen | 4 | timestamp | f | NULL | f | NULL | f | f
--> public | visits | id | 0 | int8 | f | NULL | f | NULL | f | f
--> public | visits | person_id | 1 | int8 | f | NULL | f | NULL | f | f
--> public | visits | kind | 2 | text | f | NULL | f | NULL | f | f
--> public | visits | minutes | 3 | int4 | f | NULL | f | NULL | f | f
--> public | visits | cost | 4 | numeric | f | NULL | f | NULL | f | f
--> public | visits | seen | 5 | timestamp | f | NULL | f | NULL | f | f
--> public | visits | logged | 6 | timestamptz | f | NULL | f | NULL | f | f

SELECT "cs"."nspname" AS "child-schema", "child"."relname" AS "child-table", "ca"."attname" AS "child-column",
    "ps"."nspname" AS "parent-schema", "parent"."relname" AS "parent-table", "pa"."attname" AS "parent-column"
FROM "pg_constraint" AS "k"
INNER JOIN "pg_class" AS "parent" ON "parent"."oid" = "k"."confrelid"
INNER JOIN "pg_class" AS "child" ON "child"."oid" = "k"."conrelid"
INNER JOIN "pg_namespace" AS "ps" ON "ps"."oid" = "parent"."relnamespace"
INNER JOIN "pg_namespace" AS "cs" ON "cs"."oid" = "k"."connamespace"
INNER JOIN "pg_attribute" AS "pa" ON "pa"."attrelid" = "k"."confrelid"
INNER JOIN "pg_attribute" AS "ca" ON "ca"."attrelid" = "k"."conrelid"
WHERE ("k"."contype" = 'f'::char) AND ("pa"."attnum" = ANY(k.confkey)) AND ("ca"."attnum" = ANY(k.conkey))
    AND cs.nspname !~ '^information_schema|pg_'
ORDER BY "child-schema" ASC, "child-table" ASC;
--: child-schema | child-table | child-column | parent-schema | parent-table | parent-column

SELECT "x"."in-table", TRIM(BOTH '"' FROM PG_CATALOG.PG_GET_INDEXDEF("x"."index", "x"."place", FALSE)) AS "field"
FROM (
    SELECT "r"."relname" AS "in-table", "ir"."oid" AS "index",
        (INFORMATION_SCHEMA._PG_EXPANDARRAY("i"."indkey"))."n" AS "place"
    FROM "pg_catalog"."pg_index" AS "i"
    INNER JOIN "pg_catalog"."pg_class" AS "ir" ON "ir"."oid" = "i"."indexrelid"
    INNER JOIN "pg_catalog"."pg_class" AS "r" ON "r"."oid" = "i"."indrelid"
    INNER JOIN "pg_catalog"."pg_namespace" AS "s" ON "s"."oid" = "r"."relnamespace"
    WHERE s.nspname !~ '^information_schema|pg_' AND (PG_CATALOG.PG_GET_EXPR("i"."indpred", "i"."indrelid") IS NULL)
) AS "x"
WHERE "x"."place" = 1;
--: in-table | field

-- A fingerprint reads the first rows, with long texts cut.
SELECT "source"."substring1" AS "substring1", "source"."fee" AS "fee", "source"."born" AS "born"
FROM (SELECT "public"."people"."fee" AS "fee", "public"."people"."born" AS "born",
    SUBSTRING("public"."people"."name", 1, 1234) AS "substring1" FROM "public"."people") AS "source"
ORDER BY 3 LIMIT 10000;
--: substring1 | fee | born
--> beta | 0.05 | 1952-02-29
--> O'Delta | -2.50 | 1989-12-31
--> Alpha | 10.50 | 1990-01-31
--> Gämma 100% | 1234.00 | 2016-01-03
--> NULL | NULL | NULL

SELECT "public"."visits"."kind" AS "kind" FROM "public"."visits"
GROUP BY "public"."visits"."kind" ORDER BY "public"."visits"."kind" ASC LIMIT 1000;
--: kind
--> call
--> check
--> scan
--> NULL

SELECT DATE_TRUNC('month', "public"."visit_log"."seen") AS "seen", COUNT(*) AS "count", SUM("public"."visit_log"."cost") AS "sum"
FROM "public"."visit_log"
GROUP BY DATE_TRUNC('month', "public"."visit_log"."seen") ORDER BY DATE_TRUNC('month', "public"."visit_log"."seen") ASC;
--: seen | count | sum
--> 2023-12-01 00:00:00 | 1 | 20.00
--> 2024-01-01 00:00:00 | 1 | 310.25
--> 2024-02-01 00:00:00 | 1 | 19.99
--> 2024-03-01 00:00:00 | 1 | 0.00
--> NULL | 1 | 45.10

SELECT CAST(DATE_TRUNC('quarter', "born") AS date) AS "born", COUNT(*) AS "count" FROM "public"."people"
GROUP BY CAST(DATE_TRUNC('quarter', "born") AS date) ORDER BY CAST(DATE_TRUNC('quarter', "born") AS date) ASC;
--: born | count
--> 1952-01-01 | 1
--> 1989-10-01 | 1
--> 1990-01-01 | 1
--> 2016-01-01 | 1
--> NULL | 1

-- Its weeks start on Sunday.
SELECT CAST((DATE_TRUNC('week', CAST(("born" + INTERVAL '1 day') AS timestamp)) + INTERVAL '-1 day') AS date) AS "born",
    COALESCE(NULLIF(((CAST(extract(dow from CAST("born" AS timestamp)) AS integer) + 1) + 6) % 7, 0), 7) AS "weekday",
    CEIL((CAST(extract(doy from DATE_TRUNC('week', "born")) AS integer) / 7.0)) AS "week"
FROM "public"."people" ORDER BY "id";
--: born | weekday | week
--> 1990-01-28 | 3 | 5
--> 1952-02-24 | 5 | 8
--> 2016-01-03 | 7 | 52
--> 1989-12-31 | 7 | 52
--> NULL | 7 | NULL

SELECT ((FLOOR((("public"."people"."age" - 5.0) / 12.5)) * 12.5) + 5.0) AS "age", COUNT(*) AS "count" FROM "public"."people"
GROUP BY ((FLOOR((("public"."people"."age" - 5.0) / 12.5)) * 12.5) + 5.0)
ORDER BY ((FLOOR((("public"."people"."age" - 5.0) / 12.5)) * 12.5) + 5.0) ASC;
--: age | count
--> 5.0 | 1
--> 30.0 | 2
--> 67.5 | 1
--> NULL | 1

SELECT COUNT(*) AS "count" FROM "public"."visits"
WHERE ("logged" >= DATE_TRUNC('month', (NOW() + INTERVAL '-1200 month'))) AND ("seen" < CAST((NOW() + INTERVAL '1 day') AS date))
    AND ("logged" < timestamp with time zone '2024-03-31 00:00:00.000+01:00') AND (LOWER("kind") LIKE '%c%');
--: count
--> 2

SELECT CAST(SUM(CASE WHEN "kind" = 'check' THEN 1 ELSE 0.0 END) AS float) / NULLIF(CAST(COUNT(*) AS float), 0.0) AS "share",
    PERCENTILE_CONT(0.5) WITHIN GROUP (ORDER BY "minutes" ASC) AS "median", STDDEV_POP("minutes") AS "stddev",
    count(distinct "kind") AS "count"
FROM "public"."visits";
--: share | median | stddev | count
--> 0.5 | 15 | 12.8685663537163300 | 3

SELECT "kind", SUM(COUNT(*)) OVER (ORDER BY "kind" ASC ROWS UNBOUNDED PRECEDING) AS "count"
FROM "public"."visits" GROUP BY "kind" ORDER BY "kind" ASC;
--: kind | count
--> call | 1
--> check | 4
--> scan | 5
--> NULL | 6

SELECT CAST(extract(year from AGE(DATE_TRUNC('day', "v"."seen"), DATE_TRUNC('day', CAST("People"."born" AS timestamp)))) AS integer) AS "years",
    CAST(extract(day from (DATE_TRUNC('day', "v"."seen") - DATE_TRUNC('day', CAST("People"."born" AS timestamp)))) AS integer) AS "days",
    TIMEZONE('Asia/Tokyo', TIMEZONE('UTC', "v"."seen")) AS "there", substring("People"."name" FROM '[a-z]+') AS "People__name"
FROM "public"."visits" AS "v" LEFT JOIN "public"."people" AS "People" ON "v"."person_id" = "People"."id" ORDER BY "v"."id";
--: years | days | there | People__name
--> 33 | 12387 | 2024-01-01 08:59:59 | lpha
--> 33 | 12394 | 2024-01-07 17:17:43.25 | lpha
--> 72 | 26298 | 2024-02-29 21:00:00 | beta
--> 8 | 3010 | 2024-03-31 11:30:00 | mma
--> NULL | NULL | 2024-10-27 11:30:00.000123 | NULL
--> NULL | NULL | NULL | lpha
