-- Links two untidy CSV files with no arguments. The program says which columns it compares, and how.
-- The examples read the files that `linkage sample sample` writes.

CREATE TABLE links AS SELECT * FROM PRL_LINK('sample/patients.csv', 'sample/deaths.csv');

SELECT a_first_name, a_last_name, a_date_of_birth, b_name, b_born, probability
FROM links WHERE status = 'link' ORDER BY a_patient_id LIMIT 5;

-- The sample knows who is who. Precision is the share of the links that are true, and recall is the share of the true
-- pairs that were linked.
SELECT true_positives AS true_links, false_positives AS false_links, false_negatives AS missed_links, precision, recall
FROM MATCH_QUALITY((SELECT * FROM links WHERE status = 'link'), 'sample/true_deaths.csv')
ORDER BY threshold LIMIT 1;
