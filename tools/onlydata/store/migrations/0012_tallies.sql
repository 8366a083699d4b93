-- Counts of each dataset's members: see datasets/tallies.py. A deleted row is counted again.
CREATE TABLE od_tallies (
    dataset   text PRIMARY KEY,
    -- The fields whose values were counted.
    filled    text[] NOT NULL,
    -- The last of od_changes that they include.
    change_id bigint NOT NULL,
    blocks    jsonb NOT NULL
);

-- Hygiene looks for values that were learnt from a lost domain.
CREATE INDEX ON od_source_records (entity_id, about_domain) WHERE about_domain IS NOT NULL;
