-- Functions of texts, numbers and arrays, and aggregates.

SELECT length('Gämma'), octet_length('Gämma'), initcap('ab cD-ef'), reverse('abc'), left('abc', -1), right('abc', -1), lpad('abc', 2), rpad('a', 4, 'xy'), repeat('a', -1);
--: length | octet_length | initcap | reverse | left | right | lpad | rpad | repeat
--> 5 | 6 | Ab Cd-Ef | cba | ab | bc | ab | axyx | ""

SELECT substr('abcdef', 0, 3), substr('abcdef', -1), substring('abcdef' FROM 2 FOR 2), substring('abcdef' FOR 2), substring('ab12' FROM '[0-9]+'), substring('ab12' FROM '([a-z])[0-9]'), overlay('abcdef' PLACING 'X' FROM 2 FOR 3);
--: substr | substr | substring | substring | substring | substring | overlay
--> ab | abcdef | bc | ab | 12 | b | aXef

SELECT substr('abc', 1, -1);
--! negative substring length not allowed

SELECT split_part('a,b,c', ',', 2), split_part('a,b,c', ',', -1), split_part('a', ',', 3), strpos('abc', 'x'), translate('abc', 'ab', 'x'), replace('abc', '', 'x'), btrim('xax', 'x'), trim(LEADING FROM ' a '), ascii('ä'), chr(228);
--: split_part | split_part | split_part | strpos | translate | replace | btrim | ltrim | ascii | chr
--> b | c | "" | 0 | xc | abc | a | "a " | 228 | ä

SELECT concat('a', NULL, 1, true), concat_ws('-', 'a', NULL, 2.0::float8), md5('a'), to_hex(255), starts_with('abc', 'a');
--: concat | concat_ws | md5 | to_hex | starts_with
--> a1t | a-2 | 0cc175b9c0f1b6a831c399e269772661 | ff | t

SELECT format('%s, %I, %L, %L, %%', 'a b', 'a b', 'it''s', NULL), format('%2$s %1$s', 1, 2), format('%5s|%-5s|', 'a', 'b');
--: format | format | format
--> a b, "a b", 'it''s', NULL, % | 2 1 | "    a\u007cb    \u007c"

SELECT quote_ident('abc'), quote_ident('Abc'), quote_ident('select'), quote_ident('a"b'), quote_ident('name'), quote_literal('a''b'), quote_literal(1), quote_nullable(NULL::text), parse_ident('A."B c"');
--: quote_ident | quote_ident | quote_ident | quote_ident | quote_ident | quote_literal | quote_literal | quote_nullable | parse_ident
--> abc | "\"Abc\"" | "\"select\"" | "\"a\"\"b\"" | name | 'a''b' | '1' | "NULL" | {a,"B c"}

SELECT regexp_replace('a1b22', '\d+', '#'), regexp_replace('a1b22', '\d+', '#', 'g'), regexp_replace('ab', '(a)(b)', '\2\1'), regexp_replace('ab', 'A', '[\&]', 'i'), regexp_replace('ab', 'a', '$1');
--: regexp_replace | regexp_replace | regexp_replace | regexp_replace | regexp_replace
--> a#b22 | a#b# | ba | [a]b | $1b

SELECT regexp_match('a1b22', '([a-z])(\d\d)'), regexp_match('a', 'x'), regexp_split_to_array('a b  c', '\s+'), regexp_count('a1b22', '\d');
--: regexp_match | regexp_match | regexp_split_to_array | regexp_count
--> {b,22} | NULL | {a,b,c} | 3

SELECT string_to_array('a,,b', ','), string_to_array('', ','), string_to_array('ab', NULL), array_to_string(ARRAY['a', NULL, 'b'], '-'), array_to_string(ARRAY['a', NULL], '-', '?');
--: string_to_array | string_to_array | string_to_array | array_to_string | array_to_string
--> {a,"",b} | {} | {a,b} | a-b | a-?

