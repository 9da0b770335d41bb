-- The catalog's tables, functions and object identifiers.

SELECT 'people'::regclass, 'public.visit_log'::regclass::text, '"lab results"'::regclass, 'PEOPLE'::regclass, 'pg_class'::regclass::oid, 1259::regclass, 'information_schema.tables'::regclass;
--: regclass | text | regclass | regclass | oid | regclass | regclass
--> people | visit_log | "\"lab results\"" | people | 1259 | pg_class | information_schema.tables

SELECT 'absent'::regclass;
--! relation "absent" does not exist

SELECT to_regclass('absent'), to_regclass('public.people'), to_regtype('int4'), to_regtype('absent'), to_regnamespace('public');
--: to_regclass | to_regclass | to_regtype | to_regtype | to_regnamespace
--> NULL | people | integer | NULL | public

SELECT 'int4'::regtype, 'double precision'::regtype::oid, 1184::regtype, 'text[]'::regtype, 'varchar'::regtype::text, 'public'::regnamespace::oid, 11::regnamespace, 'linkage'::regrole, 'array_in'::regproc::oid;
--: regtype | oid | regtype | regtype | text | oid | regnamespace | regrole | oid
--> integer | 701 | timestamp with time zone | text[] | character varying | 2200 | pg_catalog | linkage | 750

SELECT oid::regclass, relnamespace::regnamespace, pg_table_is_visible(oid), pg_get_userbyid(relowner), obj_description(oid, 'pg_class') FROM pg_class WHERE relnamespace = 'public'::regnamespace ORDER BY relname;
--: oid | relnamespace | pg_table_is_visible | pg_get_userbyid | obj_description
--> "\"lab results\"" | public | t | linkage | NULL
--> people | public | t | linkage | NULL
--> visit_log | public | t | linkage | NULL
--> visits | public | t | linkage | NULL

SELECT attname, atttypid::regtype, format_type(atttypid, atttypmod), format_type(atttypid, NULL) FROM pg_attribute WHERE attrelid = 'public.people'::regclass AND attnum > 0 ORDER BY attnum;
--: attname | atttypid | format_type | format_type
--> id | bigint | bigint | bigint
--> name | text | text | text
--> age | integer | integer | integer
--> active | boolean | boolean | boolean
--> score | double precision | double precision | double precision
--> fee | numeric | numeric(10,2) | numeric
--> born | date | date | date
--> tags | text[] | text[] | text[]

SELECT format_type(1043, 14), format_type(1042, 7), format_type(1114, 3), format_type(1007, -1), format_type(NULL, NULL), format_type(18, -1);
--: format_type | format_type | format_type | format_type | format_type | format_type
--> character varying(10) | character(3) | timestamp(3) without time zone | integer[] | NULL | "\"char\""

SELECT typname, typlen, typtype, typcategory, typdelim, typelem, typarray, typinput, typreceive, typinput = 'pg_catalog.array_in'::regproc AS is_array FROM pg_type WHERE oid IN (16, 23, 1009, 1700) ORDER BY oid;
--: typname | typlen | typtype | typcategory | typdelim | typelem | typarray | typinput | typreceive | is_array
--> bool | 1 | b | B | , | 0 | 1000 | boolin | boolrecv | f
--> int4 | 4 | b | N | , | 0 | 1007 | int4in | int4recv | f
--> _text | -1 | b | A | , | 25 | 0 | array_in | array_recv | t
--> numeric | -1 | b | N | , | 0 | 1231 | numeric_in | numeric_recv | f

SELECT pg_typeof(oid), pg_typeof(relname), pg_typeof(relkind), pg_typeof(relnatts), pg_typeof(reltuples), pg_typeof(relhasindex) FROM pg_class LIMIT 1;
--: pg_typeof | pg_typeof | pg_typeof | pg_typeof | pg_typeof | pg_typeof
--> oid | name | "\"char\"" | smallint | real | boolean

SELECT column_name, data_type, udt_name, is_nullable, numeric_precision, numeric_precision_radix, numeric_scale, datetime_precision, character_maximum_length FROM information_schema.columns WHERE table_name IN ('people', 'visits') ORDER BY table_name, ordinal_position;
--: column_name | data_type | udt_name | is_nullable | numeric_precision | numeric_precision_radix | numeric_scale | datetime_precision | character_maximum_length
--> id | bigint | int8 | YES | 64 | 2 | 0 | NULL | NULL
--> name | text | text | YES | NULL | NULL | NULL | NULL | NULL
--> age | integer | int4 | YES | 32 | 2 | 0 | NULL | NULL
--> active | boolean | bool | YES | NULL | NULL | NULL | NULL | NULL
--> score | double precision | float8 | YES | 53 | 2 | NULL | NULL | NULL
--> fee | numeric | numeric | YES | 10 | 10 | 2 | NULL | NULL
--> born | date | date | YES | NULL | NULL | NULL | 0 | NULL
--> tags | ARRAY | _text | YES | NULL | NULL | NULL | NULL | NULL
--> id | bigint | int8 | YES | 64 | 2 | 0 | NULL | NULL
--> person_id | bigint | int8 | YES | 64 | 2 | 0 | NULL | NULL
--> kind | text | text | YES | NULL | NULL | NULL | NULL | NULL
--> minutes | integer | int4 | YES | 32 | 2 | 0 | NULL | NULL
--> cost | numeric | numeric | YES | 10 | 10 | 2 | NULL | NULL
--> seen | timestamp without time zone | timestamp | YES | NULL | NULL | NULL | 6 | NULL
--> logged | timestamp with time zone | timestamptz | YES | NULL | NULL | NULL | 6 | NULL

