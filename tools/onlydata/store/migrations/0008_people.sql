-- People are folded from source records as businesses are. The fold never writes claim_state or
-- coop_enabled, so nothing that becomes a record can set them.
ALTER TABLE od_profiles
    ADD title           text,
    ADD company         text,
    ADD company_domain  text,
    ADD github          text,
    ADD website         text,
    ADD description     text,
    ADD city            text,
    ADD state           text,
    ADD country         text,
    ADD source_ids      text[],
    -- Some source outside every dataset knows this person.
    ADD is_freestanding boolean NOT NULL DEFAULT false,
    ADD updated_at      timestamptz NOT NULL DEFAULT now(),

    -- What the fold hands on: see graph/persons.py.
    ADD slug_base       text,
    ADD named_by        bigint,
    ADD suffixed_slugs  text[],
    ADD name_words      tsvector,
    ADD wanted_linkedin text,
    ADD linkedin_weight bigint,
    ADD match_keys      text[],
    ADD employer_keys   text[],

    ADD CONSTRAINT only_an_owner_joins_the_coop CHECK (NOT coop_enabled OR claim_state = 'claimed'),
    ADD CONSTRAINT a8_unique_person_slug
        EXCLUDE (slug WITH =) WHERE (kind = 'person') DEFERRABLE;

-- All partial, so that the profiles of businesses cost them nothing.
CREATE INDEX ON od_profiles (id) WHERE kind = 'person';
CREATE INDEX ON od_profiles (merged_into_id) WHERE merged_into_id IS NOT NULL;
CREATE INDEX ON od_profiles (slug_base, id) WHERE slug_base IS NOT NULL;
CREATE INDEX ON od_profiles (wanted_linkedin) WHERE wanted_linkedin IS NOT NULL;
CREATE INDEX ON od_profiles USING gin (name_words) WITH (fastupdate = off)
    WHERE name_words IS NOT NULL;
CREATE INDEX ON od_profiles USING gin (match_keys) WITH (fastupdate = off)
    WHERE match_keys IS NOT NULL;
CREATE INDEX ON od_profiles USING gin (employer_keys) WITH (fastupdate = off)
    WHERE employer_keys IS NOT NULL;
CREATE INDEX ON od_profiles USING gin (
    to_tsvector('english', coalesce(headline, '') || ' ' || coalesce(description, '')))
    WHERE kind = 'person';
CREATE INDEX ON od_reviews ((entity_ids[1])) WHERE kind = 'person';
CREATE INDEX ON od_reviews ((entity_ids[2])) WHERE kind = 'person';

ALTER TABLE od_team_links
    ADD CHECK (relationship_type IN (
        'employee', 'founder', 'cofounder', 'board_member', 'advisor', 'contractor', 'consultant',
        'investor', 'fractional', 'volunteer', 'sole_proprietor')),
    ADD CHECK (status IN ('active', 'former', 'advisory', 'on_leave'));

CREATE VIEW od_people AS SELECT * FROM od_profiles WHERE kind = 'person';

CREATE VIEW od_entities AS
    SELECT id, 'company' AS kind, is_active, merged_into_id, name, slug FROM od_businesses
    UNION ALL
    SELECT id, 'person', is_active, merged_into_id, name, slug FROM od_people;

-- A profile is public unless only private datasets know it.
CREATE VIEW od_public_people AS
    SELECT p.id FROM od_people p
    WHERE p.is_active AND (p.is_freestanding OR EXISTS (
        SELECT FROM od_custom_rows r JOIN od_custom_datasets d ON d.slug = r.dataset
        WHERE r.entity_id = p.id AND d.visibility = 'public' AND d.deleted_by IS NULL));
