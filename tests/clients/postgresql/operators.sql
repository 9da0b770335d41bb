-- Operators whose meaning in DataFusion is another.

SELECT 2^3, 2 ^ 0.5, 2 ^ -1, 2 * 3 ^ 2, 2 ^ 3 ^ 2, -2 ^ 2;
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column?
--> 8 | 1.4142135623730950 | 0.5 | 18 | 64 | 4

SELECT age ^ 2 AS a, score ^ 2 AS b FROM people ORDER BY id;
--: a | b
--> 1156 | 2.25
--> 5041 | 5.0625
--> 64 | 100
--> 1156 | 6.25
--> NULL | NULL

SELECT 5 # 3, 5 & 3, 5 | 3, 1 << 4, 256 >> 2;
--: ?column? | ?column? | ?column? | ?column? | ?column?
--> 6 | 1 | 7 | 16 | 64

SELECT 7 / 2, -7 / 2, 7 % 3, -7 % 3, 7 / 2.0, 7.5 % 2, 1 / 3::numeric;
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column? | ?column?
--> 3 | -3 | 1 | -1 | 3.5000000000000000 | 1.5 | 0.33333333333333333333

SELECT 1 / 0;
--! division by zero

SELECT 1.0 / 0;
--! division by zero

SELECT score / 0 FROM people;
--! division by zero

SELECT fee / 0 FROM people;
--! division by zero

SELECT age % 0 FROM people;
--! division by zero

SELECT id, CASE WHEN age <> 34 THEN 100 / (age - 34) END AS q, score / NULLIF(age - 34, 0) AS r FROM people ORDER BY id;
--: id | q | r
--> 1 | NULL | NULL
--> 2 | 2 | -0.060810810810810814
--> 3 | -3 | -0.38461538461538464
--> 4 | NULL | NULL
--> 5 | NULL | NULL

SELECT 9223372036854775807 + 1;
--! bigint out of range

SELECT id * 9223372036854775807 FROM people;
--! bigint out of range

SELECT age * 2147483647::int FROM people;
--! integer out of range

SELECT -9223372036854775807 - id FROM people;
--! bigint out of range

SELECT fee * 2 AS a, fee / 3 AS b, fee + 0.1 AS c, fee * fee AS d, fee % 1 AS e, -fee AS f FROM people ORDER BY id;
--: a | b | c | d | e | f
--> 21.00 | 3.5000000000000000 | 10.60 | 110.2500 | 0.50 | -10.50
--> 0.10 | 0.01666666666666666667 | 0.15 | 0.0025 | 0.05 | -0.05
--> 2468.00 | 411.3333333333333333 | 1234.10 | 1522756.0000 | 0.00 | -1234.00
--> -5.00 | -0.83333333333333333333 | -2.40 | 6.2500 | -0.50 | 2.50
--> NULL | NULL | NULL | NULL | NULL | NULL

SELECT 'a' || 1, 1 || 'a', 'a' || NULL, 'a' || true, 'on ' || DATE '2024-03-01', 'a' || 1 + 2;
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column?
--> a1 | 1a | NULL | atrue | on 2024-03-01 | a3

SELECT name || ':' || age || ':' || score || ':' || fee AS label FROM people ORDER BY id;
--: label
--> Alpha:34:1.5:10.50
--> beta:71:-2.25:0.05
--> Gämma 100%:8:10:1234.00
--> O'Delta:34:2.5:-2.50
--> NULL

SELECT ARRAY[1, 2] || 3, 0 || ARRAY[1], ARRAY[1] || ARRAY[2, 3], ARRAY['a'] || NULL::text[];
--: ?column? | ?column? | ?column? | ?column?
--> {1,2,3} | {0,1} | {1,2,3} | {a}

SELECT 'a%' LIKE 'a!%' ESCAPE '!', 'ab' LIKE 'a!%' ESCAPE '!', 'a_' LIKE 'a\_', 'a\b' LIKE 'a\b' ESCAPE '', 'A_' ILIKE 'a#_' ESCAPE '#';
--: ?column? | ?column? | ?column? | ?column? | ?column?
--> t | f | t | t | t

SELECT id FROM people WHERE name LIKE '%/%' ESCAPE '/';
--: id
--> 3

SELECT 'abc' ~~ 'a%', 'abc' !~~ 'a%', 'ABC' ~~* 'a%', 'abc' ^@ 'ab';
--: ?column? | ?column? | ?column? | ?column?
--> t | f | t | t

SELECT 'abc' SIMILAR TO 'a%', 'abc' SIMILAR TO 'b', 'abc' SIMILAR TO '_(b|x)_', 'abc' SIMILAR TO 'a.c', 'abc' NOT SIMILAR TO '[a-c]+';
--: ?column? | ?column? | ?column? | ?column? | ?column?
--> t | f | t | f | f

