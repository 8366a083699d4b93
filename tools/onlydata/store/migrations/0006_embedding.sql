-- What each business means, as a unit vector. A row outlives its business's merge or removal, so
-- that an undo needs no new one: always join to od_businesses.
-- It has no HNSW index, for the reason in graph/semantic.py.
CREATE TABLE od_embeddings (
    entity_id bigint PRIMARY KEY,
    embedding vector(384) NOT NULL
);

-- Which parts of each embedding are positive. A search scans this narrow table.
CREATE TABLE od_embedding_signs (
    entity_id bigint PRIMARY KEY,
    signs     bit(384) NOT NULL
);
