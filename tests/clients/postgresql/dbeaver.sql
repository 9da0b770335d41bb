-- DBeaver. It reads catalog tables by `*`, whose columns depend on PostgreSQL's version.

SELECT current_schema(), session_user;
--: current_schema | session_user
--> public | linkage
-- check: names
SHOW search_path;
--: search_path

-- check: runs
SELECT d.oid, d.* FROM pg_catalog.pg_database d WHERE 1 = 1 AND datallowconn AND NOT datistemplate OR d.datname = 'linkage'
ORDER BY d.datname;

SELECT datname, pg_catalog.pg_encoding_to_char(encoding), datallowconn FROM pg_catalog.pg_database WHERE datname = 'linkage';
--: datname | pg_encoding_to_char | datallowconn
--> linkage | UTF8 | t

-- check: runs
select * from pg_catalog.pg_settings where name = 'standard_conforming_strings';

SELECT name, setting FROM pg_catalog.pg_settings WHERE name IN ('standard_conforming_strings', 'TimeZone') ORDER BY 1;
--: name | setting
--> TimeZone | UTC
--> standard_conforming_strings | on

-- check: names
select string_agg(word, ',') from pg_catalog.pg_get_keywords() where word <> ALL ('{a,abs,absolute,action}'::text[]);
--: string_agg

-- check: names
SELECT s.oid, s.*, note.description FROM pg_catalog.pg_namespace s
LEFT OUTER JOIN pg_catalog.pg_description note
    ON note.classoid = 'pg_namespace'::regclass AND note.objsubid = 0 AND note.objoid = s.oid
ORDER BY nspname;
--: oid | oid | nspname | nspowner | nspacl | description

-- check: names
SELECT k.oid, k.*, r.relkind, format_type(nullif(k.typbasetype, 0), k.typtypmod) AS base, note.description
FROM pg_catalog.pg_type k
LEFT OUTER JOIN pg_catalog.pg_class r ON k.typrelid = r.oid
LEFT OUTER JOIN pg_catalog.pg_type e ON k.typelem = e.oid
LEFT OUTER JOIN pg_catalog.pg_description note ON note.objoid = k.oid
WHERE k.typname IS NOT NULL AND (e.typcategory IS NULL OR e.typcategory <> 'C') AND (r.relkind = 'c' OR r.relkind IS NULL);
--: oid | oid | typname | typnamespace | typowner | typlen | typbyval | typtype | typcategory | typispreferred | typisdefined | typdelim | typrelid | typsubscript | typelem | typarray | typinput | typoutput | typreceive | typsend | typmodin | typmodout | typanalyze | typalign | typstorage | typnotnull | typbasetype | typtypmod | typndims | typcollation | typdefaultbin | typdefault | typacl | relkind | base | description

-- check: names
SELECT * FROM pg_catalog.pg_enum WHERE 1 <> 1 LIMIT 1;
--: oid | enumtypid | enumsortorder | enumlabel

-- check: names
SELECT r.oid, r.*, note.description, pg_catalog.pg_get_partkeydef(r.oid) AS split_by,
    pg_catalog.pg_get_expr(r.relpartbound, r.oid) AS bounds
FROM pg_catalog.pg_class r
LEFT OUTER JOIN pg_catalog.pg_description note ON note.classoid = 'pg_class'::regclass AND note.objsubid = 0 AND note.objoid = r.oid
WHERE r.relkind NOT IN ('c', 'i', 'I') AND r.relnamespace = 2200;
--: oid | oid | relname | relnamespace | reltype | reloftype | relowner | relam | relfilenode | reltablespace | relpages | reltuples | relallvisible | reltoastrelid | relhasindex | relisshared | relpersistence | relkind | relnatts | relchecks | relhasrules | relhastriggers | relhassubclass | relrowsecurity | relforcerowsecurity | relispopulated | relreplident | relispartition | relrewrite | relfrozenxid | relminmxid | relacl | reloptions | relpartbound | description | split_by | bounds

SELECT relname, relkind, relnatts, relhasindex, relispartition, relpersistence, pg_get_partkeydef(oid) FROM pg_class
WHERE relkind NOT IN ('c', 'i', 'I') AND relnamespace = 2200 ORDER BY 1;
--: relname | relkind | relnatts | relhasindex | relispartition | relpersistence | pg_get_partkeydef
--> lab results | r | 2 | f | f | p | NULL
--> people | r | 8 | f | f | p | NULL
--> visit_log | v | 5 | f | f | p | NULL
--> visits | r | 7 | f | f | p | NULL

-- check: runs
SELECT r.relname, f.*, pg_catalog.pg_get_expr(d.adbin, d.adrelid, true) AS preset, note.description, uses.objid
FROM pg_catalog.pg_attribute f
INNER JOIN pg_catalog.pg_class r ON (r.oid = f.attrelid)
LEFT OUTER JOIN pg_catalog.pg_description note ON (note.objsubid = f.attnum AND note.objoid = r.oid)
LEFT OUTER JOIN pg_catalog.pg_attrdef d ON (d.adnum = f.attnum AND d.adrelid = f.attrelid)
LEFT OUTER JOIN pg_depend uses
    ON uses.deptype = 'i' AND uses.refobjid = f.attrelid AND uses.refobjsubid = f.attnum AND uses.classid = uses.refclassid
WHERE r.oid = 'people'::regclass AND NOT f.attisdropped ORDER BY f.attnum;

