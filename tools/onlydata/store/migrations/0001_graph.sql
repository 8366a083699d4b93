-- Source records and merges are the truth. Businesses, profiles, memberships and dataset rows
-- are folded from them. A constraint that enforces an axiom is named after it.

CREATE TABLE od_runs (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind        text NOT NULL,
    dataset     text,
    actor       text NOT NULL,
    role        text NOT NULL,
    status      text NOT NULL DEFAULT 'running' CHECK (status IN ('running', 'done', 'failed')),
    started_at  timestamptz NOT NULL DEFAULT now(),
    finished_at timestamptz,
    lease_until timestamptz,
    undone_by   bigint REFERENCES od_runs,
    note        text,
    summary     jsonb NOT NULL DEFAULT '{}'
);
CREATE INDEX ON od_runs (dataset, id);

CREATE TABLE od_custom_datasets (
    slug       text PRIMARY KEY,
    title      text NOT NULL,
    visibility text NOT NULL DEFAULT 'private'
        CONSTRAINT ds1_dataset_visibility_enum CHECK (visibility IN ('public', 'private')),
    -- The current definition, with its taxonomy written out in full.
    definition jsonb NOT NULL,
    version    integer NOT NULL DEFAULT 1,
    -- Where the definition's relative file names start.
    folder     text,
    created_at timestamptz NOT NULL DEFAULT now(),
    deleted_by bigint REFERENCES od_runs
);

CREATE TABLE od_dataset_versions (
    slug       text NOT NULL REFERENCES od_custom_datasets,
    version    integer NOT NULL,
    definition jsonb NOT NULL,
    folder     text,
    run_id     bigint REFERENCES od_runs,
    saved_at   timestamptz NOT NULL DEFAULT now(),
    retired_by bigint REFERENCES od_runs,
    -- Of the shipped files that last gave this definition. Null for a user's own.
    shipped_digest text,
    PRIMARY KEY (slug, version)
);

-- Businesses and people draw from one sequence, so a bare entity id is never ambiguous.
CREATE SEQUENCE od_entity_ids;

