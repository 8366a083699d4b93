"""`b2b_b2c`: who pays the business."""

from onlydata.enrich.choices import choice_prompt
from onlydata.enrich.inputs import PAGE
from onlydata.enrich.model import Model

_MEANINGS = {
    "b2b": "its customers are businesses, governments or professionals buying for their work",
    "b2c": "its customers are people buying for themselves or their household",
    "both": "the facts show a real offer to each, not merely a free plan of a product for work",
}

MODEL = Model(
    name="b2b_b2c",
    version=1,
    order=70,
    inputs=("description", "super_category"),
    context=("name", "domain", "type", PAGE),
    outputs=("b2b_b2c",),
    prompt=choice_prompt("b2b_b2c", "Who are this business's paying customers?", _MEANINGS),
    classifies=True,
)
