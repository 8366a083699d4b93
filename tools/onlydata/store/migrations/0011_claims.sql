-- The passages of a company's team pages that may name staff whom no rule could read.
CREATE TABLE od_team_pages (
    entity_id bigint PRIMARY KEY,
    domain    text NOT NULL,
    -- Address to text.
    pages     jsonb NOT NULL
);

-- A proven address that asks for a profile. Its review says whether it was accepted.
CREATE TABLE od_claims (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- The row that was asked for. The claim follows it through merges and splits.
    person_id    bigint NOT NULL REFERENCES od_profiles,
    email        text NOT NULL,
    note         text,
    -- The profile that it owns now: see graph/owners.py.
    owned_id     bigint UNIQUE DEFERRABLE INITIALLY DEFERRED REFERENCES od_profiles,
    -- These three are cleared when it stops owning one, so that no undo can opt anybody in.
    told_at      timestamptz,
    signed_in_at timestamptz,
    coop_since   timestamptz,
    UNIQUE (person_id, email)
);

-- Links that were mailed. A spent one has no digest, and still counts for the limits.
CREATE TABLE od_claim_links (
    digest     bytea UNIQUE,
    person_id  bigint NOT NULL REFERENCES od_profiles,
    email      text NOT NULL,
    note       text,
    expires_at timestamptz NOT NULL
);

CREATE TABLE od_owner_sessions (
    digest     bytea PRIMARY KEY,
    claim_id   bigint NOT NULL REFERENCES od_claims ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON od_profiles (id) WHERE coop_enabled;

-- Salted digests of what erased people were known by: see graph/erased.py.
CREATE TABLE od_erased (
    digest bytea PRIMARY KEY
);

-- One row, made by the first erasure.
CREATE TABLE od_erasure_salt (
    salt bytea NOT NULL
);
CREATE UNIQUE INDEX ON od_erasure_salt ((true));
