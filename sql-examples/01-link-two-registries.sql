-- Links new reports to a cancer registry with its fixed model, 'ekr'.

CREATE TABLE links AS
SELECT * FROM PRL_LINK('sample/reports.parquet', 'sample/registry.parquet', model => 'ekr');

SELECT a_id, a_surname1, a_forename1, b_id, b_surname1, b_forename1, round(weight, 1) AS weight, status
FROM links ORDER BY a_id LIMIT 10;

-- The sample knows who is who.
SELECT status, count(*) AS reports, count(truth.report_id) AS correct_pairs
FROM links LEFT JOIN 'sample/true_links.parquet' AS truth ON (a_id = report_id AND b_id = patient_id)
GROUP BY status ORDER BY status;
