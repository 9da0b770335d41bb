-- Aligns two ontologies by their labels and synonyms, and writes the mapping as SSSOM TSV.

CREATE TABLE alignment AS
SELECT * FROM NGRAM_MATCH('sample/mouse_anatomy.parquet', 'sample/human_anatomy.parquet',
    on => names, threshold => 0.8, one_to_one => true)
WHERE b_id IS NOT NULL;

SELECT a_id, b_id, round(similarity, 3) AS similarity, matched_a, matched_b FROM alignment ORDER BY a_id LIMIT 6;

COPY (
    SELECT a_id AS subject_id, a_label AS subject_label, 'skos:exactMatch' AS predicate_id,
           b_id AS object_id, b_label AS object_label,
           'semapv:LexicalSimilarityThresholdMatching' AS mapping_justification,
           round(similarity, 4) AS confidence
    FROM alignment ORDER BY subject_id
) TO 'sample/anatomy.sssom.tsv' STORED AS CSV OPTIONS ('format.delimiter' E'\t');
