-- The names of columns, subqueries, set-returning functions and the clauses of a query.

SELECT 1, 'a', NULL, true, 1 + 1, -id, (id), id::text, 1::int, lower(name), CASE WHEN true THEN 1 END, CASE WHEN true THEN 1 ELSE id END FROM people WHERE id = 1;
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column? | id | id | int4 | lower | case | id
--> 1 | a | NULL | t | 2 | -1 | 1 | 1 | 1 | alpha | 1 | 1

SELECT count(*), count(id), sum(age), max(age) + 1, coalesce(min(age), 0), nullif(1, 2), greatest(1, 2), ARRAY[1], (SELECT 1), (SELECT max(id) FROM visits), EXISTS (SELECT 1) FROM people;
--: count | count | sum | ?column? | coalesce | nullif | greatest | array | ?column? | max | exists
--> 5 | 5 | 147 | 72 | 8 | 1 | 2 | {1} | 1 | 15 | t

SELECT trim(' a'), substring('abc' FROM 2), position('b' IN 'abc'), DATE '2024-03-01', INTERVAL '1 day', current_user, current_catalog, current_schema, tags[1], row_number() OVER () FROM people WHERE id = 1;
--: btrim | substring | position | date | interval | current_user | current_catalog | current_schema | tags | row_number
--> a | bc | 2 | 2024-03-01 | 1 day | linkage | linkage | public | a | 1

SELECT id, id, 1 AS x, 2 AS x, name AS "Name", name AS NAME FROM people ORDER BY 1 LIMIT 2;
--: id | id | x | x | Name | name
--> 1 | 1 | 1 | 2 | Alpha | Alpha
--> 2 | 2 | 1 | 2 | beta | beta

SELECT p.id, v.id, p.*, v.kind FROM people p JOIN visits v ON v.person_id = p.id ORDER BY v.id LIMIT 2;
--: id | id | id | name | age | active | score | fee | born | tags | kind
--> 1 | 10 | 1 | Alpha | 34 | t | 1.5 | 10.50 | 1990-01-31 | {a,b} | check
--> 1 | 11 | 1 | Alpha | 34 | t | 1.5 | 10.50 | 1990-01-31 | {a,b} | scan

SELECT * FROM (SELECT 1, 1, 2 AS a, 3 AS a) t;
--: ?column? | ?column? | a | a
--> 1 | 1 | 2 | 3

SELECT t.count, t.max FROM (SELECT count(*), max(age) FROM people) t;
--: count | max
--> 5 | 71

SELECT id FROM people, visits;
--! column reference "id" is ambiguous

SELECT "Value", visit_id FROM "lab results" ORDER BY 2, 1;
--: Value | visit_id
--> 0.1 | 10
--> 250 | 11
--> NULL | 11

SELECT value FROM "lab results";
--! column "value" does not exist

SELECT linkage.public.people.id FROM linkage.PUBLIC.People ORDER BY 1 LIMIT 1;
--: id
--> 1

SELECT * FROM (VALUES (1, 'a'), (2, NULL)) t;
--: column1 | column2
--> 1 | a
--> 2 | NULL

VALUES (2, 'b'), (1, 'a') ORDER BY 1;
--: column1 | column2
--> 1 | a
--> 2 | b

SELECT id, (SELECT count(*) FROM visits v WHERE v.person_id = p.id) AS n, (SELECT max(cost) FROM visits v WHERE v.person_id < p.id) AS top FROM people p ORDER BY id;
--: id | n | top
--> 1 | 3 | NULL
--> 2 | 1 | 310.25
--> 3 | 1 | 310.25
--> 4 | 0 | 310.25
--> 5 | 0 | 310.25

SELECT id, (SELECT kind FROM visits v WHERE v.person_id = p.id ORDER BY seen DESC NULLS LAST LIMIT 1) FROM people p ORDER BY id;
--: id | kind
--> 1 | scan
--> 2 | check
--> 3 | check
--> 4 | NULL
--> 5 | NULL

SELECT id, (SELECT name FROM people p WHERE p.id = v.person_id) FROM visits v ORDER BY id;
--: id | name
--> 10 | Alpha
--> 11 | Alpha
--> 12 | beta
--> 13 | Gämma 100%
--> 14 | NULL
--> 15 | Alpha

