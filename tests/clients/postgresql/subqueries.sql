-- Subqueries and lateral joins in the forms that DataFusion refuses or gets wrong, and in their neighbours.

SELECT id, t, n FROM people, unnest(tags) WITH ORDINALITY u(t, n) ORDER BY id, n;
--: id | t | n
--> 1 | a | 1
--> 1 | b | 2
--> 2 | b c | 1
--> 2 | NULL | 2
--> 4 | a | 1

SELECT id, t FROM people LEFT JOIN LATERAL unnest(tags) t ON true ORDER BY id, t;
--: id | t
--> 1 | a
--> 1 | b
--> 2 | b c
--> 2 | NULL
--> 3 | NULL
--> 4 | a
--> 5 | NULL

SELECT id, t FROM people LEFT JOIN unnest(tags) t ON t = 'a' ORDER BY id, t;
--: id | t
--> 1 | a
--> 2 | NULL
--> 3 | NULL
--> 4 | a
--> 5 | NULL

SELECT id, t FROM people JOIN unnest(tags) t ON t = 'a' ORDER BY id, t;
--: id | t
--> 1 | a
--> 4 | a

SELECT id, (SELECT count(*) FROM unnest(tags) t WHERE t LIKE 'b%') FROM people ORDER BY id;
--: id | count
--> 1 | 1
--> 2 | 1
--> 3 | 0
--> 4 | 0
--> 5 | 0

SELECT id, (SELECT string_agg(t || v.id, ',' ORDER BY t, v.id) FROM visits v, unnest(tags) t WHERE v.person_id =
    p.id) FROM people p ORDER BY id;
--: id | string_agg
--> 1 | a10,a11,a15,b10,b11,b15
--> 2 | b c12
--> 3 | NULL
--> 4 | NULL
--> 5 | NULL

SELECT p.id, v.* FROM people p LEFT JOIN LATERAL (SELECT id, kind FROM visits WHERE person_id = p.id ORDER BY id
    DESC LIMIT 2) v ON v.id > 10 + p.id ORDER BY 1, 2;
--: id | id | kind
--> 1 | 15 | NULL
--> 2 | NULL | NULL
--> 3 | NULL | NULL
--> 4 | NULL | NULL
--> 5 | NULL | NULL

SELECT p.id, n FROM people p, LATERAL (SELECT count(*) n FROM visits WHERE person_id = p.id) v ORDER BY 1;
--: id | n
--> 1 | 3
--> 2 | 1
--> 3 | 1
--> 4 | 0
--> 5 | 0

SELECT p.id, d FROM people p, LATERAL (SELECT age * 2 AS d) v ORDER BY 1;
--: id | d
--> 1 | 68
--> 2 | 142
--> 3 | 16
--> 4 | 68
--> 5 | NULL

SELECT id, id IN (SELECT person_id FROM visits), id NOT IN (SELECT person_id FROM visits), id > ALL (SELECT
    person_id FROM visits WHERE person_id < 3) FROM people ORDER BY id;
--: id | ?column? | ?column? | ?column?
--> 1 | t | f | f
--> 2 | t | f | f
--> 3 | t | f | t
--> 4 | NULL | NULL | t
--> 5 | NULL | NULL | t

SELECT id FROM people WHERE id NOT IN (SELECT person_id FROM visits) OR id = 1 ORDER BY id;
--: id
--> 1

SELECT id FROM people WHERE NOT (id IN (SELECT person_id FROM visits) OR id = 1) ORDER BY id;
--: id

SELECT id FROM people WHERE (id IN (SELECT person_id FROM visits)) IS NULL ORDER BY id;
--: id
--> 4
--> 5

SELECT id FROM people p WHERE age NOT IN (SELECT minutes FROM visits v WHERE v.person_id = p.id) ORDER BY id;
--: id
--> 1
--> 2
--> 4
--> 5

SELECT id FROM people WHERE id NOT IN (SELECT person_id FROM visits) ORDER BY id;
--: id

SELECT id FROM people p WHERE EXISTS (SELECT count(*) FROM visits v WHERE v.person_id = p.id) ORDER BY id;
--: id
--> 1
--> 2
--> 3
--> 4
--> 5

SELECT id FROM people p WHERE EXISTS (SELECT 1 FROM visits v WHERE v.person_id = p.id OFFSET 1) ORDER BY id;
--: id
--> 1

