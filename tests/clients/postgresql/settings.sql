-- Settings, transactions and cursors.

SHOW timezone;
--: TimeZone
--> UTC
SHOW TIME ZONE;
--: TimeZone
--> UTC
-- check: names
SHOW datestyle;
--: DateStyle
SHOW intervalstyle;
--: IntervalStyle
--> postgres
SHOW client_encoding;
--: client_encoding
--> UTF8
SHOW server_encoding;
--: server_encoding
--> UTF8
SHOW integer_datetimes;
--: integer_datetimes
--> on
SHOW max_identifier_length;
--: max_identifier_length
--> 63

SHOW no_such_setting;
--! unrecognized configuration parameter "no_such_setting"

SET server_version = '1';
--! parameter "server_version" cannot be changed

SET timezone = 'Nowhere/Land';
--! invalid value for parameter "TimeZone": "Nowhere/Land"
SHOW timezone;
--: TimeZone
--> UTC

SET statement_timeout = 'soon';
--! invalid value for parameter "statement_timeout": "soon"

SET statement_timeout = 90000;
SHOW statement_timeout;
--: statement_timeout
--> 90s
SET statement_timeout TO '2min';
SHOW statement_timeout;
--: statement_timeout
--> 2min
SET statement_timeout TO DEFAULT;
SHOW statement_timeout;
--: statement_timeout
--> 0

SET timezone = 'europe/berlin';
SHOW timezone;
--: TimeZone
--> Europe/Berlin
SELECT setting FROM pg_settings WHERE name = 'TimeZone';
--: setting
--> Europe/Berlin
RESET timezone;
SELECT current_setting('TIMEZONE');
--: current_setting
--> UTC

BEGIN;
SET LOCAL timezone = 'Asia/Tokyo';
SELECT logged FROM visits WHERE id = 10;
--: logged
--> 2024-01-01 08:30:00+09
COMMIT;
SELECT logged FROM visits WHERE id = 10;
--: logged
--> 2023-12-31 23:30:00+00

SET LOCAL timezone = 'Asia/Tokyo';
SHOW timezone;
--: TimeZone
--> UTC

BEGIN;
SET application_name = 'undone';
ROLLBACK;
SHOW application_name;
--: application_name
--> ""

START TRANSACTION;
SET application_name = 'kept';
SET LOCAL application_name = 'local';
SHOW application_name;
--: application_name
--> local
END;
SHOW application_name;
--: application_name
--> kept

BEGIN;
SET application_name = 'first';
SAVEPOINT a;
SET application_name = 'second';
SELECT 1 / 0;
--! division by zero
ROLLBACK TO SAVEPOINT a;
SHOW application_name;
--: application_name
--> first
SET application_name = 'third';
RELEASE a;
COMMIT;
SHOW application_name;
--: application_name
--> third

BEGIN;
ROLLBACK TO absent;
--! savepoint "absent" does not exist

-- The statements of one message are a transaction, and an error ends it.
SET application_name = 'undone'; SELECT 1 / 0; SELECT 2;
--! division by zero
SHOW application_name;
--: application_name
--> ""

SET timezone = 'Asia/Tokyo';
SET application_name = 'report';
RESET ALL;
SELECT current_setting('timezone'), current_setting('application_name');
--: current_setting | current_setting
--> UTC | ""

SELECT set_config('timezone', 'Asia/Tokyo', false);
--: set_config
--> Asia/Tokyo
SELECT logged FROM visits WHERE id = 10;
--: logged
--> 2024-01-01 08:30:00+09
BEGIN;
SELECT pg_catalog.set_config('timezone', 'Europe/Berlin', true);
--: set_config
--> Europe/Berlin
SHOW timezone;
--: TimeZone
--> Europe/Berlin
COMMIT;
SHOW timezone;
--: TimeZone
--> Asia/Tokyo

SELECT current_setting('report.year', true);
--: current_setting
--> NULL
SET report.year = '2024';
SELECT current_setting('report.year')::int + 1;
--: ?column?
--> 2025

SELECT current_setting('no_such_setting');
--! unrecognized configuration parameter "no_such_setting"

SELECT current_schemas(true), current_schemas(false), current_schema();
--: current_schemas | current_schemas | current_schema
--> {pg_catalog,public} | {public} | public
SET search_path = information_schema, public;
SHOW search_path;
--: search_path
--> information_schema, public
SELECT current_schema(), count(*) FROM tables WHERE table_schema = 'public';
--: current_schema | count
--> information_schema | 4
SELECT count(*) FROM people;
--: count
--> 5

SELECT set_config('search_path', '', false);
--: set_config
--> ""
SELECT count(*) FROM people;
--! relation "people" does not exist
SELECT count(*), current_schema() FROM public.people;
--: count | current_schema
--> 5 | NULL

SET client_encoding = 'UTF8';
SET NAMES 'utf8';
SET DateStyle = ISO;
SET IntervalStyle = postgres;
SET standard_conforming_strings = on;
SET client_min_messages TO warning;
SET lock_timeout = 0;
SET ROLE NONE;
RESET ROLE;
SHOW client_min_messages;
--: client_min_messages
--> warning

BEGIN ISOLATION LEVEL SERIALIZABLE, READ ONLY, DEFERRABLE;
-- check: names
SHOW transaction_isolation;
--: transaction_isolation
SHOW transaction_read_only;
--: transaction_read_only
--> on
ABORT;
BEGIN;
SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
-- check: names
SHOW transaction_isolation;
--: transaction_isolation
COMMIT;
-- check: names
SHOW transaction_isolation;
--: transaction_isolation

BEGIN;
DECLARE ids NO SCROLL CURSOR FOR SELECT id FROM people ORDER BY id;
FETCH NEXT FROM ids;
--: id
--> 1
FETCH FORWARD 2 IN ids;
--: id
--> 2
--> 3
FETCH ALL ids;
--: id
--> 4
--> 5
COMMIT;
FETCH ids;
--! cursor "ids" does not exist
