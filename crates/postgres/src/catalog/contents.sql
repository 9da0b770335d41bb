-- The rows that describe this server, in DataFusion's SQL. Columns are matched by name. One that is left out is NULL, or
-- else, if it must have a value, false, zero or empty.
--
-- contents.rs provides the tables `server`, `schemas`, `relations`, `attributes`, `types` and `functions`. A statement
-- can also read the rows of an earlier one.

INSERT INTO pg_database
SELECT database_oid AS oid, database_name AS datname, user_oid AS datdba, 6 AS encoding, 'c' AS datlocprovider,
       true AS datallowconn, -1 AS datconnlimit, 1663 AS dattablespace, 'C' AS datcollate, 'C' AS datctype
FROM server;

INSERT INTO pg_roles
SELECT user_oid AS oid, user_name AS rolname, false AS rolsuper, true AS rolinherit, false AS rolcreaterole,
       false AS rolcreatedb, true AS rolcanlogin, false AS rolreplication, -1 AS rolconnlimit, false AS rolbypassrls
FROM server;

INSERT INTO pg_authid SELECT * FROM pg_roles;

INSERT INTO pg_user
SELECT user_name AS usename, user_oid AS usesysid, false AS usecreatedb, false AS usesuper, false AS userepl,
       false AS usebypassrls
FROM server;

INSERT INTO pg_namespace SELECT schema_oid AS oid, schema_name AS nspname, user_oid AS nspowner FROM schemas, server;

-- An estimate of -1 rows means that they have not been counted.
INSERT INTO pg_class
SELECT relation_oid AS oid, relation_name AS relname, schema_oid AS relnamespace, user_oid AS relowner,
       CASE kind WHEN 'r' THEN 2 ELSE 0 END AS relam, -1 AS reltuples, 'p' AS relpersistence, kind AS relkind,
       width AS relnatts, true AS relispopulated, CASE kind WHEN 'r' THEN 'd' ELSE 'n' END AS relreplident
FROM relations JOIN schemas USING (schema_name), server
ORDER BY 1 DESC;

INSERT INTO pg_attribute
SELECT relation_oid AS attrelid, column_name AS attname, type_oid AS atttypid, typlen AS attlen, place AS attnum,
       -1 AS attcacheoff, modifier AS atttypmod, typcategory = 'A' AS attndims, typbyval AS attbyval, typalign AS attalign,
       typstorage AS attstorage, is_required AS attnotnull, true AS attislocal, -1 AS attstattarget,
       typcollation AS attcollation
FROM attributes JOIN types ON oid = type_oid
ORDER BY relation_oid DESC, place;

INSERT INTO pg_tables
SELECT schema_name AS schemaname, relation_name AS tablename, user_name AS tableowner, false AS hasindexes,
       false AS hasrules, false AS hastriggers, false AS rowsecurity
FROM relations, server
WHERE kind = 'r';

INSERT INTO pg_views
SELECT schema_name AS schemaname, relation_name AS viewname, user_name AS viewowner, definition
FROM relations, server
WHERE kind = 'v';

INSERT INTO pg_stat_all_tables
SELECT relation_oid AS relid, schema_name AS schemaname, relation_name AS relname FROM relations WHERE kind = 'r';

INSERT INTO pg_stat_user_tables SELECT * FROM pg_stat_all_tables WHERE schemaname <> 'pg_catalog';
INSERT INTO pg_statio_user_tables SELECT * FROM pg_stat_user_tables;

INSERT INTO information_schema_catalog_name SELECT database_name AS catalog_name FROM server;
INSERT INTO enabled_roles SELECT user_name AS role_name FROM server;
INSERT INTO character_sets
SELECT 'UTF8' AS character_set_name, 'UCS' AS character_repertoire, 'UTF8' AS form_of_use,
       database_name AS default_collate_catalog, 'pg_catalog' AS default_collate_schema, 'C' AS default_collate_name
FROM server;

INSERT INTO schemata SELECT database_name AS catalog_name, schema_name, user_name AS schema_owner FROM schemas, server;

INSERT INTO tables
SELECT database_name AS table_catalog, schema_name AS table_schema, relation_name AS table_name,
       CASE kind WHEN 'r' THEN 'BASE TABLE' ELSE 'VIEW' END AS table_type, 'NO' AS is_insertable_into, 'NO' AS is_typed
FROM relations, server
ORDER BY relation_oid DESC;

INSERT INTO views
SELECT database_name AS table_catalog, schema_name AS table_schema, relation_name AS table_name,
       definition AS view_definition, 'NONE' AS check_option, 'NO' AS is_updatable, 'NO' AS is_insertable_into,
       'NO' AS is_trigger_updatable, 'NO' AS is_trigger_deletable, 'NO' AS is_trigger_insertable_into
FROM relations, server
WHERE kind = 'v';

-- The modifier of a numeric is its precision times 65536, plus its scale, plus 4.
INSERT INTO columns
SELECT database_name AS table_catalog, schema_name AS table_schema, relation_name AS table_name, column_name,
       place AS ordinal_position, CASE WHEN is_required THEN 'NO' ELSE 'YES' END AS is_nullable,
       CASE typcategory WHEN 'A' THEN 'ARRAY' ELSE type_name END AS data_type,
       CASE WHEN typname IN ('text', 'varchar') THEN 1073741824 END AS character_octet_length,
       CASE WHEN typname IN ('int2', 'int4', 'int8') THEN typlen * 8
            WHEN typname = 'float4' THEN 24
            WHEN typname = 'float8' THEN 53
            WHEN modifier >= 4 THEN (modifier - 4) / 65536 END AS numeric_precision,
       CASE WHEN typname IN ('int2', 'int4', 'int8', 'float4', 'float8') THEN 2
            WHEN typname = 'numeric' THEN 10 END AS numeric_precision_radix,
       CASE WHEN typname IN ('int2', 'int4', 'int8') THEN 0 WHEN modifier >= 4 THEN (modifier - 4) % 65536 END AS numeric_scale,
       CASE WHEN typname = 'date' THEN 0 WHEN typcategory IN ('D', 'T') THEN 6 END AS datetime_precision,
       database_name AS udt_catalog, 'pg_catalog' AS udt_schema, typname AS udt_name, place AS dtd_identifier,
       'NO' AS is_self_referencing, 'NO' AS is_identity, 'NO' AS identity_cycle, 'NEVER' AS is_generated,
       'NO' AS is_updatable
FROM attributes JOIN relations USING (relation_oid) JOIN types ON oid = type_oid, server
ORDER BY relation_oid DESC, place;

INSERT INTO table_privileges
SELECT user_name AS grantor, user_name AS grantee, table_catalog, table_schema, table_name, 'SELECT' AS privilege_type,
       'NO' AS is_grantable, 'YES' AS with_hierarchy
FROM tables, server;

INSERT INTO role_table_grants SELECT * FROM table_privileges;

INSERT INTO column_privileges
SELECT user_name AS grantor, user_name AS grantee, table_catalog, table_schema, table_name, column_name,
       'SELECT' AS privilege_type, 'NO' AS is_grantable
FROM columns, server;

INSERT INTO role_column_grants SELECT * FROM column_privileges;

INSERT INTO routines
SELECT database_name AS specific_catalog, 'pg_catalog' AS specific_schema, function_name AS specific_name,
       database_name AS routine_catalog, 'pg_catalog' AS routine_schema, function_name AS routine_name,
       'FUNCTION' AS routine_type
FROM functions, server
ORDER BY function_name;
