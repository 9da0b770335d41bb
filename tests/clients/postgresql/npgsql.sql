-- Npgsql, and Power BI on top of it.

-- check: names
SELECT version(); SELECT 1 AS one;
--: version
--: one

-- Arrays are told from other types by the function that receives them.
SELECT s.nspname, k.oid, k.typname, k.kind, k.typnotnull, k.inner_oid
FROM (
    SELECT o.oid, o.typnamespace, o.typname, o.kind, o.typrelid, o.typnotnull, o.relkind,
        e.oid AS inner_oid, e.typname AS inner_name, ec.relkind AS inner_relkind,
        CASE WHEN ep.proname = 'array_recv' THEN 'a' ELSE e.typtype END AS inner_kind
    FROM (
        SELECT o.oid, typnamespace, typname, typrelid, typnotnull, relkind, typelem AS element,
            CASE WHEN f.proname = 'array_recv' THEN 'a' ELSE o.typtype END AS kind,
            CASE WHEN f.proname = 'array_recv' THEN o.typelem
                WHEN o.typtype = 'd' THEN o.typbasetype
                WHEN o.typtype = 'r' THEN rngsubtype
                WHEN o.typtype = 'm' THEN (SELECT rngtypid FROM pg_range WHERE rngmultitypid = o.oid)
            END AS inner_oid
        FROM pg_type AS o
        LEFT JOIN pg_proc AS f ON f.oid = o.typreceive
        LEFT JOIN pg_range ON (pg_range.rngtypid = o.oid)
        LEFT JOIN pg_class AS c ON (c.oid = o.typrelid)
    ) AS o
    LEFT JOIN pg_type AS e ON e.oid = inner_oid
    LEFT JOIN pg_proc AS ep ON ep.oid = e.typreceive
    LEFT JOIN pg_class AS ec ON (ec.oid = e.typrelid)
) AS k
JOIN pg_namespace AS s ON (s.oid = typnamespace)
WHERE (kind IN ('b', 'd', 'e', 'm', 'r') OR (kind = 'c' AND relkind = 'c') -- not the row types of tables
    OR (kind = 'p' AND typname IN ('void', 'record'))
    OR (kind = 'a' AND (inner_kind IN ('b', 'd', 'e', 'm', 'r') OR (inner_kind = 'c' AND inner_relkind = 'c')
        OR (inner_kind = 'p' AND inner_name IN ('void', 'record')))))
    AND typname ~ '^_?(bool|int8|text|numeric|timestamptz|record|void|int4range|int4multirange|pg_class)$'
ORDER BY CASE WHEN kind IN ('b', 'e', 'p') THEN 0 WHEN kind = 'r' THEN 1 WHEN kind = 'm' THEN 2 WHEN kind = 'c' THEN 3
    WHEN kind = 'd' AND inner_kind <> 'a' THEN 4 WHEN kind = 'a' THEN 5 ELSE 6 END, k.oid;
--: nspname | oid | typname | kind | typnotnull | inner_oid
--> pg_catalog | 16 | bool | b | f | NULL
--> pg_catalog | 20 | int8 | b | f | NULL
--> pg_catalog | 25 | text | b | f | NULL
--> pg_catalog | 1184 | timestamptz | b | f | NULL
--> pg_catalog | 1700 | numeric | b | f | NULL
--> pg_catalog | 2249 | record | p | f | NULL
--> pg_catalog | 2278 | void | p | f | NULL
--> pg_catalog | 3904 | int4range | r | f | 23
--> pg_catalog | 4451 | int4multirange | m | f | 3904
--> pg_catalog | 1000 | _bool | a | f | 16
--> pg_catalog | 1009 | _text | a | f | 25
--> pg_catalog | 1016 | _int8 | a | f | 20
--> pg_catalog | 1185 | _timestamptz | a | f | 1184
--> pg_catalog | 1231 | _numeric | a | f | 1700
--> pg_catalog | 2287 | _record | a | f | 2249
--> pg_catalog | 3905 | _int4range | a | f | 3904
--> pg_catalog | 6150 | _int4multirange | a | f | 4451

