"""`employee_estimate`: the size of the business, as a band."""

from onlydata.enrich.choices import choice_prompt
from onlydata.enrich.inputs import PAGE
from onlydata.enrich.model import Model

_QUESTION = """\
About how many people work for this business? For a branch, count the branch. A stated head count \
decides. Otherwise judge by signs of scale, such as the kind of business, its sites and its range \
of products. Numbers of customers or users are not staff."""
_MEANINGS = {
    "1-10": "a founder or a small team, one shop or practice",
    "11-50": "a few teams, or a handful of sites",
    "51-200": "several departments",
    "201-500": "several offices or plants",
    "501-1000": "a national organisation",
    "1001-5000": "a large company",
    "5001-10000": "a large company in many countries",
    "10001+": "one of the largest employers",
}

MODEL = Model(
    name="employee_estimate",
    version=1,
    order=100,
    inputs=("super_category", PAGE),
    context=("name", "domain", "type", "entity_type", "description", "city", "state", "country"),
    outputs=("employee_estimate",),
    prompt=choice_prompt("employee_estimate", _QUESTION, _MEANINGS),
    classifies=True,
)
