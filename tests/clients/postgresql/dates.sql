-- Dates, times and time zones.

SELECT to_char(born, 'YYYY-MM') AS a, to_char(born, 'DD.MM.YY') AS b, to_char(born, 'IYYY-IW-ID') AS c, to_char(born, 'Q DDD D WW W') AS d FROM people ORDER BY id;
--: a | b | c | d
--> 1990-01 | 31.01.90 | 1990-05-3 | 1 031 4 05 5
--> 1952-02 | 29.02.52 | 1952-09-5 | 1 060 6 09 5
--> 2016-01 | 03.01.16 | 2015-53-7 | 1 003 1 01 1
--> 1989-12 | 31.12.89 | 1989-52-7 | 4 365 1 53 5
--> NULL | NULL | NULL | NULL

SELECT to_char(seen, 'YYYY-MM-DD"T"HH24:MI:SS.US') AS a, to_char(seen, 'HH12:MI AM') AS b, to_char(seen, 'HH am SS.MS') AS c FROM visits ORDER BY id;
--: a | b | c
--> 2023-12-31T23:59:59.000000 | 11:59 PM | 11 pm 59.000
--> 2024-01-07T08:17:43.250000 | 08:17 AM | 08 am 43.250
--> 2024-02-29T12:00:00.000000 | 12:00 PM | 12 pm 00.000
--> 2024-03-31T02:30:00.000000 | 02:30 AM | 02 am 00.000
--> 2024-10-27T02:30:00.000123 | 02:30 AM | 02 am 00.000
--> NULL | NULL | NULL

SELECT to_char(DATE '2024-03-01', 'Month|MONTH|month|Mon|MON|Day|Dy|DY'), to_char(DATE '2024-03-01', 'FMDay, FMMonth FMDDth, yyyy'), to_char(DATE '2024-03-01', 'YYYY"Q"Q');
--: to_char | to_char | to_char
--> "March    \u007cMARCH    \u007cmarch    \u007cMar\u007cMAR\u007cFriday   \u007cFri\u007cFRI" | Friday, March 1st, 2024 | 2024Q1

SELECT to_date('2024-03-01', 'YYYY-MM-DD'), to_date('01.03.24', 'DD.MM.YY'), to_date('20240301', 'YYYYMMDD'), to_date('1 Mar 2024', 'DD Mon YYYY'), to_date('2024-03', 'YYYY-MM'), to_date('2024', 'yyyy');
--: to_date | to_date | to_date | to_date | to_date | to_date
--> 2024-03-01 | 2024-03-01 | 2024-03-01 | 2024-03-01 | 2024-03-01 | 2024-01-01

SELECT to_date('2024-02-30', 'YYYY-MM-DD');
--! date/time field value out of range: "2024-02-30"

SELECT to_timestamp('2024-03-01 01:02:03.5', 'YYYY-MM-DD HH24:MI:SS.MS'), to_timestamp('03/01/2024 01:02 PM', 'MM/DD/YYYY HH12:MI AM'), to_timestamp('20240301010203', 'YYYYMMDDHH24MISS');
--: to_timestamp | to_timestamp | to_timestamp
--> 2024-03-01 01:02:03.5+00 | 2024-03-01 13:02:00+00 | 2024-03-01 01:02:03+00

SELECT to_timestamp(0), to_timestamp(1709287200.5), to_timestamp('2024-03-01 10:00 +02:00', 'YYYY-MM-DD HH24:MI TZH:TZM');
--: to_timestamp | to_timestamp | to_timestamp
--> 1970-01-01 00:00:00+00 | 2024-03-01 10:00:00.5+00 | 2024-03-01 08:00:00+00

