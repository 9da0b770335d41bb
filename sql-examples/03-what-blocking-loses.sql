-- Blocking rules drop pairs unseen. Without them the search is as quick, and misses nothing.

CREATE VIEW reports AS SELECT * FROM 'sample/reports.parquet';
CREATE VIEW registry AS SELECT * FROM 'sample/registry.parquet';

SELECT 'all pairs' AS candidates, count(*) AS found
FROM PRL_LINK(reports, registry, model => 'ekr', block => [], min_weight => 20) WHERE b_id IS NOT NULL
UNION ALL
SELECT 'same surname and forename', count(*)
FROM PRL_LINK(reports, registry, model => 'ekr', block => [(surname1, forename1)], min_weight => 20) WHERE b_id IS NOT NULL
ORDER BY candidates;

-- With rules, `stage` tells which one found a pair.
SELECT stage, count(*) AS found
FROM PRL_LINK(reports, registry, model => 'ekr', min_weight => 20, stop_at_link => true)
WHERE b_id IS NOT NULL GROUP BY stage ORDER BY stage;