SELECT name ~ '^[A-Z]' AS a, name ~* '^B' AS b, name !~ '\d' AS c, name !~* 'ALPHA' AS d FROM people ORDER BY id;
--: a | b | c | d
--> t | f | t | f
--> f | t | t | t
--> t | f | f | t
--> t | f | t | t
--> NULL | NULL | NULL | NULL

SELECT 'a cat' ~ '\mcat\M', 'a cat' ~ '\ycat', 'a1' ~ '[[:alpha:]][[:digit:]]', E'a\nb' ~ 'a.b';
--: ?column? | ?column? | ?column? | ?column?
--> t | t | t | t

SELECT 'abc' OPERATOR(pg_catalog.~) '^a' COLLATE pg_catalog.default, 1 OPERATOR(pg_catalog.+) 2;
--: ?column? | ?column?
--> t | 3

SELECT 1 = ANY(ARRAY[1, NULL]), 2 = ANY(ARRAY[1, NULL]), 2 <> ALL(ARRAY[1, NULL]), 1 <> ALL(ARRAY[1, NULL]), NULL::int = ANY('{}'::int[]);
--: ?column? | ?column? | ?column? | ?column? | ?column?
--> t | NULL | NULL | f | f

SELECT 3 > ALL(ARRAY[1, 2]), 1 < ANY(ARRAY[1, 2]), 1 <> ANY(ARRAY[1, 1]), 1 = ALL('{}'::int[]), 2 = SOME('{1,2}');
--: ?column? | ?column? | ?column? | ?column? | ?column?
--> t | t | f | t | t

SELECT 'a' = ANY(tags) AS a, 'a' <> ALL(tags) AS b FROM people ORDER BY id;
--: a | b
--> t | f
--> NULL | NULL
--> f | t
--> t | f
--> NULL | NULL

SELECT 1 IN (1, NULL), 2 IN (1, NULL), 2 NOT IN (1, NULL), (1, 'a') IN ((1, 'a'), (2, 'b')), (1, 2) < (1, 3);
--: ?column? | ?column? | ?column? | ?column? | ?column?
--> t | NULL | NULL | t | t

SELECT 2 BETWEEN 3 AND 1, NULL IS DISTINCT FROM 1, NULL::boolean IS UNKNOWN, 1 NOTNULL;
--: ?column? | ?column? | ?column? | ?column?
--> f | t | t | t

SELECT id FROM people WHERE age IS DISTINCT FROM 34 AND active ORDER BY id;
--: id
--> 3

SELECT ARRAY[1, 2] @> ARRAY[2], ARRAY[1] <@ ARRAY[2], ARRAY[1, 2] && ARRAY[2, 3], ARRAY[1, 2] = '{1,2}';
--: ?column? | ?column? | ?column? | ?column?
--> t | f | t | t

SELECT tags[1] AS a, tags[0] AS b, tags[-1] AS c, tags[9] AS d, tags[1:1] AS e, tags[2:] AS f FROM people ORDER BY id;
--: a | b | c | d | e | f
--> a | NULL | NULL | NULL | {a} | {b}
--> b c | NULL | NULL | NULL | {"b c"} | {NULL}
--> NULL | NULL | NULL | NULL | {} | {}
--> a | NULL | NULL | NULL | {a} | {}
--> NULL | NULL | NULL | NULL | NULL | NULL

SELECT id FROM people WHERE age = '34' AND active = 't' AND born < '2000-01-01' AND fee > '9' AND score < '10';
--: id
--> 1

SELECT '10' > 9, '2' + 3, 'B' < 'a', 'NaN'::float8 = 'NaN'::float8, 'NaN'::float8 > 1e300, -0.0::float8 = 0.0::float8;
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column?
--> t | 5 | t | t | t | t

SELECT (1, NULL) IS NULL AS a, (1, NULL) IS NOT NULL AS b, (NULL, NULL) IS NULL AS c, (1, NULL) = (1, NULL) AS d,
    (1, NULL) <> (2, NULL) AS e, ROW(1, 'a') = ROW(1, 'a') AS f;
--: a | b | c | d | e | f
--> f | f | t | NULL | t | t

SELECT id FROM people WHERE (id, age) IN ((1, 34), (2, 8)) OR id IN (age - 5, -1) ORDER BY id;
--: id
--> 1
--> 3

SELECT id FROM visits WHERE cost = 0 OR 100 / cost > 4 ORDER BY id;
--: id
--> 10
--> 12
--> 13

SELECT id FROM (SELECT * FROM visits WHERE cost <> 0) AS paid WHERE 100 / cost > 4 ORDER BY id;
--: id
--> 10
--> 12

SELECT id FROM (SELECT id, 100 / nullif(cost, 0) AS share FROM visits) AS paid WHERE share > 4 ORDER BY id;
--: id
--> 10
--> 12
