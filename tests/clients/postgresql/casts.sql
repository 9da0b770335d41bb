-- Casts, and the text that a value is sent as.

SELECT 1.0::float8::text, 0.1::float8::text, 1e15::float8::text, 1e14::float8::text, 0.0001::float8::text, 0.00001::float8::text, 1.1::float4::text;
--: text | text | text | text | text | text | text
--> 1 | 0.1 | 1e+15 | 100000000000000 | 0.0001 | 1e-05 | 1.1

SELECT 'Infinity'::float8, '-inf'::float8, 'NaN'::float8, 'Infinity'::float4, 'infinity'::float8::text;
--: float8 | float8 | float8 | float4 | text
--> Infinity | -Infinity | NaN | Infinity | Infinity

SELECT score::text, fee::text, active::text, born::text, tags::text FROM people ORDER BY id;
--: score | fee | active | born | tags
--> 1.5 | 10.50 | true | 1990-01-31 | {a,b}
--> -2.25 | 0.05 | false | 1952-02-29 | {"b c",NULL}
--> 10 | 1234.00 | true | 2016-01-03 | {}
--> 2.5 | -2.50 | NULL | 1989-12-31 | {a}
--> NULL | NULL | false | NULL | NULL

SELECT * FROM people ORDER BY id;
--: id | name | age | active | score | fee | born | tags
--> 1 | Alpha | 34 | t | 1.5 | 10.50 | 1990-01-31 | {a,b}
--> 2 | beta | 71 | f | -2.25 | 0.05 | 1952-02-29 | {"b c",NULL}
--> 3 | Gämma 100% | 8 | t | 10 | 1234.00 | 2016-01-03 | {}
--> 4 | O'Delta | 34 | NULL | 2.5 | -2.50 | 1989-12-31 | {a}
--> 5 | NULL | NULL | f | NULL | NULL | NULL | NULL

SELECT * FROM visits ORDER BY id;
--: id | person_id | kind | minutes | cost | seen | logged
--> 10 | 1 | check | 15 | 20.00 | 2023-12-31 23:59:59 | 2023-12-31 23:30:00+00
--> 11 | 1 | scan | 40 | 310.25 | 2024-01-07 08:17:43.25 | 2024-01-07 08:20:00.5+00
--> 12 | 2 | check | 7 | 19.99 | 2024-02-29 12:00:00 | 2024-03-30 23:30:00+00
--> 13 | 3 | check | NULL | 0.00 | 2024-03-31 02:30:00 | 2024-03-31 01:30:00+00
--> 14 | NULL | call | 3 | NULL | 2024-10-27 02:30:00.000123 | 2024-10-27 00:30:00+00
--> 15 | 1 | NULL | 15 | 45.10 | NULL | NULL

SELECT seen::text, logged::text, seen::date, seen::time, logged::timestamp, seen::timestamptz FROM visits ORDER BY id;
--: seen | logged | seen | seen | logged | seen
--> 2023-12-31 23:59:59 | 2023-12-31 23:30:00+00 | 2023-12-31 | 23:59:59 | 2023-12-31 23:30:00 | 2023-12-31 23:59:59+00
--> 2024-01-07 08:17:43.25 | 2024-01-07 08:20:00.5+00 | 2024-01-07 | 08:17:43.25 | 2024-01-07 08:20:00.5 | 2024-01-07 08:17:43.25+00
--> 2024-02-29 12:00:00 | 2024-03-30 23:30:00+00 | 2024-02-29 | 12:00:00 | 2024-03-30 23:30:00 | 2024-02-29 12:00:00+00
--> 2024-03-31 02:30:00 | 2024-03-31 01:30:00+00 | 2024-03-31 | 02:30:00 | 2024-03-31 01:30:00 | 2024-03-31 02:30:00+00
--> 2024-10-27 02:30:00.000123 | 2024-10-27 00:30:00+00 | 2024-10-27 | 02:30:00.000123 | 2024-10-27 00:30:00 | 2024-10-27 02:30:00.000123+00
--> NULL | NULL | NULL | NULL | NULL | NULL

SELECT 2.5::float8::int, 3.5::float8::int, (-2.5)::float8::int, 2.7::int, (-2.7)::bigint, 2.5::numeric::int, (-2.5)::numeric::int;
--: int4 | int4 | int4 | int4 | int8 | int4 | int4
--> 2 | 4 | -2 | 3 | -3 | 3 | -3

SELECT score::int, fee::int, fee::numeric(6, 1), score::numeric(6, 1), age::float8 / 4 AS quarter FROM people ORDER BY id;
--: score | fee | fee | score | quarter
--> 2 | 11 | 10.5 | 1.5 | 8.5
--> -2 | 0 | 0.1 | -2.3 | 17.75
--> 10 | 1234 | 1234.0 | 10.0 | 2
--> 2 | -3 | -2.5 | 2.5 | 8.5
--> NULL | NULL | NULL | NULL | NULL

SELECT ' 42 '::int, '+7'::bigint, '1e3'::float8, ' 1.50 '::numeric(5, 2), '007'::smallint;
--: int4 | int8 | float8 | numeric | int2
--> 42 | 7 | 1000 | 1.50 | 7

SELECT '1.5'::int;
--! invalid input syntax for type integer: "1.5"

SELECT ''::int;
--! invalid input syntax for type integer: ""

SELECT 40000::smallint;
--! smallint out of range

SELECT 3000000000::int;
--! integer out of range

SELECT 'NaN'::float8::int;
--! integer out of range

SELECT 1234.5::numeric(4, 2);
--! numeric field overflow

