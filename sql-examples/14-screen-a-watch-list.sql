-- Screens customers against a watch list that has aliases, and birth dates that are partly known.

CREATE TABLE watch_list (id INT, name TEXT, aliases TEXT, born TEXT) AS VALUES
    (1, 'Anton Veldkamp', 'Tony Feld; Bricko Mejorke', '1957; 1959-02-11'),
    (2, 'Beila Faubaum', NULL, '1984-10'),
    (3, 'Beilla Faubaum', 'Bella Baum', '1931-06-30');

CREATE VIEW customers AS SELECT id, join_words(forename, surname) AS name, born FROM 'sample/applicants.parquet';

-- A list has too few hits to learn from, and a missed hit costs more than a false alarm. So state the weights, and keep
-- them from one day to the next. Any name of an entry may match, and any of its dates.
CREATE TABLE alerts AS
SELECT * FROM PRL_LINK(customers, watch_list, top_k => 'all', min_weight => 9.5, details => true, compare => [
    text(name = list_of(name, aliases), [0.8, 0.6], split => ';', frequency => false,
        m => [0.6, 0.2, 0.15, 0.05], u => [0.00001, 0.00005, 0.0005, 0.99944]),
    any_date(born, split => ';', frequency => false,
        m => [0.5, 0.1, 0.3, 0.04, 0.02, 0.02, 0.01, 0.01], u => [0.00004, 0.001, 0.012, 0.001, 0.002, 0.02, 0.2, 0.76396])]);

-- The first customer is listed under an alias, and with only the year of birth. Entry 3 has the second customer's very
-- name, but was born decades earlier, so it weighs less than the misspelled entry 2.
SELECT a_id, a_name, a_born, b_id, round(weight, 1) AS weight, details[1]['level'] AS name, details[2]['level'] AS born
FROM alerts WHERE b_id IS NOT NULL ORDER BY a_id, weight DESC;
