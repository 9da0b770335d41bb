-- Prints relations.txt when it is run on PostgreSQL 16 by `psql -XAtf relations.sql`.
--
-- Each line has a relation's schema, name, oid and kind, and then each column's name and type. A `!` marks a column that
-- holds no NULL. The kind `f` is a function that returns rows.
WITH columns AS (
    SELECT c.oid, c.relnamespace AS namespace, c.relname::text AS relation, c.relkind::text AS kind,
           a.attnum AS position, a.attname::text AS name, a.atttypid AS type, a.attnotnull AS is_required
    FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.relkind IN ('r', 'v') AND a.attnum > 0 AND c.oid < 16384 AND c.relname NOT LIKE '\_%'
    UNION ALL
    SELECT p.oid, p.pronamespace, p.proname || '()', 'f', a.position, a.name, a.type, false
    FROM pg_proc p, unnest(p.proargnames, p.proallargtypes, p.proargmodes) WITH ORDINALITY AS a (name, type, mode, position)
    WHERE a.mode = 'o'
      AND p.proname IN ('aclexplode', 'pg_get_keywords', 'pg_options_to_table', 'pg_partition_ancestors', 'pg_show_all_settings')
)
SELECT concat_ws(' ', namespace::regnamespace, relation, c.oid, kind,
                 string_agg(concat(name, ':', coalesce(base.typname, t.typname), CASE WHEN is_required THEN '!' END), ' ' ORDER BY position))
FROM columns c JOIN pg_type t ON t.oid = c.type LEFT JOIN pg_type base ON base.oid = t.typbasetype
GROUP BY namespace, relation, c.oid, kind
ORDER BY namespace, relation COLLATE "C";
