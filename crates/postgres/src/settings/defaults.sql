-- Prints defaults.txt when it is run on a new PostgreSQL 16 in the C locale by `psql -XAtf defaults.sql`.
SELECT lower(name) || '=' || current_setting(name)
FROM pg_settings
WHERE context = 'user' OR name IN ('lc_messages', 'track_activity_query_size')
ORDER BY lower(name) COLLATE "C";