SELECT (SELECT kind FROM visits v WHERE v.person_id = p.id) FROM people p;
--! more than one row returned by a subquery used as an expression

SELECT (SELECT id FROM visits);
--! more than one row returned by a subquery used as an expression

SELECT id, (SELECT p.age + 1) AS a, (SELECT sum(v.minutes + p.age) FROM visits v) AS b FROM people p ORDER BY id;
--: id | a | b
--> 1 | 35 | 250
--> 2 | 72 | 435
--> 3 | 9 | 120
--> 4 | 35 | 250
--> 5 | NULL | NULL

SELECT id, EXISTS (SELECT 1 FROM visits v WHERE v.person_id = p.id), NOT EXISTS (SELECT FROM visits v WHERE v.minutes > p.age) AS oldest FROM people p ORDER BY id;
--: id | exists | oldest
--> 1 | t | f
--> 2 | t | t
--> 3 | t | f
--> 4 | f | f
--> 5 | f | t

SELECT id, id IN (SELECT person_id FROM visits) AS a, id NOT IN (SELECT person_id FROM visits WHERE person_id > 1) AS b FROM people ORDER BY id;
--: id | a | b
--> 1 | t | t
--> 2 | t | f
--> 3 | t | f
--> 4 | NULL | t
--> 5 | NULL | t

SELECT count(*) FROM people WHERE id NOT IN (SELECT person_id FROM visits);
--: count
--> 0

SELECT id, age > ALL (SELECT minutes FROM visits) AS a, age < ANY (SELECT minutes FROM visits) AS b FROM people ORDER BY id;
--: id | a | b
--> 1 | f | t
--> 2 | NULL | NULL
--> 3 | f | t
--> 4 | f | t
--> 5 | NULL | NULL

SELECT id FROM people p WHERE age > 70 OR EXISTS (SELECT 1 FROM visits v WHERE v.person_id = p.id AND EXISTS (SELECT 1 FROM "lab results" l WHERE l.visit_id = v.id AND l."Value" > p.age)) ORDER BY id;
--: id
--> 1
--> 2

SELECT id FROM people p ORDER BY (SELECT count(*) FROM visits v WHERE v.person_id = p.id), id;
--: id
--> 4
--> 5
--> 2
--> 3
--> 1

SELECT person_id, (SELECT name FROM people p WHERE p.id = v.person_id), count(*) FROM visits v GROUP BY person_id ORDER BY 1;
--: person_id | name | count
--> 1 | Alpha | 3
--> 2 | beta | 1
--> 3 | Gämma 100% | 1
--> NULL | NULL | 1

SELECT p.id, v.id FROM people p LEFT JOIN visits v ON v.id = (SELECT min(id) FROM visits w WHERE w.person_id = p.id) ORDER BY 1;
--: id | id
--> 1 | 10
--> 2 | 12
--> 3 | 13
--> 4 | NULL
--> 5 | NULL

SELECT ARRAY(SELECT id FROM people ORDER BY id DESC), ARRAY(SELECT name FROM people WHERE false);
--: array | array
--> {5,4,3,2,1} | {}

SELECT id, ARRAY(SELECT kind FROM visits v WHERE v.person_id = p.id ORDER BY v.id) AS kinds FROM people p ORDER BY id;
--: id | kinds
--> 1 | {check,scan,NULL}
--> 2 | {check}
--> 3 | {check}
--> 4 | {}
--> 5 | {}

SELECT p.id, v.id FROM people p, LATERAL (SELECT id FROM visits WHERE person_id = p.id ORDER BY id DESC LIMIT 2) v ORDER BY 1, 2;
--: id | id
--> 1 | 11
--> 1 | 15
--> 2 | 12
--> 3 | 13

SELECT p.id, v.cost, x.twice FROM people p LEFT JOIN LATERAL (SELECT cost FROM visits WHERE person_id = p.id ORDER BY cost LIMIT 1) v ON true CROSS JOIN LATERAL (SELECT p.age * 2 AS twice) x ORDER BY 1;
--: id | cost | twice
--> 1 | 20.00 | 68
--> 2 | 19.99 | 142
--> 3 | 0.00 | 16
--> 4 | NULL | 68
--> 5 | NULL | NULL

SELECT * FROM generate_series(1, 3);
--: generate_series
--> 1
--> 2
--> 3

