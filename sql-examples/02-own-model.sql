-- A model of your own, and the reasons for each weight.

CREATE TABLE admissions (id INT, surname TEXT, born DATE, town TEXT, admitted DATE) AS VALUES
    (1, 'STRAUSS', '1951-04-02', 'Gera', '2024-01-10'),
    (2, 'Meier',   '1948-11-30', 'Hof',  '2024-03-05'),
    (3, 'Okafor',  '1963-07-19', NULL,   '2024-05-21');

CREATE TABLE deaths (id INT, name TEXT, born DATE, town TEXT, died DATE) AS VALUES
    (11, 'Strauß', '1951-04-02', 'Jena', '2024-06-01'),
    (12, 'Meier',  '1948-11-30', 'Hof',  '2019-02-14'),
    (13, 'Meier',  '1948-11-30', NULL,   '2025-01-03'),
    (14, 'Meier',  '1932-01-08', 'Hof',  '2024-09-09'),
    (15, 'Novak',  '1940-05-05', 'Gera', '2023-12-24'),
    (16, 'Yilmaz', '1957-09-17', 'Ulm',  '2024-02-02');

-- Nobody is admitted after their death, so row 12 is passed over.
CREATE VIEW links AS
SELECT * FROM PRL_LINK(admissions, deaths,
    compare => [exact(surname = name, m => 0.95), exact(born, m => 0.98), exact(town, m => 0.7)],
    only_if => a_admitted <= b_died,
    lower => 1, upper => 3, details => true);

SELECT a_id, b_id, round(weight, 2) AS weight, status FROM links ORDER BY a_id;

SELECT a_id, part['field'] AS field, part['level'] AS level, round(part['weight'], 2) AS weight
FROM (SELECT a_id, unnest(details) AS part FROM links) ORDER BY a_id, field;