-- The older driver that Power BI ships with.
SELECT s.nspname, t.typname, t.oid, t.typrelid, t.typbasetype,
    CASE WHEN pg_proc.proname = 'array_recv' THEN 'a' ELSE t.typtype END AS type,
    CASE WHEN pg_proc.proname = 'array_recv' THEN t.typelem WHEN t.typtype = 'r' THEN rngsubtype ELSE 0 END AS element,
    CASE WHEN pg_proc.proname IN ('oidvectorrecv', 'array_recv') THEN 3 /* after their elements */
        WHEN t.typtype = 'r' THEN 2 WHEN t.typtype = 'd' THEN 1 ELSE 0 END AS turn
FROM pg_type AS t
JOIN pg_proc ON pg_proc.oid = t.typreceive
JOIN pg_namespace AS s ON (s.oid = t.typnamespace)
LEFT OUTER JOIN pg_range ON (pg_range.rngtypid = t.oid)
LEFT OUTER JOIN pg_type AS e ON (e.oid = t.typelem)
LEFT OUTER JOIN pg_class AS c ON (c.oid = t.typrelid)
LEFT OUTER JOIN pg_class AS ec ON (ec.oid = e.typrelid)
WHERE (t.typtype IN ('b', 'd', 'e', 'r') OR (t.typtype = 'c' AND c.relkind = 'c')
    OR (pg_proc.proname = 'array_recv' AND (e.typtype = 'p' OR ec.relkind = 'c')) OR t.typname IN ('void', 'record'))
    AND t.typname IN ('int4', '_int4', 'float8', 'date', 'daterange', 'oidvector', 'void', 'varchar', '_text')
ORDER BY turn, t.oid;
--: nspname | typname | oid | typrelid | typbasetype | type | element | turn
--> pg_catalog | int4 | 23 | 0 | 0 | b | 0 | 0
--> pg_catalog | float8 | 701 | 0 | 0 | b | 0 | 0
--> pg_catalog | varchar | 1043 | 0 | 0 | b | 0 | 0
--> pg_catalog | date | 1082 | 0 | 0 | b | 0 | 0
--> pg_catalog | void | 2278 | 0 | 0 | p | 0 | 0
--> pg_catalog | daterange | 3912 | 0 | 0 | r | 1082 | 2
--> pg_catalog | oidvector | 30 | 0 | 0 | b | 0 | 3
--> pg_catalog | _int4 | 1007 | 0 | 0 | a | 23 | 3
--> pg_catalog | _text | 1009 | 0 | 0 | a | 25 | 3

-- The driver drops an array whose element type it was not told of.
SELECT count(*) FROM pg_type a WHERE a.typelem <> 0 AND NOT EXISTS (SELECT 1 FROM pg_type e WHERE e.oid = a.typelem);
--: count
--> 0

SELECT t.oid, a.attname, a.atttypid
FROM pg_type AS t
JOIN pg_attribute AS a ON (a.attrelid = t.typrelid)
JOIN pg_class AS c ON (c.oid = t.typrelid)
JOIN pg_namespace AS s ON (s.oid = t.typnamespace)
WHERE NOT attisdropped AND attnum > 0 AND (c.relkind = 'c' AND t.typtype = 'c')
ORDER BY t.oid, a.attnum;
--: oid | attname | atttypid

SELECT pg_type.oid, enumlabel FROM pg_type JOIN pg_enum ON enumtypid = pg_type.oid ORDER BY oid, enumsortorder;
--: oid | enumlabel

-- A connection goes back to the pool in one of two ways.
SET application_name = 'report';
DISCARD ALL;
SHOW application_name;
--: application_name
--> ""
SET application_name = 'report';
SET SESSION AUTHORIZATION DEFAULT; RESET ALL; CLOSE ALL; UNLISTEN *; SELECT pg_advisory_unlock_all();
--: pg_advisory_unlock_all
--> ""
DISCARD SEQUENCES; DISCARD TEMP;
SHOW application_name;
--: application_name
--> ""

SELECT pg_is_in_recovery();
--: pg_is_in_recovery
--> f

select character_set_name from INFORMATION_SCHEMA.character_sets;
--: character_set_name
--> UTF8

select TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE from INFORMATION_SCHEMA.tables
where TABLE_SCHEMA not in ('pg_catalog', 'information_schema') order by TABLE_SCHEMA, TABLE_NAME;
--: table_schema | table_name | table_type
--> public | lab results | BASE TABLE
--> public | people | BASE TABLE
--> public | visit_log | VIEW
--> public | visits | BASE TABLE

select COLUMN_NAME, ORDINAL_POSITION, IS_NULLABLE,
    case when (data_type like '%unsigned%') then DATA_TYPE || ' unsigned' else DATA_TYPE end as DATA_TYPE