SELECT extract(year FROM born) AS y, extract(isoyear FROM born) AS iy, extract(week FROM born) AS w, extract(dow FROM born) AS dow, extract(isodow FROM born) AS idow, extract(doy FROM born) AS doy, extract(epoch FROM born) AS e FROM people ORDER BY id;
--: y | iy | w | dow | idow | doy | e
--> 1990 | 1990 | 5 | 3 | 3 | 31 | 633744000
--> 1952 | 1952 | 9 | 5 | 5 | 60 | -562982400
--> 2016 | 2015 | 53 | 0 | 7 | 3 | 1451779200
--> 1989 | 1989 | 52 | 0 | 7 | 365 | 631065600
--> NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT extract(second FROM seen) AS s, extract(milliseconds FROM seen) AS ms, extract(microseconds FROM seen) AS us, extract(epoch FROM logged) AS e, date_part('hour', seen) FROM visits ORDER BY id;
--: s | ms | us | e | date_part
--> 59.000000 | 59000.000 | 59000000 | 1704065400.000000 | 23
--> 43.250000 | 43250.000 | 43250000 | 1704615600.500000 | 8
--> 0.000000 | 0.000 | 0 | 1711841400.000000 | 12
--> 0.000000 | 0.000 | 0 | 1711848600.000000 | 2
--> 0.000123 | 0.123 | 123 | 1729989000.000000 | 2
--> NULL | NULL | NULL | NULL | NULL

SELECT extract(century FROM DATE '2000-12-31'), extract(decade FROM DATE '2024-03-01'), extract(millennium FROM DATE '2024-03-01'), extract(year FROM DATE '2024-03-01') / 10, extract('month' FROM DATE '2024-03-01');
--: extract | extract | extract | ?column? | extract
--> 20 | 202 | 3 | 202.4000000000000000 | 3

SELECT extract(epoch FROM INTERVAL '1 day 2 hours'), extract(hour FROM INTERVAL '36 hours'), extract(month FROM INTERVAL '14 months'), extract(epoch FROM INTERVAL '1 year'), extract(minute FROM TIME '10:20:30');
--: extract | extract | extract | extract | extract
--> 93600.000000 | 36 | 2 | 31557600.000000 | 20

SELECT date_trunc('month', born) AS m, date_trunc('week', born) AS w, date_trunc('decade', born) AS d FROM people ORDER BY id;
--: m | w | d
--> 1990-01-01 00:00:00+00 | 1990-01-29 00:00:00+00 | 1990-01-01 00:00:00+00
--> 1952-02-01 00:00:00+00 | 1952-02-25 00:00:00+00 | 1950-01-01 00:00:00+00
--> 2016-01-01 00:00:00+00 | 2015-12-28 00:00:00+00 | 2010-01-01 00:00:00+00
--> 1989-12-01 00:00:00+00 | 1989-12-25 00:00:00+00 | 1980-01-01 00:00:00+00
--> NULL | NULL | NULL

SELECT date_trunc('YEAR', seen) AS y, date_trunc('hour', seen) AS h, date_trunc('milliseconds', seen) AS ms, date_trunc('day', logged, 'Asia/Tokyo') AS d FROM visits ORDER BY id;
--: y | h | ms | d
--> 2023-01-01 00:00:00 | 2023-12-31 23:00:00 | 2023-12-31 23:59:59 | 2023-12-31 15:00:00+00
--> 2024-01-01 00:00:00 | 2024-01-07 08:00:00 | 2024-01-07 08:17:43.25 | 2024-01-06 15:00:00+00
--> 2024-01-01 00:00:00 | 2024-02-29 12:00:00 | 2024-02-29 12:00:00 | 2024-03-30 15:00:00+00
--> 2024-01-01 00:00:00 | 2024-03-31 02:00:00 | 2024-03-31 02:30:00 | 2024-03-30 15:00:00+00
--> 2024-01-01 00:00:00 | 2024-10-27 02:00:00 | 2024-10-27 02:30:00 | 2024-10-26 15:00:00+00
--> NULL | NULL | NULL | NULL

SELECT born + 1 AS a, born - 31 AS b, born + age AS c, DATE '2024-03-01' - born AS d FROM people ORDER BY id;
--: a | b | c | d
--> 1990-02-01 | 1989-12-31 | 1990-03-06 | 12448
--> 1952-03-01 | 1952-01-29 | 1952-05-10 | 26299
--> 2016-01-04 | 2015-12-03 | 2016-01-11 | 2980
--> 1990-01-01 | 1989-11-30 | 1990-02-03 | 12479
--> NULL | NULL | NULL | NULL

