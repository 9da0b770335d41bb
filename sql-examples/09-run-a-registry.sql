-- Three months of a registry with two sources: link, review, load the next delivery, recheck, erase a person, and build
-- one best record for each of the others. docs/registry.md explains each step.

-- The sample stands in for the deliveries. A hospital lists each patient once, and a laboratory reports on some.
CREATE VIEW deliveries AS
SELECT *, 'hospital' AS source, id % 3 + 1 AS month FROM 'sample/registry.parquet'
UNION ALL
SELECT * REPLACE (id + 1000000 AS id), 'laboratory', id % 3 + 1 FROM 'sample/reports.parquet';

CREATE VIEW month1 AS SELECT * EXCLUDE (month) FROM deliveries WHERE month = 1;
COPY (SELECT * FROM PRL_CLUSTER(month1, unique_in => source)) TO 'sample/persons1.parquet';

CREATE VIEW pairs AS SELECT * FROM PRL_DEDUPE(month1, ignore => [source], only_if => a_source <> b_source);
COPY (SELECT * FROM PRL_REVIEW(pairs, rows => 20)) TO 'sample/review1.xlsx';

-- A clerk would now fill in is_match, and the workbook itself would be the decisions. Here the sample's truth does.
CREATE TABLE decisions AS
SELECT a_id, b_id, truth.report_id IS NOT NULL AS is_match
FROM 'sample/review1.xlsx'
LEFT JOIN 'sample/true_links.parquet' truth ON a_id = patient_id AND b_id = report_id + 1000000;

-- Each load learns its model anew, from the old rows and the new, and gets all decisions so far.
COPY (
    SELECT * FROM PRL_CLUSTER((SELECT * EXCLUDE (month) FROM deliveries WHERE month = 2),
        unique_in => source, decisions => decisions, previous => 'sample/persons1.parquet')
) TO 'sample/persons2.parquet';

-- The third load also checks all rows again, and erases the person whose id is 0.
COPY (
    SELECT * FROM PRL_CLUSTER((SELECT * EXCLUDE (month) FROM deliveries WHERE month = 3),
        unique_in => source, decisions => decisions, previous => 'sample/persons2.parquet',
        recheck => true, remove => (SELECT id FROM 'sample/persons2.parquet' WHERE cluster_id = 0))
) TO 'sample/persons3.parquet';

-- The rows that are merged or split are the history of ids.
SELECT 2 AS month, change, count(*) AS rows FROM 'sample/persons2.parquet' GROUP BY change
UNION ALL
SELECT 3, change, count(*) FROM 'sample/persons3.parquet' GROUP BY change
ORDER BY month, change;

SELECT cluster_id AS person, most_common(surname1) AS surname, most_common(forename1) AS forename,
    most_common(birth_year) AS birth_year, count(*) AS records
FROM 'sample/persons3.parquet' GROUP BY cluster_id ORDER BY person LIMIT 5;
