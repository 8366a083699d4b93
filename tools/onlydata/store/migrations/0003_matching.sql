-- Blocking keys: see matching/keys.py. They only propose pairs, so a stale one does no harm.
CREATE TABLE od_match_keys (
    key       integer NOT NULL,
    -- What a key is split by when too many records share it.
    part      integer NOT NULL,
    -- A birth entity.
    entity_id bigint NOT NULL,
    PRIMARY KEY (key, part, entity_id)
);

-- The entities that the next dedup looks at.
CREATE TABLE od_match_queue (
    entity_id bigint PRIMARY KEY
);
