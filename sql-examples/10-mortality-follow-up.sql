-- Finds out which patients of a study have died, and how long they lived after their diagnosis.

CREATE VIEW patients AS SELECT * FROM 'sample/patients.csv';
CREATE VIEW deaths AS SELECT * FROM 'sample/deaths.csv';

-- The dates that the study is about must not decide who is linked, so they are ignored. Nobody is diagnosed after their
-- death, and one certificate belongs to one patient.
CREATE TABLE links AS
SELECT * FROM PRL_LINK(patients, deaths,
    ignore => [diagnosis_year, died],
    only_if => a_diagnosis_year <= date_part('year', b_died),
    one_to_one => true);

-- A patient without a certificate is not known to be alive, and one with a doubtful certificate needs a person's eye.
CREATE TABLE follow_up AS
SELECT a_patient_id AS patient_id, a_diagnosis_year AS diagnosis_year,
    CASE WHEN status = 'link' AND NOT tied THEN 'died' WHEN status = 'non_link' THEN 'no death found' ELSE 'to review' END
        AS outcome,
    CASE WHEN status = 'link' AND NOT tied THEN b_died END AS died
FROM links;

SELECT outcome, count(*) AS patients, round(avg(date_part('year', died) - diagnosis_year), 1) AS years_to_death
FROM follow_up GROUP BY outcome ORDER BY outcome;

COPY (SELECT * FROM follow_up ORDER BY patient_id) TO 'sample/follow-up.csv';