SELECT born + INTERVAL '1 month' AS a, born + INTERVAL '36 hours' AS b, born - INTERVAL '1 year' AS c, born + TIME '10:30' AS d FROM people ORDER BY id;
--: a | b | c | d
--> 1990-02-28 00:00:00 | 1990-02-01 12:00:00 | 1989-01-31 00:00:00 | 1990-01-31 10:30:00
--> 1952-03-29 00:00:00 | 1952-03-01 12:00:00 | 1951-02-28 00:00:00 | 1952-02-29 10:30:00
--> 2016-02-03 00:00:00 | 2016-01-04 12:00:00 | 2015-01-03 00:00:00 | 2016-01-03 10:30:00
--> 1990-01-31 00:00:00 | 1990-01-01 12:00:00 | 1988-12-31 00:00:00 | 1989-12-31 10:30:00
--> NULL | NULL | NULL | NULL

SELECT seen - TIMESTAMP '2024-01-01' AS a, logged - seen AS b, seen + '1 day' AS c FROM visits ORDER BY id;
--: a | b | c
--> -00:00:01 | -00:29:59 | 2024-01-01 23:59:59
--> 6 days 08:17:43.25 | 00:02:17.25 | 2024-01-08 08:17:43.25
--> 59 days 12:00:00 | 30 days 11:30:00 | 2024-03-01 12:00:00
--> 90 days 02:30:00 | -01:00:00 | 2024-04-01 02:30:00
--> 300 days 02:30:00.000123 | -02:00:00.000123 | 2024-10-28 02:30:00.000123
--> NULL | NULL | NULL

SELECT INTERVAL '1 day' * 1.5, 3 * INTERVAL '20 minutes', INTERVAL '1 month' / 2, -INTERVAL '1 day', INTERVAL '1 day' + INTERVAL '1 hour', TIME '23:00' + INTERVAL '2 hours';
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column?
--> 1 day 12:00:00 | 01:00:00 | 15 days | -1 days | 1 day 01:00:00 | 01:00:00

SELECT INTERVAL '1 day' = INTERVAL '24 hours', INTERVAL '1 month' > INTERVAL '31 days', justify_hours(INTERVAL '50 hours'), justify_days(INTERVAL '35 days');
--: ?column? | ?column? | justify_hours | justify_days
--> t | f | 2 days 02:00:00 | 1 mon 5 days

SELECT id FROM visits WHERE seen - TIMESTAMP '2024-01-01' > INTERVAL '1 month' ORDER BY id;
--: id
--> 12
--> 13
--> 14

SELECT id, seen + (minutes || ' minutes')::interval AS ended FROM visits ORDER BY id;
--: id | ended
--> 10 | 2024-01-01 00:14:59
--> 11 | 2024-01-07 08:57:43.25
--> 12 | 2024-02-29 12:07:00
--> 13 | NULL
--> 14 | 2024-10-27 02:33:00.000123
--> 15 | NULL

SELECT age(DATE '2024-03-01', born) AS a, date_part('year', age(TIMESTAMP '2024-01-30 12:00', born)) AS b, age(born, DATE '2000-01-01') AS c FROM people ORDER BY id;
--: a | b | c
--> 34 years 1 mon 1 day | 33 | -9 years -11 mons -1 days
--> 72 years 1 day | 71 | -47 years -10 mons -1 days
--> 8 years 1 mon 29 days | 8 | 16 years 2 days
--> 34 years 2 mons 1 day | 34 | -10 years -1 days
--> NULL | NULL | NULL

SELECT make_date(2024, 2, 29), make_time(1, 2, 3), make_timestamp(2024, 3, 1, 10, 0, 0);
--: make_date | make_time | make_timestamp
--> 2024-02-29 | 01:02:03 | 2024-03-01 10:00:00

SELECT make_date(2023, 2, 29);
--! date field value out of range: 2023-02-29