SELECT n, n.n * 2 AS twice FROM generate_series(5, 1, -2) n;
--: n | twice
--> 5 | 10
--> 3 | 6
--> 1 | 2

SELECT generate_series(1, 3), unnest(ARRAY['a', 'b']);
--: generate_series | unnest
--> 1 | a
--> 2 | b
--> 3 | NULL

SELECT d FROM generate_series(DATE '2024-01-31', DATE '2024-03-31', INTERVAL '1 month') d;
--: d
--> 2024-01-31 00:00:00+00
--> 2024-02-29 00:00:00+00
--> 2024-03-29 00:00:00+00

SELECT m::date, count(v.id) FROM generate_series(TIMESTAMP '2024-01-01', TIMESTAMP '2024-04-01', '1 month') m LEFT JOIN visits v ON date_trunc('month', v.seen) = m GROUP BY 1 ORDER BY 1;
--: m | count
--> 2024-01-01 | 1
--> 2024-02-01 | 1
--> 2024-03-01 | 1
--> 2024-04-01 | 0

SELECT id, n FROM people, generate_series(1, id) AS g(n) WHERE id < 3 ORDER BY 1, 2;
--: id | n
--> 1 | 1
--> 2 | 1
--> 2 | 2

SELECT id, unnest(tags) FROM people ORDER BY 1, 2;
--: id | unnest
--> 1 | a
--> 1 | b
--> 2 | b c
--> 2 | NULL
--> 4 | a

SELECT id, tag FROM people, unnest(tags) tag ORDER BY 1, 2;
--: id | tag
--> 1 | a
--> 1 | b
--> 2 | b c
--> 2 | NULL
--> 4 | a

SELECT * FROM unnest(ARRAY['b', 'a']) WITH ORDINALITY;
--: unnest | ordinality
--> b | 1
--> a | 2

SELECT id, t.* FROM people LEFT JOIN LATERAL unnest(tags) WITH ORDINALITY AS t(tag, place) ON true ORDER BY id, place;
--: id | tag | place
--> 1 | a | 1
--> 1 | b | 2
--> 2 | b c | 1
--> 2 | NULL | 2
--> 3 | NULL | NULL
--> 4 | a | 1
--> 5 | NULL | NULL

SELECT * FROM unnest(ARRAY[1, 2, 3], ARRAY['a']) AS t(n, s);
--: n | s
--> 1 | a
--> 2 | NULL
--> 3 | NULL

SELECT * FROM generate_series(10, 30, 10) WITH ORDINALITY AS t(n, place);
--: n | place
--> 10 | 1
--> 20 | 2
--> 30 | 3

SELECT regexp_split_to_table('a, b,c', ',\s*'), generate_subscripts(ARRAY[7, 8], 1);
--: regexp_split_to_table | generate_subscripts
--> a | 1
--> b | 2
--> c | NULL

SELECT id FROM people ORDER BY id OFFSET 1 ROW FETCH NEXT 2 ROWS ONLY;
--: id
--> 2
--> 3

SELECT id FROM people ORDER BY id FETCH FIRST ROW ONLY;
--: id
--> 1

SELECT id FROM people ORDER BY id LIMIT ALL OFFSET 3;
--: id
--> 4
--> 5

SELECT id FROM people ORDER BY id LIMIT NULL OFFSET '4';
--: id
--> 5

SELECT age FROM people ORDER BY age DESC;
--: age
--> NULL
--> 71
--> 34
--> 34
--> 8

SELECT -id AS id FROM people ORDER BY id LIMIT 2;
--: id
--> -5
--> -4

SELECT name FROM people ORDER BY name COLLATE "C";
--: name
--> Alpha
--> Gämma 100%
--> O'Delta
--> beta
--> NULL

SELECT DISTINCT ON (person_id) person_id, id FROM visits ORDER BY person_id, id DESC;
--: person_id | id
--> 1 | 15
--> 2 | 12
--> 3 | 13
--> NULL | 14

SELECT kind, person_id, count(*), grouping(kind) FROM visits GROUP BY ROLLUP (kind, person_id) ORDER BY 4, 1, 2, 3;
--: kind | person_id | count | grouping
--> call | NULL | 1 | 0
--> call | NULL | 1 | 0
--> check | 1 | 1 | 0
--> check | 2 | 1 | 0
--> check | 3 | 1 | 0
--> check | NULL | 3 | 0
--> scan | 1 | 1 | 0
--> scan | NULL | 1 | 0
--> NULL | 1 | 1 | 0
--> NULL | NULL | 1 | 0
--> NULL | NULL | 6 | 1

