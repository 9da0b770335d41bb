-- DuckDB's ATTACH of a PostgreSQL database.

-- check: names
SELECT version(), (SELECT COUNT(*) FROM pg_settings WHERE name LIKE 'rds%');
--: version | count

SELECT EXISTS(SELECT 1 FROM information_schema.tables WHERE table_name = 'duckdb_secrets' AND table_schema = 'public');
--: exists
--> f

-- check: names
BEGIN TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT oid, nspname FROM pg_namespace ORDER BY oid;
--: oid | nspname
-- check: names
SELECT pg_database_size(current_database());
--: pg_database_size
COMMIT;

SELECT pg_namespace.oid AS schema_id, relname, relpages >= 0 sized, attnum, attname, pg_type.typname kind, atttypmod modifier,
    pg_attribute.attndims dimensions, pg_attribute.attnotnull AS notnull, ts.nspname AS kind_schema,
    note.description AS note, NULL key_id, NULL key_kind, NULL key_columns
FROM pg_attribute
JOIN pg_class ON pg_attribute.attrelid = pg_class.oid
JOIN pg_type ON pg_type.oid = atttypid
JOIN pg_namespace ON pg_namespace.oid = relnamespace
JOIN pg_namespace ts ON ts.oid = pg_type.typnamespace
LEFT JOIN pg_description note ON note.objsubid = pg_attribute.attnum AND note.objoid = pg_class.oid
WHERE relkind IN ('f', 'm', 'p', 'r', 'v') AND attnum > 0 AND pg_namespace.nspname = 'public'
UNION ALL
SELECT pg_namespace.oid AS schema_id, relname, NULL sized, NULL attnum, NULL attname, NULL kind, NULL modifier,
    NULL dimensions, NULL AS notnull, NULL kind_schema, NULL note, pg_constraint.oid AS key_id, contype AS key_kind,
    conkey AS key_columns
FROM pg_constraint
JOIN pg_class ON (pg_constraint.conrelid = pg_class.oid)
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE contype IN ('p', 'u') AND pg_namespace.nspname = 'public'
ORDER BY schema_id, relname, attnum, key_id;
--: schema_id | relname | sized | attnum | attname | kind | modifier | dimensions | notnull | kind_schema | note | key_id | key_kind | key_columns
--> 2200 | lab results | t | 1 | visit_id | int8 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | lab results | t | 2 | Value | float8 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | people | t | 1 | id | int8 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | people | t | 2 | name | text | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | people | t | 3 | age | int4 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | people | t | 4 | active | bool | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | people | t | 5 | score | float8 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | people | t | 6 | fee | numeric | 655366 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | people | t | 7 | born | date | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | people | t | 8 | tags | _text | -1 | 1 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visit_log | t | 1 | id | int8 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visit_log | t | 2 | name | text | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visit_log | t | 3 | kind | text | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visit_log | t | 4 | cost | numeric | 655366 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visit_log | t | 5 | seen | timestamp | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visits | t | 1 | id | int8 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visits | t | 2 | person_id | int8 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visits | t | 3 | kind | text | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visits | t | 4 | minutes | int4 | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visits | t | 5 | cost | numeric | 655366 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visits | t | 6 | seen | timestamp | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL
--> 2200 | visits | t | 7 | logged | timestamptz | -1 | 0 | f | pg_catalog | NULL | NULL | NULL | NULL

SELECT s.oid, enumtypid, typname, enumlabel FROM pg_type k JOIN pg_enum e ON k.oid = e.enumtypid
JOIN pg_namespace AS s ON (s.oid = typnamespace) ORDER BY s.oid, enumtypid, enumsortorder;
--: oid | enumtypid | typname | enumlabel

SELECT s.oid, k.typrelid AS id, k.typname AS type, pg_attribute.attname, part.typname
FROM pg_type k
JOIN pg_class ON k.typrelid = pg_class.oid
JOIN pg_attribute ON k.typrelid = attrelid
JOIN pg_type part ON (part.oid = pg_attribute.atttypid)
JOIN pg_catalog.pg_namespace s ON k.typnamespace = s.oid
WHERE k.typtype = 'c' AND pg_class.relkind = 'c' ORDER BY s.oid, k.oid, attrelid, attnum;
--: oid | id | type | attname | typname

SELECT pg_namespace.oid, tablename, indexname FROM pg_namespace JOIN pg_indexes ON (nspname = schemaname)
WHERE nspname = 'public' ORDER BY pg_namespace.oid;
--: oid | tablename | indexname

BEGIN TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY;
COPY (SELECT "id", "name", "active", "score", "born" FROM "public"."people" WHERE "id" = '1') TO STDOUT (FORMAT "binary");
--> 5047434f50590aff0d0a000000000000000000000500000008000000000000000100000005416c7068610000000101000000083ff800000000000000000004fffff1daffff
COPY (SELECT "fee", "tags" FROM "public"."people" WHERE ("id" >= '2' AND "id" < '3')) TO STDOUT (FORMAT binary);
--> 5047434f50590aff0d0a00000000000000000000020000000a0001ffff0000000201f40000001f000000010000000100000019000000020000000100000003622063ffffffffffff
COPY (SELECT "minutes", "seen", "logged" FROM "public"."visits" WHERE "id" = '13') TO STDOUT (FORMAT binary);
--> 5047434f50590aff0d0a0000000000000000000003ffffffff000000080002b7ea6b121a00000000080002b7e9947e7600ffff
COPY (SELECT NULL FROM "public"."visit_log") TO STDOUT (FORMAT binary);
--> 5047434f50590aff0d0a0000000000000000000001ffffffff0001ffffffff0001ffffffff0001ffffffff0001ffffffffffff
COPY (SELECT "id"::VARCHAR FROM (SELECT * FROM people WHERE id = 1) AS __unnamed_subquery LIMIT 1) TO STDOUT (FORMAT binary);
--> 5047434f50590aff0d0a00000000000000000000010000000131ffff
COMMIT;
