-- Builds one record for each customer from two systems that export nested JSON.

-- These two statements only make such exports of the sample.
COPY (SELECT id, {first: forename, last: surname} AS name, born, [{street: address, zip: postcode}] AS addresses
      FROM 'sample/residents.parquet' WHERE id <= 10000) TO 'sample/crm.json';
COPY (SELECT id AS customer_id, join_words(forename, surname) AS display_name, {birthday: born} AS profile,
             {line1: address, postal_code: postcode} AS shipping
      FROM 'sample/applicants.parquet') TO 'sample/shop.json';

-- PRL_UNION pairs the fields by their values, and prints the SELECTs that it chose. Read them. For a job that runs every
-- night, put them in a view, so that the columns cannot change with the data.
CREATE TABLE records AS SELECT * FROM PRL_UNION('sample/crm.json', 'sample/shop.json');

CREATE TABLE customers AS SELECT * FROM PRL_CLUSTER(records);

SELECT sources, count(*) AS customers
FROM (SELECT string_agg(DISTINCT source, ' and ' ORDER BY source) AS sources FROM customers GROUP BY cluster_id)
GROUP BY sources ORDER BY sources;

-- The master record takes each value from most of the customer's rows.
SELECT cluster_id, most_common("name.first") AS first, most_common("name.last") AS last, most_common(born) AS born,
    string_agg(record_id, ', ' ORDER BY record_id) AS records
FROM customers WHERE cluster_size > 1 GROUP BY cluster_id ORDER BY cluster_id LIMIT 3;