SELECT date_bin('15 minutes', seen, TIMESTAMP '2024-01-01') FROM visits ORDER BY id;
--: date_bin
--> 2023-12-31 23:45:00
--> 2024-01-07 08:15:00
--> 2024-02-29 12:00:00
--> 2024-03-31 02:30:00
--> 2024-10-27 02:30:00
--> NULL

SELECT seen AT TIME ZONE 'Europe/Berlin' AS a, logged AT TIME ZONE 'Europe/Berlin' AS b, seen AT TIME ZONE 'UTC' AT TIME ZONE 'America/New_York' AS c FROM visits ORDER BY id;
--: a | b | c
--> 2023-12-31 22:59:59+00 | 2024-01-01 00:30:00 | 2023-12-31 18:59:59
--> 2024-01-07 07:17:43.25+00 | 2024-01-07 09:20:00.5 | 2024-01-07 03:17:43.25
--> 2024-02-29 11:00:00+00 | 2024-03-31 00:30:00 | 2024-02-29 07:00:00
--> 2024-03-31 01:30:00+00 | 2024-03-31 03:30:00 | 2024-03-30 22:30:00
--> 2024-10-27 01:30:00.000123+00 | 2024-10-27 02:30:00 | 2024-10-26 22:30:00.000123
--> NULL | NULL | NULL

-- An offset in a zone's name counts westwards.
SELECT TIMESTAMPTZ '2024-03-01 12:00Z' AT TIME ZONE '+02', TIMESTAMPTZ '2024-03-01 12:00Z' AT TIME ZONE 'UTC+2', TIMESTAMPTZ '2024-03-01 12:00Z' AT TIME ZONE INTERVAL '2 hours';
--: timezone | timezone | timezone
--> 2024-03-01 10:00:00 | 2024-03-01 10:00:00 | 2024-03-01 14:00:00

SELECT now() AT TIME ZONE 'Nowhere/Land';
--! time zone "Nowhere/Land" not recognized

SELECT pg_typeof(now()), pg_typeof(current_date), pg_typeof(localtimestamp), now() = current_timestamp, current_date = now()::date, clock_timestamp() >= transaction_timestamp();
--: pg_typeof | pg_typeof | pg_typeof | ?column? | ?column? | ?column?
--> timestamp with time zone | date | timestamp without time zone | t | t | t

SET timezone = 'Europe/Berlin';
SELECT logged, logged::text, logged::date, logged::timestamp, extract(hour FROM logged) FROM visits ORDER BY id;
--: logged | logged | logged | logged | extract
--> 2024-01-01 00:30:00+01 | 2024-01-01 00:30:00+01 | 2024-01-01 | 2024-01-01 00:30:00 | 0
--> 2024-01-07 09:20:00.5+01 | 2024-01-07 09:20:00.5+01 | 2024-01-07 | 2024-01-07 09:20:00.5 | 9
--> 2024-03-31 00:30:00+01 | 2024-03-31 00:30:00+01 | 2024-03-31 | 2024-03-31 00:30:00 | 0
--> 2024-03-31 03:30:00+02 | 2024-03-31 03:30:00+02 | 2024-03-31 | 2024-03-31 03:30:00 | 3
--> 2024-10-27 02:30:00+02 | 2024-10-27 02:30:00+02 | 2024-10-27 | 2024-10-27 02:30:00 | 2
--> NULL | NULL | NULL | NULL | NULL

SET timezone = 'Europe/Berlin';
SELECT date_trunc('day', logged), logged + INTERVAL '1 day' AS a, logged + INTERVAL '24 hours' AS b, to_char(logged, 'HH24:MI TZ OF') FROM visits ORDER BY id;
--: date_trunc | a | b | to_char
--> 2024-01-01 00:00:00+01 | 2024-01-02 00:30:00+01 | 2024-01-02 00:30:00+01 | 00:30 CET +01
--> 2024-01-07 00:00:00+01 | 2024-01-08 09:20:00.5+01 | 2024-01-08 09:20:00.5+01 | 09:20 CET +01
--> 2024-03-31 00:00:00+01 | 2024-04-01 00:30:00+02 | 2024-04-01 01:30:00+02 | 00:30 CET +01
--> 2024-03-31 00:00:00+01 | 2024-04-01 03:30:00+02 | 2024-04-01 03:30:00+02 | 03:30 CEST +02
--> 2024-10-27 00:00:00+02 | 2024-10-28 02:30:00+01 | 2024-10-28 01:30:00+01 | 02:30 CEST +02
--> NULL | NULL | NULL | NULL

