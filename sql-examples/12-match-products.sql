-- Finds the product of a catalogue that each offer is for. Half of the offers are for products that it lacks.

-- Products of one series differ only in their model numbers. The program sees numbers among the words, and compares
-- them by themselves too.
CREATE TABLE matches AS SELECT * FROM PRL_LINK('sample/offers.csv', 'sample/products.csv');

SELECT a_title, b_name, probability FROM matches WHERE status = 'link' ORDER BY a_id LIMIT 5;

-- In the sample, an offer has the id of its product.
SELECT status, count(*) AS offers, count(*) FILTER (WHERE a_id = b_id) AS with_the_right_product
FROM matches GROUP BY status ORDER BY status;
