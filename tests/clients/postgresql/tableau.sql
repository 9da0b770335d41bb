-- Tableau. Its source is not public, so these follow the logs in other projects' bug reports.

-- It learns what a server can do from statements that may fail.
SELECT TOP 1 "c" FROM (SELECT 1 AS "c") AS "probe";
--! syntax error at or near "1"

SELECT "c" FROM (SELECT 1 AS "c") AS "probe" LIMIT 1;
--: c
--> 1

SELECT "inner" AS "c" FROM (SELECT 1 AS "inner") "probe" GROUP BY 1;
--: c
--> 1

SELECT "inner" AS "c" FROM (SELECT 1 AS "inner") "probe" GROUP BY 2;
--! GROUP BY position 2 is not in select list

SELECT CAST(TRUNC(EXTRACT(YEAR FROM "visits"."seen")) AS INTEGER) AS "yr:seen:ok",
    CAST(TRUNC(EXTRACT(QUARTER FROM "visits"."seen")) AS INTEGER) AS "qr:seen:ok", SUM("visits"."cost") AS "sum:cost:ok"
FROM "public"."visits" "visits" GROUP BY 1, 2 ORDER BY 1 ASC NULLS FIRST, 2;
--: yr:seen:ok | qr:seen:ok | sum:cost:ok
--> NULL | NULL | 45.10
--> 2023 | 4 | 20.00
--> 2024 | 1 | 330.24
--> 2024 | 4 | NULL

SELECT DATE_TRUNC('MONTH', CAST("people"."born" AS TIMESTAMP)) AS "tmn:born:ok",
    CAST((DATE_TRUNC('DAY', CAST("people"."born" AS DATE)) + (-EXTRACT(DOW FROM "people"."born") * INTERVAL '1 DAY')) AS DATE) AS "twk:born:ok",
    (1 + CAST(EXTRACT(DOW FROM "people"."born") AS INTEGER)) AS "wd:born:ok", CAST("people"."name" AS TEXT) AS "name"
FROM "public"."people" "people" WHERE ("people"."born" >= (DATE '1960-01-01')) ORDER BY 1;
--: tmn:born:ok | twk:born:ok | wd:born:ok | name
--> 1989-12-01 00:00:00 | 1989-12-31 | 1 | O'Delta
--> 1990-01-01 00:00:00 | 1990-01-28 | 4 | Alpha
--> 2016-01-01 00:00:00 | 2016-01-03 | 1 | Gämma 100%

SELECT SUM(1) AS "cnt:ok", MIN("visits"."seen") AS "low", AVG(CAST("visits"."minutes" AS DOUBLE PRECISION)) AS "avg:minutes:ok"
FROM "public"."visits" "visits" HAVING (COUNT(1) > 0);
--: cnt:ok | low | avg:minutes:ok
--> 6 | 2023-12-31 23:59:59 | 16

SELECT "v"."id" FROM "public"."visits" "v"
INNER JOIN (SELECT "kind", COUNT(1) AS "$__alias__0" FROM "public"."visits" GROUP BY 1 ORDER BY 2 DESC, 1 NULLS FIRST LIMIT 2) "t0"
    ON ("v"."kind" IS NOT DISTINCT FROM "t0"."kind")
ORDER BY 1;
--: id
--> 10
--> 12
--> 13
--> 15

BEGIN; declare "SQL_CUR1" cursor with hold for SELECT id FROM people ORDER BY id; fetch 2 in "SQL_CUR1";
--: id
--> 1
--> 2
fetch 2048 in "SQL_CUR1";
--: id
--> 3
--> 4
--> 5
close "SQL_CUR1";
COMMIT;