-- 02:30 does not exist on the last Sunday of March, and comes twice on the last Sunday of October.
SET timezone = 'Europe/Berlin';
SELECT seen, seen::timestamptz, seen < logged AS earlier FROM visits ORDER BY id;
--: seen | seen | earlier
--> 2023-12-31 23:59:59 | 2023-12-31 23:59:59+01 | t
--> 2024-01-07 08:17:43.25 | 2024-01-07 08:17:43.25+01 | t
--> 2024-02-29 12:00:00 | 2024-02-29 12:00:00+01 | t
--> 2024-03-31 02:30:00 | 2024-03-31 03:30:00+02 | f
--> 2024-10-27 02:30:00.000123 | 2024-10-27 02:30:00.000123+01 | f
--> NULL | NULL | NULL

SET TIME ZONE 'America/New_York';
SELECT '2024-07-01 12:00'::timestamptz, DATE '2024-01-01'::timestamptz, to_timestamp(0), to_timestamp('2024-07-01', 'YYYY-MM-DD'), extract(timezone FROM TIMESTAMPTZ '2024-07-01 12:00Z');
--: timestamptz | timestamptz | to_timestamp | to_timestamp | extract
--> 2024-07-01 12:00:00-04 | 2024-01-01 00:00:00-05 | 1969-12-31 19:00:00-05 | 2024-07-01 00:00:00-04 | -14400
SELECT id FROM visits WHERE logged >= '2024-03-31' ORDER BY id;
--: id
--> 14
SELECT id FROM visits WHERE logged < DATE '2024-03-31' ORDER BY id;
--: id
--> 10
--> 11
--> 12
--> 13

SET TIME ZONE 'Asia/Kolkata';
SELECT logged, date_trunc('hour', logged) FROM visits WHERE id = 11;
--: logged | date_trunc
--> 2024-01-07 13:50:00.5+05:30 | 2024-01-07 13:00:00+05:30
SET TIME ZONE -3;
SELECT logged FROM visits WHERE id = 11;
--: logged
--> 2024-01-07 05:20:00.5-03
SET timezone = 'GMT+02:00';
SELECT logged FROM visits WHERE id = 11;
--: logged
--> 2024-01-07 06:20:00.5-02

SET timezone = 'Europe/Berlin';
SELECT logged, logged::date, logged::timestamp, logged::time, extract(hour FROM logged), date_trunc('day', logged),
    logged + interval '1 day', logged - seen, logged > seen, logged::text FROM visits ORDER BY id;
--: logged | logged | logged | logged | extract | date_trunc | ?column? | ?column? | ?column? | logged
--> 2024-01-01 00:30:00+01 | 2024-01-01 | 2024-01-01 00:30:00 | 00:30:00 | 0 | 2024-01-01 00:00:00+01 | 2024-01-02 00:30:00+01 | 00:30:01 | t | 2024-01-01 00:30:00+01
--> 2024-01-07 09:20:00.5+01 | 2024-01-07 | 2024-01-07 09:20:00.5 | 09:20:00.5 | 9 | 2024-01-07 00:00:00+01 | 2024-01-08 09:20:00.5+01 | 01:02:17.25 | t | 2024-01-07 09:20:00.5+01
--> 2024-03-31 00:30:00+01 | 2024-03-31 | 2024-03-31 00:30:00 | 00:30:00 | 0 | 2024-03-31 00:00:00+01 | 2024-04-01 00:30:00+02 | 30 days 12:30:00 | t | 2024-03-31 00:30:00+01
--> 2024-03-31 03:30:00+02 | 2024-03-31 | 2024-03-31 03:30:00 | 03:30:00 | 3 | 2024-03-31 00:00:00+01 | 2024-04-01 03:30:00+02 | 00:00:00 | f | 2024-03-31 03:30:00+02
--> 2024-10-27 02:30:00+02 | 2024-10-27 | 2024-10-27 02:30:00 | 02:30:00 | 2 | 2024-10-27 00:00:00+02 | 2024-10-28 02:30:00+01 | -01:00:00.000123 | f | 2024-10-27 02:30:00+02
--> NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL | NULL

