"""Embeddings for models: without the embedding model, their tasks wait."""

from collections.abc import Sequence

from onlydata.enrich.model import UnavailableError
from onlydata.outside.embeddings import NoEmbeddingModelError, Vectors, embed


def embed_or_wait(texts: Sequence[str]) -> Vectors:
    try:
        return embed(texts)
    except NoEmbeddingModelError as error:
        raise UnavailableError(f"the embedding model: {error.why}") from error