CREATE TABLE od_businesses (
    id                 bigint PRIMARY KEY DEFAULT nextval('od_entity_ids'),
    is_active          boolean NOT NULL DEFAULT true,
    -- A foreign key to this column can only point at an active row.
    active_id          bigint GENERATED ALWAYS AS (CASE WHEN is_active THEN id END) STORED UNIQUE,
    merged_into_id     bigint,
    name               text,
    slug               text,
    domain             text,
    entity_type        text NOT NULL DEFAULT 'company'
        CHECK (entity_type IN ('company', 'brand', 'product', 'location')),
    parent_business_id bigint CHECK (parent_business_id <> id),
    website            text,
    website_raw        text,
    description        text,
    address            text,
    city               text,
    state              text,
    country            text,
    phone              text,
    type               text,
    source_ids         text[],
    created_at         timestamptz NOT NULL DEFAULT now(),
    updated_at         timestamptz NOT NULL DEFAULT now(),

    -- What the fold hands to the settle step: see graph/businesses.py.
    slug_base          text,
    named_by           bigint,
    site_domain        text,
    other_domains      text[],
    claim_weights      bigint[],
    stated_type        text,
    stated_parent_id   bigint,
    suffixed_slugs     text[],
    -- What text search looks in.
    name_words         tsvector,

    CONSTRAINT a1_one_domain_one_business UNIQUE (domain) DEFERRABLE,
    CONSTRAINT a2_unique_active_slug UNIQUE (slug) DEFERRABLE,
    CONSTRAINT a10_active_business_has_name_and_slug
        CHECK (NOT is_active OR (coalesce(name, '') <> '' AND coalesce(slug, '') <> '')),
    CONSTRAINT d1_domain_format_clean
        CHECK (domain ~ '^[a-z0-9-]+(\.[a-z0-9-]+)+$'),
    CONSTRAINT m1_merged_is_inactive CHECK (merged_into_id IS NULL OR NOT is_active),
    CONSTRAINT m1_inactive_holds_no_domain CHECK (is_active OR domain IS NULL),
    CONSTRAINT m1_survivor_is_active FOREIGN KEY (merged_into_id)
        REFERENCES od_businesses (active_id) DEFERRABLE INITIALLY DEFERRED,
    CONSTRAINT parent_is_active FOREIGN KEY (parent_business_id)
        REFERENCES od_businesses (active_id) DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX ON od_businesses (merged_into_id) WHERE merged_into_id IS NOT NULL;
CREATE INDEX ON od_businesses (parent_business_id) WHERE parent_business_id IS NOT NULL;
CREATE INDEX ON od_businesses (stated_parent_id) WHERE stated_parent_id IS NOT NULL;
CREATE INDEX ON od_businesses (slug_base, id) WHERE slug_base IS NOT NULL;
CREATE INDEX ON od_businesses (site_domain) WHERE site_domain IS NOT NULL;
CREATE INDEX ON od_businesses USING gin (other_domains) WHERE other_domains IS NOT NULL;
CREATE INDEX ON od_businesses USING gin (name_words) WHERE name_words IS NOT NULL;
CREATE INDEX ON od_businesses USING gin (to_tsvector('english', description))
    WHERE description IS NOT NULL;

-- A person, or the public profile of an active business, which has the business's id.
CREATE TABLE od_profiles (
    id             bigint PRIMARY KEY DEFAULT nextval('od_entity_ids'),
    kind           text NOT NULL DEFAULT 'person' CHECK (kind IN ('person', 'business')),
    business_id    bigint GENERATED ALWAYS AS (CASE WHEN kind = 'business' THEN id END) STORED
        UNIQUE,
    is_active      boolean NOT NULL DEFAULT true,
    merged_into_id bigint,
    name           text,
    slug           text,
    headline       text CHECK (char_length(headline) <= 140),
    linkedin_url   text,
    claim_state    text NOT NULL DEFAULT 'unclaimed'
        CHECK (claim_state IN ('unclaimed', 'verified', 'claimed')),
    coop_enabled   boolean NOT NULL DEFAULT false,
    created_at     timestamptz NOT NULL DEFAULT now(),
    CONSTRAINT a4_unique_linkedin_url
        EXCLUDE (linkedin_url WITH =) WHERE (linkedin_url IS NOT NULL) DEFERRABLE
);
ALTER TABLE od_businesses ADD CONSTRAINT a11_active_business_has_profile FOREIGN KEY (active_id)
    REFERENCES od_profiles (business_id) DEFERRABLE INITIALLY DEFERRED;

CREATE TABLE od_team_links (
    id                bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    person_id         bigint NOT NULL CONSTRAINT a6_team_link_person_resolves
        REFERENCES od_profiles DEFERRABLE INITIALLY DEFERRED,
    business_id       bigint NOT NULL CONSTRAINT a5_team_link_company_resolves
        REFERENCES od_businesses (active_id) DEFERRABLE INITIALLY DEFERRED,
    relationship_type text NOT NULL DEFAULT 'employee',
    status            text NOT NULL DEFAULT 'active',
    is_primary        boolean NOT NULL DEFAULT false,
    title             text,
    start_date        date,
    end_date          date,
    source            text,
    display_order     integer,
    CONSTRAINT a7_at_most_one_primary_per_person
        EXCLUDE (person_id WITH =) WHERE (is_primary) DEFERRABLE
);
CREATE INDEX ON od_team_links (person_id);
CREATE INDEX ON od_team_links (business_id);

CREATE TABLE od_old_slugs (
    slug      text NOT NULL,
    kind      text NOT NULL,
    entity_id bigint NOT NULL,
    PRIMARY KEY (slug, kind)
);

CREATE TABLE od_business_lists (
    business_id bigint NOT NULL CONSTRAINT m2_memberships_on_active_rows
        REFERENCES od_businesses (active_id) DEFERRABLE INITIALLY DEFERRED,
    list_slug   text NOT NULL,
    sublist     text,
    source      text NOT NULL,
    confidence  real NOT NULL DEFAULT 1,
    UNIQUE NULLS NOT DISTINCT (business_id, list_slug, sublist, source)
);
CREATE INDEX ON od_business_lists (list_slug, sublist, business_id);

-- One row for each member of a dataset, business or person.
CREATE TABLE od_custom_rows (
    entity_id           bigint NOT NULL,
    dataset             text NOT NULL,
    row_data            jsonb NOT NULL DEFAULT '{}',
    -- Sector values that the taxonomy cannot place. Each has a review.
    unplaced_sectors    text[],
    added_at            timestamptz NOT NULL DEFAULT now(),
    last_verified_at    timestamptz,
    verification_method text,
    stale_after_days    integer,
    PRIMARY KEY (entity_id, dataset)
);
CREATE INDEX ON od_custom_rows (dataset, added_at, entity_id);
CREATE INDEX ON od_custom_rows (dataset) WHERE unplaced_sectors IS NOT NULL;

CREATE TABLE od_source_records (
    id             bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    -- The entity that the record was born with, whatever that has been merged into since.
    entity_id      bigint NOT NULL,
    kind           text NOT NULL,
    run_id         bigint NOT NULL,
    source         text NOT NULL,
    key            text NOT NULL,
    dataset        text,
    rank           smallint NOT NULL,
    action         text NOT NULL,
    -- A null value unsets the field.
    fields         jsonb NOT NULL,
    sectors        text[],
    dataset_fields jsonb,
    -- Unmapped columns, an edit's reason, a model's confidence.
    extra          jsonb,
    evidence       jsonb,
    digest         text,
    -- The values hold only while the entity owns this domain.
    about_domain   text,
    name_key       text,
    url_key        text,
    site_domain    text,
    claim          smallint NOT NULL DEFAULT 0,
    site_key       text GENERATED ALWAYS AS
        (CASE WHEN claim > 0 THEN site_domain ELSE url_key END) STORED,
    created_at     timestamptz NOT NULL DEFAULT now(),
    -- The run that undid this record.
    retired_by     bigint
);
CREATE INDEX ON od_source_records (entity_id);
CREATE INDEX ON od_source_records (source, key);
CREATE INDEX ON od_source_records (run_id);
CREATE INDEX ON od_source_records (site_key) WHERE site_key IS NOT NULL;
CREATE INDEX ON od_source_records (name_key) WHERE url_key IS NULL;
CREATE INDEX ON od_source_records (entity_id) WHERE action = 'remove';
CREATE INDEX ON od_source_records (dataset) WHERE dataset IS NOT NULL;
CREATE INDEX ON od_source_records (retired_by) WHERE retired_by IS NOT NULL;

CREATE TABLE od_merge_audit (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    winner_id  bigint NOT NULL,
    loser_id   bigint NOT NULL CHECK (loser_id <> winner_id),
    -- True when the loser is a row that was matched as it arrived.
    at_import  boolean NOT NULL DEFAULT false,
    reasons    text[] NOT NULL DEFAULT '{}',
    run_id     bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- The merge stands while this is null.
    retired_by bigint
);
CREATE UNIQUE INDEX ON od_merge_audit (loser_id) WHERE retired_by IS NULL;
CREATE INDEX ON od_merge_audit (winner_id);
CREATE INDEX ON od_merge_audit (run_id);
CREATE INDEX ON od_merge_audit (loser_id) WHERE retired_by IS NOT NULL;

-- Written only under the graph lock, so ids are in commit order and a cursor misses nothing.
CREATE TABLE od_changes (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id     bigint NOT NULL,
    entity_id  bigint NOT NULL,
    kind       text NOT NULL,
    action     text NOT NULL,
    fields     text[] NOT NULL,
    -- The datasets whose membership or own fields changed.
    datasets   text[],
    changed_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON od_changes (entity_id);
CREATE INDEX ON od_changes (run_id);

-- How far each reader of od_changes has come.
CREATE TABLE od_change_cursors (
    reader    text PRIMARY KEY,
    change_id bigint NOT NULL
);

CREATE TABLE od_reviews (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind       text NOT NULL,
    -- What is asked about. One subject is asked once, which is how answers are remembered.
    subject    text NOT NULL,
    dataset    text,
    entity_ids bigint[] NOT NULL DEFAULT '{}',
    evidence   jsonb NOT NULL DEFAULT '{}',
    score      real NOT NULL DEFAULT 0,
    -- closed: later events settled the question.
    status     text NOT NULL DEFAULT 'open'
        CHECK (status IN ('open', 'accepted', 'rejected', 'closed')),
    answer     text,
    opened_by  bigint NOT NULL,
    decided_by bigint,
    -- The answer that an undo took back, kept in case that undo is undone.
    withdrawn  jsonb,
    created_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (kind, subject)
);
CREATE INDEX ON od_reviews USING gin (entity_ids);
CREATE INDEX ON od_reviews ((entity_ids[1])) WHERE kind = 'duplicate';
CREATE INDEX ON od_reviews ((entity_ids[2])) WHERE kind = 'duplicate';
CREATE INDEX ON od_reviews (score DESC, id) WHERE status = 'open';
CREATE INDEX ON od_reviews (decided_by) WHERE decided_by IS NOT NULL;

CREATE TABLE od_snapshots (
    dataset  text NOT NULL,
    day      date NOT NULL,
    metrics  jsonb NOT NULL,
    taken_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (dataset, day)
);