SELECT array_length(tags, 1), cardinality(tags), array_lower(tags, 1), array_upper(tags, 1), array_position(tags, 'b'), array_append(tags, 'z'), array_remove(tags, 'a') FROM people ORDER BY id;
--: array_length | cardinality | array_lower | array_upper | array_position | array_append | array_remove
--> 2 | 2 | 1 | 2 | 2 | {a,b,z} | {b}
--> 2 | 2 | 1 | 2 | NULL | {"b c",NULL,z} | {"b c",NULL}
--> NULL | 0 | NULL | NULL | NULL | {z} | {}
--> 1 | 1 | 1 | 1 | NULL | {a,z} | {}
--> NULL | NULL | NULL | NULL | NULL | {z} | NULL

SELECT round(2.5::float8), round(3.5::float8), round(2.5::numeric), round(-2.5::numeric), round(1234.567, 2), round(1234.567, -2), trunc(-1.99), trunc(1.999, 2), ceil(-1.5), ceiling(1.2), floor(-1.5);
--: round | round | round | round | round | round | trunc | trunc | ceil | ceiling | floor
--> 2 | 4 | 3 | -3 | 1234.57 | 1200 | -1 | 1.99 | -1 | 2 | -2

SELECT round(fee), round(fee, 1), trunc(fee, 1), ceil(fee), abs(fee), sign(fee), round(age), round(score::numeric, 1) FROM people ORDER BY id;
--: round | round | trunc | ceil | abs | sign | round | round
--> 11 | 10.5 | 10.5 | 11 | 10.50 | 1 | 34 | 1.5
--> 0 | 0.1 | 0.0 | 1 | 0.05 | 1 | 71 | -2.3
--> 1234 | 1234.0 | 1234.0 | 1234 | 1234.00 | 1 | 8 | 10.0
--> -3 | -2.5 | -2.5 | -2 | 2.50 | -1 | 34 | 2.5
--> NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT log(100), log(2, 8), ln(exp(1)), log10(1000), power(2, 10), power(2, -1), sqrt(2), cbrt(27), mod(-7, 3), div(7, 2), gcd(12, 18), pi(), degrees(pi());
--: log | log | ln | log10 | power | power | sqrt | cbrt | mod | div | gcd | pi | degrees
--> 2 | 3.0000000000000000 | 1 | 3 | 1024 | 0.5 | 1.4142135623730951 | 3.0000000000000004 | -1 | 3 | 6 | 3.141592653589793 | 180

SELECT sqrt(-1);
--! cannot take square root of a negative number

SELECT width_bucket(age, 0, 100, 10), width_bucket(score, 0, 10, 4) FROM people ORDER BY id;
--: width_bucket | width_bucket
--> 4 | 1
--> 8 | 0
--> 1 | 5
--> 4 | 2
--> NULL | NULL

SELECT greatest(1, NULL, 3), least('b', 'a'), coalesce(NULL, 2, 1 / 0), nullif(1, 1);
--: greatest | least | coalesce | nullif
--> 3 | a | 2 | NULL

SELECT count(age), count(DISTINCT age), sum(age), avg(age), sum(fee), avg(fee), avg(score), min(name), max(born), sum(age) / count(age) AS whole FROM people;
--: count | count | sum | avg | sum | avg | avg | min | max | whole
--> 4 | 3 | 147 | 36.7500000000000000 | 1242.05 | 310.5125000000000000 | 2.9375 | Alpha | 2016-01-03 | 36

SELECT sum(id) / 2 AS half FROM people;
--: half
--> 7.5000000000000000

SELECT count(*), sum(age), max(name), array_agg(id), string_agg(name, ','), bool_and(active) FROM people WHERE false;
--: count | sum | max | array_agg | string_agg | bool_and
--> 0 | NULL | NULL | NULL | NULL | NULL

SELECT string_agg(kind, ',' ORDER BY id DESC), array_agg(minutes ORDER BY id DESC), count(*) FILTER (WHERE cost > 20) FROM visits;
--: string_agg | array_agg | count
--> call,check,check,scan,check | {15,3,NULL,7,40,15} | 2

SELECT bool_and(active), bool_or(active), every(age > 1), stddev(age), variance(age), var_pop(score), corr(age, score), bit_or(age) FROM people;
--: bool_and | bool_or | every | stddev | variance | var_pop | corr | bit_or
--> f | t | t | 25.9149249146767418 | 671.5833333333333333 | 19.76171875 | -0.9410859430289544 | 111

SELECT percentile_cont(0.375) WITHIN GROUP (ORDER BY minutes) FROM visits;
--: percentile_cont
--> 11

