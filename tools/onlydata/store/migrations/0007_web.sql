-- Secrets are kept only as SHA-256 digests.
CREATE TABLE od_tokens (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name       text NOT NULL,
    role       text NOT NULL CHECK (role IN ('reader', 'discovery', 'curator')),
    digest     bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE UNIQUE INDEX ON od_tokens (lower(name)) WHERE revoked_at IS NULL;

-- A signed-in browser, or a sign-in link that has not been followed yet.
CREATE TABLE od_sessions (
    digest     bytea PRIMARY KEY,
    is_link    boolean NOT NULL,
    name       text NOT NULL,
    role       text NOT NULL,
    -- Null for the person who started the server.
    token_id   bigint REFERENCES od_tokens,
    expires_at timestamptz NOT NULL
);
