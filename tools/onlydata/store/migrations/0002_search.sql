-- A misspelt word is hundreds of look-ups, and each would read the whole pending list.
ALTER INDEX od_businesses_name_words_idx SET (fastupdate = off);
SELECT gin_clean_pending_list('od_businesses_name_words_idx');
ALTER INDEX od_businesses_to_tsvector_idx SET (gin_pending_list_limit = 256);

CREATE INDEX ON od_businesses (lower(city)) WHERE city IS NOT NULL;
CREATE INDEX ON od_businesses (lower(state)) WHERE state IS NOT NULL;

-- A run's changes are read in order.
DROP INDEX od_changes_run_id_idx;
CREATE INDEX ON od_changes (run_id, id);
CREATE INDEX ON od_changes (changed_at);
