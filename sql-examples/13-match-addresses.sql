-- Finds typed addresses in an official list.

-- Spell out the abbreviations that you know, and split each address into its street and its house number.
CREATE VIEW typed AS
SELECT id, address, postcode, regexp_replace(replace(address, 'str.', 'straße'), '[0-9]', '', 'g') AS street,
    regexp_replace(address, '[^0-9]', '', 'g') AS house
FROM 'sample/applicants.parquet' WHERE address IS NOT NULL AND postcode IS NOT NULL;

CREATE VIEW official AS
SELECT min(id) AS id, address, postcode, regexp_replace(address, '[0-9]', '', 'g') AS street,
    regexp_replace(address, '[^0-9]', '', 'g') AS house
FROM 'sample/residents.parquet' GROUP BY address, postcode;

-- The house next door has nearly the same text, and other towns have the same street. No similarity makes up for a
-- wrong number or postcode, so these are conditions, and only the street's spelling may differ. With IDF weights,
-- common words such as "Platz" count little.
CREATE TABLE matches AS
SELECT * FROM NGRAM_MATCH(typed, official, on => street, weighting => 'idf', threshold => 0.6, top_k => 1,
    only_if => a_postcode = b_postcode AND a_house = b_house);

-- Half of the sample's addresses are not in the list.
SELECT count(*) AS addresses, count(b_id) AS found FROM matches;

-- If the least similar matches are wrong, raise the threshold.
SELECT a_address, b_address, b_postcode, similarity FROM matches WHERE b_id IS NOT NULL ORDER BY similarity, a_id LIMIT 5;
