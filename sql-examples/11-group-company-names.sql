-- Puts the spellings of each company's name into one group.

-- Two lists become one, with a key that is unique in it.
CREATE TABLE companies AS
SELECT 'vendor ' || id AS id, title AS name, country FROM 'sample/vendors.parquet'
UNION ALL
SELECT 'shop ' || id, name, country FROM 'sample/shops.parquet';

-- Two names belong together if they are similar enough. With IDF weights, words such as "GmbH" count little.
CREATE TABLE pairs AS
SELECT a_id, b_id FROM NGRAM_MATCH(companies, companies, on => name, weighting => 'idf', measure => 'cosine',
    threshold => 0.7, top_k => 'all', only_if => a_id < b_id AND a_country = b_country)
WHERE b_id IS NOT NULL;

CREATE TABLE grouped AS SELECT * FROM PRL_CLUSTER(companies, pairs => pairs);

-- Any chain of pairs makes one group. If the largest groups mix companies, raise the threshold.
SELECT cluster_size, count(DISTINCT cluster_id) AS groups FROM grouped GROUP BY cluster_size ORDER BY cluster_size;

SELECT cluster_id, id, name FROM grouped WHERE cluster_size > 1 ORDER BY cluster_id, id LIMIT 8;