SELECT id FROM people p WHERE EXISTS (SELECT 1 FROM visits v WHERE v.person_id = p.id HAVING count(*) = 0) ORDER BY
    id;
--: id
--> 4
--> 5

SELECT id FROM people p WHERE 0 IN (SELECT count(*) FROM visits v WHERE v.person_id = p.id) ORDER BY id;
--: id
--> 4
--> 5

SELECT id FROM people p WHERE EXISTS (SELECT 1 FROM visits v WHERE v.id > p.id + 10 GROUP BY kind HAVING count(*) >
    1) ORDER BY id;
--: id
--> 1

SELECT id, (SELECT coalesce(max(minutes), -1) + count(*) FROM visits v WHERE v.person_id = p.id) FROM people p ORDER
    BY id;
--: id | ?column?
--> 1 | 43
--> 2 | 8
--> 3 | 0
--> 4 | -1
--> 5 | -1

SELECT id, (SELECT count(*) FROM visits v WHERE v.person_id < p.id) FROM people p ORDER BY id;
--: id | count
--> 1 | 0
--> 2 | 3
--> 3 | 4
--> 4 | 5
--> 5 | 5

SELECT id FROM people p WHERE id IN (SELECT row_number() OVER () FROM visits v WHERE v.person_id = p.id) ORDER BY id;
--: id
--> 1

SELECT id FROM people p WHERE EXISTS (SELECT 1 FROM visits v LEFT JOIN "lab results" l ON l.visit_id = v.id AND
    l."Value" > p.age WHERE l.visit_id IS NULL AND v.id = 11) ORDER BY id;
--: id
--> 5

SELECT id FROM people p WHERE EXISTS (SELECT 1 FROM visits WHERE person_id = p.id UNION ALL SELECT 1 FROM visits
    WHERE minutes = p.age) ORDER BY id;
--: id
--> 1
--> 2
--> 3

SELECT age, (SELECT count(*) FROM visits WHERE minutes < p.age LIMIT 1) FROM people p GROUP BY age ORDER BY age;
--: age | count
--> 8 | 2
--> 34 | 4
--> 71 | 5
--> NULL | 0

SELECT id FROM people p ORDER BY (SELECT max(id) FROM visits WHERE person_id = p.id LIMIT 1) NULLS FIRST, id;
--: id
--> 4
--> 5
--> 2
--> 3
--> 1

SELECT sum((EXISTS (SELECT 1 FROM visits WHERE person_id = p.id))::int) FROM people p;
--: sum
--> 3

SELECT EXISTS (SELECT 1 FROM visits WHERE person_id = p.id) AS e, count(*) FROM people p GROUP BY 1 ORDER BY 1;
--: e | count
--> f | 2
--> t | 3

SELECT p.id, v.id FROM people p LEFT JOIN visits v ON v.id = (SELECT min(id) FROM visits w WHERE w.person_id = p.id
    LIMIT 1) ORDER BY 1;
--: id | id
--> 1 | 10
--> 2 | 12
--> 3 | 13
--> 4 | NULL
--> 5 | NULL

WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n, EXISTS (SELECT 1 FROM people
    WHERE id = n + 3) FROM r ORDER BY n;
--: n | exists
--> 1 | t
--> 2 | t
--> 3 | f

SELECT id, ARRAY(SELECT kind FROM visits WHERE person_id = p.id ORDER BY id DESC) FROM people p ORDER BY id;
--: id | array
--> 1 | {NULL,scan,check}
--> 2 | {check}
--> 3 | {check}
--> 4 | {}
--> 5 | {}

SELECT p.id FROM people p WHERE EXISTS (
    SELECT 1 FROM "lab results" l LEFT JOIN (SELECT * FROM visits WHERE person_id = p.id) v ON v.id = l.visit_id WHERE v.id IS NULL
) ORDER BY 1;
--: id
--> 2
--> 3
--> 4
--> 5

SELECT p.id, (
    SELECT count(*) FROM "lab results" l LEFT JOIN (SELECT * FROM visits WHERE person_id = p.id) v ON v.id = l.visit_id
) AS n FROM people p ORDER BY 1;
--: id | n
--> 1 | 3
--> 2 | 3
--> 3 | 3
--> 4 | 3
--> 5 | 3
