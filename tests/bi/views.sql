-- A report's day of birth may have a typing error that makes it no date, so the month stands for it.
CREATE VIEW linked AS
SELECT a_id, b_id, make_date(a_birth_year, a_birth_month, 1) AS born, status, weight
FROM PRL_LINK(reports, registry, model => 'ekr');
