-- What happened in a run, one event a row: each candidate with its verdict, the agent's turns.
CREATE TABLE od_run_log (
    id        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id    bigint NOT NULL REFERENCES od_runs,
    logged_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    event     jsonb NOT NULL
);
CREATE INDEX ON od_run_log (run_id, id);
CREATE INDEX ON od_run_log ((event ->> 'dataset'), id) WHERE event ->> 'outcome' = 'rejected';

-- What has been used of a dataset's budget: new members, and evidence reviews opened.
CREATE TABLE od_budget_spent (
    dataset   text,
    run_id    bigint NOT NULL REFERENCES od_runs,
    additions integer NOT NULL,
    reviews   integer NOT NULL,
    spent_at  timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX ON od_budget_spent (spent_at);
CREATE INDEX ON od_budget_spent (run_id);

-- The last reading of each file or URL source, so that an unchanged one is not imported again.
CREATE TABLE od_source_readings (
    dataset text NOT NULL,
    source  text NOT NULL,
    reading jsonb NOT NULL,
    PRIMARY KEY (dataset, source)
);

-- Set while a stale row cannot be confirmed. It then waits behind the others.
ALTER TABLE od_custom_rows ADD COLUMN last_tried_at timestamptz;
-- Since when its site has given no answer at every try.
ALTER TABLE od_custom_rows ADD COLUMN down_since timestamptz;
