-- Writes the sure links to Parquet, and the doubtful ones to a CSV file for review.

COPY (
    SELECT a_id AS report_id, b_id AS patient_id, weight
    FROM PRL_LINK('sample/reports.parquet', 'sample/registry.parquet', model => 'ekr', upper => 25, one_to_one => true)
    WHERE status = 'link' AND NOT tied
) TO 'sample/links.parquet';

COPY (
    SELECT a_id, a_surname1, a_forename1, match_rank, b_id, b_surname1, b_forename1, weight
    FROM PRL_LINK(
        (SELECT * FROM 'sample/reports.parquet' WHERE id NOT IN (SELECT report_id FROM 'sample/links.parquet')),
        'sample/registry.parquet', model => 'ekr', min_weight => 10, top_k => 3)
    WHERE b_id IS NOT NULL ORDER BY a_id, match_rank
) TO 'sample/review.csv';
