import pytest

from onlydata.enrich.model import Subject
from onlydata.enrich.services import Services


@pytest.fixture
def probe(internet):
    """`probe(MODEL, domain=…)` runs a model's rule as a worker that has just started would."""

    def run(model, *, last=False, **values):
        services = Services(None, internet.settings())
        try:
            return model.rule(Subject(1, values, is_last_attempt=last), services)
        finally:
            services.close()

    return run
