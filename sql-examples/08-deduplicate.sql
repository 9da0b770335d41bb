-- Finds the people who stand in one table more than once.

CREATE TABLE everyone AS
SELECT * FROM 'sample/registry.parquet'
UNION ALL
SELECT * REPLACE (id + 1000000 AS id) FROM 'sample/reports.parquet';

SELECT cluster_size, count(DISTINCT cluster_id) AS people
FROM PRL_CLUSTER(everyone) GROUP BY cluster_size ORDER BY cluster_size;