SELECT age FROM people UNION SELECT minutes FROM visits UNION SELECT 99 ORDER BY 1;
--: age
--> 3
--> 7
--> 8
--> 15
--> 34
--> 40
--> 71
--> 99
--> NULL

SELECT 1, 1 UNION ALL SELECT 2, NULL UNION SELECT 3, 3 INTERSECT SELECT 3, 3 ORDER BY 1;
--: ?column? | ?column?
--> 1 | 1
--> 2 | NULL
--> 3 | 3

WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 3), once AS MATERIALIZED (SELECT sum(n) FROM up) SELECT * FROM once;
--: sum
--> 6

-- A query's own names hide the catalog's.
WITH pg_class AS (SELECT 1 AS mine) SELECT * FROM pg_class;
--: mine
--> 1

SELECT coalesce(a.id, b.id) AS id, a.age, b.minutes
FROM (SELECT id, age FROM people) a FULL JOIN (SELECT person_id AS id, minutes FROM visits WHERE id > 12) b USING (id) ORDER BY 1;
--: id | age | minutes
--> 1 | 34 | 15
--> 2 | 71 | NULL
--> 3 | 8 | NULL
--> 4 | 34 | NULL
--> 5 | NULL | NULL
--> NULL | NULL | 3

SELECT CASE WHEN id = 1 THEN 1 ELSE 0.5 END * 2 FROM people ORDER BY id;
--: ?column?
--> 2
--> 1.0
--> 1.0
--> 1.0
--> 1.0

SELECT x * 2, x::text FROM (SELECT 1 AS x UNION ALL SELECT 2.5) t ORDER BY 1;
--: ?column? | x
--> 2 | 1
--> 5.0 | 2.5

SELECT CASE WHEN id = 1 THEN 1 ELSE 0.5 END FROM people ORDER BY id;
--: case
--> 1
--> 0.5
--> 0.5
--> 0.5
--> 0.5

SELECT -age AS age FROM people ORDER BY age + 0, id;
--: age
--> -8
--> -34
--> -34
--> -71
--> NULL

SELECT age::text FROM people ORDER BY age;
--: age
--> 34
--> 34
--> 71
--> 8
--> NULL

SELECT age::text FROM people p ORDER BY p.age;
--: age
--> 8
--> 34
--> 34
--> 71
--> NULL

SELECT date_trunc('year', born) AS born, count(*) FROM people GROUP BY date_trunc('year', born) ORDER BY
    date_trunc('year', born);
--: born | count
--> 1952-01-01 00:00:00+00 | 1
--> 1989-01-01 00:00:00+00 | 1
--> 1990-01-01 00:00:00+00 | 1
--> 2016-01-01 00:00:00+00 | 1
--> NULL | 1

SELECT to_char(born, 'YYYY') AS born, count(*) FROM people GROUP BY 1 HAVING min(born) > '1960-01-01' ORDER BY 1;
--: born | count
--> 1989 | 1
--> 1990 | 1
--> 2016 | 1

SELECT to_char(born, 'YYYY') AS y, count(*) FROM people GROUP BY y ORDER BY y;
--: y | count
--> 1952 | 1
--> 1989 | 1
--> 1990 | 1
--> 2016 | 1
--> NULL | 1

SELECT date(seen), count(*) FROM visits GROUP BY date ORDER BY date;
--: date | count
--> 2023-12-31 | 1
--> 2024-01-07 | 1
--> 2024-02-29 | 1
--> 2024-03-31 | 1
--> 2024-10-27 | 1
--> NULL | 1

SELECT * FROM (SELECT to_char(born, 'YYYY') AS born, count(*) FROM people GROUP BY to_char(born, 'YYYY') ORDER BY
    to_char(born, 'YYYY') LIMIT 2) t;
--: born | count
--> 1952 | 1
--> 1989 | 1

SELECT DISTINCT age::text AS a FROM people ORDER BY age::text;
--: a
--> 34
--> 71
--> 8
--> NULL

SELECT DISTINCT ON (age) age AS a, id + 0 AS i FROM people ORDER BY age, i;
--: a | i
--> 8 | 3
--> 34 | 1
--> 71 | 2
--> NULL | 5