SELECT * FROM information_schema.columns WHERE false;
--: table_catalog | table_schema | table_name | column_name | ordinal_position | column_default | is_nullable | data_type | character_maximum_length | character_octet_length | numeric_precision | numeric_precision_radix | numeric_scale | datetime_precision | interval_type | interval_precision | character_set_catalog | character_set_schema | character_set_name | collation_catalog | collation_schema | collation_name | domain_catalog | domain_schema | domain_name | udt_catalog | udt_schema | udt_name | scope_catalog | scope_schema | scope_name | maximum_cardinality | dtd_identifier | is_self_referencing | is_identity | identity_generation | identity_start | identity_increment | identity_maximum | identity_minimum | identity_cycle | is_generated | generation_expression | is_updatable

SELECT * FROM information_schema.tables WHERE false;
--: table_catalog | table_schema | table_name | table_type | self_referencing_column_name | reference_generation | user_defined_type_catalog | user_defined_type_schema | user_defined_type_name | is_insertable_into | is_typed | commit_action

SELECT table_catalog, table_schema, table_name FROM information_schema.views WHERE table_schema = 'public';
--: table_catalog | table_schema | table_name
--> linkage | public | visit_log

SELECT catalog_name, schema_name FROM information_schema.schemata WHERE schema_name !~ '^pg_t' ORDER BY 2;
--: catalog_name | schema_name
--> linkage | information_schema
--> linkage | pg_catalog
--> linkage | public

SELECT table_name FROM information_schema.table_privileges WHERE table_schema = 'public' AND privilege_type = 'SELECT' ORDER BY 1;
--: table_name
--> lab results
--> people
--> visit_log
--> visits

SELECT routine_name FROM information_schema.routines WHERE routine_schema = 'public';
--: routine_name

SELECT * FROM pg_tables WHERE schemaname = 'public' ORDER BY tablename;
--: schemaname | tablename | tableowner | tablespace | hasindexes | hasrules | hastriggers | rowsecurity
--> public | lab results | linkage | NULL | f | f | f | f
--> public | people | linkage | NULL | f | f | f | f
--> public | visits | linkage | NULL | f | f | f | f

SELECT relname, relkind, relnamespace FROM pg_class WHERE oid IN (1247, 1249, 1259) ORDER BY oid;
--: relname | relkind | relnamespace
--> pg_type | r | 11
--> pg_attribute | r | 11
--> pg_class | r | 11

SELECT attname FROM pg_attribute WHERE attrelid = 'pg_namespace'::regclass AND attnum > 0 ORDER BY attnum;
--: attname
--> oid
--> nspname
--> nspowner
--> nspacl

SELECT rolname, rolsuper, rolcanlogin, rolcreatedb FROM pg_roles WHERE rolname = current_user;
--: rolname | rolsuper | rolcanlogin | rolcreatedb
--> linkage | f | t | f

SELECT usename, usesuper FROM pg_user WHERE usename = session_user;
--: usename | usesuper
--> linkage | f

SELECT has_table_privilege('people', 'SELECT'), has_column_privilege('people', 'id', 'SELECT'), has_schema_privilege('public', 'USAGE'), has_database_privilege(current_database(), 'CONNECT'), pg_has_role('linkage', 'USAGE');
--: has_table_privilege | has_column_privilege | has_schema_privilege | has_database_privilege | pg_has_role
--> t | t | t | t | t

SELECT datname, usename, state FROM pg_stat_activity WHERE pid = pg_backend_pid();
--: datname | usename | state
--> linkage | linkage | active

SELECT pg_size_pretty(123456789::bigint), pg_client_encoding(), pg_my_temp_schema(), pg_catalog.lower('A'), version() LIKE 'PostgreSQL 1%';
--: pg_size_pretty | pg_client_encoding | pg_my_temp_schema | lower | ?column?
--> 118 MB | UTF8 | 0 | a | t

SELECT name FROM pg_timezone_names WHERE name = 'Europe/Berlin';
--: name
--> Europe/Berlin

SELECT word, catcode FROM pg_get_keywords() WHERE word IN ('select', 'between', 'name') ORDER BY 1;
--: word | catcode
--> between | C
--> name | U
--> select | R

SELECT (information_schema._pg_expandarray(ARRAY[7, 8])).n, (information_schema._pg_expandarray(ARRAY[7, 8])).x;
--: n | x
--> 1 | 7
--> 2 | 8

SELECT relname FROM pg_class c JOIN people p ON p.id = c.relnatts WHERE relnamespace = 2200 ORDER BY 1;
--: relname
--> lab results
--> visit_log

SELECT * FROM pg_catalog.people;
--! relation "pg_catalog.people" does not exist

SELECT pg_read_file('people.parquet');
--! permission denied for function pg_read_file

SELECT count(*) FROM pg_class c WHERE c.oid::regclass::text = 'people' OR c.oid = 'visits'::regclass OR c.oid IN
    ('visit_log'::regclass);
--: count
--> 3

SELECT attrelid::regclass, atttypid::regtype, count(*) FROM pg_attribute WHERE attrelid = 'people'::regclass AND
    attnum > 0 GROUP BY 1, 2 ORDER BY 2;
--: attrelid | atttypid | count
--> people | boolean | 1
--> people | bigint | 1
--> people | integer | 1
--> people | text | 1
--> people | double precision | 1
--> people | text[] | 1
--> people | date | 1
--> people | numeric | 1