SELECT max(seen) - min(seen) AS span, avg(logged - seen) FILTER (WHERE id = 10), sum(minutes * INTERVAL '1 minute') FROM visits;
--: span | avg | sum
--> 300 days 02:30:01.000123 | -00:29:59 | 01:20:00

SELECT id, rank() OVER w, dense_rank() OVER w, ntile(2) OVER (ORDER BY id), sum(minutes) OVER w, lag(id, 1, 0) OVER (ORDER BY id), percent_rank() OVER w FROM visits WINDOW w AS (ORDER BY minutes) ORDER BY id;
--: id | rank | dense_rank | ntile | sum | lag | percent_rank
--> 10 | 3 | 3 | 1 | 40 | 0 | 0.4
--> 11 | 5 | 4 | 1 | 80 | 10 | 0.8
--> 12 | 2 | 2 | 1 | 10 | 11 | 0.2
--> 13 | 6 | 5 | 2 | 80 | 12 | 1
--> 14 | 1 | 1 | 2 | 3 | 13 | 0
--> 15 | 3 | 3 | 2 | 40 | 14 | 0.4

SELECT no_such_function(1);
--! function no_such_function(integer) does not exist

SELECT sum(age) AS age FROM people HAVING sum(age) > 1 ORDER BY sum(age);
--: age
--> 147

SELECT kind, sum(minutes) minutes FROM visits GROUP BY kind ORDER BY sum(minutes) DESC NULLS LAST, kind;
--: kind | minutes
--> scan | 40
--> check | 22
--> NULL | 15
--> call | 3

SELECT sum(CASE WHEN id > 1 THEN 1 ELSE 0 END) / 3, sum(id) / count(*), sum(age) / count(*), sum(id) * 1.0 / 4,
    round(sum(id) / 7, 2), sum(id) % 4 FROM people;
--: ?column? | ?column? | ?column? | ?column? | round | ?column?
--> 1 | 3.0000000000000000 | 29 | 3.7500000000000000 | 2.14 | 3

SELECT sum(id) FILTER (WHERE active), sum(DISTINCT id), avg(id), round(avg(age)), avg(age)::int, avg(fee),
    round(avg(fee), 2), sum(fee) / count(fee) FROM people;
--: sum | sum | avg | round | avg | avg | round | ?column?
--> 4 | 15 | 3.0000000000000000 | 37 | 37 | 310.5125000000000000 | 310.51 | 310.5125000000000000

SELECT count(*) FROM visits WHERE minutes - 15 <> 0 AND 100 / (minutes - 15) > 1;
--: count
--> 1

SELECT id FROM people WHERE score - 1.5 <> 0 AND 1 / (score - 1.5) > 0 ORDER BY id;
--: id
--> 3
--> 4

SELECT id, 1 / nullif(score - 1.5, 0), CASE WHEN score = 1.5 THEN 0 ELSE 1 / (score - 1.5) END FROM people ORDER BY
    id;
--: id | ?column? | case
--> 1 | NULL | 0
--> 2 | -0.26666666666666666 | -0.26666666666666666
--> 3 | 0.11764705882352941 | 0.11764705882352941
--> 4 | 1 | 1
--> 5 | NULL | NULL

SELECT substring('abcdef', 0, 3), substr('abcdef', -1, 4), substring('abcdef' FROM '(c.)e'), left('abc', -1),
    lpad('abc', 2), initcap('a-b c_d'), position('' IN 'a'), repeat('a', -1), to_hex(255), char_length('ä'),
    octet_length('ä'), overlay('abc' PLACING 'x' FROM 2);
--: substring | substr | substring | left | lpad | initcap | position | repeat | to_hex | char_length | octet_length | overlay
--> ab | ab | cd | ab | ab | A-B C_D | 1 | "" | ff | 1 | 2 | axc

SELECT log(100), log(2, 8), ln(1), exp(0), power(2, 10), power(2, -1), power(2::int, 0.5), sqrt(4), cbrt(27),
    mod(-7, 3), div(7, 2), sign(-2), trunc(-2.7), ceil(2.1), ceiling(7), floor(7), round(7), round(2.5),
    round(2.5::float8), round(1234, -2), abs(-2), width_bucket(5, 0, 10, 4);