SET timezone = 'Europe/Berlin';
SELECT id FROM visits WHERE logged >= '2024-01-01' AND logged IN ('2024-01-01 00:30', '2024-03-31 03:30') ORDER BY
    id;
--: id
--> 10
--> 13

SET timezone = 'Europe/Berlin';
SELECT coalesce(logged, '2020-01-01'), CASE WHEN id = 10 THEN logged ELSE seen END, greatest(logged, date
    '2024-02-01') FROM visits WHERE id IN (10, 11, 15) ORDER BY id;
--: coalesce | seen | greatest
--> 2024-01-01 00:30:00+01 | 2024-01-01 00:30:00+01 | 2024-02-01 00:00:00+01
--> 2024-01-07 09:20:00.5+01 | 2024-01-07 08:17:43.25+01 | 2024-02-01 00:00:00+01
--> 2020-01-01 00:00:00+01 | NULL | 2024-02-01 00:00:00+01

SET timezone = 'Europe/Berlin';
SELECT min(logged), max(logged) - min(logged), array_agg(logged ORDER BY id) FROM visits;
--: min | ?column? | array_agg
--> 2024-01-01 00:30:00+01 | 300 days 01:00:00 | {"2024-01-01 00:30:00+01","2024-01-07 09:20:00.5+01","2024-03-31 00:30:00+01","2024-03-31 03:30:00+02","2024-10-27 02:30:00+02",NULL}

SET timezone = 'America/New_York';
SELECT timestamptz '2024-03-09 02:30' + interval '1 day', timestamptz '2024-11-02 01:30' + interval '1 day';
--: ?column? | ?column?
--> 2024-03-10 03:30:00-04 | 2024-11-03 01:30:00-05

SET timezone = 'America/New_York';
SELECT date_bin('1 day', logged, '2024-01-01') FROM visits WHERE id = 10;
--: date_bin
--> 2023-12-31 00:00:00-05

SELECT date_bin('15 minutes', seen, timestamp '2001-01-01 00:07') FROM visits ORDER BY id;
--: date_bin
--> 2023-12-31 23:52:00
--> 2024-01-07 08:07:00
--> 2024-02-29 11:52:00
--> 2024-03-31 02:22:00
--> 2024-10-27 02:22:00
--> NULL

SELECT born + 1, born - 1, born - date '1990-01-01', born + interval '36 hours', born - interval '1 month', 1 +
    born, born + age FROM people ORDER BY id;
--: ?column? | ?column? | ?column? | ?column? | ?column? | ?column? | ?column?
--> 1990-02-01 | 1990-01-30 | 30 | 1990-02-01 12:00:00 | 1989-12-31 00:00:00 | 1990-02-01 | 1990-03-06
--> 1952-03-01 | 1952-02-28 | -13821 | 1952-03-01 12:00:00 | 1952-01-29 00:00:00 | 1952-03-01 | 1952-05-10
--> 2016-01-04 | 2016-01-02 | 9498 | 2016-01-04 12:00:00 | 2015-12-03 00:00:00 | 2016-01-04 | 2016-01-11
--> 1990-01-01 | 1989-12-30 | -1 | 1990-01-01 12:00:00 | 1989-11-30 00:00:00 | 1990-01-01 | 1990-02-03
--> NULL | NULL | NULL | NULL | NULL | NULL | NULL

SELECT born + time '10:00' FROM people WHERE id = 1;
--: ?column?
--> 1990-01-31 10:00:00

SELECT seen - timestamp '2024-01-01', (seen - timestamp '2024-01-01') > interval '36 hours', extract(epoch FROM seen
    - timestamp '2024-01-01'), extract(day FROM seen - timestamp '2024-01-01') FROM visits ORDER BY id;
