-- A fuzzy join of company names. It runs on the operator, not as a nested loop.

CREATE VIEW shops AS SELECT * FROM 'sample/shops.parquet';
CREATE VIEW vendors AS SELECT * FROM 'sample/vendors.parquet';

SELECT shops.name, vendors.title, round(ngram_similarity(shops.name, vendors.title), 3) AS similarity
FROM shops JOIN vendors ON NGRAM_MATCH(shops.name, vendors.title, 0.8) AND shops.country = vendors.country
ORDER BY shops.id, vendors.id LIMIT 6;

-- With IDF weights, words such as "GmbH" count little.
SELECT count(*) AS shops, count(b_id) AS with_a_vendor
FROM NGRAM_MATCH(shops, vendors, on => name = title, weighting => 'idf', measure => 'cosine', threshold => 0.75);