--: log | log | ln | exp | power | power | power | sqrt | cbrt | mod | div | sign | trunc | ceil | ceiling | floor | round | round | round | round | abs | width_bucket
--> 2 | 3.0000000000000000 | 0 | 1 | 1024 | 0.5 | 1.4142135623730950 | 2 | 3.0000000000000004 | -1 | 3 | -1 | -2 | 3 | 7 | 7 | 7 | 3 | 2 | 1200 | 2 | 3

SELECT floor(age / 10) * 10, floor(age / 10.0) * 10, floor(age) / 4, round(age) / 4, ceil(fee), trunc(fee, 1),
    (floor(age))::text, round(fee), round(fee, 1)::text FROM people ORDER BY id;
--: ?column? | ?column? | ?column? | ?column? | ceil | trunc | floor | round | round
--> 30 | 30 | 8.5 | 8.5 | 11 | 10.5 | 34 | 11 | 10.5
--> 70 | 70 | 17.75 | 17.75 | 1 | 0.0 | 71 | 0 | 0.1
--> 0 | 0 | 2 | 2 | 1234 | 1234.0 | 8 | 1234 | 1234.0
--> 30 | 30 | 8.5 | 8.5 | -2 | -2.5 | 34 | -3 | -2.5
--> NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT fee * 1.1, fee + 0.1, fee = 0.05, fee * fee, fee::float8, fee::int, fee::numeric(5,0), score::numeric(6,1),
    score::int FROM people ORDER BY id;
--: ?column? | ?column? | ?column? | ?column? | fee | fee | fee | score | score
--> 11.550 | 10.60 | f | 110.2500 | 10.5 | 11 | 11 | 1.5 | 2
--> 0.055 | 0.15 | t | 0.0025 | 0.05 | 0 | 0 | -2.3 | -2
--> 1357.400 | 1234.10 | f | 1522756.0000 | 1234 | 1234 | 1234 | 10.0 | 10
--> -2.750 | -2.40 | f | 6.2500 | -2.5 | -3 | -3 | 2.5 | 2
--> NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT stddev(age), variance(age), var_pop(age), corr(age, id), bool_or(active), every(active), bit_or(age),
    min(tags), max(name) FROM people;
--: stddev | variance | var_pop | corr | bool_or | every | bit_or | min | max
--> 25.9149249146767418 | 671.5833333333333333 | 503.6875000000000000 | -0.3138448231593894 | t | f | 111 | {} | beta

SELECT rank() OVER (ORDER BY age) / 2, row_number() OVER (ORDER BY id) - 3, lag(age, 1, 0) OVER (ORDER BY id),
    ntile(2) OVER (ORDER BY id) FROM people ORDER BY id;
--: ?column? | ?column? | lag | ntile
--> 1 | -2 | 0 | 1
--> 2 | -1 | 34 | 1
--> 0 | 0 | 71 | 1
--> 1 | 1 | 8 | 2
--> 2 | 2 | 34 | 2

SELECT 'nan'::float8 = 'nan'::float8, 'nan'::float8 > 1, 0::float8 = -0::float8, '-inf'::float8, 1e-5::float8,
    1e15::float8, 123456789012345::float8, 0.0001::float8, 1e6::real;
--: ?column? | ?column? | ?column? | float8 | float8 | float8 | float8 | float8 | float4
--> t | t | t | -Infinity | 1e-05 | 1e+15 | 123456789012345 | 0.0001 | 1e+06

SELECT ARRAY[1, 2]::text[], '{1,NULL}'::int[], '{}'::int[], ARRAY[]::text[], array_length('{}'::int[], 1),
    cardinality('{}'::int[]), 1 = ANY('{}'::int[]), 3 = ANY(ARRAY[1, NULL]), 3 > ALL(ARRAY[1, 2]), 'a' = ANY(tags)
    FROM people ORDER BY id;
--: array | int4 | int4 | array | array_length | cardinality | ?column? | ?column? | ?column? | ?column?
--> {1,2} | {1,NULL} | {} | {} | NULL | 0 | f | NULL | t | t
--> {1,2} | {1,NULL} | {} | {} | NULL | 0 | f | NULL | t | NULL
--> {1,2} | {1,NULL} | {} | {} | NULL | 0 | f | NULL | t | f
--> {1,2} | {1,NULL} | {} | {} | NULL | 0 | f | NULL | t | t
--> {1,2} | {1,NULL} | {} | {} | NULL | 0 | f | NULL | t | NULL