--: ?column? | ?column? | extract | extract
--> -00:00:01 | f | -1.000000 | 0
--> 6 days 08:17:43.25 | t | 548263.250000 | 6
--> 59 days 12:00:00 | t | 5140800.000000 | 59
--> 90 days 02:30:00 | t | 7785000.000000 | 90
--> 300 days 02:30:00.000123 | t | 25929000.000123 | 300
--> NULL | NULL | NULL | NULL

SELECT (seen - timestamp '2024-01-01') + interval '1 day', timestamp '2020-01-01' + (seen - timestamp '2024-01-01'),
    (seen - timestamp '2024-01-01') / 2 FROM visits ORDER BY id;
--: ?column? | ?column? | ?column?
--> 1 day -00:00:01 | 2019-12-31 23:59:59 | -00:00:00.5
--> 7 days 08:17:43.25 | 2020-01-07 08:17:43.25 | 3 days 04:08:51.625
--> 60 days 12:00:00 | 2020-02-29 12:00:00 | 29 days 18:00:00
--> 91 days 02:30:00 | 2020-03-31 02:30:00 | 45 days 01:15:00
--> 301 days 02:30:00.000123 | 2020-10-27 02:30:00.000123 | 150 days 01:15:00.000062
--> NULL | NULL | NULL

SELECT avg(seen - timestamp '2024-01-01'), max(seen - timestamp '2024-01-01') FROM visits WHERE id < 13;
--: avg | max
--> 21 days 22:45:54.083333 | 59 days 12:00:00

SELECT age(date '2020-03-01', born), extract(year FROM age(timestamp '2020-03-01', born)), date_part('year',
    age('2020-03-01', born)) FROM people ORDER BY id;
--: age | extract | date_part
--> 30 years 1 mon 1 day | 30 | 30
--> 68 years 1 day | 68 | 68
--> 4 years 1 mon 29 days | 4 | 4
--> 30 years 2 mons 1 day | 30 | 30
--> NULL | NULL | NULL

SELECT id FROM people WHERE born < '9999-12-31' AND born < timestamp '9999-12-31 23:59:59' AND born > timestamptz
    '0001-01-01' ORDER BY id;
--: id
--> 1
--> 2
--> 3
--> 4

SELECT concat(true, 1.5::float8, NULL, date '2020-01-01', timestamp '2020-01-01 10:00', 2::float8), true || 'a', 'a'
    || 2::float8, 'a' || NULL, 'x' || fee FROM people WHERE id = 1;
--: concat | ?column? | ?column? | ?column? | ?column?
--> t1.52020-01-012020-01-01 10:00:002 | truea | a2 | NULL | x10.50

SELECT d::date FROM generate_series(date '2024-01-30', date '2024-04-01', interval '1 month') d;
--: d
--> 2024-01-30
--> 2024-02-29
--> 2024-03-29

SELECT extract(year FROM born) / 10, extract(year FROM born)::int / 10, extract(year FROM born) || '', extract(year
    FROM born) % 10, extract(dow FROM born) IN (0, 6) FROM people ORDER BY id;
--: ?column? | ?column? | ?column? | ?column? | ?column?
--> 199.0000000000000000 | 199 | 1990 | 0 | f
--> 195.2000000000000000 | 195 | 1952 | 2 | f
--> 201.6000000000000000 | 201 | 2016 | 6 | t
--> 198.9000000000000000 | 198 | 1989 | 9 | t
--> NULL | NULL | NULL | NULL | NULL

SELECT round(extract(epoch FROM seen) / 3600, 1), to_timestamp(floor(extract(epoch FROM seen) / 60) * 60) FROM
    visits ORDER BY id;
--: round | to_timestamp
--> 473352.0 | 2023-12-31 23:59:00+00
--> 473504.3 | 2024-01-07 08:17:00+00
--> 474780.0 | 2024-02-29 12:00:00+00
--> 475514.5 | 2024-03-31 02:30:00+00
--> 480554.5 | 2024-10-27 02:30:00+00
--> NULL | NULL