from INFORMATION_SCHEMA.columns where TABLE_NAME = 'people' and TABLE_SCHEMA = 'public'
order by TABLE_SCHEMA, TABLE_NAME, ORDINAL_POSITION;
--: column_name | ordinal_position | is_nullable | data_type
--> id | 1 | YES | bigint
--> name | 2 | YES | text
--> age | 3 | YES | integer
--> active | 4 | YES | boolean
--> score | 5 | YES | double precision
--> fee | 6 | YES | numeric
--> born | 7 | YES | date
--> tags | 8 | YES | ARRAY

select parent.TABLE_SCHEMA as PARENT_SCHEMA, parent.TABLE_NAME as PARENT_TABLE, parent.COLUMN_NAME as PARENT_COLUMN,
    child.COLUMN_NAME as CHILD_COLUMN, child.ORDINAL_POSITION as ORDINAL,
    r.CONSTRAINT_SCHEMA || '_' || parent.TABLE_NAME || '_' || r.CONSTRAINT_NAME as LABEL
from (select distinct constraint_catalog, constraint_schema, constraint_name, unique_constraint_schema,
    unique_constraint_name from INFORMATION_SCHEMA.REFERENTIAL_CONSTRAINTS) r
inner join INFORMATION_SCHEMA.KEY_COLUMN_USAGE child
    on child.CONSTRAINT_NAME = r.CONSTRAINT_NAME and child.CONSTRAINT_SCHEMA = r.CONSTRAINT_SCHEMA
inner join INFORMATION_SCHEMA.KEY_COLUMN_USAGE parent
    on parent.CONSTRAINT_NAME = r.UNIQUE_CONSTRAINT_NAME and parent.CONSTRAINT_SCHEMA = r.UNIQUE_CONSTRAINT_SCHEMA
where child.TABLE_NAME = 'visits' and child.TABLE_SCHEMA = 'public' and parent.ORDINAL_POSITION = child.ORDINAL_POSITION
order by LABEL, child.ORDINAL_POSITION;
--: parent_schema | parent_table | parent_column | child_column | ordinal | label

select c.CONSTRAINT_SCHEMA || '_' || c.CONSTRAINT_NAME as LABEL, u.COLUMN_NAME, u.ORDINAL_POSITION,
    case when c.CONSTRAINT_TYPE = 'PRIMARY KEY' then 'Y' else 'N' end as IS_KEY
from INFORMATION_SCHEMA.table_constraints c inner join INFORMATION_SCHEMA.key_column_usage u
    on u.CONSTRAINT_NAME = c.CONSTRAINT_NAME and u.CONSTRAINT_SCHEMA = c.CONSTRAINT_SCHEMA
    and u.TABLE_NAME = c.TABLE_NAME and u.TABLE_SCHEMA = c.TABLE_SCHEMA
where c.TABLE_NAME = 'visits' and c.TABLE_SCHEMA = 'public' and c.CONSTRAINT_TYPE in ('UNIQUE', 'PRIMARY KEY')
order by c.CONSTRAINT_SCHEMA || '_' || c.CONSTRAINT_NAME, u.TABLE_SCHEMA, u.TABLE_NAME, u.ORDINAL_POSITION;
--: label | column_name | ordinal_position | is_key

select "$Table"."id" as "id", "$Table"."cost" as "cost", "$Table"."seen" as "seen"
from "public"."visit_log" "$Table" order by "$Table"."id" limit 4096;
--: id | cost | seen
--> 10 | 20.00 | 2023-12-31 23:59:59
--> 11 | 310.25 | 2024-01-07 08:17:43.25
--> 12 | 19.99 | 2024-02-29 12:00:00
--> 13 | 0.00 | 2024-03-31 02:30:00
--> 15 | 45.10 | NULL

select "_"."kind", "_"."a0", "_"."a1"
from (
    select "rows"."kind" as "kind", sum(cast("rows"."minutes" as decimal)) as "a0",
        count(distinct("rows"."cost")) + max(case when "rows"."cost" is null then 1 else 0 end) as "a1"
    from (select * from "public"."visits" "_" where "_"."seen" >= timestamp '2024-01-01 00:00:00') "rows"
    group by "kind"
) "_"
where not "_"."a0" is null order by "_"."kind" limit 1000001;
--: kind | a0 | a1
--> call | 3 | 1
--> check | 7 | 2
--> scan | 40 | 1