SELECT 'a' < 'B', '10' > '9', 10 > '9', coalesce(age, '7'), nullif(age, '34'), CASE age WHEN '34' THEN 1 END FROM
    people ORDER BY id;
--: ?column? | ?column? | ?column? | coalesce | nullif | case
--> f | f | t | 34 | NULL | 1
--> f | f | t | 71 | 71 | NULL
--> f | f | t | 8 | 8 | NULL
--> f | f | t | 34 | NULL | 1
--> f | f | t | 7 | NULL | NULL

SELECT array_remove(ARRAY[1, 2, 1], 1) AS a, array_remove(ARRAY['a', NULL, NULL], NULL) AS b, array_replace(ARRAY[1, 2, 1], 1, 3) AS c;
--: a | b | c
--> {2} | {a} | {3,2,3}

SELECT array_remove(tags, NULLIF(name, 'beta')) AS a, array_remove(tags, 'a') AS b FROM people ORDER BY id;
--: a | b
--> {a,b} | {b}
--> {"b c"} | {"b c",NULL}
--> {} | {}
--> {a} | {}
--> NULL | NULL

SELECT regexp_match('b', '(a)?(b)') AS a, substring('b' FROM '(a)?b') AS b, regexp_match('xAb', 'ab', 'i') AS c, regexp_match('x', 'y') AS d;
--: a | b | c | d
--> {NULL,b} | NULL | {Ab} | NULL

SELECT percentile_cont(1.0 / 3) WITHIN GROUP (ORDER BY x) AS a FROM (VALUES (0), (NULL), (3000000000)) AS t (x);
--: a
--> 1000000000

SELECT kind, percentile_cont(0.25) WITHIN GROUP (ORDER BY cost DESC) AS a, percentile_disc(0.5) WITHIN GROUP (ORDER BY seen) AS b,
    percentile_disc(0) WITHIN GROUP (ORDER BY minutes) FILTER (WHERE minutes > 7) AS c
FROM visits GROUP BY kind ORDER BY kind;
--: kind | a | b | c
--> call | NULL | 2024-10-27 02:30:00.000123 | NULL
--> check | 19.994999999999997 | 2024-02-29 12:00:00 | 15
--> scan | 310.25 | 2024-01-07 08:17:43.25 | 40
--> NULL | 45.1 | NULL | 15

SELECT percentile_cont(1.5) WITHIN GROUP (ORDER BY age) FROM people;
--! percentile value 1.5 is not between 0 and 1

SELECT floor(4.35 * 100) AS a, ceil(1.1 * 100) AS b, round(1.005, 2) AS c, trunc(0.29 * 100) AS d, trunc(4.35, 2) AS e,
    round(1250.0, -2) AS f, (1.005 * 100)::int AS g, ceiling(-0.5) AS h, round('2.5'::float8) AS i;
--: a | b | c | d | e | f | g | h | i
--> 435 | 110 | 1.01 | 29 | 4.35 | 1300 | 101 | 0 | 2

SELECT floor(score) AS a, ceil(fee) AS b, trunc(fee, 1) AS c, floor(age / 2.0) AS d, floor(age) AS e FROM people ORDER BY id;
--: a | b | c | d | e
--> 1 | 11 | 10.5 | 17 | 34
--> -3 | 1 | 0.0 | 35 | 71
--> 10 | 1234 | 1234.0 | 4 | 8
--> 2 | -2 | -2.5 | 17 | 34
--> NULL | NULL | NULL | NULL | NULL

SELECT encode('ab'::bytea, 'base64') AS a, encode(repeat('x', 60)::bytea, 'base64') AS b, convert_from('\xc3a4'::bytea, 'UTF8') AS c;
--: a | b | c
--> YWI= | "eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4eHh4\neHh4" | ä

SELECT make_time(8, 15, 23.5) AS a, 'a  '::char(3) = 'a' AS b, length('a '::char(4)) AS c;
--: a | b | c
--> 08:15:23.5 | t | 1