SELECT interval '1' day * age, interval '1 day' + interval '2 hours', -interval '1 day', (age || ' days')::interval,
    justify_hours(interval '36 hours') FROM people WHERE id = 1;
--: ?column? | ?column? | ?column? | interval | justify_hours
--> 34 days | 1 day 02:00:00 | -1 days | 34 days | 1 day 12:00:00

SELECT now() - now(), current_date - current_date, now()::date = current_date, pg_typeof(now()),
    pg_typeof(localtimestamp), current_timestamp(0) IS NULL;
--: ?column? | ?column? | ?column? | pg_typeof | pg_typeof | ?column?
--> 00:00:00 | 0 | t | timestamp with time zone | timestamp without time zone | f

SET timezone = 'Europe/Berlin';
SELECT coalesce(NULLIF(logged, logged), seen::date, logged) AS a, greatest(seen::date, logged) AS b, least(seen, logged) AS c,
    CASE WHEN id < 12 THEN seen::date WHEN id < 14 THEN logged ELSE '2024-06-01 10:00' END AS d
FROM visits ORDER BY id;
--: a | b | c | d
--> 2023-12-31 00:00:00+01 | 2024-01-01 00:30:00+01 | 2023-12-31 23:59:59+01 | 2023-12-31 00:00:00+01
--> 2024-01-07 00:00:00+01 | 2024-01-07 09:20:00.5+01 | 2024-01-07 08:17:43.25+01 | 2024-01-07 00:00:00+01
--> 2024-02-29 00:00:00+01 | 2024-03-31 00:30:00+01 | 2024-02-29 12:00:00+01 | 2024-03-31 00:30:00+01
--> 2024-03-31 00:00:00+01 | 2024-03-31 03:30:00+02 | 2024-03-31 03:30:00+02 | 2024-03-31 03:30:00+02
--> 2024-10-27 00:00:00+02 | 2024-10-27 02:30:00+02 | 2024-10-27 02:30:00+02 | 2024-06-01 10:00:00+02
--> NULL | NULL | NULL | 2024-06-01 10:00:00+02
SELECT id FROM visits WHERE logged IN (TIMESTAMP '2024-01-01 00:30', DATE '2024-01-02');
--: id
--> 10
SELECT CASE logged WHEN '2024-01-01 00:30' THEN 'yes' END AS a FROM visits WHERE id = 10;
--: a
--> yes
SELECT at::timestamp FROM (SELECT logged AS at FROM visits WHERE id = 10 UNION ALL SELECT DATE '2024-05-01') AS moments ORDER BY 1;
--: at
--> 2024-01-01 00:30:00
--> 2024-05-01 00:00:00
SELECT DATE '2024-01-01' IN (SELECT logged - INTERVAL '30 minutes' FROM visits) AS a;
--: a
--> t

SELECT id, count(*) OVER (ORDER BY seen RANGE BETWEEN INTERVAL '7 days 12:00' PRECEDING AND CURRENT ROW) AS a, count(*) OVER w AS b
FROM visits WINDOW w AS (ORDER BY seen RANGE BETWEEN '1 month' PRECEDING AND INTERVAL '2 mons' FOLLOWING) ORDER BY id;
--: id | a | b
--> 10 | 1 | 3
--> 11 | 2 | 3
--> 12 | 1 | 2
--> 13 | 1 | 2
--> 14 | 1 | 1
--> 15 | 1 | 1

SELECT count(*), max(t) FROM generate_series(TIMESTAMP '2024-01-01', '2024-01-20', '1 second') AS t;
--: count | max
--> 1641601 | 2024-01-20 00:00:00

SELECT * FROM generate_series(DATE '2024-01-31', DATE '2024-04-01', '1 month') AS t;
--: t
--> 2024-01-31 00:00:00+00
--> 2024-02-29 00:00:00+00
--> 2024-03-29 00:00:00+00

SELECT * FROM generate_series(TIMESTAMP '9999-01-02', '9999-01-01', '-1 day') AS t;
--: t
--> 9999-01-02 00:00:00
--> 9999-01-01 00:00:00