SELECT 't'::boolean, 'yes'::boolean, 'OFF'::boolean, '0'::boolean, 2::boolean, true::int, true::text;
--: bool | bool | bool | bool | bool | int4 | text
--> t | t | f | f | t | 1 | true

SELECT 'maybe'::boolean;
--! invalid input syntax for type boolean: "maybe"

SELECT 'abcdef'::varchar(3), CAST('äöüß' AS character varying(2)), 'abc'::char, 'abc'::char(2), 12345::varchar(2), 'abc'::"char", 'abc'::name;
--: varchar | varchar | bpchar | bpchar | varchar | char | name
--> abc | äö | a | ab | 12 | a | abc

SELECT 1::int2, 1::int4, 1::int8, 1::float4, 1::real, 1::float, 1::decimal, 1::oid, 1::pg_catalog.int4, 'a'::pg_catalog.text, 'a'::bpchar;
--: int2 | int4 | int8 | float4 | float4 | float8 | numeric | oid | int4 | text | bpchar
--> 1 | 1 | 1 | 1 | 1 | 1 | 1 | 1 | 1 | a | a

SELECT 1.5::numeric::text, 100::numeric::text, 1.5::numeric(5, 3)::text, 12345678901234567890::text;
--: text | text | text | text
--> 1.5 | 100 | 1.500 | 12345678901234567890

SELECT int4 '12', text 'a', bool 't', float8 '1.5', int8('12'), text(12), date('2024-03-01'), float8(3);
--: int4 | text | bool | float8 | int8 | text | date | float8
--> 12 | a | t | 1.5 | 12 | 12 | 2024-03-01 | 3

SELECT '{1,2,NULL}'::int[], '{a,"b c","","NULL",NULL,"x\"y"}'::text[], '{}'::text[], ARRAY[true, false], ARRAY[1, 2]::text[], ARRAY[]::int[];
--: int4 | text | text | array | array | array
--> {1,2,NULL} | {a,"b c","","NULL",NULL,"x\"y"} | {} | {t,f} | {1,2} | {}

SELECT ARRAY['a,b', 'c\d', '{e}', ' f'], ARRAY[DATE '2024-03-01'], ARRAY[TIMESTAMP '2024-03-01 10:00'], ARRAY[1.5::float8, 2, 'Infinity'::float8];
--: array | array | array | array
--> {"a,b","c\\d","{e}"," f"} | {2024-03-01} | {"2024-03-01 10:00:00"} | {1.5,2,Infinity}

SELECT '\x00ff'::bytea, 'abc'::bytea, 'abc'::bytea::text, encode('abc', 'hex'), decode('YWJj', 'base64');
--: bytea | bytea | text | encode | decode
--> \x00ff | \x616263 | \x616263 | 616263 | \x616263

SELECT INTERVAL '1 day', INTERVAL '2 days 3 hours', INTERVAL '14 months', INTERVAL '90 minutes', INTERVAL '1.5 seconds', INTERVAL '0', INTERVAL '36 hours';
--: interval | interval | interval | interval | interval | interval | interval
--> 1 day | 2 days 03:00:00 | 1 year 2 mons | 01:30:00 | 00:00:01.5 | 00:00:00 | 36:00:00

SELECT INTERVAL '-1 day 2 hours', INTERVAL '1 week', INTERVAL '1' YEAR, '01:02:03'::interval, INTERVAL '2 days ago', (INTERVAL '1 mon -3 days')::text;
--: interval | interval | interval | interval | interval | text
--> -1 days +02:00:00 | 7 days | 1 year | 01:02:03 | -2 days | 1 mon -3 days

SELECT '2024-03-01T10:00:00'::timestamp, '2024-03-01 10:00:00+02'::timestamp, '2024-03-01 10:00:00+02'::timestamptz, '2024-03-01 10:00'::date, '20240301'::date;
--: timestamp | timestamp | timestamptz | date | date
--> 2024-03-01 10:00:00 | 2024-03-01 10:00:00 | 2024-03-01 08:00:00+00 | 2024-03-01 | 2024-03-01

SELECT '2024-03-01 10:00:00.126'::timestamp(2), '2024-03-01 10:00:00.6'::timestamp(0), '10:00'::time, '10:00:00.500'::time, 'epoch'::timestamp;
--: timestamp | timestamp | time | time | timestamp
--> 2024-03-01 10:00:00.13 | 2024-03-01 10:00:01 | 10:00:00 | 10:00:00.5 | 1970-01-01 00:00:00

SELECT '0001-01-01'::timestamp, '9999-12-31 23:59:59'::timestamp, '1500-06-01'::date::timestamptz;
--: timestamp | timestamp | timestamptz
--> 0001-01-01 00:00:00 | 9999-12-31 23:59:59 | 1500-06-01 00:00:00+00

SELECT '2023-02-29'::date;
--! date/time field value out of range: "2023-02-29"

SELECT E'a\tb', 'a\tb', $$it's$$, $x$a$$b$x$, U&'\00e4', 'it''s', E'\x41\101\u00e4';
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column? | ?column?
--> "a\tb" | a\tb | it's | a$$b | ä | it's | AAä

SELECT pg_typeof(id), pg_typeof(name), pg_typeof(age), pg_typeof(score), pg_typeof(fee), pg_typeof(born), pg_typeof(tags) FROM people LIMIT 1;
--: pg_typeof | pg_typeof | pg_typeof | pg_typeof | pg_typeof | pg_typeof | pg_typeof
--> bigint | text | integer | double precision | numeric | date | text[]
