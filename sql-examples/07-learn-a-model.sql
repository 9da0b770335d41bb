-- No model and no rules: the comparisons are chosen, and their weights learned, from the data alone.

CREATE VIEW reports AS SELECT * FROM 'sample/reports.parquet';
CREATE VIEW registry AS SELECT * FROM 'sample/registry.parquet';

COPY (SELECT * FROM PRL_TRAIN(reports, registry)) TO 'sample/model.json';

SELECT level, round(weight) AS weight FROM PRL_MODEL('sample/model.json') WHERE field = 'forename1';

CREATE TABLE links AS SELECT * FROM PRL_LINK(reports, registry, model => 'sample/model.json');

SELECT true_positives, false_positives, false_negatives
FROM MATCH_QUALITY((SELECT * FROM links WHERE status = 'link'), 'sample/true_links.parquet')
ORDER BY threshold LIMIT 1;

-- What two common blocking rules would have cost.
SELECT * FROM PRL_BLOCKS(reports, registry, model => 'sample/model.json',
    block => [(surname1, forename1), (cologne(surname1), birth_year)]);