SELECT attname, attnum, atttypid, atttypmod, attlen, attnotnull, atthasdef, attidentity, attislocal FROM pg_attribute
WHERE attrelid = 'people'::regclass AND attnum > 0 ORDER BY attnum;
--: attname | attnum | atttypid | atttypmod | attlen | attnotnull | atthasdef | attidentity | attislocal
--> id | 1 | 20 | -1 | 8 | f | f | "" | t
--> name | 2 | 25 | -1 | -1 | f | f | "" | t
--> age | 3 | 23 | -1 | 4 | f | f | "" | t
--> active | 4 | 16 | -1 | 1 | f | f | "" | t
--> score | 5 | 701 | -1 | 8 | f | f | "" | t
--> fee | 6 | 1700 | 655366 | -1 | f | f | "" | t
--> born | 7 | 1082 | -1 | 4 | f | f | "" | t
--> tags | 8 | 1009 | -1 | -1 | f | f | "" | t

-- check: names
SELECT k.oid, k.*, r.relname AS owner, target.relnamespace AS target_schema, note.description,
    CASE WHEN k.contype = 'c' THEN "substring"(pg_get_constraintdef(k.oid), 7) ELSE null END source
FROM pg_catalog.pg_constraint k
INNER JOIN pg_catalog.pg_class r ON k.conrelid = r.oid
LEFT OUTER JOIN pg_catalog.pg_class target ON k.confrelid = target.oid
LEFT OUTER JOIN pg_catalog.pg_description note ON note.classoid = 'pg_constraint'::regclass AND note.objoid = k.oid
WHERE r.relnamespace = 2200 ORDER BY k.oid;
--: oid | oid | conname | connamespace | contype | condeferrable | condeferred | convalidated | conrelid | contypid | conindid | conparentid | confrelid | confupdtype | confdeltype | confmatchtype | conislocal | coninhcount | connoinherit | conkey | confkey | conpfeqop | conppeqop | conffeqop | confdelsetcols | conexclop | conbin | owner | target_schema | description | source

-- check: names
SELECT i.*, i.indkey AS keys, ir.relname, ir.relam, ir.reltablespace, pg_catalog.pg_get_expr(i.indpred, i.indrelid) AS filter,
    pg_catalog.pg_get_expr(i.indexprs, i.indrelid, true) AS expr, pg_catalog.pg_relation_size(i.indexrelid) AS size,
    pg_catalog.pg_stat_get_numscans(i.indexrelid) AS scans
FROM pg_catalog.pg_index i INNER JOIN pg_catalog.pg_class ir ON i.indexrelid = ir.oid
WHERE i.indrelid = 'people'::regclass ORDER BY ir.relname;
--: indexrelid | indrelid | indnatts | indnkeyatts | indisunique | indnullsnotdistinct | indisprimary | indisexclusion | indimmediate | indisclustered | indisvalid | indcheckxmin | indisready | indislive | indisreplident | indkey | indcollation | indclass | indoption | indexprs | indpred | keys | relname | relam | reltablespace | filter | expr | size | scans

SELECT h.*, r.relnamespace FROM pg_catalog.pg_inherits h, pg_catalog.pg_class r
WHERE r.oid = h.inhparent AND h.inhrelid = 'people'::regclass ORDER BY h.inhseqno;
--: inhrelid | inhparent | inhseqno | inhdetachpending | relnamespace

-- check: names
SELECT r.oid, pg_catalog.pg_total_relation_size(r.oid) AS total, pg_catalog.pg_relation_size(r.oid) AS own
FROM pg_class r WHERE r.relnamespace = 2200;
--: oid | total | own

-- check: names
SELECT u.oid, u.*, note.description FROM pg_catalog.pg_roles u
LEFT JOIN pg_catalog.pg_shdescription note ON note.objoid = u.oid ORDER BY u.rolname;
--: oid | rolname | rolsuper | rolinherit | rolcreaterole | rolcreatedb | rolcanlogin | rolreplication | rolconnlimit | rolpassword | rolvaliduntil | rolbypassrls | rolconfig | oid | description

-- check: names
SELECT c.contoencoding AS id, pg_catalog.pg_encoding_to_char(c.contoencoding) AS name FROM pg_catalog.pg_conversion c
GROUP BY c.contoencoding ORDER BY 2;
--: id | name

SELECT * FROM pg_catalog.pg_policies WHERE tablename = 'people' AND schemaname = 'public';
--: schemaname | tablename | policyname | permissive | roles | cmd | qual | with_check

SELECT w.rulename, pg_get_ruledef(w.oid) AS definition FROM pg_rewrite w
WHERE w.rulename <> '_RETURN'::name AND w.ev_class = 'people'::regclass;
--: rulename | definition

SELECT pg_get_viewdef('visit_log'::regclass, true) ILIKE '%person_id%' AS has_text;
--: has_text
--> t

SELECT p.* FROM public.people AS p ORDER BY p.id;
--: id | name | age | active | score | fee | born | tags
--> 1 | Alpha | 34 | t | 1.5 | 10.50 | 1990-01-31 | {a,b}
--> 2 | beta | 71 | f | -2.25 | 0.05 | 1952-02-29 | {"b c",NULL}
--> 3 | Gämma 100% | 8 | t | 10 | 1234.00 | 2016-01-03 | {}
--> 4 | O'Delta | 34 | NULL | 2.5 | -2.50 | 1989-12-31 | {a}
--> 5 | NULL | NULL | f | NULL | NULL | NULL | NULL