SELECT *, id FROM people ORDER BY 1 LIMIT 1;
--: id | name | age | active | score | fee | born | tags | id
--> 1 | Alpha | 34 | t | 1.5 | 10.50 | 1990-01-31 | {a,b} | 1

SELECT p.id, p.*, 1 AS id FROM people p ORDER BY p.id LIMIT 1;
--: id | id | name | age | active | score | fee | born | tags | id
--> 1 | 1 | Alpha | 34 | t | 1.5 | 10.50 | 1990-01-31 | {a,b} | 1

SELECT * FROM people p JOIN visits v ON v.person_id = p.id ORDER BY v.id LIMIT 1;
--: id | name | age | active | score | fee | born | tags | id | person_id | kind | minutes | cost | seen | logged
--> 1 | Alpha | 34 | t | 1.5 | 10.50 | 1990-01-31 | {a,b} | 10 | 1 | check | 15 | 20.00 | 2023-12-31 23:59:59 | 2023-12-31 23:30:00+00

SELECT age * 2147483647::int FROM people;
--! integer out of range

SELECT -9223372036854775808, - 2 + 3, -age::float8, 3 - -2, -age * 2, -(2) ^ 2 FROM people WHERE id = 1;
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column?
--> -9223372036854775808 | 1 | -34 | 5 | -68 | 4

SELECT id FROM visits WHERE seen BETWEEN '0001-01-01' AND date '9999-12-31' ORDER BY id;
--: id
--> 10
--> 11
--> 12
--> 13
--> 14

SELECT id, g FROM people CROSS JOIN generate_series(1, id) g WHERE id < 4 ORDER BY 1, 2;
--: id | g
--> 1 | 1
--> 2 | 1
--> 2 | 2
--> 3 | 1
--> 3 | 2
--> 3 | 3

SELECT kind, grouping(kind), count(*) FROM visits GROUP BY ROLLUP (kind) ORDER BY 2, 1;
--: kind | grouping | count
--> call | 0 | 1
--> check | 0 | 3
--> scan | 0 | 1
--> NULL | 0 | 1
--> NULL | 1 | 6

SELECT id FROM people WHERE (id, age) IN ((1, 34), (2, 70));
--: id
--> 1

SELECT id FROM people WHERE active = 't' OR active IS NOT TRUE AND name ILIKE 'B%' ORDER BY id;
--: id
--> 1
--> 2
--> 3

SELECT name FROM people WHERE name LIKE '%100\%' OR name LIKE 'A_pha' ESCAPE '' ORDER BY 1;
--: name
--> Alpha
--> Gämma 100%

SELECT count(*) FROM people WHERE age = '34' OR name = 'x' OR id IN ('1', '2');
--: count
--> 3

SELECT public.people.id, people.name FROM public.people ORDER BY 1 LIMIT 1;
--: id | name
--> 1 | Alpha

SELECT generate_series(1, 2) AS a, generate_series(1, 3) AS b;
--: a | b
--> 1 | 1
--> 2 | 2
--> NULL | 3

SELECT generate_series(min(seen), max(seen), '100 days') FROM visits;
--: generate_series
--> 2023-12-31 23:59:59
--> 2024-04-09 23:59:59
--> 2024-07-18 23:59:59
--> 2024-10-26 23:59:59

SELECT 1 AS "a b", 2 "A", 3 value, 4 AS "a b" UNION ALL SELECT 1, 1, 1, 1 ORDER BY value;
--: a b | A | value | a b
--> 1 | 1 | 1 | 1
--> 1 | 2 | 3 | 4

SELECT id FROM people WHERE name IS DISTINCT FROM 'Alpha' AND id < 3;
--: id
--> 2

SELECT E'a\tb\\', U&'\0041', $$it's$$, 'a''b', 'a\b';
--: ?column? | ?column? | ?column? | ?column? | ?column?
--> "a\tb\\" | A | it's | a'b | a\b

SELECT coalesce(p.id, v.id) AS id, name FROM people p FULL JOIN visits v USING (id) ORDER BY id LIMIT 7;
--: id | name
--> 1 | Alpha
--> 2 | beta
--> 3 | Gämma 100%
--> 4 | O'Delta
--> 5 | NULL
--> 10 | NULL
--> 11 | NULL
