ALTER TABLE od_businesses
    ADD domain_status           text,
    ADD domain_last_checked     date,
    ADD super_category          text,
    ADD naics6                  text,
    ADD naics_desc              text,
    ADD sic4                    text,
    ADD sic_desc                text,
    ADD mx_provider             text,
    ADD mx_has_mx               boolean,
    ADD mx_score                integer,
    ADD mx_profile              jsonb,
    ADD agent_readiness_score   integer,
    ADD agent_readiness_details jsonb,
    ADD b2b_b2c                 text,
    ADD ai_native               text,
    ADD ai_stack                jsonb,
    ADD agent_role              text,
    ADD employee_estimate       text,
    ADD data_tier               text;
CREATE INDEX ON od_businesses (agent_readiness_score DESC, id)
    WHERE agent_readiness_score IS NOT NULL;

-- What a business's home page said when it was last read. Models read it; users do not.
CREATE TABLE od_home_pages (
    entity_id   bigint PRIMARY KEY,
    domain      text,
    url         text NOT NULL,
    title       text,
    description text,
    text        text NOT NULL
);

-- A worker process, or one claim by an MCP client. It holds its tasks until `alive_until`.
CREATE TABLE od_workers (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name        text NOT NULL,
    version     text NOT NULL,
    git_commit  text,
    -- The models and stages that it has the services for, as `model stage`.
    lanes       text[] NOT NULL DEFAULT '{}',
    -- What an MCP client shows with its answers. Null for a worker process.
    lease       text UNIQUE,
    seen_at     timestamptz NOT NULL DEFAULT now(),
    alive_until timestamptz NOT NULL
);

-- How far each model's tasks have been planned from od_changes.
CREATE TABLE od_enrichment_plans (
    model     text PRIMARY KEY,
    version   text NOT NULL,
    -- A digest of what the model reads outside the change log.
    stamp     text NOT NULL DEFAULT '',
    change_id bigint NOT NULL DEFAULT 0
);

-- Open and dead tasks. A finished task leaves, and is a row of od_enrichment_results.
CREATE TABLE od_enrichment_queue (
    entity_id  bigint NOT NULL,
    model      text NOT NULL,
    shadow     boolean NOT NULL DEFAULT false,
    -- The entity's data tier, or 4 in shadow. The lowest is served first.
    tier       smallint NOT NULL,
    state      text NOT NULL DEFAULT 'waiting' CHECK (state IN ('waiting', 'running', 'dead')),
    -- What is tried next: rule, fallback (or an LLM, if there is one) or llm.
    stage      text NOT NULL,
    -- Compute even if the inputs are those of the last result.
    forced     boolean NOT NULL DEFAULT false,
    -- Candidate instructions for a shadow task.
    candidate  text,
    -- The name of the only worker that may take it.
    routed_to  text,
    worker_id  bigint,
    attempts   smallint NOT NULL DEFAULT 0,
    run_after  timestamptz NOT NULL DEFAULT now(),
    -- The inputs of the last attempt.
    input_hash text,
    error      text,
    PRIMARY KEY (entity_id, model, shadow)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX ON od_enrichment_queue (model, stage, tier, run_after, entity_id)
    WHERE state = 'waiting';
CREATE INDEX ON od_enrichment_queue (worker_id) WHERE state = 'running';
CREATE INDEX ON od_enrichment_queue (run_after) WHERE state = 'dead';

-- The last result of each model for each entity. The values that count are source records.
CREATE TABLE od_enrichment_results (
    entity_id   bigint NOT NULL,
    model       text NOT NULL,
    shadow      boolean NOT NULL,
    input_hash  text NOT NULL,
    -- rule, fallback, llm or client.
    method      text NOT NULL,
    -- The run that stored it. Once that is undone, the result no longer counts.
    run_id      bigint,
    -- A shadow result's fields, confidence, reason and prompt version.
    answer      jsonb,
    computed_at timestamptz NOT NULL DEFAULT now(),
    expires_at  timestamptz,
    PRIMARY KEY (entity_id, model, shadow)
);
CREATE INDEX ON od_enrichment_results (expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX ON od_enrichment_results (model, computed_at) WHERE shadow;

CREATE TABLE od_llm_pauses (
    -- A digest of the key, address and model that were refused. Others are not paused.
    account      text PRIMARY KEY,
    paused_until timestamptz NOT NULL,
    error        text NOT NULL
);

CREATE TABLE od_llm_calls (
    day   date PRIMARY KEY,
    calls integer NOT NULL
);
